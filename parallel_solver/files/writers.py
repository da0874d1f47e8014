"""Writes results as a table or as JSON.

A row is joined from two pieces of text: what its result decides, and the user's own cells. To give
whole rows to the csv or json module takes two or three times as long.
"""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from types import SimpleNamespace
from typing import Any, Protocol, TextIO

from parallel_solver.analysis.review import ReviewedMove
from parallel_solver.files.cells import as_cell
from parallel_solver.game.result import Result
from parallel_solver.game.values import printable

COLUMNS = (
    *("n", "total", "outcome", "winning_moves", "source", "seconds"),
    *("winning_move", "used", "pool", "rule", "reason"),
)
LENGTH_COLUMNS = ("plies", "best_line")
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![0-9.]+$)")
# A spreadsheet may split at any of these, whichever the file has.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
# A cell that this does not match is neither a formula nor in need of quotes.
_MAY_BE_SPECIAL = re.compile(r'[\s=@+-]|[^,;\t"\r\n]*+.', re.DOTALL)

RESULT_FORMATS = ("csv", "tsv", "jsonl", "ndjson", "json")  # the default first
TABLE_SEPARATORS = {"csv": ",", "tsv": "\t"}  # the other formats are JSON


class Writer(Protocol):
    """Writes a row in two steps, so that a result is formatted once however many rows have it."""

    def format(self, result: Result) -> str:
        """The start of a row: all that the result decides."""

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[Any] = ()) -> None:
        """Write a row, with the user's own cells after its start."""

    def finish(self) -> None:
        """Call it after the last row."""


def writer_for(file: TextIO, kind: str, length: bool, copied_columns: Sequence[str] = ()) -> Writer:
    """The writer for one of the RESULT_FORMATS."""
    if kind in TABLE_SEPARATORS:
        return _TableWriter(file, TABLE_SEPARATORS[kind], length, tuple(copied_columns))
    return _JsonWriter(file, kind == "json", set(copied_columns))


def pool_cell(pool: str) -> str:
    """Without brackets, a spreadsheet takes 5,10 for a fraction and 2-9 for a date."""
    return pool if pool.isdigit() else f"[{pool}]"


def review_record(review: Iterable[ReviewedMove]) -> dict[str, Any]:
    """A review as the keys and values of one JSON object."""
    return {"review": [move._asdict() for move in review]}


class _JsonWriter:
    """One object on each line, and perhaps all of them in one array."""

    def __init__(self, file: TextIO, as_array: bool, copied_columns: set[str]) -> None:
        self._file = file
        self._as_array = as_array
        self._keys = {name: json.dumps(name) for name in copied_columns}
        self._before_row = "[\n" if as_array else ""

    def format(self, result: Result) -> str:
        return json.dumps(result.to_dict()).removesuffix("}")

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[Any] = ()) -> None:
        for name, value in zip(names, copied, strict=True):
            if name in self._keys:
                start += f", {self._keys[name]}: {_as_json(value)}"
        if self._as_array:
            self._file.write(f"{self._before_row}{start}}}")
            self._before_row = ",\n"
        else:
            self._file.write(start + "}\n")

    def finish(self) -> None:
        if self._as_array:
            self._file.write("\n]\n" if self._before_row == ",\n" else "[]\n")


class _TableWriter:
    """CSV, with commas or with tabs. The header is written at once."""

    def __init__(
        self, file: TextIO, separator: str, length: bool, copied_columns: tuple[str, ...]
    ) -> None:
        self._file = file
        self._separator = separator
        self._length = length
        self._copied_columns = copied_columns
        self._is_terminal = file.isatty()
        # `writerow` returns what `write` returns, so this gives a line and writes nothing.
        self._line = csv.writer(SimpleNamespace(write=str), delimiter=separator).writerow
        columns = COLUMNS + LENGTH_COLUMNS if length else COLUMNS
        self.write(separator.join(columns), copied_columns, copied_columns)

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
            pool_cell(result.pool),
            result.rule,
            result.reason,
        ]
        if self._length:
            row += [result.plies, " ".join(map(str, result.best_line or ()))]
        line: str = self._line(row)
        return line.removesuffix("\r\n")

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[Any] = ()) -> None:
        if names != self._copied_columns:
            given = dict(zip(names, copied, strict=True))
            copied = [given.get(name, "") for name in self._copied_columns]
        for cell in copied:
            is_plain = type(cell) is str and not _MAY_BE_SPECIAL.match(cell)
            start += self._separator + (cell if is_plain else _as_text(as_cell(cell)))
        self._file.write((printable(start) if self._is_terminal else start) + "\n")

    def finish(self) -> None:
        """A table needs no ending."""


def _as_text(cell: str) -> str:
    """A user's text as a cell of a table, which a spreadsheet will not run as a formula."""
    cell = f"'{cell}" if _FORMULA.match(cell) else cell
    if not _NEEDS_QUOTES.search(cell):
        return cell
    cell = re.sub(r"\r(?!\n)", "\n", cell).replace('"', '""')
    return f'"{cell}"'


def _as_json(value: Any) -> str:
    """A user's value, in which each number keeps all its digits."""
    if type(value) is int or isinstance(value, Decimal):
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        members = (f"{json.dumps(key)}: {_as_json(inner)}" for key, inner in value.items())
        return f"{{{', '.join(members)}}}"
    return json.dumps(value)
