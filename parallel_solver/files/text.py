"""Reads a text file line by line, whatever its encoding and line ends, without holding it all."""

import codecs
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO

from parallel_solver.errors import InputError
from parallel_solver.game.values import format_bytes

MAX_FILE_BYTES = 1 << 30
BOM = "\ufeff"

_BLOCK_BYTES = 1 << 18
_PIPE_BYTES_IN_MEMORY = 32 << 20  # a longer stream is copied to a temporary file
# Python's csv module ends its lines with \r\r\n on Windows, if `newline=""` was forgotten.
_LINE = re.compile(r"[^\r\n]*+(?:\r\r\n|\r\n|\r|\n)|[^\r\n]+")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in and give - as the file",
}


class Text:
    """The lines of a file. They can be read any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._encoding = self._find_encoding()

    def __iter__(self) -> Iterator[str]:
        """Each line without its end, and without the byte-order mark of a file that was joined."""
        return (line.rstrip("\r\n").replace(BOM, "") for line in self.exact_lines())

    def exact_lines(self) -> Iterator[str]:
        """Each line with its end, as the csv module needs it."""
        return chain.from_iterable(self._lines_by_block())

    def _lines_by_block(self) -> Iterator[list[str]]:
        unfinished: list[str] = []
        for block in self._blocks(self._encoding):
            unfinished.append(block)
            if "\n" in block or "\r" in block:
                lines = _LINE.findall("".join(unfinished))
                unfinished = lines[-2:]  # a \r\r\n may be split between two blocks
                yield lines[:-2]
        yield _LINE.findall("".join(unfinished).rstrip("\x1a"))  # DOS ends a file with Ctrl-Z

    def _blocks(self, encoding: str) -> Iterator[str]:
        decoder, offset = codecs.getincrementaldecoder(encoding)(), 0
        while data := self._bytes_at(offset):
            text = decoder.decode(data)
            yield text if offset else text.lstrip(BOM)
            offset += len(data)
        yield decoder.decode(b"", final=True)

    def _bytes_at(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(_BLOCK_BYTES)

    def _find_encoding(self) -> str:
        start = self._bytes_at(0)
        for signature, kind in _NOT_TEXT.items():
            if start.startswith(signature):
                raise InputError(f"it is {kind}")
        encodings = [name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)][:1]
        if not encodings and 0 in start[:2]:
            encodings = ["utf-16-le" if start[0] else "utf-16-be"]
        for encoding in encodings or ["utf-8", "cp1252", "latin-1"]:
            try:
                if any("\0" in block for block in self._blocks(encoding)):
                    raise InputError("it is not a text file: it has NUL characters")
            except UnicodeDecodeError:
                continue
            return encoding
        raise InputError(f"it begins like {encodings[0]} text, but is cut short or is not text")


@contextmanager
def open_text(path: str) -> Iterator[Text]:
    """Open a file, or standard input for `-`. An InputError in the block gets the file's name."""
    try:
        with ExitStack() as stack:
            if path == "-" and sys.stdin is None:
                raise InputError("it is closed")
            source = sys.stdin.fileno() if path == "-" else path
            file: IO[bytes] = stack.enter_context(open(source, "rb", closefd=path != "-"))
            status = os.fstat(file.fileno())
            _check_size(status.st_size)
            if not stat.S_ISREG(status.st_mode) or file.tell():
                copy = stack.enter_context(tempfile.SpooledTemporaryFile(_PIPE_BYTES_IN_MEMORY))
                while data := file.read(_BLOCK_BYTES):
                    copy.write(data)
                    _check_size(copy.tell())
                file = copy
            yield Text(file)
    except OSError as error:
        raise InputError(f"{name_of(path)}: cannot read it: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None


def name_of(path: str) -> str:
    """A file's name, as a message gives it."""
    return "standard input" if path == "-" else path


def at_line(number: int, cause: object) -> InputError:
    """An error that names its line."""
    return InputError(f"line {number}: {cause}")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {format_bytes(MAX_FILE_BYTES)}, which is the limit")
