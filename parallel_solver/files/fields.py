"""What the name of a column or a key means, for `batch`, `query`, `solve_many` and `plot`.

A name gives a part of the question, or a claim about the answer, or is the user's own. A name that
only seems to be meant for the solver is refused, since passing over it would answer another
question than the one that was asked.
"""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.game.question import Question
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import quoted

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
    "winning_move": ("winningmove",),
    "winning_moves": ("winningmoves",),
    "plies": ("plies",),
    "best_line": ("bestline",),
    "move_lengths": ("movelengths",),
    "replies": ("replies",),
}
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
_IN_EVERY_RESULT_FILE = {"pool", "total", "used", "rule", "outcome", "source", "seconds"}


class Fields(NamedTuple):
    """Where each field is among the names of a header, or among the keys of a record."""

    question: dict[str, int]
    claims: list[tuple[str, int]]  # several columns may each make a claim of one kind
    further: list[int]  # the user's own
    is_result: bool  # the solver wrote these names

    @classmethod
    def of(cls, names: Sequence[str], checks_claims: bool = False) -> "Fields":
        """Raises InputError unless the names give one question, beyond doubt."""
        fields = cls({}, [], [], is_result=set(names) >= _IN_EVERY_RESULT_FILE)
        refused_near = [*QUESTION_FIELDS, *CLAIM_FIELDS]
        if fields.is_result:  # its question is whole, so only a claim could be overlooked
            refused_near = [*CLAIM_FIELDS] if checks_claims else []
        for at, name in enumerate(names):
            field = field_of(name) or _prefixed_claim(name)
            if field in CLAIM_FIELDS:
                fields.claims.append((field, at))
            elif field in fields.question:
                raise given_twice(field, names[fields.question[field]], name)
            elif field:
                fields.question[field] = at
            elif near_field(name) in refused_near:
                raise misnamed(name)
            else:
                fields.further.append(at)
        if not names_a_case(names):
            raise InputError(f"a case needs n (or pool) and total, but this has {quoted([*names])}")
        return fields

    @property
    def may_hide_a_rule(self) -> list[int]:
        """The columns that must not hold only names of rules."""
        return [] if self.is_result else self.further

    def question_in(self, row: Sequence[str], rule: str = Rule.REACH) -> Question:
        """What a row of text asks. `rule` is for a row that names none."""
        return cells.question(rule, **{field: row[at] for field, at in self.question.items()})


def question_of_mapping(case: Mapping[Any, Any], rule: Rule) -> Question:
    """What a dict asks, such as a row from the csv module or from pandas."""
    surplus = case.get(None)  # where csv.DictReader puts the cells that have no column
    if isinstance(surplus, list) and any(str(cell).strip() for cell in surplus):
        raise InputError(f"the row has more values than columns: {quoted(surplus)}")
    keys = tuple(key for key in case if isinstance(key, str))
    fields = _fields_of_keys(keys)
    for key in (keys[at] for at in fields.may_hide_a_rule):
        if isinstance(case[key], str) and cells.is_rule(case[key]):
            raise hidden_rule(key)
    values = {field: case[keys[at]] for field, at in fields.question.items()}
    return cells.question_of_values(rule, values)


_fields_of_keys = lru_cache(maxsize=64)(Fields.of)


def named_values(case: Any) -> dict[str, Any]:
    """The fields of a case that JSON gives as an object, or as a list such as `[10, 11]`."""
    if isinstance(case, dict):
        return case
    if not (isinstance(case, list) and 2 <= len(case) <= 3):
        raise InputError(f"a case is an object or an [n, total] pair, not {quoted(case)}")
    third = "used" if isinstance(case[-1], list) else "expected"
    names = ["pool" if isinstance(case[0], list) else "n", "total", third]
    return dict(zip(names, case, strict=False))


def spelling(name: str) -> str:
    """A name in lower case, without spaces, punctuation or a remark in brackets."""
    return _spelling(name) if len(name) <= LONGEST_NAME else name


def field_of(name: str) -> str | None:
    """The field that a name stands for, if any."""
    return _FIELDS.get(spelling(name))


def names_a_case(names: Iterable[str]) -> bool:
    """Whether the names include a total, and n or a pool."""
    fields = set(map(field_of, names))
    return "total" in fields and bool(fields & {"n", "pool"})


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


def given_twice(field: str, first: str, second: str) -> InputError:
    """The refusal of two names for one field."""
    return InputError(f"both {quoted(first)} and {quoted(second)} give the {field}; give one")


def misnamed(name: str) -> InputError:
    """The refusal of a name that is near a field's, or whose value is a rule."""
    return InputError(
        f"{quoted(name)} is no field, but seems to be meant for the solver; "
        f"name it {near_field(name) or 'rule'!r}, or else give it a name that is plainly your own"
    )


def hidden_rule(name: str) -> InputError:
    """The refusal of a further column that holds only names of rules."""
    return InputError(f"{quoted(name)} holds only names of rules; name it 'rule', or remove it")


@lru_cache(maxsize=1024)
def _spelling(name: str) -> str:
    text = cells.tidy(name).lower()
    opens = text.find("(", 1)
    closes = text.rfind(")")
    if 0 < opens < closes:
        text = text[:opens] + text[closes:]
    return re.sub(r"[\W_]", "", text)


def _prefixed_claim(name: str) -> str | None:
    """`expected_plies` is a claim, and so is `input_outcome`, which an earlier `batch` copied."""
    bare = spelling(re.sub(f"^({COPY_PREFIX})+", "", name))
    field = _FIELDS.get(bare) or _FIELDS.get(bare.removeprefix("expected"))
    return field if field in CLAIM_FIELDS else None


@lru_cache(maxsize=1024)
def _near_field(name: str) -> str | None:
    if _OWN_WORDS.intersection(re.split(r"[\W_]", name.lower())):
        return None
    return "rule" if cells.is_rule(name) else nearest(name, _FIELDS | _MISLEADING)
