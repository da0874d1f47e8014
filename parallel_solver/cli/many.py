"""What `sweep` and `batch` share: the cluster, the writer and the summary."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import TextIO

import click

from parallel_solver.cli.common import UNKNOWN, counted, say
from parallel_solver.errors import SolverError
from parallel_solver.files import writing
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.values import format_seconds
from parallel_solver.solver import Core
from parallel_solver.sweep.stream import stream

out_option = click.option(
    "--out", metavar="FILE", help="Write CSV here, or JSON Lines if the name ends in .jsonl."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://host:8786."
)


def writer(file: TextIO, out: str | None, extra_columns: list[str]) -> writing.Writer:
    """The writer for the format that the name of the output asks for."""
    as_json = (out or "").lower().endswith(".jsonl")
    return (writing.json_lines if as_json else writing.comma_separated)(file, extra_columns)


class Run:
    """Solves a command's questions, and keeps count."""

    def __init__(self, core: Core, scheduler: str | None) -> None:
        self._core, self._scheduler = core, scheduler
        self._quiet = not core.progress
        self._started = time.perf_counter()
        self._outcomes = Counter[Outcome]()
        self._cached = 0
        self._first_unknown: Result | None = None

    @contextmanager
    def results(
        self, questions: Iterable[Question], count: int, repeats: bool, rows_to: TextIO | None
    ) -> Iterator[Iterator[Result]]:
        """The results in order. Rows that go to the terminal are progress enough."""
        if rows_to and rows_to.isatty():
            self._core.progress = False
        waiting = rows_to.flush if rows_to else None
        results = stream(self._core, questions, count, repeats, waiting)
        with self._cluster(), closing(results):
            yield map(self._count, results)

    def finish(self) -> int:
        """Print the summary, and give the exit code."""
        sys.stdout.flush()
        outcomes, unknown = self._outcomes, self._first_unknown
        if not self._quiet:
            say(
                f"{counted(outcomes.total(), 'case')}: {counted(outcomes[Outcome.WIN], 'win')}, "
                f"{counted(outcomes[Outcome.LOSS], 'loss', 'losses')}, "
                f"{counted(outcomes[Outcome.DRAW], 'draw')}, "
                f"{outcomes[Outcome.UNKNOWN]:,} unknown; {self._cached:,} from cache; "
                f"{format_seconds(time.perf_counter() - self._started)}"
            )
            if unknown is not None:
                say(f"The first unknown is n={unknown.n}, total {unknown.total}: {unknown.reason}")
        return 0 if unknown is None else UNKNOWN

    def _count(self, result: Result) -> Result:
        self._outcomes[result.outcome] += 1
        self._cached += result.source == "cache"
        if result.reason and self._first_unknown is None:
            self._first_unknown = result
        return result

    def _cluster(self) -> AbstractContextManager[None]:
        if self._scheduler is None:
            return nullcontext()
        try:
            from parallel_solver.sweep.cluster import connected
        except ImportError:
            raise SolverError(
                '--scheduler needs Dask: in a clone of parallel-solver, run pip install ".[dask]"'
            ) from None
        return connected(self._scheduler)
