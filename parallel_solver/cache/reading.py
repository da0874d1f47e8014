"""Reads records from diskcache's table, on a plain SQLite connection.

Opening a diskcache.Cache always writes. That fails on a read-only disk, waits while another
process writes, and must never be done to another machine's database.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

KEYS_PER_QUERY = 500
UNCHANGING = "mode=ro&immutable=1"  # no lock and no journal; without `ro` it would create the file

# A value that diskcache did not store as raw bytes reads as empty, which no checksum accepts.
_IS_RAW = "raw = 1 AND mode = 1 AND filename IS NULL AND typeof(value) = 'blob'"
_VALUE = f"CASE WHEN {_IS_RAW} THEN value ELSE x'' END"
_ROWS = f"SELECT ifnull(CAST(key AS BLOB), x''), {_VALUE} FROM Cache"
_EVERY_COLUMN = (
    "SELECT Settings.key, Settings.value, Cache.key, Cache.value, raw, store_time, expire_time, "
    "access_time, access_count, tag, size, mode, filename FROM Cache, Settings LIMIT 0"
)

Row = tuple[bytes, bytes]  # a key and its value


def connect(path: str | Path, mode: str) -> sqlite3.Connection:
    """A connection that never waits for a lock. `mode` is a parameter of SQLite's URIs."""
    # With its slashes escaped, a path such as //server/share is not taken for a host's name.
    uri = f"file:{quote(os.fsencode(path), safe='')}?{mode}"
    return sqlite3.connect(uri, timeout=0, uri=True, check_same_thread=False)


def has_table(connection: sqlite3.Connection) -> bool:
    """Whether diskcache has set the database up."""
    query = "SELECT count(*) FROM sqlite_master WHERE name = 'Cache'"
    return connection.execute(query).fetchall() == [(1,)]


def values(connection: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """The value of each key that has one."""
    found: dict[bytes, bytes] = {}
    for start in range(0, len(keys), KEYS_PER_QUERY):
        some = keys[start : start + KEYS_PER_QUERY]
        marks = ",".join("?" * len(some))
        found.update(connection.execute(f"{_ROWS} WHERE key IN ({marks})", some))
    return found


def rows(connection: sqlite3.Connection, in_order: bool = False) -> Iterator[Row]:
    """Every key and value, unchecked. Without the order of the keys, it is faster."""
    return connection.execute(f"{_ROWS} ORDER BY key" if in_order else _ROWS)


def count(connection: sqlite3.Connection) -> int:
    """How many rows the index knows of."""
    return int(connection.execute("SELECT count(*) FROM Cache").fetchone()[0])


def keys(connection: sqlite3.Connection) -> Iterator[bytes]:
    """Every key, from the index alone."""
    query = "SELECT key FROM Cache WHERE typeof(key) = 'blob' ORDER BY key"
    return (key for (key,) in connection.execute(query))


def damage(connection: sqlite3.Connection) -> list[str]:
    """What SQLite's own check finds wrong."""
    connection.execute(_EVERY_COLUMN)
    return [line for (line,) in connection.execute("PRAGMA integrity_check") if line != "ok"]
