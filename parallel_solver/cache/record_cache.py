"""The cache as the solver uses it. Whatever goes wrong here is a warning and a miss."""

import math
import os
import time
import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from parallel_solver.cache import location, records
from parallel_solver.cache.faults import FAULTS, Backoff, BusyError, explain, patiently
from parallel_solver.cache.records import Length, Record
from parallel_solver.cache.store import Store
from parallel_solver.errors import CacheWarning
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.result import Answer, Miss
from parallel_solver.system.processes import Owner

FLUSH_INTERVAL = 0.25  # seconds; records that come faster are written together
LOCK_WAIT = 0.5  # seconds for another process's lock; the records are then kept for later
READ_WAIT = 5.0  # the same for a read, which is then a miss
MOST_PARENTS = 64  # positions a move earlier that are looked up
MOST_OTHERS = 16  # with more databases than this, a machine that writes also merges
MOST_LOOKS = 4  # for one key, while merges keep moving records

IsEnough = Callable[[int, Record], bool]  # given a key's place in a list, and its record


class Patience(NamedTuple):
    """How long a look-up may take."""

    lock_wait: float = READ_WAIT  # the seconds to wait for another process's lock
    ends_at: float = math.inf  # on the monotonic clock; other machines' records are then missed


class Records(ABC):
    """Where solved states go."""

    def save(self, position: Position, verdicts: Verdicts) -> None:
        """Add to what is known about a position's moves."""
        if verdicts:
            self.add(records.key_of(position), verdicts)

    def save_length(self, position: Position, answer: Answer) -> None:
        """Keep an answer that has a length."""
        self.add(records.length_key_of(position), records.length_record(answer))

    @abstractmethod
    def add(self, key: bytes, record: Record) -> None:
        """Add to what is known under a key."""

    @abstractmethod
    def flush_if_due(self) -> None:
        """Call it regularly during long work."""


class Collector(Records):
    """Takes the place of the cache in a sweep's worker, which sends its records to the parent."""

    def __init__(self) -> None:
        self.records: dict[bytes, Record] = {}

    def add(self, key: bytes, record: Record) -> None:
        self.records[key] = records.join(self.records.get(key, {}), record)

    def flush_if_due(self) -> None:
        """There is nothing to write: the records go back with the task's answers."""


class RecordCache(Records):
    """Solved states in diskcache, and a buffer of those that are not written yet.

    Threads may share it.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._store = Store(directory)
        self._lock = self._store.lock
        self._owner = Owner()
        self._buffer: dict[bytes, Record] = {}
        self._flush_at = math.inf
        self._reading = Backoff()
        self._writing = Backoff()

    def read(self, misses: list[Miss], wait: Patience) -> list[Answer | Miss]:
        """For each miss, the answer if enough is stored, and otherwise the miss with what is."""
        lengths = self._read_lengths([miss for miss in misses if miss.question.length], wait)
        others = self._read_verdicts([miss for miss in misses if not miss.question.length], wait)
        return [next(lengths if miss.question.length else others) for miss in misses]

    def load(self, positions: list[Position]) -> list[Verdicts]:
        """For each position, all verdicts that can be read at once."""
        return self._load(positions, [True] * len(positions), Patience(lock_wait=0))

    def add(self, key: bytes, record: Record) -> None:
        """The record is written by the next flush."""
        with self._lock:
            if not self._buffer:
                self._flush_at = time.monotonic() + FLUSH_INTERVAL
            self._buffer[key] = records.join(self._buffer.get(key, {}), record)
        self.flush_if_due()

    def flush_if_due(self) -> None:
        """Flush if the oldest record in the buffer has waited long enough."""
        if time.monotonic() > self._flush_at:
            self.flush(lock_wait=0)

    def flush(self, lock_wait: float = LOCK_WAIT) -> bool:
        """Make what was saved survive a kill, and say whether that succeeded.

        After a write, half as long as it could have waited may go to merging idle databases.
        """
        if self._writing.is_resting:
            return False
        had_records = bool(self._buffer)
        try:
            is_saved = self._writing.wait_for(self._write_buffer, lock_wait)
        except BusyError:
            self._flush_at = time.monotonic() + FLUSH_INTERVAL
            return False
        if is_saved and had_records and lock_wait > 0:
            self._merge_if_crowded(lock_wait / 2)
        return is_saved

    def close(self, lock_wait: float = LOCK_WAIT) -> None:
        """Flush, and let go of the files."""
        if not self._owner.is_this_process:
            return
        try:
            patiently(self._write_buffer, lock_wait)
        except BusyError as error:
            self._give_up(error)
        with self._lock:
            self._store.close()

    def _read_verdicts(self, misses: list[Miss], wait: Patience) -> Iterator[Answer | Miss]:
        positions = [miss.position for miss in misses]
        stored = self._load(positions, [miss.question.all_moves for miss in misses], wait)
        for miss, verdicts in zip(misses, stored, strict=True):
            if not verdicts:
                yield miss
            elif miss.position.is_answered_by(verdicts, miss.question.all_moves):
                yield Answer.of(verdicts, "cache")
            else:
                yield miss._replace(verdicts=verdicts)

    def _read_lengths(self, misses: list[Miss], wait: Patience) -> Iterator[Answer | Miss]:
        def is_enough(at: int, record: Record) -> bool:
            question, position, *_ = misses[at]
            return len(records.by_move(record)) >= (
                len(position.moves) if question.all_moves else 1
            )

        keys = [records.length_key_of(miss.position) for miss in misses]
        for at, record in enumerate(self._records(keys, is_enough, wait)):
            if isinstance(record, Length) and is_enough(at, record):
                yield records.length_answer(record, misses[at].question.all_moves)
            else:
                yield misses[at]

    def _load(
        self, positions: list[Position], all_moves: list[bool], wait: Patience
    ) -> list[Verdicts]:
        """A position needs no record if a winning move leads to it: then all its moves lose."""

        def is_answered(at: int, verdicts: Verdicts) -> bool:
            return positions[at].is_answered_by(verdicts, all_moves[at])

        found = self._verdicts(positions, is_answered, wait)
        parents = [
            (at, parent, move)
            for at, position in enumerate(positions)
            if position.mask and not is_answered(at, found[at])
            for parent, move in _parents(position)
        ]
        if parents:
            places, earlier, moves = zip(*parents, strict=True)
            stored = self._verdicts(earlier, lambda at, verdicts: moves[at] in verdicts, wait)
            for at, move, verdicts in zip(places, moves, stored, strict=True):
                if verdicts.get(move):
                    found[at] = dict.fromkeys(positions[at].moves, False)
        return found

    def _verdicts(
        self,
        positions: Iterable[Position],
        is_enough: Callable[[int, Verdicts], bool],
        wait: Patience,
    ) -> list[Verdicts]:
        """The key of a position never holds a length."""
        keys = list(map(records.key_of, positions))
        return cast(list[Verdicts], self._records(keys, cast(IsEnough, is_enough), wait))

    def _records(self, keys: list[bytes], is_enough: IsEnough, wait: Patience) -> list[Record]:
        """Each key's record: this machine's, joined with the others' until there is enough.

        A miss counts only if no merge has moved records during the look-up.
        """
        others = self._store.others
        found: list[Record] = []
        for _ in range(MOST_LOOKS):
            with self._lock:
                others.look_if_due()
                names = others.names
            own = self._own_records(keys, wait.lock_wait)
            found = list(map(records.join, found, own)) if found else own
            if not (others or self._store.own.is_shared):
                break
            with self._lock:
                is_complete = self._add_from_others(keys, found, is_enough, wait.ends_at)
                if is_complete or not others.have_moved_since(names):
                    break
        return found

    def _own_records(self, keys: list[bytes], wait: float) -> list[Record]:
        with self._lock:  # what is written while the database is read must not be missed
            unwritten = {key: self._buffer[key] for key in keys if key in self._buffer}
        values = self._read_own(keys, wait)
        found = []
        for key in keys:
            record = records.decode(key, values[key]) if key in values else {}
            if record is None:
                where = f"in the cache at {self.directory}"
                _warn(f"ignoring the damaged record '{key.decode()}' {where}")
                record = {}
            found.append(records.join(record, unwritten[key]) if key in unwritten else record)
        return found

    def _add_from_others(
        self, keys: list[bytes], found: list[Record], is_enough: IsEnough, ends_at: float
    ) -> bool:
        """Whether there is then enough for every key."""
        wanted = defaultdict[bytes, list[int]](list)  # each key with its places in the lists
        for at, key in enumerate(keys):
            if not is_enough(at, found[at]):
                wanted[key].append(at)
        others = self._store.others
        # A log takes long to apply, so that is done only for what the databases themselves lack.
        for other in chain(
            others, (other for other in others if wanted and other.apply_log(ends_at))
        ):
            if not wanted or time.monotonic() > ends_at:
                break
            for key, value in other.get(list(wanted)).items():
                if key in wanted and (record := records.decode(key, value)):
                    for at in wanted[key]:
                        found[at] = records.join(record, found[at])
                    if all(is_enough(at, found[at]) for at in wanted[key]):
                        del wanted[key]
        return not wanted

    def _read_own(self, keys: list[bytes], wait: float) -> dict[bytes, bytes]:
        if self._reading.is_resting:
            return {}
        try:
            return patiently(partial(self._try_to_read, keys), min(wait, READ_WAIT))
        except BusyError as error:
            if wait >= READ_WAIT:  # a shorter wait says little about the database
                self._stop_reading(error)
            return {}

    def _try_to_read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        """Raises BusyError."""
        with self._lock:
            try:
                return self._store.own.get(keys)
            except FAULTS as error:
                if not self._set_aside(error):
                    self._stop_reading(error)
                return {}

    def _write_buffer(self) -> bool:
        """Whether all records are written. Raises BusyError."""
        with self._lock:
            try:
                self._write_twice_if_need_be()
            except FAULTS as error:
                if not self._set_aside(error):
                    self._give_up(error)
            return not self._buffer and not self._writing.has_failed

    def _write_twice_if_need_be(self) -> None:
        """If the database is damaged, or was just replaced, a second try has a new one."""
        if self._buffer:
            try:
                self._write()
            except FAULTS as error:
                self._set_aside(error)
                self._write()

    def _write(self) -> None:
        own = self._store.own
        if not os.path.exists(own.folder) and (newer := location.newer_formats(self.directory)):
            _warn(
                f"the cache at {self.directory} has format {newer[-1]} and this release "
                f"reads format {records.FORMAT}; leaving it untouched and starting one beside it"
            )
        own.write(self._merge_buffer)
        self._buffer.clear()
        self._flush_at = math.inf
        self._reading.reset()
        self._writing.reset()

    def _merge_if_crowded(self, seconds: float) -> None:
        with self._lock:
            self._store.others.look_if_due()
            if len(self._store.others) > MOST_OTHERS:
                from parallel_solver.cache.merging import merge_some

                merge_some(self._store, seconds)

    def _merge_buffer(self, cache: Any) -> None:
        for key, record in self._buffer.items():
            try:
                records.merge(cache, key, record)
            except ValueError:
                _warn(f"replacing the record '{key.decode()}': a fresh solve contradicts it")
                cache.set(key, records.encode(key, record))

    def _set_aside(self, error: Exception) -> bool:
        """If the error came from damage, move the database away. True if it did."""
        with suppress(OSError):
            if aside := self._store.own.set_aside(error):
                self._store.others.close()  # it is one of them now
                _warn(f"the cache is corrupt ({error}); moved it to {aside} and started afresh")
                return True
        return False

    def _stop_reading(self, error: Exception) -> None:
        self._warn_once("not reading", error)
        self._reading.fail()

    def _give_up(self, error: Exception) -> None:
        """Drop the buffer. Later records get a new try, after a rest."""
        with self._lock:
            self._buffer.clear()
            self._flush_at = math.inf
            self._warn_once("not saving to", error)
            self._writing.fail()

    def _warn_once(self, consequence: str, error: Exception) -> None:
        if not (self._reading.has_failed or self._writing.has_failed):
            _warn(
                f"{consequence} the cache at {self.directory}: {explain(error)}; "
                "--cache-dir (cache_dir in Python) chooses another folder"
            )


def _parents(position: Position) -> list[tuple[Position, int]]:
    """The positions one move earlier, each with the move that leads from it to this one."""
    game, mask, move_limit = position
    bits = () if move_limit else range(max(mask.bit_length() - MOST_PARENTS, 0), mask.bit_length())
    return [
        (Position(game, mask ^ 1 << bit), game.pool.numbers[bit]) for bit in bits if mask >> bit & 1
    ]


def _warn(message: str) -> None:
    warnings.warn(message, CacheWarning, stacklevel=2)
