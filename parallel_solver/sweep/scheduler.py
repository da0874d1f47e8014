"""Solves families wherever they belong: on a cluster, side by side, or one at a time."""

import logging
import sys
from collections.abc import Generator
from contextlib import closing
from typing import Any

from parallel_solver import internals
from parallel_solver.game.question import Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.budget import PROCESS_BYTES, Budget
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.workers import Workers
from parallel_solver.solver import Core, Options
from parallel_solver.sweep import local
from parallel_solver.sweep.chunks import Chunk, chunks, portions
from parallel_solver.sweep.families import Assignment, Family, assign, solve_family
from parallel_solver.sweep.meter import Meter

WARM_BYTES = 64 << 20  # the table memory that an idle worker may keep

Solved = Generator[dict[Question, Result], None, None]  # each saved before it is yielded

log = logging.getLogger(__name__)


class Scheduler:
    """Runs families. It has its own workers, so a single solve never queues behind a sweep."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.workers = Workers(core.settings)
        self.saved = 0  # cases that were found in the cache, or solved and saved
        self._running = 0

    def solve(self, todo: list[Family], budget: Budget, clock: Clock, meter: Meter) -> Solved:
        """Yield results as they are saved, some at a time and in any order."""
        name, backend = _users_backend()
        if name == "dask":
            from parallel_solver.sweep import cluster

            work = chunks(todo, max(cluster.threads(backend), 1), self.core.cache)
            log.info("sending %d chunks to the Dask cluster", len(work))
            reports = cluster.on_cluster(backend, self.core.settings, work, clock)
            yield from self._saved(work, reports, meter)
            return
        assigned = assign(todo, budget, 0 if backend else self.workers.startup_seconds)
        log.info(
            "%d families run side by side on %d workers, and %d one at a time",
            *(len(assigned.together), assigned.jobs * bool(assigned.together), len(assigned.alone)),
        )
        if assigned.together:
            yield from self._side_by_side(assigned, backend, budget, clock, meter)
        yield from self._one_at_a_time(assigned.alone, clock, meter)

    def _side_by_side(
        self, assigned: Assignment, backend: Any, budget: Budget, clock: Clock, meter: Meter
    ) -> Solved:
        share = budget.room() // assigned.jobs
        memory = max(share + min(share, PROCESS_BYTES), 1)  # a budget includes its process
        settings = self.core.settings._replace(jobs=1, memory=memory)
        work = chunks(assigned.together, assigned.jobs, self.core.cache)
        if backend:
            reports = local.on_backend(backend, assigned.jobs, settings, work)
        else:
            reports = local.on_workers(self.workers, assigned.jobs, settings, work, clock)
        largest, searched = max(family.size for family in assigned.together), False
        self._running += 1
        try:
            with self.core.runner.reserving(largest * assigned.jobs):
                for solved in self._saved(work, reports, meter):
                    searched |= any(result.source == "search" for result in solved.values())
                    yield solved
        finally:
            reports.close()
            self._running -= 1
            # Workers stay only while their memory is small. A search may outgrow its estimate.
            if not self._running and (assigned.alone or searched or largest > WARM_BYTES):
                self.workers.close()

    def _saved(self, work: list[Chunk], reports: local.Reports, meter: Meter) -> Solved:
        with closing(reports):
            for index, report in reports:
                self.core.cache.save_all(report.records)
                meter.advance(work[index].seconds)
                yield dict(zip(work[index].cases, report.results, strict=True))

    def _one_at_a_time(self, todo: list[Family], clock: Clock, meter: Meter) -> Solved:
        options = Options(clock=clock, display=meter, uses=sum(len(f.cases) for f in todo))
        for portion in portions(todo, 1):
            solved: dict[Question, Result] = {}
            try:
                for family in portion:
                    meter.under_way = family.seconds
                    results = solve_family(self.core, family.cases, options)
                    solved.update(zip(family.cases, results, strict=True))
                    meter.advance(family.seconds)
            finally:
                self.core.cache.flush()
            yield solved


def _users_backend() -> tuple[str | None, Any]:
    """The name and the backend that `joblib.parallel_config` selects, unless it is the default."""
    if "joblib" in sys.modules:
        name, backend, _ = internals.joblib_context()
        if name not in ("loky", "nested"):
            return name, backend
    return None, None
