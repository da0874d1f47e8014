"""Export and import: the cache as a text file. docs/development/formats.md describes it."""

import hashlib
import io
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from parallel_solver.cache import records
from parallel_solver.cache.faults import patiently
from parallel_solver.cache.reading import KEYS_PER_QUERY
from parallel_solver.cache.records import Record
from parallel_solver.cache.store import LOCK_WAIT, Store
from parallel_solver.errors import InputError
from parallel_solver.system.files import encoding_of

TITLE = "parallel-solver cache export, format"
FORMAT = 2
READABLE_FORMATS = ("1", "2")  # the first has no lengths, and is otherwise the same
MAX_LINE = 200_000


def export(store: Store, file: TextIO) -> tuple[int, int]:
    """Write every sound record. Returns their number, and that of the damaged ones left out."""
    digest = hashlib.sha256()
    count = 0
    damaged = 0
    file.write(f"{TITLE} {FORMAT}\n")
    for key, value in store.rows(in_order=True):
        record = records.checked(key, value)
        if record:
            line = b"%s\t%s\n" % (key, value.partition(b" ")[0])
            digest.update(line)
            file.write(line.decode())
            count += 1
        else:
            damaged += 1
    file.write(f"end {count} {digest.hexdigest()}\n")
    return count, damaged


def holds_records(path: Path) -> bool:
    """Whether a file has more than the first and last line of an empty export."""
    path = Path(os.path.realpath(path))  # as the writer takes it
    return path.is_file() and len(list(islice(_lines(path), 3))) == 3


def import_files(store: Store, paths: Sequence[str | os.PathLike[str]]) -> tuple[int, int]:
    """Merge exports into the cache, in one transaction: all of them, or nothing.

    Returns how many records they hold, and how many of those added something.
    """
    return patiently(partial(store.own.write, partial(_merge_files, store, paths)), LOCK_WAIT)


def _merge_files(
    store: Store, paths: Sequence[str | os.PathLike[str]], cache: Any
) -> tuple[int, int]:
    store.others.look()
    count = added = 0
    for path in paths:
        try:
            for is_new in _merge_file(store, path, cache):
                count += 1
                added += is_new
        except InputError as error:
            raise InputError(f"{path}: {error}; nothing was imported") from None
    return count, added


def _merge_file(store: Store, path: str | os.PathLike[str], cache: Any) -> Iterator[bool]:
    incoming = _read(path)
    while some := list(islice(incoming, KEYS_PER_QUERY)):
        elsewhere = defaultdict[bytes, list[bytes]](list)
        for other in store.others:
            other.apply_log()
            for key, value in other.get([key for key, _ in some]).items():
                elsewhere[key].append(value)
        for key, record in some:
            try:
                yield records.merge(cache, key, record, elsewhere[key])
            except ValueError:
                for _ in incoming:  # a wrong checksum at the end would be the better explanation
                    pass
                raise InputError(
                    f"the record '{key.decode()}' contradicts the stored answer, "
                    "or an earlier record"
                ) from None


def _read(path: str | os.PathLike[str]) -> Iterator[tuple[bytes, Record]]:
    lines = _lines(path)
    title, _, version = next(lines, (1, ""))[1].rpartition(" ")
    if title != TITLE:
        raise InputError("it is not a cache export")
    if version not in READABLE_FORMATS:
        raise InputError(f"it has format {version}, and this release reads up to {FORMAT}")
    digest = hashlib.sha256()
    for count, (number, line) in enumerate(lines):
        if line.startswith("end "):
            if line != f"end {count} {digest.hexdigest()}":
                raise InputError("it was changed or cut short: the checksum does not match")
            if next(lines, None):
                raise InputError(f"it goes on after its end, line {number}; do not join exports")
            return
        digest.update(f"{line}\n".encode())
        yield _record(number, line)
    raise InputError("it is truncated: the end line is missing")


def _record(number: int, line: str) -> tuple[bytes, Record]:
    try:
        key, text = line.encode().split(b"\t")
        record = records.parse(key, text)
        if records.by_move(record).keys() <= records.position_of(key).moves:
            return key, record
    except ValueError:
        pass
    raise InputError(f"line {number} is not a whole record, so it is truncated or damaged")


def _lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, also if Windows has changed the encoding or line ends."""
    try:
        with open(path, "rb") as file:
            text = io.TextIOWrapper(file, encoding_of(file.peek()) or "ascii", errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                if line.strip():
                    yield number, line.strip()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
