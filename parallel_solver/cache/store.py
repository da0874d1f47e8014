"""All databases of a cache directory, taken as one: write this machine's, and read them all."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from parallel_solver.cache import location, reading, records
from parallel_solver.cache.database import Database
from parallel_solver.cache.faults import BusyError, patiently
from parallel_solver.cache.forks import close_before_each_fork
from parallel_solver.cache.others import OtherDatabases
from parallel_solver.cache.reading import Row
from parallel_solver.system.files import folder_lock

LOCK_WAIT = 60.0  # seconds that work on the whole cache waits for another process's lock
QUIET_WAIT = 2.0  # seconds of trying to read another machine's database between two of its writes


class Store:
    """Hold `lock` while using it. Damage is a fault only in the `own` database."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.lock = threading.RLock()
        self.own = Database(directory)
        self.others = OtherDatabases(self.own.folder)
        close_before_each_fork(self)

    def rows(self, in_order: bool = False) -> Iterator[Row]:
        """Each key, with one value that joins what all databases hold under it.

        Where they contradict each other, that value fails its checksum. A damaged value of the own
        database comes as a further row. Rows come faster if they need not be in the keys' order.
        """
        if not self.own.is_shared and not self.others.exist():
            query = partial(reading.rows, in_order=in_order)
            yield from patiently(partial(self.own.read, query, iter(list[Row]())), LOCK_WAIT)
            return
        with closing(sqlite3.connect("")) as scratch:  # a file that goes when it is closed
            self._gather(scratch)
            gathered = scratch.execute("SELECT key, value FROM gathered ORDER BY key")
            for key, same in groupby(gathered, itemgetter(0)):
                values = [value for _, value in same]
                intact = [value for value in values if records.is_intact(key, value)]
                yield from ((key, value) for value in values if value not in intact)
                if intact:
                    yield key, records.joined(key, intact)

    def damage(self) -> list[str]:
        """What SQLite's own check finds wrong. Only a database's own machine can tell."""
        return patiently(partial(self.own.read, reading.damage, list[str]()), LOCK_WAIT)

    def size(self) -> int:
        """The bytes that the databases take."""
        folders = location.database_folders(self.directory)
        return sum(location.size_of(path) for f in folders for path in location.files_in(f))

    def remove(self) -> None:
        """Remove every database. All else in the directory stays."""
        self.close()
        with folder_lock(self.directory, exclusive=True):
            for folder in location.database_folders(self.directory):
                for path in location.files_in(folder):
                    path.unlink(missing_ok=True)
                with suppress(OSError):  # it holds something else too
                    folder.rmdir()
        with suppress(OSError):
            os.utime(self.directory)  # tells other machines of the removal, even if no folder went

    def close(self) -> None:
        """Close the connections. They come back when they are needed."""
        self.others.close()
        self.own.close()

    def _gather(self, scratch: sqlite3.Connection) -> None:
        """Copy all rows into one table, from one database at a time."""
        scratch.execute("CREATE TABLE gathered (key, value, UNIQUE (key, value))")

        def add(rows: Iterable[Row]) -> None:
            scratch.executemany("INSERT OR IGNORE INTO gathered VALUES (?, ?)", rows)

        def add_intact(rows: Iterable[Row]) -> None:
            add(row for row in rows if records.is_intact(*row))

        patiently(partial(self.own.read, lambda own: add(reading.rows(own)), None), LOCK_WAIT)
        for other in self.others:
            with suppress(BusyError):  # each try has added what it could read
                patiently(partial(other.read_all, add_intact), QUIET_WAIT)
