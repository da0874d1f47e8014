"""`sweep`: every total for a range of n, or for one pool."""

import re
import sys
from typing import Any

import click

from parallel_solver import Forecast, InputError, Numbers, Pool, Sweep, format_bytes, format_seconds
from parallel_solver.cli import common, many
from parallel_solver.cli.terminal_map import MOST_CASES, terminal_map
from parallel_solver.files.output import text_output


@click.command("sweep")
@click.option("--n", metavar="RANGE", help="Pools 1..n, for n in 20, 1-28 or 8,12,20-24.")
@click.option("--pool", metavar="POOL", help="One pool, such as 1-6x4, in place of --n.")
@click.option("--total", default="all", metavar="RANGE", help="Such as 100-300:10. Default: all.")
@common.all_moves_option
@common.rule_option
@many.out_option
@click.option("--shard", metavar="I/K", help="Solve only part I of K, counting from 1.")
@many.scheduler_option
@click.option("--dry-run", is_flag=True, help="Only count the cases and estimate their cost.")
@common.cached_only_option
@common.solving_options
def command(
    n: str | None,
    pool: str | None,
    total: str,
    all_moves: bool,
    rule: str,
    out: str | None,
    shard: str | None,
    scheduler: str | None,
    dry_run: bool,
    **options: Any,
) -> int:
    """Solve every total for a range of n, or for one pool."""
    if (n is None) == (pool is None):
        raise InputError("give either --n RANGE or --pool POOL")
    pools = Pool.parse(pool or "") if n is None else Numbers.parse(n, "n", 1)
    totals = None if total.strip().lower() == "all" else Numbers.parse(total, "total", 0)
    sweep = Sweep(pools, totals, all_moves=all_moves, rule=rule, shard=_shard(shard))
    with many.open_solver(**options) as solver:
        if dry_run:
            return _print_forecast(solver.forecast(sweep))
        run = many.Run(solver, scheduler)
        as_map = out is None and sys.stdout.isatty() and not all_moves and not shard
        if as_map and len(sweep) <= MOST_CASES:
            with run.results(sweep, rows_to=None) as results:
                print(terminal_map(list(results)))
        else:
            with (
                text_output(out) as file,
                run.results(sweep, rows_to=file) as results,
            ):
                write = many.writer(file, out, [])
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
