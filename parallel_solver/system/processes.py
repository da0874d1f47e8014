"""Starting processes, and noticing that one has ended."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from parallel_solver.system import use_linux_calls


def can_fork() -> bool:
    """Forking is safe only on Linux, and only while the process has a single thread."""
    return use_linux_calls() and len(os.listdir("/proc/self/task")) == 1


@contextmanager
def interrupts_blocked(spawning: bool) -> Iterator[None]:
    """Processes that are started meanwhile do not get Ctrl-C, even while they start up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    if spawning:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # now, because starting it later would unblock signals
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Ctrl-C takes effect only after the block, which must be short."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda number, frame: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def wait_for_exit(parent: int) -> None:
    """Return when the parent of this process has ended."""
    if sys.platform == "win32":  # there getppid() goes on naming a dead parent
        import psutil

        with suppress(psutil.Error):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
