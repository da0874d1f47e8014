"""The diskcache database: raw bytes only, never evicted, and read without writing or waiting."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import diskcache

from parallel_solver import internals
from parallel_solver.cache.location import DATABASE

BUSY_SECONDS = 0.1  # SQLite's own wait for a lock, which Ctrl-C cannot cut short
READ_BUSY_SECONDS = 5.0  # a read waits only while another process creates or closes the database

FAULTS = (sqlite3.Error, OSError)


class LockedError(OSError):
    """Another process is writing, and has not finished in time."""


class RawDisk(diskcache.Disk):  # type: ignore[misc]
    """Stores bytes as they are. By default diskcache unpickles values and follows file names
    that it finds in the database, which would let a planted row run code or delete files."""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        raw = mode == diskcache.core.MODE_RAW and filename is None and isinstance(value, bytes)
        return value if raw else b""  # which no checksum accepts

    def remove(self, file_path: str) -> None:
        """No record has a file."""


class Reader:
    """Reads an existing database, even on a read-only disk."""

    def __init__(self, folder: Path) -> None:
        self._connection = _connect_to_read(folder / DATABASE)
        self._cache = internals.read_only_cache(self._connection, RawDisk(folder))
        self._has_records = False

    def get(self, key: bytes) -> bytes | None:
        """A record's value, if there is one."""
        return self._cache.get(key) if self._has_records or self._is_set_up() else None

    def rows(self, in_order: bool) -> Iterator[tuple[bytes, bytes]]:
        """Every key and value. Without the order of the keys, it is faster."""
        return internals.cache_rows(self._connection, in_order) if self._is_set_up() else iter(())

    def faults(self) -> list[str]:
        """What SQLite's own check finds wrong."""
        lines = self._connection.execute("PRAGMA integrity_check")
        return [line for (line,) in lines if line != "ok"]

    def close(self) -> None:
        """Close the database."""
        self._connection.close()

    def _is_set_up(self) -> bool:
        """Another process may have only just created the file."""
        query = "SELECT count(*) FROM sqlite_master WHERE name = 'Cache'"
        self._has_records = self._connection.execute(query).fetchall() == [(1,)]
        return self._has_records


class Writer:
    """Writes the database, and creates it if need be."""

    def __init__(self, folder: Path, wait: float) -> None:
        """Raises LockedError if another process keeps writing for `wait` seconds."""
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / DATABASE, BUSY_SECONDS, isolation_level=None)) as own:
            _wait_for_lock(own, wait)  # diskcache itself would wait a whole minute
            try:
                self._cache = diskcache.Cache(
                    folder,
                    BUSY_SECONDS,
                    RawDisk,
                    eviction_policy="none",
                    cull_limit=0,
                    statistics=False,
                    sqlite_mmap_size=0,  # a mapped file that is cut short would crash the process
                )
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise sqlite3.DatabaseError(f"its settings are unreadable: {error}") from None
            if not _accepts_double_quoted_strings(own):
                _wait_for_lock(own, wait)
                internals.requote_triggers(own)

    @contextmanager
    def transaction(self, wait: float) -> Iterator[diskcache.Cache]:
        """The cache, for calls to `get` and `set` that take effect together or not at all."""
        give_up = time.monotonic() + wait
        while True:
            try:
                with self._cache.transact():
                    yield self._cache
                return
            except diskcache.Timeout as timeout:  # its name for any failure to begin
                _raise_unless_worth_waiting(timeout.__context__, give_up)

    def close(self) -> None:
        """Close the database."""
        self._cache.close()


def is_corrupt(folder: Path, error: Exception) -> bool:
    """Whether SQLite's own check confirms that an error came from damage to the database."""
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    if _code(error) not in (*damage, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
        return False
    try:
        with closing(Reader(folder)) as reader:
            return bool(reader.faults())
    except FAULTS as failure:
        return _code(failure) in damage


def explain(error: BaseException) -> str:
    """The cause of a failure in words. After a failed write, the rollback may fail too."""
    if "cannot rollback" in str(error) and error.__context__:
        return explain(error.__context__)
    name = getattr(error, "sqlite_errorname", "")
    if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return "the disk is full, or files may not grow any further"
    return str(error)


def _code(error: BaseException | None) -> int:
    default = sqlite3.SQLITE_ERROR if isinstance(error, sqlite3.Error) else sqlite3.SQLITE_IOERR
    return int(getattr(error, "sqlite_errorcode", default)) & 0xFF


def _connect_to_read(path: Path) -> sqlite3.Connection:
    """A reader normally creates two helper files beside the database. Where it cannot, and there
    is no log of recent writes to miss, it reads the database as a file that does not change."""
    for mode in "mode=rw", "immutable=1":
        connection = sqlite3.connect(
            f"{path.as_uri()}?{mode}", READ_BUSY_SECONDS, uri=True, check_same_thread=False
        )
        try:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            break
        except sqlite3.Error as error:
            connection.close()
            log = Path(f"{path}-wal")
            unwritable = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
            pending = log.exists() and log.stat().st_size > 0
            if mode != "mode=rw" or _code(error) not in unwritable or pending:
                raise
    return connection


def _wait_for_lock(connection: sqlite3.Connection, wait: float) -> None:
    give_up = time.monotonic() + wait
    while True:
        try:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("ROLLBACK")
            return
        except sqlite3.OperationalError as error:
            _raise_unless_worth_waiting(error, give_up)


def _raise_unless_worth_waiting(error: BaseException | None, give_up: float) -> None:
    if error and _code(error) != sqlite3.SQLITE_BUSY:
        raise error from None
    if time.monotonic() >= give_up:
        raise LockedError("another process is holding its lock") from None


def _accepts_double_quoted_strings(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute('SELECT "text"').fetchall()
    except sqlite3.OperationalError:
        return False
    return True
