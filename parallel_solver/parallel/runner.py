"""Owns a solver's workers and memory, and lends them to one plan at a time."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from parallel_solver.engines.engine import AnyPlan
from parallel_solver.parallel.arena import Arena
from parallel_solver.parallel.budget import Budget
from parallel_solver.parallel.split import Split
from parallel_solver.parallel.workers import Workers
from parallel_solver.settings import Settings

QUICK = 0.1  # seconds; a sweep has too many such plans to log them as INFO

log = logging.getLogger(__name__)


class Runner:
    """Hold `lock` while solving: threads take turns, so that the memory budget holds."""

    def __init__(self, settings: Settings) -> None:
        self.lock = threading.RLock()
        self._settings = settings
        self._workers = Workers(settings)
        self._arena = Arena()
        self.table_bytes = 0  # the memory that held tables take
        self._reserved = 0
        self._last: Split | None = None

    def budget(self) -> Budget:
        """The memory and the workers that a case may use now."""
        reserved = self._reserved + self.table_bytes
        return Budget(self._settings, reserved, self._arena.size, self.release)

    @contextmanager
    def reserving(self, size: int) -> Iterator[None]:
        """Keep memory out of the budget while it is in use elsewhere."""
        self._reserved += size
        try:
            yield
        finally:
            self._reserved -= size

    @contextmanager
    def split(self, plan: AnyPlan, resume: bool = False) -> Iterator[Split]:
        """Open a plan's memo. With `resume`, keep its contents if the same plan ran last."""
        if not (resume and self._last and self._last.plan is plan):
            self._last = None
            self._last = Split(plan, self._jobs(plan), self._workers, self._arena)
            log.log(logging.INFO if plan.seconds > QUICK else logging.DEBUG, "%s", self._last)
        try:
            yield self._last
        except BaseException:
            self.release()  # blocks may be left claimed, so the memo is of no more use
            raise
        # A worker that died while the others were stopping may have left a block claimed.
        if not resume or (self._last.workers and not self._workers.running):
            self._last = None

    def release(self) -> None:
        """Free the memo and its memory."""
        with self.lock:
            self._last = None
            self._arena.release()

    def close(self) -> None:
        """End the workers and free the memory. The runner can still be used afterwards."""
        with self.lock:
            self._workers.close()
            self.release()

    def _jobs(self, plan: AnyPlan) -> int:
        """Unless the user asked for workers, they are used only for work that repays starting."""
        budget = self.budget()
        seconds = min(plan.seconds, plan.time_limit or plan.seconds)
        if plan.splits and (budget.asked_jobs or seconds > self._workers.startup_seconds):
            return budget.jobs(len(plan.position.moves), plan.size)
        return 1
