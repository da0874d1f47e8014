"""Makes the standard streams safe to use, whatever state the caller left them in."""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any


class _Messages(io.RawIOBase):
    """Standard error. Trouble there must never change the work or the exit code."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def isatty(self) -> bool:
        return os.isatty(2)

    def write(self, data: Any) -> int:
        rest = bytes(data)
        with suppress(OSError):
            while rest:
                rest = rest[os.write(2, rest) :]
        return len(data)


class _ClosedOutput(io.RawIOBase):
    """Stands in for a standard output that was closed. Only writing to it is an error."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        raise OSError(errno.EBADF, "standard output is closed, so the result has nowhere to go")


def secure() -> None:
    """Call this before opening any file, which would otherwise take a closed stream's place."""
    for descriptor in 0, 1, 2:
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)  # takes the lowest free number
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.stdout or io.TextIOWrapper(_ClosedOutput(), write_through=True)
    if not (sys.stderr and sys.stderr.isatty()):  # a terminal keeps its own way of writing text
        encoding = sys.stderr.encoding if sys.stderr else None
        sys.stderr = io.TextIOWrapper(_Messages(), encoding, "backslashreplace", write_through=True)


def discard_output() -> None:
    """Drop what could not be written, so that Python does not try again when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
