"""A problem statement: any text with `name = number` pairs, each case followed by its answer.

    Input: maxChoosableInteger = 10, desiredTotal = 11
    Output: false

A line that gives both n and the total is a case. So are neighbouring lines that give one each
and say nothing else. All other text is prose, such as "the second player gets a total = 11".
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files.cells import RIGHT_ANSWER_NAMES, field_of, names_a_case
from parallel_solver.files.reading import answers, phrases
from parallel_solver.files.reading.entries import CaseFile
from parallel_solver.files.reading.lines import (
    is_comment,
    is_source_code,
    looks_like_case,
    numbered,
)
from parallel_solver.files.reading.markup import shown_lines
from parallel_solver.files.reading.phrases import Answer, Phrase
from parallel_solver.files.text import Text, at_line
from parallel_solver.game.values import shown

_LINES_TO_SEARCH = 2000  # for the first case; a web page has a long head
_ONLY_VALUE = re.compile(r"[^A-Za-z=:]*+(?:[A-Za-z][\w-]*+[^\w=:]*+)?")
_LAST_NAME = re.compile(r"([A-Za-z]\w*) ?[=:]$", re.ASCII)
_INPUT = re.compile(r"input\b ?:?( [-+]?[0-9.]+,?)?", re.IGNORECASE)
_NEW_EXAMPLE = re.compile(r"(example|case|test|input)\b", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"[\s\"(]*+[0-9]++[\s,;|\"]++[0-9]")


class _Line(NamedTuple):
    number: int
    text: str  # without markup
    kind: str  # "prose", "comment" or "code"


def recognises(text: Text) -> bool:
    """Whether the file gives n and a total by name, in comments only if it has no bare numbers."""
    return _has_case(text, comments=False) or (
        not any(re.match(r"[\s\"(]*+[0-9]", line) for line in islice(text, _LINES_TO_SEARCH))
        and _has_case(text, comments=True)
    )


def read(text: Text, cases: CaseFile) -> None:
    """Add each case. Comments are read only if all the cases are in comments."""
    cases.report.shape = "a problem statement"
    reader = _Reader(cases)
    for line in _lines(text, comments=not _has_case(text, comments=False)):
        reader.take(line)
    reader.finish_case()


def _has_case(text: Text, comments: bool) -> bool:
    names, has_input, has_answer = set[str](), False, False
    for line in islice(_lines(text, comments), _LINES_TO_SEARCH):
        if line.kind != "comment" and not _STARTS_WITH_NUMBER.match(line.text):
            for phrase in phrases.parse(line.number, line.text):
                has_answer |= bool(phrase.answers)
                if phrase.is_case and "=" not in line.text and _INPUT.match(line.text):
                    has_input = True  # without an answer, `Input:` may be the title of bare pairs
                elif line.kind != "code" or (phrase.is_case and "=" in line.text):
                    names |= phrase.fields.keys()
            if names_a_case(list(names)) or (has_input and has_answer):
                return True
    return False


def _lines(text: Text, comments: bool) -> Iterator[_Line]:
    """The lines as plain text. A value on a line of its own is joined to the name above it."""
    held = None
    for line in _plain_lines(text, comments):
        if held and line.kind != "comment" and (joined := _joined(held.text, line.text)):
            held = held._replace(text=joined, kind=line.kind)
            continue
        if held:
            yield held
        held = line
    if held:
        yield held


def _plain_lines(text: Text, comments: bool) -> Iterator[_Line]:
    in_code = False
    for number, line in numbered(text):
        in_code = is_source_code(line) or (in_code and not re.search("```|</pre>", line))
        kind = "code" if in_code else "prose"
        if is_comment(line):
            kind = "prose" if comments else "comment"
        yield from (_Line(number, part, kind) for part in shown_lines(line) if part)


def _joined(above: str, line: str) -> str | None:
    if not _ONLY_VALUE.fullmatch(line) or field_of(line) or _NEW_EXAMPLE.match(line):
        return None
    has_digit = re.search("[0-9]", line)
    if _INPUT.fullmatch(above):
        return f"{above} {line}" if has_digit else None
    name = _LAST_NAME.search(above[-40:])
    if name and (field_of(name[1]) or field_of(above)):
        return f"{above} {line}"
    is_value = has_digit or answers.is_answer(line)
    return f"{above}: {line}" if is_value and len(above) < 40 and field_of(above) else None


class _Reader:
    """Gathers the values and answers of one case after another."""

    def __init__(self, cases: CaseFile) -> None:
        self._cases, self._report = cases, cases.report
        self._fields: dict[str, str] = {}
        self._answers: list[Answer] = []
        self._first_line = self._last_line = 0
        self._detached: _Line | None = None  # `used` or `rule`, set apart from the case above it
        self._in_explanation = False

    def take(self, line: _Line) -> None:
        """Read a line, or report that it is passed over."""
        found = [] if line.kind == "comment" else phrases.parse(line.number, line.text)
        taken = [self._take_phrase(line, phrase) for phrase in found]
        if not any(taken):
            if line.kind == "prose" and _is_broken_case(line.text, found[0]):
                cause = f"expected n and total as `name = value`, not {shown(line.text)}"
                raise at_line(line.number, cause)
            self._report.pass_over(line.number, line.text, line.kind)
        for phrase, was_taken in zip(found, taken, strict=True):
            if phrase.has_unread_pair if was_taken else phrase.has_values:
                self._report.doubt(line.number)

    def finish_case(self) -> None:
        """Add the case that has been gathered, if there is one."""
        if self._fields:
            expected = _expected(self._answers, self._first_line)
            self._cases.add_named(self._first_line, expected | self._fields)
        self._fields, self._answers, self._detached = {}, [], None

    def _take_phrase(self, line: _Line, phrase: Phrase) -> bool:
        if line.text.lower().startswith("explanation"):
            self._in_explanation = phrase.is_prose = True
        elif _NEW_EXAMPLE.match(line.text) or (phrase.fields and not phrase.is_prose):
            self._in_explanation = False
        if self._belongs_to_case(line, phrase):
            self._take_fields(line, phrase)
            self._answers += phrase.answers
            return True
        # A sentence can supply a missing answer, but never contradicts one.
        is_wanted = bool(self._fields) and not self._answers
        kept = [
            answer
            for answer in phrase.answers
            if is_wanted or not (answer.in_sentence or line.kind == "code")
        ]
        if phrase.fields or not (self._fields or all(answer.label for answer in kept)):
            return False
        if self._in_explanation or line.kind == "code" or not self._fields:
            kept = [a for a in kept if answers.is_answer(a.word)]
        self._answers += kept
        return bool(kept)

    def _belongs_to_case(self, line: _Line, phrase: Phrase) -> bool:
        if line.kind == "code":
            return phrase.is_case and "=" in line.text
        if phrase.is_prose:
            repeats_case = phrase.fields.items() <= self._fields.items() and not phrase.answers
            return phrase.is_case and not self._in_explanation and not repeats_case
        return any(phrase.fields.values())

    def _take_fields(self, line: _Line, phrase: Phrase) -> None:
        is_complete = names_a_case(list(self._fields))
        if self._fields.keys() & phrase.fields.keys():
            if self._detached and line.number == self._last_line + 1:
                raise at_line(
                    self._detached.number,
                    f"{shown(self._detached.text)} may belong to the case on line "
                    f"{self._first_line} or to the one on line {line.number}; "
                    "write it directly after its total",
                )
            self.finish_case()
        elif is_complete and (self._answers or line.number > self._last_line + 1):
            self._detached = line
        if not self._fields:
            self._first_line = line.number
        self._fields |= phrase.fields
        self._last_line = line.number


def _is_broken_case(text: str, phrase: Phrase) -> bool:
    """Whether a line that gave nothing is bare numbers, or pairs with unknown names."""
    if phrase.fields or re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", text):  # a page's view count
        return False
    return bool(
        (looks_like_case(text) and not phrase.is_prose)
        or re.fullmatch(r"(\w++: )?(\w++ ?= ?[0-9]++[,; ]*+){2,}", text)
        or re.match(r"input\b\W*+[0-9]", text, re.IGNORECASE)
    )


def _expected(given: list[Answer], case_line: int) -> dict[str, str]:
    """The field for a case's answer. Beside `Expected`, `Output` is what some program printed."""
    given = [answer for answer in given if answer.label in RIGHT_ANSWER_NAMES] or given
    for answer in given:
        try:
            differs = answers.expected(answer.word) != answers.expected(given[0].word)
        except InputError as error:
            raise at_line(answer.line, error) from None
        if differs or (answer is not given[0] and answer.label and answer.label == given[0].label):
            raise at_line(
                answer.line,
                f"the case on line {case_line} has two expected answers: {given[0].word} on line "
                f"{given[0].line} and {answer.word} on this line; keep one, after its case",
            )
    return {"expected": given[0].word} if given else {}
