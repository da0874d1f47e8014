"""Memory that the parent and its workers share, with a flag that tells the workers to stop.

On Linux it is a memfd: it has no name to leave behind, dies with its last process, and is not
bound by the size of /dev/shm. Elsewhere it is a temporary file.
"""

import ctypes
import errno
import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from parallel_solver.engines.memo import Memory
from parallel_solver.parallel.arena import HUGE_PAGE, Arena, advise
from parallel_solver.parallel.watch import StoppedError

MAP_FIXED = 0x10
MADV_COLLAPSE = 25  # Linux 6.1
COLLAPSE_TRIES = 3


class Handle(NamedTuple):
    """How another process finds the memory. The stop flag is the byte after it."""

    path: str
    inode: int
    size: int


class Mapping(mmap.mmap):
    """A view of a shared file that starts on a huge-page boundary."""

    descriptor: int  # the Python kernel locks it
    start: int
    _flag: int

    @classmethod
    def of(cls, descriptor: int, size: int) -> "Mapping":
        """Python cannot choose an address: reserve more than enough, and map over part of it."""
        mapping = cls(-1, size + mmap.PAGESIZE + HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        mapping.descriptor, mapping.start = descriptor, -address % HUGE_PAGE
        mapping._flag = mapping.start + size
        address += mapping.start
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | MAP_FIXED
        if _c_mmap()(address, size + 1, access, flags, descriptor, 0) != address:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return mapping

    def memory(self, size: int) -> Memory:
        """The first `size` bytes, for a memo."""
        return Memory(memoryview(self)[self.start : self.start + size], self._prepare)

    def signal(self, stop: bool) -> None:
        """Raise or lower the stop flag."""
        self[self._flag] = stop

    def stopped(self) -> int:
        """Whether the stop flag is up."""
        return self[self._flag]

    def _prepare(self, start: int, size: int) -> None:
        """Most systems give shared memory no huge pages unless asked for each in turn.

        They are several times cheaper to fill, map and free than small ones.
        """
        last = min(start + size, len(self) - 2 * HUGE_PAGE)
        for page in range(self.start + start - start % HUGE_PAGE, self.start + last, HUGE_PAGE):
            self[page]  # an empty stretch cannot be collapsed
            for _ in range(COLLAPSE_TRIES):
                try:
                    self.madvise(MADV_COLLAPSE, page, HUGE_PAGE)
                    break
                except OSError as error:
                    if error.errno != errno.EAGAIN:  # which is another worker on the same page
                        return


@cache
def _c_mmap() -> Any:
    function = ctypes.CDLL(None, use_errno=True).mmap
    function.restype = ctypes.c_void_p
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
    return function


class SharedArena(Arena):
    """The parent's side."""

    handle: Handle

    def signal(self, stop: bool) -> None:
        """Raise or lower the stop flag."""
        self._mapping.signal(stop)

    def _allocate(self, size: int) -> Memory:
        self._owner = os.getpid()
        descriptor, path = _create(size + 1)
        try:
            os.ftruncate(descriptor, size + 1)
            self._mapping = Mapping.of(descriptor, size)
        except OSError:
            _close(descriptor, path)
            raise
        self.handle = Handle(path, os.fstat(descriptor).st_ino, size)
        return self._mapping.memory(size)

    def _free(self, memory: Memory) -> None:
        if os.getpid() != self._owner:  # we are a forked child, and it is the parent's
            return
        # A forked worker has a copy of the descriptor, so closing ours would free nothing.
        advise(self._mapping, "MADV_REMOVE", self._mapping.start, self.handle.size)
        _close(self._mapping.descriptor, self.handle.path)
        del self._mapping

    def __del__(self) -> None:
        self.release()


def _create(size: int) -> tuple[int, str]:
    with suppress(AttributeError, OSError):
        descriptor = os.memfd_create("parallel-solver")
        path = f"/proc/{os.getpid()}/fd/{descriptor}"
        if os.access(path, os.R_OK | os.W_OK):
            return descriptor, path
        os.close(descriptor)
    # Writing to a mapped file on a full disk is a bus error, so look first.
    if shutil.disk_usage(tempfile.gettempdir()).free < size:
        raise OSError(errno.ENOSPC, f"too little space in {tempfile.gettempdir()}")
    return tempfile.mkstemp(prefix=temporary_prefix(os.getpid()))


def temporary_prefix(parent: int) -> str:
    """How the names of a process's temporary files begin."""
    return f"parallel-solver-{parent}-"


def _close(descriptor: int, path: str) -> None:
    if not path.startswith("/proc/"):
        with suppress(OSError):
            os.unlink(path)
    os.close(descriptor)


@contextmanager
def attached(handle: Handle) -> Iterator[Mapping]:
    """A worker's side. Raises StoppedError if the parent has let the memory go."""
    try:
        descriptor = os.open(handle.path, os.O_RDWR)
    except FileNotFoundError:
        raise StoppedError from None
    try:
        if os.fstat(descriptor).st_ino != handle.inode:
            raise StoppedError
        yield Mapping.of(descriptor, handle.size)
    finally:
        os.close(descriptor)
