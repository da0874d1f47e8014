"""A result in words, as the command `solve` prints it."""

from collections.abc import Iterator

from parallel_solver.game.pool import Pool
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.values import format_seconds, listed

_SOURCES = {"rule": "by a proven rule", "cache": "from the cache", "table": "from a table"}


def describe(result: Result) -> str:
    """Who wins and how, and then the length and the explanation if the result has them."""
    pool = Pool.parse(result.pool)
    lines = [f"{_subject(pool, result)}: {_verdict(pool, result)} ({_origin(result)})."]
    lines += _length(result)
    lines += ["", result.explanation] if result.explanation else []
    return "\n".join(lines)


def _subject(pool: Pool, result: Result) -> str:
    rule = "" if result.rule == "reach" else f", rule {result.rule}"
    used = f", after {listed(result.used)}" if result.used else ""
    return f"Pool {pool}, total {result.total}{rule}{used}"


def _verdict(pool: Pool, result: Result) -> str:
    player = "the player to move" if result.used else "the first player"
    if result.outcome is Outcome.UNKNOWN:
        return f"unknown, because {result.reason}"
    if result.outcome is Outcome.DRAW:
        return f"a draw, because the whole pool sums to only {pool.sum}"
    if result.outcome is Outcome.LOSS:
        return f"{player} loses, whatever they pick"
    if result.winning_moves is None:
        return f"{player} wins by picking {result.winning_move}"
    only = "only " if len(result.winning_moves) == 1 else ""
    return f"{player} wins, {only}by picking {listed(result.winning_moves, 'or')}"


def _origin(result: Result) -> str:
    workers = f" on {result.workers} workers" if result.workers else ""
    source = _SOURCES.get(result.source, f"solved by {result.source}{workers}")
    if result.outcome is Outcome.UNKNOWN:
        source = "gave up"
    return f"{source} in {format_seconds(result.seconds)}"


def _length(result: Result) -> Iterator[str]:
    if result.plies is None:
        return
    line = f", for example {' '.join(map(str, result.best_line))}" if result.best_line else ""
    plies = "1 ply" if result.plies == 1 else f"{result.plies:,} plies"
    yield f"With best play it is a {result.outcome} in {plies}{line}."
    if result.move_lengths:
        width = max(len("move"), len(str(result.move_lengths[-1].move)))
        yield f"\n{'move':>{width}}  outcome  plies"
        for move, outcome, length in result.move_lengths:
            yield f"{move:>{width}}  {outcome:<7}  {length:>5}"
