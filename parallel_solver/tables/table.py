"""The public `Table`."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex

from parallel_solver.errors import InputError, TableError, missing_package
from parallel_solver.game.position import with_used
from parallel_solver.game.question import make_question
from parallel_solver.game.result import Outcome
from parallel_solver.game.values import case_name, file_path
from parallel_solver.tables.format import TableLayout
from parallel_solver.tables.storage import InFile, Storage, new_file, write_block

if TYPE_CHECKING:
    from numpy import bool_, int16, int64, uint64
    from numpy.typing import ArrayLike, NDArray

    from parallel_solver.tables.arrays import ArrayReader
    from parallel_solver.tables.score import Evaluation


class Table:
    """Every position of one game. Get one from `Solver.table` or `Table.open`.

    It is safe to share among threads. It can be sent to joblib workers: a table in a file
    travels as its path, and one in memory as a copy. Every method raises TableError if the file is
    damaged or the table is closed.

    Attributes:
        pool, total, rule: The game.
        has_lengths: Whether `plies`, `move_plies`, `best_moves` and `evaluate` can be used.
        path, bytes: Its file, or None if it is in memory; and its size as a file.
    """

    def __init__(self, storage: Storage, length: bool = True) -> None:
        """Without `length`, any lengths that the storage has are left out."""
        self._open_storage: Storage | None = storage
        self._array_reader: ArrayReader | None = None
        self.pool, self.rule, self.total = storage.layout.game
        self.path = storage.path if isinstance(storage, InFile) else None
        self.has_lengths = length and storage.layout.lengths is not None
        self.bytes = (storage.layout if self.path else self._layout_to_save()).file_bytes

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open a table file. Damage raises TableError, here or when the damaged part is read."""
        return cls(InFile(file_path(path, "path")))

    def outcome(self, used: Iterable[SupportsIndex] = ()) -> Outcome:
        """The outcome for the player to move after `used`. Raises GameOverError."""
        wins = self.winning_moves(used)
        return Outcome.DRAW if self.total > self.pool.sum else Outcome.of(wins)

    def winning_moves(self, used: Iterable[SupportsIndex] = ()) -> tuple[int, ...]:
        """Every winning move after `used`, ascending. Raises GameOverError."""
        question = make_question(self.pool, self.total, used, self.rule)
        if self.total > self.pool.sum:
            return ()
        mask = with_used(self.pool, 0, question.used)
        return read_wins(self._storage, mask, question.remaining)

    def wins(self, masks: "ArrayLike") -> "NDArray[bool_]":
        """For each mask, whether the player to move wins. A finished position gives False.

        Bit i of a mask is set if the pool's number i+1, counted from the smallest, is used.
        `masks` may have any shape, and the result has the same. It needs NumPy.
        """
        return self._arrays("wins").wins(masks)

    def finished(self, masks: "ArrayLike") -> "NDArray[bool_]":
        """For each mask, whether the game is over. Masks are as for `wins`."""
        return self._arrays("finished").finished(masks)

    def winning_masks(self, masks: "ArrayLike") -> "NDArray[uint64]":
        """For each mask, the mask of the unused numbers that win. A finished position gives 0."""
        return self._arrays("winning_masks").winning_masks(masks)

    def plies(self, masks: "ArrayLike") -> "NDArray[int64]":
        """For each mask, the game's length under best play. A finished position gives 0.

        Raises InputError unless the table has lengths.
        """
        return self._arrays("plies", needs_lengths=True).plies(masks)

    def move_plies(self, masks: "ArrayLike") -> "NDArray[int16]":
        """For each mask and each number of the pool, the game's length after picking that number.

        The length includes that move. It is negative if the move loses, positive if it wins or
        draws, and 0 if it is no move. The numbers are the result's last axis.
        Raises InputError unless the table has lengths.
        """
        return self._arrays("move_plies", needs_lengths=True).move_plies(masks)

    def best_moves(self, masks: "ArrayLike") -> "NDArray[int64]":
        """For each mask, the number that `Solver.best_move` gives. A finished position gives 0.

        Raises InputError unless the table has lengths.
        """
        return self._arrays("best_moves", needs_lengths=True).best_moves(masks)

    def sample(
        self,
        count: SupportsIndex,
        seed: SupportsIndex = 0,
        part: Literal["train", "test"] | None = None,
    ) -> "NDArray[uint64]":
        """The masks of `count` different unfinished positions. Each depth is drawn equally often.

        A tenth of all positions belongs to the part "test", and the others to "train". That
        depends only on the mask, so the parts never meet, whatever the seeds.
        Raises InputError if there are too few positions.
        """
        self._arrays("sample")
        from parallel_solver.tables.training import sample

        return sample(self, count, seed, part)

    def evaluate(
        self, policy: Callable[["NDArray[uint64]"], "ArrayLike"], masks: "ArrayLike"
    ) -> "Evaluation":
        """Score a policy against best play. `policy(masks)` gives a number to pick for each mask.

        Raises InputError unless the table has lengths, the positions are unfinished, and the
        policy's reply has the shape of the masks.
        """
        self._arrays("evaluate", needs_lengths=True)
        from parallel_solver.tables.training import evaluate

        return evaluate(self, policy, masks)

    def count_by_depth(self) -> list[tuple[int, int]]:
        """For 0, 1, 2... numbers used: how many positions are unfinished, and how many of those
        lose. Each mask counts as a position, so copies of a number count as different."""
        from parallel_solver.tables.counting import count_by_depth

        return count_by_depth(self._storage)

    def verify(self) -> None:
        """Read the whole table, and raise TableError if a checksum is wrong."""
        layout = self._storage.layout
        for offset in layout.offsets.values():
            self._storage.read(offset, layout.stride)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table to a file. An existing file is replaced only by a complete one."""
        storage = self._storage
        layout = self._layout_to_save()
        with new_file(file_path(path, "path"), layout) as draft:
            for block, offset in storage.layout.offsets.items():
                write_block(draft.file, layout, block, storage.read(offset, layout.stride))

    def close(self) -> None:
        """Close the file, or let go of the memory."""
        if self._open_storage:
            self._open_storage.close()
        self._open_storage = self._array_reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._storage, self.has_lengths)

    def __repr__(self) -> str:
        return f"<Table of {case_name(self.pool, self.total, self.rule)}>"

    def _layout_to_save(self) -> TableLayout:
        layout = self._storage.layout
        if layout.lengths and not self.has_lengths:
            return TableLayout(layout.game, layout.low, layout.blocks)
        return layout

    def _arrays(self, method: str, needs_lengths: bool = False) -> "ArrayReader":
        """Raises an error that names the method, unless it can be used."""
        if needs_lengths and not self.has_lengths:
            raise InputError(
                f"this table has no lengths, which {method} needs: pass length=True to "
                "Solver.table, or --length to table"
            )
        if self._array_reader is None:
            try:
                from parallel_solver.tables.arrays import ArrayReader
            except ImportError:
                raise missing_package(f"Table.{method}", "numpy") from None
            self._array_reader = ArrayReader(self._storage)
        return self._array_reader

    @property
    def _storage(self) -> Storage:
        if self._open_storage is None:
            raise TableError("the table is closed")
        return self._open_storage


def read_wins(storage: Storage, mask: int, remaining: int) -> tuple[int, ...]:
    """The winning moves of an unfinished position, ascending."""
    layout = storage.layout
    data = storage.bytes_by_offset
    pool, rule, _ = layout.game
    low = layout.low
    offsets = layout.offsets
    left = mask ^ ((1 << pool.size) - 1)
    in_block = (1 << low) - 1
    wins = []
    for bit, move in layout.moves:
        if mask & bit:
            continue
        if move >= remaining:
            if rule.verdict(move, remaining):
                wins.append(move)
        elif (offset := offsets.get((child := left ^ bit) >> low)) is not None:
            index = child & in_block
            if data[offset + (index >> 3)] >> (index & 7) & 1:
                wins.append(move)
    return tuple(dict.fromkeys(wins))  # copies of a number are one move
