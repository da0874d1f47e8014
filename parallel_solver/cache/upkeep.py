"""Looking after a cache as a whole. Here a fault is an error, not a warning."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from parallel_solver.cache import records
from parallel_solver.cache.database import FAULTS, Database, is_damage
from parallel_solver.cache.location import (
    DATABASE,
    FOLDER,
    FORMAT,
    newer_formats,
    set_aside_folders,
)
from parallel_solver.errors import CacheError
from parallel_solver.game.position import Moves, Position

Record = tuple[bytes, tuple[Position, Moves] | None]  # None for a damaged one


@contextmanager
def opened(directory: Path) -> Iterator[Database]:
    """The database, created if need be."""
    try:
        with Database(directory / FOLDER) as database:
            yield database
    except FAULTS as error:
        state = f"cannot be used: {error}"
        if is_damage(error):
            state = f"is corrupt: {error}; move it away, or remove it with `cache clear`"
        raise CacheError(f"the cache at {directory} {state}") from None


def exists(directory: Path) -> bool:
    """Whether anything was ever stored here."""
    return (directory / FOLDER / DATABASE).exists()


def scan(directory: Path) -> Iterator[Record]:
    """Every record, checked."""
    if not exists(directory):
        return
    with opened(directory) as database:
        for key, value in database.rows():
            moves = records.decode(key, value)
            try:
                yield key, moves and (records.position_of(key), moves)
            except ValueError:
                yield key, None


def describe(directory: Path) -> dict[str, Any]:
    """Place, format, size, and for each n how many totals of the standard game are answered."""
    counts, coverage = Counter[str](), Counter[int]()
    for _, record in scan(directory):
        counts["records" if record else "damaged"] += 1
        if record:
            at, moves = record
            opening = at.pool.standard and at.rule == "reach" and not at.mask and not at.deadline
            coverage[at.pool.size] += opening and moves.answers(at, all_moves=False)
    return {
        "path": str(directory),
        "format": FORMAT,
        "bytes": sum(path.stat().st_size for path in _database_files(directory / FOLDER)),
        "records": counts["records"],
        "damaged": counts["damaged"],
        "coverage": dict(sorted((+coverage).items())),
        "newer_formats": newer_formats(directory),
        "set_aside": [str(path) for path in set_aside_folders(directory)],
    }


def clear(directory: Path) -> None:
    """Remove this format's database, and those set aside. All else in the directory stays."""
    try:
        for folder in (directory / FOLDER, *set_aside_folders(directory)):
            for path in _database_files(folder):
                path.unlink()
            if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
                folder.rmdir()
    except OSError as error:
        raise CacheError(f"cannot clear the cache at {directory}: {error}") from None


def _database_files(folder: Path) -> list[Path]:
    paths = (folder / f"{DATABASE}{suffix}" for suffix in ("", "-wal", "-shm", "-journal"))
    return [path for path in paths if path.is_file()]
