"""The databases that this machine only reads: other machines', older ones, and those set aside.

They are opened as files that do not change, so reading takes no lock and can harm nothing. Their
machines may change them all the same. A page that is stale or half written is then a miss, with no
warning, and each record's checksum keeps it from being more than that.
"""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from parallel_solver.cache import location, reading
from parallel_solver.cache.faults import FAULTS, BusyError
from parallel_solver.system.files import descriptor_limit

LOOK_AGAIN_SECONDS = 1.0  # how long new or changed databases may go unnoticed
DESCRIPTOR_SHARE = 4  # open databases take at most one in so many of the process's descriptors


class OtherDatabase:
    """One of them. It opens on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._connection: sqlite3.Connection | None = None
        self._opened: tuple[int, ...] | None = None  # the version of the files that were opened

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The value of each key that can be read, unchecked. It never fails."""
        found: dict[bytes, bytes] = {}
        with suppress(*FAULTS):
            return reading.values(self._connected(), keys)
        self.close_if_changed()
        with suppress(*FAULTS):
            connection = self._connected()
            reading.values(connection, [b""])  # if this fails, so would every key
            for key in keys:  # one bad page must not hide the records on the others
                with suppress(*FAULTS):
                    found |= reading.values(connection, [key])
        return found

    def read_all(self, take: Callable[[Iterator[reading.Row]], object]) -> None:
        """Give `take` the rows that can be read, unchecked.

        Raises BusyError if the database changed meanwhile, as some rows may then be missing, and
        PermissionError if it may not be read at all.
        """
        if self._is_forbidden():
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(self._folder))

        def readable_rows() -> Iterator[reading.Row]:
            with suppress(*FAULTS):
                yield from reading.rows(self._connected())

        self.close()
        version = self._version()
        with closing(self):
            take(readable_rows())
        if self._version() != version:
            raise BusyError(f"{self._folder} is being written")

    def close_if_changed(self) -> None:
        """SQLite keeps the pages that it has read, so only a new connection sees a change."""
        if self._connection and self._version() != self._opened:
            self.close()

    def close(self) -> None:
        """Close the connection."""
        connection = self._connection
        self._connection = None
        if connection:
            connection.close()

    def _connected(self) -> sqlite3.Connection:
        if not self._connection:
            self._opened = self._version()
            if any(self._log_sizes()):
                self._connection = _recovered_copy(self._folder)
            else:
                self._connection = reading.connect(self._folder / location.FILE, "immutable=1")
            # Without this, SQLite refuses the whole of a file that is cut short.
            self._connection.execute("PRAGMA writable_schema = ON")
        return self._connection

    def _is_forbidden(self) -> bool:
        paths = self._folder, self._folder / location.FILE
        return any(not os.access(path, os.R_OK) and os.path.exists(path) for path in paths)

    def _version(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._folder / location.FILE)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, *self._log_sizes()

    def _log_sizes(self) -> list[int]:
        return [location.size_of(f"{self._folder}/{name}") for name in location.LOGS]


class OtherDatabases:
    """All of them in one cache directory. Iterate over it for each look-up."""

    def __init__(self, own_folder: Path) -> None:
        self._own_folder = own_folder
        self._databases: dict[Path, OtherDatabase] = {}
        self._look_again_at = 0.0

    def exist(self) -> bool:
        """Whether there are any."""
        if time.monotonic() >= self._look_again_at:
            self._look_again()
        return bool(self._databases)

    def __iter__(self) -> Iterator[OtherDatabase]:
        """Each in turn. They stay open for the next look-up, as far as descriptors allow."""
        if not self.exist():
            return
        most_open = descriptor_limit() // DESCRIPTOR_SHARE
        for count, database in enumerate(self._databases.values(), 1):
            yield database
            if count > most_open:
                database.close()

    def close(self) -> None:
        """Close them all. The next look-up lists them anew."""
        self._look_again_at = 0.0
        for database in self._databases.values():
            database.close()

    def _look_again(self) -> None:
        for database in self._databases.values():
            database.close_if_changed()  # which includes those that are gone
        self._databases = {
            folder: self._databases.get(folder) or OtherDatabase(folder)
            for folder in location.database_folders(self._own_folder.parent)
            if folder != self._own_folder
        }
        self._look_again_at = time.monotonic() + LOOK_AGAIN_SECONDS


def _recovered_copy(folder: Path) -> sqlite3.Connection:
    """A private copy of a database that is whole only together with its log.

    A killed writer leaves such a log, and its machine may never come back. SQLite must write to
    apply the log, so it does that to the copy.
    """
    import shutil
    import tempfile

    private = sqlite3.connect("", check_same_thread=False)  # a file that goes when it is closed
    try:
        with tempfile.TemporaryDirectory() as scratch:
            for name in (*location.LOGS, location.FILE):
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder / name, Path(scratch, name))
            with closing(reading.connect(Path(scratch, location.FILE), "mode=rw")) as copy:
                copy.execute("PRAGMA writable_schema = ON")
                copy.backup(private)
    except BaseException:
        private.close()
        raise
    return private
