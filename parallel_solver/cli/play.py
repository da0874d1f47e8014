"""`play`: a game at the terminal against perfect play."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import click

from parallel_solver import InputError, Outcome, Pool, Result, Rule, Solver, parse_whole
from parallel_solver.cli import common
from parallel_solver.game.values import counted, parse_moves

MOST_NUMBERS = 4096
LENGTH_SECONDS = 2.0  # the wait for a game's length, unless its outcome took long too:
LENGTH_FACTOR = 20  # then it is this many times as long
FEW_NUMBERS = 22  # with so few left, a length takes only milliseconds


@click.command("play")
@click.argument("pool")
@click.argument("total")
@common.used_option
@common.rule_option
@click.option("--second", is_flag=True, help="Let the computer move first.")
@common.cached_only_option
@common.solving_options
def command(
    pool: str, total: str, used: tuple[str, ...], rule: str, second: bool, **options: Any
) -> int:
    """Play a game against perfect play."""
    game = Pool.parse(pool), parse_whole(total, "total", 0), Rule(rule)
    if (size := game[0].size) > MOST_NUMBERS and not Rule(rule).reuses:
        raise InputError(f"play takes up to {MOST_NUMBERS:,} numbers, not {size:,}")
    with common.open_solver(**options) as solver:
        return _Match(solver, options["timeout"], *game, parse_moves(used), second).play()


class _Match:
    def __init__(
        self,
        solver: Solver,
        timeout: float | None,
        pool: Pool,
        total: int,
        rule: Rule,
        used: list[int],
        second: bool,
    ) -> None:
        self._solver = solver
        self._timeout = timeout or math.inf
        self._pool = pool
        self._total = total
        self._rule = rule
        self._moves = used
        self._your_first = len(used) + second
        self._has_missed_a_length = False

    def play(self) -> int:
        """Play to the end, or until the user leaves. Returns the exit code."""
        if reason := self._solve(self._moves).reason:
            common.say(f"error: cannot play this game perfectly: {reason}")
            return common.UNKNOWN
        print(f"The total is {self._total}: {self._rule.summary}.")
        print("Type a number, or hint, undo or quit.")
        while not (ending := self._ending()):
            if self._is_your_turn():
                print(f"\nPool: {self._pool_text()}\nSum: {sum(self._moves)} of {self._total}")
            elif (result := self._analyse()).reason:
                print(f"I cannot decide this position, because {result.reason}.")
                print("Type undo or quit.")
            else:
                self._moves.append(self._best_move(result))
                print(f"I pick {self._moves[-1]}.")
                continue
            if not self._take_entry():
                print("Goodbye.")
                return 0 if self._is_your_turn() else common.UNKNOWN
        print(ending)
        return 0

    def _is_your_turn(self) -> bool:
        return (len(self._moves) - self._your_first) % 2 == 0

    def _solve(self, moves: Sequence[int], **options: Any) -> Result:
        return self._solver.solve(self._pool, self._total, moves, rule=self._rule, **options)

    def _analyse(self) -> Result:
        """The outcome, with the length if that comes soon. Once it has not, it is asked for again
        only when few numbers are left."""
        result = self._solve(self._moves)
        are_few = self._pool.size - len(self._moves) <= FEW_NUMBERS and not self._rule.reuses
        if result.reason or (self._has_missed_a_length and not are_few):
            return result
        seconds = min(max(LENGTH_SECONDS, LENGTH_FACTOR * result.seconds), self._timeout)
        with_length = self._solve(self._moves, length=True, timeout=seconds)
        self._has_missed_a_length |= with_length.plies is None
        return result if with_length.plies is None else with_length

    def _best_move(self, result: Result) -> int:
        """The quickest win or the slowest loss. Without a best line, any win or the smallest."""
        if result.best_line:
            return result.best_line[0]
        return result.winning_move or self._free_numbers()[0]

    def _free_numbers(self) -> Sequence[int]:
        if self._rule.reuses:
            return self._pool.numbers
        return list(self._pool.unused(self._moves))

    def _ending(self) -> str | None:
        if not self._moves:
            return None
        *earlier, last = self._moves
        last_move_wins = self._rule.verdict(last, self._total - sum(earlier))
        reached = f"The sum is {sum(self._moves)}."
        if last_move_wins is None:
            return None if self._free_numbers() else f"{reached} The pool is empty: a draw."
        if last_move_wins != self._is_your_turn():
            return f"{reached} You win."
        return f"{self._blunder()}{reached} I win."

    def _blunder(self) -> str:
        """The computer never gives a win back. So the blunder came at your last chance to win."""
        found = ""
        for number, at in enumerate(range(self._your_first, len(self._moves), 2), 1):
            result = self._solve(self._moves[:at])
            if result.outcome is Outcome.UNKNOWN:
                return ""
            if not (better := result.winning_move):
                break
            found = (
                f"Your first blunder was your move {number}: at the sum {sum(self._moves[:at])} "
                f"you picked {self._moves[at]}, and {better} would have won.\n"
            )
        return found

    def _take_entry(self) -> bool:
        """Ask until the position changes. False to leave the game."""
        while True:
            print("Your move: ", end="", flush=True)
            line = sys.stdin.buffer.readline().decode(errors="replace")
            entry = line.strip().lower()
            if not line or not sys.stdin.isatty():
                print(entry)
            if not line or entry in ("quit", "q", "exit"):
                return False
            if entry in ("undo", "u"):
                reply = self._undo()
            elif not self._is_your_turn():
                reply = "Type undo or quit."
            else:
                reply = self._hint() if entry in ("hint", "h") else self._pick(entry)
            if not reply:
                return True
            print(reply)

    def _pick(self, entry: str) -> str | None:
        try:
            number = parse_whole(entry, "a move", None)
        except InputError:
            return "Type a number from the pool, or hint, undo or quit."
        if number not in self._free_numbers():
            return f"{number} is {'used up' if number in self._moves else 'not in the pool'}."
        self._moves.append(number)
        return None

    def _undo(self) -> str | None:
        """Take back your last move, and the reply if there was one."""
        your_last = len(self._moves) - (2 if self._is_your_turn() else 1)
        if your_last < self._your_first:
            return "There is nothing to undo."
        del self._moves[your_last:]
        return None

    def _hint(self) -> str:
        result = self._analyse()
        if result.reason:
            return f"I cannot decide this position, because {result.reason}."
        if result.outcome is Outcome.DRAW:
            return "Nobody can reach the total: any move draws."
        move = self._best_move(result)
        wins = result.outcome is Outcome.WIN
        if result.plies is None:
            return f"Pick {move}: it wins." if wins else "Every move loses."
        plies = counted(result.plies, "ply", "plies")
        if wins:
            return f"Pick {move}: it wins in {plies}."
        return f"Every move loses; {move} holds out longest, for {plies}."

    def _pool_text(self) -> str:
        if self._pool.size > MOST_NUMBERS:
            return str(self._pool)
        return " ".join(map(str, self._free_numbers()))
