"""The variants of the game."""

from enum import StrEnum
from typing import Any, Literal, Self

from parallel_solver.errors import InputError
from parallel_solver.game.values import quoted


class Rule(StrEnum):
    """What happens to the player who brings the sum to the total, or past it.

    Under "reach" either wins, and under "misere" either loses. Under "exact", hitting the total
    wins and passing it loses. "reuse", "reuse-misere" and "reuse-exact" are the same, but a number
    may be picked any number of times.
    """

    hit_wins: bool
    pass_wins: bool
    reuses: bool
    summary: str

    REACH = "reach", True, True, False, "reaching or passing it wins"
    EXACT = "exact", True, False, False, "hitting it wins, passing it loses"
    MISERE = "misere", False, False, False, "reaching or passing it loses"
    REUSE = "reuse", True, True, True, "reaching or passing it wins, and numbers may repeat"
    REUSE_EXACT = (
        "reuse-exact",
        True,
        False,
        True,
        "hitting it wins, passing it loses, and numbers may repeat",
    )
    REUSE_MISERE = (
        "reuse-misere",
        False,
        False,
        True,
        "reaching or passing it loses, and numbers may repeat",
    )

    def __new__(cls, name: str, *traits: Any) -> Self:
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.hit_wins, rule.pass_wins, rule.reuses, rule.summary = traits
        return rule

    @classmethod
    def of(cls, name: Any) -> Self:
        """The rule of this name. Raises InputError if there is none."""
        try:
            return name if isinstance(name, cls) else cls(name)
        except ValueError:
            raise InputError(f"rule must be one of {', '.join(cls)}, not {quoted(name)}") from None

    def verdict(self, move: int, remaining: int) -> bool | None:
        """Whether a move that ends the game wins it. None for a move that does not end it.

        `remaining` is the total less the sum before the move.
        """
        if move < remaining:
            return None
        return self.hit_wins if move == remaining else self.pass_wins


RuleName = Rule | Literal["reach", "exact", "misere", "reuse", "reuse-exact", "reuse-misere"]
