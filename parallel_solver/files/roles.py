"""Step 2: whether a column is a part of the question, a claim about the answer, or the user's own.

A documented name gives a column its role. Any other column is judged by its values. One that seems
to be meant for the solver is refused, since to copy it would leave a claim unchecked, or answer
another question than the one that was asked.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.checks import read_claims
from parallel_solver.files.names import (
    CLAIM_FIELDS,
    COPY_PREFIX,
    RIGHT_ANSWER_NAMES,
    bracketed_field,
    field_of,
    names_a_case,
    near_field,
    prefixed_claim,
    spelling,
)
from parallel_solver.files.records import named_values
from parallel_solver.files.shape import Block
from parallel_solver.files.text import at_line
from parallel_solver.game.question import Question
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import quoted

NO_COLUMN = "none"  # the value of --expected that makes no column of outcomes a claim
OUTCOME_FIELDS = ("expected", "winner")

_IN_EVERY_RESULT_FILE = {"pool", "total", "used", "rule", "outcome", "source", "seconds"}
_PLAIN_ANSWERS = {
    *("true", "false", "wahr", "falsch", "vrai", "faux"),
    *("win", "wins", "won", "loss", "lose", "loses", "lost", "draw"),
}
_LIST = re.compile(r"[0-9],? [0-9]")
_USUAL_RULE = {"normal", "standard", "default", "classic", "regular"}  # what people call `reach`
HALF = 0.5  # of a column's values, so that a `TBD` or a typo does not make claims the user's own

Test = Callable[[str], bool]
Column = Callable[[int], list[str]]  # gives the cells at a place that are not empty


class Suspicion(NamedTuple):
    """A column is refused if a `share` of its values pass `most`, and one passes `some`."""

    topic: str
    most: Test
    some: Test
    message: str
    share: float = HALF


class Roles(NamedTuple):
    """The places of the columns, by their roles."""

    names: tuple[str, ...]
    question: dict[str, int]
    claims: list[tuple[str, int]]  # several columns may each make a claim of one kind
    own: list[int]
    is_result: bool  # the solver wrote these names

    @classmethod
    def of(cls, names: Sequence[str], column: Column, expected: str | None = None) -> "Roles":
        """Raises InputError unless the names give one question. `expected` is that option."""
        names = tuple(name.strip() for name in names)
        roles = cls(names, {}, [], [], is_result=set(names) >= _IN_EVERY_RESULT_FILE)
        fields = _fields_by_values(names, column)
        for at, field in enumerate(
            fields if expected is None else _as_told(names, fields, expected)
        ):
            if field in CLAIM_FIELDS:
                roles.claims.append((field, at))
            elif field in roles.question:
                raise given_twice(field, names[roles.question[field]], names[at])
            elif field:
                roles.question[field] = at
            else:
                roles.own.append(at)
        if not names_a_case(roles.question):
            for name in names:
                if not field_of(name) and near_field(name) in ("n", "total"):
                    raise InputError(misnamed(name))
            raise InputError(f"a case needs n (or pool) and total, but this has {quoted([*names])}")
        if names_a_case(name[:-1] for name in names if name[-1:].isdigit()):
            raise InputError("a row holds two cases side by side; put them below one another")
        return roles

    @property
    def has_answers(self) -> bool:
        """Whether a column of outcomes is a claim."""
        return any(field in OUTCOME_FIELDS for field, _ in self.claims)

    def question_in(self, row: Sequence[str], rule: str = Rule.REACH) -> Question:
        """What a row of text asks. `rule` is for a row that names none."""
        return cells.question(rule, **{field: row[at] for field, at in self.question.items()})

    def suspicions(self, at: int, seeks_answers: bool) -> list[Suspicion]:
        """What one of the user's own columns must not turn out to be."""
        name = self.names[at]
        holds_answers = (
            f"{quoted(name)} seems to hold answers; name it 'expected', or give "
            f"`--expected {shlex.quote(name)}`, or `--expected none` if it is your own"
        )
        found = []
        if not self.is_result:
            message = f"{quoted(name)} holds only names of rules; name it 'rule', or remove it"
            found.append(Suspicion("rules", _may_be_rule, cells.is_rule, message, share=1))
        if seeks_answers:
            if cells.says_who_wins(name.replace("_", " ")):
                found.append(Suspicion("claims", cells.is_answer, bool, holds_answers))
            if field_of(name) == "expected":  # its first values were no answers
                return [*found, Suspicion("late answers", bool, cells.is_answer, holds_answers)]
            if not self.has_answers:
                found.append(Suspicion("answers", _is_plain_answer, bool, holds_answers))
        if bracketed_field(name) == "used" and self._lacks("used"):
            message = f"{quoted(name)} seems to hold used numbers; name it 'used', or remove it"
            found.append(Suspicion("lists", partial(fits, "used"), _is_list, message))
        field = None if field_of(name) else near_field(name)
        if field and self._lacks(field) and (seeks_answers or field not in OUTCOME_FIELDS):
            message = holds_answers if field == "expected" else misnamed(name)
            test = cells.is_answer if cells.is_rule(name) else partial(fits, field)
            found.insert(0, Suspicion("near", test, bool, message))
        return found

    def _lacks(self, field: str) -> bool:
        """Whether a field has no column. The solver's own columns leave room for the user's."""
        if field in CLAIM_FIELDS:
            return self.is_result or field not in dict(self.claims)
        return not (self.is_result or field in self.question or field in ("n", "pool"))


class Suspects:
    """Watches the user's own columns, through a whole file."""

    def __init__(self, seeks_answers: bool) -> None:
        self._seeks_answers = seeks_answers
        self._open: dict[str, list[Suspicion]] = {}  # those that no rows have lifted, by name
        self._surplus = defaultdict[Suspicion, float](float)
        self._met: dict[Suspicion, int] = {}  # those that some value has met, with their lines

    def watch(self, roles: Roles, block: Block) -> None:
        """Look at the values of some rows."""
        for at in roles.own:
            name = roles.names[at]
            if name not in self._open:
                self._open[name] = roles.suspicions(at, self._seeks_answers)
            if not self._open[name]:
                continue
            values = Counter(row[at] for row in block.rows)
            for suspicion in self._open[name]:
                self._surplus[suspicion] += _surplus(suspicion.most, values, suspicion.share)
            self._open[name] = [
                suspicion
                for suspicion in self._open[name]
                if self._surplus[suspicion] >= 0
                and not (suspicion.topic == "answers" and roles.has_answers)
            ]
            for suspicion in self._open[name]:
                if any(suspicion.some(cell) for cell in values if not cells.is_empty(cell)):
                    self._met.setdefault(suspicion, block.line)

    def finish(self) -> None:
        """Raise InputError for a column whose values have borne a suspicion out."""
        for suspicions in self._open.values():
            for suspicion in filter(self._met.__contains__, suspicions):
                raise at_line(self._met[suspicion], suspicion.message)


def fits(field: str, cell: str) -> bool:
    """Whether a cell could be a value of a field."""
    try:
        if field in CLAIM_FIELDS:
            read_claims(((field, cell),))
        elif field == "rule":
            return _may_be_rule(cell)
        elif field == "pool":
            cells.parse_pool(cell)
        elif field == "used":
            cells.numbers(cell, field)
        else:
            cells.number(cell, field, 0)
    except InputError:
        return False
    return True


def misnamed(name: str) -> str:
    """The refusal of a name that is near a field's."""
    return (
        f"{quoted(name)} is no field, but seems to be meant for the solver; "
        f"name it {near_field(name)!r}, or else give it a name that is plainly your own"
    )


def given_twice(field: str, first: str, second: str) -> InputError:
    """The refusal of two names for one field."""
    return InputError(f"both {quoted(first)} and {quoted(second)} give the {field}; give one")


def _fields_by_values(names: tuple[str, ...], column: Column) -> list[str | None]:
    """Each name's field. The values decide for a name with brackets, and for one like `result`."""
    fields = [field_of(name) or prefixed_claim(name) for name in names]
    given = {*fields, *(("n", "pool") if {"n", "pool"} & {*fields} else ())}
    for at, name in enumerate(names):
        field = bracketed_field(name)
        # Never `used`, as every time under `Taken (ms)` would pass for a list of one number.
        if field and not fields[at] and (field in CLAIM_FIELDS or field not in {*given, "used"}):
            values_fit = _surplus(partial(fits, field), Counter(column(at)), HALF) >= 0
            fields[at] = field if values_fit or field in ("n", "total") else None
    outcomes = [at for at, field in enumerate(fields) if field == "expected"]
    if len(outcomes) > 1:
        other_things = [at for at in outcomes if _holds_other_things(names[at], column(at))]
        for at in other_things if len(other_things) < len(outcomes) else ():
            fields[at] = None
    return fields


def _surplus(test: Test, values: Counter[str], share: float) -> float:
    """How many more values pass a test than that share of them. Empty cells do not count."""
    given = (cell for cell in values if not cells.is_empty(cell))
    return sum(values[cell] * (test(cell) - share) for cell in given)


def _holds_other_things(name: str, values: list[str]) -> bool:
    """Whether a column such as `result` holds no answers, but PASS and FAIL perhaps."""
    is_right_answer = spelling(name.removeprefix(COPY_PREFIX)) in RIGHT_ANSWER_NAMES
    return bool(values) and not is_right_answer and not any(map(cells.is_answer, values))


def _as_told(
    names: tuple[str, ...], fields: list[str | None], expected: str
) -> Iterable[str | None]:
    """The fields under `--expected`."""
    chosen = [name for name in names if name == expected.strip()]
    chosen = chosen or [name for name in names if name and spelling(name) == spelling(expected)]
    for name, field in zip(names, fields, strict=True):
        if expected == NO_COLUMN:
            yield None if field in (*OUTCOME_FIELDS, "best_move") else field
        elif name in chosen:
            yield "winner" if field == "winner" else "expected"
        else:
            yield None if field in OUTCOME_FIELDS else field


def _may_be_rule(cell: str) -> bool:
    return cells.is_rule(cell) or cells.rule_name(cell) in _USUAL_RULE


def _is_list(cell: str) -> bool:
    return _LIST.search(cell) is not None


def _is_plain_answer(cell: str) -> bool:
    word = cells.answer_word(cell)
    return word in _PLAIN_ANSWERS or (" " in word and cells.is_answer(word))


# One row, as a program gives it


def question_of_mapping(case: Mapping[Any, Any], rule: Rule) -> Question:
    """What a dict asks, such as a row from the csv module or from pandas. Claims are not read."""
    surplus = case.get(None)  # where csv.DictReader puts the cells that have no column
    if isinstance(surplus, list) and any(str(cell).strip() for cell in surplus):
        raise InputError(f"the row has more values than columns: {quoted(surplus)}")
    named = named_values({key: value for key, value in case.items() if isinstance(key, str)})
    values = list(named.values())
    roles, suspicions = _roles_of_keys(tuple(named))
    for at, suspicion in suspicions:
        if isinstance(value := cells.as_given(values[at]), str | int | list | tuple):
            cell = str(value)
            if not cells.is_empty(cell) and suspicion.most(cell) and suspicion.some(cell):
                raise InputError(suspicion.message)
    given = {field: values[at] for field, at in roles.question.items()}
    return cells.question_of_values(rule, given)


@lru_cache(maxsize=64)
def _roles_of_keys(keys: tuple[str, ...]) -> tuple[Roles, list[tuple[int, Suspicion]]]:
    roles = Roles.of(keys, column=lambda at: [])
    own = [at for at in roles.own if near_field(keys[at]) not in CLAIM_FIELDS]
    return roles, [(at, each) for at in own for each in roles.suspicions(at, seeks_answers=False)]
