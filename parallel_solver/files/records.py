"""The shape of JSON, and the cell `input`, which holds a whole case in any shape.

A *record* is an object that names a case, or a list such as `[10, 11]`. Records may follow one
another, or stand at any depth in arrays and objects. A string may be a problem statement.
"""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.files.cells import as_cell, is_answer
from parallel_solver.files.names import (
    QUESTION_FIELDS,
    field_of,
    input_among,
    names_a_case,
    possible_field,
)
from parallel_solver.files.phrases import one_verdict, phrases_of, plain
from parallel_solver.files.shape import NamedRow, PassOver, Shape, blocks_of
from parallel_solver.files.statement import is_statement, statement_rows
from parallel_solver.files.text import HEAD, at_line, bare_lines, is_comment
from parallel_solver.game.values import quoted

# A statement may begin with a bracket too, as in `[464. Can I Win](...)`.
_START = re.compile(r'\s*+(\{\s*+(["}]|$)|\[\s*+([\[\]{"]|$|[-0-9.eE+]++\s*+(,|$|\]\s*+$)))')
_BETWEEN = re.compile(r"\s*[,:]?\s*")
# An array of records or strings. But `[[2, 3], 9]` and `["10", "11"]` are one record each.
_ARRAY = re.compile(r'\[\s*+(?=[\[\]{"])(?!\[[^\[\]]*\]\s*,\s*[0-9]|"[0-9.]+")')


def is_json(text: str) -> bool:
    """Whether a text begins as JSON does."""
    head = islice(bare_lines(text), HEAD)
    first = next((line for line in head if line.strip() and not is_comment(line)), "")
    return _START.match(first) is not None


def json_shape(text: str, pass_over: PassOver) -> Shape:
    """Each case has the line on which its record begins."""
    lines = []
    for number, line in enumerate(bare_lines(text), 1):
        if is_comment(line):
            pass_over(number, line, "comment")
            line = ""
        lines.append(line)
    document = _Document("\n".join(lines).rstrip(), pass_over)
    return Shape("JSON", blocks_of(document.rows()), has_header=True)


def named_values(record: Any) -> dict[str, Any]:
    """The values of a record by name. A cell `input` gives way to the values in it."""
    if isinstance(record, list) and 2 <= len(record) <= 3:
        third = "used" if isinstance(record[-1], list) else "expected"
        names = ["pool" if isinstance(record[0], list) else "n", "total", third]
        return dict(zip(names, record, strict=False))
    if not isinstance(record, dict):
        raise InputError(f"a case is an object or an [n, total] pair, not {quoted(record)}")
    if (key := input_among(record)) is None:
        return record
    beside = {name: value for name, value in record.items() if name != key}
    inner = _input_values(record[key])
    for name in inner.keys() & beside.keys():
        if as_cell(inner[name]).lower() != as_cell(beside[name]).lower():
            both = f"{quoted(inner[name])} in `{key}` and {quoted(beside[name])} beside it"
            raise InputError(f"{name} is given twice: {both}")
    return inner | beside


def _input_values(cell: Any) -> dict[str, Any]:
    if not isinstance(cell, str):
        return named_values(list(cell) if isinstance(cell, tuple) else cell)
    if is_json(cell):
        with suppress(json.JSONDecodeError):
            return named_values(json.loads(cell))
    phrase, *others = phrases_of(f"input: {plain(cell)}")
    if others or not phrase.is_case or re.search(r"[^\W\d]", phrase.rest.replace("input", "")):
        raise InputError(f"an input is a case such as `10, 11`, not {quoted(cell)}")
    return phrase.fields | phrase.further | one_verdict(phrase.verdicts)


class _Document:
    """Walks through the text, so that each record has its line and no array is held whole."""

    def __init__(self, text: str, pass_over: PassOver) -> None:
        self._text = text
        self._pass_over = pass_over
        self._decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_unique)
        self._line = 1
        self._counted_to = 0

    def rows(self) -> Iterator[NamedRow]:
        at = self._next(0)
        try:
            while at < len(self._text):
                at = self._next((yield from self._value(at, key=None)))
        except RecursionError:
            raise at_line(self._line, "it is nested too deeply") from None

    def _value(self, at: int, key: str | None) -> Generator[NamedRow, None, int]:
        """Yield the cases in one value, and return where it ends. It has a `key` in an object."""
        self._line += self._text.count("\n", self._counted_to, at)
        self._counted_to = at
        line = self._line
        if _ARRAY.match(self._text, at):
            return (yield from self._members(at, key))
        value, end = self._decode(at)
        if type(value) is dict and type(value.get("total")) is int and names_a_case(value):
            yield line, value  # most records are such
            return end
        try:
            records = _records_in(value, is_member=key is not None)
            named = [named_values(record) for record in records]
        except InputError as error:
            raise at_line(line, error) from None
        if named:
            yield from ((line, values) for values in named)
        elif isinstance(value, dict):
            if key is None and not any(isinstance(v, dict | list | str) for v in value.values()):
                pairs = (f"{name} = {as_cell(cell)}" for name, cell in value.items())
                self._pass_over(line, ", ".join(pairs), "prose")
            yield from self._members(at, key)
        elif isinstance(value, str) and is_statement(value):
            yield from statement_rows(value, self._pass_over, line)
        else:
            self._pass_over(line, f"{key}: {as_cell(value)}" if key else as_cell(value), "title")
        return end

    def _members(self, at: int, key: str | None) -> Generator[NamedRow, None, int]:
        """The same for each member of an array or an object."""
        if key:
            self._pass_over(self._line, key, "remark")
        is_object = self._text[at] == "{"
        at = self._next(at + 1)
        while not self._text.startswith("}" if is_object else "]", at):
            name = None
            if is_object:
                name, at = self._decode(at)
                at = self._next(at)
            at = self._next((yield from self._value(at, name)))
        return at + 1

    def _decode(self, at: int) -> tuple[Any, int]:
        try:
            return self._decoder.raw_decode(self._text, at)
        except json.JSONDecodeError as error:
            cause = "the file ends too soon" if error.pos >= len(self._text) else error.msg
            raise at_line(error.lineno, f"this is not valid JSON: {cause}") from None
        except (ValueError, ArithmeticError) as error:
            raise at_line(self._line, error) from None

    def _next(self, at: int) -> int:
        gap = _BETWEEN.match(self._text, at)
        return gap.end() if gap else at


def _records_in(value: Any, is_member: bool) -> list[Any]:
    """The records that a value is, or that it holds as pandas writes a table. Else none."""
    if isinstance(value, str):
        return [] if is_member or not re.fullmatch(r"[\W\d]+", value) else [{"input": value}]
    if not isinstance(value, dict):
        return [] if is_member else [value]
    if names_a_case(value):
        totals = next(cell for name, cell in value.items() if possible_field(name) == "total")
        return _by_rows(value) if isinstance(totals, dict | list) else [value]
    columns = value.get("columns")
    if isinstance(columns, list) and names_a_case(map(str, columns)) and "data" in value:
        return [_zipped(columns, row) for row in value["data"]]
    is_case = input_among(value) is not None and not _holds_lists(value)
    return [value] if is_case or _is_broken_record(value, is_member) else []


def _by_rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """An object of columns, each of which is an array, or an object by row."""
    cells = {
        name: column if isinstance(column, dict) else dict(enumerate(column))
        for name, column in columns.items()
        if isinstance(column, dict | list)
    }
    if len(cells) < len(columns) or len({frozenset(column) for column in cells.values()}) > 1:
        raise InputError("the total is a list, so every key must hold a list of that length")
    rows = next(iter(cells.values()))
    return [{name: column[row] for name, column in cells.items()} for row in rows]


def _zipped(columns: list[Any], row: Any) -> dict[str, Any]:
    if not isinstance(row, list) or len(row) != len(columns):
        raise InputError(f"{quoted(row)} does not have a value for each column")
    return dict(zip(map(str, columns), row, strict=True))


def _holds_lists(value: dict[str, Any]) -> bool:
    """Whether its input is itself an array of cases, as in `{"inputs": [[10, 11], [18, 79]]}`."""
    return len(value) == 1 and _ARRAY.match(as_cell(next(iter(value.values())))) is not None


def _is_broken_record(value: dict[str, Any], is_member: bool) -> bool:
    """Whether an object has an answer, or among records a part of a question. Step 2 refuses it."""
    fields = {field_of(name): cell for name, cell in value.items()}
    has_answer = "expected" in fields and is_answer(as_cell(fields["expected"]))
    wraps = any(isinstance(cell, dict | list) for cell in value.values())
    has_part = not (is_member or wraps) and bool(fields.keys() & QUESTION_FIELDS.keys() - {"rule"})
    return has_answer or has_part


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError(f"an object has the same key twice: {quoted([key for key, _ in pairs])}")
    return fields
