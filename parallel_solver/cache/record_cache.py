"""The cache as the solver uses it. Whatever goes wrong here is a warning and a miss."""

import math
import os
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from parallel_solver.cache import records
from parallel_solver.cache.database import FAULTS, Database, LockedError, explain, when_unlocked
from parallel_solver.errors import CacheWarning
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.result import Answer, Miss

FLUSH_INTERVAL = 0.25  # seconds; records that come faster are written together
LOCK_WAIT = 0.5  # seconds for another process's lock; the records are then kept for later
MOST_PARENTS = 64  # positions a move earlier that are looked up


class Collector:
    """Takes the place of the cache in a sweep's worker, which sends its records to the parent."""

    def __init__(self) -> None:
        self.records: dict[Position, Verdicts] = {}

    def load(self, positions: list[Position]) -> list[Verdicts]:
        return [self.records.get(position, {}) for position in positions]

    def save(self, position: Position, verdicts: Verdicts) -> None:
        self.records.setdefault(position, {}).update(verdicts)


class RecordCache:
    """Solved states in diskcache, and a buffer of those that are not written yet.

    Threads may share it.
    """

    def __init__(self, directory: Path) -> None:
        self.directory, self._database = directory, Database(directory)
        self._lock, self._owner = self._database.lock, os.getpid()
        self._buffer: dict[bytes, Verdicts] = {}
        self._flush_at = math.inf
        self._is_locked_out = self._is_failing = False  # as the last write found

    def read(self, misses: list[Miss]) -> list[Answer | Miss]:
        """For each miss, the answer if enough is stored, and otherwise the miss with what is."""
        found: list[Answer | Miss] = []
        for miss, verdicts in zip(misses, self.load([m.position for m in misses]), strict=True):
            if not verdicts:
                found.append(miss)
            elif miss.position.is_answered_by(verdicts, miss.question.all_moves):
                found.append(Answer.of(verdicts, "cache"))
            else:
                found.append(miss._replace(verdicts=verdicts))
        return found

    def load(self, positions: list[Position]) -> list[Verdicts]:
        """For each position, the verdicts that are stored."""
        with self._lock:
            try:
                return self._load_patiently(positions)
            except FAULTS as error:
                if not self._set_aside(error):
                    self._warn_once(explain(error))
                return self._load(positions, from_disk=False)

    def save(self, position: Position, verdicts: Verdicts) -> None:
        """Add to what is known about a position. It is written by the next flush."""
        if verdicts:
            key = records.key_of(position)
            with self._lock:
                if not self._buffer:
                    self._flush_at = time.monotonic() + FLUSH_INTERVAL
                self._buffer.setdefault(key, {}).update(verdicts)
            self.flush_if_due()

    def flush_if_due(self) -> None:
        """Flush if the oldest record in the buffer has waited long enough."""
        if time.monotonic() > self._flush_at:
            self.flush(lock_wait=0)

    def flush(self, lock_wait: float = LOCK_WAIT) -> bool:
        """Make what was saved survive a kill, and say whether that succeeded.

        Once a wait for another process's lock has been in vain, later flushes do not wait.
        """
        try:
            return when_unlocked(self._flush, 0 if self._is_locked_out else lock_wait)
        except LockedError:
            self._is_locked_out |= lock_wait > 0
            return False

    def close(self, lock_wait: float = LOCK_WAIT) -> None:
        """Flush, and let go of the files."""
        if os.getpid() != self._owner:  # a forked child's copy: the records are its parent's
            return
        try:
            when_unlocked(self._flush, lock_wait)
        except LockedError as error:
            self._give_up(str(error))
        with self._lock:
            self._database.close()

    def _flush(self) -> bool:
        """Raises LockedError. After any other fault it tries once more, as the database may just
        have been replaced."""
        with self._lock:
            for is_last_try in False, True:
                try:
                    if self._buffer:
                        self._write()
                except LockedError:
                    self._flush_at = time.monotonic() + FLUSH_INTERVAL
                    raise
                except FAULTS as error:
                    if not self._set_aside(error) and is_last_try:
                        self._give_up(explain(error))
            return not self._buffer and not self._is_failing

    def _load_patiently(self, positions: list[Position]) -> list[Verdicts]:
        """A reader that may not write cannot take part in all of SQLite's locking. So it can meet
        a write that is half done, and tries again after any fault."""
        give_up = time.monotonic() + (0 if self._is_failing else LOCK_WAIT)
        while True:
            try:
                return self._load(positions, self._database.exists())
            except FAULTS:
                if self._database.is_writable() or time.monotonic() >= give_up:
                    raise
            self._database.close()
            time.sleep(0.01)

    def _load(self, positions: list[Position], from_disk: bool) -> list[Verdicts]:
        """A position needs no record if a winning move leads to it: then all its moves lose."""
        if not (from_disk or self._buffer):
            return [{} for _ in positions]
        found = self._records(positions, from_disk)
        parents = [
            (at, parent, move)
            for at, position in enumerate(positions)
            if position.mask and not position.is_answered_by(found[at], all_moves=True)
            for parent, move in _parents(position)
        ]
        of_parents = self._records([parent for _, parent, _ in parents], from_disk)
        for (at, _, move), verdicts in zip(parents, of_parents, strict=True):
            if verdicts.get(move):
                found[at] = dict.fromkeys(positions[at].moves, False)
        return found

    def _records(self, positions: list[Position], from_disk: bool) -> list[Verdicts]:
        keys = [records.key_of(position) for position in positions]
        values = self._database.get(keys) if from_disk else {}
        found = []
        for key in keys:
            verdicts = records.decode(key, values[key]) if key in values else {}
            if verdicts is None:
                where = f"in the cache at {self.directory}"
                _warn(f"ignoring the damaged record '{key.decode()}' {where}")
                verdicts = {}
            found.append(verdicts | self._buffer[key] if key in self._buffer else verdicts)
        return found

    def _write(self) -> None:
        if not self._database.exists() and (newer := self._database.newer_formats()):
            _warn(
                f"the cache at {self.directory} has format {newer[-1]} and this release "
                f"reads format {records.FORMAT}; leaving it untouched and starting one beside it"
            )
        self._database.write(self._merge_buffer)
        self._buffer.clear()
        self._flush_at, self._is_locked_out, self._is_failing = math.inf, False, False

    def _merge_buffer(self, cache: Any) -> None:
        for key, verdicts in self._buffer.items():
            try:
                records.merge(cache, key, verdicts)
            except ValueError:
                _warn(f"replacing the record '{key.decode()}': a fresh solve contradicts it")
                cache.set(key, records.encode(key, verdicts))

    def _set_aside(self, error: Exception) -> bool:
        """If the error came from damage, move the database away. True if it did."""
        with suppress(OSError):
            if aside := self._database.set_aside(error):
                _warn(f"the cache is corrupt ({error}); moved it to {aside} and started afresh")
                return True
        return False

    def _give_up(self, cause: str) -> None:
        """Drop the buffer. Later records get a new try."""
        with self._lock:
            self._buffer.clear()
            self._flush_at = math.inf
            self._warn_once(cause)

    def _warn_once(self, cause: str) -> None:
        if not self._is_failing:
            self._is_failing = True
            _warn(f"not saving to the cache at {self.directory}: {cause}")


def _parents(position: Position) -> list[tuple[Position, int]]:
    """The positions one move earlier, each with the move that leads from it to this one."""
    game, mask, move_limit = position
    bits = () if move_limit else range(max(mask.bit_length() - MOST_PARENTS, 0), mask.bit_length())
    return [
        (Position(game, mask ^ 1 << bit), game.pool.numbers[bit]) for bit in bits if mask >> bit & 1
    ]


def _warn(message: str) -> None:
    warnings.warn(message, CacheWarning, stacklevel=2)
