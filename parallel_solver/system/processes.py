"""Starting processes, and noticing that one has ended."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from parallel_solver.system import use_linux_calls

INTERRUPTS = (signal.SIGINT, signal.SIGTERM)  # Ctrl-C, and a scheduler's or a service's stop


class Owner:
    """The process that made an object. A forked child has a copy of that object, and must leave
    the workers, memory and files behind it alone."""

    def __init__(self) -> None:
        self._pid = os.getpid()

    @property
    def is_this_process(self) -> bool:
        """False in a forked child."""
        return os.getpid() == self._pid


def can_fork() -> bool:
    """Forking is safe only on Linux, and only while the process has a single thread."""
    return use_linux_calls() and len(os.listdir("/proc/self/task")) == 1


@contextmanager
def interrupts_blocked(spawning: bool) -> Iterator[None]:
    """Processes that are started meanwhile get no interrupt until they call heed_interrupts()."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    if spawning:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # now, because starting it later would unblock signals
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def heed_interrupts() -> None:
    """In a worker: leave Ctrl-C to the parent, and end at SIGTERM without the parent's handler."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """An interrupt reaches its handler only after the block, which must be short."""
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        handlers = {n: handler for n in INTERRUPTS if callable(handler := signal.getsignal(n))}
    caught = set()
    try:
        for number in handlers:
            signal.signal(number, lambda received, frame: caught.add(received))
        yield
    finally:
        for number, handler in reversed(handlers.items()):  # Ctrl-C's may raise, so it comes last
            signal.signal(number, handler)
        for received in caught:
            signal.raise_signal(received)


def wait_for_exit(parent: int) -> None:
    """Return when the parent of this process has ended."""
    if sys.platform == "win32":  # there getppid() goes on naming a dead parent
        import psutil

        with suppress(psutil.Error):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
