"""Progress on standard error. Quick work shows nothing, and never imports tqdm."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

DELAY = 0.2  # seconds before a bar appears
TICK = 0.1
LOG_INTERVAL = 2.0  # between updates when standard error is no terminal

_TIMED = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_UNTIMED = "{desc}: {elapsed}{postfix}"


class Bar:
    """One tqdm bar."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def show(self, share: float | None, detail: str) -> None:
        """Say how much is done: a share from 0 to 1, or None where that cannot be known."""
        elapsed = time.monotonic() - self._started
        if elapsed < DELAY or (share == 1 and self._bar is None):
            return
        done, form = min(share or 0, 1), _UNTIMED if share is None else _TIMED
        if self._bar is None:
            self._bar = _open(self._title, form, detail)
            self._bar.start_t -= elapsed
            self._bar.last_print_t = 0
        self._bar.bar_format = form
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(max(done - self._bar.n, 0))

    def say(self, message: str) -> None:
        """Print a line, clear of the bar."""
        self.close()
        print(message, file=sys.stderr)

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar is not None:
            with suppress(OSError):
                self._bar.close()
            self._bar = None


def _open(title: str, form: str, detail: str) -> Any:
    from tqdm import tqdm

    class Plain(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # no thread, so that workers can still be forked
        _lock = threading.RLock()

        def display(self, *args: Any, **options: Any) -> None:
            # On a closed pipe tqdm would raise with its lock held, and close() wait for ever.
            with suppress(OSError):
                super().display(*args, **options)

    return Plain(
        desc=title,
        total=1,
        bar_format=form,
        postfix=detail,
        leave=False,
        smoothing=0,
        miniters=0,
        mininterval=TICK if sys.stderr.isatty() else LOG_INTERVAL,
        delay=1e-9,
        dynamic_ncols=True,
    )


@contextmanager
def ticking(report: Callable[[], None]) -> Iterator[None]:
    """Call `report` regularly while this thread is busy or waits for workers."""
    finished = threading.Event()

    def tick() -> None:
        while not finished.wait(TICK):
            report()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
