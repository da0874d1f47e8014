"""Bare numbers: `n total` on each line, or n and total on a line each."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.cells import field_of, names_a_case
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.lines import is_comment, looks_like_case, numbered
from parallel_solver.files.text import Text, at_line
from parallel_solver.game.values import shown

_HINT = "name the columns in a header, such as n,total,expected"

Row = tuple[int, list[str]]


def read(text: Text, cases: CaseFile) -> None:
    """Add each pair. A comment above the first may name the columns: `# total n`."""
    names: list[str] = []
    rows = _rows(text, cases, names)
    first = list(islice(rows, 2))
    rows = chain(first, rows)
    order = " ".join(names or ["n", "total"])
    cases.report.shape = f"lines of `{order}`"
    if first and len(first[0][1]) == 1:
        if len(first[-1][1]) > 1:
            cases.report.shape += " below their count"
            rows = _counted(rows)
        else:
            cases.report.shape = f"`{order}` with one value on each line"
            rows = _paired(rows)
    for number, row in rows:
        if not names and (len(row) not in (2, 3) or (len(row) == 3 and not row[2].isalpha())):
            raise at_line(number, f"expected n and total, not {shown(' '.join(row))}; or {_HINT}")
        columns = cases.columns(number, names or ("n", "total", "expected")[: len(row)])
        cases.add(number, columns, row)


def _rows(text: Text, cases: CaseFile, names: list[str]) -> Iterator[Row]:
    """The values of each line. If a comment above them names the columns, fill in `names`."""
    started = False
    for number, line in numbered(text):
        if is_comment(line):
            known = [] if started else list(takewhile(field_of, re.findall(r"\w+", line)))
            if names_a_case(known):
                names[:] = known
            else:
                cases.report.pass_over(number, line, "comment")
        elif row := _split(line.partition(" #")[0]):
            started = started or bool(re.match(r"[-+]?[0-9]", cells.tidy(row[0])))
            if started:
                yield number, row
            else:
                _check_title(number, line, row)
                cases.report.pass_over(number, line, "title")


def _split(line: str) -> list[str]:
    text = line.strip(" \t,;|()")
    separator = next((mark for mark in ";|\t," if mark in text), None)
    parts = re.split(r"\t+", text) if separator == "\t" else text.split(separator)
    return [part.strip(' "') for part in parts] if text.strip('",;') else []


def _check_title(number: int, line: str, row: list[str]) -> None:
    """Refuse a line above the cases that may be a header or a broken case, and so is no title."""
    in_words = row == line.split()
    named = len(row) <= 3 and any(w.isdigit() or field_of(w) for w in row)
    if looks_like_case(line) or (len(row) > 1 and (named or (len(row) <= 3 and not in_words))):
        raise at_line(number, f"{shown(line)} is neither a case nor a known header; {_HINT}")


def _counted(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows below a first line that gives their number, as programming contests write it."""
    line, (count,) = next(rows)
    found = 0
    for row in rows:
        found += 1
        yield row
    if cells.tidy(count) != str(found):
        raise at_line(
            line,
            f"{shown(count)} is either an n without a total, "
            f"or a wrong count of the cases below it, which number {found:,}",
        )


def _paired(rows: Iterator[Row]) -> Iterator[Row]:
    """Join lines of one value into cases: n, total, and perhaps true or false."""
    first_line, case = next(rows)
    start, first_value, found = first_line, case[0], 0
    for number, row in rows:
        if len(row) > 1:
            raise at_line(number, f"it has {len(row)} values, but line {first_line} has only one")
        is_answer = len(case) == 2 and row[0].lower() in ("true", "false")
        if len(case) >= 2 and not is_answer:
            yield start, case
            case, found = [], found + 1
        if len(case) == 1:
            try:
                cells.number(row[0], "total", 0)
            except InputError as error:
                raise at_line(number, error) from None
        start, case = start if case else number, case + row
    if len(case) == 1:
        cause = f"n is {shown(case[0])}, but no total follows it"
        if found and first_value == str(found):
            cause += f"; or else line {first_line} is the number of cases, and must be removed"
        raise at_line(start, cause)
    yield start, case
