"""Finds the `name = value` pairs and the answers in one line of plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from parallel_solver.files.cells import field_of, names_a_case, spelling
from parallel_solver.files.reading.answers import is_answer
from parallel_solver.files.text import at_line
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import shown

# Up to three words and then = or :. The name is the longest run of last words that is known.
_NAME = re.compile(
    r"(?<![A-Za-z0-9_])((?:[A-Za-z]\w*+[ -]){0,2}[A-Za-z]\w*+)['\"]? ?[=:](?!=) ?", re.A
)
# A value takes in all that is joined to it, so that 11.5, 1x or 5 + 6 is refused and not cut short.
_NUMBER = r"[-+]?[0-9](?:[0-9A-Za-z_]|[^\w=]{1,3}(?=[0-9]))*"
_LIST = rf"[\[({{][^\])}}]{{0,1000}}[\])}}]|{_NUMBER}"
_VALUES = {
    field: re.compile(rf"['\"]?({pattern})['\"]?", re.IGNORECASE)
    for field, pattern in {
        "n": _NUMBER,
        "total": _NUMBER,
        "pool": _LIST,
        "used": rf"{_LIST}|[^\s,;]*",
        "moves": rf"{_LIST}|[^\s,;]*",
        "rule": r"[\w-]*",
        "expected": r"[01][.,]0+\b|[0-9A-Za-z]+",
    }.items()
}
_UNNAMED_INPUT = re.compile(r"input ?[:=]? ?[\[(]?([-+]?[0-9.]+)[ ,;]+([-+]?[0-9.]+)[\])]?", re.I)
_TRUE_OR_FALSE = re.compile(r"(?<![A-Za-z])(?:true|false)(?![A-Za-z])", re.IGNORECASE)
_BEFORE_ANSWER = re.compile(r"(?:[^=]*:|\W*+(?!return)\w*+)[^\w=]*+|.*(?:->|=>|==|→)\W*+")
_UNKNOWN_PAIR = re.compile(r"(?<!\w)\w++ ?= ?[^\s,;=]++")
_REMARK = re.compile(r"(?:#|//).*|\([^()]*+\)")
_LABEL = re.compile(r"^(?:[^:=]{0,30}: ?){1,2}|^(?:(?:example|case|test) ?[0-9]* )?\w++ ?", re.I)


class Answer(NamedTuple):
    """An answer in a statement."""

    line: int
    label: str  # the spelling of a known name such as `output`, or else ""
    word: str
    in_sentence: bool  # more words follow, as in "Output: true if the first player wins"


@dataclass
class Phrase:
    """A line, or the part of a line that belongs to one case."""

    fields: dict[str, str] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    is_prose: bool = False  # it has words other than a label, names and values
    has_unread_pair: bool = False

    @property
    def is_case(self) -> bool:
        """Whether it gives both n (or a pool) and the total."""
        return names_a_case(list(self.fields))

    @property
    def has_values(self) -> bool:
        """Whether it gives a number or a rule, unlike "Rules: see below"."""
        return any(re.search("[0-9]", v) or v.lower() in tuple(Rule) for v in self.fields.values())


class _Pair(NamedTuple):
    start: int
    end: int
    field: str
    name: str
    value: str


def parse(line: int, text: str) -> list[Phrase]:
    """The phrases of a line. A new one begins wherever the line's first name comes again."""
    if unnamed := _UNNAMED_INPUT.match(text):
        rest = text[unnamed.end() :]
        if not re.match(r"\W*[0-9]", rest):
            text = f"n = {unnamed[1]}, total = {unnamed[2]}{rest}"
    pairs = list(_pairs(text))
    first = next((pair.field for pair in pairs if pair.field != "expected"), None)
    cuts = [at for at, pair in enumerate(pairs) if pair.field == first][1:]
    phrases = []
    for begin, end in zip([0, *cuts], [*cuts, len(pairs)], strict=True):
        start = pairs[begin].start if begin else 0
        stop = pairs[end].start if end < len(pairs) else len(text)
        phrases.append(_phrase(line, text, start, stop, pairs[begin:end]))
    if len({phrase.is_case for phrase in phrases}) > 1 and not (
        phrases[0].is_case and phrases[0].answers
    ):
        raise at_line(
            line,
            f"{first} is given more than once in {shown(text)}, and either value may belong to "
            "the case; write each case on a line of its own",
        )
    return phrases


def _pairs(text: str) -> Iterator[_Pair]:
    at = 0
    while name := _NAME.search(text, at):
        at = name.end()
        for start in (found.start() for found in re.finditer(r"\w+", name[1])):
            if known := field_of(name[1][start:]):
                is_empty = known != "expected" and _NAME.match(text, at)  # `used = n = 3`
                if value := _VALUES[known].match("" if is_empty else text, 0 if is_empty else at):
                    at += len(value[0])
                    yield _Pair(name.start() + start, at, known, name[1][start:], value[1])
                break


def _phrase(line: int, text: str, start: int, stop: int, pairs: list[_Pair]) -> Phrase:
    phrase = Phrase()
    ends, starts = [start, *(p.end for p in pairs)], [*(p.start for p in pairs), stop]
    gaps = [text[end:begin] for end, begin in zip(ends, starts, strict=True)]
    for pair, before, after in zip(pairs, gaps, gaps[1:], strict=False):
        if pair.field == "expected":
            in_sentence = re.match(r" [a-z]++(?! ?[=:])", after) is not None
            # A wrong word is kept if it is all that follows the label, and is refused later.
            stands_alone = not re.search(r"\w", after) and (phrase.fields or not before.strip())
            if is_answer(pair.value) or stands_alone:
                phrase.answers.append(Answer(line, spelling(pair.name), pair.value, in_sentence))
        elif pair.field not in phrase.fields:
            phrase.fields[pair.field] = pair.value
        elif phrase.answers or len(before.split()) > 3:  # an explanation on the same line
            phrase.has_unread_pair = True
        else:
            both = f"{phrase.fields[pair.field]} and {pair.value}"
            raise at_line(line, f"one case has two values for {pair.field}: {both}")
    if not phrase.answers:
        phrase.answers += _unlabelled_answers(line, gaps[1:] or gaps, bool(phrase.fields))
    rest = [_UNKNOWN_PAIR.sub("", gap) for gap in gaps]
    phrase.has_unread_pair |= rest != gaps
    words = " ".join([_LABEL.sub("", rest[0]), *(_REMARK.sub("", gap) for gap in rest[1:])])
    phrase.is_prose = re.search(r"[^\W\d]", _TRUE_OR_FALSE.sub("", words)) is not None
    return phrase


def _unlabelled_answers(line: int, gaps: list[str], follows_pairs: bool) -> Iterator[Answer]:
    """A true or false after a label in any language, after an arrow, or with no words before it."""
    for gap in gaps:
        for found in _TRUE_OR_FALSE.finditer(gap):
            before = gap[max(found.start() - 100, 0) : found.start()]
            in_sentence = re.match(r" [a-z]", gap[found.end() : found.end() + 2]) is not None
            if _BEFORE_ANSWER.fullmatch(before) or (follows_pairs and not in_sentence):
                is_labelled = before.rstrip().endswith(":")
                if is_labelled or follows_pairs or not re.search(r"\w", gap[found.end() :][:9]):
                    yield Answer(line, "", found[0], in_sentence)
