"""Reads the text of one cell, as a person or a spreadsheet wrote it: a number, a list or a pool."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from parallel_solver.errors import InputError
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, ask
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import MAX_DIGITS, parse_whole, shown


def tidy(text: str) -> str:
    """A value without the padding and the text markers that spreadsheets add."""
    if not text or (text.isascii() and text.isalnum()):
        return text
    text = unicodedata.normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "").strip()
    return re.sub(r'^="(.*)"$|^[\'"](.*?)[\'"]?$', r"\1\2", text).strip()


def number(cell: str, name: str, least: int) -> int:
    """A whole number, also when it is written as 79.0, 79,0, 1e3 or 1,000,000."""
    text = tidy(cell)
    if text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS and int(text) >= least:
        return int(text)
    if not text:
        raise InputError(f"{name} is missing")
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise InputError(
            f"{name} {shown(text)} is ambiguous: its {text[-4]!r} may separate thousands "
            "or begin the decimals; write it in plain digits"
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
    if not cell:
        return ()
    parts = re.findall(r"[^\s,;|]+", tidy(cell).strip("[](){}"))
    return tuple(number(part, name, 1) for part in parts)


def rule(cell: str) -> str:
    """The name of a rule, or "" for an empty cell."""
    return tidy(cell).lower().replace("è", "e")


def pool(cell: str) -> Pool:
    """A pool in its own notation, or as a list such as `2 3 5` or `[2, 3, 5]`."""
    text = tidy(cell)
    if text.startswith("[") or " " in text:
        parts = text.strip("[]").replace(",", " ").split()
        return Pool.parse(",".join(parts) + ("x1" if text.strip("[] ").isdigit() else ""))
    return Pool(number(text, "pool", 1)) if text.endswith((".0", ".00")) else Pool.parse(text)


def check_size(n: int, given: Pool) -> None:
    """Refuse a case whose n is not the size of its pool."""
    if n != given.size:
        raise InputError(f"n is {n}, but the pool {given} has {given.size} numbers")


def question(
    n: str, pool: str, total: str, used: str, rule_name: str, all_moves: bool = False
) -> Question:
    """The question that the cells of a row ask. An absent cell is ""."""
    return ask(
        _pool_of_row(n, pool),
        number(total, "total", 0),
        numbers(used, "each used number"),
        rule(rule_name) or Rule.REACH,
        all_moves,
    )


@lru_cache(maxsize=1024)
def _pool_of_row(n: str, cell: str) -> Pool:
    if not tidy(cell):
        return Pool(number(n, "n", 1))
    given = pool(cell)
    if tidy(n):
        check_size(number(n, "n", 1), given)
    return given
