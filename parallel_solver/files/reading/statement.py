"""Cases as a problem statement gives them: `Input: maxChoosableInteger = 10, desiredTotal = 11`."""

import re

from parallel_solver.files.reading import cells
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.text import (
    HEAD,
    at_line,
    check_lengths,
    is_comment,
    looks_like_case,
)
from parallel_solver.game.values import shown

_NAME = re.compile(r"(?:^|[,;]\s*|\s)([A-Za-z]\w*(?: output| total)?)\s*[=:]\s*", re.IGNORECASE)
_LABEL = re.compile(r"(?:(?:example|case|test)\s*[0-9]*\b\s*:?\s*)?(?:input\b\s*:?\s*)?", re.I)


def recognises(lines: list[str]) -> bool:
    """Whether a line near the top gives n by name."""
    assignments = (_assignments(line[:1000]) for line in lines[:HEAD] if not is_comment(line))
    return any(field in ("n", "pool") for found in assignments for field, _ in found)


def read(lines: list[str], cases: CaseFile) -> None:
    """Add each case. It ends where a name that it already has comes again."""
    check_lengths(lines)
    case: dict[str, str] = {}
    start, explaining = 0, False
    for number, line in enumerate(lines, 1):
        text = _unlabelled(line)
        labelled = text != line.replace("*", "").strip()
        if not text or is_comment(line):
            explaining = explaining and not labelled
            continue
        found = _assignments(line)
        explaining = text.lower().startswith("explanation") or (
            explaining and not labelled and not found
        )
        if not found and (looks_like_case(text) or ((case or cases.entries) and not explaining)):
            raise at_line(number, f"expected n and total as `name = value`, not {shown(text)}")
        if not found and not explaining:
            cases.titles.append(number)
        for name, value in found:
            if name in case and name != "expected":
                _add(cases, start, case)
                case = {}
            elif name in case:
                raise at_line(number, "this is a second expected answer for one case")
            start, case[name] = start if case else number, value
            if not value and name != "used" and number < len(lines):
                case[name], lines[number] = lines[number], ""  # the value is on the next line
    if case:
        _add(cases, start, case)


def _add(cases: CaseFile, line: int, case: dict[str, str]) -> None:
    cases.add(line, cases.columns(line, list(case)), list(case.values()))


def _unlabelled(line: str) -> str:
    return _LABEL.sub("", line.replace("*", "").strip(), count=1)


def _assignments(line: str) -> list[tuple[str, str]]:
    """The fields and values of a line that consists of them, or else nothing."""
    before, *parts = _NAME.split(_unlabelled(line))
    fields = [cells.field_of(name) for name in parts[::2]]
    if before or not all(fields):
        return []
    return [(str(f), value.strip(" ,;`")) for f, value in zip(fields, parts[1::2], strict=True)]
