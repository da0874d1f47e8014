"""How much memory and how many workers a solver may use, container limits included."""

import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from parallel_solver import internals, system
from parallel_solver.settings import Settings

PROCESS_BYTES = 80 << 20  # an interpreter with joblib loaded and the index of a large table
SMALL_BYTES = 8 << 20  # so little that the system is not asked
USABLE_SHARE = 0.95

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


class Budget:
    """The memory for one case: the user's limit or what is available, whichever is less."""

    def __init__(
        self, settings: Settings, reserved: int, held: int, release: Callable[[], None]
    ) -> None:
        """`reserved` bytes are in use elsewhere in the solver. `held` bytes are left from the last
        case, and can either be used again or be freed by calling `release`."""
        self.asked_jobs = settings.jobs or _jobs_from_joblib()
        self._limit = max((settings.memory or sys.maxsize) - reserved, 0)
        self._fork, self.held, self._release = settings.fork, held, release
        self._room: int | None = None

    def afford(self, wanted: int) -> int:
        """How many of the bytes that are wanted for a memo may be used."""
        if wanted <= max(self.held, min(SMALL_BYTES, self._limit // 2)):
            return wanted
        return min(wanted, self.room())

    def room(self) -> int:
        """The bytes for memos, after setting some aside for this process and two workers.

        Further workers are started only if they fit beside the memo; see jobs().
        """
        if self._room is None:
            self._release()
            self.held = 0
            total = min(self._limit, available())
            processes = 1 if self.asked_jobs == 1 else 3
            self._room = total - min(processes * PROCESS_BYTES, total // 2)
        return self._room

    def jobs(self, tasks: int, size: int = 0) -> int:
        """How many workers to use: as many as were asked for, or else one for each core.

        There are fewer if there are few tasks, or if little memory is left beside `size` bytes.
        A user who asks for several gets at least two.
        """
        if self.asked_jobs == 1 or not _may_start_processes():
            return 1
        if self._fork:
            internals.import_joblib_without_numpy()
        wanted = self.asked_jobs or -1
        if wanted < 0:
            wanted = max(import_module("joblib").cpu_count() + 1 + wanted, 1)
        least = 2 if self.asked_jobs else 1
        if wanted <= least:
            return wanted
        for_workers = min(self._limit - size, available() - max(size - self.held, 0))
        return min(wanted, max(min(tasks, for_workers // PROCESS_BYTES - 1), least))


def _may_start_processes() -> bool:
    """Not in a daemonic process, such as another pool's worker, nor while Python is exiting."""
    import multiprocessing

    return threading.main_thread().is_alive() and not multiprocessing.current_process().daemon


def _jobs_from_joblib() -> int | None:
    """The n_jobs of `joblib.parallel_config`. Inside one of joblib's workers, the default is 1."""
    if "joblib" not in sys.modules:
        return None
    name, _, n_jobs = internals.joblib_context()
    return 1 if name == "sequential" else n_jobs or (1 if name == "nested" else None)


def available() -> int:
    """The bytes that this process can still take without being killed or refused."""
    import psutil

    rooms = [psutil.virtual_memory().available, *cgroup_rooms(Path("/"))]
    if address_space := system.address_space_limit():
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
