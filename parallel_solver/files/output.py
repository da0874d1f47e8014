"""Output files, which are checked before the work and replaced only when it is complete."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from parallel_solver.errors import InputError


@contextmanager
def binary_output(path: str) -> Iterator[IO[bytes]]:
    """Until it is complete the output is in a file without a name, so a kill leaves nothing."""
    given = Path(path).expanduser()
    try:
        if given.is_dir() or path.endswith(os.sep):
            raise InputError(f"cannot write to {path!r}: it is a directory")
        device = given.exists() and not given.is_file()
        target = given.resolve()
        if not device and target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write to {path}: it is read-only")
        file = given.open("wb") if device else tempfile.TemporaryFile(dir=target.parent)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None
    with file:
        yield file
        if not device:
            _publish(file, target)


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


def _publish(file: IO[bytes], target: Path) -> None:
    file.seek(0)
    copy = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with copy.open("xb") as named:
            shutil.copyfileobj(file, named)
            named.flush()
            os.fsync(named.fileno())
        if target.exists():
            shutil.copymode(target, copy)
        copy.replace(target)
    finally:
        copy.unlink(missing_ok=True)
