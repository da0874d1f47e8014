"""Output files, which are checked before the work and replaced only when it is complete."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, TextIO

from parallel_solver.drafts import Draft
from parallel_solver.errors import InputError


@contextmanager
def binary_output(path: str) -> Iterator[IO[bytes]]:
    """A file to write to. A device or a pipe is written directly."""
    given = Path(path).expanduser()
    with ExitStack() as stack:
        draft = None
        try:
            if given.is_dir() or path.endswith(os.sep):
                raise InputError(f"cannot write to {path!r}: it is a directory")
            if given.exists() and not given.is_file():
                file: IO[bytes] = stack.enter_context(given.open("wb"))
            elif given.exists() and not os.access(given, os.W_OK):
                raise InputError(f"cannot write to {path}: it is read-only")
            else:
                draft = stack.enter_context(closing(Draft(given.resolve())))
                file = draft.file
        except OSError as error:
            raise InputError(f"cannot write to {path}: {error.strerror}") from None
        yield file
        if draft:
            file.flush()
            os.fsync(file.fileno())
            draft.publish()


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """The same for UTF-8 text. No path, or `-`, is standard output."""
    if path is None or path == "-":
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        return
    with binary_output(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        yield text
        text.detach()
