"""JSON: an array of cases or one case after another, each an object or an [n, total] pair."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from parallel_solver.files.cells import names_a_case
from parallel_solver.files.json_records import as_cell, records
from parallel_solver.files.reading import phrases
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.lines import HEAD, is_comment
from parallel_solver.files.reading.markup import plain
from parallel_solver.files.text import Text, at_line
from parallel_solver.game.values import shown

# A statement may begin with a bracket too, as in `[464. Can I Win](...)`.
_START = re.compile(r'\s*+(\{\s*+(["}]|$)|\[\s*+([\[\]{"]|$|[-0-9.eE+]++\s*+(,|$|\]\s*+$)))')


def recognises(text: Text) -> bool:
    """Whether the file begins as JSON does."""
    lines = (line for line in islice(text, HEAD) if line.strip() and not is_comment(line))
    return _START.match(next(lines, "")) is not None


def read(text: Text, cases: CaseFile) -> None:
    """Add each case, under the line on which it begins."""
    cases.report.shape, cases.has_header = "JSON", True
    for line, value in records(_without_comments(text, cases)):
        fields = _named(line, value)
        if "input" in fields and not names_a_case(list(fields)):
            inner = _named(line, fields.pop("input"))
            for name in inner.keys() & fields.keys():
                if inner[name] != fields[name]:
                    both = f"{shown(inner[name])} in `input` and {shown(fields[name])} beside it"
                    raise at_line(line, f"{name} is given twice: {both}")
            fields = inner | fields
        cases.add_named(line, {name: as_cell(cell) for name, cell in fields.items()})


def _without_comments(text: Text, cases: CaseFile) -> Iterator[str]:
    for number, line in enumerate(text, 1):
        if is_comment(line):
            cases.report.pass_over(number, line, "comment")
            yield ""
        else:
            yield line


def _named(line: int, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and 2 <= len(value) <= 3:
        third = "used" if isinstance(value[-1], list) else "expected"
        names = ["pool" if isinstance(value[0], list) else "n", "total", third]
        return dict(zip(names, value, strict=False))
    if isinstance(value, str):
        found = phrases.parse(line, f"input: {plain(' '.join(value.split()))}")
        if len(found) == 1 and found[0].is_case:
            return found[0].fields | {a.label or "expected": a.word for a in found[0].answers}
    raise at_line(line, f"a case is an object or an [n, total] pair, not {shown(value)}")
