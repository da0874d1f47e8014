"""What can go wrong with a database, how to say it, and the one policy for trying again."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from parallel_solver.errors import CacheError
from parallel_solver.system.files import cause_of

RETRY_SECONDS = 0.005  # between two tries
REST_SECONDS = 10.0  # how long a database that has failed is left alone

SQLITE_FAULTS = (sqlite3.Error, UnicodeDecodeError)  # the second comes from a damaged schema
FAULTS = (*SQLITE_FAULTS, OSError)
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

T = TypeVar("T")


class BusyError(Exception):
    """The database cannot be used now, but is likely to be usable soon."""


class UnreadableError(CacheError):
    """A database cannot be read whole."""

    def __init__(self, folder: Path, error: Exception) -> None:
        self.cause = explain(error)
        self.is_damage = code_of(error) in DAMAGE
        advice = "; `cache merge` keeps what is intact in it" if self.is_damage else ""
        super().__init__(f"cannot read all of {folder}: {self.cause}{advice}")


class Backoff:
    """Whether one use of a database, reading or writing, is worth another try."""

    def __init__(self) -> None:
        self.reset()

    @property
    def is_resting(self) -> bool:
        """Whether it failed so recently that it is left alone."""
        return time.monotonic() < self._rests_until

    def reset(self) -> None:
        """Call it after a success."""
        self.has_failed = False
        self._has_waited_in_vain = False
        self._rests_until = 0.0

    def fail(self) -> None:
        """Call it after a fault that is unlikely to pass soon."""
        self.has_failed = True
        self._rests_until = time.monotonic() + REST_SECONDS

    def wait_for(self, use: Callable[[], T], seconds: float) -> T:
        """As `patiently`, but once a wait has been in vain, later uses do not wait."""
        try:
            return patiently(use, 0 if self._has_waited_in_vain else seconds)
        except BusyError:
            self._has_waited_in_vain |= seconds > 0
            raise


def patiently(use: Callable[[], T], seconds: float) -> T:
    """Call `use` again while it raises BusyError, for up to that many seconds."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with suppress(BusyError):
            return use()
        time.sleep(RETRY_SECONDS)
    return use()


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


def code_of(error: BaseException) -> int:
    """SQLite's primary result code for a fault, or the nearest one if it is not SQLite's."""
    default = sqlite3.SQLITE_IOERR if isinstance(error, OSError) else sqlite3.SQLITE_ERROR
    return int(getattr(error, "sqlite_errorcode", default)) & 0xFF
