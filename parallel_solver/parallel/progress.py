"""Progress on standard error. Quick work shows nothing, and never imports tqdm."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from parallel_solver.engines import costs

DELAY = 0.2  # seconds before a bar appears
TICK = 0.1
LOG_INTERVAL = 2.0  # seconds between lines when standard error is not a terminal


class Display:
    """Where progress and notices go. This one shows nothing."""

    def show(self, share: float | None, detail: str) -> None:
        """Say how much is done: a share from 0 to 1, or None where that cannot be known."""

    def say(self, message: str) -> None:
        """Print a notice."""

    def say_of_case(self, message: str) -> None:
        """Print a notice about one case."""
        self.say(message)

    def close(self) -> None:
        """Take the progress off the screen."""


SILENT = Display()


class Bar(Display):
    """A tqdm bar on a terminal, and plain lines anywhere else.

    A fault in showing it, such as a closed stream or a bad TQDM_ variable, ends only the progress.
    """

    def __init__(self) -> None:
        self._started = time.monotonic()
        is_off = os.environ.get("TQDM_DISABLE", "").lower() not in ("", "0", "false")
        self._next_update = math.inf if is_off else self._started + DELAY
        self._bar: Any = None

    def show(self, share: float | None, detail: str, whole: str = "work") -> None:
        if time.monotonic() >= self._next_update:
            try:
                self._update(None if share is None else min(share, 1), detail, whole)
            except Exception:
                self._next_update = math.inf
                self.close()

    def say(self, message: str) -> None:
        self.close()
        with suppress(Exception):
            _write_line(message)

    def close(self) -> None:
        if self._bar is not None:
            with suppress(Exception):
                self._bar.bar_format = " "  # closing draws it once more
                self._bar.close()
            self._bar = None

    def _update(self, share: float | None, detail: str, whole: str) -> None:
        from tqdm import tqdm

        now = time.monotonic()
        times = "{elapsed}<{remaining}" if share else "{elapsed}"
        times = tqdm.format_meter(share or 0, 1, now - self._started, bar_format=times)
        label = "solving:" if share is None else f"solving: {share:.0%} of the {whole},"
        text = f"{label} {times}, {detail}"
        if not sys.stderr.isatty():
            self._next_update = now + LOG_INTERVAL
            _write_line(text)
            return
        self._next_update = now + TICK
        if self._bar is None:
            self._bar = _new_bar()
        self._bar.bar_format = text if share is None else f"{text} |{{bar}}|"
        self._bar.n = share or 0
        with self._bar.get_lock():  # tqdm itself would keep its lock after a fault
            self._bar.refresh(nolock=True)


def _new_bar() -> Any:
    from tqdm import tqdm

    class Plain(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # no thread, so that workers can still be forked

    Plain.set_lock(threading.RLock())
    return Plain(total=1, leave=False, dynamic_ncols=True, bar_format=" ", disable=False, delay=0)


def _write_line(text: str) -> None:
    sys.stderr.write(f"{text}\n")
    sys.stderr.flush()


class SweepProgress(Display):
    """Moves a sweep's bar by the cost of its cases. A task that runs alone reports here too."""

    def __init__(self, bar: Bar | None, count: int | None) -> None:
        """`count` is the number of rows, if that is known."""
        self.under_way = 0.0  # the cost of the task that is running alone
        self._bar = bar
        self._count = count
        self._planned_rows = self._done_rows = self._tried_cases = 0
        self._planned_seconds = self._done_seconds = 0.0
        self._max_time = self._started = 0.0

    def add_window(self, rows: int, seconds: float) -> None:
        """Add the work of a window. Windows still to come are assumed to cost as much."""
        self._planned_rows += rows
        self._planned_seconds += seconds + rows * costs.PER_ROW

    def set_max_time(self, seconds: float) -> None:
        """From now on, the bar shows the share of this time that has passed."""
        self._max_time = seconds
        self._started = time.monotonic()

    def advance(self, seconds: float, cases: int = 0) -> None:
        """Count work that is done."""
        self._tried_cases += cases
        self._done_seconds += seconds
        self.show(0, "")

    def add_rows(self, rows: int) -> None:
        """Count results that were handed out."""
        self._done_rows += rows
        self.advance(rows * costs.PER_ROW)

    def show(self, share: float | None, detail: str) -> None:
        """Redraw, with this share of the task under way done."""
        if not self._bar:
            return
        if self._max_time:
            passed = time.monotonic() - self._started
            self._bar.show(passed / self._max_time, f"{self._tried_cases:,} cases tried", "time")
        elif self._count and self._planned_rows:
            done = self._done_seconds + self.under_way * (share or 0)
            total = self._planned_seconds * self._count / self._planned_rows
            self._bar.show(done / total, f"{self._done_rows:,}/{self._count:,} rows")
        else:
            self._bar.show(None, f"{self._done_rows:,} rows")

    def say(self, message: str) -> None:
        if self._bar:
            self._bar.say(message)

    def say_of_case(self, message: str) -> None:
        """Say nothing: a notice for each case would bury the bar, and the row gives the reason."""

    def close(self) -> None:
        if self._bar:
            self._bar.close()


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
