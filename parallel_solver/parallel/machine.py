"""A solver's memory and workers, and the order in which its threads are admitted to them."""

import threading

from parallel_solver import internals
from parallel_solver.engines import auto
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import Place, Resources
from parallel_solver.game.position import Position
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.memory import PROCESS_BYTES, Budget
from parallel_solver.parallel.workers import Workers, jobs_from_joblib, may_start_processes
from parallel_solver.settings import Settings

PATIENT_SECONDS = 3.0
FAR_LONGER = 10  # work does not wait for other work that takes this many times as long
SLOW_KERNEL = (
    "note: this runs on the slow Python kernel; installing from a wheel, or with a C compiler, "
    "would make it far faster"
)


class Machine:
    """The memory and the workers that one solver has. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.budget = Budget(settings)
        self.workers = Workers(settings.fork, failed=threading.Event())
        self.lock = threading.RLock()  # held by the thread whose `Turn` it is
        self.turn_seconds = 0.0  # how long that thread's work is expected to take
        self._expected_seconds = 0.0

    def expect(self, seconds: float, call: Call) -> None:
        """Count work that is about to start. When it first adds up, say if the kernel is slow."""
        was_patient = self._expected_seconds <= PATIENT_SECONDS
        self._expected_seconds += seconds
        is_patient = self._expected_seconds <= PATIENT_SECONDS
        if was_patient and not is_patient and self.settings.kernel == "python":
            call.display.say(SLOW_KERNEL)

    def resources(self, all_moves: bool = False, case_count: int = 1) -> Resources:
        """What the engines may plan with, as things stand."""
        return Resources(
            self.settings.kernel,
            self.budget.allowance(),
            all_moves,
            self.budget.warm_bytes,
            case_count,
            self.settings.block_numbers,
        )

    def attempts(self, position: Position, all_moves: bool, call: Call) -> list[Attempt]:
        """What to try in turn. Raises LimitError if no engine can take the position."""
        return auto.choose(position, self.settings.engine, self.resources(all_moves), call.timeout)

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
        wanted = asked or -1
        if wanted < 0:  # as in joblib, -1 is every core, and -2 all but one
            wanted = max(joblib.cpu_count() + 1 + wanted, 1)
        least = 2 if asked else 1
        if wanted <= least:
            return wanted
        fitting = (self.budget.total() - size) // PROCESS_BYTES - 1
        return min(wanted, max(min(tasks, fitting), least))

    def close(self) -> None:
        """End the workers and free the memory. They come back when they are needed."""
        with self.lock:
            self.workers.close()
            self.budget.free_warm()


class Turn:
    """One thread's admission to the machine.

    Long work runs one piece after another, and the workers belong to the thread whose turn it is.
    But short work never waits, nor does any work wait for far longer work. It runs beside that,
    in its own thread.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._is_taken = False

    def may_run(self, seconds: float) -> bool:
        """Whether work of that length can start now. Long work takes the turn if it is free."""
        if seconds <= auto.TRIAL_SECONDS or self._take(seconds):
            return True
        return self._machine.turn_seconds >= FAR_LONGER * seconds

    def start_workers(self, attempt: Attempt) -> int:
        """How many workers are ready for the attempt. With 0, it runs in this process."""
        plan = attempt.plan
        if plan.place is not Place.SPLIT:
            return 0
        machine = self._machine
        seconds = attempt.seconds
        tasks = len(plan.position.moves)
        jobs = machine.jobs(seconds, machine.workers.startup_seconds, tasks, plan.size)
        return jobs if jobs > 1 and self._take(seconds) and machine.workers.start(jobs) else 0

    def end(self) -> None:
        """Let the next thread have its turn."""
        if self._is_taken:
            self._is_taken = False
            self._machine.lock.release()

    def _take(self, seconds: float) -> bool:
        self._is_taken = self._is_taken or self._machine.lock.acquire(blocking=False)
        if self._is_taken:
            self._machine.turn_seconds = seconds
        return self._is_taken
