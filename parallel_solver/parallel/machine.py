"""A solver's memory, workers and device, and how its threads are admitted to them."""

import logging
import math
import threading
import warnings
from functools import partial

from parallel_solver import internals
from parallel_solver.engines import auto, costs
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import AUTO, DeviceSpec, Place, Resources
from parallel_solver.engines.gpu import Gpu
from parallel_solver.engines.gpu.choice import NO_DEVICE, NoDeviceError
from parallel_solver.errors import DeviceError, LimitError
from parallel_solver.game.position import Position
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.device import Device
from parallel_solver.parallel.memory import PROCESS_BYTES, Budget
from parallel_solver.parallel.workers import Workers, jobs_from_joblib, may_start_processes
from parallel_solver.settings import MAX_JOBS, Settings

PATIENT_SECONDS = 3.0
FAR_LONGER = 10  # work does not wait for other work that takes this many times as long
SLOW_KERNEL = (
    "note: this runs on the slow Python kernel; installing from a wheel, or with a C compiler, "
    "would make it far faster"
)

log = logging.getLogger(__name__)


class Machine:
    """The memory, the workers and the device that one solver has. Threads may share it."""

    def __init__(self, settings: Settings, device: Device | None = None) -> None:
        """A `device` that is given belongs to the caller, and outlives the machine."""
        self.settings = settings
        self.budget = Budget(settings)
        self.workers = Workers(settings.fork, failed=threading.Event())
        self.device = device or Device(settings)
        self.budget.reclaimable.append(self.device)
        self.has_lost_device = False  # `auto` has found none, or has given it up
        self.lock = threading.RLock()  # held by the thread whose `Turn` it is
        self.turn_seconds = 0.0  # how long that thread's work is expected to take
        self._expected_seconds = 0.0
        self._owns_device = device is None

    @property
    def _may_use_device(self) -> bool:
        settings = self.settings
        return settings.engine == AUTO and settings.device != NO_DEVICE and not self.has_lost_device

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

    def with_device(self, resources: Resources, call: Call) -> Resources:
        """The same resources and the device. The engine `gpu` starts it when it makes a plan,
        and `auto` plans with it only if it is running."""
        if self.settings.engine == Gpu.name:
            resources = resources._replace(device=partial(self._named_device, call))
        elif self._may_use_device and (spec := self.device.spec):
            resources = resources._replace(device=lambda: spec)
        return resources._replace(cores=self._cores()) if self.device.spec else resources

    def attempts(
        self, position: Position, all_moves: bool, call: Call, engine: str | None = None
    ) -> list[Attempt]:
        """What to try in turn, by that engine or else by the solver's.

        Raises LimitError if no engine can take the position, and DeviceError.
        """
        resources = self.with_device(self.resources(all_moves), call)
        return auto.choose(position, engine or self.settings.engine, resources, call.timeout)

    def start_device_for(self, seconds: float, call: Call) -> bool:
        """Under `auto`, start the device if that much work for one core could repay it.

        True if that has given the solver a device, so that its plans should be made anew.
        """
        least = auto.DEVICE_GAIN * costs.START_DEVICE
        if not self._may_use_device or self.device.spec or seconds < least:
            return False
        if (on_all_cores := seconds / self._cores()) < least:
            return False
        # A slow start must leave the cores the time that they need.
        spare = call.seconds_left - on_all_cores
        wait = min(on_all_cores, spare if spare > 0 else call.seconds_left) / 2
        try:
            self.device.start(call.within(wait))
        except OutOfTimeError:
            log.info("solving on the CPU, as the device is still starting")
        except DeviceError as error:
            self.give_up_device(error)
        return self.device.spec is not None

    def give_up_device(self, error: DeviceError) -> None:
        """Under `auto` the CPU does all further work. The engine `gpu` never falls back."""
        if self.settings.engine != AUTO:
            raise error
        is_news = not self.has_lost_device
        self.has_lost_device = True
        if isinstance(error, NoDeviceError) and not self.settings.device:
            log.info("solving on the CPU: %s", error)
        elif is_news:
            warnings.warn(f"solving on the CPU: {error}", RuntimeWarning, stacklevel=2)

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
        """Let go of the workers, the device and the memory. They come back when they are needed."""
        with self.lock:
            self.workers.close()
            self.budget.free_warm()
            if self._owns_device:
                self.device.close()

    def _cores(self) -> int:
        return self.jobs(seconds=math.inf, startup_seconds=0, tasks=MAX_JOBS)

    def _named_device(self, call: Call) -> DeviceSpec:
        try:
            return self.device.start(call)
        except OutOfTimeError:
            raise LimitError(
                "the device did not start in time, and needs a longer timeout"
            ) from None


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
