"""diskcache, holding raw bytes, never evicting, and read and written many records at a time."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import diskcache
from diskcache.core import MODE_RAW

PATIENCE = 30.0  # seconds to wait for another process's transaction
BUSY_SECONDS = 0.25  # of each wait, which Ctrl-C cannot cut short
KEYS_PER_QUERY = 500

# A row that is not raw would have diskcache unpickle it or open a file. It reads as damage.
_VALUE = (
    f"CASE WHEN mode = {MODE_RAW} AND filename IS NULL AND typeof(value) = 'blob' "
    "THEN value ELSE x'' END"
)
_WRITE = (
    "INSERT INTO Cache (key, raw, store_time, access_time, mode, value) "
    f"VALUES (?, 1, ?, ?, {MODE_RAW}, ?) ON CONFLICT (key, raw) "
    f"DO UPDATE SET value = excluded.value, mode = {MODE_RAW}, filename = NULL, expire_time = NULL"
)

FAULTS = (sqlite3.Error, OSError)


def is_damage(error: Exception) -> bool:
    """Whether the database's contents are at fault, rather than its disk or its locks."""
    if isinstance(error, sqlite3.ProgrammingError):
        return False
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    damaged = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return isinstance(error, sqlite3.Error) and code in (*damaged, sqlite3.SQLITE_CONSTRAINT)


class Database(diskcache.Cache):  # type: ignore[misc]
    """The rows are those that get() and set() use, but those two take a statement or three
    for each record, which is a noticeable part of a sweep of small cases."""

    def __init__(self, folder: Path) -> None:
        try:
            # Without memory mapping, a file cut short is an error and not a bus error.
            super().__init__(
                folder, timeout=BUSY_SECONDS, eviction_policy="none", sqlite_mmap_size=0
            )
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise sqlite3.DatabaseError(f"its settings are unreadable ({error})") from error

    def fetch(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are present."""
        wanted = list(keys)
        found: dict[bytes, bytes] = {}
        for start in range(0, len(wanted), KEYS_PER_QUERY):
            part = wanted[start : start + KEYS_PER_QUERY]
            marks = ",".join("?" * len(part))
            query = f"SELECT key, {_VALUE} FROM Cache WHERE key IN ({marks}) AND raw = 1"
            found.update(self._sql_retry(query, part))
        return found

    def amend(
        self, keys: Collection[bytes], change: Callable[[dict[bytes, bytes]], dict[bytes, bytes]]
    ) -> None:
        """In one transaction: read these keys, and write what `change` makes of their values."""
        give_up = time.monotonic() + PATIENCE
        while True:
            try:
                with self.transact():
                    now = time.time()
                    rows = change(self.fetch(keys)).items()
                    self._con.executemany(_WRITE, [(key, now, now, value) for key, value in rows])
                return
            except diskcache.Timeout as timeout:
                cause = timeout.__context__  # diskcache calls every failure to begin a timeout
                assert isinstance(cause, sqlite3.Error)
                if (
                    cause.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
                    or time.monotonic() > give_up
                ):
                    raise cause from None

    def rows(self) -> Iterator[tuple[bytes, bytes]]:
        """Every key and value, in the order of the keys."""
        key = "ifnull(CAST(key AS BLOB), x'')"
        yield from self._sql_retry(f"SELECT {key}, {_VALUE} FROM Cache ORDER BY key")

    def faults(self) -> list[str]:
        """What SQLite's own check finds wrong."""
        return [line for (line,) in self._sql_retry("PRAGMA integrity_check") if line != "ok"]
