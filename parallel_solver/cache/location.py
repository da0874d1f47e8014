"""Where the cache lives, and which folders in it are ours."""

import os
import re
from pathlib import Path
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.game.values import shown

FORMAT = 1
VARIABLE = "PARALLEL_SOLVER_CACHE"
FOLDER = f"states-v{FORMAT}"  # each format has its own, so no release touches a newer one
DATABASE = "cache.db"


def cache_directory(given: Any = None) -> Path:
    """The directory given, else the environment's, else the checkout's, else the user's."""
    if given is not None and (not isinstance(given, str | os.PathLike) or "\0" in str(given)):
        raise InputError(f"cache_dir must be a path, not {shown(given)}")
    chosen = given or os.environ.get(VARIABLE)
    if chosen:
        # diskcache expands ~ and variables too, and both must mean the same folder.
        return Path(os.path.expandvars(os.path.expanduser(chosen))).absolute()
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "scripts/run").is_file():
        return checkout / "cache"
    import platformdirs

    return platformdirs.user_cache_path("parallel-solver")


def newer_formats(directory: Path) -> list[int]:
    """The formats of later releases that have a cache here."""
    matches = (re.fullmatch(r"states-v([0-9]+)", path.name) for path in _listed(directory))
    return sorted(int(match[1]) for match in matches if match and int(match[1]) > FORMAT)


def set_aside_folders(directory: Path) -> list[Path]:
    """The damaged databases that were moved out of the way."""
    return sorted(p for p in _listed(directory) if p.name.startswith(f"{FOLDER}.damaged-"))


def _listed(directory: Path) -> list[Path]:
    try:
        return list(directory.iterdir())
    except OSError:
        return []
