"""A `Lease`: the memory that one thread has borrowed for its memo, and the tasks that fill it."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import AnyPlan, Memo, Place, Plan
from parallel_solver.engines.gpu import Gpu
from parallel_solver.engines.gpu.cells import Pass
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.result import Answer
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.machine import Machine, Turn
from parallel_solver.parallel.split import OpenMemo, Work, in_worker
from parallel_solver.system.memory import Region, SharedRegion

MOST_MEMOS = 4  # of one position under different move limits, which are open together
MOST_KEPT_BYTES = 192 << 20  # in those beside the current one
MOST_PASSES = 64  # whose kept cells are remembered, for the other cases of their family

T = TypeVar("T")

log = logging.getLogger(__name__)


class Lease:
    """One thread's hold on the machine, for a `with` block.

    A thread that waits for others holds no memory, so two can never wait for each other.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._turn = Turn(machine)
        self._open: list[OpenMemo] = []  # the least recently used first, and the current one last
        self._passes: dict[Pass, bytes] = {}  # the kept cells of each, the oldest first

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        try:
            self._close(keep_warm=kind is None)  # after a failure, a worker may still write
        finally:
            self._turn.end()

    @property
    def workers(self) -> int:
        """How many workers share the current memo."""
        return self._open[-1].workers if self._open else 0

    def known(self, position: Position) -> Verdicts:
        """What the current memo knows about a position, without more work."""
        return self._open[-1].memo.known(position) if self._open else {}

    def progress(self) -> float | None:
        """The share of the current memo's work that is done. Any thread may ask."""
        return next((last.memo.progress() for last in self._open[-1:]), None)

    def attempts(
        self, position: Position, all_moves: bool, call: Call, engine: str | None = None
    ) -> list[Attempt]:
        """As `Machine.attempts`, but a position that an earlier pass answers is only read."""
        for done in reversed(self._passes):
            if done.answers(position) and Gpu().applies(position):
                return [Attempt(Gpu().plan_to_read(position, done))]
        return self.machine.attempts(position, all_moves, call, engine)

    def wait_for_turn(self, seconds: float, call: Call) -> None:
        """Call it before work that should take so long. Raises OutOfTimeError."""
        while not self._turn.may_run(seconds):
            self._close()
            call.pause()

    def make_room(self, plan: AnyPlan) -> bool:
        """Whether the plan's memo fits: where an open one is, or else within the budget."""
        size = plan.size + plan.device_size
        has_room = any(opened.region.usable >= size for opened in self._open)
        return has_room or self.machine.budget.make_room(size)

    def open(self, attempt: Attempt, call: Call) -> Memo:
        """The memo of the attempt's plan. A reusable one keeps its contents from case to case.

        Raises LimitError if the budget or the system refuses the memory, DeviceError and
        OutOfTimeError.
        """
        plan = attempt.plan
        for opened in self._open:
            if opened.serves(plan, self.machine.workers):
                self._open.remove(opened)
                self._open.append(opened)
                return opened.memo
        while self._open and not self._are_worth_keeping(plan):
            self.machine.budget.give_back(self._open.pop(0).region)
        self.wait_for_turn(attempt.seconds, call)
        if plan.place is Place.DEVICE:
            kept = self._kept_cells(plan, call)
            self._borrow(attempt, 0, call)
            self._open[-1].region.view(plan.size)[:] = kept
        else:
            self.machine.expect(attempt.seconds, call)
            # The workers start first, so that forked ones do not inherit the memo.
            self._borrow(attempt, self._turn.start_workers(attempt), call)
        return self._open[-1].memo

    def run(
        self, work: Work[T], keys: Sequence[int], call: Call
    ) -> Generator[tuple[int, T], None, None]:
        """Run a task on the current memo for each key, until all are done or the time is up.

        Yields each key with its result. With workers, each key is a joblib task, and closing the
        generator stops them all. This process does what no worker can be had for.
        """
        attempt = self._open[-1].attempt
        plan = attempt.plan
        workers = self.workers
        call = call.within(attempt.time_limit)
        with suppress(OutOfTimeError):
            if workers:
                todo = {key: partial(in_worker, plan, workers, work, key) for key in keys}
                memory = self._memory_for_each_try(call)
                name = str(plan.position.game)
                yield from self.machine.workers.run(todo, workers, memory, call, lambda key: name)
                keys = list(todo)  # the workers have removed those that they finished
                if keys:
                    call.check()
                    self._start_afresh(0, call)
            memo = self._open[-1].memo
            for key in keys:
                yield key, work(memo, call.check, key)

    def _kept_cells(self, plan: Plan[Pass], call: Call) -> bytes:
        """The result of the plan's pass, which is made unless it was made before."""
        if plan.layout not in self._passes:
            self._close()  # the pass may have to wait for other threads
            self._passes[plan.layout] = self.machine.device.solve(plan, self.machine.budget, call)
            if len(self._passes) > MOST_PASSES:
                del self._passes[next(iter(self._passes))]
        return self._passes[plan.layout]

    def _are_worth_keeping(self, plan: AnyPlan) -> bool:
        """Whether the open memos stay beside the plan's, for the later steps of a length."""
        oldest = self._open[0].plan
        return (
            oldest.reusable
            and oldest.position.game == plan.position.game
            and oldest.position.mask == plan.position.mask
            and len(self._open) < MOST_MEMOS
            and sum(opened.region.usable for opened in self._open) <= MOST_KEPT_BYTES
        )

    def _memory_for_each_try(self, call: Call) -> Iterator[SharedRegion]:
        while isinstance(region := self._open[-1].region, SharedRegion):
            yield region
            self._start_afresh(self.workers, call)

    def _start_afresh(self, workers: int, call: Call) -> None:
        """A worker that died may have left blocks claimed, so its memo is given up."""
        attempt = self._open[-1].attempt
        self._close(keep_warm=False)
        self._borrow(attempt, workers, call)

    def _borrow(self, attempt: Attempt, workers: int, call: Call) -> None:
        """If the system will not share that much memory, the memo is for this process alone."""
        plan = attempt.plan
        size = plan.size + 1 if workers else plan.size  # one byte is the flag that stops workers
        kind = SharedRegion if workers else Region
        try:
            while (region := self.machine.budget.lend(size, plan.zeroed, kind, call)) is None:
                if not self._open:
                    call.pause()
                self._close()
        except OSError as error:
            refusal = f"the system refused {format_bytes(plan.size)} of memory: {error.strerror}"
            if not workers:
                raise LimitError(refusal) from None
            log.info("solving in this process, as %s", refusal)
            return self._borrow(attempt, 0, call)
        try:
            self._open.append(OpenMemo(attempt, region, workers, call))
        except BaseException:
            self.machine.budget.give_back(region)
            raise

    def _close(self, keep_warm: bool = True) -> None:
        while self._open:
            self.machine.budget.give_back(self._open.pop().region, keep_warm)


def out_of_time(attempt: Attempt, call: Call) -> Answer:
    """The answer when the time was up during an attempt."""
    engine = attempt.plan.engine.name
    seconds = call.timeout or attempt.time_limit
    within = f"within {seconds:g} s" if seconds else "in time"
    reason = f"{engine} found no answer {within}, and needs a longer timeout"
    if call.waited:
        reason += f"; it waited {call.waited:.2g} s for other threads' memory or workers"
    if attempt.notice:
        reason += f"; {attempt.notice}"
    return Answer.unknown(reason, engine)
