"""Writes results as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from typing import TextIO

from parallel_solver.game.result import USUAL_FIELDS, Result

COLUMNS = (
    *("n", "total", "outcome", "winning_moves", "source", "seconds"),
    *("winning_move", "used", "pool", "rule", "reason"),
)
LENGTH_COLUMNS = ("plies", "best_line")
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![0-9.]+$)")

Extras = Iterable[tuple[str, str]]  # a user's own columns, carried through
Writer = Callable[[Result, Extras], object]


def to_json(result: Result, extras: Extras = ()) -> str:
    """One result as one JSON object."""
    record = {name: getattr(result, name) for name in USUAL_FIELDS}
    if result.explanation is not None:
        record |= {"explanation": result.explanation, "replies": result.replies}
    record["seconds"] = round(result.seconds, 6)
    if result.move_lengths is not None:
        record["move_lengths"] = [row._asdict() for row in result.move_lengths]
    return json.dumps(record | dict(extras))


def json_lines(file: TextIO, extra_columns: list[str], length: bool) -> Writer:
    """A writer of one object on each line."""
    return lambda result, extras: file.write(to_json(result, extras) + "\n")


def comma_separated(file: TextIO, extra_columns: list[str], length: bool) -> Writer:
    """A writer of CSV. The header is written at once."""
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow([*COLUMNS, *LENGTH_COLUMNS * length, *map(_as_text, extra_columns)])

    def write(result: Result, extras: Extras) -> None:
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
        if length:
            row += [result.plies, " ".join(map(str, result.best_line or ()))]
        if extra_columns:
            given = dict(extras)
            row += [_as_text(given.get(name, "")) for name in extra_columns]
        rows.writerow(row)

    return write


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    cell = re.sub(r"\r(?!\n)", "\n", cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell
