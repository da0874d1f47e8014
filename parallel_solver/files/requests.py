"""The requests of the command `query`, and its replies. docs/query.md describes the protocol."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from parallel_solver.errors import GameOverError, InputError, SolverError
from parallel_solver.files import cells
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import parse_moves, parse_whole, quoted

# The types of each option's value. A key whose value has another type is ignored.
OPTIONS = {
    "all_moves": (bool,),
    "length": (bool,),
    "explain": (bool,),
    "timeout": (int, float),
    "review": (list,),
}
NOT_FOR_A_REVIEW = ("used", "all_moves", "length", "explain")

Record = dict[str, Any]


@dataclass
class Request:
    """The keys of one line, by their use."""

    id: Record = field(default_factory=dict)  # empty, or the one key `id`
    fields: list[tuple[str, Any]] = field(default_factory=list)  # that give the question
    options: Record = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)

    def moves_to_review(self) -> list[Any] | None:
        """The moves under the key `review`, if it is given."""
        moves = self.options.get("review")
        return None if moves is None else cells.listed_numbers(moves, "each move", None)

    def question(self, rule: Rule) -> Question:
        """What the fields ask. Where several keys give one field, all must ask the same."""
        given = [(key, value) for key, value in self.fields if cells.as_given(value) != ""]
        first = {cells.field_of(key): (key, value) for key, value in reversed(given + self.fields)}
        question = cells.question_of_mapping(dict(first.values()), rule)
        for key, value in given if len(self.fields) > len(first) else ():
            name = cells.field_of(key)
            other = cells.question_of_mapping(dict((first | {name: (key, value)}).values()), rule)
            if (other.game, sorted(other.used)) != (question.game, sorted(question.used)):
                raise InputError(f"the keys {quoted(first[name][0])} and {quoted(key)} disagree")
        return question


def reply_to(line: str, answer: Callable[[Request], Record]) -> str:
    """One line of JSON: what `answer` gives for the line's request, or else an error."""
    request = Request()
    try:
        request = _request(line)
        reply = answer(request)
    except GameOverError as error:
        reply = {"error": str(error), "code": "game_over"}
    except InputError as error:
        reply = {"error": str(error), "code": "bad_input"}
    except (SolverError, OSError, MemoryError) as error:
        reply = {"error": str(error) or "out of memory", "code": "failed"}
    ignored = {"ignored": request.ignored} if request.ignored else {}
    return json.dumps(request.id | reply | ignored) + "\n"


def _request(line: str) -> Request:
    request, pairs = Request(), _pairs(line)
    is_review = any(key == "review" and type(value) is list for key, value in pairs)
    for key, value in pairs:
        if key == "id":
            request.id = {key: value}
        elif is_review and (cells.field_of(key) or key) in NOT_FOR_A_REVIEW:
            request.ignored.append(key)
        elif type(value) in OPTIONS.get(key, ()):
            request.options[key] = value
        elif cells.field_of(key) in cells.QUESTION_FIELDS:
            request.fields.append((key, value))
        else:
            request.ignored.append(key)
    return request


def _pairs(line: str) -> list[tuple[str, Any]]:
    """A line's keys and values. A key that is repeated comes each time."""
    if not line.lstrip().startswith(("{", "[")):
        if len(words := line.split()) < 2:
            raise InputError("a line is POOL TOTAL [USED...], or a JSON object")
        pool, total = Pool.parse(words[0]), parse_whole(words[1], "total", 0)
        return [("pool", pool), ("total", total), ("used", parse_moves(words[2:]))]
    last: list[tuple[str, Any]] = []  # the outermost object is the last to end

    def note(pairs: list[tuple[str, Any]]) -> Record:
        last[:] = pairs
        return dict(pairs)

    try:
        value = json.loads(line, object_pairs_hook=note)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the line is not valid JSON: {error}") from None
    return last if isinstance(value, dict) else list(cells.named_values(value).items())
