"""`sweep`: a grid of rules, pools and totals."""

import re
import shutil
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any

import click

from parallel_solver import (
    Forecast,
    InputError,
    Numbers,
    Outcome,
    Pool,
    Result,
    RuleName,
    Sweep,
    Totals,
    format_bytes,
    format_seconds,
)
from parallel_solver.cli import common
from parallel_solver.files.output import format_for, text_output
from parallel_solver.files.writers import RESULT_FORMATS, writer_for
from parallel_solver.game.values import counted

MOST_CASES = 6000  # in a map on the terminal
MARKS = {Outcome.WIN: ".", Outcome.LOSS: "#", Outcome.DRAW: "=", Outcome.UNKNOWN: "?"}


@click.command(
    "sweep",
    epilog=common.examples(
        "parallel-solver sweep --n 1-20 --all-moves -o results.csv",
        "parallel-solver sweep --n 4-30 --total 2n+1 --rule misere",
    ),
)
@click.option(
    "--n", multiple=True, metavar="RANGE", help="Pools 1..n, for n in 20, 1-28 or 8,12,20-24."
)
@click.option("--pool", multiple=True, metavar="POOL", help="A pool, such as 1-6x4 or 1-19:2.")
@click.option(
    "--total",
    multiple=True,
    metavar="TOTALS",
    help="Such as 100-300:10, 2n+1, 2n..4n or sum-40..sum. Default: all.",
)
@click.option("--rule", multiple=True, type=common.RULES, metavar="RULE", help=common.RULES_HELP)
@common.all_moves_option
@common.length_option
@common.out_option
@click.option("--shard", metavar="I/K", help="Solve only part I of K, counting from 1.")
@common.scheduler_option
@common.max_time_option
@click.option("--dry-run", is_flag=True, help="Only count the cases and estimate their cost.")
@common.cached_only_option
@common.solving_options
def command(
    n: tuple[str, ...],
    pool: tuple[str, ...],
    total: tuple[str, ...],
    rule: tuple[RuleName, ...],
    all_moves: bool,
    length: bool,
    out: str | None,
    shard: str | None,
    scheduler: str | None,
    max_time: float | None,
    dry_run: bool,
    **options: Any,
) -> int:
    """Solve a grid of rules, pools and totals.

    --n, --pool, --total and --rule may each be given several times. In a total, n is the pool's
    size and sum is its sum.
    """
    if not n and not pool:
        raise InputError("give --n RANGE, --pool POOL or both")
    kind = format_for(out, RESULT_FORMATS)
    sizes: Iterable[int] = Numbers.parse(",".join(n), "n", 1) if n else ()
    pools: Iterable[Pool | int] = chain(map(Pool.parse, pool), sizes) if pool else sizes
    totals = Totals.parse(*total)
    rules = rule or ("reach",)
    part = _shard(shard)
    sweep = Sweep(pools, totals, all_moves=all_moves, rule=rules, shard=part, length=length)
    if not sweep and not part:
        raise InputError(f"--total {' '.join(total)} gives no total of at least 1 for these pools")
    options["cached_only"] &= not dry_run  # a dry run says what is cached anyway
    with common.open_solver(**options, many_cases=True) as solver:
        if dry_run:
            return _print_forecast(solver.forecast(sweep))
        run = common.Run(solver, scheduler, max_time)
        as_map = (
            out is None
            and sys.stdout.isatty()
            and not (all_moves or length or shard or callable(totals))
        )
        if as_map and len(sweep) <= MOST_CASES:
            with run:
                mapped = list(run.results(sweep))
            for result in mapped:
                run.count(result)
            print(_terminal_map(mapped))
        else:
            with text_output(out) as file, run:
                results = run.results(sweep, rows_to=file)
                writer = writer_for(file, kind, length)
                for result in results:
                    writer.write(writer.format(result))
                    run.count(result)
                writer.finish()
        return run.finish()


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not match:
        raise InputError(f"--shard is I/K, such as 2/8, not {text[:80]!r}")
    return int(match[1]), int(match[2])


def _print_forecast(forecast: Forecast) -> int:
    cases, closed_forms, cached, out_of_reach, seconds, peak_bytes, jobs = forecast
    beyond = f", {out_of_reach:,} out of reach" if out_of_reach else ""
    why = ", as even a case out of reach is searched for a while" if out_of_reach else ""
    print(
        f"{counted(cases, 'case')}: {closed_forms:,} by closed forms, {cached:,} cached, "
        f"{cases - closed_forms - cached - out_of_reach:,} to solve{beyond}\n"
        f"estimated time: {format_seconds(seconds)} on {counted(jobs, 'core')}{why}\n"
        f"estimated peak memory: {format_bytes(peak_bytes)}"
    )
    return 0


def _terminal_map(results: list[Result]) -> str:
    """A row for each pool and a column for each total, in bands as wide as the terminal."""
    totals = sorted({result.total for result in results})
    rows: dict[str, dict[int, str]] = {}
    several_rules = len({result.rule for result in results}) > 1
    for result in results:
        name = f"n={result.n}" if result.pool.isdigit() else result.pool
        if several_rules:
            name += f" {result.rule}"
        rows.setdefault(name, {})[result.total] = MARKS[result.outcome]
    margin = max(map(len, ["total", *rows]))
    width = max((shutil.get_terminal_size().columns - margin - 2) // 10 * 10, 10)
    lines = []
    for start in range(0, len(totals), width):
        band = totals[start : start + width]
        step = 10 * (1 + len(str(band[-1])) // 10)
        axis = "".join(f"{total:<{step}}" for total in band[::step])
        lines.append(f"{'total':>{margin}} {axis.rstrip()}")
        for name, marks in rows.items():
            if row := "".join(marks.get(total, " ") for total in band).rstrip():
                lines.append(f"{name:>{margin}} {row}")
        lines.append("")
    if totals and totals[-1] - totals[0] >= len(totals):
        lines.append(f"The totals have gaps: {' '.join(map(str, totals[:6]))} ... {totals[-1]}")
    return "\n".join([*lines, "The first player:  . wins   # loses   = draws   ? unknown"])
