"""Reads a text file, whatever its encoding and line ends.

It also tells what kind a line is: a comment, source code, or something that looks like a case.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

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
_CASE = re.compile(
    r"""^[\s"'(\[|]*[-+]?[0-9][0-9.]*([\s,;|"'()\[\]]++[-+]?[0-9][0-9.]*)+\W*$  # only numbers
    | [0-9][\s,;|"]+(true|false|win|loss|draw)\W*$                          # a number and an answer
    | [(\[]\s*[0-9]+\s*,\s*[0-9]+\s*[)\]]\s*(->|=>|==|→)                   # f(10, 11) ->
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


def read_text(path: str) -> tuple[str, str | None]:
    """A file, or standard input for `-`. Also gives the encoding, if that is only a guess."""
    data = _read_bytes(path).removesuffix(b"\x1a")  # DOS ends a file with Ctrl-Z
    encoding = encoding_of(data)
    if not encoding:
        raise InputError(
            "it is not a text file, or is full of control characters; "
            "save a workbook as CSV, and unpack an archive"
        )
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise InputError("it is cut short or mixes encodings; save it as UTF-8") from None
    is_certain = data.isascii() or encoding.lower().startswith("utf")
    return text.lstrip(BOM).rstrip("\x1a"), None if is_certain else encoding


def _read_bytes(path: str) -> bytearray:
    data = bytearray()
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            while block := file.read(_BLOCK_BYTES):
                data += block
                _check_size(len(data))
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    return data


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
    """Whether a line has numbers that could be a case's."""
    return looks_like_case(line) or _PART_OF_CASE.search(line[:_START]) is not None
