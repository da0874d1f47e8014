"""Sets of whole numbers that may be too large to list: the values of --n and --total."""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any, Self

from parallel_solver.errors import InputError
from parallel_solver.game.values import (
    RANGE,
    is_collection,
    quoted,
    range_of,
    require_int,
    require_iterable,
)

MAX_CASES = 100_000_000
MAX_LISTED = 10_000_000  # numbers that are given one by one


def too_many(what: str) -> InputError:
    """The refusal of a sweep that is past the limit."""
    return InputError(f"{what} more than {MAX_CASES:,} cases, which is the limit for one sweep")


class Numbers:
    """A set of whole numbers, which iterates in ascending order.

    >>> list(Numbers.parse("8,20-26:3,1-2,8", "n", 1))
    [1, 2, 8, 20, 23, 26]
    """

    def __init__(self, parts: Sequence[Sequence[int]], name: str) -> None:
        self._parts = parts
        try:
            self._count = sum(map(len, parts))
        except OverflowError:
            self._count = MAX_CASES + 1
        if self._count > MAX_CASES:
            raise too_many(f"the values of {name} make")
        if len(parts) > 1:
            self._count = sum(map(_count_distinct, _overlapping(parts)))

    @classmethod
    def of(cls, value: Any, name: str, least: int) -> Self:
        """The set of a number, a range or any other collection. The rest is as for `parse`."""
        if isinstance(value, cls):
            return value
        if isinstance(value, range):
            ascending = value if value.step > 0 else value[::-1]
            for end in (*ascending[:1], *ascending[-1:]):
                require_int(end, name, least)
            return cls([ascending], name)
        if isinstance(value, str) or not is_collection(value):
            value = [value]
        return cls([sorted({require_int(v, name, least) for v in as_list(value, name)})], name)

    @classmethod
    def parse(cls, text: str, name: str, least: int) -> Self:
        """Read text such as `20`, `1-28`, `100-300:10` or `8,12,20-24`.

        Raises an InputError that calls the numbers `name`, if one is unreadable or below `least`.
        """
        return cls([parse_range(part, name, least) for part in split_list(text)], name)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        if len(self._parts) == 1:
            return iter(self._parts[0])
        return _merged(self._parts)


def _merged(parts: Sequence[Sequence[int]]) -> Iterator[int]:
    return (number for number, _ in groupby(heapq.merge(*parts)))


def _overlapping(parts: Sequence[Sequence[int]]) -> list[list[Sequence[int]]]:
    """Group the parts so that no number can be in two groups."""
    groups: list[list[Sequence[int]]] = []
    end = 0
    for part in sorted(filter(None, parts), key=lambda part: part[0]):
        if not groups or part[0] > end:
            groups.append([])
        groups[-1].append(part)
        end = max(end, part[-1])
    return groups


def _count_distinct(group: list[Sequence[int]]) -> int:
    """Count without walking through the numbers, so that too large a sweep is refused at once."""
    if len(group) == 1:
        return len(group[0])
    ranges = [part for part in group if isinstance(part, range)]
    start = group[0][0]
    span = max(part[-1] for part in group) - group[0][0] + 1
    if len(ranges) < len(group) or span > 2 * MAX_CASES:
        return sum(1 for _ in _merged(group))
    present = bytearray(span)
    for part in ranges:
        present[part.start - start : part[-1] + 1 - start : part.step] = b"\1" * len(part)
    return present.count(1)


def as_list(value: Any, name: str) -> list[Any]:
    """A collection as a list, refusing an endless one."""
    listed = list(
        islice(require_iterable(value, name, "a collection of whole numbers"), MAX_LISTED + 1)
    )
    if len(listed) > MAX_LISTED:
        raise InputError(f"{name} lists more than {MAX_LISTED:,} values; give a range instead")
    return listed


def split_list(text: str) -> list[str]:
    """The parts between commas. Raises InputError for a comma that separates thousands."""
    if grouped := re.search(r"(?<![0-9])[1-9][0-9]{0,2}(,0[0-9]{2})+(?![0-9])", text):
        raise InputError(
            f"{grouped[0]} would be a list of several numbers; write one number in plain digits"
        )
    return [part.strip() for part in text.split(",")]


def parse_range(text: str, name: str, least: int) -> range:
    """Read a number or one range, such as 100-300:10."""
    match = re.fullmatch(RANGE, text)
    if not match:
        raise InputError(
            f"cannot read {quoted(text)} as a range of {name}; "
            "write 20, 1-28, 100-300:10 or 8,12,20-24"
        )
    return range_of(match, name, least)
