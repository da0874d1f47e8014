"""`solve`: one position."""

import sys
from typing import Any

import click

from parallel_solver import Outcome, Pool, Result, format_seconds, parse_whole
from parallel_solver.cli import common


@click.command("solve")
@click.argument("pool")
@click.argument("total")
@common.used_option
@common.all_moves_option
@common.length_option
@click.option("--explain", is_flag=True, help="Say why, with a reply to each losing move.")
@common.rule_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@common.cached_only_option
@common.solving_options
def command(
    pool: str,
    total: str,
    used: tuple[str, ...],
    all_moves: bool,
    length: bool,
    explain: bool,
    rule: str,
    as_json: bool,
    **options: Any,
) -> int:
    """Say who wins one position, and how.

    POOL is n, for the numbers 1 to n, or a list such as 2,3,5,7 or 10-20 or 1-6x4.
    """
    numbers, goal = Pool.parse(pool), parse_whole(total, "total", 0)
    with common.open_solver(**options) as solver:
        result = solver.solve(
            numbers,
            goal,
            common.parse_used(used),
            all_moves=all_moves,
            rule=rule,
            length=length,
            explain=explain,
        )
        if as_json:
            from parallel_solver.files.output import to_json

            print(to_json(result))
        else:
            print(f"{_subject(numbers, result)}: {_verdict(numbers, result)} ({_origin(result)}).")
            _print_length(result)
            if result.explanation:
                print(f"\n{result.explanation}")
        sys.stdout.flush()  # closing the solver may have to wait for the cache
    return common.UNKNOWN if result.outcome is Outcome.UNKNOWN else 0


def _subject(pool: Pool, result: Result) -> str:
    rule = "" if result.rule == "reach" else f", rule {result.rule}"
    used = f", after {_listed(result.used)}" if result.used else ""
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
    return f"{player} wins, {only}by picking {_listed(result.winning_moves, 'or')}"


def _origin(result: Result) -> str:
    source = {"rule": "by a proven rule", "cache": "from the cache", "table": "from a table"}.get(
        result.source
    )
    if result.outcome is Outcome.UNKNOWN:
        source = "gave up"
    workers = f" on {result.workers} workers" if result.workers else ""
    return f"{source or f'solved by {result.source}{workers}'} in {format_seconds(result.seconds)}"


def _print_length(result: Result) -> None:
    if result.plies is None:
        return
    line = f", for example {' '.join(map(str, result.best_line))}" if result.best_line else ""
    plies = common.counted(result.plies, "ply", "plies")
    print(f"With best play it is a {result.outcome} in {plies}{line}.")
    if result.move_lengths:
        width = max(len("move"), len(str(result.move_lengths[-1].move)))
        print(f"\n{'move':>{width}}  outcome  plies")
        for move, outcome, length in result.move_lengths:
            print(f"{move:>{width}}  {outcome:<7}  {length:>5}")


def _listed(numbers: tuple[int, ...], conjunction: str = "and") -> str:
    *most, last = map(str, numbers)
    return f"{', '.join(most)} {conjunction} {last}" if most else last
