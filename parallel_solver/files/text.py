"""Reads a text file, whatever its encoding and line ends, and cuts it into lines."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.game.values import format_bytes
from parallel_solver.system.files import encoding_of

MAX_FILE_BYTES = 1 << 30
MAX_LINE = 100_000  # characters; JSON is exempt, as a whole array may be one line
MAX_LINE_OF_MOVES = 1 << 27  # in a table with winning moves, of which there may be a million
HEAD = 100  # lines in which to look for a header
BOM = "\ufeff"

_BLOCK_BYTES = 1 << 20

# Python's csv module ends lines with \r\r\n on Windows, unless given `newline=""`.
_LINE = re.compile(r"[^\r\n]*+(?:\r?\r?\n|\r)|.+")
_START = 300  # characters of a line that are enough to judge it
_COMMENT = re.compile(r"\s*+(//|```|#(?![A-Z/0]+[!?]|N/A|#+[,;\t]))")
_CODE = re.compile(
    r"""\s*+( \#include\s*[<"] | package\ [\w.]+;?\s*$ | import\ [\w.]+;
    | (public|private|static)\ .*[({] | (class|impl|object|struct)\ [A-Z]\w*\s*([:({]|$)
    | (def|func|fn|fun|function|pub\ fn|bool|int|void)\ \w+\( | (var|const|let)\ \w+\ =\ func
    | assert\w*[ (].*\( )""",
    re.VERBOSE,
)


class Text(NamedTuple):
    """The content of a file."""

    content: str
    encoding: str | None  # if it has a byte-order mark or a legacy encoding, which output keeps
    is_guess: bool  # a legacy encoding always is
    is_ascii: bool  # then any encoding suits it


def read_text(path: str) -> Text:
    """A file, or standard input for `-`."""
    data = _read_bytes(path)
    if len(data) % 2:  # DOS ends a file with Ctrl-Z, which must not pass for half of a character
        data = data.removesuffix(b"\x1a")
    # Neither that nor the escape of a terminal's colour code makes a file binary.
    encoding = encoding_of(data.replace(b"\x1a", b" ").replace(b"\x1b", b" "))
    if not encoding:
        raise InputError(
            "it is not a text file, or is full of control characters; "
            "save a workbook as CSV, and unpack an archive"
        )
    try:
        content = data.decode(encoding).lstrip(BOM).rstrip("\x1a")
    except UnicodeError:
        raise InputError("it is cut short or mixes encodings; save it as UTF-8") from None
    is_guess = not (data.isascii() or encoding.lower().startswith("utf"))
    has_mark = encoding.lower() in ("utf-8-sig", "utf-16", "utf-32")
    return Text(content, encoding if is_guess or has_mark else None, is_guess, data.isascii())


def _read_bytes(path: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            data = io.BytesIO()
            while block := file.read(_BLOCK_BYTES):
                data.write(block)
                _check_size(data.tell())
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    return data.getvalue()


def exact_lines(text: str) -> Iterator[str]:
    """Each line with its end, as the csv module needs it."""
    return map(re.Match.group, _LINE.finditer(text))


def bare_lines(text: str) -> Iterator[str]:
    """Each line without its end, and without the byte-order mark of a file that was joined."""
    return (line.rstrip("\r\n").replace(BOM, "") for line in exact_lines(text))


@contextmanager
def in_file(path: str) -> Iterator[None]:
    """An InputError in this block gets the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None


@contextmanager
def on_line(number: int) -> Iterator[None]:
    """An InputError in this block gets the line's number."""
    try:
        yield
    except InputError as error:
        raise at_line(number, error) from None


def name_of(path: str) -> str:
    """A file's name, as a message gives it."""
    if path == "-":
        return "standard input"
    return path if path.isprintable() else repr(path)


def at_line(number: int, cause: object) -> InputError:
    """An error that names its line."""
    return InputError(f"line {number}: {cause}")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {format_bytes(MAX_FILE_BYTES)}, which is the limit")


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each bare line with its number. One that is longer than MAX_LINE is an error."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise too_long(number, MAX_LINE)
        yield number, line


def too_long(number: int, limit: int) -> InputError:
    """The refusal of a line that is past its limit."""
    return at_line(number, f"it is longer than {limit:,} characters, which is the limit")


# Kinds of line


def is_comment(line: str) -> bool:
    """Whether a line is a comment or a code fence. A spreadsheet's #REF! or #### is neither."""
    return _COMMENT.match(line) is not None


def is_source_code(line: str) -> bool:
    """Whether a line begins a class, a function or a module in a common programming language."""
    return _CODE.match(line[:_START]) is not None
