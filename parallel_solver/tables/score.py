"""What `Table.evaluate` says of a policy."""

from typing import NamedTuple


class Score(NamedTuple):
    """How a policy played in some positions.

    Attributes:
        depth: How many numbers are used in them, or None for all depths together.
        positions, winnable: How many there are, and how many the player to move could win.
        wins_kept: In how many of those the policy picked a winning move.
        illegal_moves: How often it picked a number that is used, or is not in the pool.
        plies_lost: By how much its winning moves win later than the best, and its moves in lost
            positions lose sooner. An illegal move, or one that throws a win away, adds nothing.
    """

    depth: int | None
    positions: int
    winnable: int
    wins_kept: int
    illegal_moves: int
    plies_lost: int


class Evaluation(tuple[Score, ...]):
    """A Score for each depth that has positions, ascending. It suits `pandas.DataFrame`."""

    __slots__ = ()

    @property
    def overall(self) -> Score:
        """The Score of all depths together."""
        return Score(None, *(sum(getattr(s, name) for s in self) for name in Score._fields[1:]))

    def __repr__(self) -> str:
        rows = [Score._fields, *self, ("all", *self.overall[1:])]
        widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(f"{cell:>{width}}" for cell, width in zip(row, widths, strict=True))
            for row in rows
        )
