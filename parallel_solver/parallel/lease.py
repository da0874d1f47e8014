"""A solver's memory and workers, which are its `Machine`, and one thread's `Lease` on them.

A lease runs the split: tasks that all work on one memo, in workers or else in this process.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, Self, TypeVar

from parallel_solver import internals
from parallel_solver.cache.record_cache import LOCK_WAIT, Collector, RecordCache
from parallel_solver.engines import auto
from parallel_solver.engines.engine import AnyPlan, Check, Memo, MemoBuffer, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.memory import PROCESS_BYTES, Budget
from parallel_solver.parallel.progress import TICK, Display, ticking
from parallel_solver.parallel.stopping import POLL_SECONDS, OutOfTimeError, StopCondition
from parallel_solver.parallel.workers import Workers, jobs_from_joblib, may_start_processes
from parallel_solver.settings import Settings
from parallel_solver.system.memory import Region, SharedRegion

PATIENT_SECONDS = 3.0
FAR_LONGER = 10  # a plan does not wait for one that takes this many times as long
SLOW_KERNEL = (
    "note: this runs on the slow Python kernel; installing from a wheel, or with a C compiler, "
    "would make it far faster"
)

T = TypeVar("T")
Work = Callable[[Memo, Check, int], T]  # one task; the int says which, and is usually a first move

log = logging.getLogger(__name__)


class Machine:
    """The memory and the workers that one solver has. Threads may share it."""

    def __init__(self, settings: Settings, display: Display | None = None) -> None:
        self.settings, self._display, self._expected_seconds = settings, display, 0.0
        self.budget: Budget[Any] = Budget(settings)
        self.workers = Workers(settings.fork, failed=threading.Event())
        self.lock = threading.RLock()  # held by the thread that runs long work or uses the workers
        self.lock_seconds = 0.0  # how long that thread's plan is expected to run

    def expect(self, seconds: float) -> None:
        """Count work that is about to start. Once there is much, say if the kernel is slow."""
        self._expected_seconds += seconds
        if self.settings.kernel == "python" and self._expected_seconds > PATIENT_SECONDS:
            display, self._display = self._display, None
            if display:
                display.say(SLOW_KERNEL)

    def resources(self, all_moves: bool = False, case_count: int = 1) -> Resources:
        """What the engines may plan with, as things stand."""
        settings, budget = self.settings, self.budget
        allowance, warm = budget.allowance(), budget.warm_bytes
        return Resources(
            settings.kernel, allowance, all_moves, warm, case_count, settings.block_numbers
        )

    def plans(self, position: Position, all_moves: bool, timeout: float | None) -> list[AnyPlan]:
        """The plans to try in turn. Raises LimitError if no engine can take the position."""
        plans = auto.choose(position, self.settings.engine, self.resources(all_moves), timeout)
        if plans[-1].notice and self.budget.drop_held():  # their memory may make a better plan fit
            return self.plans(position, all_moves, timeout)
        return plans

    def jobs(self, seconds: float, startup_seconds: float, tasks: int, size: int = 0) -> int:
        """How many workers to use for that much work: as many as the user asked for, or else one
        for each core if the work repays starting them.

        There are fewer if there are few tasks, or if little memory is left beside `size` bytes.
        A user who asks for several gets at least two.
        """
        asked = self.settings.jobs or jobs_from_joblib()
        if asked == 1 or not (asked or seconds > startup_seconds):
            return 1
        if self.workers.failed.is_set() or not may_start_processes():
            return 1
        joblib = internals.import_joblib(without_numpy=self.settings.fork)
        wanted, least = asked or -1, 2 if asked else 1
        if wanted < 0:
            wanted = max(joblib.cpu_count() + 1 + wanted, 1)
        if wanted <= least:
            return wanted
        fitting = (self.budget.total() - size) // PROCESS_BYTES - 1
        return min(wanted, max(min(tasks, fitting), least))

    def close(self) -> None:
        """End the workers and free the memory. They come back when they are needed."""
        with self.lock:
            self.workers.close()
            self.budget.free_warm()
            self.budget.drop_held()


class Lease:
    """One thread's hold on memory and workers, for a `with` block. It has one memo open at a time.

    Long plans run one after another, each holding the machine's lock. But a short plan never waits
    for the lock, nor does any plan wait for a far longer one: it runs beside it, in its own thread.
    """

    def __init__(
        self,
        machine: Machine,
        stop: StopCondition,
        timeout: float | None,
        display: Display | None = None,
        cache: RecordCache | Collector | None = None,
    ) -> None:
        """`timeout` is for each case. The cache is flushed during long work, and at the end."""
        self.machine, self.timeout, self.display = machine, timeout, display
        self.workers = 0  # 0 means that the tasks run in this process
        self.cache, self._stop = cache, stop
        self.waited = 0.0  # seconds, for the lock or for memory
        self._case_ends_at = math.inf
        self._has_lock = False
        self._plan: AnyPlan | None = None
        self._region: Region | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        try:
            self._close_memo(keep_warm=kind is None)  # after a failure, a worker may still write
        finally:
            if self._has_lock:
                self.machine.lock.release()
        if isinstance(self.cache, RecordCache):  # the call may need its time for further solves
            self.cache.flush(min(LOCK_WAIT, self.stop.seconds_left / 10))

    @property
    def stop(self) -> StopCondition:
        """When the work on the present case must end."""
        return self._stop.until(self._case_ends_at)

    def start_case(self) -> None:
        """Start the timeout. Waiting for other threads does not use it up."""
        if self.timeout:
            self._case_ends_at = time.monotonic() + self.timeout

    def check(self) -> None:
        """Raise if the work on the present case must end."""
        self.stop.check()

    def wait_for_lock(self, seconds: float) -> None:
        """Call it before work that should take so long. Raises OutOfTimeError."""
        while seconds > auto.TRIAL_SECONDS and not self._take_lock(seconds):
            if self.machine.lock_seconds >= FAR_LONGER * seconds:
                return
            self._pause()

    def each_plan(
        self, position: Position, all_moves: bool, plans: Sequence[AnyPlan] = ()
    ) -> Iterator[AnyPlan]:
        """The plans to try in turn, or new ones if there are none. Raises LimitError.

        Memory may have gone elsewhere while a plan waits. Then new plans take its place.
        """
        plans = plans or self.machine.plans(position, all_moves, self.timeout)
        for plan in plans:
            if not self._fits_after_waiting(plan):
                yield from self.machine.plans(position, all_moves, self.timeout)
                return
            if plan is plans[-1] and plan.notice and self.display:
                seconds = plan.time_limit
                self.display.say(f"note: {plan.notice}; trying search for up to {seconds:g} s")
            yield plan

    def open(self, plan: AnyPlan) -> Memo:
        """The plan's memo. It keeps its contents if the same plan ran last.

        Raises LimitError if the system refuses the memory, and OutOfTimeError.
        """
        machine = self.machine
        # A worker that died while the others were stopping may have left a block claimed.
        if plan is self._plan and (machine.workers.running or not self.workers):
            return self.memo
        self._close_memo()
        self.wait_for_lock(_seconds(plan))
        machine.expect(_seconds(plan))
        jobs = self._claim_workers(plan)
        # The workers start first, so that forked ones do not inherit the memo.
        self._open_memo(plan, jobs if jobs > 1 and machine.workers.start(jobs) else 0)
        if log.isEnabledFor(level := logging.INFO if plan.seconds > TICK else logging.DEBUG):
            log.log(level, "%s", self._describe(plan))
        return self.memo

    def run(
        self, work: Work[T], keys: Sequence[int], label: str = ""
    ) -> Generator[tuple[int, T], None, None]:
        """Yield each key and its result as it comes, until all are done or the time is up.

        With workers, each key is a joblib task. Closing the generator stops all workers at once.
        """
        assert self._plan
        stop = self.stop.within(self._plan.time_limit)
        results = self._results(work, keys, stop)
        if _seconds(self._plan) > TICK:
            return self._with_ticks(results, len(keys), label)
        return results

    def _describe(self, plan: AnyPlan) -> str:
        memo = str(self.memo)
        method = f"{plan.engine.name} ({memo})" if memo else plan.engine.name
        where = f"on {self.workers} workers" if self.workers else "in this process"
        limit = f", for at most {plan.time_limit:.2g} s" if plan.time_limit else ""
        return f"running {method} in {format_bytes(plan.size)} of memory, {where}{limit}"

    def _fits_after_waiting(self, plan: AnyPlan) -> bool:
        if plan is self._plan:
            return True
        self._close_memo()
        with suppress(OutOfTimeError):  # open() will find that out too
            self.wait_for_lock(_seconds(plan))
        return self.machine.budget.fits(plan.size)

    def _take_lock(self, seconds: float) -> bool:
        self._has_lock = self._has_lock or self.machine.lock.acquire(blocking=False)
        if self._has_lock:
            self.machine.lock_seconds = seconds
        return self._has_lock

    def _pause(self) -> None:
        """Waiting uses up the time of the call, but not the timeout of the case."""
        self._stop.pause()
        self.waited += POLL_SECONDS
        self._case_ends_at += POLL_SECONDS

    def _claim_workers(self, plan: AnyPlan) -> int:
        if not plan.splits:
            return 1
        machine, tasks = self.machine, len(plan.position.moves)
        jobs = machine.jobs(_seconds(plan), machine.workers.startup_seconds, tasks, plan.size)
        return jobs if jobs > 1 and self._take_lock(_seconds(plan)) else 1

    def _open_memo(self, plan: AnyPlan, workers: int) -> None:
        """If the system will not share that much memory, the memo is for this process alone."""
        shared = workers > 0
        size = plan.size + 1 if shared else plan.size  # one byte is the flag that stops the workers
        lend = partial(self.machine.budget.lend, size, plan.zeroed, shared)
        try:
            while (region := lend(self.stop)) is None:
                self._pause()
        except OSError as error:
            refusal = f"the system refused {format_bytes(plan.size)} of memory: {error.strerror}"
            if not shared:
                raise LimitError(refusal) from None
            log.info("solving in this process, as %s", refusal)
            return self._open_memo(plan, 0)
        self._region = region
        self.memo = _memo_over(region, plan, workers, self.check)
        self._plan, self.workers = plan, workers

    def _close_memo(self, keep_warm: bool = True) -> None:
        region, self._region, self._plan = self._region, None, None
        if region is not None:
            self.machine.budget.give_back(region, keep_warm)

    def _results(
        self, work: Work[T], keys: Sequence[int], stop: StopCondition
    ) -> Generator[tuple[int, T], None, None]:
        """The workers take the tasks. If there are none, or none any more, this process does."""
        assert self._plan
        plan, check = self._plan, stop.check
        with suppress(OutOfTimeError):
            if self.workers:
                todo = {key: partial(_in_worker, plan, self.workers, work, key) for key in keys}
                yield from self._on_workers(plan, todo, stop)
                if not (keys := list(todo)):
                    return
                check()
                self._reopen_memo(plan, 0)
            for key in keys:
                yield key, work(self.memo, check, key)

    def _on_workers(
        self, plan: AnyPlan, todo: dict[int, Any], stop: StopCondition
    ) -> Iterator[tuple[int, Any]]:
        def memory() -> Iterator[SharedRegion]:
            while isinstance(self._region, SharedRegion):
                yield self._region
                self._reopen_memo(plan, self.workers)  # for another try, after a worker died

        name = str(plan.position.game)
        return self.machine.workers.run(todo, self.workers, memory(), stop, lambda key: name)

    def _reopen_memo(self, plan: AnyPlan, workers: int) -> None:
        """A worker that died may have left blocks claimed, so start afresh."""
        self._close_memo(keep_warm=False)
        self._open_memo(plan, workers)

    def _with_ticks(
        self, results: Generator[T, None, None], count: int, label: str
    ) -> Generator[T, None, None]:
        done = 0

        def tick() -> None:
            if self.display:
                self.display.show(self.memo.progress(), label or f"{done}/{count} first moves")
            if isinstance(self.cache, RecordCache):
                self.cache.flush_if_due()

        with ticking(tick), closing(results):
            for result in results:
                done += 1
                yield result


def _seconds(plan: AnyPlan) -> float:
    """How long a plan is expected to run."""
    return min(plan.seconds, plan.time_limit or plan.seconds)


def _memo_over(region: Region, plan: AnyPlan, workers: int, check: Check) -> Memo:
    return plan.engine.open(
        plan, MemoBuffer(region.view(plan.size), region.prepare, workers or 1, check)
    )


def _in_worker(
    plan: AnyPlan, workers: int, work: Work[T], key: int, region: SharedRegion, stop: StopCondition
) -> T:
    return work(_memo_over(region, plan, workers, stop.check), stop.check, key)
