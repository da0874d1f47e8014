"""Progress on standard error. Quick work shows nothing, and never imports tqdm."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from parallel_solver.engines import costs

DELAY = 0.2  # seconds before a bar appears
TICK = 0.1
LOG_INTERVAL = 2.0  # seconds between lines when standard error is not a terminal


class Display(Protocol):
    """Where progress and notices go."""

    def show(self, share: float | None, detail: str) -> None:
        """Say how much is done: a share from 0 to 1, or None where that cannot be known."""

    def say(self, message: str) -> None:
        """Print a notice."""


class Bar:
    """A tqdm bar on a terminal, and plain lines anywhere else."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._next_update = self._started + DELAY
        self._bar: Any = None

    def show(self, share: float | None, detail: str, whole: str = "work") -> None:
        """Say how much is done: a share from 0 to 1, or None where that cannot be known."""
        now = time.monotonic()
        if now < self._next_update or os.environ.get("TQDM_DISABLE"):
            return
        from tqdm import tqdm

        times = "{elapsed}<{remaining}" if share else "{elapsed}"
        times = tqdm.format_meter(min(share or 0, 1), 1, now - self._started, bar_format=times)
        text = f"{times}, {detail}"
        label = "solving:" if share is None else f"solving: {min(share, 1):.0%} of the {whole},"
        if _Stderr().isatty():
            self._next_update = now + TICK
            self._draw(label, share, text)
        else:
            self._next_update = now + LOG_INTERVAL
            _Stderr().write(f"{label} {text}\n")

    def say(self, message: str) -> None:
        """Print a line, clear of the bar."""
        self.close()
        _Stderr().write(f"{message}\n")

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw(self, label: str, share: float | None, text: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            class Plain(tqdm):  # type: ignore[type-arg]
                monitor_interval = 0  # no thread, so that workers can still be forked

            Plain.set_lock(threading.RLock())
            self._bar = Plain(
                total=1, file=_Stderr(), leave=False, dynamic_ncols=True, bar_format=" "
            )
        self._bar.bar_format = f"{label} {text}" if share is None else f"{label} {text} |{{bar}}|"
        self._bar.n = min(share or 0, 1)
        self._bar.refresh()


class SweepProgress:
    """Moves a sweep's bar by the cost of its cases. A task that runs alone reports here too."""

    def __init__(self, bar: Bar | None, count: int | None) -> None:
        self._bar, self._count = bar, count
        self._planned_rows = self._done_rows = self._tried = 0
        self._max_time = self._started = 0.0
        self._planned = self._done = 0.0
        self.under_way = 0.0  # the cost of the task that is running alone

    def add_window(self, rows: int, seconds: float) -> None:
        """Add the work of a window. Windows still to come are assumed to cost as much."""
        self._planned_rows += rows
        self._planned += seconds + rows * costs.PER_ROW

    def set_max_time(self, seconds: float) -> None:
        """From now on, the bar shows the share of this time that has passed."""
        self._max_time, self._started = seconds, time.monotonic()

    def advance(self, seconds: float, cases: int = 0) -> None:
        """Count work that is done."""
        self._tried += cases
        self._done += seconds
        self.show(0, "")

    def add_rows(self, rows: int) -> None:
        """Count results that were handed out."""
        self._done_rows += rows
        self.advance(rows * costs.PER_ROW)

    def show(self, share: float | None, detail: str) -> None:
        """Redraw, with this share of the task under way done."""
        if self._bar and self._max_time:
            passed = time.monotonic() - self._started
            self._bar.show(passed / self._max_time, f"{self._tried:,} cases tried", "time")
        elif self._bar and self._count:
            done = self._done + self.under_way * (share or 0)
            total = self._planned * self._count / self._planned_rows
            self._bar.show(done / total, f"{self._done_rows:,}/{self._count:,} rows")
        elif self._bar:
            self._bar.show(None, f"{self._done_rows:,} rows")

    def say(self, message: str) -> None:
        """Say nothing: a notice for each case would bury the bar, and the row gives the reason."""

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar:
            self._bar.close()


class _Stderr:
    """Standard error, without its failures: progress must never end the work."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def isatty(self) -> bool:
        with suppress(AttributeError, OSError, ValueError):
            return sys.stderr.isatty()
        return False

    def write(self, text: str) -> None:
        with suppress(AttributeError, OSError, ValueError):
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        """write() has flushed already."""


@contextmanager
def ticking(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` regularly, from another thread, while this one works or waits."""
    working = threading.Lock()  # an Event is Python code, which Ctrl-C can leave locked

    def tick() -> None:
        while not working.acquire(timeout=TICK):
            action()

    thread = threading.Thread(target=tick, daemon=True)
    try:
        with working:
            with suppress(RuntimeError):  # the system allows no more threads; the work needs none
                thread.start()
            yield
    finally:
        if thread.is_alive() and not sys.is_finalizing():
            thread.join()
