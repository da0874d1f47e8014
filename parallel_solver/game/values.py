"""Checks and notations for plain values: numbers, lists, ranges, sizes, times and words."""

import operator
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from parallel_solver.errors import InputError

MAX_DIGITS = 100
TOO_LARGE = 10**MAX_DIGITS
UNITS = "KMGT"
RANGE = r"(-?[0-9]+)(?:(?:-|\.\.)([0-9]+)(?::([0-9]+))?)?"  # 20, 1-28, 1..28 or 100-300:10

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def quoted(value: object) -> str:
    """Quote a value for an error message, and shorten it if it is long."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 80
    return short.repr(value)


def printable(text: str) -> str:
    """Text in which a control character, such as a terminal's escape, is spelled out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def require_int(value: Any, name: str, least: int | None) -> int:
    """`value` as an int. NumPy integers pass; floats, bools and strings do not."""
    number = value if type(value) is int else _as_int(value)
    if number is not None and abs(number) >= TOO_LARGE:
        raise InputError(f"{name} has more than {MAX_DIGITS} digits, which is the limit")
    if number is None or (least is not None and number < least):
        bound = "" if least is None else f" of at least {least}"
        raise InputError(f"{name} must be a whole number{bound}, not {quoted(value)}")
    return number


def _as_int(value: Any) -> int | None:
    if type(value).__name__ in ("bool", "bool_"):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def is_collection(value: Any) -> bool:
    """Whether a value has items. A NumPy array without dimensions is one number."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def require_iterable(value: Any, name: str, expected: str) -> Iterator[Any]:
    """Iterate over a collection. Text and mappings are refused."""
    if is_collection(value) and not isinstance(value, str | bytes | bytearray | Mapping):
        values: Iterator[Any] = iter(value)
        return values
    raise InputError(f"{name} must be {expected}, not {quoted(value)}")


def flag(value: Any, name: str) -> bool:
    """`value` as a bool, so that the text "false" cannot switch something on."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def file_path(value: Any, name: str) -> Path:
    """`value` as a path, in which `~` is the home folder."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} must be a path, not {quoted(value)}")
    return Path(os.path.expanduser(value))


def parse_whole(text: str, name: str, least: int | None) -> int:
    """Read a whole number that is written in plain digits.

    Raises an InputError that calls it `name`, if the text is anything else or is below `least`.
    """
    match = re.fullmatch(r"([+-]?)([0-9]+)", text.strip())
    if not match:
        return require_int(text, name, least)  # which raises
    digits = match[2].lstrip("0")[: MAX_DIGITS + 1]  # one too many is enough to refuse it
    return require_int(int(match[1] + (digits or "0")), name, least)


def parse_moves(
    texts: Iterable[str], name: str = "each used number", least: int | None = 1
) -> list[int]:
    """The numbers in texts such as `3,7`."""
    return [parse_whole(part, name, least) for part in " ".join(texts).replace(",", " ").split()]


def range_of(match: re.Match[str], name: str, least: int) -> range:
    """The numbers of a text that matches RANGE. `name` says what each of them is."""
    first, last = (parse_whole(end, name, least) for end in (match[1], match[2] or match[1]))
    if last < first:
        raise InputError(f"the range {match[0]} runs backwards, for {name}")
    return range(first, last + 1, parse_whole(match[3] or "1", f"the step in {match[0]}", 1))


def parse_bytes(value: Any) -> int:
    """Read an amount of memory: a number of bytes, or text such as 512M or 1.5GiB."""
    if not isinstance(value, str):
        return require_int(value, "memory", 1)
    match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?) ?(?:([KMGT])I?)?B?", value.strip().upper())
    size = match and int(float(match[1]) * 1024 ** (UNITS.index(match[2]) + 1 if match[2] else 0))
    if not size:
        raise InputError(f"memory must be a positive size such as 512M or 8G, not {quoted(value)}")
    return size


def format_bytes(size: float) -> str:
    """A number of bytes for people to read, such as `1.5 GiB`."""
    unit = "B"
    for prefix in UNITS + "PE":
        if size >= 1000:
            size = size / 1024
            unit = f"{prefix}iB"
    return f"{size:.3g} {unit}"


def format_seconds(seconds: float) -> str:
    """A length of time for people to read, such as `20 ms` or `3 min`."""
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def positive_seconds(value: Any, name: str) -> float:
    """`value` as a finite, positive number of seconds."""
    number = value if isinstance(value, float) else _as_int(value)
    if number is None or not 0 < number < TOO_LARGE:
        raise InputError(f"{name} must be a positive number of seconds, not {quoted(value)}")
    return float(number)


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """At least one item, in words: `3, 7 and 20`."""
    *most, last = map(str, items)
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 case` or `4,960 cases`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def case_name(pool: object, total: int, rule: str = "reach", used: Sequence[int] = ()) -> str:
    """A case in words: `pool 1-10, total 40, rule exact, after 3 and 7`."""
    name = f"pool {pool}, total {total}"
    name += "" if rule == "reach" else f", rule {rule}"
    return f"{name}, after {listed(used)}" if used else name
