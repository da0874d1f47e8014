"""Tells work in progress when to end."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

POLL_SECONDS = 0.02  # between two looks at the clock, while waiting


class OutOfTimeError(Exception):
    """The time limit has passed."""


class CancelledError(Exception):
    """The answer is no longer wanted."""


def never() -> bool:
    """The test for work that nobody cancels."""
    return False


class StopCondition(NamedTuple):
    """When work must end: at a time on the clock that all local processes share, or as soon as
    it is cancelled."""

    ends_at: float = math.inf
    cancelled: Callable[[], object] = never

    def within(self, seconds: float | None) -> "StopCondition":
        """The same, but ending no later than that many seconds from now."""
        return self if seconds is None else self.until(time.monotonic() + seconds)

    def until(self, moment: float) -> "StopCondition":
        """The same, but ending no later than that."""
        return self if moment >= self.ends_at else StopCondition(moment, self.cancelled)

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() > self.ends_at

    @property
    def seconds_left(self) -> float:
        """How long until the time is up."""
        return self.ends_at - time.monotonic()

    def check(self) -> None:
        """Raise if the work must end. Engines call it every few milliseconds."""
        if self.cancelled():
            raise CancelledError
        if time.monotonic() > self.ends_at:
            raise OutOfTimeError

    def pause(self) -> None:
        """Sleep for a moment, in a wait for other threads. Raises if the work must end."""
        self.check()
        time.sleep(POLL_SECONDS)
