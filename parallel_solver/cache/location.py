"""Where the cache lies, and which of its databases is this machine's.

SQLite's locks cannot be trusted between machines. So no file is ever written by two of them:

    states-v1/cache.db                 written where the folder is on a local disk
    states-v1@HOST-ID-*/cache.db       written by one machine, where the folder may be shared
    states-v1@*.merging-*/cache.db     claimed for a merge, as merging.py describes
    states-v1*.damaged-*/cache.db      set aside, and never written again
    salvaged-*/cache.db                damaged, and no longer read, after a merge

Each machine writes its own database, and reads them all. A *machine* is all that shares locks and
cached pages: one mount, during one boot of one kernel. The ID stands for those, since clones have
the same host name. The name ends at random, and so is never used twice: a mount would mix up the
cached pages of a database that was merged away with those of its successor.
"""

import os
import re
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from parallel_solver.cache.records import FORMAT
from parallel_solver.game.values import file_path
from parallel_solver.system import files

VARIABLE = "PARALLEL_SOLVER_CACHE"
FOLDER = f"states-v{FORMAT}"  # each format has its own, so no release touches a newer one
SET_ASIDE = ".damaged-"
SALVAGED = "salvaged-"
CLAIMED = ".merging-"
FILE = "cache.db"
DRAFT = f"{FILE}.new"  # a new database, until it is no longer empty
LOG = f"{FILE}-wal"  # on a local disk: the latest commits
JOURNAL = f"{FILE}-journal"  # on a shared disk: what undoes a write that a kill has cut short

_FOLDER_NAME = re.compile(r"states-v([0-9]+)(?:@.+|\.damaged-.+)?")


class Home(NamedTuple):
    """Where this machine writes."""

    directory: Path
    prefix: str | None  # of its folder's name, if the directory may be shared

    @classmethod
    def of(cls, directory: Path) -> "Home":
        """Its home in a directory, which need not exist yet."""
        if files.is_on_local_disk(directory):
            return cls(directory, None)
        mount = next(filter(os.path.exists, [directory, *directory.parents]), None)
        machine = zlib.crc32(f"{files.boot_id()} {mount and os.stat(mount).st_dev}".encode())
        return cls(directory, f"{FOLDER}@{quote(files.host_name(), safe='')}-{machine:08x}-")

    def own_name(self, names: Iterable[str]) -> str:
        """Among a directory's names, that of this machine's folder, or else a new one."""
        if not (prefix := self.prefix):
            return FOLDER
        own = (n for n in names if n.startswith(prefix) and n.removeprefix(prefix).isalnum())
        return min(own, default=f"{prefix}{os.urandom(4).hex()}")


def cache_directory(given: Any = None) -> Path:
    """The directory given, else the environment's, else the checkout's, else the user's."""
    if given is not None:
        file_path(given, "cache_dir")
    chosen = given or os.environ.get(VARIABLE) or _default_directory()
    absolute = Path(os.path.expandvars(os.path.expanduser(chosen))).absolute()
    # diskcache expands the variables in the whole path, and both must mean the same folder.
    return Path(os.path.expandvars(absolute))


def names_in(directory: Path) -> frozenset[str]:
    """A mount asks its server for them, whatever it remembers. Raises OSError."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return frozenset(os.listdir(directory))
    return frozenset()


def is_set_aside(folder: Path) -> bool:
    """Whether a database is known to be damaged."""
    return SET_ASIDE in folder.name


def set_aside_name(folder: Path) -> str:
    """A new path for a damaged database."""
    return f"{folder}{SET_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def claimed_name(folder: Path) -> Path:
    """A new path for a database that is about to be merged."""
    return folder.with_name(f"{folder.name.partition(CLAIMED)[0]}{CLAIMED}{os.urandom(4).hex()}")


def is_part_of_a_database(path: Path) -> bool:
    """Whether a file, which need not exist yet, belongs to a database of any cache."""
    path = Path(os.path.realpath(path))
    return path.name.startswith(FILE) and _FOLDER_NAME.fullmatch(path.parent.name) is not None


def database_folders(directory: Path, names: Iterable[str] | None = None) -> list[Path]:
    """The folders of all databases that this release reads, among the directory's names."""
    formats = _formats(names_in(directory) if names is None else names)
    return [directory / name for name, version in formats.items() if version == FORMAT]


def newer_formats(directory: Path) -> list[int]:
    """The formats of later releases that have a cache here."""
    formats = _formats(names_in(directory)).values()
    return sorted({version for version in formats if version > FORMAT})


def files_in(folder: Path) -> list[Path]:
    """The files of one database."""
    paths = (folder / name for name in (FILE, f"{FILE}-shm", LOG, JOURNAL, DRAFT))
    return [path for path in paths if os.path.isfile(path)]


def remove_database(folder: Path) -> None:
    """The database goes first, as without its journal it could be taken for whole."""
    for path in files_in(folder):
        path.unlink(missing_ok=True)
    with suppress(OSError):  # it holds something else too
        folder.rmdir()


def size_of(path: str | Path) -> int:
    """A file's bytes. It has none if it is gone, as a log is when its last user closes it."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def last_change(path: Path) -> int:
    """When a file or a directory was last changed, in nanoseconds, or 0 if it is gone."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _formats(names: Iterable[str]) -> dict[str, int]:
    """The name of each database's folder, in order, and its format."""
    matches = map(_FOLDER_NAME.fullmatch, sorted(names))
    return {match[0]: int(match[1]) for match in matches if match}


def _default_directory() -> Path:
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "scripts/run").is_file():
        return checkout / "cache"
    import platformdirs

    return platformdirs.user_cache_path("parallel-solver")
