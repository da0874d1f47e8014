"""The words for an expected answer, and the outcomes that each word matches."""

import re
from functools import lru_cache

from parallel_solver.errors import InputError
from parallel_solver.files.cells import tidy
from parallel_solver.game.result import Outcome
from parallel_solver.game.values import shown

Expected = frozenset[Outcome]

_WIN, _NO_WIN = frozenset([Outcome.WIN]), frozenset([Outcome.LOSS, Outcome.DRAW])
ANSWERS: dict[str, Expected] = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "win", "wins", "wahr", "vrai"), _WIN),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux"), _NO_WIN),
    **dict.fromkeys(("loss", "lose", "loses"), frozenset([Outcome.LOSS])),
    "draw": frozenset([Outcome.DRAW]),
    "unknown": frozenset(),  # nothing to check
}


def word(cell: str) -> str:
    """A cell in the form of the keys of ANSWERS."""
    text = tidy(cell).lower()
    return text[0] if re.fullmatch(r"[01][.,]0+", text) else text


@lru_cache(maxsize=256)
def is_answer(cell: str) -> bool:
    """Whether a cell is one of the words for an answer."""
    return word(cell) in ANSWERS


@lru_cache(maxsize=256)
def expected(cell: str) -> Expected:
    """The outcomes that match an expected answer. An empty cell gives the empty set."""
    text = word(cell)
    if text and text not in ANSWERS:
        raise InputError(f"the expected answer {shown(cell)} is not true, false, win, loss or draw")
    return ANSWERS[text or "unknown"]
