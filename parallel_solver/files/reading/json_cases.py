"""JSON: an array of cases or one case after another, each an object or an [n, total] pair."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.text import HEAD, at_line, is_comment
from parallel_solver.game.values import MAX_DIGITS, shown

_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"\s*,?\s*")
_ARRAY = re.compile(r"\[\s*(?=[\[{\]])")
_WRAPPED = re.compile(r'\{\s*"\w*"\s*:\s*\[\s*(?=[\[{])')  # {"cases": [...]}


def recognises(lines: list[str]) -> bool:
    """Whether the first thing in the file is a bracket, as JSON would have it."""
    first = next((line for line in lines[:HEAD] if line.strip() and not is_comment(line)), "")
    return bool(re.match(r"\s*(\{|\[\s*([-\[\]{\"0-9]|$))", first))


def read(lines: list[str], cases: CaseFile) -> None:
    """Add each case, under the line on which it begins."""
    text = "\n".join("" if is_comment(line) else line for line in lines)
    line, counted = 1, 0
    for start, value in _values(text):
        line, counted = line + text.count("\n", counted, start), start
        if isinstance(value, dict) and "input" in value:
            inner = value.pop("input")
            value = _named(line, inner) | value
        fields = _named(line, value)
        cases.add(line, cases.columns(line, list(fields)), [_text(v) for v in fields.values()])
    cases.has_header = True


def _named(line: int, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and 2 <= len(value) <= 3:
        third = "used" if isinstance(value[-1], list) else "expected"
        names = ["pool" if isinstance(value[0], list) else "n", "total", third]
        return dict(zip(names, value, strict=False))
    raise at_line(line, f"a case is an object or an [n, total] pair, not {shown(value)}")


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each case, and where it begins. Arrays are walked by hand, to know that."""
    decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_unique)
    at, closers = _skip(_SPACE, text, 0), ""
    while at < len(text) or closers:
        opening = not closers and (_ARRAY.match(text, at) or _WRAPPED.match(text, at))
        if opening and not re.match(r"\[\s*\[[^\[\]]*\]\s*,\s*[0-9]", text[at : at + 1000]):
            at, closers = opening.end(), "]" if text[at] == "[" else "]}"
        elif closers and text.startswith(closers[0], at):
            at, closers = _skip(_BETWEEN, text, at + 1), closers[1:]
        else:
            try:
                value, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                cause = "the file ends too soon" if error.pos >= len(text) else error.msg
                raise at_line(error.lineno, f"this is not valid JSON: {cause}") from None
            except (ValueError, ArithmeticError, RecursionError) as error:
                raise at_line(text.count("\n", 0, at) + 1, error) from None
            yield at, value
            at = _skip(_BETWEEN, text, end)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError(f"an object has the same key twice: {shown([key for key, _ in pairs])}")
    return fields


def _text(value: Any) -> str:
    if isinstance(value, Decimal):
        whole = value.adjusted() < MAX_DIGITS and value == value.to_integral_value()
        return str(int(value) if whole else value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, default=float, ensure_ascii=False)
