"""The shape of a table under a header: CSV with any usual separator, aligned columns, or Markdown.

A later header begins a new table, as in files that were joined.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import NamedTuple

from parallel_solver.files.cells import is_answer
from parallel_solver.files.names import field_of, input_among, names_a_case, possible_field
from parallel_solver.files.shape import BLOCK_ROWS, Block, PassOver, Shape
from parallel_solver.files.text import (
    BOM,
    HEAD,
    MAX_LINE,
    MAX_LINE_OF_MOVES,
    at_line,
    bare_lines,
    exact_lines,
    is_comment,
    is_source_code,
    numbered,
    too_long,
)

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

_RULE = re.compile(r"(?=.*?[-=]{2})[-+=:|\s]*")  # a line such as |---|---|
_ASSIGNMENT = re.compile(r"=\s*+[0-9]")
_NUMBER = re.compile(r"[\s\"*`]*+(?![0-9]++([-/.])[0-9]++\1)[0-9]")  # but not a date

csv.field_size_limit(MAX_LINE_OF_MOVES)


class Header(NamedTuple):
    """A table's header. Without a row below it, it may be a sentence that mentions n and total."""

    line: int
    separator: str
    names: tuple[str, ...]
    padded: bool  # whether a space follows the separators
    has_row_below: bool
    is_comment: bool  # NumPy, for one, writes it as a comment


def find_header(text: str) -> Header | None:
    """The last line that could be a header, above the first row or line with a digit."""
    head = list(islice(exact_lines(text), 2 * HEAD))
    found = None
    for index, line in enumerate(head[:HEAD]):
        has_digit = re.search("[0-9]", line) and not is_comment(line)
        # A row's first line has no digit if it opens a quoted value that goes on below.
        if found and (has_digit or (found.has_row_below and found.separator != " ")):
            break
        if len(line) <= MAX_LINE and not is_source_code(line):
            headers = (_header(head, index, separator) for separator in SEPARATORS)
            found = next(filter(None, headers), found)
    return found


def table_shape(text: str, header: Header, pass_over: PassOver) -> Shape:
    """The lines above the header are its titles."""
    for number, line in islice(numbered(bare_lines(text)), header.line - 1):
        if is_comment(line):
            pass_over(number, line, "comment")
        elif re.search(r"\w", line) and "sep=" not in line[:5]:
            pass_over(
                number, line.replace(header.separator, " | ", -(header.separator != " ")), "title"
            )
    blocks = _Table(text, header, pass_over).blocks()
    return Shape(f"a table separated by {SEPARATORS[header.separator]}", blocks, has_header=True)


def _header(head: list[str], index: int, separator: str) -> Header | None:
    line = _single_bars(head[index].replace(BOM, ""))
    in_comment = is_comment(line) and line.partition(separator)[0].strip() != "#"
    lines = [line.lstrip("# ") if in_comment else line, *head[index + 1 :]]
    reader = _csv_reader(map(_aligned, lines) if separator == " " else lines, separator)
    names: list[str] = []
    below: list[str] = []
    with suppress(csv.Error):
        names = next(reader)
        if not _is_header(names, separator):
            return None
        below = next((row for row in reader if re.search("[0-9]", "".join(row))), below)
    if not names or (separator == " " and is_comment(line)):
        return None
    if _ASSIGNMENT.search(line) and (separator == " " or len(below) != len(names)):
        return None
    # A title such as "Cases by n and total" has more words than the next line has values.
    if separator == " " and not all(map(field_of, names)) and 0 < len(below) < len(names) - 1:
        return None
    has_row = _is_row(names, below) and not (separator == " " and "=" in below)
    if (in_comment or input_among(names)) and not (has_row and len(below) > 1):
        return None
    padded = f"{separator} " in re.sub(r'"[^"]*"', '""', line)
    return Header(index + 1, separator, tuple(names), padded, has_row, in_comment)


def _is_header(names: list[str], separator: str) -> bool:
    has_input = separator != " " and len(names) > 1 and input_among(names) is not None
    return has_input or names_a_case(names)


def _is_row(names: list[str], row: list[str]) -> bool:
    """Below a real header, an input has digits, and every n and total is a number."""
    cells = dict(zip(names, row, strict=False))
    if (name := input_among(names)) is not None:
        return re.search("[0-9]", cells.get(name, "")) is not None
    numbers = [cell for name, cell in cells.items() if _is_number_column(name) and cell.strip()]
    return bool(numbers) and all(map(_NUMBER.match, numbers))


def _is_number_column(name: str) -> bool:
    return possible_field(name) in ("n", "total")


def _single_bars(header: str) -> str:
    """Wikis double the bars of a header."""
    return (
        header.replace("||", "|") if re.fullmatch(r"(\|\|[^|\r\n]++)++\|\|\s*", header) else header
    )


def _aligned(line: str) -> str:
    return line.replace("\t", " ").strip() + "\n"


def _csv_reader(lines: Iterable[str], separator: str, padded: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)


class _Table:
    """Feeds the lines from the header on to the csv module, and gathers its rows.

    Only a line that begins a row can be a comment. The later lines of a quoted value reach the
    csv module untouched.
    """

    def __init__(self, text: str, header: Header, pass_over: PassOver) -> None:
        self._text = text
        self._header = header
        self._pass_over = pass_over
        self._row_start = header.line
        self._row_lines: list[str] = []  # the lines that the csv module has taken for this row
        self._begin(header.line, header.names)

    def blocks(self) -> Iterator[Block]:
        header = self._header
        row_lines = self._row_lines
        may_lose_spaces = not header.padded and header.separator != " "
        lines: list[int] = []
        rows: list[list[str]] = []
        try:
            for row in _csv_reader(self._feed(), header.separator):
                if may_lose_spaces and " " in "".join(row_lines):
                    row = self._with_spaces(row)
                row_lines.clear()
                is_usual = len(row) > self._number_at and row[self._number_at].isdigit()
                if not is_usual and _is_header(row, header.separator):
                    if self._row_start != header.line:
                        yield self._block(lines, rows)
                        lines, rows = [], []
                        self._pass_over(self._row_start, "", "repeated header")
                        self._begin(self._row_start, tuple(row))
                    continue
                lines.append(self._row_start)
                rows.append(row)
                if len(rows) == BLOCK_ROWS:
                    yield self._block(lines, rows)
                    lines, rows = [], []
        except csv.Error as error:
            cause = f"a quoted value is broken or never closed ({error})"
            raise at_line(self._row_start, cause) from None
        yield self._block(lines, rows)

    def _begin(self, line: int, names: tuple[str, ...]) -> None:
        fields = [field_of(name) for name in names]
        self._names_line = line
        self._names = names
        self._known = [at for at, field in enumerate(fields) if field]
        self._number_at = fields.index("total") if "total" in fields else 0
        has_lists = "winning_moves" in fields or "best_line" in fields
        self._longest_line = MAX_LINE_OF_MOVES if has_lists else MAX_LINE
        self._has_row_names: bool | None = None

    def _feed(self) -> Iterator[str]:
        header = self._header
        row_lines = self._row_lines
        is_plain = header.separator not in " |"
        for number, line in islice(enumerate(exact_lines(self._text), 1), header.line - 1, None):
            if len(line) > self._longest_line and len(line.rstrip("\r\n")) > self._longest_line:
                raise too_long(number, self._longest_line)
            if not row_lines:
                self._row_start = number
                if not (is_plain and line[0].isalnum()) and not (line := self._start(line)):
                    continue
            row_lines.append(line)
            yield line

    def _start(self, line: str) -> str:
        """A line that would begin a row, as the csv module should get it, or "" if it is no row."""
        separator = self._header.separator
        bare = line.lstrip(BOM)  # the start of a file that was joined to another
        uncommented = bare.lstrip("# ") if self._header.is_comment else bare
        is_header = _is_header(uncommented.split(separator), separator)
        if self._row_start == self._header.line or (is_header and not is_comment(uncommented)):
            line = _single_bars(uncommented)
        elif not bare.strip() or _RULE.fullmatch(bare):
            return ""
        elif is_comment(bare) and not self._is_row_with_a_note(bare):
            self._pass_over(self._row_start, bare.strip(), "comment")
            return ""
        elif separator == "|" and "|" not in line and not line.startswith('"'):
            self._pass_over(self._row_start, bare.strip(), "prose")  # the document goes on
            return ""
        return _aligned(line) if separator == " " else line

    def _is_row_with_a_note(self, line: str) -> bool:
        """If the first column is free text, a row may begin with a note such as "#3"."""
        separator = self._header.separator
        opens_quote = f'{separator}"' in line and line.count('"') % 2 == 1
        has_values = opens_quote or any(map(_NUMBER.match, line.split(separator)))
        return has_values and 0 not in self._known

    def _with_spaces(self, row: list[str]) -> list[str]:
        """Give free text its leading spaces back, unless the row is padded, as in `10, 11, a`."""
        text = "".join(self._row_lines)
        if text[0] == " " or f"{self._header.separator} " in text:
            with suppress(csv.Error):
                exact = next(_csv_reader(self._row_lines, self._header.separator, padded=False))
                is_alike = [c.lstrip(" ") for c in exact] == [c.lstrip(" ") for c in row]
                if is_alike and all(exact[at] == row[at] for at in self._known if at < len(row)):
                    return exact
        return row

    def _block(self, lines: list[int], rows: list[list[str]]) -> Block:
        header = self._header
        if self._has_row_names is None:
            self._has_row_names = self._have_names(rows)
        names = ("", *self._names) if self._has_row_names else self._names
        if header.separator == "|" and header.padded:
            rows = [_without_markdown(names, row) for row in rows]
        if header.separator == " ":
            for line, row in zip(lines, rows, strict=True):
                if 2 < len(row) < len(names) and _is_row(list(names), row):
                    cause = "a value is missing, and spaces do not show which; use commas"
                    raise at_line(line, cause)
        return Block(self._names_line, names, lines, rows, rows)

    def _have_names(self, rows: list[list[str]]) -> bool:
        """Whether each row begins with its name, which R and pandas give no column in the header.

        Numbers must count the rows, or they could as well be the n of rows with a cell too many.
        pandas prints a selection of rows with gaps, which is read if its answers are in place.
        """
        rows = [row for row in rows if len(list(filter(_NUMBER.match, row))) > 1]
        if {len(row) for row in rows} != {len(self._names) + 1}:
            return False
        ends_in_answers = all(is_answer(row[-1]) for row in rows)
        if field_of(self._names[-1]) != "expected" and ends_in_answers:
            return not self._names[-1].strip() or rows[0][0] == "0"
        numbers = [int(row[0]) for row in rows if row[0].isascii() and row[0].isdigit()]
        counts = numbers in ([*range(len(rows))], [*range(1, len(rows) + 1)])
        is_selection = ends_in_answers and self._header.separator == " "
        return (counts or not numbers or is_selection) and all(row[-1] for row in rows)


def _without_markdown(names: tuple[str, ...], row: list[str]) -> list[str]:
    """Strip each cell's padding. A value that is read also loses its bold or code marks."""
    named = zip_longest(names, row, fillvalue="")
    return [cell.strip(" *`" if field_of(name) else " ") for name, cell in named]
