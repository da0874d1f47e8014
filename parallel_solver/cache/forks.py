"""Closes every connection before the process forks.

SQLite loses writes, or corrupts the database, if a connection is open across a fork.
"""

import os
import threading
import weakref
from contextlib import suppress
from typing import Protocol


class Connected(Protocol):
    """Something that has connections, and opens them again when it needs them."""

    lock: "threading.RLock"  # held by the thread that uses them

    def close(self) -> None:
        """Close the connections."""


_connected: "weakref.WeakSet[Connected]" = weakref.WeakSet()
_registering = threading.RLock()
_forking = threading.local()


def close_before_each_fork(connected: Connected) -> None:
    """It applies for as long as the object lives."""
    with _registering:
        _connected.add(connected)


def _close_all() -> None:
    _hold(_registering)  # also against another thread's fork
    for connected in list(_connected):
        _hold(connected.lock)
        connected.close()


def _hold(lock: "threading.RLock") -> None:
    vars(_forking).setdefault("held", []).append(lock)
    lock.acquire()


def _release_all() -> None:
    while held := getattr(_forking, "held", None):
        with suppress(RuntimeError):  # an interrupt came before it was taken, or after its release
            held[-1].release()
        held.pop()


if hasattr(os, "register_at_fork"):
    # Ctrl-C can cut a hook short while the fork goes on. So each hook is registered twice.
    for _ in range(2):
        os.register_at_fork(
            before=_close_all, after_in_parent=_release_all, after_in_child=_release_all
        )
