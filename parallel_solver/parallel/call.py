"""One call's time limits and its display. Every limit is set here, and is checked here.

`Solver._call` makes a `Call`, and everything that can take long is handed it:

    within(seconds)    limits all that follows: a call's own `timeout`, `max_time`, a plan's trial
    for_one_case()     starts the timeout that each case has
    check()            raises once a limit has passed. Engines call it every few milliseconds
    for_worker()       the same limits, to send to another process
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from parallel_solver.parallel.progress import SILENT, Display

POLL_SECONDS = 0.02  # between two looks at the clock, while waiting


class OutOfTimeError(Exception):
    """The time limit has passed."""


class CancelledError(Exception):
    """The answer is no longer wanted."""


def never() -> bool:
    """The test for work that nobody cancels."""
    return False


@dataclass(slots=True)
class Call:
    """When the work must end, and where its progress goes.

    Moments are on the monotonic clock, which all processes of one machine share.
    """

    timeout: float | None = None  # the seconds that each case has
    display: Display = SILENT
    cancelled: Callable[[], object] = never
    ends_at: float = math.inf
    case_ends_at: float = math.inf  # unlike `ends_at`, it is put off by each wait
    waited: float = 0.0  # the seconds spent waiting for other threads

    def within(self, seconds: float | None) -> "Call":
        """The same call, but ending no later than that many seconds from now."""
        if seconds is None:
            return self
        return replace(self, ends_at=min(self.ends_at, time.monotonic() + seconds))

    def for_one_case(self) -> "Call":
        """The same call, with the timeout running from now."""
        case_ends_at = min(self.case_ends_at, time.monotonic() + (self.timeout or math.inf))
        return Call(self.timeout, self.display, self.cancelled, self.ends_at, case_ends_at)

    def for_worker(self) -> "Call":
        """The time limits alone, which can be pickled. The worker sets `cancelled` itself."""
        return Call(self.timeout, ends_at=self.ends_at, case_ends_at=self.case_ends_at)

    @property
    def seconds_left(self) -> float:
        """How long until the time is up."""
        return min(self.ends_at, self.case_ends_at) - time.monotonic()

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return self.seconds_left < 0

    def check(self) -> None:
        """Raise CancelledError or OutOfTimeError if the work must end."""
        if self.cancelled():
            raise CancelledError
        now = time.monotonic()
        if now > self.ends_at or now > self.case_ends_at:
            raise OutOfTimeError

    def pause(self) -> None:
        """Sleep for a moment, in a wait for other threads. Raises if the work must end."""
        self.check()
        time.sleep(POLL_SECONDS)
        self.waited += POLL_SECONDS
        self.case_ends_at += POLL_SECONDS

    @contextmanager
    def holding(self, lock: "threading.RLock") -> Iterator[None]:
        """Hold a lock in the block. The wait for it raises if the work must end."""
        has_lock = False
        try:
            while not (has_lock := lock.acquire(blocking=False)):
                self.pause()
            yield
        finally:
            if has_lock:
                lock.release()
