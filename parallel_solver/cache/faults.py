"""What can go wrong with a database, how to say it, and the one policy for trying again."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from parallel_solver.system.files import cause_of

RETRY_SECONDS = 0.005  # between two tries

SQLITE_FAULTS = (sqlite3.Error, UnicodeDecodeError)  # the second comes from a damaged schema
FAULTS = (*SQLITE_FAULTS, OSError)

T = TypeVar("T")


class BusyError(OSError):
    """The database cannot be used now, but is likely to be usable soon."""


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
