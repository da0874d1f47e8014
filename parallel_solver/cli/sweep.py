"""`sweep`: a grid of rules, pools and totals."""

import re
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any

import click

from parallel_solver import (
    Forecast,
    InputError,
    Numbers,
    Pool,
    Sweep,
    Totals,
    format_bytes,
    format_seconds,
)
from parallel_solver.cli import common, many
from parallel_solver.cli.terminal_map import MOST_CASES, terminal_map
from parallel_solver.files.output import text_output


@click.command("sweep")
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
@click.option("--rule", multiple=True, type=common.RULES, help="How the game ends. Default: reach.")
@common.all_moves_option
@common.length_option
@many.out_option
@click.option("--shard", metavar="I/K", help="Solve only part I of K, counting from 1.")
@many.scheduler_option
@click.option("--dry-run", is_flag=True, help="Only count the cases and estimate their cost.")
@common.cached_only_option
@common.solving_options
def command(
    n: tuple[str, ...],
    pool: tuple[str, ...],
    total: tuple[str, ...],
    rule: tuple[str, ...],
    all_moves: bool,
    length: bool,
    out: str | None,
    shard: str | None,
    scheduler: str | None,
    dry_run: bool,
    **options: Any,
) -> int:
    """Solve a grid of rules, pools and totals.

    --n, --pool, --total and --rule may each be given several times. In a total, n is the pool's
    size and sum is its sum.
    """
    if not n and not pool:
        raise InputError("give --n RANGE, --pool POOL or both")
    sizes: Iterable[int] = Numbers.parse(",".join(n), "n", 1) if n else ()
    pools = chain(map(Pool.parse, pool), sizes) if pool else sizes
    totals, rules, part = Totals.parse(*total), rule or "reach", _shard(shard)
    sweep = Sweep(pools, totals, all_moves=all_moves, rule=rules, shard=part, length=length)
    if not sweep and not part:
        raise InputError(f"--total {' '.join(total)} gives no total of at least 1 for these pools")
    options["cached_only"] &= not dry_run  # a dry run says what is cached anyway
    with many.open_solver(**options) as solver:
        if dry_run:
            return _print_forecast(solver.forecast(sweep))
        run = many.Run(solver, scheduler)
        as_map = (
            out is None
            and sys.stdout.isatty()
            and not (all_moves or length or shard or callable(totals))
        )
        if as_map and len(sweep) <= MOST_CASES:
            with run.results(sweep, rows_to=None) as results:
                print(terminal_map(list(results)))
        else:
            with (
                text_output(out) as file,
                run.results(sweep, rows_to=file) as results,
            ):
                write = many.writer(file, out, [], length)
                for result in results:
                    write(result, ())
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
    print(
        f"{common.counted(cases, 'case')}: {closed_forms:,} by rule, {cached:,} cached, "
        f"{cases - closed_forms - cached - out_of_reach:,} to solve{beyond}\n"
        f"estimated time: {format_seconds(seconds)} on {common.counted(jobs, 'core')}\n"
        f"estimated peak memory: {format_bytes(peak_bytes)}"
    )
    return 0
