"""Where the cache lies, and which of its databases is this machine's.

SQLite's locks cannot be trusted between machines. So no file is ever written by two of them:

    states-v1/cache.db              written where the folder is on a local disk
    states-v1@HOST/cache.db         written by the machine HOST, where the folder may be shared
    states-v1.damaged-*/cache.db    set aside by its machine, and never written again

Each machine writes its own database, and reads them all.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from parallel_solver.cache.records import FORMAT
from parallel_solver.game.values import file_path
from parallel_solver.system import files

VARIABLE = "PARALLEL_SOLVER_CACHE"
FOLDER = f"states-v{FORMAT}"  # each format has its own, so no release touches a newer one
SET_ASIDE = ".damaged-"
FILE = "cache.db"
LOGS = (f"{FILE}-wal", f"{FILE}-journal")  # where SQLite keeps what a kill must not undo or tear

_FOLDER_NAME = re.compile(r"states-v([0-9]+)(?:@.+|\.damaged-.+)?")


def cache_directory(given: Any = None) -> Path:
    """The directory given, else the environment's, else the checkout's, else the user's."""
    if given is not None:
        file_path(given, "cache_dir")
    chosen = given or os.environ.get(VARIABLE) or _default_directory()
    absolute = Path(os.path.expandvars(os.path.expanduser(chosen))).absolute()
    # diskcache expands the variables in the whole path, and both must mean the same folder.
    return Path(os.path.expandvars(absolute))


def own_folder(directory: Path) -> Path:
    """The folder of the one database that this machine writes."""
    if files.is_on_local_disk(directory):
        return directory / FOLDER
    return directory / f"{FOLDER}@{quote(files.host_name(), safe='')}"


def database_folders(directory: Path) -> list[Path]:
    """The folders of all databases that this release reads."""
    return [directory / name for name, version in _formats(directory).items() if version == FORMAT]


def newer_formats(directory: Path) -> list[int]:
    """The formats of later releases that have a cache here."""
    return sorted({version for version in _formats(directory).values() if version > FORMAT})


def files_in(folder: Path) -> list[Path]:
    """The files of one database."""
    paths = (folder / name for name in (FILE, f"{FILE}-shm", *LOGS))
    return [path for path in paths if os.path.isfile(path)]


def size_of(path: str | Path) -> int:
    """A file's bytes. It has none if it is gone, as a log is when its last user closes it."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def last_change(directory: Path) -> int:
    """When the directory was last cleared or its list of names changed, or 0 if it is gone."""
    try:
        return os.stat(directory).st_mtime_ns
    except OSError:
        return 0


def _formats(directory: Path) -> dict[str, int]:
    """The name of each database's folder, in order, and its format."""
    names = []
    with suppress(OSError):
        names = sorted(os.listdir(directory))
    return {match[0]: int(match[1]) for match in map(_FOLDER_NAME.fullmatch, names) if match}


def _default_directory() -> Path:
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "scripts/run").is_file():
        return checkout / "cache"
    import platformdirs

    return platformdirs.user_cache_path("parallel-solver")
