"""The numbers that a game is played with, and the notation for them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, groupby, islice
from typing import Any, Final, Self, SupportsIndex

from parallel_solver.errors import InputError
from parallel_solver.game.values import (
    RANGE,
    is_collection,
    parse_whole,
    quoted,
    range_of,
    require_int,
    require_iterable,
)

MAX_POOL_SIZE = 4096  # for a pool other than 1..n
MAX_VALUE = 10**9
MAX_LISTED = 1_000_000  # the longest list of numbers that is accepted or returned

_ITEM = rf"{RANGE}(?:[xX]([0-9]+))?"


class Pool:
    """1..n of any size, or up to 4,096 positive integers that may repeat. It cannot be changed.

    Give n, a collection of numbers, or text as for `parse`. Anything else raises InputError.

    Attributes:
        numbers: All of them, ascending.
        size, sum: How many there are, and their sum.
        standard: Whether it is 1..n.
        text: Its shortest notation, which `parse` reads.

    >>> pool = Pool.parse("1-3x2")
    >>> pool.numbers, pool.size, pool.sum
    ((1, 1, 2, 2, 3, 3), 6, 12)
    >>> Pool([3, 1, 2]) == Pool(3) == Pool.parse("1-3")
    True
    """

    __slots__ = ("numbers", "size", "standard", "sum", "text")

    def __init__(self, numbers: int | Iterable[int] | str) -> None:
        ascending = _ascending(_parse(numbers) if isinstance(numbers, str) else numbers)
        self.numbers: Final = ascending
        self.standard: Final = isinstance(ascending, range)  # 1..n, however it was given
        self.size: Final = ascending[-1] if self.standard else len(ascending)
        self.sum: Final = self.size * (self.size + 1) // 2 if self.standard else sum(ascending)
        self.text: Final = str(self.size) if self.standard else _notation(ascending)

    def __setattr__(self, name: str, value: object) -> None:
        """Each attribute is set only once, since all who ask for a pool may share it."""
        if hasattr(self, name):
            raise AttributeError(f"a Pool cannot be changed, so its {name} cannot be set")
        super().__setattr__(name, value)

    @classmethod
    def of(cls, value: Any) -> Self:
        """`value` itself if it is a pool, or else the pool that it describes."""
        if type(value) is int:
            return cls._standard(value)
        return value if isinstance(value, cls) else cls(value)

    @classmethod
    @lru_cache(maxsize=256)
    def _standard(cls, n: int) -> Self:
        return cls(n)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the notation: `20` for 1..20, or a list such as `2,3,5,7`, `10-20`, `10..20`,
        `1-19:2` or `1-6x4`. A list may stand in square brackets. Raises InputError."""
        return cls(_parse(text))

    def unused(self, used: Iterable[int], descending: bool = False) -> Iterator[int]:
        """The numbers that are left once `used` are picked, ascending unless `descending`."""
        numbers = reversed(self.numbers) if descending else self.numbers
        if self.standard:
            return filterfalse(set(used).__contains__, numbers)
        left = Counter(numbers)
        left.subtract(used)
        return left.elements()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Pool.parse({self.text!r})"

    def __str__(self) -> str:
        return f"1-{self.size}" if self.standard and self.size > 1 else self.text


# What the library takes for a pool, for the pools of a sweep, and for their totals.
Integers = SupportsIndex | Iterable[SupportsIndex]
PoolLike = Integers | Pool | str
PoolsLike = SupportsIndex | Pool | Iterable[PoolLike]
TotalsLike = Integers | Callable[[Pool], Integers]


def _parse(text: str) -> int | list[int]:
    if re.fullmatch(r"[+-]?[0-9]+(\.[0-9]*)?", text.strip()):
        return parse_whole(text, "n", 1)
    in_brackets = re.fullmatch(r"\[(.*)\]", text.strip(), re.DOTALL)
    items = (in_brackets[1] if in_brackets else text).split(",")
    runs = [_parse_item(item.strip(), text) for item in items]
    size = sum(((run[-1] - run[0]) // run.step + 1) * copies for run, copies in runs)
    if runs == [(range(1, size + 1), 1)]:
        return size
    if size > MAX_POOL_SIZE:
        raise _too_many(f"the pool {quoted(text)} has {size:,} numbers")
    return [number for run, copies in runs for number in [*run] * copies]


def _ascending(value: Any) -> range | tuple[int, ...]:
    if isinstance(value, range) and value and value.start == value.step == 1:
        value = value[-1]
    if not is_collection(value):
        return range(1, require_int(value, "n", 1) + 1)
    listed = islice(require_iterable(value, "a pool", "a list of whole numbers"), MAX_LISTED + 1)
    numbers = sorted(require_int(number, "each number of a pool", 1) for number in listed)
    if not numbers:
        raise InputError("a pool needs at least one number, and this one is empty")
    if len(numbers) > MAX_LISTED:
        raise _too_many(f"the pool has more than {MAX_LISTED:,} numbers")
    if numbers == list(range(1, len(numbers) + 1)):
        return range(1, len(numbers) + 1)
    if len(numbers) > MAX_POOL_SIZE:
        raise _too_many(f"the pool has {len(numbers):,} numbers")
    if numbers[-1] > MAX_VALUE:
        raise InputError(f"the pool holds {numbers[-1]}, and the limit is {MAX_VALUE:,}")
    return tuple(numbers)


def _too_many(finding: str) -> InputError:
    return InputError(f"{finding}; the limit for a pool other than 1..n is {MAX_POOL_SIZE:,}")


def _parse_item(item: str, text: str) -> tuple[range, int]:
    match = re.fullmatch(_ITEM, item)
    if not match:
        raise InputError(
            f"cannot read {quoted(item)} in the pool {quoted(text)}; "
            "write n, or a list such as 2,3,5,7 or 10-20 or 1-19:2 or 1-6x4"
        )
    numbers = range_of(match, f"each number of the pool {quoted(text)}", 1)
    return numbers, parse_whole(match[4] or "1", f"the number of copies in {item}", 1)


def _notation(numbers: Iterable[int]) -> str:
    text = ",".join(_runs(numbers))
    return f"{text}x1" if text.isdigit() else text  # a lone number would mean 1..n


def _runs(numbers: Iterable[int]) -> Iterator[str]:
    counted = enumerate((value, len(list(same))) for value, same in groupby(numbers))
    for (_, copies), run in groupby(counted, lambda item: (item[1][0] - item[0], item[1][1])):
        values = [value for _, (value, _) in run]
        suffix = f"x{copies}" if copies > 1 else ""
        if len(values) > 2:
            yield f"{values[0]}-{values[-1]}{suffix}"
        else:
            yield from (f"{value}{suffix}" for value in values)
