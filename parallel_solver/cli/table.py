"""`table`: solve every position of one game, and keep the answers."""

import time
from typing import Any

import click

from parallel_solver import (
    InputError,
    LimitError,
    Outcome,
    RuleName,
    format_bytes,
    format_seconds,
    parse_whole,
)
from parallel_solver.cli import common
from parallel_solver.files.output import format_for
from parallel_solver.game.values import case_name


@click.command(
    "table",
    epilog=common.examples(
        "parallel-solver table 24 200",
        "parallel-solver table 1-6x4 31 --rule exact --length -o game.table",
    ),
)
@click.argument("pool")
@click.argument("total")
@common.rule_option
@click.option("--length", is_flag=True, help="Also keep each position's length under best play.")
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    type=common.PATH,
    help="Write the table here, and not into the cache.",
)
@common.solving_options
def command(
    pool: str, total: str, rule: RuleName, length: bool, out: str | None, **options: Any
) -> int:
    """Solve every position of a game, and keep the table.

    POOL is as for solve. Every later command answers any position of that game from the table.
    """
    if out == "-":
        raise InputError("a table cannot be written to standard output; give --out a file name")
    if options["engine"] not in ("auto", "blocks"):
        raise InputError(f"--engine {options['engine']} makes no tables; only blocks does")
    format_for(out, ["table"])
    started = time.perf_counter()
    goal = parse_whole(total, "total", 0)
    with common.open_solver(**options) as solver:
        try:
            table = solver.table(pool, goal, rule=rule, keep=out is None, out=out, length=length)
        except LimitError as limit:
            common.say(f"error: cannot make this table: {limit}")
            return common.UNKNOWN
    with table:
        outcome = table.outcome()
        verdict = "a draw" if outcome is Outcome.DRAW else f"a {outcome} for the first player"
        lengths = ", with their lengths," if table.has_lengths else ""
        print(
            f"{case_name(table.pool, goal, rule).capitalize()}: {verdict}.\n"
            f"The table of all {2**table.pool.size:,} positions{lengths} is in {table.path} "
            f"({format_bytes(table.bytes)}, {format_seconds(time.perf_counter() - started)})."
        )
    return 0
