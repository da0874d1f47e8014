"""Files that threads and processes share, and files that appear only when they are complete."""

import os
import shutil
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parallel_solver.system import SWITCH, use_linux_calls

MOST_LINKS = 40  # as many as Linux follows

_seeking = threading.Lock()


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read a part of a file that other threads may be reading too."""
    if hasattr(os, "pread") and not os.environ.get(SWITCH):
        return os.pread(descriptor, size, offset)
    with _seeking:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)


@contextmanager
def folder_lock(folder: Path, exclusive: bool = False) -> Iterator[None]:
    """A lock among processes, which needs no right to write and leaves no file.

    It does nothing where there are no such locks. Windows needs none, as it refuses to remove or
    rename a file that is open.
    """
    descriptor = None
    try:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def cause_of(error: OSError) -> str:
    """Why a file could not be replaced or removed."""
    if sys.platform == "win32" and isinstance(error, PermissionError) and error.winerror:
        return "it is protected, or open elsewhere; close the program that is using it"
    return error.strerror or str(error)


def descriptor_named(path: Path) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, if any."""
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(MOST_LINKS):
        if path.name.isdigit() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


class Draft:
    """A file that takes its target's place only once it is complete.

    Where the system allows it, a draft has no name, and a kill leaves nothing behind.
    Otherwise it is a hidden file, which the next draft in that folder removes.
    """

    def __init__(self, target: Path) -> None:
        if sys.platform == "win32" and target.exists():
            target.replace(target)  # fails now, and not after the work, if the file is open
        remove_abandoned(target.parent)
        self._target = target
        name = f"{_prefix()}{os.getpid()}-{os.urandom(4).hex()}.partial"
        self._hidden = target.with_name(name)
        unnamed = _open_unnamed(target.parent)
        self.path = unnamed[1] if unnamed else str(self._hidden)  # by which workers can open it
        self.file = open(unnamed[0] if unnamed else self._hidden, "w+b")  # noqa: SIM115

    def publish(self) -> None:
        """Put the finished file in its target's place, or else raise and keep it beside that."""
        self.file.flush()
        if self.path != str(self._hidden):
            _give_name(self.path, self._hidden)
        self.file.close()
        target = self._target
        try:
            if target.exists():
                shutil.copymode(target, self._hidden)
            self._hidden.replace(target)
        except OSError as error:
            kept = self._hidden.replace(target.with_stem(f"{target.stem}-{os.urandom(3).hex()}"))
            raise OSError(
                f"cannot replace {target}: {cause_of(error)}. The new file is kept as {kept}"
            ) from None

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
    import socket

    return f".parallel-solver-{zlib.crc32(socket.gethostname().encode()):08x}-"


def with_path(descriptor: int) -> tuple[int, str] | None:
    """A file without a name, and the path by which workers can open it. If they could not, the
    file is closed."""
    path = f"/proc/{os.getpid()}/fd/{descriptor}"
    if os.access(path, os.R_OK | os.W_OK):
        return descriptor, path
    os.close(descriptor)
    return None


def _open_unnamed(folder: Path) -> tuple[int, str] | None:
    """A new file that vanishes with this process unless it is given a name, if the system has
    such files. Returns its descriptor, and a path by which workers can open it."""
    if use_linux_calls():
        with suppress(OSError):
            return with_path(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666))
    return None


def _give_name(unnamed: str, path: Path) -> None:
    """Give a file from _open_unnamed() a name in its folder."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        os.link(unnamed, path.name, dst_dir_fd=folder, follow_symlinks=True)
    finally:
        os.close(folder)
