"""Where a table's blocks are: in memory, or in a file whose pages are verified as they are read."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from parallel_solver.errors import InputError, LimitError, TableError
from parallel_solver.game.question import Game
from parallel_solver.game.values import format_bytes
from parallel_solver.system.files import (
    Draft,
    cause_of,
    descriptor_named,
    read_at,
    remove_abandoned,
)
from parallel_solver.tables.format import TableLayout, read_layout
from parallel_solver.tables.pages import PagedFile, Pages


class InMemory:
    """The blocks, one after another."""

    def __init__(self, layout: TableLayout, data: bytes | memoryview) -> None:
        self.layout = layout
        self.bytes_by_offset = self._data = memoryview(data)

    def read(self, offset: int, size: int) -> bytes | memoryview:
        """Whole pages of the blocks."""
        return self._data[offset : offset + size]

    def close(self) -> None:
        """The memory is freed once nothing refers to it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, (self.layout, bytes(self._data))


class InFile(PagedFile):
    """The file is read and never mapped, since a mapped file that is cut short crashes.

    Each page is read and verified once, while memory allows.
    """

    def __init__(self, path: Path, game: Game | None = None, memory: int | None = None) -> None:
        """With `game`, the file must be the table of that game. `memory` limits the pages of
        all open files together."""
        self.path = path.absolute()
        try:
            self._file = open(path, "rb", buffering=0)  # noqa: SIM115
            size = os.fstat(self._file.fileno()).st_size
        except OSError as error:
            raise self._error(error.strerror) from None
        try:
            layout = read_layout(self._read_file, size)
            if game not in (None, layout.game):
                raise TableError(f"it is of the {layout.game}, not of the {game}")
            super().__init__(layout, memory or sys.maxsize)
        except (TableError, OSError) as error:
            self.close()
            raise self._error(error) from None

    @property
    def bytes_by_offset(self) -> "InFile":
        return self

    def __getitem__(self, offset: int) -> int:
        """One byte of the blocks."""
        size = self.layout.page_bytes
        pages = self.pages
        page, inside = divmod(offset, size)
        if not pages.slots[page]:
            pages = self.load([page])
        return pages.data[pages.slots[page] * size + inside]

    def load(self, wanted: list[int]) -> Pages:
        """Pages in memory that include these, of which there may be up to FIRST_PAGES."""
        size = self.layout.page_bytes
        pages = self.pages
        while not all(pages.slots[p] or pages.add(p, self.read(p * size, size)) for p in wanted):
            pages = self.make_room(pages)
        return pages

    def read(self, offset: int, size: int) -> bytes:
        """Whole pages of the blocks. Raises TableError unless their checksums are right."""
        try:
            pages = self._read_file(len(self.layout.head) + offset, size)
            _, (start, checksums) = self.layout.writes(offset, pages)
            intact = len(pages) == size and self._read_file(start, len(checksums)) == checksums
        except OSError as error:
            raise self._error(error.strerror) from None
        except ValueError:
            raise self._error("another thread has closed it") from None
        if not intact:
            place = len(self.layout.head) + offset
            raise self._error(f"it is damaged or truncated: a checksum fails after byte {place:,}")
        return pages

    def close(self) -> None:
        """Close the file. Its pages are freed once nothing refers to it."""
        self._file.close()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return InFile, (self.path, self.layout.game, self._memory)

    def _read_file(self, offset: int, size: int) -> bytes:
        return read_at(self._file.fileno(), offset, size)

    def _error(self, cause: object) -> TableError:
        return TableError(f"cannot use the table {self.path}: {cause}")


Storage = InMemory | InFile


@contextmanager
def new_file(path: Path, layout: TableLayout) -> Iterator[Draft]:
    """A draft with the head written, for the blocks to be written into in any order."""
    if descriptor_named(path) is not None or (path.exists() and not path.is_file()):
        raise InputError(f"cannot write a table to {path}: it is not an ordinary file")
    path = Path(os.path.realpath(path))
    try:
        remove_abandoned(path.parent)
        free = shutil.disk_usage(path.parent).free
        if free < layout.file_bytes:
            raise LimitError(
                f"the table needs {format_bytes(layout.file_bytes)} of disk space, "
                f"and {path.parent} has {format_bytes(free)} free"
            )
        with closing(Draft(path)) as draft:
            draft.file.write(layout.head)
            draft.file.truncate(layout.file_bytes)
            yield draft
            draft.publish()
    except OSError as error:
        raise TableError(f"cannot write the table {path}: {cause_of(error)}") from None


def write_block(file: IO[bytes], layout: TableLayout, block: int, bits: bytes | memoryview) -> None:
    """Write one block, with its planes if it has any, and their checksums."""
    for offset, data in layout.writes(layout.offsets[block], bits):
        file.seek(offset)
        file.write(data)
