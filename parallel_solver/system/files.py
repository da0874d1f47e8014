"""Files that threads and processes share, and files that appear only when they are complete."""

import errno
import os
import re
import shutil
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parallel_solver.system import SWITCH, use_linux_calls

MOST_LINKS = 40  # as many as Linux follows
WINDOWS_OPEN_FILES = 2048  # it has no limit that matters, so this is only a moderate figure

# The file systems that no second machine can have mounted. Any other kind may be shared.
LOCAL_KINDS = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "jfs", "reiserfs"),
    *("tmpfs", "ramfs", "overlay", "apfs", "hfs", "ufs"),
    *("ntfs", "ntfs3", "refs", "vfat", "fat32", "exfat"),
}

# Given every encoding that it knows, chardet misreads short files in Windows-1252.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "latin-1", "cp1251"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)

_seeking = threading.Lock()


def encoding_of(data: bytes | bytearray) -> str | None:
    """The encoding of a text, or of its beginning. None if it is no text."""
    import chardet

    return chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, prefer_superset=True
    )["encoding"]


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read a part of a file that other threads may be reading too."""
    if hasattr(os, "pread") and not os.environ.get(SWITCH):
        return os.pread(descriptor, size, offset)
    with _seeking:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)


@contextmanager
def folder_lock(folder: Path, exclusive: bool = False, wait: bool = True) -> Iterator[bool]:
    """A lock among processes, which needs no right to write and leaves no file. Without `wait`,
    it gives False if another process has it.

    It does nothing where there are no such locks. Windows needs none, as it refuses to remove or
    rename a file that is open.
    """
    descriptor = None
    is_free = True
    try:
        try:
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
        except (ImportError, OSError) as error:
            is_free = not isinstance(error, BlockingIOError)
        yield is_free
    finally:
        if descriptor is not None:
            os.close(descriptor)


def locks_work(folder: Path) -> bool:
    """False if the folder's file system refuses locks, as NFS does without a lock server."""
    import tempfile

    try:
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError) as error:
        return getattr(error, "errno", None) != errno.ENOLCK
    return True


def is_on_local_disk(path: Path) -> bool:
    """Whether a path, which need not exist yet, is known to be on a disk of this machine."""
    kinds = _file_system_kinds()
    path = Path(os.path.realpath(path))
    for folder in (path, *path.parents):
        if str(folder) in kinds and os.path.ismount(folder):
            return kinds[str(folder)].lower() in LOCAL_KINDS
    return False


def _file_system_kinds() -> dict[str, str]:
    """The kind of file system at each mount point. Importing psutil would slow every command."""
    with suppress(OSError):
        if use_linux_calls():
            text = os.fsdecode(Path("/proc/self/mounts").read_bytes())
            mounts = (line.split(" ") for line in text.split("\n") if line)
            return {_unescaped(point): kind for _, point, kind, *_ in mounts}
        import psutil

        partitions = psutil.disk_partitions(all=True)
        return {p.mountpoint: "remote" if "remote" in p.opts else p.fstype for p in partitions}
    return {}


def _unescaped(mount_point: str) -> str:
    """Linux writes a space in a mount point as \\040."""
    return re.sub(r"\\([0-7]{3})", lambda digits: chr(int(digits[1], 8)), mount_point)


def host_name() -> str:
    """The name of this machine, which its clones may have too."""
    import socket

    return socket.gethostname()


def boot_id() -> str:
    """What tells the running kernel from every other, and from its own earlier boots."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    import psutil

    return str(psutil.boot_time())


def descriptor_limit() -> int:
    """How many files this process may have open."""
    if sys.platform == "win32":
        return WINDOWS_OPEN_FILES
    limit = os.sysconf("SC_OPEN_MAX")
    return limit if limit > 0 else sys.maxsize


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
            _move_onto(self._hidden, target)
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


def _move_onto(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(source, target)  # a file that is mounted by itself, as in a container


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts of this machine's processes that no longer run."""
    with suppress(OSError, ValueError):
        for path in folder.glob(f"{_prefix()}*.partial"):
            import psutil

            if not psutil.pid_exists(int(path.name.removeprefix(_prefix()).partition("-")[0])):
                path.unlink()


def _prefix() -> str:
    return f".parallel-solver-{zlib.crc32(f'{host_name()} {boot_id()}'.encode()):08x}-"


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
