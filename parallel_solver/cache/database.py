"""The cache's database: where it lies, and how it is read, written, set aside and removed.

diskcache owns the schema and writes the records, as raw bytes that are never evicted. They are
read from its table directly, because opening a diskcache.Cache writes: that fails on a read-only
disk, and waits while another process writes.

Removing the database takes an exclusive lock on the cache directory. Opening, writing and closing
it take a shared one, so they never meet a database whose files are half gone.
"""

import os
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from parallel_solver.cache.records import FORMAT
from parallel_solver.game.values import file_path
from parallel_solver.system.files import cause_of, folder_lock

VARIABLE = "PARALLEL_SOLVER_CACHE"
FOLDER = f"states-v{FORMAT}"  # each format has its own, so no release touches a newer one
FILE = "cache.db"
RETRY_SECONDS = 0.005  # between two tries to write while another process is writing
READ_BUSY_SECONDS = 5.0  # a read waits only while another process creates or closes the database
KEYS_PER_QUERY = 500

SQLITE_FAULTS = (sqlite3.Error, UnicodeDecodeError)  # the second comes from a damaged schema
FAULTS = (*SQLITE_FAULTS, OSError)

# A value that diskcache did not store as raw bytes reads as empty, which no checksum accepts.
_IS_RAW = "raw = 1 AND mode = 1 AND filename IS NULL AND typeof(value) = 'blob'"
_VALUE = f"CASE WHEN {_IS_RAW} THEN value ELSE x'' END"
_ROWS = f"SELECT ifnull(CAST(key AS BLOB), x''), {_VALUE} FROM Cache"
_EVERY_COLUMN = (
    "SELECT Settings.key, Settings.value, Cache.key, Cache.value, raw, store_time, expire_time, "
    "access_time, access_count, tag, size, mode, filename FROM Cache, Settings LIMIT 0"
)

T = TypeVar("T")


class LockedError(OSError):
    """Another process is writing."""


def cache_directory(given: Any = None) -> Path:
    """The directory given, else the environment's, else the checkout's, else the user's."""
    if given is not None:
        file_path(given, "cache_dir")
    chosen = given or os.environ.get(VARIABLE) or _default_directory()
    absolute = Path(os.path.expandvars(os.path.expanduser(chosen))).absolute()
    # diskcache expands the variables in the whole path, and both must mean the same folder.
    return Path(os.path.expandvars(absolute))


def _default_directory() -> Path:
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "scripts/run").is_file():
        return checkout / "cache"
    import platformdirs

    return platformdirs.user_cache_path("parallel-solver")


def when_unlocked(write: Callable[[], T], seconds: float) -> T:
    """Call `write` again while it raises LockedError, for up to that many seconds."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with suppress(LockedError):
            return write()
        time.sleep(RETRY_SECONDS)
    return write()


class Database:
    """The database in one cache directory. Hold `lock` while using it; failures raise FAULTS.

    It opens on first use, and again when another process has replaced the file.
    """

    def __init__(self, directory: Path) -> None:
        self.directory, self.folder = directory, directory / FOLDER
        self.lock = threading.RLock()
        self._path = str(self.folder / FILE)
        self._reader: sqlite3.Connection | None = None
        self._writer: Any = None  # a diskcache.Cache
        self._opened: tuple[int, ...] | None = None  # the version of the file that was opened
        self._immutable = self._has_table = False
        with _registering:
            _databases.add(self)

    def exists(self) -> bool:
        """Whether there is a database that diskcache has set up."""
        if self._version() != self._opened:
            self.close()
            with folder_lock(self.directory):
                self._open()
        if self._reader and not self._has_table:  # another process may only just have created it
            query = "SELECT count(*) FROM sqlite_master WHERE name = 'Cache'"
            self._has_table = self._reader.execute(query).fetchall() == [(1,)]
        return self._has_table

    def is_writable(self) -> bool:
        """Whether the database is there, and this process may write to all of it."""
        files = _files_in(self.folder)
        return bool(files) and all(os.access(path, os.W_OK) for path in [self.folder, *files])

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The value of each key that has one. Call exists() first."""
        assert self._reader
        found: dict[bytes, bytes] = {}
        for start in range(0, len(keys), KEYS_PER_QUERY):
            some = keys[start : start + KEYS_PER_QUERY]
            marks = ",".join("?" * len(some))
            found.update(self._reader.execute(f"{_ROWS} WHERE key IN ({marks})", some))
        return found

    def rows(self, in_order: bool = False) -> Iterator[tuple[bytes, bytes]]:
        """Every key and value, unchecked. Without the order of the keys, it is faster."""
        if self.exists() and self._reader:
            yield from self._reader.execute(f"{_ROWS} ORDER BY key" if in_order else _ROWS)

    def faults(self) -> list[str]:
        """What SQLite's own check finds wrong."""
        if not (self.exists() and self._reader):
            return []
        self._reader.execute(_EVERY_COLUMN)
        return [line for (line,) in self._reader.execute("PRAGMA integrity_check") if line != "ok"]

    def write(self, change: Callable[[Any], T]) -> T:
        """Call `change` with a diskcache.Cache. Its calls to `set` take effect together or not
        at all. Raises LockedError at once if another process is writing.
        """
        self.directory.mkdir(parents=True, exist_ok=True)
        self._finish_removal()
        with folder_lock(self.directory), _busy_as_locked():
            if self._writer is None or self._version() != self._opened:
                self._disconnect()
                writer = _set_up(self.folder)
                self._open()
                self._writer = writer
            # diskcache has a connection for each thread, which only that thread can close. One
            # that stayed open could be carried across a fork.
            with closing(self._writer), self._writer.transact():
                return change(self._writer)

    def is_damaged(self, error: Exception) -> bool:
        """Whether an error came from damage to the database, as far as a check can confirm."""
        self.close()
        with folder_lock(self.directory):
            return self._confirms_damage(error)

    def set_aside(self, error: Exception) -> Path | None:
        """If an error came from damage, move the database away and say where to."""
        if not self.is_damaged(error):
            return None
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        with folder_lock(self.directory, exclusive=True):
            if not self._confirms_damage(error):  # another process has replaced it meanwhile
                return None
            return self.folder.rename(self.directory / f"{FOLDER}.damaged-{stamp}")

    def remove(self) -> None:
        """Remove the database, and those set aside. All else in the directory stays."""
        self.close()
        # `lock` holds back a fork, whose child would keep the folder locked.
        with self.lock, folder_lock(self.directory, exclusive=True):
            for folder in (self.folder, *self.set_aside_folders()):
                for path in _files_in(folder):
                    path.unlink()
                with suppress(OSError):  # it holds something else too
                    folder.rmdir()

    def size(self) -> int:
        """The bytes that the database takes."""
        size = 0
        for path in _files_in(self.folder):
            with suppress(FileNotFoundError):  # the log goes when its last user closes it
                size += path.stat().st_size
        return size

    def newer_formats(self) -> list[int]:
        """The formats of later releases that have a cache here."""
        matches = (
            re.fullmatch(r"states-v([0-9]+)", p.name) for p in self.directory.glob("states*")
        )
        return sorted(int(match[1]) for match in matches if match and int(match[1]) > FORMAT)

    def set_aside_folders(self) -> list[Path]:
        """The damaged databases that were moved out of the way."""
        return sorted(self.directory.glob(f"{FOLDER}.damaged-*"))

    def close(self) -> None:
        """Close the connections."""
        if self._reader:
            with folder_lock(self.directory):
                self._disconnect()

    def _finish_removal(self) -> None:
        """A `remove` that was cut short leaves the old log, which a new database must not share."""
        if not os.path.exists(self._path) and _files_in(self.folder):
            with folder_lock(self.directory, exclusive=True):
                if not os.path.exists(self._path):
                    for path in _files_in(self.folder):
                        path.unlink()

    def _confirms_damage(self, error: Exception) -> bool:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY:
            # If we may write to all of it, then its header claims a version that cannot be written.
            return self.is_writable()
        damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        if _code(error) not in (*damage, sqlite3.SQLITE_CONSTRAINT):
            return False
        try:
            self._open()
            return bool(self.faults())
        except FAULTS as failure:
            return _code(failure) in damage
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        try:
            if self._reader:
                self._reader.close()
        finally:  # after Ctrl-C too, or the next read would use the closed connection
            self._reader = self._writer = self._opened = None
            self._immutable = self._has_table = False

    def _version(self) -> tuple[int, ...] | None:
        """What changes when the file must be opened again."""
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        if self._immutable:
            return status.st_ino, status.st_size, status.st_mtime_ns, self._log_bytes() or 0
        return (status.st_ino,)

    def _log_bytes(self) -> int | None:
        """The size of SQLite's log of recent writes, if there is one."""
        try:
            return os.stat(f"{self._path}-wal").st_size
        except OSError:
            return None

    def _open(self) -> None:
        """A reader normally creates two helper files beside the database. One that may not write
        to the database, or cannot create them, reads it as a file that does not change."""
        if not os.path.exists(self._path):
            return
        if os.access(self._path, os.W_OK) or self._log_bytes() is not None:
            try:
                self._connect("mode=rw")
                return
            except sqlite3.Error as error:
                no_write = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
                if _code(error) not in no_write or self._log_bytes():
                    raise
        self._connect("immutable=1")

    def _connect(self, mode: str) -> None:
        self._immutable = mode == "immutable=1"
        # With its slashes escaped, a path such as //server/share is not taken for a host's name.
        version, uri = self._version(), f"file:{quote(os.fsencode(self._path), safe='')}?{mode}"
        reader = sqlite3.connect(uri, timeout=READ_BUSY_SECONDS, uri=True, check_same_thread=False)
        try:
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except BaseException:
            reader.close()
            raise
        self._reader, self._opened = reader, version


def explain(error: BaseException) -> str:
    """The cause of a failure in words. After a failed write, the rollback may fail too."""
    if "cannot rollback" in str(error) and error.__context__:
        return explain(error.__context__)
    name = getattr(error, "sqlite_errorname", "")
    if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return "the disk is full, or files may not grow any further"
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename}: {cause_of(error)}"
    return str(error)


def _code(error: BaseException | None) -> int:
    default = sqlite3.SQLITE_IOERR if isinstance(error, OSError) else sqlite3.SQLITE_ERROR
    return int(getattr(error, "sqlite_errorcode", default)) & 0xFF


def _files_in(folder: Path) -> list[Path]:
    paths = (folder / f"{FILE}{suffix}" for suffix in ("", "-wal", "-shm", "-journal"))
    return [path for path in paths if path.is_file()]


def _set_up(folder: Path) -> Any:
    """Create the database if need be, and return it as a diskcache.Cache with no connection."""
    import diskcache

    folder.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (folder / FILE).touch(exist_ok=False)  # SQLite would not let the umask give a group rights
    with closing(sqlite3.connect(folder / FILE, timeout=0, isolation_level=None)) as own:
        own.execute("BEGIN IMMEDIATE")  # fails if it is locked; diskcache would wait a minute
        own.execute("ROLLBACK")
        try:
            writer = diskcache.Cache(
                folder,
                timeout=0,
                disk=_raw_disk(),
                eviction_policy="none",
                cull_limit=0,
                statistics=False,
                sqlite_mmap_size=0,  # a mapped file that is cut short would crash the process
            )
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise sqlite3.DatabaseError(f"its settings are unreadable: {error}") from None
        writer.close()
        if not _accepts_double_quoted_strings(own):
            _requote_triggers(own)
    return writer


@cache
def _raw_disk() -> type:
    import diskcache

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

    return RawDisk


@contextmanager
def _busy_as_locked() -> Iterator[None]:
    import diskcache

    try:
        yield
    except (diskcache.Timeout, sqlite3.OperationalError) as error:
        # Timeout is diskcache's name for any failure to begin a transaction.
        cause = error.__context__ if isinstance(error, diskcache.Timeout) else error
        if cause and _code(cause) != sqlite3.SQLITE_BUSY:
            raise cause from cause.__context__
        raise LockedError("another process holds its lock") from None


def _accepts_double_quoted_strings(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute('SELECT "text"').fetchall()
    except sqlite3.OperationalError:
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


# SQLite loses writes, or corrupts the database, if a connection is open across a fork.

_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_registering = threading.RLock()
_forking = threading.local()


def _close_before_fork() -> None:
    _hold(_registering)  # also against another thread's fork
    for database in list(_databases):
        _hold(database.lock)
        database.close()


def _hold(lock: "threading.RLock") -> None:
    vars(_forking).setdefault("held", []).append(lock)
    lock.acquire()


def _go_on_after_fork() -> None:
    while held := getattr(_forking, "held", None):
        with suppress(RuntimeError):  # an interrupt came before it was taken, or after its release
            held[-1].release()
        held.pop()


if hasattr(os, "register_at_fork"):
    # Ctrl-C ends a hook but not the fork, so each runs twice: the second finishes the first's work.
    for _ in range(2):
        os.register_at_fork(
            before=_close_before_fork,
            after_in_parent=_go_on_after_fork,
            after_in_child=_go_on_after_fork,
        )
