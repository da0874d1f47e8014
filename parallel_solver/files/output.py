"""Writes results as CSV or JSON Lines, and opens the files that output goes to.

An output file is checked before the work, and replaced only when the new one is complete.
"""

import csv
import errno
import io
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Protocol, TextIO

from parallel_solver.errors import InputError, SolverError
from parallel_solver.game.result import USUAL_FIELDS, Result
from parallel_solver.system.files import Draft, cause_of, descriptor_named
from parallel_solver.system.files import is_closed_pipe as is_closed_pipe

COLUMNS = (
    *("n", "total", "outcome", "winning_moves", "source", "seconds"),
    *("winning_move", "used", "pool", "rule", "reason"),
)
LENGTH_COLUMNS = ("plies", "best_line")
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![0-9.]+$)")
# A cell that this does not match is neither a formula nor in need of quotes.
_SPECIAL = re.compile(r'[\s=@+-]|[^,"\r\n]*+.', re.DOTALL)

# `writerow` returns what `write` returns, so this gives a row's line in place of writing it.
_csv_line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow


@contextmanager
def binary_output(path: str) -> Iterator[IO[bytes]]:
    """A file to write to. A device, a pipe or an open descriptor is written directly."""
    given = Path(path).expanduser()
    with _naming_when_full(path), ExitStack() as stack:
        draft = None
        try:
            if given.is_dir() or path.endswith(os.sep):
                raise InputError(f"cannot write to {path!r}: it is a directory")
            if (descriptor := descriptor_named(given)) is not None:
                file: IO[bytes] = stack.enter_context(open(descriptor, "wb", closefd=False))
            elif given.exists() and not given.is_file():
                file = stack.enter_context(given.open("wb"))
            elif given.exists() and not os.access(given, os.W_OK):
                raise InputError(f"cannot write to {path}: it is read-only")
            else:
                draft = stack.enter_context(closing(Draft(given.resolve())))
                file = draft.file
        except OSError as error:
            raise InputError(f"cannot write to {path}: {cause_of(error)}") from None
        yield file
        if draft:
            file.flush()
            os.fsync(file.fileno())
            draft.publish()


@contextmanager
def _naming_when_full(path: str) -> Iterator[None]:
    """A failed write does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise SolverError(f"cannot write to {path}: {error.strerror}") from None
        raise


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """The same for UTF-8 text. No path, or `-`, is standard output."""
    if path is None or path == "-":
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield sys.stdout
        return
    # A draft is open for reading too, and text on such a file resets a decoder at every write.
    with (
        binary_output(path) as file,
        open(
            file.fileno(),
            "w",
            encoding="utf-8",
            errors="backslashreplace",
            newline="",
            closefd=False,
        ) as text,
    ):
        yield text


class Writer(Protocol):
    """Writes a row in two steps, so that a result is formatted once however many rows have it."""

    def format(self, result: Result) -> str:
        """The start of a row: all that the result decides."""

    def write(self, start: str, names: tuple[str, ...] = (), extras: Sequence[str] = ()) -> None:
        """Write a row, with the user's own cells after its start."""


def writer_for(
    file: TextIO, path: str | None, length: bool, extra_columns: Sequence[str] = ()
) -> Writer:
    """The writer for the format that the name of the output asks for."""
    if Path(path or "").suffix.lower() == ".jsonl":
        return _JsonLinesWriter(file)
    return _CsvWriter(file, length, tuple(extra_columns))


def to_json(result: Result) -> str:
    """One result as one JSON object."""
    record = {name: getattr(result, name) for name in USUAL_FIELDS}
    if result.explanation is not None:
        record |= {"explanation": result.explanation, "replies": result.replies}
    record["seconds"] = round(result.seconds, 6)
    if result.move_lengths is not None:
        record["move_lengths"] = [row._asdict() for row in result.move_lengths]
    return json.dumps(record)


class _JsonLinesWriter:
    """One object on each line."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def format(self, result: Result) -> str:
        return to_json(result).removesuffix("}")

    def write(self, start: str, names: tuple[str, ...] = (), extras: Sequence[str] = ()) -> None:
        if names:
            own = json.dumps(dict(zip(names, extras, strict=True)))
            self._file.write(f"{start}, {own.removeprefix('{')}\n")
        else:
            self._file.write(start + "}\n")


class _CsvWriter:
    """CSV. The header is written at once."""

    def __init__(self, file: TextIO, length: bool, extra_columns: tuple[str, ...]) -> None:
        self._file, self._length, self._extra_columns = file, length, extra_columns
        columns = COLUMNS + LENGTH_COLUMNS if length else COLUMNS
        self.write(",".join(columns), extra_columns, extra_columns)

    def format(self, result: Result) -> str:
        row = [
            result.n,
            result.total,
            result.outcome,
            " ".join(map(str, result.winning_moves or ())),
            result.source,
            f"{result.seconds:.6f}",
            result.winning_move,
            " ".join(map(str, result.used)),
            result.pool,
            result.rule,
            result.reason,
        ]
        if self._length:
            row += [result.plies, " ".join(map(str, result.best_line or ()))]
        line: str = _csv_line(row)
        return line.removesuffix("\n")

    def write(self, start: str, names: tuple[str, ...] = (), extras: Sequence[str] = ()) -> None:
        if names != self._extra_columns:
            given = dict(zip(names, extras, strict=True))
            extras = [given.get(name, "") for name in self._extra_columns]
        for cell in extras:
            start += "," + (_as_text(cell) if _SPECIAL.match(cell) else cell)
        self._file.write(start + "\n")


def _as_text(cell: str) -> str:
    """A user's text as a cell of CSV, which a spreadsheet will not run as a formula."""
    cell = re.sub(r"\r(?!\n)", "\n", cell)
    line: str = _csv_line([f"'{cell}" if _FORMULA.match(cell) else cell])
    return line.removesuffix("\n")
