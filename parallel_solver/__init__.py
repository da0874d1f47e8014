"""A fast, parallel, cached solver for the game "Can I Win" (LeetCode 464).

solver.py has the path that every question takes. Each name below is imported on first use, so
that a short command loads only what it needs.
"""

from importlib import import_module

__version__ = "1.1.0"

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from parallel_solver.api import Solution, Solver, can_i_win, dask_cluster
    from parallel_solver.engines import ENGINE_NAMES
    from parallel_solver.engines.kernels import kernel_name
    from parallel_solver.errors import (
        CacheError,
        CacheWarning,
        InputError,
        LimitError,
        SolverError,
        TableError,
        WorkerError,
    )
    from parallel_solver.game.pool import Pool
    from parallel_solver.game.result import MoveLength, Outcome, Result
    from parallel_solver.game.rule import Rule
    from parallel_solver.game.values import format_bytes, format_seconds, parse_whole
    from parallel_solver.maintenance import Cache
    from parallel_solver.sweep.forecast import Forecast
    from parallel_solver.sweep.grid import Sweep
    from parallel_solver.sweep.ranges import Numbers
    from parallel_solver.sweep.totals import Totals
    from parallel_solver.tables.table import Table

_MODULES = {
    "api": "Solution Solver can_i_win dask_cluster",
    "engines": "ENGINE_NAMES",
    "engines.kernels": "kernel_name",
    "errors": "CacheError CacheWarning InputError LimitError SolverError TableError WorkerError",
    "game.pool": "Pool",
    "game.result": "MoveLength Outcome Result",
    "game.rule": "Rule",
    "game.values": "format_bytes format_seconds parse_whole",
    "maintenance": "Cache",
    "sweep.forecast": "Forecast",
    "sweep.grid": "Sweep",
    "sweep.ranges": "Numbers",
    "sweep.totals": "Totals",
    "tables.table": "Table",
}

__all__ = [
    "ENGINE_NAMES",
    "Cache",
    "CacheError",
    "CacheWarning",
    "Forecast",
    "InputError",
    "LimitError",
    "MoveLength",
    "Numbers",
    "Outcome",
    "Pool",
    "Result",
    "Rule",
    "Solution",
    "Solver",
    "SolverError",
    "Sweep",
    "Table",
    "TableError",
    "Totals",
    "WorkerError",
    "__version__",
    "can_i_win",
    "dask_cluster",
    "format_bytes",
    "format_seconds",
    "kernel_name",
    "parse_whole",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
