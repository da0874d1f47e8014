"""What one line of text says: the parts of a case, its verdicts, and the words that are left.

    Example 2: n = 10, total = 11, misere -> true (surprisingly)
    └─ rest ─┘ └────── fields ──────────┘  verdict └─── rest ──┘

It is the only place that knows how a case is written in words. The known `name = value` pairs are
found first, and then each clause in the gaps between them is read by itself.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files.cells import expected_outcomes, is_answer, is_rule, rule_name
from parallel_solver.files.names import RIGHT_ANSWER_NAMES, field_of, names_a_case, spelling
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


# A case without names: after `Input`, in a call of canIWin, or in any call that is asserted.

_TWO_NUMBERS = r"(?P<n>[-+]?[0-9.]++) ?[ ,;] ?(?P<total>[-+]?[0-9.]++)"
_INPUT = re.compile(
    rf"\b(?:input|args)['\"]? ?[:=]? ?[\[(]?{_TWO_NUMBERS}[\])]?(?![ ,;]*+[0-9])", re.I
)
_RECEIVER = r"(?<![\w.])(?:new )?(?:\w++(?:\(\))?(?:\.|::|->)){0,3}"
_CALL = re.compile(rf"{_RECEIVER}can_?i_?win ?\( ?{_TWO_NUMBERS} ?\)(?P<equals> ?=(?![=>]))?", re.I)
_ASSERTED = re.compile(rf"(?<=assert )(?P<not>not )?{_RECEIVER}\w++(?= ?\( ?{_TWO_NUMBERS} ?\))")
# What is asserted with no comparison is true, or after `not` false.
_BARE_ASSERT = re.compile(
    r"assert!?[ (]+(?P<not>not[ (]+|!)?(?P<case>[^<>!]*?)[);]*(?:, ?['\"].*)?"
)
_WINS_BY = re.compile(
    r"\b(wins?) by (?:picking|choosing|taking) (?=[0-9]++(?!,? ?(?:or|and|[0-9])))"
)

# Known pairs. The name is the longest run of up to three words that stands for a field.

_NAME = re.compile(
    r"(?<![A-Za-z0-9_])((?:[A-Za-z]\w*+[ -]){0,2}[A-Za-z]\w*+)['\"]? ?(?::=|[=:](?![=>])) ?", re.A
)
# A value takes in all that is joined to it, so that 11.5, 1x or 5 + 6 is refused and not cut short.
_NUMBER = r"[-+]?[0-9](?:[0-9A-Za-z_]|[^\w=]{1,3}(?=[0-9]))*"
_LIST = rf"[\[({{][^\])}}]{{0,1000}}[\])}}]|{_NUMBER}"
_VALUES = {
    field: re.compile(rf"['\"]?({pattern})['\"]?", re.IGNORECASE)
    for fields, pattern in {
        ("n", "total", "winning_move", "best_move", "plies"): _NUMBER,
        ("pool", "best_line"): _LIST,
        ("used", "winning_moves"): rf"{_LIST}|[^\s,;]*",
        ("move_lengths", "replies"): r"\[.*\]",
        ("rule",): r"[\w-]*",
        ("winner",): r"(?:the )?(?:player ?)?\w+(?: player)?",
        ("expected",): r"[01][.,]0+\b|(?:the )?\w+ player [a-z ]+|[0-9A-Za-z]+",
    }.items()
    for field in fields
}

# The gaps

_OTHER_PAIR = re.compile(r"(?<!\w)(\w++) ?= ?([^\s,;=>][^\s,;=]*+)")
_ARROWS = ("->", "=>", "→", "==", "===")
_CLAUSE_END = re.compile(r"(->|=>|→|===?|//| - |[,;:.()\[\]{}#|\"\u2013\u2014])")
_TRUE_OR_FALSE = re.compile(
    r"(?:(?<![A-Za-z])(?i:true|false)|(?<=[a-z])(?:True|False|Truthy|Falsy))(?![a-z])"
)
_VERB = re.compile(r"^(?:(?:it|this|so|and) )?(?:is|should be|returns?|gives)(?: an?)? ", re.I)
_DENIAL = re.compile(r"\b(?:not|never)\b|n't|!=|![\w(]|[a-z]Not[A-Z]|_ne\b", re.ASCII)
# On a line without a case, only these may stand before an answer.
_BEFORE_ANSWER = re.compile(
    r"(?:[^=]*:|\W*+(?!return)\w*+)[^\w=]*+|.*(?:->|=>|==|→)\W*+|.*[Aa]nswer is "
)
_REMARK = re.compile(r"(?:#|//).*|\([^()]*+\)")
_LABEL = re.compile(r"^(?:[^:=]{0,30}: ?){1,2}|^(?:(?:example|case|test) ?[0-9]* )?\w++ ?", re.I)


class Verdict(NamedTuple):
    """An answer, as a text gives it."""

    word: str
    label: str = ""  # the spelling of a known name before it, such as `output`
    in_sentence: bool = False  # more words follow, as in "Output: true if the first player wins"
    line: int = 0


@dataclass
class Phrase:
    """A line, or the part of a line that belongs to one case."""

    fields: dict[str, str] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    further: dict[str, str] = field(default_factory=dict)  # the pairs whose name is no field's
    rest: str = ""  # all that was not read
    is_prose: bool = False  # the rest has words other than a label and remarks
    is_call: bool = False

    @property
    def is_case(self) -> bool:
        """Whether it gives both n (or a pool) and the total."""
        return names_a_case(self.fields)


class _Pair(NamedTuple):
    start: int
    end: int
    field: str
    name: str
    value: str


def phrases_of(text: str) -> list[Phrase]:
    """The phrases of plain text. A new one begins wherever its first name comes again.

    Raises InputError if a value could belong to either of two cases.
    """
    text, calls = _with_names(text)
    pairs = list(_pairs(text))
    first = next((pair.field for pair in pairs if pair.field != "expected"), None)
    cuts = [at for at, pair in enumerate(pairs) if pair.field == first][1:]
    phrases = []
    for begin, end in zip([0, *cuts], [*cuts, len(pairs)], strict=True):
        start = pairs[begin].start if begin else 0
        stop = pairs[end].start if end < len(pairs) else len(text)
        phrases.append(_phrase(text, start, stop, pairs[begin:end]))
        phrases[-1].is_call = calls > 0
    is_mixed = len({phrase.is_case for phrase in phrases}) > 1
    if is_mixed and not (phrases[0].is_case and phrases[0].verdicts):
        raise InputError(
            f"{first} is given more than once in {quoted(text)}, and either value may belong to "
            "the case; write each case on a line of its own"
        )
    return phrases


def one_verdict(given: list[Verdict]) -> dict[str, str]:
    """The cell for a case's answer. Beside `Expected`, `Output` is what some program printed."""
    given = [verdict for verdict in given if verdict.label in RIGHT_ANSWER_NAMES] or given
    for verdict in given[1:]:
        first = given[0]
        differs = expected_outcomes(verdict.word) != expected_outcomes(first.word)
        if differs or (verdict.label and verdict.label == first.label):
            both = [f"{v.word} on line {v.line}" if v.line else v.word for v in (first, verdict)]
            raise InputError(
                f"a case has two expected answers: {' and '.join(both)}; keep one, after its case"
            )
    return {"expected": given[0].word} if given else {}


def _with_names(text: str) -> tuple[str, int]:
    """The text with a name for each value that has none, and how many calls it has."""
    text = _INPUT.sub(r"n = \g<n>, total = \g<total>", text)
    text = _ASSERTED.sub(r"\g<not>canIWin", text)
    text, calls = _CALL.subn(
        lambda call: f"n = {call['n']}, total = {call['total']} {'->' if call['equals'] else ''}",
        text,
    )
    text = (
        _WINS_BY.sub(r"\1, winning_move = ", text)
        if names_a_case(re.findall(r"\w+", text))
        else text
    )
    asserted = _BARE_ASSERT.fullmatch(re.split(" #| //", text)[0].rstrip())
    if asserted and re.search(r"= ?[0-9]+ ?$", asserted["case"]) and "==" not in asserted["case"]:
        text = f"{asserted['case']} -> {not asserted['not']}"
    return text, calls


def _pairs(text: str) -> Iterator[_Pair]:
    at = 0
    while name := _NAME.search(text, at):
        at = name.end()
        for start in (word.start() for word in re.finditer(r"\w+", name[1])):
            if known := field_of(name[1][start:]):
                following = _NAME.match(
                    text, at
                )  # as in `used = n = 3`, but not `ans: no Input: ..`
                is_empty = following and (known != "expected" or " " not in following[1])
                if value := _VALUES[known].match("" if is_empty else text, 0 if is_empty else at):
                    at += len(value[0])
                    yield _Pair(name.start() + start, at, known, name[1][start:], value[1])
                break


def _phrase(text: str, start: int, stop: int, pairs: list[_Pair]) -> Phrase:
    """What `text[start:stop]` says, in its known pairs and in the gaps around them."""
    phrase = Phrase()
    ends = [start, *(pair.end for pair in pairs)]
    starts = [*(pair.start for pair in pairs), stop]
    gaps = [text[end:begin] for end, begin in zip(ends, starts, strict=True)]
    for pair, before, after in zip(pairs, gaps, gaps[1:], strict=False):
        _take_pair(pair, before, after, phrase)
    if phrase.fields:
        phrase.further = dict(pair for gap in gaps for pair in _OTHER_PAIR.findall(gap))
        gaps = [_OTHER_PAIR.sub("", gap) for gap in gaps]
        gaps = [_take_clauses(gaps, at, phrase) for at in range(len(gaps))]
    elif not phrase.verdicts:
        gaps = [_take_lone_answer(" ".join(gaps), phrase)]
    phrase.rest = " ".join(gaps)
    words = " ".join([_LABEL.sub("", gaps[0]), *(_REMARK.sub("", gap) for gap in gaps[1:])])
    phrase.is_prose = re.search(r"[^\W\d]", words) is not None
    return phrase


def _take_pair(pair: _Pair, before: str, after: str, phrase: Phrase) -> None:
    if pair.field == "expected":
        in_sentence = re.match(r" [a-z]++(?! ?[=:])", after) is not None
        # A wrong word is kept if it is all that follows the label, and is refused later.
        stands_alone = not re.search(r"\w", after) and (phrase.fields or not before.strip())
        if is_answer(pair.value) or stands_alone:
            phrase.verdicts.append(Verdict(pair.value, spelling(pair.name), in_sentence))
    elif pair.field not in phrase.fields:
        phrase.fields[pair.field] = pair.value
    elif not phrase.verdicts and len(before.split()) <= 3:  # else an explanation follows
        both = f"{phrase.fields[pair.field]} and {pair.value}"
        raise InputError(f"one case has two values for {pair.field}: {both}")


def _take_clauses(gaps: list[str], place: int, phrase: Phrase) -> str:
    """Take each rule and each answer from one gap of a phrase that has fields. Returns the rest."""
    marks_and_clauses = ["", *_CLAUSE_END.split(gaps[place])]
    before = "".join(gaps[:place])
    rest = ""
    for mark, clause in zip(marks_and_clauses[::2], marks_and_clauses[1::2], strict=True):
        before = (before + mark)[-100:]
        if is_rule(clause) and "rule" not in phrase.fields:
            phrase.fields["rule"] = rule_name(clause)
        elif verdict := _verdict_in(clause.strip(), mark, before, place > 0, phrase):
            phrase.verdicts.append(verdict)
        else:
            rest += mark + clause
        before += clause
    return rest


def _verdict_in(
    clause: str, mark: str, before: str, follows_case: bool, phrase: Phrase
) -> Verdict | None:
    """The answer in a clause. `mark` ends the clause before it, and `before` is all up to there."""
    has_label = any(verdict.label for verdict in phrase.verdicts)
    word = _VERB.sub("", clause)
    if found := _TRUE_OR_FALSE.search(clause):
        lead = clause[: found.start()]
        is_denied = _DENIAL.search(lead if mark in _ARROWS[:3] else before + lead)
        label = next((spelling(w) for w in lead.split() if field_of(w) == "expected"), "")
        in_sentence = clause[found.end() :].startswith(" ")
        if not (has_label or is_denied) and (follows_case or not in_sentence):
            return Verdict(found[0], label, in_sentence)
    elif follows_case and is_answer(word) and (mark in _ARROWS or not word.isdigit()):
        return None if _DENIAL.search(before) and mark not in _ARROWS[:3] else Verdict(word)
    elif not follows_case and len(word) > 3 and is_answer(word) and not has_label:
        return Verdict(word)
    if mark in _ARROWS and follows_case and not phrase.verdicts and re.search(r"\w", clause):
        return Verdict(clause)  # which is refused, as it is no answer
    return None


def _take_lone_answer(text: str, phrase: Phrase) -> str:
    """Take the answer, or the rule, that a line without fields gives. Returns the rest."""
    lone = text.strip("-=>→()[].! ")
    if is_rule(lone):
        phrase.fields["rule"] = rule_name(lone)
        return ""
    if len(lone) > 2 and is_answer(lone) and lone.lower() not in ("yes", "unknown"):
        phrase.verdicts.append(Verdict(lone))
        return ""
    for found in _TRUE_OR_FALSE.finditer(text):
        before = text[max(found.start() - 100, 0) : found.start()]
        after = text[found.end() : found.end() + 9]
        is_labelled = before.rstrip().endswith(":")
        if _BEFORE_ANSWER.fullmatch(before) and (is_labelled or not re.search(r"\w", after)):
            label = spelling(before) if field_of(before) == "expected" else ""
            phrase.verdicts.append(Verdict(found[0], label, re.match(" [a-z]", after) is not None))
    return _TRUE_OR_FALSE.sub("", text) if phrase.verdicts else text
