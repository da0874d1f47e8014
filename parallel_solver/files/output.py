"""Opens the files that output goes to.

An output file is checked before the work, and replaced only when the new one is complete.
"""

import errno
import io
import os
import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any, TextIO

from parallel_solver.errors import InputError, SolverError
from parallel_solver.game.values import file_path, listed
from parallel_solver.system.files import Draft, cause_of, descriptor_named

CLOSED_PIPE = errno.EINVAL if sys.platform == "win32" else errno.EPIPE

# The endings that promise a format. Any other name, such as x.part, may hold anything.
FORMATS = {
    *("csv", "tsv", "json", "jsonl", "ndjson", "xml", "html", "yaml", "yml", "toml", "md", "table"),
    *("xlsx", "xlsm", "xls", "ods", "parquet", "feather", "arrow", "sqlite", "db", "h5", "hdf5"),
    *("npy", "npz", "pkl", "pickle", "mat", "rds", "gz", "bz2", "xz", "zst", "zip", "tar", "7z"),
    *("png", "svg", "pdf", "jpg", "jpeg", "gif", "webp", "eps", "tif", "tiff"),
}
PICTURE_FORMATS = ("png", "svg", "pdf")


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
        self.outlives_reader = False  # if so, what nobody reads any more is dropped

    def write(self, data: Any) -> int:
        try:
            while (written := super().write(data)) is None:  # it is full, and set not to block
                select.select([], [self], [])
            return written
        except OSError as error:
            if error.errno not in (errno.EPIPE, CLOSED_PIPE):
                raise SolverError(f"cannot write to {self.name}: {error.strerror}") from None
            if self.outlives_reader:
                return len(data)
            raise ReaderGoneError from None


def format_for(path: str | os.PathLike[str] | None, formats: Sequence[str]) -> str:
    """The one of `formats` that a name asks for, or else the first.

    Raises InputError if the name promises another format, since no file may pass for what it is
    not, nor replace one that is.
    """
    ending = Path(path or "").suffix.lower().removeprefix(".")
    if ending in FORMATS and ending not in formats:
        choices = listed([f".{kind}" for kind in formats], "or")
        raise InputError(f"{path} would not hold .{ending}; give a name that ends in {choices}")
    return ending if ending in formats else formats[0]


def refuse_to_replace(inputs: Iterable[str], out: str | None) -> None:
    """Raise InputError if the output is one of the input files, under any name."""
    if out is None or out == "-":
        return
    target = os.path.realpath(file_path(out, "--out"))
    for path in inputs:
        with suppress(OSError):
            given = os.fstat(0) if path == "-" else os.stat(path)
            if S_ISREG(given.st_mode) and os.path.samestat(given, os.stat(target)):
                raise InputError(f"--out {out} would replace an input; choose another name")


@contextmanager
def binary_output(path: str) -> Iterator[IO[bytes]]:
    """A file to write to. A device, a pipe or an open descriptor is written directly."""
    given = file_path(path, "the output")
    draft = None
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
                    draft = stack.enter_context(closing(Draft(Path(os.path.realpath(given)))))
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
def text_output(
    path: str | None, outlives_reader: bool = False, encoding: str = "utf-8"
) -> Iterator[TextIO]:
    """The same for text. No path, or `-`, is standard output, which is always in UTF-8.

    With `outlives_reader`, a pipe that is closed at its other end does not end the work.
    """
    with ExitStack() as stack:
        if path is None or path == "-":
            text = sys.stdout
            assert isinstance(text, io.TextIOWrapper)
            text.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        else:
            file = stack.enter_context(binary_output(path))
            text = stack.enter_context(io.TextIOWrapper(file, encoding, "backslashreplace", ""))
        if isinstance(raw := getattr(text.buffer, "raw", None), Output):
            raw.outlives_reader = outlives_reader
        yield text
