"""What the text of one cell means: a column's name, a number, a list or an expected answer."""

import re
import unicodedata
from decimal import Decimal

from parallel_solver.errors import InputError
from parallel_solver.game.result import Outcome
from parallel_solver.game.values import parse_whole, shown

# Spellings, without case, spaces or punctuation. Of several answer columns the first counts.
NAMES = {
    "n": (
        *("n", "maxchoosableinteger", "maxchoosable", "maxchoosableint"),
        *("maxinteger", "maxint", "max", "maxn", "maxnumber"),
    ),
    "total": ("total", "desiredtotal", "target", "targettotal", "goal"),
    "used": ("used", "usednumbers", "usedmoves", "taken", "picked"),
    "pool": ("pool",),
    "rule": ("rule", "rules"),
    "moves": ("winningmoves",),
    "expected": (
        *("expected", "expectedoutput", "expectedoutcome", "expectedanswer", "expectedresult"),
        *("expectedvalue", "expectedwin", "expect", "exp", "firstplayerwins"),
        *("output", "answer", "result", "caniwin", "canwin", "outcome"),
    ),
}
FIELDS = {spelling: field for field, spellings in NAMES.items() for spelling in spellings}

_WIN, _NO_WIN = frozenset([Outcome.WIN]), frozenset([Outcome.LOSS, Outcome.DRAW])
ANYTHING = frozenset(Outcome)
_ANSWERS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "win", "wins", "wahr", "vrai"), _WIN),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux"), _NO_WIN),
    **dict.fromkeys(("loss", "lose", "loses"), frozenset([Outcome.LOSS])),
    "draw": frozenset([Outcome.DRAW]),
    "unknown": ANYTHING,
}


def spelling(name: str) -> str:
    """A column's name, reduced to what tells it from others. A remark in brackets goes."""
    return re.sub(r"(?<=.)\(.*\)|[\W_]", "", tidy(name).lower())


def field_of(name: str) -> str | None:
    """The field that a column's name stands for, if any."""
    return FIELDS.get(spelling(name))


def tidy(text: str) -> str:
    """A value without the padding and the text markers that spreadsheets add."""
    text = unicodedata.normalize("NFKC", text).replace("\u200b", "").strip()
    return re.sub(r'^="(.*)"$|^[\'"](.*?)[\'"]?$', r"\1\2", text).strip()


def number(cell: str, name: str, least: int) -> int:
    """A whole number, also when it is written as 79.0, 79,0, 1e3 or 1,000,000."""
    text = tidy(cell)
    if not text:
        raise InputError(f"{name} is missing")
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise InputError(
            f"{name} {shown(text)} is ambiguous, as its mark may set off thousands or decimals; "
            "write it in plain digits"
        )
    if grouped := re.fullmatch(
        r"([0-9]{1,3}([., '_])[0-9]{3}(?:\2[0-9]{3})*)(?!\2)([.,]0+)?", text
    ):
        text = grouped[1].replace(grouped[2], "")
    elif decimal := re.fullmatch(r"([+-]?[0-9]+)[.,]0*", text):
        text = decimal[1]
    elif re.fullmatch(r"[0-9](?:[.,][0-9]{1,20})?[eE]\+?[0-9]{1,2}", text):
        value = Decimal(text.replace(",", "."))
        digits = value.normalize().as_tuple().digits
        if len(digits) > 4 and int(value.as_tuple().exponent) > 0:
            raise InputError(f"{name} {text} looks rounded; write it in plain digits")
        text = str(int(value)) if value == int(value) else text
    return parse_whole(text, name, least)


def numbers(cell: str, name: str) -> tuple[int, ...]:
    """A list such as `3 7`, `3,7` or `[3, 7]`."""
    parts = re.findall(r"[^\s,;|]+", tidy(cell).strip("[](){}"))
    return tuple(number(part, name, 1) for part in parts)


def answer(cell: str) -> frozenset[Outcome] | None:
    """The outcomes that match an expected answer: `false` is both a loss and a draw."""
    text = tidy(cell).lower().replace(",", ".")
    text = text.partition(".")[0] if re.fullmatch(r"[01]\.0+", text) else text
    if text and text not in _ANSWERS:
        raise InputError(f"the expected answer {shown(cell)} is not true, false, win, loss or draw")
    return _ANSWERS.get(text)
