"""Turns a file's bytes into lines, whatever its encoding and line ends."""

import codecs
import os
import re
import sys

from parallel_solver.errors import InputError
from parallel_solver.game.values import format_bytes

MAX_FILE_BYTES = 1 << 30
MAX_LINE = 100_000  # characters; JSON is exempt, as a whole array may be one line
HEAD = 100  # lines in which to look for the shape of a file

_COMMENT = re.compile(r"\s*(//|```|#(?![A-Z/0]+[!?]|N/A|#+[,;\t]))")
_CASE = re.compile(
    r"""^[\s"'(\[]*[-+]?[0-9][0-9.]*([\s,;|"'()\[\]]+[-+]?[0-9][0-9.]*)+\W*$  # only numbers
    | [0-9][\s,;|"]+(true|false|win|loss|draw)\W*$                         # a number and an answer
    | ^\W*(input\W*)?(n|max\w*|\w*total)\s*=\s*[-+]?[0-9]                   # name = number
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it to `batch -`",
}


def read_lines(path: str) -> list[str]:
    """The lines of a file, or of standard input for `-`, without their ends."""
    text = _decode(_read_bytes(path)).replace("\ufeff", "").rstrip("\x1a")
    if "\0" in text:
        raise InputError("it is not a text file")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def check_lengths(lines: list[str]) -> None:
    """Refuse a line that is past the limit."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise at_line(number, f"it is longer than {MAX_LINE:,} characters, which is the limit")


def is_comment(line: str) -> bool:
    """Whether a line is marked as a remark. A spreadsheet's #REF! or #### is a broken value."""
    return _COMMENT.match(line) is not None


def looks_like_case(line: str) -> bool:
    """Whether passing over a line as a title or as prose might lose a case, if a broken one."""
    return _CASE.search(line[:1000]) is not None


def at_line(number: int, cause: object) -> InputError:
    """An error that names its line."""
    return InputError(f"line {number}: {cause}")


def _read_bytes(path: str) -> bytes:
    too_large = InputError(f"it is larger than {format_bytes(MAX_FILE_BYTES)}, which is the limit")
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise too_large
            data = bytearray()
            while part := file.read(1 << 20):
                data += part
                if len(data) > MAX_FILE_BYTES:
                    raise too_large
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    return bytes(data)


def _decode(data: bytes) -> str:
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"it is {kind}")
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    if not encodings and 0 in data[:2]:
        encodings = ["utf-16-le" if data[0] else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252", "latin-1"]:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise InputError(f"it begins like {encodings[0]} text, but is cut short or is not text")
