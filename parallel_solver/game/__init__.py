"""Pools, rules, positions and results: values and their validation, without I/O."""

from parallel_solver.game.rule import Rule

__all__ = ["Rule"]  # stored pickles may name it by this module
