"""Pickles made by release 1.0 look for these classes here. Their code is in game/result.py."""

from parallel_solver.game import result
from parallel_solver.game.result import MoveLength, Outcome

__all__ = ["MoveLength", "Outcome", "Result"]


class Result:
    """Gives pickle a blank result to fill in, so that the newer fields have their defaults."""

    def __new__(cls) -> result.Result:  # type: ignore[misc]
        return result.Result(0, 0, (), Outcome.UNKNOWN, None, None, "", 0, 0.0, "", "reach")
