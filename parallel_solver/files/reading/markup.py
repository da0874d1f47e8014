"""Removes HTML and Markdown from the lines of a statement."""

import html
import re
import unicodedata

_BREAK = re.compile(r"<br\s*+/?>|</(?:p|pre|div|li|tr|h[1-6])>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z!][^<>]*+>|\x1b\[[0-9;]*+m")  # or a terminal's colour code
# A star between digits is kept, so that 5*11 is refused and not read as 511.
_EMPHASIS = re.compile(
    r"(?<![0-9*])\*++|(?<=[0-9])\*++(?![0-9])|[`$\u200b]|(?<!\w)_+|(?<!_)_++(?!\w)|\\(?=\W)"
)
_MARGIN = re.compile(r"^(?:[\s>#/•]|[-+](?=\s)|[0-9]{1,9}[.)](?=\s++[^\W0-9]))+")


def shown_lines(line: str) -> list[str]:
    """The lines that a browser would show for one line of a file, as plain text."""
    return [plain(part) for part in _BREAK.split(line)]


def plain(line: str) -> str:
    """A line without tags, emphasis, bullets or comment marks, and with ASCII punctuation."""
    text = unicodedata.normalize("NFKC", html.unescape(_TAG.sub(" ", line)))
    return " ".join(_MARGIN.sub("", _EMPHASIS.sub("", text)).split())
