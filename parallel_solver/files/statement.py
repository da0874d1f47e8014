"""The shape of a problem statement, or of tests: text with cases, each followed by its answer.

    Input: maxChoosableInteger = 10, desiredTotal = 11
    Output: false

A line that gives both n and the total is a case. So are neighbouring lines that give one each
and say nothing else. All other text is prose, such as "the second player gets a total = 11".
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from parallel_solver.files.cells import expected_outcomes, is_answer
from parallel_solver.files.names import field_of, names_a_case
from parallel_solver.files.phrases import Phrase, Verdict, one_verdict, phrases_of, shown_lines
from parallel_solver.files.shape import Kind, NamedRow, PassOver
from parallel_solver.files.text import (
    at_line,
    bare_lines,
    is_comment,
    is_source_code,
    numbered,
    on_line,
)
from parallel_solver.game.values import quoted

LINES_TO_SEARCH = 2000  # for the first case; a web page has a long head

_ONLY_VALUE = re.compile(r"[^A-Za-z=:]*+(?:[A-Za-z][\w-]*+[^\w=:]*+)?")
_LAST_NAME = re.compile(r"([A-Za-z]\w*) ?[=:]$", re.ASCII)
_INPUT = re.compile(r"input\b ?:?( [-+]?[0-9.]+,?)?", re.IGNORECASE)
_NEW_EXAMPLE = re.compile(r"(example|case|test|input)\b", re.IGNORECASE)
_BARE_NUMBERS = re.compile(r"[\s\"(]*+[0-9]++[\s,;|\"]++[0-9]")
_TWO_NUMBERS = re.compile(r"[0-9][\s,;|\"]++[0-9]|= ?[0-9]")


class _Line(NamedTuple):
    number: int
    text: str  # without markup
    kind: Kind


def is_statement(text: str) -> bool:
    """Whether a text names n and a total. Comments count only if it has no bare numbers."""
    if _has_case(text, comments=False):
        return True
    head = islice(bare_lines(text), LINES_TO_SEARCH)
    has_numbers = any(re.match(r"[\s\"(]*+[0-9]", line) for line in head)
    return not has_numbers and _has_case(text, comments=True)


def statement_rows(text: str, pass_over: PassOver, at: int | None = None) -> Iterator[NamedRow]:
    """Each case. Comments are read only if all the cases are in comments.

    With `at`, the whole text stands on that line of its file.
    """
    reader = _Reader(pass_over, at)
    for line in _lines(text, comments=not _has_case(text, comments=False)):
        yield from reader.take(line)
    yield from reader.finish_case()


def _has_case(text: str, comments: bool) -> bool:
    names = set[str]()
    has_input = False
    has_answer = False
    for line in islice(_lines(text, comments), LINES_TO_SEARCH):
        if line.kind == "comment" or _BARE_NUMBERS.match(line.text):
            continue
        with on_line(line.number):
            phrases = phrases_of(line.text)
        for phrase in phrases:
            has_answer |= bool(phrase.verdicts)
            if phrase.is_case and "=" not in line.text and _INPUT.match(line.text):
                has_input = True  # without an answer, `Input:` may be the title of bare pairs
            elif not _only_mentions(line, phrase):
                names |= phrase.fields.keys()
        if names_a_case(names) or (has_input and has_answer):
            return True
    return False


def _only_mentions(line: _Line, phrase: Phrase) -> bool:
    """Whether a phrase is a call in a sentence, or is source code that has no case."""
    if line.kind == "code":
        return not (phrase.is_case and (phrase.is_call or "=" in line.text or phrase.verdicts))
    return phrase.is_call and phrase.is_prose and not phrase.verdicts


def _lines(text: str, comments: bool) -> Iterator[_Line]:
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


def _plain_lines(text: str, comments: bool) -> Iterator[_Line]:
    in_code = False
    for number, line in numbered(bare_lines(text)):
        in_code = is_source_code(line) or (in_code and not re.search("```|</pre>", line))
        kind: Kind = "code" if in_code else "prose"
        if is_comment(line):
            kind = "prose" if comments else "comment"
        yield from (_Line(number, part, kind) for part in shown_lines(line) if part)


def _joined(above: str, line: str) -> str | None:
    if above.startswith("assert") and above.endswith((",", "(")):
        return f"{above} {line}"
    if not _ONLY_VALUE.fullmatch(line) or field_of(line) or _NEW_EXAMPLE.match(line):
        return None
    has_digit = re.search("[0-9]", line)
    if _INPUT.fullmatch(above):
        return f"{above} {line}" if has_digit else None
    name = _LAST_NAME.search(above[-40:])
    if name and (field_of(name[1]) or field_of(above)):
        return f"{above} {line}"
    is_value = has_digit or is_answer(line)
    return f"{above}: {line}" if is_value and len(above) < 40 and field_of(above) else None


class _Reader:
    """Gathers the values and the answers of one case after another."""

    def __init__(self, pass_over: PassOver, at: int | None) -> None:
        self._pass_over = pass_over
        self._at = at
        self._case = Phrase()
        self._first_line = 0
        self._last_line = 0
        self._beside: list[_Line] = []  # the unread text on the case's lines, and just below them
        self._detached: _Line | None = None  # `used` or `rule`, set apart from the case above it
        self._in_explanation = False
        self._has_examples = False  # a case has been given by names, and not by a call

    def take(self, line: _Line) -> Iterator[NamedRow]:
        """Read a line, and yield the cases that it ends."""
        if line.text.lower().startswith("explanation"):
            self._in_explanation = True
        elif _NEW_EXAMPLE.match(line.text):
            self._in_explanation = False
        with on_line(self._at or line.number):
            phrases = [] if line.kind == "comment" else phrases_of(line.text)
        is_read = False
        for phrase in phrases:
            if self._belongs_to_case(line, phrase):
                yield from self._take_fields(line, phrase)
            elif phrase.fields or not self._take_verdicts(line, phrase):
                continue
            is_read = True
        if is_read:
            return
        if self._in_explanation and line.kind == "prose":
            self._hand_over(line._replace(kind="explanation"))
        elif self._case.fields and line.number == self._last_line + 1:
            self._beside.append(line)
        else:
            self._hand_over(line)

    def finish_case(self) -> Iterator[NamedRow]:
        """Yield the case that has been gathered, if there is one."""
        case = self._case
        for line in self._beside:
            self._hand_over(line, lacks_claim=not case.verdicts and "winner" not in case.fields)
        if case.fields:
            number = self._at or self._first_line
            with on_line(number):
                row = one_verdict(case.verdicts) | case.fields | case.further
            yield number, row
        self._case = Phrase()
        self._beside = []
        self._detached = None

    def _hand_over(self, line: _Line, lacks_claim: bool = False) -> None:
        self._pass_over(self._at or line.number, line.text, line.kind, lacks_claim)

    def _belongs_to_case(self, line: _Line, phrase: Phrase) -> bool:
        if _only_mentions(line, phrase):
            return False
        if line.kind == "code":  # a solution may try an example, which gives no further case
            return bool(phrase.verdicts) or not (phrase.is_call and self._has_examples)
        if not (phrase.is_prose or line.text.lower().startswith("explanation")):
            self._in_explanation &= not phrase.fields
            return any(phrase.fields.values())
        is_new = not phrase.fields.items() <= self._case.fields.items()
        if self._in_explanation:  # it may mention other cases, but not claim their answers
            has_claim = any(not verdict.in_sentence for verdict in phrase.verdicts)
            return phrase.is_case and is_new and has_claim
        return phrase.is_case and (is_new or bool(phrase.verdicts))

    def _take_fields(self, line: _Line, phrase: Phrase) -> Iterator[NamedRow]:
        if self._case.fields.keys() & phrase.fields.keys():
            if self._detached and line.number == self._last_line + 1:
                raise at_line(
                    self._at or self._detached.number,
                    f"{quoted(self._detached.text)} may belong to the case on line "
                    f"{self._first_line} or to the one on line {line.number}; "
                    "write it directly after its total",
                )
            yield from self.finish_case()
        case = self._case
        is_apart = bool(case.verdicts) or line.number > self._last_line + 1
        if case.is_case and is_apart:
            self._detached = line
        is_heading = not case.fields or (is_apart and not re.search("[=:]", line.text))
        if phrase.fields.keys() == {"rule"} and is_heading:  # it may be meant for other cases too
            self._hand_over(line._replace(kind="remark"))
        if not case.fields:
            self._first_line = line.number
        case.fields |= phrase.fields
        case.further |= phrase.further if line.kind != "code" else {}
        case.verdicts += self._placed(phrase.verdicts, line)
        self._beside.append(_Line(line.number, phrase.rest, "remark"))
        self._last_line = line.number
        self._has_examples |= not phrase.is_call

    def _take_verdicts(self, line: _Line, phrase: Phrase) -> bool:
        """Take the answers of a line without fields, and say whether there were any."""
        case = self._case
        verdicts = phrase.verdicts
        if _TWO_NUMBERS.search(line.text) or not case.fields:  # they may be another case's
            verdicts = [verdict for verdict in verdicts if verdict.label]
        # A sentence can supply a missing answer, but never contradicts one. Nor does source code.
        if case.verdicts or not case.fields:
            verdicts = [v for v in verdicts if not (v.in_sentence or line.kind == "code")]
        if self._in_explanation or line.kind == "code" or not case.fields:
            verdicts = [verdict for verdict in verdicts if is_answer(verdict.word)]
        if self._in_explanation and case.verdicts:
            verdicts = [verdict for verdict in verdicts if " " not in verdict.word]
        case.verdicts += self._placed(verdicts, line)
        if verdicts:
            self._beside.append(_Line(line.number, phrase.rest, "remark"))
        return bool(verdicts)

    def _placed(self, verdicts: list[Verdict], line: _Line) -> list[Verdict]:
        """The same verdicts with their line, on which one that is no answer is refused."""
        with on_line(number := self._at or line.number):
            for verdict in verdicts:
                expected_outcomes(verdict.word)
        return [verdict._replace(line=number) for verdict in verdicts]
