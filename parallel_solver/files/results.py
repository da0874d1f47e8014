"""Reads the result files that `sweep` and `batch` write, also after a spreadsheet has saved them.

Of the claims in a file, only the solver's own columns are read. `batch` checks them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.fields import Fields, given_twice, names_a_case, spelling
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

_ANSWERS = ("outcome", "winning_moves", "plies")
_NOT_RESULTS = "it has no outcomes; give it the output of sweep or batch"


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
        found = _json_rows(text) if first.startswith(("{", "[")) else _table_rows(text)
        rows = list(found)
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


class _Columns:
    """Reads the rows below one header."""

    def __init__(self, line: int, names: Sequence[str]) -> None:
        self._width = len(names)
        try:
            self._fields = Fields.of(names)
            self._places = {answer: _place_of(answer, names) for answer in _ANSWERS}
        except InputError as error:
            raise at_line(line, error) from None

    def read(self, line: int, row: list[str]) -> ResultRow:
        try:
            row = fitted(row, self._width)
            question = self._fields.question_in(row)
            cell = {name: "" if at is None else row[at] for name, at in self._places.items()}
            outcome = cells.tidy(cell["outcome"]).lower()
            if outcome not in tuple(Outcome):
                choices = ", ".join(Outcome)
                raise InputError(f"outcome must be one of {choices}, not {quoted(outcome)}")
            moves = cells.numbers(cell["winning_moves"], "each winning move")
            plies = cells.number(cell["plies"], "plies", 1) if cells.tidy(cell["plies"]) else None
        except InputError as error:
            raise at_line(line, error) from None
        return ResultRow(question, Outcome(outcome), tuple(sorted(moves)), plies)


def _place_of(answer: str, names: Sequence[str]) -> int | None:
    """A user's own column `Outcome` never takes the place of the solver's `outcome`."""
    found = [at for at, name in enumerate(names) if name == answer]
    found = found or [at for at, name in enumerate(names) if spelling(name) == spelling(answer)]
    if len(found) > 1:
        raise given_twice(answer, names[found[0]], names[found[1]])
    return found[0] if found else None


def _without_comments(text: str) -> Iterator[str]:
    return ("" if is_comment(line) else line for line in bare_lines(text))


def _json_rows(text: str) -> Iterator[ResultRow]:
    columns: dict[tuple[str, ...], _Columns] = {}
    for line, record in json_records(_without_comments(text)):
        if not isinstance(record, dict) or not _is_header(names := tuple(record)):
            raise at_line(line, _NOT_RESULTS)
        if names not in columns:
            columns[names] = _Columns(line, names)
        yield columns[names].read(line, list(map(as_cell, record.values())))


def _table_rows(text: str) -> Iterator[ResultRow]:
    # NumPy, for one, writes a header as a comment.
    lines = (line.lstrip("# ") if "outcome" in line else line for line in exact_lines(text))
    header = find_header(lines)
    if not header or not _is_header(header.names):
        raise InputError(_NOT_RESULTS)
    columns = _Columns(header.line, header.names)

    def take_commented_header(line: int, comment: str, kind: str) -> None:
        nonlocal columns
        row = comment.lstrip("# ").split(header.separator)
        if _is_header(row):
            columns = _Columns(line, row)

    for line, row in TableRows(enumerate(exact_lines(text), 1), header, take_commented_header):
        if not any(map(str.isdigit, row)) and _is_header(row):  # joined files have several
            columns = _Columns(line, row)
        else:
            yield columns.read(line, row)


def _is_header(names: Sequence[str]) -> bool:
    return names_a_case(names) and "outcome" in map(spelling, names)
