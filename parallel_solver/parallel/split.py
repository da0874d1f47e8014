"""The split: tasks that all work on one memo, in workers or in this process."""

import logging
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import AnyPlan, Check, Memo, MemoBuffer, Place
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.progress import TICK, ticking
from parallel_solver.parallel.workers import Workers
from parallel_solver.system.memory import Region, SharedRegion

T = TypeVar("T")
Work = Callable[[Memo, Check, int], T]  # one task; the int says which, and is usually a first move

log = logging.getLogger(__name__)


class OpenMemo:
    """A plan's memo, with the memory that it fills and the number of workers that share it."""

    def __init__(self, attempt: Attempt, region: Region, workers: int, call: Call) -> None:
        """Lay the memo out, which may take long. Raises OutOfTimeError."""
        self.attempt = attempt
        self.plan = plan = attempt.plan
        self.region = region
        self.workers = workers  # 0 means that the tasks run in this process
        self.memo = _memo_over(region, plan, workers, call.check)
        log.log(logging.INFO if plan.seconds > TICK else logging.DEBUG, "running %s", self)

    def serves(self, plan: AnyPlan, workers: Workers) -> bool:
        """Whether the plan can go on with this memo, and with all that is in it."""
        # A worker that died while the others were stopping may have left a block claimed.
        is_sound = workers.running or not self.workers
        return plan.reusable and plan == self.plan and is_sound

    def __str__(self) -> str:
        plan = self.plan
        method = f"{plan.engine.name} ({self.memo})" if str(self.memo) else plan.engine.name
        if plan.place is Place.DEVICE:
            return f"{method}, with {format_bytes(plan.size)} of its pass kept in this process"
        where = f"on {self.workers} workers" if self.workers else "in this process"
        seconds = self.attempt.time_limit
        limit = f", for at most {seconds:.2g} s" if seconds else ""
        return f"{method} in {format_bytes(plan.size)} of memory, {where}{limit}"


def in_worker(
    plan: AnyPlan, workers: int, work: Work[T], key: int, region: SharedRegion, call: Call
) -> T:
    """One task, as a worker runs it. The memo lies in the memory that all workers share."""
    return work(_memo_over(region, plan, workers, call.check), call.check, key)


def with_ticks(
    results: Generator[T, None, None], seconds: float, tick: Callable[[int], None]
) -> Generator[T, None, None]:
    """The same results. If the `seconds` expected are long, `tick` is told how many have come."""
    done = 0

    def counted() -> Generator[T, None, None]:
        nonlocal done
        with ticking(lambda: tick(done)), closing(results):
            for result in results:
                done += 1
                yield result

    return counted() if seconds > TICK else results


def _memo_over(region: Region, plan: AnyPlan, workers: int, check: Check) -> Memo:
    buffer = MemoBuffer(region.view(plan.size), region.prepare, workers or 1, check)
    return plan.engine.open(plan, buffer)
