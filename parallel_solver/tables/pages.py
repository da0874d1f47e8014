"""The pages of table files that are in memory, and the one allowance that all files share."""

import os
import threading
from array import array
from itertools import count
from weakref import WeakSet

from parallel_solver.system.memory import Region, available
from parallel_solver.tables.format import TableLayout

FIRST_PAGES = 256  # a file always has room in memory for this many
LEEWAY = 1.1  # a file keeps its pages while its share only drifts


class Pages:
    """Verified pages of a file, in memory. Page p is in the slot `slots[p]`, and slot 0 means none.

    A slot never changes once it is listed, so threads need no lock.
    """

    def __init__(self, layout: TableLayout, room: int) -> None:
        self.room = room
        self.filled = 0  # slots, give or take those that threads are filling
        self.slots = array("i", [0]) * layout.page_count
        self.data = Region.allocate((room + 1) * layout.page_bytes)
        self._size = layout.page_bytes
        self._free_slots = count(1)

    def add(self, page: int, data: bytes) -> bool:
        """False if there is no room."""
        if (slot := next(self._free_slots)) > self.room:
            return False
        self.data[slot * self._size : (slot + 1) * self._size] = data
        self.slots[page] = self.filled = slot
        return True

    def copy_from(self, full: "Pages") -> None:
        """Begin with the pages of a smaller one."""
        self.slots[:] = full.slots
        self.data[: (full.room + 1) * self._size] = full.data.view((full.room + 1) * self._size)
        self.filled = full.room
        self._free_slots = count(full.room + 1)


class PagedFile:
    """A file whose `pages` are replaced whenever they are full.

    All files of a process that have outgrown their first pages share one allowance, in equal
    parts: half of the memory that there is, or `memory` if that is less.
    """

    def __init__(self, layout: TableLayout, memory: int) -> None:
        self.layout = layout
        self.pages = Pages(layout, min(FIRST_PAGES, layout.page_count))
        self._memory = memory

    def make_room(self, full: Pages) -> Pages:
        """New pages in place of the full ones: more if the share allows, and else empty ones."""
        with _lock:
            if self.pages is full:  # else another thread has made room
                _large_files.add(self)
                files = list(_large_files)
                in_use = sum(file.pages.filled * file.layout.page_bytes for file in files)
                allowance = (available() + in_use) // 2
                for file in files:
                    room = file._room(allowance, len(files))
                    if file is self or file.pages.room > room * LEEWAY:
                        file._resize(room)
            return self.pages

    def _room(self, allowance: int, files: int) -> int:
        """How many pages the file's share holds."""
        share = min(allowance, self._memory) // files
        return min(max(share // self.layout.page_bytes, FIRST_PAGES), self.layout.page_count)

    def _resize(self, room: int) -> None:
        old = self.pages
        try:
            pages = Pages(self.layout, room)
        except OSError:  # the system has less memory than it said
            if room <= FIRST_PAGES:
                raise
            return self._resize(max(room // 2, FIRST_PAGES))
        if room >= min(2 * old.room, self.layout.page_count) > old.room:
            pages.copy_from(old)
        self.pages = pages


_large_files = WeakSet[PagedFile]()
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child has none of the other threads, one of which may have held the lock."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
