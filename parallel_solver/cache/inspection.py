"""Reads or removes a cache as a whole. Here a fault is an error, not a warning."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from parallel_solver.cache import records
from parallel_solver.cache.database import FAULTS, Reader, explain, is_corrupt
from parallel_solver.cache.location import DATABASE, FOLDER, set_aside_folders
from parallel_solver.errors import CacheError
from parallel_solver.game.position import Position, Verdicts

Record = tuple[Position, Verdicts]


@contextmanager
def faults_as_errors(directory: Path) -> Iterator[None]:
    """Turn a failure of the database into a CacheError that names its cause."""
    try:
        yield
    except FAULTS as error:
        state = f"cannot be used: {explain(error)}; nothing was changed"
        if is_corrupt(directory / FOLDER, error):
            state = f"is corrupt: {error}; move it away, or remove it with `cache clear`"
        raise CacheError(f"the cache at {directory} {state}") from None


def rows(directory: Path, in_order: bool = False) -> Iterator[tuple[bytes, bytes]]:
    """Every key and value, unchecked."""
    if (directory / FOLDER / DATABASE).exists():
        with faults_as_errors(directory), closing(Reader(directory / FOLDER)) as reader:
            yield from reader.rows(in_order)


def database_faults(directory: Path) -> list[str]:
    """What SQLite's own check finds wrong."""
    if not (directory / FOLDER / DATABASE).exists():
        return []
    with faults_as_errors(directory), closing(Reader(directory / FOLDER)) as reader:
        return reader.faults()


def checked(key: bytes, value: bytes) -> Record | None:
    """A row's position and verdicts, or None if it is damaged."""
    verdicts = records.decode(key, value)
    try:
        return None if verdicts is None else (records.position_of(key), verdicts)
    except ValueError:
        return None


def size(directory: Path) -> int:
    """The bytes that the database takes."""
    return sum(path.stat().st_size for path in _database_files(directory / FOLDER))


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
