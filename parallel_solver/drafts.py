"""Writes a file so that it replaces its target only when it is complete."""

import os
import platform
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from parallel_solver import system


class Draft:
    """Where the system allows it, a draft has no name, and a kill leaves nothing behind.
    Otherwise it is a hidden file, which the next draft in that folder removes."""

    def __init__(self, target: Path) -> None:
        remove_abandoned(target.parent)
        self._target = target
        name = f"{_prefix()}{os.getpid()}-{os.urandom(4).hex()}.partial"
        self._hidden = target.with_name(name)
        unnamed = system.open_unnamed(target.parent)
        self.path = unnamed[1] if unnamed else str(self._hidden)  # by which workers can open it
        self.file = open(unnamed[0] if unnamed else self._hidden, "w+b")  # noqa: SIM115

    def publish(self) -> None:
        """Put the finished file in its target's place."""
        self.file.flush()
        if self.path != str(self._hidden):
            system.give_name(self.path, self._hidden)
        self.file.close()
        if self._target.exists():
            shutil.copymode(self._target, self._hidden)
        self._hidden.replace(self._target)

    def close(self) -> None:
        """Discard the draft, unless it was published."""
        with suppress(OSError):  # a full disk fails again here
            self.file.close()
        self._hidden.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts of this machine's processes that no longer run."""
    with suppress(OSError, ValueError):
        for path in folder.glob(f"{_prefix()}*.partial"):
            import psutil

            if not psutil.pid_exists(int(path.name.removeprefix(_prefix()).partition("-")[0])):
                path.unlink()


def _prefix() -> str:
    return f".parallel-solver-{zlib.crc32(platform.node().encode()):08x}-"
