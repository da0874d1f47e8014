"""How much memory and how many cores there really are, container limits included."""

import os
import resource
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from parallel_solver.parallel.workers import import_joblib
from parallel_solver.settings import Settings

PROCESS_BYTES = 80 << 20  # an interpreter with joblib loaded and the index of a large table
TRIFLE_BYTES = 8 << 20  # not worth asking the system about
USABLE_SHARE = 0.95

# For each version of cgroups: its folder, and the files for the limit and the use of memory.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "memory.current", ""),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


class Budget:
    """The memory for one case: the user's limit or what is available, whichever is less."""

    def __init__(
        self, settings: Settings, lent: int, held: int, release: Callable[[], None]
    ) -> None:
        """`lent` bytes are in use by a sweep's workers. `held` bytes were granted before, and
        can be used again or given up with `release`."""
        self._limit = max((settings.memory or sys.maxsize) - lent, 0)
        self._room: int | None = None
        self._asked, self._held, self._release = settings.jobs or 0, held, release
        self.most_jobs = self._asked if self._asked > 0 else os.cpu_count() or 1

    def grant(self, wanted: int) -> int:
        """As many of the bytes wanted for tables as may be had."""
        if wanted <= max(self._held, min(TRIFLE_BYTES, self._limit // 2)):
            return wanted
        return min(wanted, self.room)

    @property  # not cached_property, whose one lock on Python 3.11 would deadlock with release()
    def room(self) -> int:
        """The bytes for tables, once the processes themselves are allowed for."""
        if self._room is None:
            self._release()
            total = min(self._limit, available())
            processes = 1 if self.most_jobs == 1 else self.most_jobs + 1
            self._room = total - min(processes * PROCESS_BYTES, total // 2)
        return self._room

    def jobs(self, tasks: int, size: int = 0) -> int:
        """One worker for each core, or as many as were asked for; but no more than there are
        tasks, or than fit beside `size` bytes. Whoever asks for several gets at least two."""
        # A daemonic process, such as another pool's worker, may have no children.
        if self._asked == 1 or import_module("multiprocessing").current_process().daemon:
            return 1
        wanted = self._asked
        if wanted <= 0:
            wanted = max(import_joblib().cpu_count() + min(wanted + 1, 0), 1)
        least = 2 if self._asked else 1
        if wanted <= least:
            return wanted
        beside = min(self._limit - size, available() - max(size - self._held, 0))
        return min(wanted, max(min(tasks, beside // PROCESS_BYTES - 1), least))


def available() -> int:
    """The bytes that this process can still take without being killed or refused."""
    import psutil

    rooms = [psutil.virtual_memory().available, *cgroup_rooms(Path("/"))]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        rooms.append(address_space - psutil.Process().memory_info().vms)
    return int(max(min(rooms), 0) * USABLE_SHARE)


def cgroup_rooms(root: Path) -> Iterator[int]:
    """What is left under the limit of this process's control group, and of each one above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        version = "memory" if "memory" in controllers.split(",") else controllers
        if version not in _CGROUPS:
            continue
        mount, limit_file, usage_file, prefix = _CGROUPS[version]
        relative = Path(group.lstrip("/"))
        for folder in (root / mount / part for part in (relative, *relative.parents)):
            limit, usage = _read(folder / limit_file), _read(folder / usage_file)
            if limit.isdigit() and usage.isdigit():
                words = _read(folder / "memory.stat").split()
                stats = dict(zip(words[::2], words[1::2], strict=False))
                # The page cache counts as used, but gives way.
                cached = sum(int(stats.get(f"{prefix}{s}active_file", 0)) for s in ("", "in"))
                yield int(limit) - int(usage) + cached


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
