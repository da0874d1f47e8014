"""Memory for memos, private or shared with workers, and how much of it the system has left."""

import errno
import mmap
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from parallel_solver.system import use_linux_calls
from parallel_solver.system.files import with_path
from parallel_solver.system.processes import Owner

HUGE_PAGE = 2 << 20
MFD_CLOEXEC = 0x1
MAP_FIXED = 0x10
MADV_COLLAPSE = 25  # since Linux 6.1
COLLAPSE_TRIES = 3
USABLE_SHARE = 0.95  # of the available memory

# For each version of cgroups: its folder, the files with the limits and with the use of memory,
# and the prefix of its statistics.
_CGROUPS = {
    "": ("sys/fs/cgroup", ["memory.max", "memory.high"], "memory.current", ""),
    "memory": (
        "sys/fs/cgroup/memory",
        ["memory.limit_in_bytes"],
        "memory.usage_in_bytes",
        "total_",
    ),
}


class Handle(NamedTuple):
    """How another process finds shared memory."""

    path: str
    inode: int
    size: int


class Region(mmap.mmap):
    """Memory of this process alone. Touching a fresh page is costly, so it asks for huge pages."""

    start = 0  # where the usable bytes begin

    @property
    def usable(self) -> int:
        """How many bytes it holds."""
        return len(self)

    @classmethod
    def allocate(cls, size: int) -> "Region":
        """New memory, filled with zeros."""
        if sys.platform == "win32":
            return cls(-1, size)
        if not use_linux_calls():
            return cls(-1, size, mmap.MAP_PRIVATE)
        region = cls(
            -1, size + -size % HUGE_PAGE if size > HUGE_PAGE // 2 else size, mmap.MAP_PRIVATE
        )
        with suppress(OSError):
            region.madvise(mmap.MADV_HUGEPAGE)
        return region

    def view(self, size: int) -> memoryview:
        """The first `size` usable bytes."""
        return memoryview(self)[self.start : self.start + size]

    def prepare(self, start: int, size: int) -> None:
        """Announce that a stretch of memory is about to be written for the first time."""

    def free(self) -> None:
        """Give the pages back now, even if a traceback somewhere still refers to them."""
        if use_linux_calls():
            self.madvise(mmap.MADV_DONTNEED)


class SharedRegion(Region):
    """Memory that a parent shares with its workers.

    On Linux it is a memfd, which leaves no name behind and is not limited by the size of
    /dev/shm. On Windows it is named memory. Elsewhere it is a temporary file.
    """

    handle: Handle
    _descriptor: int
    _owner: Owner | None = None  # none in a worker, and once the memory is freed

    @property
    def usable(self) -> int:
        return self.handle.size

    @classmethod
    def allocate(cls, size: int) -> "SharedRegion":
        if sys.platform == "win32":
            region = cls._named(Handle(_temporary_path(), 0, size))
            region[-1] = True
            region._owner = Owner()
            return region
        size += -size % HUGE_PAGE if size > HUGE_PAGE // 2 else 0
        descriptor, path = _create_shared_file(size)
        try:
            os.ftruncate(descriptor, size)
            region = cls._map(descriptor, Handle(path, os.fstat(descriptor).st_ino, size))
        except OSError:
            _close_shared_file(descriptor, path)
            raise
        region._owner = Owner()
        return region

    @classmethod
    @contextmanager
    def attached(cls, handle: Handle) -> Iterator["SharedRegion"]:
        """A worker's side. Raises FileNotFoundError if the memory is gone."""
        if sys.platform == "win32":
            if not (region := cls._named(handle))[-1]:
                raise FileNotFoundError(handle.path)
            yield region
            return
        descriptor = os.open(handle.path, os.O_RDWR)
        try:
            if os.fstat(descriptor).st_ino != handle.inode:
                raise FileNotFoundError(handle.path)
            yield cls._map(descriptor, handle)
        finally:
            os.close(descriptor)

    @classmethod
    def _named(cls, handle: Handle) -> "SharedRegion":
        """A name that is gone gives new zeros, so the creator marks an extra byte at the end."""
        options: dict[str, Any] = {"tagname": Path(handle.path).name}
        region = cls(-1, handle.size + 1, **options)
        region.handle = handle
        return region

    @classmethod
    def _map(cls, descriptor: int, handle: Handle) -> "SharedRegion":
        if _is_memfd(handle.path):
            # Huge pages need an aligned address, which Python's mmap cannot ask for. So reserve
            # more than enough addresses, and map the file over the aligned part of them.
            region = cls(-1, handle.size + 2 * HUGE_PAGE, mmap.MAP_PRIVATE)
            region.start = _map_over(region, descriptor, handle.size)
        else:
            region = cls(descriptor, handle.size)
        region.handle = handle
        region._descriptor = descriptor
        return region

    def prepare(self, start: int, size: int) -> None:
        """Linux gives shared memory huge pages only when it is asked for each one."""
        if not _is_memfd(self.handle.path):
            return
        stop = min(start + size, self.handle.size - HUGE_PAGE + 1)
        for page in range(self.start + start - start % HUGE_PAGE, self.start + stop, HUGE_PAGE):
            self[page]  # a stretch that was never touched cannot be collapsed
            for _ in range(COLLAPSE_TRIES):
                try:
                    self.madvise(MADV_COLLAPSE, page, HUGE_PAGE)
                    break
                except OSError as error:
                    if error.errno != errno.EAGAIN:  # EAGAIN: another worker is on the same page
                        return

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep the other processes out. The Python kernel needs it, having no atomic operations."""
        if _is_memfd(self.handle.path):
            os.lockf(self._descriptor, os.F_LOCK, 0)
            try:
                yield
            finally:
                os.lockf(self._descriptor, os.F_ULOCK, 0)
            return
        lock = Path(f"{self.handle.path}.lock")
        while True:
            with suppress(FileExistsError, PermissionError):
                lock.touch(exist_ok=False)
                break
            time.sleep(1e-4)
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)

    def free(self) -> None:
        if not (self._owner and self._owner.is_this_process):
            return
        self._owner = None
        if sys.platform == "win32":
            self[-1] = False  # the memory goes when its last user lets go of it
            return
        if _is_memfd(self.handle.path):
            # A forked worker has a copy of the descriptor, so closing ours would free nothing.
            with suppress(OSError):
                self.madvise(mmap.MADV_REMOVE, self.start, self.handle.size)
        _close_shared_file(self._descriptor, self.handle.path)

    def __del__(self) -> None:
        self.free()


def _is_memfd(path: str) -> bool:
    return path.startswith("/proc/")


def _create_shared_file(size: int) -> tuple[int, str]:
    if use_linux_calls():
        with suppress(AttributeError, ImportError, OSError):
            if opened := with_path(_create_memfd()):
                return opened
    import shutil

    remove_shared_files()
    path = _temporary_path()
    folder = os.path.dirname(path)
    if shutil.disk_usage(folder).free < size:  # writing to a region on a full disk would crash
        raise OSError(errno.ENOSPC, f"too little space in {folder}")
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), path


def _temporary_path() -> str:
    import tempfile

    name = f"parallel-solver-{os.getpid()}-{os.urandom(6).hex()}"
    return os.path.join(tempfile.gettempdir(), name)


def _create_memfd() -> int:
    """Through the C library, since some builds of Python, such as conda's, leave the call out."""
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(
        b"parallel-solver", MFD_CLOEXEC
    )
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _close_shared_file(descriptor: int, path: str) -> None:
    os.close(descriptor)
    for name in () if _is_memfd(path) else (path, f"{path}.lock"):
        with suppress(OSError):
            os.unlink(name)


def remove_shared_files(ended: int | None = None) -> None:
    """Remove the temporary files of the processes that are gone, and of one that has just ended."""
    import tempfile

    import psutil

    for path in Path(tempfile.gettempdir()).glob("parallel-solver-*"):
        name = re.fullmatch(r"parallel-solver-([0-9]{1,9})-[0-9a-f]{12}(\.lock)?", path.name)
        if name and (int(name[1]) == ended or not psutil.pid_exists(int(name[1]))):
            with suppress(OSError):
                path.unlink()


def _map_over(region: mmap.mmap, descriptor: int, size: int) -> int:
    """Map a file over a region, from its first huge-page boundary. Returns that offset."""
    import ctypes

    address = ctypes.addressof(ctypes.c_char.from_buffer(region))
    start = -address % HUGE_PAGE
    access = mmap.PROT_READ | mmap.PROT_WRITE
    flags = mmap.MAP_SHARED | MAP_FIXED
    if _c_mmap()(address + start, size, access, flags, descriptor, 0) != address + start:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return start


@cache
def _c_mmap() -> Any:
    import ctypes

    function = ctypes.CDLL(None, use_errno=True).mmap
    function.restype = ctypes.c_void_p
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
    return function


def _address_space_limit() -> int | None:
    """The bytes that `ulimit -v` allows, if it is set."""
    if not use_linux_calls():
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def available(has_budget: bool = False) -> int:
    """The bytes that this process can still take without being killed or refused.

    macOS reports far less than it would give. So there a user's own budget may take all memory.
    """
    import psutil

    if has_budget and sys.platform == "darwin":
        return psutil.virtual_memory().total
    rooms = [psutil.virtual_memory().available, *cgroup_rooms(Path("/"))]
    if address_space := _address_space_limit():
        rooms.append(address_space - psutil.Process().memory_info().vms)
    return int(max(min(rooms), 0) * USABLE_SHARE)


def cgroup_rooms(root: Path) -> Iterator[int]:
    """What is left under the limit of this process's control group, and of each one above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        version = "memory" if "memory" in controllers.split(",") else controllers
        if version not in _CGROUPS:
            continue
        mount, limit_files, usage_file, prefix = _CGROUPS[version]
        relative = Path(group.lstrip("/"))
        for folder in (root / mount / part for part in (relative, *relative.parents)):
            limits = [int(text) for name in limit_files if (text := _read(folder / name)).isdigit()]
            usage = _read(folder / usage_file)
            if limits and usage.isdigit():
                words = _read(folder / "memory.stat").split()
                stats = dict(zip(words[::2], words[1::2], strict=False))
                # The page cache counts as used, but the system frees it on demand.
                cached = sum(int(stats.get(f"{prefix}{s}active_file", 0)) for s in ("", "in"))
                yield min(limits) - int(usage) + cached


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
