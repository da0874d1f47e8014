"""All databases of a cache directory, taken as one: write this machine's, and read them all."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from parallel_solver.cache import location, reading, records
from parallel_solver.cache.database import Database
from parallel_solver.cache.faults import BusyError, UnreadableError, patiently
from parallel_solver.cache.forks import close_before_each_fork
from parallel_solver.cache.others import OtherDatabase, OtherDatabases, Version
from parallel_solver.cache.reading import Row
from parallel_solver.system.files import folder_lock

LOCK_WAIT = 60.0  # seconds that work on the whole cache waits for another process's lock
QUIET_WAIT = 20.0  # seconds of trying to read another's database between two of its writes


class Store:
    """Hold `lock` while using it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.lock = threading.RLock()
        self.own = Database(location.Home.of(directory))
        self.others = OtherDatabases(self.own)
        close_before_each_fork(self)

    def rows(self, in_order: bool = False) -> Iterator[Row]:
        """Each key, with one value that joins what all databases hold under it.

        Where they contradict each other, that value fails its checksum. A damaged value comes as a
        further row. Rows come faster if they need not be in the keys' order.

        Raises UnreadableError or BusyError, unless every database can be read whole.
        """
        try:
            yield from self._rows(in_order)
        except OSError as error:
            raise UnreadableError(self.directory, error) from None

    def damage(self) -> list[str]:
        """What SQLite's own check finds wrong, in the databases that are not set aside."""
        own = patiently(partial(self.own.read, reading.damage, list[str]()), LOCK_WAIT)
        found = {self.own.folder: own}
        self.others.look()
        for other in self.others:
            if not location.is_set_aside(other.folder):
                found[other.folder] = patiently(other.damage, QUIET_WAIT)
        return [f"{folder.name} is damaged: {line}" for folder in found for line in found[folder]]

    def size(self) -> int:
        """The bytes that the databases take."""
        folders = location.database_folders(self.directory)
        return sum(location.size_of(path) for f in folders for path in location.files_in(f))

    def remove(self) -> None:
        """Remove every database. All else in the directory stays."""
        self.close()
        with folder_lock(self.directory, exclusive=True):
            for folder in location.database_folders(self.directory):
                location.remove_database(folder)
        with suppress(OSError):
            os.utime(self.directory)  # tells other machines of the removal, even if no folder went

    def close(self) -> None:
        """Close the connections. They come back when they are needed."""
        self.others.close()
        self.own.close()

    def _rows(self, in_order: bool) -> Iterator[Row]:
        self.others.look()
        if not self.own.is_shared and not self.others:
            query = partial(reading.rows, in_order=in_order)
            yield from patiently(partial(self.own.read, query, iter(list[Row]())), LOCK_WAIT)
            return
        with closing(sqlite3.connect("")) as scratch:  # a file that goes when it is closed
            scratch.execute("CREATE TABLE gathered (key, value, UNIQUE (key, value))")
            patiently(partial(self._gather, scratch, {}), LOCK_WAIT)
            gathered = scratch.execute("SELECT key, value FROM gathered ORDER BY key")
            for key, same in groupby(gathered, itemgetter(0)):
                values = [value for _, value in same]
                intact = [value for value in values if records.is_intact(key, value)]
                yield from ((key, value) for value in values if value not in intact)
                if intact:
                    yield key, records.joined(key, intact)

    def _gather(self, scratch: sqlite3.Connection, done: dict[Path, Version]) -> None:
        """Copy all rows into one table, from one database at a time.

        A merge can move records into a database that was read already. Then this raises
        BusyError, and the next call reads those that have changed since they were `done`.
        """

        def add(rows: Iterable[Row]) -> None:
            with scratch:  # all of them or none
                scratch.executemany("INSERT OR IGNORE INTO gathered VALUES (?, ?)", rows)

        self.others.look()
        names = self.others.names
        patiently(partial(self.own.read, lambda own: add(reading.rows(own)), None), LOCK_WAIT)
        for other in self.others:
            version = Version.of(other.folder)
            if done.get(other.folder) != version:
                _read_whole(other, add)
                done[other.folder] = version
        if self.others.have_moved_since(names):
            raise BusyError("other machines keep adding and merging databases")


def _read_whole(other: OtherDatabase, take: Callable[[Iterable[Row]], None]) -> None:
    try:
        patiently(lambda: take(other.rows()), QUIET_WAIT)
    except BusyError as error:
        raise UnreadableError(other.folder, OSError(error)) from None
