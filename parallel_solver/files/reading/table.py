"""A table under a header row: CSV with any usual separator, aligned columns, or Markdown."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import NamedTuple

from parallel_solver.files.cells import field_of, names_a_case
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.lines import (
    HEAD,
    MAX_LINE,
    is_comment,
    looks_like_case,
    numbered,
)
from parallel_solver.files.reading.report import Report
from parallel_solver.files.text import BOM, Text, at_line

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_RULE = re.compile(r"(?=.*?[-=]{2})[-+=:|\s]*")  # a line such as |---|---|
_ASSIGNMENT = re.compile(r"=\s*+[0-9]")
_NUMBER = re.compile(r"[\s\"]*+[0-9]")

Row = tuple[int, list[str]]


class Header(NamedTuple):
    """A table's header. Without a row below it, it may be a sentence that mentions n and total."""

    line: int
    separator: str
    names: list[str]
    padded: bool  # whether a space follows the separators
    has_row_below: bool


def find_header(text: Text) -> Header | None:
    """The last line that could be a header, above the first row or line with a digit."""
    head = list(islice(text.exact_lines(), 2 * HEAD))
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


def read(text: Text, header: Header, cases: CaseFile) -> None:
    """Add each row. Blank rows, comments and repeats of the header are not rows."""
    cases.report.shape = f"a table separated by {SEPARATORS[header.separator]}"
    _pass_over_titles(text, header, cases.report)
    cases.has_header = True
    empty = _empty_columns(text, header)
    names = [name for at, name in enumerate(header.names) if at not in empty]
    columns = cases.columns(header.line, names)
    for number, row in _Rows(text, header, cases.report):
        if empty:
            row = [cell for at, cell in enumerate(row) if at not in empty]
        if header.separator == "|" and header.padded:
            row = [
                _markdown_cell(name, cell) for name, cell in zip_longest(names, row, fillvalue="")
            ]
        if header.separator == " " and 2 < len(row) < len(names):
            raise at_line(number, "a value is missing, and spaces do not show which; use commas")
        cases.add(number, columns, row)


def _markdown_cell(name: str, cell: str) -> str:
    """A cell without its padding. A value that is read also loses its bold or code marks."""
    return cell.strip(" *`") if field_of(name) else cell.strip(" ")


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
    numbers = (c for name, c in zip(names, below, strict=False) if field_of(name) in ("n", "total"))
    has_row = any(map(_NUMBER.match, numbers)) and not (separator == " " and "=" in below)
    padded = f"{separator} " in re.sub(r'"[^"]*"', '""', line)
    return Header(index + 1, separator, names, padded, has_row)


def _pass_over_titles(text: Text, header: Header, report: Report) -> None:
    separator = header.separator
    for number, line in islice(numbered(text), header.line - 1):
        numbers = sum(cell.strip(' "').isdigit() for cell in line.split(separator))
        if is_comment(line):
            report.pass_over(number, line, "comment")
        elif looks_like_case(line) or (separator != " " and numbers > 1):
            raise at_line(
                number, f"this looks like a case, but the header is on line {header.line}"
            )
        elif line.strip("".join(SEPARATORS) + '"') and "sep=" not in line[:5]:
            report.pass_over(number, line, "title")


def _empty_columns(text: Text, header: Header) -> set[int]:
    """The columns with no name and no value, which separators at the ends of the lines make."""
    empty = {at for at, name in enumerate(header.names) if not name.strip()}
    for _, row in _Rows(text, header, Report("")) if empty else ():
        empty -= {at for at in empty if at < len(row) and row[at].strip()}
        if not empty:
            break
    return empty


def _aligned(line: str) -> str:
    return line.replace("\t", " ").strip() + "\n"


def _csv_reader(lines: Iterable[str], separator: str, padded: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)


class _Rows:
    """The rows below a header, each with the number of the line on which it begins.

    Only a line that begins a row can be a comment. The later lines of a quoted value reach the
    csv module untouched.
    """

    def __init__(self, text: Text, header: Header, report: Report) -> None:
        self._lines = islice(numbered(text.exact_lines()), header.line - 1, None)
        self._header, self._report = header, report
        self._known = [at for at, name in enumerate(header.names) if field_of(name)]
        self._has_free_text = len(self._known) < len(header.names)
        self._number = header.line
        self._row_lines: list[str] = []  # the lines that the csv module has taken for this row

    def __iter__(self) -> Iterator[Row]:
        header, row_lines = self._header, self._row_lines
        names = list(filter(None, header.names))
        keeps_spaces = self._has_free_text and not header.padded and header.separator != " "
        try:
            for row in _csv_reader(self._feed(), header.separator):
                if self._number == header.line or not "".join(row).strip():
                    pass
                elif row[0] == header.names[0] and list(filter(None, row)) == names:
                    self._report.pass_over(self._number, "", "repeated header")
                else:
                    yield self._number, self._with_spaces(row) if keeps_spaces else row
                row_lines.clear()
        except csv.Error as error:
            cause = f"a quoted value is broken or never closed ({error})"
            raise at_line(self._number, cause) from None

    def _feed(self) -> Iterator[str]:
        header, row_lines = self._header, self._row_lines
        after_gap = False  # whether a blank line has come since the last row
        for number, line in self._lines:
            if not row_lines:
                self._number = number
                if not line[0].isdigit() or after_gap:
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
            self._report.pass_over(self._number, line, "comment")
            return True
        # A Markdown table ends at a blank line, and the document goes on.
        if separator == "|" and after_gap and "|" not in line and not looks_like_case(line):
            self._report.pass_over(self._number, line, "prose")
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
