"""Chooses the kernel: the fastest that this processor runs, or the one in the environment."""

import os
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol, cast

from parallel_solver.engines.kernels import python
from parallel_solver.errors import InputError
from parallel_solver.game.position import Ending

SWITCH = "PARALLEL_SOLVER_KERNEL"


class Routines(Protocol):
    """What both the C extension and python.py provide. python.py documents them."""

    names: Callable[[], tuple[str, ...]]
    shape: Callable[[str, tuple[int, ...]], Any]
    block_bytes: Callable[[int], int]
    solve_block: Callable[[Any, Ending, memoryview, int, list[int], memoryview], None]
    is_lost: Callable[[Any, memoryview, int, int], bool]
    unpack: Callable[[Any, memoryview, int, memoryview], None]
    count_bits: Callable[[str, bytes | memoryview], list[int]]
    mark_length: Callable[[memoryview, memoryview, int, int, int], None]
    grundy: Callable[[str, tuple[int, ...], int, int, memoryview, int], None]
    grundy_with_reuse: Callable[[memoryview, bool, bool, memoryview, int, int], None]
    claim: Callable[[memoryview, int], bool]
    finish: Callable[[memoryview, int], bool]
    game: Callable[[tuple[int, ...], Ending, bool], Any]
    search: Callable[[Any, memoryview, memoryview, tuple[int, ...], Callable[[], None]], bool]
    recall: Callable[[Any, memoryview, memoryview, tuple[int, ...]], bool | None]
    order: Callable[[Any, memoryview, memoryview, tuple[int, ...]], list[int]]


@cache
def available() -> dict[str, Routines]:
    """The kernels that run here, by name, fastest first."""
    modules = [cast(Routines, python)]
    try:
        import parallel_solver.engines.kernels._native as native

        modules.insert(0, cast(Routines, native))
    except ModuleNotFoundError:
        pass  # it was installed without a compiler
    except ImportError as error:
        warnings.warn(f"using the Python kernel, as the C one does not load: {error}", stacklevel=2)
    return {name: module for module in modules for name in module.names()}


def kernel_name() -> str:
    """The name of the kernel in use: avx512, avx2, neon, portable or python."""
    name = os.environ.get(SWITCH) or next(iter(available()))
    if name not in available():
        raise InputError(f"{SWITCH} is {name!r}, but this machine runs: {', '.join(available())}")
    return name
