"""The cache as the solver uses it. Whatever goes wrong here is a warning and a miss."""

import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from parallel_solver.cache import records
from parallel_solver.cache.location import DATABASE, FOLDER, FORMAT, newer_formats
from parallel_solver.errors import CacheWarning
from parallel_solver.game.pool import Pool
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.rule import Rule

if TYPE_CHECKING:
    from parallel_solver.cache.database import Reader, Writer

T = TypeVar("T")
Records = dict[Position, Verdicts]

WRITE_INTERVAL = 0.05  # seconds; records that come faster are written together
CHEAP_WAIT = 1.0  # seconds for which records of cheap positions may stay unwritten
BRIEF_WAIT = 0.5  # seconds for another process's lock; the records are then kept for later
LAST_WAIT = 30.0  # the same on closing, when there is no later
MOST_PARENTS = 64  # positions a move earlier that are looked up


class Store:
    """Solved states by position, in memory. A sweep's worker sends them back to its parent."""

    def __init__(self, records: Records | None = None, enabled: bool = True) -> None:
        self.enabled = enabled
        self.directory: Path | None = None
        self.records = records or {}

    def stores(self, position: Position) -> bool:
        """Whether such a position is stored. With reuse, solving is as quick as reading."""
        return self.enabled and not position.rule.reuses

    def load(self, position: Position) -> Verdicts:
        """All that is known about a position's moves, as a new dict."""
        return dict(self.records.get(position, ()))

    def save(self, position: Position, verdicts: Verdicts) -> None:
        """Add to what is known about a position."""
        if verdicts and self.stores(position):
            self.records.setdefault(position, {}).update(verdicts)

    def save_all(self, records: Records) -> None:
        """Add the records of another store, and flush."""
        for position, verdicts in records.items():
            self.save(position, verdicts)
        self.flush()

    def flush(self) -> None:
        """Make what was saved survive a kill."""

    def flush_costly(self) -> None:
        """Flush, unless all unwritten records are cheap and recent. They go with later ones."""

    def drop_cheap(self, game: tuple[Pool, Rule, int]) -> None:
        """Forget the unwritten records of one game's cheap positions."""

    def close(self) -> None:
        """Flush, and let go of files."""


class DiskStore(Store):
    """Solved states in diskcache. `records` holds those that are not written yet.

    It opens on first use, and is safe to share among threads.
    """

    def __init__(self, directory: Path, timeout: float | None = None) -> None:
        super().__init__()
        self.directory: Path = directory
        self._folder = directory / FOLDER
        self._file = str(self._folder / DATABASE)
        self._last_wait = min(timeout or LAST_WAIT, LAST_WAIT)
        self._reader: Reader | None = None
        self._writer: Writer | None = None
        self._inode: int | None = None
        self._readable = True
        self._next_write = self._cheap_until = 0.0
        self._lock = threading.RLock()
        _stores.add(self)

    def load(self, position: Position) -> Verdicts:
        """The position's own record. If a winning move leads here, every move here loses."""
        if position.rule.reuses:
            return {}
        with self._lock:
            readable = self._readable and self._exists()
            stored = self._guarded(self._read, position) if readable else None
            return (stored or {}) | self.records.get(position, {})

    def save(self, position: Position, verdicts: Verdicts) -> None:
        with self._lock:
            now = time.monotonic()
            if not self.records:
                self._cheap_until = now + CHEAP_WAIT
            if not position.is_cheap:
                self._cheap_until = 0
            super().save(position, verdicts)
            if now > self._next_write:
                self.flush_costly()

    def flush_costly(self) -> None:
        if self.records and time.monotonic() > self._cheap_until:
            self.flush()

    def drop_cheap(self, game: tuple[Pool, Rule, int]) -> None:
        with self._lock:
            self.records = {
                at: known
                for at, known in self.records.items()
                if not at.is_cheap or at.game != game
            }

    def flush(self, wait: float = BRIEF_WAIT) -> None:
        with self._lock:
            if self.records:
                self._guarded(self._write, wait)
                # If records are left, another process holds the lock, so leave it in peace.
                pause = 10 * BRIEF_WAIT if self.records else WRITE_INTERVAL
                self._next_write = time.monotonic() + pause

    def close(self) -> None:
        with self._lock:
            self.flush(self._last_wait)
            self.flush(0)  # in case the first attempt found the database corrupt and set it aside
            if self.records:
                _warn(
                    f"not saving to the cache at {self.directory}: another process holds its lock"
                )
                self.records.clear()
            self._disconnect()

    def _exists(self) -> bool:
        """Whether there is a database. If it was removed or replaced, let go of the old one."""
        try:
            inode = os.stat(self._file).st_ino
        except OSError:
            inode = None
        if inode != self._inode:
            self._disconnect()
            self._inode = inode
        return inode is not None

    def _disconnect(self) -> None:
        for connection in self._reader, self._writer:
            if connection:
                connection.close()
        self._reader = self._writer = None

    def _read(self, position: Position) -> Verdicts:
        verdicts = self._record(position)
        if position.deadline or not position.mask or position.is_answered_by(verdicts, True):
            return verdicts
        pool, mask = position.pool, position.mask
        for bit in range(max(mask.bit_length() - MOST_PARENTS, 0), mask.bit_length()):
            parent = mask >> bit & 1 and position._replace(mask=mask ^ 1 << bit)
            if parent and self._record(parent).get(pool.numbers[bit]):
                return dict.fromkeys(position.moves, False)
        return verdicts

    def _record(self, position: Position) -> Verdicts:
        if not self._reader:
            from parallel_solver.cache.database import Reader

            self._reader = Reader(self._folder)
        key = records.key_of(position)
        value = self._reader.get(key)
        verdicts = {} if value is None else records.decode(key, value)
        if verdicts is None:
            _warn(f"ignoring the damaged record '{key.decode()}' in the cache at {self.directory}")
        return verdicts or {}

    def _write(self, wait: float) -> None:
        from parallel_solver.cache.database import LockedError, Writer

        if not self._exists() and (newer := newer_formats(self.directory)):
            _warn(
                f"the cache at {self.directory} has format {newer[-1]} and this release "
                f"reads format {FORMAT}; leaving it untouched and starting one beside it"
            )
        try:
            if not self._writer:
                self._writer = Writer(self._folder, wait)
                self._inode = os.stat(self._file).st_ino
            with self._writer.transaction(wait) as cache:
                for position, verdicts in self.records.items():
                    key = records.key_of(position)
                    try:
                        records.merge(cache, key, verdicts)
                    except ValueError:
                        _warn(
                            f"replacing the record '{key.decode()}': a fresh solve contradicts it"
                        )
                        cache.set(key, records.encode(key, verdicts))
        except LockedError:
            return
        finally:
            if self._writer:  # diskcache's connection can be closed only by its own thread
                self._writer.close()
        self.records.clear()

    def _guarded(self, action: Callable[..., T], argument: object) -> T | None:
        """Read or write. A corrupt database is set aside, and after other faults writing ends."""
        try:
            return action(argument)
        except Exception as error:
            from parallel_solver.cache.database import FAULTS, explain, is_corrupt

            if not isinstance(error, FAULTS):
                raise
            self._disconnect()
            if not (is_corrupt(self._folder, error) and self._set_aside(error)):
                if self.enabled:
                    _warn(f"not saving to the cache at {self.directory}: {explain(error)}")
                self.enabled = False
                if action == self._read:  # after a failed write, reading still goes on
                    self._readable = False
                self.records.clear()
            return None

    def _set_aside(self, error: Exception) -> bool:
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        aside = self.directory / f"{FOLDER}.damaged-{stamp}"
        try:
            if os.stat(self._file).st_ino == self._inode:  # else another process got there first
                self._folder.rename(aside)
                _warn(f"the cache is corrupt ({error}); moved it to {aside} and started afresh")
        except OSError as failure:
            return isinstance(failure, FileNotFoundError)
        return True


def _warn(message: str) -> None:
    warnings.warn(message, CacheWarning, stacklevel=2)


_stores: "weakref.WeakSet[DiskStore]" = weakref.WeakSet()
_paused: list[DiskStore] = []


def _disconnect_all() -> None:
    """SQLite loses writes, or corrupts the database, if a connection is open across a fork."""
    for store in list(_stores):
        store._lock.acquire()
        _paused.append(store)
        store._disconnect()


def _resume_all() -> None:
    while _paused:
        _paused.pop()._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_disconnect_all, after_in_parent=_resume_all, after_in_child=_resume_all
    )
