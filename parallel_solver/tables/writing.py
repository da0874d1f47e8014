"""Writes a table file, which takes its name only when it is complete."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from parallel_solver.drafts import Draft, remove_abandoned
from parallel_solver.errors import InputError, LimitError, TableError
from parallel_solver.game.values import format_bytes
from parallel_solver.tables.format import TableLayout


@contextmanager
def new_file(path: Path, layout: TableLayout) -> Iterator[Draft]:
    """A draft with the head written, for the blocks to be written into in any order."""
    path = path.expanduser().resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write a table to {path}: it is not an ordinary file")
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
        raise TableError(f"cannot write the table {path}: {error.strerror}") from None


def write_block(file: IO[bytes], layout: TableLayout, block: int, bits: bytes | memoryview) -> None:
    """Write one block and its checksums."""
    for offset, data in layout.writes(layout.offsets[block], bits):
        file.seek(offset)
        file.write(data)
