"""Bare numbers: `n total` on each line, or n and total on a line each."""

import re
from collections.abc import Iterator
from itertools import takewhile

from parallel_solver.errors import InputError
from parallel_solver.files.reading import cells
from parallel_solver.files.reading.entries import CaseFile, is_header
from parallel_solver.files.reading.text import at_line, check_lengths, is_comment, looks_like_case
from parallel_solver.game.values import shown

_HINT = "name the columns in a header, such as n,total,expected"

Row = tuple[int, list[str]]


def recognises(lines: list[str]) -> bool:
    """Any file that is of no other shape."""
    return True


def read(lines: list[str], cases: CaseFile) -> None:
    """Add each pair. A comment above the first may name the columns: `# total n`."""
    check_lengths(lines)
    names: list[str] = []
    rows: list[Row] = []
    for number, line in enumerate(lines, 1):
        if is_comment(line):
            known = list(takewhile(cells.field_of, re.findall(r"\w+", line)))
            if not rows and is_header(known):
                names = known
        elif row := _split(line.partition(" #")[0]):
            if rows or re.match(r"[-+]?[0-9]", cells.tidy(row[0])):
                rows.append((number, row))
            else:
                _check_title(number, line, row)
                cases.titles.append(number)
    if rows and len(rows[0][1]) == 1:
        rows = list(_paired(rows))
    for number, row in rows:
        if not names and (len(row) not in (2, 3) or (len(row) == 3 and not row[2].isalpha())):
            raise at_line(number, f"expected n and total, not {shown(' '.join(row))}; or {_HINT}")
        cases.add(
            number, cases.columns(number, names or ["n", "total", "expected"][: len(row)]), row
        )


def _split(line: str) -> list[str]:
    text = line.strip(" \t,;|()")
    separator = next((mark for mark in ";|\t," if mark in text), None)
    parts = re.split(r"\t+", text) if separator == "\t" else text.split(separator)
    return [part.strip(' "') for part in parts] if text.strip('",;') else []


def _check_title(number: int, line: str, row: list[str]) -> None:
    """A line above the cases is a title, unless it may be a header or a broken case."""
    in_words = row == line.split()
    named = len(row) <= 3 and any(w.isdigit() or cells.field_of(w) for w in row)
    if looks_like_case(line) or (len(row) > 1 and (named or (len(row) <= 3 and not in_words))):
        raise at_line(number, f"{shown(line)} is neither a case nor a known header; {_HINT}")


def _paired(rows: list[Row]) -> Iterator[Row]:
    """Join lines of one value into cases: n, total, and perhaps true or false."""
    start, case = 0, list[str]()
    for number, row in rows:
        if len(row) > 1:
            raise at_line(number, f"it has {len(row)} values, but line {rows[0][0]} has only one")
        is_answer = len(case) == 2 and row[0].lower() in ("true", "false")
        if len(case) >= 2 and not is_answer:
            yield start, case
            case = []
        if len(case) == 1:
            try:
                cells.number(row[0], "total", 0)
            except InputError as error:
                raise at_line(number, error) from None
        start, case = start if case else number, case + row
    if len(case) == 1:
        raise at_line(start, f"n is {shown(case[0])}, but no total follows it")
    yield start, case
