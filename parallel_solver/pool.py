"""Pickles made by release 1.0 look for Pool here. Its code is in game/pool.py."""

from parallel_solver.game.pool import Pool

__all__ = ["Pool"]
