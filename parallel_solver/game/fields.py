"""The names that people give to the parts of a case, in a file's header or as keys of a mapping."""

import re
from collections.abc import Sequence
from functools import lru_cache

from parallel_solver.errors import InputError
from parallel_solver.game.cells import tidy
from parallel_solver.game.values import shown

QUESTION_FIELDS = ("n", "pool", "total", "used", "rule")

_EXPECTED = (
    *("expected", "expectedoutput", "expectedoutcome", "expectedanswer", "expectedresult"),
    *("expectedvalue", "expectedwin", "expect", "exp"),
)
# These names can only mean the right answer. `output` may also be what a program printed.
RIGHT_ANSWER_NAMES = (*_EXPECTED, "want", "wanted")
# Release 1.0 copied these columns whatever they held. So other text in them is not an error, and
# they never take the place of another answer column.
LENIENT_ANSWER_NAMES = ("want", "wanted", "ans")
# The spellings of each field. If a table has several answer columns, the earliest here is checked.
NAMES = {
    "n": (
        *("n", "maxchoosableinteger", "maxchoosable", "maxchoosableint"),
        *("maxinteger", "maxint", "max", "maxn", "maxnumber"),
    ),
    "total": ("total", "desiredtotal", "target", "targettotal", "goal"),
    "used": ("used", "usednumbers", "usedmoves", "taken", "picked"),
    "pool": ("pool",),
    "rule": ("rule", "rules"),
    "moves": ("winningmoves",),
    "expected": (
        *_EXPECTED,
        *("firstplayerwins", "output", "answer", "result", "caniwin", "canwin", "outcome"),
        *LENIENT_ANSWER_NAMES,
    ),
}
_FIELDS = {spelling: field for field, spellings in NAMES.items() for spelling in spellings}


@lru_cache(maxsize=1024)
def spelling(name: str) -> str:
    """A name in lower case, without spaces, punctuation or a remark in brackets."""
    text = tidy(name).lower()
    opens, closes = text.find("(", 1), text.rfind(")")
    if 0 < opens < closes:
        text = text[:opens] + text[closes:]
    return re.sub(r"[\W_]", "", text)


def field_of(name: str) -> str | None:
    """The field that a name stands for, if any."""
    return _FIELDS.get(spelling(name))


def names_a_case(names: Sequence[str]) -> bool:
    """Whether the names include a total, and n or a pool."""
    fields = set(map(field_of, names))
    return "total" in fields and bool(fields & {"n", "pool"})


def locate(names: Sequence[str], fields: Sequence[str]) -> tuple[int | None, ...]:
    """The index in `names` of each of the fields, or None for a field that is absent."""
    if not names_a_case(names):
        raise InputError(f"a case needs n (or pool) and total, but this has {shown(list(names))}")
    spellings = [spelling(name) for name in names]
    answer = next((name for name in NAMES["expected"] if name in spellings), None)
    found: dict[str, int] = {}
    for at, name in enumerate(spellings):
        field = _FIELDS.get(name, "")
        if field in fields and (field != "expected" or name == answer):
            if field in found:
                raise InputError(f"both {names[found[field]]!r} and {names[at]!r} give the {field}")
            found[field] = at
    return tuple(map(found.get, fields))
