"""Tells work in progress when to end."""

import math
import time
from collections.abc import Callable

from parallel_solver.engines.memo import Check


class StoppedError(Exception):
    """The answer is no longer wanted."""


class OutOfTimeError(Exception):
    """The time for this attempt is up."""


def moment(seconds: float | None) -> float:
    """The time that many seconds from now, on a clock that all local processes share."""
    return math.inf if seconds is None else time.monotonic() + seconds


def watch(until: float, stopped: Callable[[], object] | None = None) -> Check:
    """A check for an engine to call."""

    def check() -> None:
        if stopped and stopped():
            raise StoppedError
        if time.monotonic() > until:
            raise OutOfTimeError

    return check
