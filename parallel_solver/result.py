"""Stored pickles may name these classes by this module. Their code is in game/result.py."""

from parallel_solver.game import result
from parallel_solver.game.result import MoveLength, Outcome

__all__ = ["MoveLength", "Outcome", "Result"]


class Result:
    """Gives pickle a blank result to fill in, so that the fields it lacks have defaults."""

    def __new__(cls) -> result.Result:  # type: ignore[misc]
        return result.Result(0, 0, (), Outcome.UNKNOWN, None, None, "", 0, 0.0, "", "reach")
