"""The names that a column, a key or a label may have, and the fields that they stand for."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from parallel_solver.files import cells

# These names can only mean the right answer. `output` may also be what a program printed.
RIGHT_ANSWER_NAMES = (
    *("expected", "expectedoutput", "expectedoutcome", "expectedanswer", "expectedresult"),
    *("expectedvalue", "expectedwin", "expect", "exp", "want", "wanted"),
)

# Each field, with its spellings.
QUESTION_FIELDS = {
    "n": (
        *("n", "maxchoosableinteger", "maxchoosable", "maxchoosableint"),
        *("maxinteger", "maxint", "max", "maxn", "maxnumber"),
    ),
    "pool": ("pool",),
    "total": ("total", "desiredtotal", "target", "targettotal", "goal"),
    "used": ("used", "usednumbers", "usedmoves", "taken", "picked"),
    "rule": ("rule", "rules"),
}
CLAIM_FIELDS = {
    "expected": (
        *RIGHT_ANSWER_NAMES,
        *("firstplayerwins", "output", "answer", "ans", "result", "caniwin", "canwin", "outcome"),
    ),
    "winner": ("winner",),
    "best_move": ("bestmove",),
    "winning_move": ("winningmove",),
    "winning_moves": ("winningmoves",),
    "plies": ("plies",),
    "best_line": ("bestline",),
    "move_lengths": ("movelengths",),
    "replies": ("replies",),
}
INPUT_NAMES = ("input", "inputs", "args", "arguments")  # of a cell that holds a whole case
COPY_PREFIX = "input_"  # keeps a column that is copied apart from a result's field of that name
NEAR = 0.81  # difflib's ratio: `usd` is near `used`, but `user` is not, nor `token` near `taken`
LONGEST_NAME = 200  # a longer one is no field's, and is not remembered

_FIELDS = {
    spelling: field
    for field, spellings in (QUESTION_FIELDS | CLAIM_FIELDS).items()
    for spelling in spellings
}
# `moves` may mean the used or the winning ones. All moves are asked for by an option.
_MISLEADING = {"moves": "used", "allmoves": "winning_moves"}
_OWN_WORDS = {"id", "ms", "time", "by"}  # a name with one of them, as `total_ms`, is the user's
_TELLING_WORDS = {  # a name with one of them, as `first_wins`, is near that field
    **dict.fromkeys(("win", "wins", "answer", "outcome", "expected"), "expected"),
    **{"winning": "winning_move", "plies": "plies", "already": "used"},
}
_BRACKETS = re.compile(r"(?<=.)(?:\(.*\)|\[.*\])")


def spelling(name: str) -> str:
    """A name in lower case, without spaces and punctuation."""
    return _spelling(name) if len(name) <= LONGEST_NAME else name


def field_of(name: str) -> str | None:
    """The field that a name stands for, if any."""
    return _FIELDS.get(spelling(name))


def bracketed_field(name: str) -> str | None:
    """The field that a name such as `Total (sum)` or `Total (ms)` may stand for."""
    is_bracketed = len(name) <= LONGEST_NAME and ("(" in name or "[" in name)
    return field_of(_BRACKETS.sub("", name)) if is_bracketed else None


@lru_cache(maxsize=256)
def possible_field(name: str) -> str | None:
    """The field that a name stands for, or may stand for if its values fit."""
    return field_of(name) or bracketed_field(name)


def prefixed_claim(name: str) -> str | None:
    """`expected_plies` is a claim, and so is `input_outcome`, which an earlier `batch` copied."""
    bare = spelling(re.sub(f"^({COPY_PREFIX})+", "", name))
    field = _FIELDS.get(bare) or _FIELDS.get(bare.removeprefix("expected"))
    return field if field in CLAIM_FIELDS else None


def names_a_case(names: Iterable[str]) -> bool:
    """Whether the names include a total, and n or a pool."""
    fields = set(map(possible_field, names))
    return "total" in fields and ("n" in fields or "pool" in fields)


def input_among(names: Collection[str]) -> str | None:
    """The name of the cell that holds the case, unless the other names give one."""
    if names_a_case(names):
        return None
    return next((name for name in names if spelling(name) in INPUT_NAMES), None)


def near_field(name: str) -> str | None:
    """The field that a name seems to be meant for, although it is none of its spellings."""
    return _near_field(name[:LONGEST_NAME])


def nearest(name: str, meanings: Mapping[str, str], least_ratio: float = NEAR) -> str | None:
    """The meaning of the spelling that is most like a name, if any is like it enough.

    difflib finds two letters that are swapped far apart, so those are tried first.
    """
    text = spelling(name)[:LONGEST_NAME]
    swapped = (text[:at] + text[at + 1] + text[at] + text[at + 2 :] for at in range(len(text) - 1))
    found = [other for other in swapped if other in meanings]
    found = found or difflib.get_close_matches(text, meanings, 1, least_ratio)
    return meanings[found[0]] if found else None


@lru_cache(maxsize=1024)
def _spelling(name: str) -> str:
    return re.sub(r"[^\w°]|_", "", cells.tidy(name).lower())  # N° is a row's number, and not n


@lru_cache(maxsize=1024)
def _near_field(name: str) -> str | None:
    words = set(re.split(r"[\W_]", name.lower()))
    bare = _BRACKETS.sub("", name)
    if words & _OWN_WORDS:
        return None
    if telling := sorted(words & _TELLING_WORDS.keys()):
        return nearest(bare, _FIELDS) or _TELLING_WORDS[telling[0]]
    field = "rule" if cells.is_rule(bare) else nearest(bare, _FIELDS | _MISLEADING)
    return None if field == "used" and bare != name else field
