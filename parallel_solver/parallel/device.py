"""A solver's OpenCL device, as the calling process sees it: a process that makes passes.

The calling process never imports PyOpenCL. It sends numbered requests to device_process.py:

    first None       the reply is the list of devices
    or a Start       the reply is a DeviceSpec, once the device has passed its trial
    then a Pass      the replies are the shares that are done, and last the kept cells
    or None          it frees the ring, and has no reply

Any reply may be a DeviceError instead. A new request ends the pass that is under way.
"""

import logging
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from parallel_solver.engines.engine import DeviceSpec, Plan
from parallel_solver.engines.gpu.cells import Pass
from parallel_solver.engines.gpu.choice import (
    DEVICE_SWITCH,
    NO_DEVICE,
    DeviceInfo,
    NoDeviceError,
    choose,
)
from parallel_solver.errors import DeviceError, missing_package
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import POLL_SECONDS, Call, CancelledError, OutOfTimeError
from parallel_solver.parallel.memory import Budget
from parallel_solver.settings import Settings, device_switch
from parallel_solver.system import processes

if TYPE_CHECKING:
    from subprocess import Popen

# A driver that is silent for so many seconds has hung.
START_SECONDS = 60.0  # while it starts, which includes compiling the kernel
PASS_SECONDS = 20.0  # during a pass, in which it reports many times a second
EXIT_SECONDS = 0.5  # the wait for a killed process, which a hung driver can hold for ever

log = logging.getLogger(__name__)


class Start(NamedTuple):
    """The request to choose a device, and to put it on trial."""

    switch: str
    kernel: str  # the CPU's, with which it must agree


class Device:
    """It starts on first use, and makes one pass at a time. Threads may share it.

    A method that raises DeviceError has ended the process, and the next one starts a new one.
    """

    def __init__(self, settings: Settings) -> None:
        self.spec: DeviceSpec | None = None  # set while a device that passed its trial is running
        self.size = 0  # the bytes of the host's memory in an idle ring, which `drop` frees
        self._start = Start(settings.device, settings.kernel)
        self._process: _Process | None = None
        self._lock = threading.RLock()

    def start(self, call: Call) -> DeviceSpec:
        """Wait until it is ready. After an OutOfTimeError it goes on starting by itself."""
        if spec := self.spec:
            return spec
        with self._in_use(call):
            return self._started(call)[1]

    def solve(self, plan: Plan[Pass], budget: Budget, call: Call) -> bytes:
        """Make the plan's pass, and return its kept cells. Raises OutOfTimeError."""
        call.check()
        with self._in_use(call):
            process, spec = self._started(call)
            log.debug("a pass on %s, in %s", spec.name, format_bytes(plan.layout.ring.size))
            ring = max(self.size, plan.device_size)
            self.size = 0
            try:
                with budget.reserve(ring, call):
                    process.send(plan.layout)
                    while isinstance(reply := process.receive(call, PASS_SECONDS), float):
                        call.display.show(reply, f"on {spec.name}")
            except (CancelledError, OutOfTimeError):
                process.send(None)
                raise
            self.size = ring
            return bytes(reply)

    def drop(self) -> None:
        """Free the ring, if it lies idle in the host's memory."""
        if self.size and self._lock.acquire(blocking=False):
            try:
                if self._process:
                    self._process.send(None)
                self.size = 0
            finally:
                self._lock.release()

    def close(self) -> None:
        """End the process, which frees the device."""
        with self._lock:
            self.spec = None
            self.size = 0
            if process := self._process:
                self._process = None
                process.close()

    def _started(self, call: Call) -> tuple["_Process", DeviceSpec]:
        if self._start.switch == NO_DEVICE:
            raise NoDeviceError(f"no device may be used, as {DEVICE_SWITCH} is {NO_DEVICE}")
        if not self._process:
            log.info("looking for an OpenCL device")
            self._process = _Process(self._start)
        if not self.spec:
            spec: DeviceSpec = self._process.receive(call, START_SECONDS)
            log.info("%s has passed its trial, and offers %s", spec.name, format_bytes(spec.memory))
            self.spec = spec
        return self._process, self.spec

    @contextmanager
    def _in_use(self, call: Call) -> Iterator[None]:
        with call.holding(self._lock):
            try:
                yield
            except (CancelledError, OutOfTimeError):
                raise
            except BaseException:  # Ctrl-C too, which may have cut a message in two
                self.close()
                raise


def devices() -> list[DeviceInfo]:
    """The OpenCL devices of this machine, for the engine `gpu`.

    If there is none, it raises DeviceError, which says why and what to install.
    """
    with closing(_Process(None)) as process:
        found: list[DeviceInfo] = process.receive(Call(), START_SECONDS)
    chosen = None
    if (switch := device_switch()) != NO_DEVICE:
        with suppress(NoDeviceError):
            chosen = choose(found, switch)
    return [device._replace(chosen=device is chosen) for device in found]


class _Process:
    """device_process.py, running. It is ended if it is dropped, and ends with its parent."""

    def __init__(self, first_request: Start | None) -> None:
        from importlib.util import find_spec

        if not find_spec("pyopencl"):
            raise NoDeviceError(missing_package("the engine gpu", "pyopencl"))
        if getattr(sys, "frozen", False):
            raise NoDeviceError("a bundled program cannot start the process that drives a device")
        try:
            # PyOpenCL fails if it cannot write its cache in the home folder.
            self._child, self._pipe = processes.start_module(
                f"{__package__}.device_process", os.environ | {"PYOPENCL_NO_CACHE": "1"}
            )
        except OSError as error:
            raise DeviceError(f"the device's process cannot start: {error}") from None
        self.close = weakref.finalize(self, _end, self._child, self._pipe, processes.Owner())
        self._serial = 0
        self.send(first_request)

    def send(self, request: Start | Pass | None) -> None:
        """If the process is dead, `receive` will say so."""
        self._serial += 1
        self._silent_seconds = 0.0
        with suppress(EOFError, OSError):
            while self._pipe.poll():  # unread replies could fill the pipe, and block both ends
                self._pipe.recv()
            self._pipe.send((self._serial, request))

    def receive(self, call: Call, patience: float) -> Any:
        """The next reply to the latest request. Raises DeviceError and OutOfTimeError."""
        try:
            while self._silent_seconds < patience:
                call.check()
                if not self._pipe.poll(POLL_SECONDS):
                    self._silent_seconds += POLL_SECONDS  # no clock, as a job may be suspended
                    continue
                self._silent_seconds = 0.0
                serial, reply = self._pipe.recv()
                if isinstance(reply, DeviceError):
                    raise reply
                if serial == self._serial:
                    return reply
        except (EOFError, OSError):
            self.close()
            code = self._child.returncode
            raise DeviceError(f"the device's process crashed, with exit code {code}") from None
        raise DeviceError(f"the OpenCL driver hangs: it has been silent for {patience:g} s")


def _end(child: "Popen[bytes]", pipe: processes.Pipe, owner: processes.Owner) -> None:
    from subprocess import TimeoutExpired

    if owner.is_this_process:
        child.kill()
        pipe.close()
        with suppress(TimeoutExpired):
            child.wait(EXIT_SECONDS)
    else:
        child.poll()  # in a fork this marks it as ended, so that Popen does not warn of it
