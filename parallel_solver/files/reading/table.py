"""A table under a header row: CSV with any usual separator, aligned columns, or Markdown."""

import csv
import re
from collections.abc import Iterator

from parallel_solver.errors import InputError
from parallel_solver.files.reading import cells
from parallel_solver.files.reading.entries import CaseFile, is_header
from parallel_solver.files.reading.text import (
    HEAD,
    MAX_LINE,
    at_line,
    check_lengths,
    is_comment,
    looks_like_case,
)

SEPARATORS = "\t;,| "
_RULED = re.compile(r"[-+=:|\s]*[-=]{2}[-+=:|\s]*")


def recognises(lines: list[str]) -> bool:
    """Whether there is a header near the top."""
    return _find_header(lines) is not None


def read(lines: list[str], cases: CaseFile) -> None:
    """Add each row. Blank rows, comments and repeats of the header are not rows."""
    check_lengths(lines)
    found = _find_header(lines)
    assert found
    start, separator = found
    for number, line in enumerate(lines[:start], 1):
        if is_comment(line):
            continue
        if looks_like_case(line) or (separator != " " and _numbers_in(line, separator) > 1):
            raise at_line(number, f"this looks like a case, but the header is on line {start + 1}")
        if line.strip(SEPARATORS + '"') and "sep=" not in line[:5]:
            cases.titles.append(number)
    rows = list(_rows(lines, start, separator))
    _, names = rows[0]
    # Separators at either end of every line make columns without a name or a value.
    unused = {at for at, name in enumerate(names) if not name.strip()}
    for _, row in rows if unused else ():
        unused -= {at for at in unused if at < len(row) and row[at].strip(" -=:")}
    names = [name for at, name in enumerate(names) if at not in unused]
    columns = cases.columns(start + 1, names)
    cases.has_header = True
    first_is_free = 0 not in columns.read  # then a row may begin with a note such as "#3"
    for number, row in rows[1:]:
        line = lines[number - 1]
        row = [cell for at, cell in enumerate(row) if at not in unused] if unused else row
        if not "".join(row).strip() or row == names or _RULED.fullmatch(line):
            continue
        if not is_comment(line) or (first_is_free and any(c.strip()[:1].isdigit() for c in row)):
            if separator == " " and 2 < len(row) < len(names):
                raise at_line(
                    number, "a value is missing, and spaces do not show which; use commas"
                )
            cases.add(number, columns, row)


def _numbers_in(line: str, separator: str) -> int:
    """How many cells of a line are plain numbers."""
    return sum(cell.strip(' "').isdigit() for cell in line.split(separator))


def _find_header(lines: list[str]) -> tuple[int, str] | None:
    """The line and separator of the header: the last line that could be one, before the data."""
    found = None
    for index, line in enumerate(lines[:HEAD]):
        if found and re.search("[0-9]", line) and not is_comment(line):
            break
        if len(line) <= MAX_LINE and not re.search(r"=\s*[0-9]", line):
            below = next((text for text in lines[index + 1 : index + HEAD] if text.strip()), line)
            separators = (mark for mark in SEPARATORS if _is_header(line, mark, below))
            found = next(((index, separator) for separator in separators), found)
    return found


def _is_header(line: str, separator: str, below: str) -> bool:
    try:
        _, names = next(_rows([line], 0, separator))
    except InputError:
        return False
    if not is_header(names):
        return False
    if separator != " ":
        return not is_comment(line) or names[0].strip() == "#"
    # Words are a header, and not a title such as "Cases by n and total", if the next line fits.
    known = all(map(cells.field_of, names))
    return not is_comment(line) and (known or len(below.split()) >= len(names) - 1)


def _rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it begins."""
    texts = iter(lines[start:])
    if separator == " ":
        texts = (line.replace("\t", " ").strip() for line in texts)
    # A quote in a comment must not open a value.
    fed = (f"{t.replace(chr(34), '') if t.startswith('# ') else t}\n" for t in texts)
    reader = csv.reader(fed, delimiter=separator, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for row in reader:
            yield number, row
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise at_line(number, f"a quoted value is broken or never closed ({error})") from None
