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
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from stat import S_IRGRP, S_IROTH
from typing import Any, NamedTuple

from parallel_solver.cache import location, records
from parallel_solver.cache.faults import FAULTS, BusyError, UnreadableError, patiently
from parallel_solver.cache.others import OtherDatabase, Version
from parallel_solver.cache.reading import Row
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
        left: A sentence for each database that it left, with the reason.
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
        folders = [folder for folder in _mergeable(store) if not location.is_set_aside(folder)]
        sizes = {folder: _size(folder) for folder in folders if _is_idle(folder)}
        for folder in sorted(sizes, key=sizes.__getitem__):
            if sizes[folder] > seconds * BYTES_PER_SECOND or time.monotonic() > ends_at:
                break
            with suppress(_LeftError, UnreadableError):
                _move(store, _claim(store, folder, lock_wait=0), lock_wait=0)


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
            counts.append(_move_or_salvage(store, _claim(store, folder, LOCK_WAIT)))
        except _LeftError as reason:
            left.append(f"{folder.name} is left: {reason}")
    return Merge(len(counts), sum(counts), left)


def _claim(store: Store, folder: Path, lock_wait: float) -> Path:
    store.others.close()  # a mount cannot delete a file that is open
    patiently(partial(store.own.write, lambda cache: None), lock_wait)  # creates it, if need be
    try:
        _require_rights(folder, store.own.folder)
        return folder.rename(location.claimed_name(folder))
    except FileNotFoundError:
        raise _LeftError("another machine has claimed it") from None
    except OSError as error:
        raise _LeftError(f"it cannot be renamed: {cause_of(error)}") from None


def _move(store: Store, claimed: Path, lock_wait: float) -> int:
    """Copy and delete a database, and return how many records it had. Raises UnreadableError."""
    source = OtherDatabase(claimed)

    def copy(cache: Any) -> int:
        with closing(source.rows()) as rows:
            count, fault = _add_records(rows, cache)
        if fault:
            raise UnreadableError(claimed, ValueError(fault))
        return count

    count = patiently(partial(store.own.write, copy), lock_wait)
    store.own.sync()
    try:
        location.remove_database(claimed)
    except OSError as error:
        raise _LeftError(f"it is copied, but cannot be deleted: {cause_of(error)}") from None
    return count


def _move_or_salvage(store: Store, claimed: Path) -> int:
    """Of a damaged database, copy what is intact, and give the rest a name that nobody reads."""
    with suppress(UnreadableError):
        return _move(store, claimed, LOCK_WAIT)
    time.sleep(WATCH_SECONDS)  # a mount may have shown a file as it was a moment ago
    try:
        return _move(store, claimed, LOCK_WAIT)
    except UnreadableError as error:
        if not error.is_damage:
            raise _LeftError(error.cause) from None
        cause = error.cause
    with closing(OtherDatabase(claimed)) as source:
        patiently(
            partial(store.own.write, lambda c: _add_records(source.salvaged_rows(), c)), LOCK_WAIT
        )
    store.own.sync()
    kept = claimed.rename(claimed.with_name(f"{location.SALVAGED}{claimed.name}"))
    raise _LeftError(f"it is damaged ({cause}). What was intact is merged; you may delete {kept}")


def _add_records(rows: Iterable[Row], cache: Any) -> tuple[int, str | None]:
    """Returns the number of rows, and what was wrong with one that could not be added."""
    count = 0
    fault = None
    for key, value in rows:  # to their end, as only then is it known that they are whole
        count += 1
        record = records.decode(key, value)
        if record is None:
            fault = "a record fails its checksum"
            continue
        try:
            records.merge(cache, key, record)
        except ValueError:
            fault = f"the record '{key.decode()}' contradicts this machine's"
    return count, fault


def _require_rights(folder: Path, own: Path) -> None:
    """A database must be ours to delete, and nobody may lose the right to read its records."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and os.path.exists(folder):
        raise _LeftError("this user may not change its folder")
    with suppress(FileNotFoundError):
        theirs = _readers(folder)
        ours = _readers(own)
        if "all" not in ours and theirs[-1] not in ours:
            raise _LeftError("other users can read it, but not this machine's database")


def _readers(folder: Path) -> list[str]:
    """Who may read a database, with the widest circle last."""
    status = os.stat(folder / location.FILE)
    mode = status.st_mode & os.stat(folder).st_mode
    circles = {
        f"user {status.st_uid}": True,
        f"group {status.st_gid}": mode & S_IRGRP,
        "all": mode & S_IROTH,
    }
    return [circle for circle, may_read in circles.items() if may_read]


def _mergeable(store: Store) -> list[Path]:
    """All others but `states-v1`, which may be the file server's own."""
    store.others.look()
    return [other.folder for other in store.others if other.folder.name != location.FOLDER]


def _size(folder: Path) -> int:
    return sum(map(location.size_of, location.files_in(folder)))


def _is_idle(folder: Path) -> bool:
    changed = max(map(location.last_change, location.files_in(folder) or [folder]))
    return time.time_ns() - changed > IDLE_SECONDS * 1e9


def _version(folder: Path) -> Version | None:
    with suppress(OSError):
        return Version.of(folder)
    return None
