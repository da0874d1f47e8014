"""`play`: a game at the terminal against perfect play."""

import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from parallel_solver import (
    GameOverError,
    InputError,
    LimitError,
    Outcome,
    Pool,
    Result,
    Rule,
    RuleName,
    Solver,
    parse_whole,
)
from parallel_solver.cli import common
from parallel_solver.game.values import counted, parse_moves

MOST_NUMBERS = 4096
HINT_SECONDS = 0.5  # for a length that is not in the cache, although a best move was found


@click.command(
    "play",
    epilog=common.examples(
        "parallel-solver play 10 40",
        "parallel-solver play 10 100 --rule reuse --second",
    ),
)
@click.argument("pool")
@click.argument("total")
@common.used_option
@common.rule_option
@click.option("--second", is_flag=True, help="Let the computer move first.")
@common.cached_only_option
@common.solving_options
def command(
    pool: str, total: str, used: tuple[str, ...], rule: RuleName, second: bool, **options: Any
) -> int:
    """Play a game against perfect play.

    POOL is as for solve. At each turn, type a number, hint, undo or quit.
    """
    numbers = Pool.parse(pool)
    goal = parse_whole(total, "total", 0)
    if numbers.size > MOST_NUMBERS and not Rule(rule).reuses:
        raise InputError(f"play takes up to {MOST_NUMBERS:,} numbers, not {numbers.size:,}")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (it gives `input` the arrow keys)
    with common.open_solver(**options) as solver:
        return _Match(solver, numbers, goal, Rule(rule), parse_moves(used), second).play()


class _Match:
    def __init__(
        self, solver: Solver, pool: Pool, total: int, rule: Rule, used: list[int], second: bool
    ) -> None:
        self._solver = solver
        self._pool = pool
        self._total = total
        self._rule = rule
        self._moves = used
        self._given = len(used)
        self._your_first = len(used) + second  # the place of your first move in that list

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
            elif self._make_my_move():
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

    def _best_move(self) -> int:
        return self._solver.best_move(self._pool, self._total, self._moves, rule=self._rule)

    def _make_my_move(self) -> bool:
        """False if the position cannot be decided."""
        try:
            self._moves.append(self._best_move())
        except LimitError as limit:
            print(f"I cannot decide this position, because {limit}.\nType undo or quit.")
            return False
        print(f"I pick {self._moves[-1]}.")
        return True

    def _free_numbers(self) -> Sequence[int]:
        if self._rule.reuses:
            return self._pool.numbers
        return list(self._pool.unused(self._moves))

    def _ending(self) -> str | None:
        """The last words of a game that is over, and otherwise None."""
        try:
            self._solver.lookup(self._pool, self._total, self._moves, rule=self._rule)
        except GameOverError as end:
            reached = f"The sum is {sum(self._moves)}."
            if end.winner is None:
                return f"{reached} The pool is empty: a draw."
            if end.winner == ("second" if self._your_first % 2 else "first"):
                return f"{reached} You win."
            return f"{self._blunder()}{reached} I win."
        return None

    def _blunder(self) -> str:
        """The computer never gives a win back. So the blunder came at your last chance to win."""
        found = ""
        for at in range(self._your_first, len(self._moves), 2):
            result = self._solve(self._moves[:at])
            if result.outcome is Outcome.UNKNOWN:
                return ""
            if not (better := result.winning_move):
                break
            number = at - self._given + 1  # as `review` counts, with both players' moves
            found = (
                f"Your first blunder was move {number}: at the sum {sum(self._moves[:at])} "
                f"you picked {self._moves[at]}, and {better} would have won.\n"
            )
        return found

    def _take_entry(self) -> bool:
        """Ask until the position changes. False to leave the game."""
        while True:
            try:
                entry = input("Your move: ").strip().lower()
            except EOFError:
                print()
                return False
            if not sys.stdin.isatty():
                print(entry)
            if entry in ("quit", "q", "exit"):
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
        try:
            move = self._best_move()
        except LimitError as limit:
            return f"I cannot decide this position, because {limit}."
        result = self._solve(self._moves, length=True, timeout=HINT_SECONDS)
        if result.plies is None:
            result = self._solve(self._moves)
        if result.outcome is Outcome.DRAW:
            return "Nobody can reach the total: any move draws."
        if not result.best_line:
            return (
                "Every move loses." if result.outcome is Outcome.LOSS else f"Pick {move}: it wins."
            )
        plies = counted(len(result.best_line), "ply", "plies")
        if result.outcome is Outcome.WIN:
            return f"Pick {result.best_line[0]}: it wins in {plies}."
        return f"Every move loses; {result.best_line[0]} holds out longest, for {plies}."

    def _pool_text(self) -> str:
        if self._pool.size > MOST_NUMBERS:
            return str(self._pool)
        return " ".join(map(str, self._free_numbers()))
