"""The program that owns a device. device.py starts it, and describes its messages.

Drivers crash and hang, start threads, and do not survive a fork. Here they can harm nothing else.
"""

import os
import sys
import threading
from contextlib import suppress

from parallel_solver.engines.gpu.choice import NO_DRIVER, NoDeviceError, choose
from parallel_solver.errors import DeviceError
from parallel_solver.system import processes


class AbandonedError(Exception):
    """A new request has come, so the pass under way is no longer wanted."""


def main() -> None:
    """Serve the parent until it ends. Any failure is the reply to the latest request."""
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]),), daemon=True).start()
    server = _Server(processes.pipe_to_parent(int(sys.argv[2])))
    try:
        server.serve()
    except DeviceError as error:
        server.reply(error)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        server.reply(DeviceError(f"the OpenCL driver failed: {cause}"))


class _Server:
    def __init__(self, pipe: processes.Pipe) -> None:
        self._pipe = pipe
        self._serial = 0  # of the latest request

    def serve(self) -> None:
        self._serial, start = self._pipe.recv()
        from parallel_solver.engines.gpu.driver import Driver, find_devices

        if not (devices := find_devices()):
            raise NoDeviceError(NO_DRIVER)
        if start is None:
            self.reply(list(devices))
            return
        from parallel_solver.engines.gpu.trial import put_on_trial

        info = choose(list(devices), start.switch)
        driver = Driver(devices[info])
        self.reply(put_on_trial(driver, info, start.kernel))
        while True:
            self._serial, wanted = self._pipe.recv()
            if wanted is None:
                driver.free_ring()
                continue
            with suppress(AbandonedError):
                self.reply(driver.solve(wanted, self._report))

    def reply(self, message: object) -> None:
        self._pipe.send((self._serial, message))

    def _report(self, share: float) -> None:
        if self._pipe.poll():
            raise AbandonedError
        self.reply(share)


def _exit_with(parent: int) -> None:
    processes.wait_for_exit(parent)
    os._exit(1)


if __name__ == "__main__":
    main()
