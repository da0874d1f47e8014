"""Writes records through diskcache, as raw bytes that are never evicted, and avoids its traps."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import diskcache
from diskcache.core import MODE_RAW

from parallel_solver.cache.faults import code_of
from parallel_solver.cache.location import FILE

T = TypeVar("T")


class Writer:
    """A diskcache.Cache that has a connection only while it writes. It never waits for a lock."""

    def __init__(self, folder: Path, is_shared: bool) -> None:
        """Set the database up, if it is new.

        Other machines cannot follow a write-ahead log, so a shared database has a journal instead.
        """
        path = folder / FILE
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as own:
            own.execute("BEGIN EXCLUSIVE")  # fails if it is locked; diskcache would wait a minute
            own.execute("ROLLBACK")
            self._cache = _open_cache(folder, "truncate" if is_shared else "wal")
            if not _accepts_double_quoted_strings(own):
                _requote_triggers(own)

    def write(self, change: Callable[[Any], T]) -> T:
        """Call `change` with the diskcache.Cache, in one transaction."""
        # diskcache has a connection for each thread, which only that thread can close. One that
        # stayed open could be carried across a fork.
        try:
            with closing(self._cache), self._cache.transact():
                return change(self._cache)
        except diskcache.Timeout as timeout:  # its name for any failure to begin a transaction
            cause = timeout.__context__
            assert cause
            raise cause from cause.__context__


class _RawDisk(diskcache.Disk):  # type: ignore[misc]
    """Stores bytes as they are. By default diskcache unpickles values and follows file names that
    it finds in the database, which would let a planted row run code or delete files."""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        is_raw = mode == MODE_RAW and filename is None and isinstance(value, bytes)
        return value if is_raw else b""  # which no checksum accepts

    def remove(self, file_path: str) -> None:
        """No record has a file."""


class _ClosedCache(diskcache.Cache):  # type: ignore[misc]
    """It begins without a connection. diskcache would leave one open if its setup fails."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        with closing(self):
            super().__init__(folder, **settings)


def _open_cache(folder: Path, journal_mode: str) -> Any:
    try:
        return _ClosedCache(
            folder,
            timeout=0,
            disk=_RawDisk,
            eviction_policy="none",
            cull_limit=0,
            statistics=False,
            sqlite_journal_mode=journal_mode,
            sqlite_mmap_size=0,  # a mapped file that is cut short would crash the process
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"its settings are unreadable: {error}") from None


def _accepts_double_quoted_strings(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute('SELECT "text"').fetchall()
    except sqlite3.OperationalError as error:
        if code_of(error) == sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _requote_triggers(connection: sqlite3.Connection) -> None:
    """diskcache's triggers put strings in double quotes, which some builds of SQLite reject.

    Replace them by the same triggers with single quotes. diskcache keeps triggers that exist.
    """
    connection.execute("BEGIN IMMEDIATE")
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND instr(sql, '\"')"
    for name, sql in connection.execute(query).fetchall():
        if name.startswith("Settings_"):
            connection.execute(f"DROP TRIGGER {name}")
            connection.execute(sql.replace('"', "'"))
    connection.execute("COMMIT")
