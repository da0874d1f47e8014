"""Export and import: the cache as a text file. docs/cache.md describes the format."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from parallel_solver.cache import records, upkeep
from parallel_solver.errors import InputError
from parallel_solver.game.position import Moves

TITLE = "parallel-solver cache export, format"
FORMAT = 1
MAX_LINE = 100_000


def export(directory: Path, file: TextIO) -> tuple[int, int]:
    """Write every sound record. Returns their number, and that of the damaged ones left out."""
    digest, count, damaged = hashlib.sha256(), 0, 0
    file.write(f"{TITLE} {FORMAT}\n")
    for key, record in upkeep.scan(directory):
        if record:
            line = b"%s\t%s\n" % (key, records.format_moves(record[1]))
            digest.update(line)
            file.write(line.decode())
        count, damaged = count + bool(record), damaged + (not record)
    file.write(f"end {count} {digest.hexdigest()}\n")
    return count, damaged


def import_files(directory: Path, paths: Sequence[str]) -> tuple[int, int]:
    """Merge exports into the cache: all of them, or nothing.

    Returns how many records they hold, and how many of those added something.
    """
    incoming: dict[bytes, Moves] = {}
    for path in paths:
        try:
            for key, moves in list(_read(path)):  # to the end, so that the checksum comes first
                incoming[key] = _merged(key, moves, incoming.get(key), "an earlier record")
        except InputError as error:
            raise InputError(f"{path}: {error}; nothing was imported") from None
    changed: dict[bytes, bytes] = {}

    def merge(stored: dict[bytes, bytes]) -> dict[bytes, bytes]:
        for key, moves in incoming.items():
            old = records.decode(key, stored.get(key, b""))
            merged = _merged(key, moves, old, "the stored answer; nothing was imported")
            if merged != old:
                changed[key] = records.encode(key, merged)
        return changed

    with upkeep.opened(directory) as database:
        database.amend(incoming, merge)
    return len(incoming), len(changed)


def _merged(key: bytes, moves: Moves, other: Moves | None, origin: str) -> Moves:
    merged = moves.merged(other or moves)
    if merged.wins & merged.losses:
        raise InputError(f"the record '{key.decode()}' contradicts {origin}")
    return merged


def _read(path: str) -> Iterator[tuple[bytes, Moves]]:
    lines = _lines(path)
    title, _, version = next(lines, (1, ""))[1].rpartition(" ")
    if title != TITLE:
        raise InputError("it is not a cache export")
    if version != str(FORMAT):
        raise InputError(f"it has format {version}, and this release reads format {FORMAT}")
    digest = hashlib.sha256()
    for count, (number, line) in enumerate(lines):
        if line.startswith("end "):
            if line != f"end {count} {digest.hexdigest()}":
                raise InputError("it was changed or cut short: the checksum does not match")
            if next(lines, None):
                raise InputError(f"it goes on after its end, line {number}; give each file apart")
            return
        digest.update(f"{line}\n".encode())
        yield _record(number, line)
    raise InputError("it is truncated: the end line is missing")


def _record(number: int, line: str) -> tuple[bytes, Moves]:
    try:
        key, text = line.encode().split(b"\t")
        moves = records.parse_moves(text)
        if moves.wins | moves.losses <= records.position_of(key).moves:
            return key, moves
    except ValueError:
        pass
    raise InputError(f"line {number} is not a whole record, so it is truncated or damaged")


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. A trip through Windows does a file no harm."""
    try:
        with open(path, "rb") as file:
            wide = file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")
            text = io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                if line.strip():
                    yield number, line.strip()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
