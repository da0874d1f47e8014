"""A fast, parallel, cached solver for the game "Can I Win" (LeetCode 464).

solver.py has the path that every question takes. This file lists the public names. Each is
imported on first use, so that a short command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "3.0.0"

if TYPE_CHECKING:  # for editors, type checkers and bundlers such as PyInstaller
    from .admin import Cache as Cache
    from .admin import CacheInfo as CacheInfo
    from .admin import Verification as Verification
    from .analysis.review import ReviewedMove as ReviewedMove
    from .api import Solution as Solution
    from .api import Solver as Solver
    from .api import can_i_win as can_i_win
    from .api import dask_cluster as dask_cluster
    from .api import plot as plot
    from .cache.merging import Merge as Merge
    from .engines import ENGINE_NAMES as ENGINE_NAMES
    from .engines import EngineName as EngineName
    from .engines.gpu.choice import DeviceInfo as DeviceInfo
    from .engines.kernels import kernel_name as kernel_name
    from .errors import CacheError as CacheError
    from .errors import CacheWarning as CacheWarning
    from .errors import DeviceError as DeviceError
    from .errors import GameOverError as GameOverError
    from .errors import InputError as InputError
    from .errors import LimitError as LimitError
    from .errors import SolverError as SolverError
    from .errors import TableError as TableError
    from .errors import WorkerError as WorkerError
    from .game.pool import Pool as Pool
    from .game.result import MoveLength as MoveLength
    from .game.result import Outcome as Outcome
    from .game.result import Result as Result
    from .game.rule import Rule as Rule
    from .game.rule import RuleName as RuleName
    from .game.values import format_bytes as format_bytes
    from .game.values import format_seconds as format_seconds
    from .game.values import parse_whole as parse_whole
    from .parallel.device import devices as devices
    from .sweep.forecast import Forecast as Forecast
    from .sweep.grid import Sweep as Sweep
    from .sweep.ranges import Numbers as Numbers
    from .sweep.totals import Totals as Totals
    from .tables.score import Evaluation as Evaluation
    from .tables.score import Score as Score
    from .tables.table import Table as Table

_NAMES = {
    ".analysis.review": ["ReviewedMove"],
    ".api": ["Solution", "Solver", "can_i_win", "dask_cluster", "plot"],
    ".admin": ["Cache", "CacheInfo", "Verification"],
    ".cache.merging": ["Merge"],
    ".engines": ["ENGINE_NAMES", "EngineName"],
    ".engines.gpu.choice": ["DeviceInfo"],
    ".engines.kernels": ["kernel_name"],
    ".errors": [
        *("CacheError", "CacheWarning", "DeviceError", "GameOverError", "InputError"),
        *("LimitError", "SolverError", "TableError", "WorkerError"),
    ],
    ".game.pool": ["Pool"],
    ".game.result": ["MoveLength", "Outcome", "Result"],
    ".game.rule": ["Rule", "RuleName"],
    ".game.values": ["format_bytes", "format_seconds", "parse_whole"],
    ".parallel.device": ["devices"],
    ".sweep.forecast": ["Forecast"],
    ".sweep.grid": ["Sweep"],
    ".sweep.ranges": ["Numbers"],
    ".sweep.totals": ["Totals"],
    ".tables.score": ["Evaluation", "Score"],
    ".tables.table": ["Table"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = [*_MODULES, "__version__"]

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
        return value
