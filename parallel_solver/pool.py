"""Stored pickles may name Pool by this module. Its code is in game/pool.py."""

from parallel_solver.game.pool import Pool

__all__ = ["Pool"]
