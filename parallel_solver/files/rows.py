"""Splits a text into records with line numbers: the rows of a table, or the values of JSON.

Batch files and result files are both read through this module. A table is CSV with any usual
separator, aligned columns, or Markdown. JSON is an array, or one value after another.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files.fields import field_of, names_a_case
from parallel_solver.files.text import (
    BOM,
    HEAD,
    MAX_LINE,
    MAX_LINE_OF_MOVES,
    at_line,
    is_comment,
    looks_like_case,
)
from parallel_solver.game.values import MAX_DIGITS, quoted

# Tables

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_RULE = re.compile(r"(?=.*?[-=]{2})[-+=:|\s]*")  # a line such as |---|---|
_ASSIGNMENT = re.compile(r"=\s*+[0-9]")
_NUMBER = re.compile(r"[\s\"]*+[0-9]")

csv.field_size_limit(MAX_LINE_OF_MOVES)

Row = tuple[int, list[str]]  # the line on which it begins, and its cells
PassOver = Callable[[int, str, str], object]  # takes the number, text and kind of an unread line


class Header(NamedTuple):
    """A table's header. Without a row below it, it may be a sentence that mentions n and total."""

    line: int
    separator: str
    names: list[str]
    padded: bool  # whether a space follows the separators
    has_row_below: bool


def find_header(lines: Iterable[str]) -> Header | None:
    """The last line that could be a header, above the first row or line with a digit."""
    head = list(islice(lines, 2 * HEAD))
    found = None
    for index, line in enumerate(head[:HEAD]):
        has_digit = re.search("[0-9]", line) and not is_comment(line)
        # A row's first line has no digit if it opens a quoted value that goes on below.
        if found and (has_digit or (found.has_row_below and found.separator != " ")):
            break
        if len(line) <= MAX_LINE:
            headers = (_header(head, index, separator) for separator in SEPARATORS)
            found = next(filter(None, headers), found)
    return found


def _header(head: list[str], index: int, separator: str) -> Header | None:
    line = head[index].replace(BOM, "")
    lines = [line, *head[index + 1 :]]
    reader = _csv_reader(map(_aligned, lines) if separator == " " else lines, separator)
    names: list[str] = []
    below: list[str] = []
    with suppress(csv.Error):
        names = next(reader)
        if not names_a_case(names):
            return None
        below = next((row for row in reader if re.search(r"[^\W_]", "".join(row))), below)
    if not names or (is_comment(line) and (separator == " " or names[0].strip() != "#")):
        return None
    if _ASSIGNMENT.search(line) and (separator == " " or len(below) != len(names)):
        return None
    # A title such as "Cases by n and total" has more words than the next line has values.
    if separator == " " and not all(map(field_of, names)) and 0 < len(below) < len(names) - 1:
        return None
    # Below a real header, every n and total that is given is a number.
    given = zip(names, below, strict=False)
    numbers = [cell for name, cell in given if field_of(name) in ("n", "total") and cell.strip()]
    has_row = bool(numbers) and all(map(_NUMBER.match, numbers))
    has_row = has_row and not (separator == " " and "=" in below)
    padded = f"{separator} " in re.sub(r'"[^"]*"', '""', line)
    return Header(index + 1, separator, names, padded, has_row)


def _aligned(line: str) -> str:
    return line.replace("\t", " ").strip() + "\n"


def _csv_reader(lines: Iterable[str], separator: str, padded: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)


class TableRows:
    """The rows below a header, each with the number of the line on which it begins.

    Only a line that begins a row can be a comment. The later lines of a quoted value reach the
    csv module untouched. Blank rows are left out, and `pass_over` hears of comments and prose.
    """

    def __init__(
        self, lines: Iterable[tuple[int, str]], header: Header, pass_over: PassOver | None = None
    ) -> None:
        """`lines` are all the lines of the file, each with its number and its end."""
        self._lines = islice(lines, header.line - 1, None)
        self._header = header
        self._pass_over = pass_over or (lambda number, line, kind: None)
        self._known = [at for at, name in enumerate(header.names) if field_of(name)]
        self._has_free_text = len(self._known) < len(header.names)
        self._number = header.line
        self._row_lines: list[str] = []  # the lines that the csv module has taken for this row

    def __iter__(self) -> Iterator[Row]:
        header = self._header
        row_lines = self._row_lines
        keeps_spaces = self._has_free_text and not header.padded and header.separator != " "
        try:
            for row in _csv_reader(self._feed(), header.separator):
                if self._number != header.line and "".join(row).strip():
                    has_spaces = keeps_spaces and " " in "".join(row_lines)
                    yield self._number, self._with_spaces(row) if has_spaces else row
                row_lines.clear()
        except csv.Error as error:
            cause = f"a quoted value is broken or never closed ({error})"
            raise at_line(self._number, cause) from None

    def _feed(self) -> Iterator[str]:
        header = self._header
        row_lines = self._row_lines
        after_gap = False  # whether a blank line has come since the last row
        for number, line in self._lines:
            if not row_lines:
                self._number = number
                if not line[0].isalnum() or after_gap:  # or else it surely begins a row
                    bare = line.lstrip(BOM)  # the start of a file that was joined to another
                    if number > header.line and self._is_no_row(bare, after_gap):
                        after_gap = after_gap or not bare.strip()
                        continue
                    if bare != line and (0 in self._known or self._is_header(bare)):
                        line = bare
                    after_gap = False
                if header.separator == " ":
                    line = _aligned(line)
            row_lines.append(line)
            yield line

    def _is_header(self, line: str) -> bool:
        names = [name.strip('" \r\n') for name in line.split(self._header.separator)]
        return names == [name.strip() for name in self._header.names]

    def _is_no_row(self, line: str, after_gap: bool) -> bool:
        separator = self._header.separator
        if not line.strip() or _RULE.fullmatch(line):
            return True
        if is_comment(line):
            # If the first column is free text, a row may begin with a note such as "#3".
            cells = line.split(separator)
            has_values = any(map(_NUMBER.match, cells)) or (
                f'{separator}"' in line and line.count('"') % 2 == 1
            )
            if 0 not in self._known and has_values:
                return False
            self._pass_over(self._number, line, "comment")
            return True
        # A Markdown table ends at a blank line, and the document goes on.
        if separator == "|" and after_gap and "|" not in line and not looks_like_case(line):
            self._pass_over(self._number, line, "prose")
            return True
        return False

    def _with_spaces(self, row: list[str]) -> list[str]:
        """Give free text its leading spaces back, unless the row is padded, as in `10, 11, a`."""
        text = "".join(self._row_lines)
        if text[0] == " " or f"{self._header.separator} " in text:
            with suppress(csv.Error):
                exact = next(_csv_reader(self._row_lines, self._header.separator, padded=False))
                if [c.lstrip(" ") for c in exact] == [c.lstrip(" ") for c in row] and all(
                    exact[at] == row[at] for at in self._known if at < len(row)
                ):
                    return exact
        return row


def fitted(row: list[str], width: int) -> list[str]:
    """A row with exactly `width` cells. Only blank cells may be cut off."""
    if any(cell.strip() for cell in row[width:]):
        raise InputError(f"it has {len(row)} values, but there are {width} columns")
    return row[:width] + [""] * (width - len(row))


# JSON

_BETWEEN = re.compile(r"\s*,?\s*")
_LIST_OF_RECORDS = re.compile(
    r"""(?!\[\s*\[[^\[\]]*\]\s*,\s*[0-9])  # [[2, 3], 9] is one record: a pool and a total
    (?: \[\s*(?=[\[{\]]) | \{\s*"\w*"\s*:\s*\[\s*(?=[\[{]) )  # [...] or {"cases": [...]}
    """,
    re.VERBOSE,
)


def json_records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each record, and the line on which it begins."""
    text = "\n".join(lines).rstrip()
    decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_unique)
    line = 1
    at = 0
    end = len(text) - len(text.lstrip())
    closers = ""  # the brackets that will end the list of records, while one is open
    while end < len(text) or closers:
        line = line + text.count("\n", at, end)
        at = end
        if not closers and (opening := _LIST_OF_RECORDS.match(text, at)):
            closers = "]" if text[at] == "[" else "]}"
            end = opening.end()
            continue
        if closers and text.startswith(closers[0], at):
            closers = closers[1:]
            end = at + 1
        else:
            try:
                value, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                cause = "the file ends too soon" if error.pos >= len(text) else error.msg
                raise at_line(error.lineno, f"this is not valid JSON: {cause}") from None
            except (ValueError, ArithmeticError, RecursionError) as error:
                raise at_line(line, error) from None
            yield line, value
        if gap := _BETWEEN.match(text, end):
            end = gap.end()


def as_cell(value: Any) -> str:
    """A JSON value as the text that a table would hold for it."""
    if value is None or isinstance(value, str):
        return value or ""
    if type(value) is int:
        return str(value)
    if isinstance(value, Decimal):
        whole = value.adjusted() < MAX_DIGITS and value == value.to_integral_value()
        return str(int(value) if whole else value)
    return json.dumps(value, default=float, ensure_ascii=False)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError(f"an object has the same key twice: {quoted([key for key, _ in pairs])}")
    return fields
