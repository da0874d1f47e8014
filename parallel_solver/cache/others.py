"""The databases that this machine only reads: other machines', older ones, and those set aside.

They are opened as files that do not change, so reading takes no lock and can harm nothing. Their
machines may change them all the same, and there are two ways to deal with that:

- For a look-up, a page that is stale or half written is a miss, with no warning. Each record's
  checksum keeps it from being more than that.
- Work on the whole cache reads a database as it was at one moment, or else fails.
"""

import math
import os
import sqlite3
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from parallel_solver.cache import location, reading
from parallel_solver.cache.database import Database
from parallel_solver.cache.faults import FAULTS, BusyError, UnreadableError
from parallel_solver.cache.location import FILE, JOURNAL, LOG
from parallel_solver.cache.reading import Row
from parallel_solver.system.files import descriptor_limit

LOOK_AGAIN_SECONDS = 1.0  # how long changes to a database may go unnoticed
WRITE_SECONDS = 0.1  # in which a write that is under way changes something
DESCRIPTOR_SHARE = 4  # open databases take at most one in so many of the process's descriptors
HEAD_BYTES = 28  # of a database; the last four count its commits
COPIED_BYTES = 1 << 20  # between two looks at the clock,
COPIED_PAGES = 256  # and the same in SQLite's pages


class _File(NamedTuple):
    """A file as it is now. A mount may remember an old `stat`, but asks again for an `open`."""

    head: bytes
    inode: int
    size: int
    modified: int

    @classmethod
    def at(cls, path: str) -> "_File | None":
        with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb", buffering=0) as file:
            head = file.read(HEAD_BYTES)
            status = os.fstat(file.fileno())
            return cls(head, status.st_ino, status.st_size, status.st_mtime_ns)
        return None


class Version(NamedTuple):
    """It differs after any write to a database, even one that leaves size and time as they were."""

    database: _File | None
    journal: _File | None
    log: _File | None

    @classmethod
    def of(cls, folder: Path) -> "Version":
        """Raises OSError if a file is there, but cannot be read."""
        return cls(*(_File.at(f"{folder}/{name}") for name in (FILE, JOURNAL, LOG)))

    @property
    def has_log(self) -> bool:
        """Whether the latest commits may be only in a write-ahead log."""
        return bool(self.log and self.log.size)

    @property
    def is_half_written(self) -> bool:
        """Whether the journal must undo a write. Until then, its first byte is zero."""
        return bool(self.journal and any(self.journal.head[:1]))


class OtherDatabase:
    """One of them. It opens on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._connection: sqlite3.Connection | None = None  # for look-ups
        self._opened: Version | None = None
        self._has_log_applied = False  # in that connection
        self._is_busy = False  # it has changed while it was read whole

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

    def apply_log(self, ends_at: float = math.inf) -> bool:
        """If a write-ahead log holds more than `get` has seen, let it see that, and say so.

        That takes a copy of the database, which gets half of the time that is left.
        """
        with suppress(*FAULTS):
            self._connected()
            if self._opened and self._opened.has_log and not self._has_log_applied:
                copy = _copy(self.folder, (time.monotonic() + ends_at) / 2)
                self.close()
                self._connection = copy
                _forgive_damage(copy)
                self._has_log_applied = True
                return True
        return False

    def rows(self) -> Generator[Row, None, None]:
        """Every row, unchecked. They count only if neither BusyError nor UnreadableError comes."""
        with self._whole() as connection:
            if connection and reading.has_table(connection):
                count = 0
                for row in reading.rows(connection):
                    count += 1
                    yield row
                if count != reading.count(connection):
                    raise sqlite3.DatabaseError("its index does not match its records")

    def salvaged_rows(self) -> Iterator[Row]:
        """For a database that is damaged: all that a look-up could find, and some of it twice."""
        keys: list[bytes] = []  # the index also leads to the rows beyond a bad page
        self.apply_log()
        with suppress(*FAULTS):
            yield from reading.rows(self._connected())
        with suppress(*FAULTS):
            keys.extend(reading.keys(self._connected()))
        yield from self.get(keys).items()

    def damage(self) -> list[str]:
        """What SQLite's own check finds wrong. Raises BusyError and UnreadableError."""
        with self._whole() as connection:
            if connection and reading.has_table(connection):
                return reading.damage(connection)
            return []

    def close_if_changed(self) -> None:
        """SQLite keeps the pages that it has read, so only a new connection sees a change."""
        with suppress(OSError):
            if not self._connection or Version.of(self.folder) == self._opened:
                return
        self.close()

    def close(self) -> None:
        """Close the connection."""
        connection = self._connection
        self._connection = None
        self._has_log_applied = False
        if connection:
            connection.close()

    def _connected(self) -> sqlite3.Connection:
        if not self._connection:
            self._opened = Version.of(self.folder)
            self._connection = _in_place(self.folder)
            _forgive_damage(self._connection)
        return self._connection

    @contextmanager
    def _whole(self) -> Iterator[sqlite3.Connection | None]:
        """The database as it is now, if there is one.

        A busy one is copied, since that is quick enough to fit between two of its writes.
        """
        version = None
        try:
            version = Version.of(self.folder)
            if not version.database:
                yield None
            elif not version.database.size:
                raise sqlite3.DatabaseError("the file is empty")
            elif version.has_log or version.is_half_written or self._is_busy:
                with closing(_copy(self.folder, math.inf, version)) as copy:
                    yield copy
            else:
                with closing(_in_place(self.folder)) as connection:
                    yield connection
                _require_unchanged(self.folder, version)
        except BusyError:
            self._is_busy = True
            raise
        except FAULTS as error:
            if version:  # a write that was under way is no fault
                time.sleep(WRITE_SECONDS)
                with suppress(OSError):
                    _require_unchanged(self.folder, version)
            raise UnreadableError(self.folder, error) from None


class OtherDatabases:
    """All of them in one cache directory, as they were last listed."""

    def __init__(self, own: Database) -> None:
        self.names = frozenset[str]()  # in the directory; they differ after any merge
        self._own = own
        self._databases: dict[Path, OtherDatabase] = {}
        self._look_again_at = 0.0

    def __len__(self) -> int:
        return len(self._databases)

    def __iter__(self) -> Iterator[OtherDatabase]:
        """Each in turn. They stay open for the next look-up, as far as descriptors allow."""
        most_open = descriptor_limit() // DESCRIPTOR_SHARE
        for count, database in enumerate(self._databases.values(), 1):
            yield database
            if count > most_open:
                database.close()

    def look_if_due(self) -> None:
        """Call it before each look-up."""
        if time.monotonic() >= self._look_again_at:
            with suppress(OSError):
                self.look()

    def look(self) -> None:
        """List them anew, and notice their changes. Raises OSError."""
        self._look_again_at = time.monotonic() + LOOK_AGAIN_SECONDS
        self.names = location.names_in(self._own.directory)
        # In this order, a database that a merge has removed is seen in the one that it went to.
        for database in self._databases.values():
            database.close_if_changed()  # which includes those that are gone
        own_name = self._own.name_among(self.names)
        self._databases = {
            folder: self._databases.get(folder) or OtherDatabase(folder)
            for folder in location.database_folders(self._own.directory, self.names)
            if folder.name != own_name
        }

    def have_moved_since(self, names: frozenset[str]) -> bool:
        """Whether a merge may have moved records since then. If so, they are listed anew."""
        with suppress(OSError):
            if location.names_in(self._own.directory) != names:
                self.look()
                return True
        return False

    def close(self) -> None:
        """Close them all. The next look-up lists them anew."""
        self._look_again_at = 0.0
        for database in self._databases.values():
            database.close()


def _require_unchanged(folder: Path, version: Version) -> None:
    if Version.of(folder) != version:
        raise BusyError(f"{folder.name} keeps changing, as its machine is writing to it")


def _forgive_damage(connection: sqlite3.Connection) -> None:
    """Without this, SQLite refuses the whole of a file that is cut short."""
    connection.execute("PRAGMA writable_schema = ON")


def _in_place(folder: Path) -> sqlite3.Connection:
    return reading.connect(folder / FILE, reading.UNCHANGING)


def _copy(folder: Path, ends_at: float, version: Version | None = None) -> sqlite3.Connection:
    """A private copy of a database, with its journal or its log applied.

    A killed writer leaves those, and its machine may never come back. SQLite must write to apply
    them, so it does that to the copy. With a `version`, the copy is of that version.
    """
    import tempfile

    def check_time(*progress: int) -> None:
        if time.monotonic() > ends_at:
            raise TimeoutError

    private = sqlite3.connect("", check_same_thread=False)  # a file that goes when it is closed
    try:
        with tempfile.TemporaryDirectory() as scratch:
            for name in LOG, JOURNAL, FILE:
                with (
                    suppress(FileNotFoundError),
                    open(folder / name, "rb") as source,
                    open(Path(scratch, name), "wb") as target,
                ):
                    while part := source.read(COPIED_BYTES):
                        target.write(part)
                        check_time()
            if version:
                _require_unchanged(folder, version)
            with closing(reading.connect(Path(scratch, FILE), "mode=rw")) as copy:
                _forgive_damage(copy)
                copy.backup(private, pages=COPIED_PAGES, progress=check_time)
    except BaseException:
        private.close()
        raise
    return private
