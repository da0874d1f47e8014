"""`play`: a game at the terminal against perfect play."""

import sys
from collections import Counter
from typing import Any, NamedTuple

import click

from parallel_solver import InputError, LimitError, Outcome, Pool, Result, Rule, Solver, parse_whole
from parallel_solver.cli import common

MOST_NUMBERS = 4096


class _Game(NamedTuple):
    pool: Pool
    total: int
    rule: Rule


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
    game = _Game(Pool.parse(pool), parse_whole(total, "total", 0), Rule(rule))
    if game.pool.size > MOST_NUMBERS and not game.rule.reuses:
        raise InputError(f"play takes up to {MOST_NUMBERS:,} numbers, not {game.pool.size:,}")
    with common.open_solver(**options) as solver:
        try:
            _Match(solver, game, common.parse_used(used), second).play()
        except LimitError as limit:
            common.say(f"error: cannot play this game perfectly: {limit}")
            return common.UNKNOWN
    return 0


class _Match:
    def __init__(self, solver: Solver, game: _Game, used: list[int], second: bool) -> None:
        self._solver, self._game, self._second = solver, game, second
        self._moves, self._start = used, len(used)

    def play(self) -> None:
        game = self._game
        self._analyse()  # before any output, as this is the position most likely to hit a limit
        print(f"The total is {game.total}: {game.rule.summary}.")
        print("Type a number, or hint, undo or quit.")
        while not (ending := self._ending()):
            if self._your_turn():
                if not self._take_entry():
                    print("Goodbye.")
                    return
            else:
                self._moves.append(self._best_move(self._analyse()))
                print(f"I pick {self._moves[-1]}.")
        print(ending)

    def _your_turn(self) -> bool:
        return (len(self._moves) - self._start) % 2 == self._second

    def _analyse(self) -> Result:
        pool, total, rule = self._game
        result = self._solver.solve(pool, total, self._moves, rule=rule, length=True)
        if result.outcome is Outcome.UNKNOWN:
            raise LimitError(result.reason)
        return result

    def _best_move(self, result: Result) -> int:
        """The quickest win, or the loss that takes longest."""
        if result.best_line:
            return result.best_line[0]
        # A line too long to list belongs to a game in which all moves take equally long.
        return result.winning_move or next(filter(self._is_free, self._game.pool.numbers))

    def _is_free(self, number: int) -> bool:
        taken = 0 if self._game.rule.reuses else self._moves.count(number)
        return self._game.pool.numbers.count(number) > taken

    def _ending(self) -> str | None:
        if not self._moves:
            return None
        game, (*earlier, last) = self._game, self._moves
        verdict = game.rule.verdict(last, game.total - sum(earlier))
        reached = f"The sum is {sum(self._moves)}."
        if verdict is not None:
            return f"{reached} {'I win' if verdict == self._your_turn() else 'You win'}."
        if len(self._moves) == game.pool.size and not game.rule.reuses:
            return f"{reached} The pool is empty: a draw."
        return None

    def _take_entry(self) -> bool:
        """Ask until the position changes. False to leave the game."""
        print(f"\nPool: {self._pool()}\nSum: {sum(self._moves)} of {self._game.total}")
        while True:
            print("Your move: ", end="", flush=True)
            line = sys.stdin.buffer.readline().decode(errors="replace")
            entry = line.strip().lower()
            if not line or not sys.stdin.isatty():
                print(entry)
            if not line or entry in ("quit", "q", "exit"):
                return False
            if entry in ("hint", "h"):
                print(self._hint())
            elif complaint := self._undo() if entry in ("undo", "u") else self._pick(entry):
                print(complaint)
            else:
                return True

    def _pick(self, entry: str) -> str | None:
        try:
            number = parse_whole(entry, "a move", None)
        except InputError:
            return "Type a number from the pool, or hint, undo or quit."
        if not self._is_free(number):
            return f"{number} is {'used up' if number in self._moves else 'not in the pool'}."
        self._moves.append(number)
        return None

    def _undo(self) -> str | None:
        if len(self._moves) - self._start < 2:
            return "There is nothing to undo."
        del self._moves[-2:]
        return None

    def _hint(self) -> str:
        result = self._analyse()
        move, plies = self._best_move(result), common.counted(result.plies or 0, "ply", "plies")
        if result.outcome is Outcome.DRAW:
            return "Nobody can reach the total: any move draws."
        if result.outcome is Outcome.WIN:
            return f"Pick {move}: it wins in {plies}."
        return f"Every move loses; {move} holds out longest, for {plies}."

    def _pool(self) -> str:
        pool = self._game.pool
        if pool.size > MOST_NUMBERS:
            return str(pool)
        taken = Counter(() if self._game.rule.reuses else self._moves)
        return " ".join(map(str, (Counter(pool.numbers) - taken).elements()))
