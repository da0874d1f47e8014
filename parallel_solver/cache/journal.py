"""Carries what a solve learns into the store, soon enough to survive a kill."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from parallel_solver.cache.store import Store
from parallel_solver.game.position import Facts

QUICK_SECONDS = 0.05


@contextmanager
def journal(store: Store | None) -> Iterator[Callable[[Facts], None] | None]:
    """A function to tell solved states to, or None without a store.

    Work that is quick is saved once, at its end. After that, everything is saved at once.
    """
    if store is None:
        yield None
        return
    quick_until = time.monotonic() + QUICK_SECONDS
    unsaved: Facts = {}

    def learn(facts: Facts) -> None:
        for position, moves in facts.items():
            unsaved[position] = moves.merged(unsaved.get(position, moves))
        if time.monotonic() > quick_until:
            store.save(unsaved)
            unsaved.clear()

    try:
        yield learn
    finally:
        store.save(unsaved)
