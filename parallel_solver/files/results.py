"""Reads the result files that `sweep` and `batch` write, also after a spreadsheet has saved them.

Columns and keys are found by name, and the ones that are not needed are ignored.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.cells import spelling
from parallel_solver.files.rows import TableRows, as_cell, find_header, fitted, json_records
from parallel_solver.files.text import (
    at_line,
    bare_lines,
    exact_lines,
    in_file,
    is_comment,
    read_text,
)
from parallel_solver.game.question import Question, make_question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.values import quoted, require_iterable

_COLUMNS = ("n", "pool", "total", "used", "rule", "outcome", "winning_moves", "plies")
_NOT_RESULTS = "it has no outcomes; give it the output of sweep or batch"

Record = tuple[int, dict[str, str]]  # a line's number, and its cell for each of _COLUMNS


class ResultRow(NamedTuple):
    """One row of a result file. `winning_moves` is empty unless all moves were asked for."""

    question: Question
    outcome: Outcome
    winning_moves: tuple[int, ...]
    plies: int | None


def read_results(path: str) -> list[ResultRow]:
    """The rows of a CSV or JSON Lines file, or of standard input for `-`."""
    with in_file(path):
        text, _ = read_text(path)
        first = next(filter(None, map(str.lstrip, _without_comments(text))), "")
        found = _json_records(text) if first.startswith(("{", "[")) else _table_records(text)
        rows = [_row(*record) for record in found]
        if not rows:
            raise InputError(_NOT_RESULTS)
    return rows


def rows_of(results: object) -> list[ResultRow]:
    """The same rows for a collection of Results."""
    rows = []
    for result in require_iterable(results, "results", "a collection of Results"):
        if not isinstance(result, Result):
            raise InputError(f"each result must be a Result, not {quoted(result)}")
        question = make_question(result.pool, result.total, result.used, result.rule)
        rows.append(ResultRow(question, result.outcome, result.winning_moves or (), result.plies))
    return rows


def _row(line: int, cell: dict[str, str]) -> ResultRow:
    try:
        question = cells.question(
            cell["n"], cell["pool"], cell["total"], cell["used"], cell["rule"]
        )
        outcome = cells.tidy(cell["outcome"]).lower()
        if outcome not in tuple(Outcome):
            raise InputError(f"outcome must be one of {', '.join(Outcome)}, not {quoted(outcome)}")
        moves = cells.numbers(cell["winning_moves"], "each winning move")
        plies = cells.number(cell["plies"], "plies", 1) if cells.tidy(cell["plies"]) else None
    except InputError as error:
        raise at_line(line, error) from None
    return ResultRow(question, Outcome(outcome), moves, plies)


def _without_comments(text: str) -> Iterator[str]:
    return ("" if is_comment(line) else line for line in bare_lines(text))


def _json_records(text: str) -> Iterator[Record]:
    for line, record in json_records(_without_comments(text)):
        if not isinstance(record, dict) or not _is_header(list(record)):
            raise at_line(line, _NOT_RESULTS)
        values, indexes = list(record.values()), _indexes(line, list(record))
        yield line, {name: "" if at is None else as_cell(values[at]) for name, at in indexes}


def _table_records(text: str) -> Iterator[Record]:
    # NumPy, for one, writes a header as a comment.
    lines = (line.lstrip("# ") if "outcome" in line else line for line in exact_lines(text))
    header = find_header(lines)
    if not header or not _is_header(header.names):
        raise InputError(_NOT_RESULTS)
    names, indexes = header.names, _indexes(header.line, header.names)

    def take_commented_header(line: int, comment: str, kind: str) -> None:
        nonlocal names, indexes
        row = comment.lstrip("# ").split(header.separator)
        if _is_header(row):
            names, indexes = row, _indexes(line, row)

    for line, row in TableRows(enumerate(exact_lines(text), 1), header, take_commented_header):
        if not any(map(str.isdigit, row)) and _is_header(row):  # joined files have several
            names, indexes = row, _indexes(line, row)
            continue
        try:
            row = fitted(row, len(names))
        except InputError as error:
            raise at_line(line, error) from None
        yield line, {name: "" if at is None else row[at] for name, at in indexes}


def _is_header(names: Sequence[str]) -> bool:
    found = set(map(spelling, names))
    return {"total", "outcome"} <= found and bool({"n", "pool"} & found)


def _indexes(line: int, names: Sequence[str]) -> list[tuple[str, int | None]]:
    """Each column, and its index in `names`. A user's own `Outcome` never replaces `outcome`."""
    spellings = [spelling(name) for name in names]
    indexes: list[tuple[str, int | None]] = []
    for column in _COLUMNS:
        found = [at for at, name in enumerate(names) if name == column] or [
            at for at, name in enumerate(spellings) if name == spelling(column)
        ]
        if len(found) > 1:
            raise at_line(line, f"columns {found[0] + 1} and {found[1] + 1} both give {column}")
        indexes.append((column, found[0] if found else None))
    return indexes
