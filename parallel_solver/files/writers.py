"""Writes results as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, TextIO

from parallel_solver.analysis.review import ReviewedMove
from parallel_solver.game.result import Result
from parallel_solver.game.values import printable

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


class Writer(Protocol):
    """Writes a row in two steps, so that a result is formatted once however many rows have it."""

    def format(self, result: Result) -> str:
        """The start of a row: all that the result decides."""

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[str] = ()) -> None:
        """Write a row, with the user's own cells after its start."""


def writer_for(
    file: TextIO, path: str | None, length: bool, copied_columns: Sequence[str] = ()
) -> Writer:
    """The writer for the format that the name of the output asks for."""
    if Path(path or "").suffix.lower() == ".jsonl":
        return _JsonLinesWriter(file)
    return _CsvWriter(file, length, tuple(copied_columns))


def review_record(review: Iterable[ReviewedMove]) -> dict[str, Any]:
    """A review as the keys and values of one JSON object."""
    return {"review": [move._asdict() for move in review]}


class _JsonLinesWriter:
    """One object on each line."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def format(self, result: Result) -> str:
        return json.dumps(result.to_dict()).removesuffix("}")

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[str] = ()) -> None:
        if names:
            own = json.dumps(dict(zip(names, copied, strict=True)))
            self._file.write(f"{start}, {own.removeprefix('{')}\n")
        else:
            self._file.write(start + "}\n")


class _CsvWriter:
    """CSV. The header is written at once."""

    def __init__(self, file: TextIO, length: bool, copied_columns: tuple[str, ...]) -> None:
        self._file = file
        self._length = length
        self._copied_columns = copied_columns
        self._is_terminal = file.isatty()
        columns = COLUMNS + LENGTH_COLUMNS if length else COLUMNS
        self.write(",".join(columns), copied_columns, copied_columns)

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
            # Without brackets, a spreadsheet takes 5,10 for a fraction and 2-9 for a date.
            result.pool if result.pool.isdigit() else f"[{result.pool}]",
            result.rule,
            result.reason,
        ]
        if self._length:
            row += [result.plies, " ".join(map(str, result.best_line or ()))]
        line: str = _csv_line(row)
        return line.removesuffix("\n")

    def write(self, start: str, names: tuple[str, ...] = (), copied: Sequence[str] = ()) -> None:
        if names != self._copied_columns:
            given = dict(zip(names, copied, strict=True))
            copied = [given.get(name, "") for name in self._copied_columns]
        for cell in copied:
            start += "," + (_as_text(cell) if _SPECIAL.match(cell) else cell)
        self._file.write((printable(start) if self._is_terminal else start) + "\n")


def _as_text(cell: str) -> str:
    """A user's text as a cell of CSV, which a spreadsheet will not run as a formula."""
    cell = re.sub(r"\r(?!\n)", "\n", cell)
    line: str = _csv_line([f"'{cell}" if _FORMULA.match(cell) else cell])
    return line.removesuffix("\n")
