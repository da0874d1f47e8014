"""The split: tasks that all work on one memo, in worker processes or else in this process."""

import logging
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from parallel_solver.engines.engine import AnyPlan, Check, Memo, Memory
from parallel_solver.errors import LimitError
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.arena import Arena
from parallel_solver.parallel.clock import Clock, OutOfTimeError
from parallel_solver.parallel.progress import DELAY, Display, ticking
from parallel_solver.parallel.workers import Workers
from parallel_solver.system import Region, SharedRegion

T = TypeVar("T")
Task = Callable[[Memo, Check], T]

log = logging.getLogger(__name__)


class Split:
    """A plan's open memo, and the processes that work on it."""

    def __init__(self, plan: AnyPlan, jobs: int, processes: Workers, arena: Arena) -> None:
        self.plan, self._processes, self._arena = plan, processes, arena
        self.workers = 0  # 0 means that the tasks run in this process
        if jobs > 1:
            try:
                processes.start(jobs)  # first, so that forked workers do not inherit the memo
                self._open(jobs)
            except OSError as error:
                log.info("solving in this process, as workers cannot share memory: %s", error)
        if not self.workers:
            try:
                self._open(0)
            except OSError as error:
                size = format_bytes(plan.size)
                raise LimitError(f"the system refused {size} of memory: {error.strerror}") from None

    def run(
        self, tasks: Mapping[int, Task[T]], clock: Clock, display: Display | None, work: str = ""
    ) -> Generator[tuple[int, T], None, None]:
        """Yield each task's key and result as it comes, until all are done or the time is up.

        With workers, each is a joblib task. Closing the generator stops all workers at once.
        """
        results = self._on_workers(tasks, clock) if self.workers else self._here(tasks, clock)
        if display and self.plan.seconds > DELAY / 2:
            return self._with_progress(results, len(tasks), display, work)
        return results

    def __str__(self) -> str:
        plan = self.plan
        method = f"{plan.engine.name} ({self.memo})" if str(self.memo) else plan.engine.name
        where = f"on {self.workers} workers" if self.workers else "in this process"
        limit = f", for at most {plan.time_limit:.2g} s" if plan.time_limit else ""
        return f"running {method} in {format_bytes(plan.size)} of memory, {where}{limit}"

    def _with_progress(
        self, results: Generator[T, None, None], count: int, display: Display, work: str
    ) -> Generator[T, None, None]:
        done = 0

        def report() -> None:
            display.show(self.memo.progress(), work or f"{done}/{count} first moves")

        with ticking(report), closing(results):
            for result in results:
                done += 1
                yield result

    def _open(self, workers: int) -> None:
        plan, shared = self.plan, workers > 0
        # Shared memory has one more byte, for the flag that stops the workers.
        self._region = self._arena.take(plan.size + shared, plan.zeroed, shared)
        self.memo, self.workers = _open_memo(plan, self._region, workers), workers

    def _here(
        self, tasks: Mapping[int, Task[T]], clock: Clock
    ) -> Generator[tuple[int, T], None, None]:
        memo, check = self.memo, clock.check
        with suppress(OutOfTimeError):
            for key, task in tasks.items():
                yield key, task(memo, check)

    def _on_workers(
        self, tasks: Mapping[int, Task[T]], clock: Clock
    ) -> Generator[tuple[int, T], None, None]:
        tried = False

        def memory() -> Any:
            nonlocal tried
            if tried:  # a worker died, and may have left blocks claimed, so start afresh
                self._arena.release()
                self._open(self.workers)
            tried = True
            return self._region

        position = self.plan.position
        wrapped = {k: partial(_in_worker, self.plan, self.workers, t) for k, t in tasks.items()}
        name = f"pool {position.pool}, total {position.total}"
        return self._processes.run(wrapped, self.workers, memory, clock, lambda key: name)


def _open_memo(plan: AnyPlan, region: Region, workers: int) -> Memo:
    memo: Memo = plan.engine.open(
        plan, Memory(region.view(plan.size), region.prepare, workers or 1)
    )
    return memo


def _in_worker(plan: AnyPlan, workers: int, task: Task[T], region: SharedRegion, clock: Clock) -> T:
    return task(_open_memo(plan, region, workers), clock.check)
