"""Reads a text file line by line, whatever its encoding and line ends, without holding it all.

It also tells what kind a line is: a comment, source code, or something that looks like a case.
"""

import io
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO

import chardet

from parallel_solver.errors import InputError
from parallel_solver.game.values import format_bytes

MAX_FILE_BYTES = 1 << 30
MAX_LINE = 100_000  # characters; JSON is exempt, as a whole array may be one line
MAX_LINE_OF_MOVES = 1 << 27  # in a table with winning moves, of which there may be a million
HEAD = 100  # lines in which to look for a header
BOM = "\ufeff"

_BLOCK_BYTES = 1 << 18
_PIPE_BYTES_IN_MEMORY = 32 << 20  # a longer stream is copied to a temporary file
_SAMPLE_BYTES = 4 << 20  # that decide the encoding
# Given every encoding that it knows, chardet misreads short files in Windows-1252.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "latin-1", "gb18030"),
)
# chardet takes Ctrl-Z and a terminal's colour codes for binary data, and a lone \r in UTF-16 for a
# letter in the other byte order. So it is shown spaces in their place.
_AS_SPACES = bytes.maketrans(b"\x1a\x1b\r", b"   ")
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in and give - as the file",
}

_START = 300  # characters of a line that are enough to judge it
_COMMENT = re.compile(r"\s*+(//|```|#(?![A-Z/0]+[!?]|N/A|#+[,;\t]))")
_CASE = re.compile(
    r"""^[\s"'(\[|]*[-+]?[0-9][0-9.]*([\s,;|"'()\[\]]++[-+]?[0-9][0-9.]*)+\W*$  # only numbers
    | [0-9][\s,;|"]+(true|false|win|loss|draw)\W*$                          # a number and an answer
    | ^\W*(input\W*)?(n|max\w*|\w*total)\s*=\s*[-+]?[0-9]                    # name = number
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PART_OF_CASE = re.compile(
    r"""^\W*(\w+\W+)?[0-9]+[\s,;|"]+[0-9]+\b             # two numbers at or near the start
    | [(\[{]\s*[0-9]+\s*,\s*[0-9]+\s*[)\]},]             # canIWin(10, 11)
    | \b(n|max\w*|\w*total)\W{0,3}(?<![<>=!])[=:]\W{0,3}[0-9]  # name = number
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"""\s*+( \#include\s*[<"] | package\ [\w.]+;?\s*$ | import\ [\w.]+;
    | (public|private|static)\ .*[({] | (class|impl|object|struct)\ [A-Z]\w*\s*([:({]|$)
    | (def|func|fn|fun|function|pub\ fn|bool|int|void)\ \w+\( | (var|const|let)\ \w+\ =\ func
    | assert\w*[ (].*\( )""",
    re.VERBOSE,
)


class Text:
    """The lines of a file. Each new pass starts from the top, and ends the one before it."""

    def __init__(self, file: IO[bytes]) -> None:
        sample = _sample(file)
        for signature, kind in _NOT_TEXT.items():
            if sample.startswith(signature):
                raise InputError(f"it is {kind}")
        found = chardet.detect(
            sample.translate(_AS_SPACES),
            max_bytes=_SAMPLE_BYTES,
            include_encodings=_ENCODINGS,
            prefer_superset=True,
        )
        # chardet names no encoding for text that begins like a binary format, as `BMI,n` does.
        self._file = io.TextIOWrapper(file, found["encoding"] or "utf-8", newline="")
        self._check_is_text()

    def __iter__(self) -> Iterator[str]:
        """Each line without its end, and without the byte-order mark of a file that was joined."""
        return (line.rstrip("\r\n").replace(BOM, "") for line in self.exact_lines())

    def exact_lines(self) -> Iterator[str]:
        """Each line with its end, as the csv module needs it."""
        self._file.seek(0)
        held = self._file.readline().lstrip(BOM)
        for line in self._file:
            # Python's csv module ends lines with \r\r\n on Windows, unless given `newline=""`.
            if line == "\r\n" and held.endswith("\r"):
                held += line
            else:
                yield held
                held = line
        if last := held.rstrip("\x1a"):  # DOS ends a file with Ctrl-Z
            yield last

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def _check_is_text(self) -> None:
        self._file.seek(0)
        try:
            while block := self._file.read(_BLOCK_BYTES):
                if "\0" in block:
                    raise InputError("it is not a text file: it has NUL characters")
        except UnicodeError:
            raise InputError(
                "it is not a text file, or it is cut short or mixes encodings; save it as UTF-8"
            ) from None


def _sample(file: IO[bytes]) -> bytes:
    """The start of a file, and its later blocks that are not ASCII: only those show an encoding."""
    file.seek(0)
    sample = file.read(_BLOCK_BYTES)
    while len(sample) <= _SAMPLE_BYTES and (block := file.read(_BLOCK_BYTES)):
        if not block.isascii():
            sample += block
    return sample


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
            yield stack.enter_context(closing(Text(file)))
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


def numbered(lines: Iterable[str], limit: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """Each line with its number. A line that is longer than the limit is an error."""
    for number, line in enumerate(lines, 1):
        if len(line) > limit and len(line.rstrip("\r\n")) > limit:
            raise at_line(number, f"it is longer than {limit:,} characters, which is the limit")
        yield number, line


# Kinds of line


def is_comment(line: str) -> bool:
    """Whether a line is a comment or a code fence. A spreadsheet's #REF! or #### is neither."""
    return _COMMENT.match(line) is not None


def is_source_code(line: str) -> bool:
    """Whether a line begins a class, a function or a module in a common programming language."""
    return _CODE.match(line[:_START]) is not None


def looks_like_case(line: str) -> bool:
    """Whether a line is surely a case, perhaps a broken one. Such a line is never prose."""
    return _CASE.search(line[:_START]) is not None


def may_hold_case(line: str) -> bool:
    """Whether a line is enough like a case that the user should hear if it is passed over."""
    return looks_like_case(line) or _PART_OF_CASE.search(line[:_START]) is not None
