"""What step 1 gives for a file of any shape: rows of named cells, and text that is left over."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, Literal, NamedTuple, Protocol

from parallel_solver.files.cells import as_cell

BLOCK_ROWS = 256  # more would keep the garbage collector busy

Kind = Literal["title", "comment", "prose", "explanation", "code", "remark", "repeated header"]
NamedRow = tuple[int, dict[str, Any]]  # the line on which it begins, and its values by name


class PassOver(Protocol):
    """Takes a line that is no row. It raises InputError if that line matters."""

    def __call__(self, line: int, text: str, kind: Kind, lacks_claim: bool = False) -> None:
        """With `lacks_claim`, the text stands beside a case that has no claim."""


class Block(NamedTuple):
    """Consecutive rows that have the same names. Each list has one item for each row."""

    line: int  # on which the names stand
    names: tuple[str, ...]
    lines: list[int]
    rows: list[list[str]]
    values: Sequence[Sequence[Any]]  # the same cells, with the types that they have in JSON


class Shape(NamedTuple):
    """How a file is read."""

    name: str
    blocks: Iterator[Block]
    has_header: bool = False  # if so, the user chose the names, and there need be no rows


def blocks_of(named_rows: Iterable[NamedRow]) -> Iterator[Block]:
    """Gather rows that each name their own values."""
    for names, alike in groupby(named_rows, lambda row: tuple(row[1])):
        while some := list(islice(alike, BLOCK_ROWS)):
            values = [list(named.values()) for _, named in some]
            rows = [list(map(as_cell, row)) for row in values]
            yield Block(some[0][0], names, [line for line, _ in some], rows, values)
