"""Tells work in progress when to end."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple


class OutOfTimeError(Exception):
    """The time limit has passed."""


class CancelledError(Exception):
    """The answer is no longer wanted."""


def never() -> bool:
    """The test for work that nobody cancels."""
    return False


class Clock(NamedTuple):
    """When work must end: at a time on the clock that all local processes share, or as soon as
    it is cancelled."""

    ends_at: float = math.inf
    cancelled: Callable[[], object] = never

    def within(self, seconds: float | None) -> "Clock":
        """The same clock, but ending no later than that many seconds from now."""
        if seconds is None:
            return self
        return Clock(min(self.ends_at, time.monotonic() + seconds), self.cancelled)

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() > self.ends_at

    def check(self) -> None:
        """Raise if the work must end. Engines call it every few milliseconds."""
        if self.cancelled():
            raise CancelledError
        if time.monotonic() > self.ends_at:
            raise OutOfTimeError
