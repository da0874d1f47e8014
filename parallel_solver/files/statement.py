"""A problem statement: any text with `name = number` pairs, each case followed by its answer.

    Input: maxChoosableInteger = 10, desiredTotal = 11
    Output: false

A line that gives both n and the total is a case. So are neighbouring lines that give one each
and say nothing else. All other text is prose, such as "the second player gets a total = 11".

Each line goes through three steps: its markup is removed, it is parsed into phrases, and `_Reader`
gathers the phrases into cases.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files.batch import CaseFile
from parallel_solver.files.cells import expected_outcomes, is_answer, is_rule, rule_name
from parallel_solver.files.fields import (
    RIGHT_ANSWER_NAMES,
    field_of,
    misnamed,
    names_a_case,
    near_field,
    nearest,
    spelling,
)
from parallel_solver.files.text import (
    at_line,
    bare_lines,
    is_comment,
    is_source_code,
    looks_like_case,
    may_hold_case,
    numbered,
)
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import quoted

# Markup: HTML and Markdown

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


# Phrases: the `name = value` pairs and the answers in one line of plain text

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
        "winning_moves": rf"{_LIST}|[^\s,;]*",
        "winning_move": _NUMBER,
        "plies": _NUMBER,
        "best_line": _LIST,
        "move_lengths": r"\[.*\]",
        "replies": r"\[.*\]",
        "rule": r"[\w-]*",
        "expected": r"[01][.,]0+\b|[0-9A-Za-z]+",
    }.items()
}
_UNNAMED_INPUT = re.compile(r"input ?[:=]? ?[\[(]?([-+]?[0-9.]+)[ ,;]+([-+]?[0-9.]+)[\])]?", re.I)
_TRUE_OR_FALSE = re.compile(r"(?<![A-Za-z])(?:true|false)(?![A-Za-z])", re.IGNORECASE)
_BEFORE_ANSWER = re.compile(
    r"(?:[^=]*:|\W*+(?!return)\w*+)[^\w=]*+|.*(?:->|=>|==|→)\W*+|.*[Aa]nswer is "
)
_UNKNOWN_PAIR = re.compile(r"(?<!\w)(\w++) ?= ?([^\s,;=>][^\s,;=]*+)")
# A name, and then a number, a list, or one word that ends its clause.
_ANY_PAIR = re.compile(r"(?<!\w)(\w++) ?[=:] ?([\[(]?[0-9]|[\w-]++(?! ?\w))")
_CALL = re.compile(  # with its answer
    r"can_?i_?win ?\( ?([0-9]++) ?, ?([0-9]++) ?\) ?"
    r"(?:->|=>|==?|→|:|is(?= (?:true|false|not)\b)|returns|gives) ?(?=\w)",
    re.I,
)
_CLAUSE = re.compile(r"(->|=>|→)|[,;:.()\[\]]")  # the marks that end a clause; arrows are kept
_LONE_WORDS = {spelling(word): word for word in (*Rule, "true", "false")}
_OUTCOMES = ("win", "wins", "loss", "lose", "loses", "draw")
_WHO_WINS = {
    "first player wins": "win",
    "first player loses": "loss",
    "second player wins": "loss",
    "second player loses": "win",
}
_DENIAL = re.compile(r"\bnot (?:true|false)\b", re.IGNORECASE)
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
    further: dict[str, str] = field(default_factory=dict)  # the pairs whose name is no field's
    unread: str | None = None  # words that seem to be a rule or an answer, but are neither
    misnamed: str | None = None  # a name that is no field's, but seems to be meant for the solver

    @property
    def is_case(self) -> bool:
        """Whether it gives both n (or a pool) and the total."""
        return names_a_case(self.fields)

    @property
    def has_values(self) -> bool:
        """Whether it gives a number or a rule, unlike "Rules: see below"."""
        return any(re.search("[0-9]", value) or is_rule(value) for value in self.fields.values())


class _Pair(NamedTuple):
    start: int
    end: int
    field: str
    name: str
    value: str


def parse_phrases(line: int, text: str) -> list[Phrase]:
    """The phrases of a line. A new one begins wherever the line's first name comes again."""
    if unnamed := _UNNAMED_INPUT.match(text):
        rest = text[unnamed.end() :]
        if not re.match(r"\W*[0-9]", rest):
            text = f"n = {unnamed[1]}, total = {unnamed[2]}{rest}"
    text = _CALL.sub(r"n = \1, total = \2 -> ", text)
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
            f"{first} is given more than once in {quoted(text)}, and either value may belong to "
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
    """What `text[start:stop]` says, in its known pairs and in the gaps around them."""
    phrase = Phrase()
    ends = [start, *(pair.end for pair in pairs)]
    starts = [*(pair.start for pair in pairs), stop]
    gaps = [text[end:begin] for end, begin in zip(ends, starts, strict=True)]
    for pair, before, after in zip(pairs, gaps, gaps[1:], strict=False):
        _take_pair(line, pair, before, after, phrase)
    if not phrase.answers:
        phrase.answers += _unlabelled_answers(line, gaps[1:] or gaps, bool(phrase.fields))
    phrase.misnamed = next((name for gap in gaps for name in _misnamed(gap)), None)
    phrase.further = dict(pair for gap in gaps for pair in _UNKNOWN_PAIR.findall(gap))
    rest = [_UNKNOWN_PAIR.sub("", gap) for gap in gaps]
    lone = gaps[0].strip("-=>→()[]. ")
    if phrase.fields:
        rest = [_take_lone_words(line, gap, phrase, at > 0) for at, gap in enumerate(rest)]
    elif is_rule(lone) or lone.lower() in _OUTCOMES:
        rest = [_take_lone_words(line, lone, phrase, follows_pairs=True)]
    words = " ".join([_LABEL.sub("", rest[0]), *(_REMARK.sub("", gap) for gap in rest[1:])])
    phrase.is_prose = re.search(r"[^\W\d]", _TRUE_OR_FALSE.sub("", words)) is not None
    return phrase


def _take_pair(line: int, pair: _Pair, before: str, after: str, phrase: Phrase) -> None:
    if pair.field == "expected":
        in_sentence = re.match(r" [a-z]++(?! ?[=:])", after) is not None
        # A wrong word is kept if it is all that follows the label, and is refused later.
        stands_alone = not re.search(r"\w", after) and (phrase.fields or not before.strip())
        if is_answer(pair.value) or stands_alone:
            phrase.answers.append(Answer(line, spelling(pair.name), pair.value, in_sentence))
    elif pair.field not in phrase.fields:
        phrase.fields[pair.field] = pair.value
    elif not phrase.answers and len(before.split()) <= 3:  # else an explanation follows
        both = f"{phrase.fields[pair.field]} and {pair.value}"
        raise at_line(line, f"one case has two values for {pair.field}: {both}")


def _misnamed(gap: str) -> Iterator[str]:
    """The names of pairs such as `usd: [3, 7]`, `Expcted: win` or `variant: misere`."""
    for name, value in _ANY_PAIR.findall(gap):
        is_value = value[-1].isdigit() or is_answer(value)
        if not field_of(name) and (is_rule(value) or (is_value and near_field(name))):
            yield name


def _take_lone_words(line: int, gap: str, phrase: Phrase, follows_pairs: bool) -> str:
    """Take each rule or answer that is a clause by itself, as in `total = 11, misere -> win`.

    Returns the rest of the gap.
    """
    parts = _CLAUSE.split(gap)  # clauses, and between each two an arrow or None
    for arrow, clause in zip([None, *parts[1::2]], map(str.strip, parts[::2]), strict=True):
        word = _WHO_WINS.get(clause.lower().removeprefix("the "), clause)
        if _DENIAL.search(clause):
            phrase.unread = clause
        elif _TRUE_OR_FALSE.search(clause) or not re.search(r"\w", clause):
            continue  # `_unlabelled_answers` reads true and false
        elif is_rule(clause) and "rule" not in phrase.fields:
            phrase.fields["rule"] = rule_name(clause)
            gap = gap.replace(clause, "")
        elif follows_pairs and is_answer(word) and (arrow or word.isalpha()):
            phrase.answers.append(Answer(line, "", word, in_sentence=False))
            gap = gap.replace(clause, "")
        elif (arrow and not phrase.answers) or _suggests_rule_or_answer(clause):
            phrase.unread = clause
    return gap


def _suggests_rule_or_answer(clause: str) -> bool:
    """Whether a clause is like `ture`, `with reuse` or `under the exact rule`. But `exact` and
    `reuse` are everyday words too, and `reach` is the rule that holds anyway."""
    words = [rule_name(word) for word in clause.split()]
    rules = {word for word in words if is_rule(word)} - {"reach"}
    if len(words) > 2 and not {"rule", "rules", "variant", "version"}.intersection(words):
        rules -= {"exact", "reuse"}
    return bool(rules or nearest(clause, _LONE_WORDS))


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


# Cases

_LINES_TO_SEARCH = 2000  # for the first case; a web page has a long head
_ONLY_VALUE = re.compile(r"[^A-Za-z=:]*+(?:[A-Za-z][\w-]*+[^\w=:]*+)?")
_LAST_NAME = re.compile(r"([A-Za-z]\w*) ?[=:]$", re.ASCII)
_INPUT = re.compile(r"input\b ?:?( [-+]?[0-9.]+,?)?", re.IGNORECASE)
_NEW_EXAMPLE = re.compile(r"(example|case|test|input)\b", re.IGNORECASE)
_PAIR_AND_ANSWER = re.compile(r"[0-9][ ,;]++[0-9]++\W++(true|false|win|loss|draw)\W*+$", re.I)
_STARTS_WITH_NUMBER = re.compile(r"[\s\"(]*+[0-9]++[\s,;|\"]++[0-9]")


class _Line(NamedTuple):
    number: int
    text: str  # without markup
    kind: str  # "prose", "comment" or "code"


def recognises(text: str) -> bool:
    """Whether the file gives n and a total by name, in comments only if it has no bare numbers."""
    return _has_case(text, comments=False) or (
        not any(
            re.match(r"[\s\"(]*+[0-9]", line) for line in islice(bare_lines(text), _LINES_TO_SEARCH)
        )
        and _has_case(text, comments=True)
    )


def read(text: str, cases: CaseFile, at: int | None = None) -> None:
    """Add each case. Comments are read only if all the cases are in comments.

    With `at`, the whole text stands on that line of its file.
    """
    reader = _Reader(cases)
    for line in _lines(text, comments=not _has_case(text, comments=False)):
        reader.take(line._replace(number=at) if at else line)
    reader.finish_case()


def _has_case(text: str, comments: bool) -> bool:
    names = set[str]()
    has_input = False
    has_answer = False
    for line in islice(_lines(text, comments), _LINES_TO_SEARCH):
        if line.kind != "comment" and not _STARTS_WITH_NUMBER.match(line.text):
            for phrase in parse_phrases(line.number, line.text):
                has_answer |= bool(phrase.answers)
                if phrase.is_case and "=" not in line.text and _INPUT.match(line.text):
                    has_input = True  # without an answer, `Input:` may be the title of bare pairs
                elif line.kind != "code" or _is_case_in_code(line, phrase):
                    names |= phrase.fields.keys()
            if names_a_case(names) or (has_input and has_answer):
                return True
    return False


def _is_case_in_code(line: _Line, phrase: Phrase) -> bool:
    """Source code gives a case only by assignments, or by a call with its answer."""
    return phrase.is_case and ("=" in line.text or _CALL.search(line.text) is not None)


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
    is_value = has_digit or is_answer(line)
    return f"{above}: {line}" if is_value and len(above) < 40 and field_of(above) else None


class _Reader:
    """Gathers the values and answers of one case after another."""

    def __init__(self, cases: CaseFile) -> None:
        self._cases = cases
        self._report = cases.report
        self._fields: dict[str, str] = {}
        self._further: dict[str, str] = {}
        self._answers: list[Answer] = []
        self._first_line = self._last_line = 0
        self._detached: _Line | None = None  # `used` or `rule`, set apart from the case above it
        self._rule_above = 0  # the line of a rule that stands above its case, as a heading would
        self._in_explanation = False

    def take(self, line: _Line) -> None:
        """Read a line, or report that it is passed over."""
        found = [] if line.kind == "comment" else parse_phrases(line.number, line.text)
        taken = [self._take_phrase(line, phrase) for phrase in found]
        for phrase in found:
            if phrase.misnamed and line.kind == "prose" and not self._in_explanation:
                raise at_line(line.number, misnamed(phrase.misnamed))
        if not any(taken):
            if line.kind == "prose":
                self._refuse_if_it_matters(line, found[0])
            self._report.pass_over(line.kind)

    def finish_case(self) -> None:
        """Add the case that has been gathered, if there is one."""
        if self._fields:
            if self._rule_above and "rule" not in self._fields:
                cause = f"this rule may hold for the case on line {self._first_line} too"
                raise at_line(self._rule_above, f"{cause}; give each case its rule, or use --rule")
            expected = expected_of(self._answers, self._first_line)
            self._cases.add_named(self._first_line, expected | self._fields | self._further)
        self._fields = {}
        self._further = {}
        self._answers = []
        self._detached = None

    def _refuse_if_it_matters(self, line: _Line, phrase: Phrase) -> None:
        """Prose may mention n or a total. But it must not hide a case, or a part of one."""
        if _is_broken_case(line.text, phrase, self._in_explanation):
            cause = f"expected n and total as `name = value`, not {quoted(line.text)}"
            raise at_line(line.number, cause)
        further = {key: v for key, v in phrase.fields.items() if key not in ("n", "total")}
        if Phrase(further).has_values and not self._in_explanation:
            cause = f"{quoted(line.text)} is a sentence; write its {min(further)} beside its case"
            raise at_line(line.number, cause)

    def _take_phrase(self, line: _Line, phrase: Phrase) -> bool:
        if line.text.lower().startswith("explanation"):
            self._in_explanation = phrase.is_prose = True
        elif _NEW_EXAMPLE.match(line.text) or (phrase.fields and not phrase.is_prose):
            self._in_explanation = False
        if self._belongs_to_case(line, phrase):
            self._take_fields(line, phrase)
            self._answers += phrase.answers
            return True
        if not phrase.fields and may_hold_case(line.text):
            phrase.answers = [answer for answer in phrase.answers if answer.label]  # not another's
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
            kept = [a for a in kept if is_answer(a.word)]
        self._answers += kept
        return bool(kept)

    def _belongs_to_case(self, line: _Line, phrase: Phrase) -> bool:
        if line.kind == "code":
            return _is_case_in_code(line, phrase)
        if phrase.is_prose:
            is_new = not phrase.fields.items() <= self._fields.items()
            if self._in_explanation:  # it may mention other cases, but not claim their answers
                has_answer = any(not answer.in_sentence for answer in phrase.answers)
                return phrase.is_case and is_new and has_answer
            return phrase.is_case and (is_new or bool(phrase.answers))
        return any(phrase.fields.values())

    def _take_fields(self, line: _Line, phrase: Phrase) -> None:
        if phrase.unread and line.kind != "code":
            cause = "is neither a rule nor an answer; write `rule = misere` or `-> true`"
            raise at_line(line.number, f"{quoted(phrase.unread)} {cause}")
        is_complete = names_a_case(self._fields)
        if self._fields.keys() & phrase.fields.keys():
            if self._detached and line.number == self._last_line + 1:
                raise at_line(
                    self._detached.number,
                    f"{quoted(self._detached.text)} may belong to the case on line "
                    f"{self._first_line} or to the one on line {line.number}; "
                    "write it directly after its total",
                )
            self.finish_case()
        elif is_complete and (self._answers or line.number > self._last_line + 1):
            self._detached = line
        if not self._fields:
            self._first_line = line.number
            if phrase.fields.keys() == {"rule"}:
                self._rule_above = line.number
        self._fields |= phrase.fields
        self._further |= phrase.further if line.kind != "code" else {}
        self._last_line = line.number


def _is_broken_case(text: str, phrase: Phrase, in_explanation: bool) -> bool:
    """Whether a line that gave nothing is bare numbers, or pairs with unknown names."""
    if phrase.fields or re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", text):  # a page's view count
        return False
    return bool(
        (looks_like_case(text) and not phrase.is_prose)
        or (_PAIR_AND_ANSWER.search(text) and not in_explanation)
        or re.fullmatch(r"(\w++: )?(\w++ ?= ?[0-9]++[,; ]*+){2,}", text)
        or re.match(r"input\b\W*+[0-9]", text, re.IGNORECASE)
    )


def expected_of(given: list[Answer], case_line: int) -> dict[str, str]:
    """The field for a case's answer. Beside `Expected`, `Output` is what some program printed."""
    given = [answer for answer in given if answer.label in RIGHT_ANSWER_NAMES] or given
    for answer in given:
        try:
            differs = expected_outcomes(answer.word) != expected_outcomes(given[0].word)
        except InputError as error:
            raise at_line(answer.line, error) from None
        if differs or (answer is not given[0] and answer.label and answer.label == given[0].label):
            raise at_line(
                answer.line,
                f"the case on line {case_line} has two expected answers: {given[0].word} on line "
                f"{given[0].line} and {answer.word} on this line; keep one, after its case",
            )
    return {"expected": given[0].word} if given else {}
