"""The cache as the solver uses it. Whatever goes wrong here is a warning and a miss."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from parallel_solver.cache import records
from parallel_solver.cache.location import DATABASE, FOLDER, FORMAT, newer_formats
from parallel_solver.errors import CacheWarning
from parallel_solver.game.position import Facts, Moves, Position

if TYPE_CHECKING:
    from parallel_solver.cache.database import Database

T = TypeVar("T")


class Store:
    """Solved states by position. It opens on first use, and is safe to share among threads."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._folder = directory / FOLDER
        self._database: Database | None = None
        self._inode: int | None = None
        self._readable = self._writable = True
        self._lock = threading.Lock()

    def load(self, position: Position) -> Moves:
        """All that is known of a position: from its own record, or from one a move earlier."""
        pool, mask = position.pool, position.mask
        recent = range(max(mask.bit_length() - 64, 0), mask.bit_length())
        undone = [] if position.deadline else [bit for bit in recent if mask >> bit & 1]
        parents = {position._replace(mask=mask ^ 1 << bit): pool.numbers[bit] for bit in undone}
        found = self.load_many([position, *parents])
        if any(move in found.get(parent, Moves()).wins for parent, move in parents.items()):
            return Moves(losses=position.moves)
        return found.get(position, Moves())

    def load_many(self, positions: Iterable[Position]) -> Facts:
        """The records of those positions that have one."""
        keys = {position: records.key_of(position) for position in positions}
        if not keys or not self._readable or not os.path.exists(self._folder / DATABASE):
            return {}
        values = self._guarded(lambda database: database.fetch(keys.values()), writes=False) or {}
        known = {key: records.decode(key, value) for key, value in values.items()}
        if damaged := [key.decode(errors="replace") for key, moves in known.items() if not moves]:
            _warn(
                f"ignoring {len(damaged)} damaged record(s) in the cache at {self.directory}, "
                f"such as '{damaged[0]}'"
            )
        return {position: moves for position, key in keys.items() if (moves := known.get(key))}

    def save(self, facts: Facts) -> None:
        """Merge new knowledge into the records, in one short transaction."""
        fresh = {records.key_of(at): moves for at, moves in facts.items() if any(moves)}
        if fresh and self._writable:
            self._guarded(lambda db: db.amend(fresh, lambda old: _merge(fresh, old)), writes=True)

    def close(self) -> None:
        """Close the database. It opens again when it is needed."""
        with self._lock:
            self._close()

    def _close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _guarded(self, action: Callable[["Database"], T], writes: bool) -> T | None:
        from parallel_solver.cache.database import FAULTS, is_damage

        with self._lock:
            for may_set_aside in (True, False):
                try:
                    return action(self._open())
                except FAULTS as error:
                    opened = self._database is not None
                    self._close()
                    if not (may_set_aside and is_damage(error) and self._set_aside(error)):
                        self._writable, self._readable = False, writes and opened
                        _warn(f"not saving to the cache at {self.directory}: {error}")
                        break
        return None

    def _open(self) -> "Database":
        from parallel_solver.cache.database import Database

        if self._database is None:
            if not self._folder.exists() and (newer := newer_formats(self.directory)):
                _warn(
                    f"the cache at {self.directory} has format {newer[-1]} and this release "
                    f"reads format {FORMAT}; leaving it untouched and starting one beside it"
                )
            self._folder.mkdir(parents=True, exist_ok=True)
            self._inode = self._folder.stat().st_ino
            self._database = Database(self._folder)
        return self._database

    def _set_aside(self, error: Exception) -> bool:
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        aside = self.directory / f"{FOLDER}.damaged-{stamp}"
        try:
            if self._folder.stat().st_ino == self._inode:  # else another process got there first
                self._folder.rename(aside)
                _warn(f"the cache is corrupt ({error}); moved it to {aside} and started afresh")
        except OSError as failure:
            return isinstance(failure, FileNotFoundError)
        return True


def _merge(fresh: dict[bytes, Moves], stored: dict[bytes, bytes]) -> dict[bytes, bytes]:
    changed = {}
    for key, moves in fresh.items():
        old = records.decode(key, stored[key]) if key in stored else None
        merged = moves.merged(old) if old else moves
        if merged.wins & merged.losses:
            _warn(f"the cache record '{key.decode()}' contradicts a fresh solve; replacing it")
            merged = moves
        if merged != old:
            changed[key] = records.encode(key, merged)
    return changed


def _warn(message: str) -> None:
    warnings.warn(message, CacheWarning, stacklevel=2)
