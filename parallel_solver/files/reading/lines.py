"""Tells what kind of line this is: a comment, source code, or something that looks like a case."""

import re
from collections.abc import Iterable, Iterator

from parallel_solver.files.text import at_line

MAX_LINE = 100_000  # characters; JSON is exempt, as a whole array may be one line
HEAD = 100  # lines in which to look for a header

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


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line with its number. A line that is longer than the limit is an error."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE and len(line.rstrip("\r\n")) > MAX_LINE:
            raise at_line(number, f"it is longer than {MAX_LINE:,} characters, which is the limit")
        yield number, line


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
