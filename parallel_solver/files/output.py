"""Opens the files that output goes to.

An output file is checked before the work, and replaced only when the new one is complete.
"""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from parallel_solver.errors import InputError, SolverError
from parallel_solver.system.files import Draft, cause_of, descriptor_named

CLOSED_PIPE = errno.EINVAL if sys.platform == "win32" else errno.EPIPE


class ReaderGoneError(BaseException):
    """Whoever reads the output, such as `head`, wants no more. It ends the work as Ctrl-C does."""


def check_for_reader() -> None:
    """Raise ReaderGoneError if the system can tell, without a write, that it has gone."""
    if hasattr(select, "poll"):
        errors = select.poll()
        errors.register(1, select.POLLERR)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in errors.poll(0)):
            raise ReaderGoneError


class Output(io.FileIO):
    """An open descriptor whose failed writes cannot be mistaken for those of another file."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.name = name

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno in (errno.EPIPE, CLOSED_PIPE):
                raise ReaderGoneError from None
            raise SolverError(f"cannot write to {self.name}: {error.strerror}") from None


@contextmanager
def binary_output(path: str) -> Iterator[IO[bytes]]:
    """A file to write to. A device, a pipe or an open descriptor is written directly."""
    given, draft = Path(path).expanduser(), None
    with ExitStack() as stack:
        try:
            if given.is_dir() or path.endswith(os.sep):
                raise InputError(f"cannot write to {path!r}: it is a directory")
            if (descriptor := descriptor_named(given)) is None:
                if given.exists() and not given.is_file():
                    descriptor = stack.enter_context(given.open("wb")).fileno()
                elif given.exists() and not os.access(given, os.W_OK):
                    raise InputError(f"cannot write to {path}: it is read-only")
                else:
                    draft = stack.enter_context(closing(Draft(given.resolve())))
                    descriptor = draft.file.fileno()
            file = io.BufferedWriter(Output(descriptor, path))
        except OSError as error:
            raise InputError(f"cannot write to {path}: {cause_of(error)}") from None
        with file:
            yield file
        if draft:
            os.fsync(descriptor)
            draft.publish()


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """The same for UTF-8 text. No path, or `-`, is standard output."""
    if path is None or path == "-":
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield sys.stdout
        return
    with (
        binary_output(path) as file,
        io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text,
    ):
        yield text
