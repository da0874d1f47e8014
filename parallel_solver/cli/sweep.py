"""`sweep`: every total for a range of n, or for one pool."""

import re
import sys
from typing import Any

import click

from parallel_solver.cli import common, many
from parallel_solver.cli.terminal_map import MOST_CASES, terminal_map
from parallel_solver.errors import InputError
from parallel_solver.files.output import text_output
from parallel_solver.game.pool import Pool
from parallel_solver.game.values import format_bytes, format_seconds, shown
from parallel_solver.solver import Core
from parallel_solver.sweep.grid import Sweep
from parallel_solver.sweep.ranges import Numbers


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
    sweep = Sweep.of(pools, totals, rule, all_moves, None if shard is None else _shard(shard))
    with common.open_core(**options) as core:
        if dry_run:
            return _print_forecast(core, sweep)
        run = many.Run(core, scheduler)
        as_map = out is None and sys.stdout.isatty() and not all_moves and not shard
        if as_map and sweep.count <= MOST_CASES:
            with run.results(sweep, sweep.count, repeats=False, rows_to=None) as results:
                print(terminal_map(list(results)))
        else:
            with (
                text_output(out) as file,
                run.results(sweep, sweep.count, repeats=False, rows_to=file) as results,
            ):
                write = many.writer(file, out, [])
                for result in results:
                    write(result, ())
        return run.finish()


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not match:
        raise InputError(f"--shard is I/K, such as 2/8, not {shown(text)}")
    return int(match[1]), int(match[2])


def _print_forecast(core: Core, sweep: Sweep) -> int:
    from parallel_solver.sweep.forecast import forecast

    cases, by_rule, cached, seconds, peak_bytes, jobs = forecast(core, sweep)
    print(
        f"{common.counted(cases, 'case')}: {by_rule:,} by rule, {cached:,} cached, "
        f"{cases - by_rule - cached:,} to solve\n"
        f"estimated time: {format_seconds(seconds)} on {common.counted(jobs, 'core')}\n"
        f"estimated peak memory: {format_bytes(peak_bytes)}"
    )
    return 0
