"""Step 3: whether text that gave no case may be passed over. Every shape asks here.

It may, unless it holds a case, a verdict that belongs to a case, or a rule other than the one in
force. To pass over one of those would let a false claim through, or answer another question.
"""

import re
from collections import Counter
from contextlib import suppress

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.names import field_of, near_field, nearest, spelling
from parallel_solver.files.phrases import Phrase, phrases_of, plain
from parallel_solver.files.roles import fits, misnamed
from parallel_solver.files.shape import Kind
from parallel_solver.files.text import at_line
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import quoted

JUDGED = 2000  # characters of a line

_VERDICT = re.compile(
    r"\b(?:true|false|(?<!can i )wins?|won|winn(?:ing|er)|los(?:es?|s(?:es)?|t|ing)|draw)\b", re.I
)
_ASSERTION = re.compile(r"^\W*(?:assert|expect\w* ?\()", re.I)
_CALL_WITH_NUMBER = re.compile(r"can_?i_?win ?\((?:[^,()]*+, ?)?[0-9]", re.I)
_ROW_OF_TEST = re.compile(r"\b(?:[2-9]|[1-9][0-9]++), ?[0-9]++, ?(?:true|false)\b", re.I)
_FILLER = re.compile(
    r"\b(?:all|these|the|are|is|should|must|be|for|cases?|games?|positions?|expected|answers?)\b"
    r"|[^\w' ]",
    re.I,
)
# Two numbers that could be a case: `10, 11` or `10 with total 11`. They are no part of a date, a
# time, a range or a longer list, and the first is neither a year nor the 1 of `steps 1 and 2`.
_PAIR = re.compile(
    r"""(?<![\w.:-])(?<![0-9],\ )(?<!between\ ) (?:[2-9]|[1-9][0-9]{1,2})
    (?:[\s,;|/]++|,?\ (?:and|with)\ )
    (?:(?:a\ )?(?:total|target|goal)(?:\ of)?\ )? [0-9]++(?![.:-][0-9]|\w)""",
    re.VERBOSE | re.I,
)
_ONLY_NUMBERS = re.compile(
    r"""\W*+(?:(?:input|args)\W*+[0-9].*                        # an input that was not read
    | (?![0-9]{1,3}(?:,[0-9]{3})+$|[0-9]{4}-)[0-9.]++(?:[\s,;|"'()\[\]]++[0-9.]++)+\W*
    | (?:\w++:\ )?(?:\w++\ ?=\ ?[0-9]++[,;\ ]*+){2,}             # under unknown names
    | .*\|\ [0-9]++\ \|\ [0-9]++\b.* )                           # in the cells of a row""",
    re.VERBOSE | re.I,
)
_ANOTHER_TOTAL = re.compile(
    r"(?<!return )(?<!returns )\b(?:true|false)\b.*\b(?:n|total) (?:is|of|=) [a-z ]{0,15}[1-9]"
)
_BARE_CASE = re.compile(r"\W*+[0-9]++\W++[0-9]++\W++(?:true|false)\b", re.I)
_NAMED_VALUE = re.compile(r"(?<!\w)(\w++) ?[=:] ?([\[(]?[0-9][0-9, ]*+|[\w-]++(?! ?\w))")

# `reach`, `exact` and `reuse` are everyday words. They count only alone, or beside a word for rule.
_RULE = r"(?:reuse[- ])?(?:mis[eè]re|exact)|reuse|reach"
_FOR_RULE = r"(?:rules?|variant|version|mode)"
_NAMED_RULE = re.compile(
    rf"""((?:reuse[- ])?mis[eè]re|reuse-exact)
    | (?:^|\|)\W*({_RULE})\W*(?:\||$)
    | \b{_FOR_RULE}\W{{0,3}}[:=]\W*({_RULE})\b | \b(exact|reuse)[ _]{_FOR_RULE}\b""",
    re.VERBOSE | re.I,
)
_LONE_WORDS = {spelling(word): word for word in (*Rule, "true", "false")}


class Leftovers:
    """The text of one file that gave no case. Blank lines and a table's rules are not counted."""

    def __init__(self, rule: str) -> None:
        """`rule` is in force for the cases that name none."""
        self.counts = Counter[str]()  # lines, by kind
        self._rule = rule
        self._unless_all_name_a_rule: InputError | None = None
        self._unless_all_have_a_claim: InputError | None = None

    def pass_over(self, line: int, text: str, kind: Kind, lacks_claim: bool = False) -> None:
        """Raise InputError if a text matters. If that depends on the cases, `finish` raises it.

        A `remark` is the unread part of a line that was read. With `lacks_claim`, the text stands
        beside a case that has no claim.
        """
        text = plain(text[:JUDGED])
        shown = quoted(text)
        if name := _misnamed(text) if kind in ("prose", "remark") else None:
            raise at_line(line, misnamed(name))
        if _holds_case(text, kind):
            raise at_line(
                line,
                f"{shown} seems to hold a case, which cannot be read there; write all cases in "
                "one shape, such as `10 11 false`",
            )
        if part := _unread_part(text, kind, lacks_claim):
            raise at_line(
                line,
                f"{quoted(part)} seems to belong to a case, but cannot be read; write it beside "
                "its case, as in `used = 3 7`, `rule = misere` or `-> true`",
            )
        if _may_claim_for_others(text, kind):
            cause = f"{shown} may be a claim about the cases near it; give each case its answer"
            self._unless_all_have_a_claim = self._unless_all_have_a_claim or at_line(line, cause)
        self.note_rules(line, text)
        if kind != "remark":
            self.counts[kind] += 1

    def note_rules(self, line: int, text: str) -> None:
        """Look for another rule in any text, even in a cell that is copied."""
        for found in _NAMED_RULE.finditer(text):
            rule = cells.rule_name(found[found.lastindex or 0]).replace(" ", "-")
            if rule not in (self._rule, *self._rule.split("-")):
                self._unless_all_name_a_rule = self._unless_all_name_a_rule or at_line(
                    line,
                    f"{quoted(text)} names the rule {rule}, but the cases would be solved under "
                    f"{self._rule}; give `--rule {rule}`, or give each case its `rule`",
                )

    def finish(self, all_name_a_rule: bool, all_have_a_claim: bool) -> None:
        """Call it at the end of the file."""
        if self._unless_all_name_a_rule and not all_name_a_rule:
            raise self._unless_all_name_a_rule
        if self._unless_all_have_a_claim and not all_have_a_claim:
            raise self._unless_all_have_a_claim


def _holds_case(text: str, kind: Kind) -> bool:
    """Whether a text is a case, or is a sentence with a case and a verdict.

    A case that is commented out was meant to be passed over, unless it is part of a sentence.
    """
    phrase = _phrase(text)
    pair = _PAIR.search(text)
    has_verdict = _VERDICT.search(text) is not None
    if kind != "comment" and _ASSERTION.match(text) and _CALL_WITH_NUMBER.search(text):
        return True
    if kind == "comment":
        words = _words(_VERDICT.sub("", phrase.rest if phrase.is_case else text))
        is_sentence = len(words) > 1 and not _BARE_CASE.match(text)
        return has_verdict and is_sentence and (phrase.is_case or pair is not None)
    if kind == "code":
        return (has_verdict and phrase.is_case) or _ROW_OF_TEST.search(text) is not None
    if kind == "explanation":
        return not phrase.is_prose and _ONLY_NUMBERS.fullmatch(text) is not None
    if phrase.is_case:
        return has_verdict or not phrase.is_prose
    if pair and _VERDICT.search(text, pair.end() if kind == "prose" else 0):
        return True
    return kind != "remark" and _ONLY_NUMBERS.fullmatch(text) is not None


def _unread_part(text: str, kind: Kind, lacks_claim: bool) -> str | None:
    """The words of a text that seem to be a claim, or a part of a question."""
    if lacks_claim and _VERDICT.search(text):
        return text.lstrip(" ,;")
    if kind in ("code", "explanation"):
        return None
    phrase = _phrase(text)
    if not phrase.is_case and _ANOTHER_TOTAL.search(text):  # "still false if the total is 12"
        return text
    if kind == "prose" or not (phrase.is_case or _words(phrase.rest)):
        for field, value in phrase.fields.items():
            if (
                field not in ("n", "total", "rule")
                and fits(field, value)
                and re.search(r"\d", value)
            ):
                return text
    clauses = re.split(r"[,;:.()\[\]]", text) if kind == "remark" else []
    return next((c.strip() for c in clauses if _is_mistyped(c)), None)


def _misnamed(text: str) -> str | None:
    """The name in a pair such as `usd = [3, 7]` or `Expcted: win`."""
    for name, value in _NAMED_VALUE.findall(text):
        if not field_of(name) and (near := near_field(name)) and fits(near, value):
            return str(name)
    return None


def _is_mistyped(clause: str) -> bool:
    """Whether a clause is like `ture` or `misre`."""
    return spelling(clause) not in _LONE_WORDS and nearest(clause, _LONE_WORDS) is not None


def _may_claim_for_others(text: str, kind: Kind) -> bool:
    """Whether it is an assertion, or is like `Wins:` or `These should all be false`."""
    if kind == "explanation":
        return False
    if _ASSERTION.match(text) or (kind in ("title", "comment") and cells.says_who_wins(text)):
        return True
    left = " ".join(_FILLER.sub(" ", text).split())
    return _VERDICT.fullmatch(left) is not None or (" " in left and cells.is_answer(left))


def _phrase(text: str) -> Phrase:
    with suppress(InputError):
        return max(phrases_of(text), key=lambda phrase: phrase.is_case)
    return Phrase(rest=text, is_prose=True)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", text)
