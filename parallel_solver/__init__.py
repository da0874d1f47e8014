"""A fast, parallel, cached solver for the game "Can I Win" (LeetCode 464)."""

from parallel_solver.api import Solution, Solver, can_i_win
from parallel_solver.engines.kernels import kernel_name
from parallel_solver.errors import (
    CacheError,
    CacheWarning,
    InputError,
    LimitError,
    SolverError,
    WorkerError,
)
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Rule
from parallel_solver.game.result import MoveLength, Outcome, Result

__version__ = "1.0.0"

__all__ = [
    "CacheError",
    "CacheWarning",
    "InputError",
    "LimitError",
    "MoveLength",
    "Outcome",
    "Pool",
    "Result",
    "Rule",
    "Solution",
    "Solver",
    "SolverError",
    "WorkerError",
    "__version__",
    "can_i_win",
    "kernel_name",
]
