"""Reads the result files that `sweep` and `batch` write, also after a spreadsheet has saved them.

Of the claims in a file, only the solver's own columns are read. `batch` checks them.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.names import spelling
from parallel_solver.files.read import CaseFile
from parallel_solver.files.roles import NO_COLUMN, Roles, given_twice, question_of_mapping
from parallel_solver.files.shape import Block
from parallel_solver.files.text import at_line, in_file, on_line
from parallel_solver.game.question import Question, make_question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.rule import Rule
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
    """The rows of a result file, or of standard input for `-`. A shard's may have none."""
    with in_file(path):
        blocks = CaseFile(path, expected=NO_COLUMN).blocks()
        return [row for roles, block in blocks for row in _rows(roles, block)]


def rows_of(results: Any) -> list[ResultRow]:
    """The same rows for a collection of Results, or for a DataFrame of them."""
    if hasattr(results, "columns") and hasattr(results, "to_dict"):
        return list(map(_row_of_frame, results.to_dict("records")))
    rows = []
    for result in require_iterable(results, "results", "a collection of Results"):
        if not isinstance(result, Result):
            raise InputError(f"each result must be a Result, not {quoted(result)}")
        question = make_question(result.pool, result.total, result.used, result.rule)
        rows.append(ResultRow(question, result.outcome, result.winning_moves or (), result.plies))
    return rows


def _rows(roles: Roles, block: Block) -> Iterator[ResultRow]:
    with on_line(block.line):
        places = [_place_of(answer, roles.names) for answer in _ANSWERS]
        if places[0] is None:
            raise InputError(_NOT_RESULTS)
    for line, row in zip(block.lines, block.rows, strict=True):
        try:
            yield _row(roles.question_in(row), *("" if at is None else row[at] for at in places))
        except InputError as error:
            raise at_line(line, error) from None


def _row_of_frame(record: Mapping[Any, Any]) -> ResultRow:
    if "outcome" not in record:
        raise InputError(_NOT_RESULTS)
    answers = (str(cells.as_given(record.get(answer))) for answer in _ANSWERS)
    return _row(question_of_mapping(record, Rule.REACH), *answers)


def _row(question: Question, outcome: str, winning_moves: str, plies: str) -> ResultRow:
    outcome = cells.tidy(outcome).lower()
    if outcome not in tuple(Outcome):
        raise InputError(f"outcome must be one of {', '.join(Outcome)}, not {quoted(outcome)}")
    moves = tuple(sorted(cells.numbers(winning_moves, "each winning move")))
    length = None if cells.is_empty(plies) else cells.number(plies, "plies", 1)
    return ResultRow(question, Outcome(outcome), moves, length)


def _place_of(answer: str, names: Sequence[str]) -> int | None:
    """A user's own column `Outcome` never takes the place of the solver's `outcome`."""
    found = [at for at, name in enumerate(names) if name == answer]
    found = found or [at for at, name in enumerate(names) if spelling(name) == spelling(answer)]
    if len(found) > 1:
        raise given_twice(answer, names[found[0]], names[found[1]])
    return found[0] if found else None
