"""Takes cases through their plans, and owns the memory and the workers that they use."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from parallel_solver.engines.choice import choose, open_memo
from parallel_solver.engines.kernels import kernel_name
from parallel_solver.engines.memo import Memo, Plan
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.parallel.arena import Arena
from parallel_solver.parallel.attempt import Attempt, Case, Display, Learn
from parallel_solver.parallel.budget import Budget
from parallel_solver.parallel.watch import OutOfTimeError, moment, watch
from parallel_solver.parallel.workers import RETRIES, WorkerLostError, Workers, keeps_dying
from parallel_solver.settings import Settings

if TYPE_CHECKING:
    from parallel_solver.parallel.shared import SharedArena


class Runner:
    """Solves one case at a time, whatever thread asks, so that the budget holds."""

    def __init__(self, settings: Settings, stopped: Callable[[], object] | None = None) -> None:
        self.settings, self.stopped = settings, stopped
        self.kernel = kernel_name()
        self._inherited: list[Workers] = []
        self._start_empty()
        _runners.add(self)

    def _start_empty(self) -> None:
        self.workers = Workers()  # for the split
        self.sweepers = Workers()  # for sweeps, so that a solve never queues behind one
        self.lent = 0  # the memory that the sweepers' tables may take
        self.lock = threading.RLock()
        self._private = Arena()
        self._shared: SharedArena | None = None
        self._open: tuple[Plan, Attempt] | None = None

    def disown(self) -> None:
        """In a forked child, the workers are the parent's. Using them or ending them would wreck
        its work, so they are only kept from the garbage collector. A SharedArena guards itself."""
        self._inherited += [self.workers, self.sweepers]
        self._start_empty()

    def budget(self) -> Budget:
        """The memory that a case may use now."""
        held = self._private.size + (self._shared.size if self._shared else 0)
        return Budget(self.settings, self.lent, held, self.release)

    def settle(
        self,
        case: Case,
        until: float,
        learn: Learn | None = None,
        display: Display | None = None,
        table: Plan | None = None,
    ) -> None:
        """Solve a case, or give it a `reason`. `table` is a plan shared with larger cases."""
        with self.lock:
            started = time.monotonic()
            try:
                self._try_plans(
                    [table] if table else self._plans(case), case, until, learn, display
                )
            except LimitError as limit:
                case.reason = str(limit)
            finally:
                case.seconds = time.monotonic() - started
                if not table:
                    self._open = None

    def settle_family(
        self, family: list[Case], learn: Learn | None = None, display: Display | None = None
    ) -> Iterator[Case]:
        """Solve cases in ascending order, each pool being the start of the next.

        Each finds the table as the one before left it, and so has half its work done.
        """
        sharing, table = len(family), None
        while sharing > 1 and not (table := self._whole_table(family[sharing - 1])):
            sharing -= 1
        for index, case in enumerate(family):
            with self.lock:
                until = moment(self.settings.timeout)
                self.settle(case, until, learn, display, table if index < sharing else None)
            yield case

    def release(self) -> None:
        """Free the table memory."""
        with self.lock:
            self._open = None
            self._private.release()
            if self._shared:
                self._shared.release()

    def close(self) -> None:
        """End the workers and free the memory. The runner can still be used afterwards."""
        with self.lock:
            self.workers.close()
            self.sweepers.close()
            self.release()

    def _plans(self, case: Case) -> list[Plan]:
        budget = self.budget()
        case.engine = "blocks" if self.settings.engine == "auto" else self.settings.engine
        return choose(case.position, self.settings, self.kernel, budget.grant, budget.most_jobs)

    def _whole_table(self, case: Case) -> Plan | None:
        try:
            plan = self._plans(case)[0]
        except LimitError:
            return None
        return plan if plan.engine == "blocks" and not plan.slots else None

    def _try_plans(
        self,
        plans: list[Plan],
        case: Case,
        until: float,
        learn: Learn | None,
        display: Display | None,
    ) -> None:
        if display and plans[0].notice:
            seconds = self.settings.timeout or plans[-1].patience
            display.say(f"note: {plans[0].notice}; trying search for up to {seconds:g} s")
        for plan in plans:
            try:
                return self._try(plan, case, until, learn, display)
            except OutOfTimeError:
                if case.answered:
                    return
                if time.monotonic() > until:
                    break
        seconds = self.settings.timeout or plan.patience
        reason = f"{plan.engine} found no answer within {seconds:g} s, and needs a longer timeout"
        raise LimitError(f"{reason}; {plan.notice}" if plan.notice else reason)

    def _try(
        self, plan: Plan, case: Case, until: float, learn: Learn | None, display: Display | None
    ) -> None:
        for _ in range(1 + RETRIES):
            try:
                attempt = self._attempt(plan)
                attempt.settle(case, min(until, moment(plan.patience)), learn, display)
                if case.answered:
                    return
                raise WorkerLostError  # as good as: a worker could not reach the memo
            except (OutOfTimeError, LimitError):
                raise
            except BaseException as error:
                # Blocks may be left claimed, so the memo is of no more use.
                self.release()
                if not isinstance(error, WorkerLostError):
                    raise
        raise keeps_dying(f"pool {case.position.pool}, total {case.position.total}")

    def _attempt(self, plan: Plan) -> Attempt:
        if self._open and self._open[0] is plan:
            return self._open[1]
        self._open = None
        worth_it = self.settings.jobs is not None or plan.seconds > self.workers.startup_seconds
        jobs = self.budget().jobs(len(plan.position.moves), plan.size) if worth_it else 1
        attempt = self._here(plan) if jobs == 1 else self._on_workers(plan, jobs)
        self._open = plan, attempt
        return attempt

    def _here(self, plan: Plan) -> Attempt:
        if self._shared:
            self._shared.release()
        memo = open_memo(plan, self._private.take(plan.size, plan.zeroed))
        return Attempt(plan, memo, 0, partial(_in_turn, memo, self.stopped))

    def _on_workers(self, plan: Plan, jobs: int) -> Attempt:
        from parallel_solver.parallel.shared import SharedArena
        from parallel_solver.parallel.split import split

        self._private.release()
        self.workers.start(jobs)
        self._shared = self._shared or SharedArena()
        memo = open_memo(plan, self._shared.take(plan.size, plan.zeroed))
        return Attempt(plan, memo, jobs, partial(split, self.workers, jobs, self._shared, plan))


_runners: WeakSet[Runner] = WeakSet()


def _after_fork() -> None:
    for runner in _runners:
        runner.disown()


os.register_at_fork(after_in_child=_after_fork)


def _in_turn(
    memo: Memo,
    stopped: Callable[[], object] | None,
    position: Position,
    moves: list[int],
    until: float,
) -> Generator[tuple[int, bool], None, None]:
    """The split without workers: one first move after another."""
    check, remaining = watch(until, stopped), position.remaining
    left = (1 << len(position.numbers)) - 1
    for move in moves:
        yield move, memo.wins(left, remaining, move, check)
