"""The requests of the command `query`, and its replies. docs/query.md describes the protocol."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from parallel_solver.errors import GameOverError, InputError, SolverError
from parallel_solver.files import cells
from parallel_solver.files.names import (
    QUESTION_FIELDS,
    bracketed_field,
    input_among,
    nearest,
    spelling,
)
from parallel_solver.files.records import named_values
from parallel_solver.files.roles import given_twice, question_of_mapping
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import format_bytes, parse_moves, parse_whole, quoted

MAX_LINE_BYTES = 16 << 20
FLAGS = ("all_moves", "length", "explain", "best_move")

_JSON_START = re.compile(r"\s*+(\{|\[(?![^\[\]]*+\]\s++[0-9]))")  # but not `[2-9] 20`

# The key that each spelling stands for.
_KEYS = {
    **{name: field for field, names in QUESTION_FIELDS.items() for name in names},
    **{spelling(key): key for key in (*FLAGS, "timeout", "review", "id")},
}

JsonObject = dict[str, Any]
Pairs = list[tuple[str, Any]]


class Request(NamedTuple):
    """What one line asks."""

    question: Question
    flags: dict[str, bool]  # those that it gives
    timeout: float | None
    review: list[Any] | None  # the moves to judge


def reply_to(line: bytes, rule: Rule, answer: Callable[[Request], JsonObject]) -> str:
    """One line of JSON: what `answer` gives for the line's request, or else an error.

    `rule` is for a request that names none.
    """
    identity: JsonObject = {}
    try:
        pairs = _pairs(line)
        identity = _identity(pairs)
        reply = answer(_request(pairs, rule))
    except GameOverError as error:
        reply = {"error": str(error), "code": "game_over", "winner": error.winner}
    except InputError as error:
        reply = {"error": str(error), "code": "bad_input"}
    except (SolverError, OSError, MemoryError) as error:
        reply = {"error": str(error) or "out of memory", "code": "failed"}
    return json.dumps(identity | reply) + "\n"


def _identity(pairs: Pairs) -> JsonObject:
    """The request's `id`, if it has one."""
    given = [value for name, value in pairs if spelling(name) == "id"]
    identity = {"id": given[0]} if given else {}
    try:
        json.dumps(identity, allow_nan=False)
    except (ValueError, RecursionError):
        raise InputError("the id is too large to be copied; send it as text") from None
    return identity


def _request(pairs: Pairs, rule: Rule) -> Request:
    if input_among(dict(pairs)) and len(dict(pairs)) == len(pairs):
        pairs = list(named_values(dict(pairs)).items())
    values = {key: value for key, value in _by_key(pairs).items() if cells.as_given(value) != ""}
    asked = {field: values[field] for field in QUESTION_FIELDS if field in values}
    flags = {key: cells.switch(values[key], key) for key in FLAGS if key in values}
    timeout = cells.seconds(values["timeout"], "timeout") if "timeout" in values else None
    review = cells.moves(values["review"], "each move", None) if "review" in values else None
    for key, is_on in flags.items():
        if is_on and review is not None:
            raise InputError(f"a review cannot give {key}; ask for that in a request of its own")
    return Request(question_of_mapping(asked, rule), flags, timeout, review)


def _by_key(pairs: Pairs) -> JsonObject:
    """Each value under its key's usual name. Raises InputError for a name that is left over."""
    names: dict[str, str] = {}
    values: JsonObject = {}
    for name, value in pairs:
        key = _KEYS.get(spelling(name)) or _KEYS.get(bracketed_field(name) or "")
        if key is None:
            raise InputError(
                f"the key {quoted(name)} is unknown; the nearest is "
                f"{nearest(name, _KEYS | {'moves': 'used'}, least_ratio=0)!r}, "
                "and your own data belongs in 'id'"
            )
        if key in names:
            raise given_twice(key, names[key], name)
        names[key] = name
        values[key] = value
    return values


def _pairs(line: bytes) -> Pairs:
    """A line's names and values. A name that is repeated comes each time."""
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"the line is longer than {format_bytes(MAX_LINE_BYTES)}, the limit")
    text = line.decode("utf-8-sig", "replace")
    if not _JSON_START.match(text):
        if len(words := text.split()) < 2:
            raise InputError("a line is POOL TOTAL [USED...], or a JSON object")
        total = parse_whole(words[1], "total", 0)
        return [("pool", Pool.parse(words[0])), ("total", total), ("used", parse_moves(words[2:]))]
    last: Pairs = []  # the outermost object is the last to end

    def note(pairs: Pairs) -> JsonObject:
        last[:] = pairs
        return dict(pairs)

    try:
        # JSON has no NaN. As text, it is refused wherever a number is needed.
        value = json.loads(text, object_pairs_hook=note, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the line is not valid JSON: {error}") from None
    if isinstance(value, dict):
        return last
    named = named_values(value)
    if "expected" in named:
        raise InputError(f"a list is [n, total] or [n, total, [used...]], not {quoted(value)}")
    return list(named.items())
