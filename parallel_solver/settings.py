"""How a solver works, as opposed to what it is asked."""

import os
from typing import Any, NamedTuple

from parallel_solver.engines import ENGINE_NAMES
from parallel_solver.engines.engine import AUTO
from parallel_solver.engines.gpu.choice import DEVICE_SWITCH
from parallel_solver.engines.kernels import kernel_name
from parallel_solver.errors import InputError
from parallel_solver.game.values import (
    flag,
    parse_bytes,
    parse_whole,
    quoted,
    require_int,
)

MAX_JOBS = 1024
BLOCK_SWITCH = "PARALLEL_SOLVER_BLOCK_NUMBERS"


class Settings(NamedTuple):
    """None always means that the solver chooses. Time limits are in parallel/call.py."""

    engine: str
    kernel: str
    jobs: int | None
    memory: int | None
    fork: bool
    cached_only: bool
    block_numbers: int | None
    device: str  # as `device_switch` gives it

    @property
    def solves_afresh(self) -> bool:
        """Whether stored answers are passed over. An engine is named to get a second opinion."""
        return self.engine != AUTO and not self.cached_only

    @classmethod
    def of(
        cls,
        engine: Any,
        jobs: Any,
        memory: Any = None,
        fork: Any = False,
        cached_only: Any = False,
    ) -> "Settings":
        """Validate a user's arguments, and read the switches in the environment."""
        if not isinstance(engine, str) or engine not in ENGINE_NAMES:
            names = ", ".join(ENGINE_NAMES)
            raise InputError(f"engine must be one of {names}, not {quoted(engine)}")
        if jobs is not None:
            jobs = require_int(jobs, "the number of jobs", None)
            if jobs == 0 or jobs > MAX_JOBS:
                raise InputError(
                    f"the number of jobs must be 1 to {MAX_JOBS}, or -1 for every core, not {jobs}"
                )
        block = os.environ.get(BLOCK_SWITCH)
        return cls(
            engine,
            kernel_name(),
            jobs,
            None if memory is None else parse_bytes(memory),
            flag(fork, "fork"),
            flag(cached_only, "cached_only"),
            parse_whole(block, BLOCK_SWITCH, 1) if block else None,
            device_switch(),
        )


def device_switch() -> str:
    """Which device the user has chosen, in lower case. It is empty if the solver is to choose."""
    return os.environ.get(DEVICE_SWITCH, "").strip().lower()
