"""Pools, rules, positions and results: values and their validation, without I/O."""

from parallel_solver.game.rule import Rule

__all__ = ["Rule"]  # pickles made by release 1.0 look for it here
