"""This machine's own database: how it is opened, read, written and set aside.

Removing a database takes an exclusive lock on the cache directory, and so does creating one.
Opening, writing and closing it take a shared one, so they never meet a database whose files are
half gone, and a machine's processes never create two.
"""

import errno
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from parallel_solver.cache import location, reading
from parallel_solver.cache.faults import DAMAGE, FAULTS, BusyError, code_of, explain
from parallel_solver.cache.location import Home, files_in
from parallel_solver.system.files import folder_lock, locks_work
from parallel_solver.system.processes import run_to_its_end

if TYPE_CHECKING:
    from parallel_solver.cache.writing import Writer

SETTLING_SECONDS = 2.0  # how long a fault may be the passing effect of another's change
FIRST_PAGE = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = 0"

T = TypeVar("T")


class _Failure(NamedTuple):
    """When a use of the database began to fail, and when the directory had last changed."""

    since: float
    directory_changed: int


class Database:
    """It opens on first use, and again when another process has replaced the file.

    Reading and writing never wait. They raise BusyError if they may soon succeed, or else FAULTS.
    """

    def __init__(self, home: Home) -> None:
        self.directory = home.directory
        self.is_shared = home.prefix is not None  # other machines may see it
        self.folder = self.directory / (home.prefix or location.FOLDER)  # until it is looked for
        self._home = home
        self._path = str(self.folder / location.FILE)
        self._reader: sqlite3.Connection | None = None
        self._writer: Writer | None = None
        self._opened: tuple[int, ...] | None = None  # the version of the file that was opened
        self._is_immutable = False
        self._has_table = False
        self._failures: dict[str, _Failure] = {}  # of reading and of writing, until they succeed

    def name_among(self, names: frozenset[str]) -> str:
        """The name of its folder. A copied cache may have several that would suit this machine."""
        is_open = self._opened and self.folder.name in names
        return self.folder.name if is_open else self._home.own_name(names)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The value of each key that has one."""
        return self.read(lambda reader: reading.values(reader, keys), {})

    def read(self, query: Callable[[sqlite3.Connection], T], if_missing: T) -> T:
        """Call `query` with a connection, if there is a database."""
        with self._sorting_faults("read"):
            if not self._is_current():
                self.close()
                self._find_folder()
                if self._version():
                    with self._locked():
                        self._open()
            if self._reader and not self._has_table:  # another process may be creating it
                self._has_table = reading.has_table(self._reader)
            return query(self._reader) if self._reader and self._has_table else if_missing

    def write(self, change: Callable[[Any], T]) -> T:
        """Call `change` with a diskcache.Cache. Its calls to `set` all take effect, or none."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with self._sorting_faults("write"):
            if not self._is_current():
                self.close()
                self._create_if_missing()
            with self._locked():
                if self._writer is None or not self._is_current():
                    self._disconnect()
                    if not os.path.exists(self._path):
                        raise BusyError("it has just been cleared")
                    writer = _new_writer(self.folder, self.is_shared)
                    self._open()
                    self._writer = writer
                result = self._writer.write(change)
                if self.is_shared and not self._is_in_place():
                    self._disconnect()
                    raise BusyError("another machine has just merged or cleared it")
                return result

    def sync(self) -> None:
        """Make the last write survive a power cut too. SQLite leaves that to a later one."""
        for name in location.LOG, location.JOURNAL:
            with suppress(FileNotFoundError), open(self.folder / name, "r+b") as file:
                os.fsync(file.fileno())

    def is_damaged(self, error: Exception) -> bool:
        """Whether an error came from damage to the database, as far as a check can confirm."""
        self.close()
        with folder_lock(self.directory):
            return self._confirms_damage(error)

    def set_aside(self, error: Exception) -> Path | None:
        """If an error came from damage, move the database away and say where to."""
        if not self.is_damaged(error):
            return None
        with folder_lock(self.directory, exclusive=True):
            if not self._confirms_damage(error):  # another process has replaced it meanwhile
                return None
            return self.folder.rename(location.set_aside_name(self.folder))

    def close(self) -> None:
        """Close the connections."""
        if self._reader:
            with folder_lock(self.directory):
                self._disconnect()

    @contextmanager
    def _locked(self, exclusive: bool = False) -> Iterator[None]:
        with folder_lock(self.directory, exclusive, wait=False) as has_lock:
            if not has_lock:
                raise BusyError("another process is creating or clearing it")
            yield

    @contextmanager
    def _sorting_faults(self, use: str) -> Iterator[None]:
        """Turn the faults that are likely to pass into BusyError."""
        try:
            yield
        except FAULTS as error:
            if code_of(error) == sqlite3.SQLITE_BUSY:
                # SQLite says the same of a lock that is held and of a lock that does not work.
                if locks_work(self.folder):
                    raise BusyError("another process holds its lock") from None
                raise OSError("file locks do not work there") from None
            if self._seconds_failing(use) < SETTLING_SECONDS and self._may_settle(use, error):
                self.close()
                raise BusyError(explain(error)) from None
            raise
        self._failures.pop(use, None)

    def _seconds_failing(self, use: str) -> float:
        """How long a use has failed for one cause.

        Each `clear` by another machine is a new cause. It changes the directory, so the count
        starts again whenever that has changed.
        """
        changed = location.last_change(self.directory)
        if use not in self._failures or self._failures[use].directory_changed != changed:
            self._failures[use] = _Failure(time.monotonic(), changed)
        return time.monotonic() - self._failures[use].since

    def _may_settle(self, use: str, error: Exception) -> bool:
        """Whether a fault may come from a change that no lock has kept from this process.

        A reader that may not write takes no part in some of SQLite's locking, and can meet a write
        that is half done. And after another machine's `clear`, a mount shows the old files for a
        moment.
        """
        if use == "read" and not self._is_writable():
            return not isinstance(error, PermissionError)
        is_refused = (
            getattr(error, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY
        )
        return self.is_shared and not is_refused

    def _is_writable(self) -> bool:
        """Whether the database is there, and this process may write to all of it."""
        files = files_in(self.folder)
        return bool(files) and all(os.access(path, os.W_OK) for path in [self.folder, *files])

    def _is_current(self) -> bool:
        """Whether a database is open, and has not been replaced."""
        return self._version() == self._opened and self._opened is not None

    def _is_in_place(self) -> bool:
        """Whether no other machine has claimed the open database. merging.py relies on this."""
        return self.folder.name in location.names_in(self.directory) and self._is_current()

    def _find_folder(self) -> None:
        names = location.names_in(self.directory) if self.is_shared else ()
        self.folder = self.directory / self._home.own_name(names)
        self._path = str(self.folder / location.FILE)

    def _create_if_missing(self) -> None:
        """Other machines never see an empty file, since a mount may remember that it is empty."""
        self._find_folder()
        if os.path.exists(self._path):
            return
        with self._locked(exclusive=True):
            self._find_folder()
            if not os.path.exists(self._path):
                for path in files_in(self.folder):  # a removal that was cut short leaves a log
                    path.unlink(missing_ok=True)
                self.folder.mkdir(exist_ok=True)
                draft = self.folder / location.DRAFT
                draft.touch()  # SQLite would not let the umask give a group rights
                with closing(sqlite3.connect(draft)) as connection:
                    connection.executescript(FIRST_PAGE)
                draft.rename(self._path)

    def _confirms_damage(self, error: Exception) -> bool:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY:
            # If the files are writable, then it is a damaged header that makes it read-only.
            return self._is_writable()
        if code_of(error) not in (*DAMAGE, sqlite3.SQLITE_CONSTRAINT):
            return False
        try:
            self._open()
            reader = self._reader
            return bool(reader and reading.has_table(reader) and reading.damage(reader))
        except FAULTS as failure:
            return code_of(failure) in DAMAGE
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        try:
            if self._reader:
                self._reader.close()
        finally:  # after Ctrl-C too, or the next read would use the closed connection
            self._reader = self._writer = self._opened = None
            self._is_immutable = self._has_table = False

    def _version(self) -> tuple[int, ...] | None:
        """What changes when the file must be opened again."""
        try:
            status = os.stat(self._path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if self._is_immutable:
            log_bytes = location.size_of(f"{self._path}-wal")
            return status.st_ino, status.st_size, status.st_mtime_ns, log_bytes
        return (status.st_ino,)

    def _open(self) -> None:
        """A reader normally creates two helper files beside the database. One that may not write
        to the database, or cannot create them, reads it as a file that does not change."""
        if not os.path.exists(self._path):
            return
        log = f"{self._path}-wal"
        if os.access(self._path, os.W_OK) or os.path.exists(log):
            try:
                self._connect("mode=rw")
                return
            except sqlite3.Error as error:
                no_write = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
                if code_of(error) not in no_write or location.size_of(log):
                    raise
        self._connect(reading.UNCHANGING)

    def _connect(self, mode: str) -> None:
        self._is_immutable = mode == reading.UNCHANGING
        version = self._version()
        reader = reading.connect(self._path, mode)
        try:
            self._has_table = reading.has_table(reader)
        except BaseException:
            reader.close()
            raise
        self._reader = reader
        self._opened = version


def _new_writer(folder: Path, is_shared: bool) -> "Writer":
    """A command that only reads starts sooner without diskcache."""
    if "diskcache" not in sys.modules:  # a package whose import is cut short stays half loaded
        run_to_its_end(partial(import_module, "diskcache"))
    from parallel_solver.cache.writing import Writer

    return Writer(folder, is_shared)
