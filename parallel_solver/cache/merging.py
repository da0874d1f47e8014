"""Folds idle databases into this machine's, so that they do not pile up.

    1. claim     rename the folder, to a name under which readers still find it
    2. copy      add its records to this machine's database, in one transaction
    3. delete    the database first, and then its journal

So a kill leaves each record in one place or in two, and a later merge finishes the work.

The owner may wake at any moment. After each of its commits, `Database.write` makes sure that its
folder is not claimed. If so, the commit came before step 1, and step 2 sees it. If not, the owner
writes those records again, into a new database. That holds for a merging machine's database too.
So it is only to save work that a merge takes no database that is in use.
"""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_IRGRP, S_IROTH
from typing import Any, NamedTuple

from parallel_solver.cache import location, records
from parallel_solver.cache.faults import FAULTS, BusyError, UnreadableError, patiently
from parallel_solver.cache.others import OtherDatabase, Version
from parallel_solver.cache.store import LOCK_WAIT, Store
from parallel_solver.system.files import cause_of

IDLE_SECONDS = 10.0  # `merge_some` takes the databases that were last written so long ago
BYTES_PER_SECOND = 4 << 20  # that are copied, at best
WATCH_SECONDS = 1.0  # `merge_all` takes every database that does not change for so long


class Merge(NamedTuple):
    """What `Cache.merge` did.

    Attributes:
        databases: How many it folded into this machine's.
        records: How many records those had.
        left: A sentence for each database that it left, with the reason. Those are still read.
    """

    databases: int
    records: int
    left: list[str]


class _LeftError(Exception):
    """Why one database is not merged."""


def merge_some(store: Store, seconds: float) -> None:
    """Merge the smallest idle databases, for about so long. It never fails."""
    ends_at = time.monotonic() + seconds
    with suppress(BusyError, *FAULTS):
        sizes = {folder: _size(folder) for folder in _mergeable(store) if _is_idle(folder)}
        for folder in sorted(sizes, key=sizes.__getitem__):
            if sizes[folder] > seconds * BYTES_PER_SECOND or time.monotonic() > ends_at:
                break
            with suppress(_LeftError):
                _merge(store, folder, lock_wait=0)


def merge_all(store: Store) -> Merge:
    """Merge every database that is not being written. Raises for a fault of this machine's own."""
    versions = {folder: _version(folder) for folder in _mergeable(store)}
    if not all(map(_is_idle, versions)):
        time.sleep(WATCH_SECONDS)
    counts = []
    left = []
    for folder, version in versions.items():
        try:
            if _version(folder) != version:
                raise _LeftError("another machine is writing or merging it")
            counts.append(_merge(store, folder, LOCK_WAIT))
        except _LeftError as reason:
            left.append(f"{folder.name} is not merged: {reason}")
    return Merge(len(counts), sum(counts), left)


def _merge(store: Store, folder: Path, lock_wait: float) -> int:
    """Returns the number of its records."""
    store.others.close()  # a mount cannot delete a file that is open
    patiently(partial(store.own.write, lambda cache: None), lock_wait)  # creates it, if need be
    try:
        _require_rights(folder, store.own.folder)
        claimed = folder.rename(location.claimed_name(folder))
    except FileNotFoundError:
        raise _LeftError("another machine has claimed it") from None
    except OSError as error:
        raise _LeftError(f"it cannot be renamed: {cause_of(error)}") from None
    try:
        copy = partial(_copy_records, OtherDatabase(claimed))
        count = patiently(partial(store.own.write, copy), lock_wait)
    except UnreadableError as error:
        if not error.is_damage:
            raise _LeftError(error.cause) from None
        with suppress(OSError):
            claimed.rename(location.set_aside_name(folder))
        raise _LeftError(f"it is damaged ({error.cause}), and is now set aside") from None
    store.own.sync()
    try:
        location.remove_database(claimed)
    except OSError as error:
        raise _LeftError(f"it is copied, but cannot be deleted: {cause_of(error)}") from None
    return count


def _copy_records(source: OtherDatabase, cache: Any) -> int:
    count = 0
    fault = None
    for key, value in source.rows():  # to their end, as only then is it known that they are whole
        count += 1
        record = records.decode(key, value)
        if record is None:
            fault = "a record fails its checksum"
            continue
        try:
            records.merge(cache, key, record)
        except ValueError:
            fault = f"the record '{key.decode()}' contradicts this machine's"
    if fault:
        raise UnreadableError(source.folder, ValueError(fault))
    return count


def _require_rights(folder: Path, own: Path) -> None:
    """A database must be ours to delete, and nobody may lose the right to read its records."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and os.path.exists(folder):
        raise _LeftError("this user may not change its folder")
    if os.path.exists(own) and _readers(folder) & ~_readers(own):
        raise _LeftError("other users can read it, but not this machine's database")


def _readers(folder: Path) -> int:
    """Which of the group and the other users may read a database."""
    with suppress(FileNotFoundError):
        mode = os.stat(folder).st_mode & os.stat(folder / location.FILE).st_mode
        return mode & (S_IRGRP | S_IROTH)
    return 0


def _mergeable(store: Store) -> list[Path]:
    store.others.look()
    return [other.folder for other in store.others if location.is_of_a_machine(other.folder)]


def _size(folder: Path) -> int:
    return sum(map(location.size_of, location.files_in(folder)))


def _is_idle(folder: Path) -> bool:
    changed = max(map(location.last_change, location.files_in(folder) or [folder]))
    return time.time_ns() - changed > IDLE_SECONDS * 1e9


def _version(folder: Path) -> Version | None:
    with suppress(OSError):
        return Version.of(folder)
    return None
