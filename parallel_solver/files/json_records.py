"""Reads the records of a JSON array or of JSON Lines one at a time, each with its line number."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.files.text import at_line
from parallel_solver.game.values import MAX_DIGITS, shown

_LOOKAHEAD = 1000  # characters that are enough to tell a list of records from a record
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"\s*,?\s*")
_LIST_OF_RECORDS = re.compile(
    r"""(?!\[\s*\[[^\[\]]*\]\s*,\s*[0-9])  # [[2, 3], 9] is one record: a pool and a total
    (?: \[\s*(?=[\[{\]]) | \{\s*"\w*"\s*:\s*\[\s*(?=[\[{]) )  # [...] or {"cases": [...]}
    """,
    re.VERBOSE,
)


def records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each record, and the line on which it begins."""
    window = _Window(iter(lines))
    closers = ""  # the brackets that will end the list of records, while one is open
    window.skip(_SPACE)
    while window.at < len(window.text) or closers:
        if not closers and (opening := _LIST_OF_RECORDS.match(window.text, window.at)):
            closers = "]" if opening[0].startswith("[") else "]}"
            window.at = opening.end()
            continue
        if closers and window.text.startswith(closers[0], window.at):
            window.at, closers = window.at + 1, closers[1:]
        else:
            yield window.line(), window.decode()
        window.skip(_BETWEEN)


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


class _Window:
    """Some whole lines of the file as one text, and a position in that text."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.text, self.at = "", 0
        self._lines = lines
        self._line, self._counted_to = 1, 0
        self._decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_unique)

    def line(self) -> int:
        """The number of the line at the position."""
        self._line += self.text.count("\n", self._counted_to, self.at)
        self._counted_to = self.at
        return self._line

    def skip(self, pattern: re.Pattern[str]) -> None:
        """Move past the pattern, and have some text in hand after it unless the file ends."""
        while True:
            match = pattern.match(self.text, self.at)
            end = match.end() if match else self.at
            if len(self.text) - end >= _LOOKAHEAD or not self._read_more():
                self.at = end
                return

    def decode(self) -> Any:
        """Read the value at the position, and move past it."""
        while True:
            try:
                value, self.at = self._decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut_short = error.pos >= len(self.text)
                if cut_short and self._read_more():
                    continue
                self._line -= self.text.count("\n", 0, self._counted_to)
                self._counted_to, self.at = 0, min(error.pos, len(self.text.rstrip()))
                cause = "the file ends too soon" if cut_short else error.msg
                raise at_line(self.line(), f"this is not valid JSON: {cause}") from None
            except RecursionError:
                raise at_line(self.line(), "the brackets are nested too deeply") from None
            except (ValueError, ArithmeticError) as error:
                raise at_line(self.line(), error) from None
            return value

    def _read_more(self) -> bool:
        """Drop what has been read, and add lines: more of them if a long value is unfinished."""
        lines = list(islice(self._lines, 1000 + self.text.count("\n", self.at)))
        if lines:
            self.line()
            self.text = "".join([self.text[self.at :], "\n".join(lines), "\n"])
            self.at = self._counted_to = 0
        return bool(lines)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError(f"an object has the same key twice: {shown([key for key, _ in pairs])}")
    return fields
