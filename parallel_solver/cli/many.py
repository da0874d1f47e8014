"""What `sweep` and `batch` share: the cluster, the writer and the summary."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import click

from parallel_solver import Outcome, Result, Solver, dask_cluster, format_seconds
from parallel_solver.cli import INTERRUPTED, common
from parallel_solver.cli.common import UNKNOWN, counted, say
from parallel_solver.files import writing

out_option = click.option(
    "--out", metavar="FILE", help="Write CSV here, or JSON Lines if the name ends in .jsonl."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://host:8786."
)

# The costs that are weighed for each single case would drown out a sweep's own decisions.
open_solver = partial(common.open_solver, log_level=logging.INFO)


def writer(file: TextIO, out: str | None, extra_columns: list[str], length: bool) -> writing.Writer:
    """The writer for the format that the name of the output asks for."""
    suffix = Path(out or "").suffix.lower()
    as_json = suffix == ".jsonl"
    if suffix not in ("", ".csv", ".txt", ".jsonl"):
        say(f"warning: {out} will hold CSV, not {suffix}; the only other format is .jsonl")
    return (writing.json_lines if as_json else writing.comma_separated)(file, extra_columns, length)


class Run:
    """Solves a command's questions, and keeps count."""

    def __init__(self, solver: Solver, scheduler: str | None) -> None:
        self._solver, self._scheduler = solver, scheduler
        self._quiet = not solver.progress
        self._started = time.perf_counter()
        self._outcomes = Counter[Outcome]()
        self._cached = self._from_tables = 0
        self._first_unknown: Result | None = None

    @contextmanager
    def results(
        self, cases: Iterable[Any], rows_to: TextIO | None, length: bool = False
    ) -> Iterator[Iterator[Result]]:
        """The results in order. Rows that go to the terminal take the place of the progress bar."""
        if rows_to and rows_to.isatty():
            self._solver.progress = False
        results = self._solver.solve_many(
            cases, length=length, on_wait=rows_to.flush if rows_to else None
        )
        cluster = nullcontext() if self._scheduler is None else dask_cluster(self._scheduler)
        try:
            with cluster, closing(results):
                yield map(self._count, results)
        except KeyboardInterrupt:
            context = click.get_current_context()
            if context.params["no_cache"]:
                say("interrupted; nothing is saved, because of --no-cache")
            else:
                saved = counted(self._solver.saved_cases, "case is", "cases are")
                say(f"interrupted; {saved} saved in the cache, and the same command resumes")
            context.exit(INTERRUPTED)

    def finish(self) -> int:
        """Print the summary, and give the exit code."""
        sys.stdout.flush()
        outcomes, unknown = self._outcomes, self._first_unknown
        if not self._quiet:
            tables = f", {self._from_tables:,} from tables" if self._from_tables else ""
            say(
                f"{counted(outcomes.total(), 'case')}: {counted(outcomes[Outcome.WIN], 'win')}, "
                f"{counted(outcomes[Outcome.LOSS], 'loss', 'losses')}, "
                f"{counted(outcomes[Outcome.DRAW], 'draw')}, "
                f"{outcomes[Outcome.UNKNOWN]:,} unknown; {self._cached:,} from cache{tables}; "
                f"{format_seconds(time.perf_counter() - self._started)}"
            )
            if unknown is not None:
                say(f"The first unknown is {_case(unknown)}: {unknown.reason}")
        return 0 if unknown is None else UNKNOWN

    def _count(self, result: Result) -> Result:
        self._outcomes[result.outcome] += 1
        self._cached += result.source == "cache" and not result.reason
        self._from_tables += result.source == "table"
        if result.reason and self._first_unknown is None:
            self._first_unknown = result
        return result


def _case(result: Result) -> str:
    pool = f"n={result.n}" if result.pool == str(result.n) else f"pool {result.pool}"
    rule = "" if result.rule == "reach" else f", rule {result.rule}"
    used = f", used {','.join(map(str, result.used))}" if result.used else ""
    return f"{pool}, total {result.total}{rule}{used}"
