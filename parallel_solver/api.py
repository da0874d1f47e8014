"""The library's public face. It validates arguments, and hands the work down."""

import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import Any, Self, SupportsIndex
from weakref import WeakSet

from parallel_solver.cache.location import cache_directory
from parallel_solver.cache.store import Store
from parallel_solver.errors import LimitError
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, ask
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.values import flag
from parallel_solver.settings import Settings
from parallel_solver.solver import Core

PoolLike = SupportsIndex | Iterable[SupportsIndex] | Pool
Results = Generator[Result, None, None]


class Solver:
    """Solves games, keeping its workers and its table memory warm until it is closed.

    Args:
        cache_dir: Where solved states are kept. See docs/cache.md for the default.
        cache: False to neither read nor write them.
        n_jobs: Worker processes, as in joblib. None lets the solver choose.
        engine: "auto", "blocks", "search" or "reference".
        timeout: Seconds for each case, after which its outcome is `unknown`.
        memory: A budget for all processes together, in bytes or as text such as "8G".
        progress: True to show progress and notices on standard error.

    >>> with Solver(cache=False) as solver:
    ...     solver.solve(20, 39, all_moves=True).winning_moves
    (9, 18)
    """

    def __init__(
        self,
        cache_dir: str | os.PathLike[str] | None = None,
        cache: bool = True,
        n_jobs: SupportsIndex | None = None,
        engine: str = "auto",
        timeout: float | None = None,
        memory: SupportsIndex | str | None = None,
        progress: bool = False,
    ) -> None:
        settings = Settings.of(engine, n_jobs, timeout, memory)
        store = Store(cache_directory(cache_dir)) if flag(cache, "cache") else None
        self._core = Core(settings, store, flag(progress, "progress"))
        self._streams: WeakSet[Results] = WeakSet()

    def solve(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        all_moves: bool = False,
        rule: str = "reach",
        length: bool = False,
    ) -> Result:
        """Solve the pool 1..n, or any pool in place of n, after the numbers in `used`."""
        wanted = flag(all_moves, "all_moves"), flag(length, "length")
        return self._core.answer(ask(n, total, used, rule, *wanted))

    def sweep(
        self,
        ns: SupportsIndex | Iterable[PoolLike] | Pool,
        totals: SupportsIndex | Iterable[SupportsIndex] | None = None,
        *,
        all_moves: bool = False,
        rule: str = "reach",
        shard: tuple[int, int] | None = None,
    ) -> Results:
        """Solve every total for every n (or pool) in `ns`, in order of n and then total.

        `totals` defaults to 1 up to each pool's sum. `shard=(i, k)` gives part i of k.
        """
        from parallel_solver.sweep.grid import Sweep

        sweep = Sweep.of(ns, totals, rule, flag(all_moves, "all_moves"), shard)
        return self._stream(sweep, sweep.count, repeats=False)

    def solve_many(
        self, cases: Iterable[Any], *, all_moves: bool = False, rule: str = "reach"
    ) -> Results:
        """Solve each `(n, total)`, `(n, total, used)` or `(n, total, used, rule)`, in order."""
        from parallel_solver.sweep.grid import questions_of

        questions, count = questions_of(cases, rule, flag(all_moves, "all_moves"))
        return self._stream(questions, count, repeats=True)

    def close(self) -> None:
        """Stop unfinished sweeps, end the workers, free the memory and close the cache."""
        for stream in list(self._streams):
            with suppress(ValueError):  # it is running, in another thread
                stream.close()
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _stream(self, questions: Iterable[Question], count: int | None, repeats: bool) -> Results:
        from parallel_solver.sweep.stream import stream

        results = stream(self._core, questions, count, repeats)
        self._streams.add(results)
        return results


def can_i_win(n: SupportsIndex, total: SupportsIndex) -> bool:
    """Whether the first player can force a win. It leaves no files, and raises rather than guess.

    >>> can_i_win(10, 11)
    False
    """
    with Solver(cache=False) as solver:
        result = solver.solve(n, total)
    if result.outcome is Outcome.UNKNOWN:
        raise LimitError(f"cannot decide n={result.n}, total={result.total}: {result.reason}")
    return result.outcome is Outcome.WIN


class Solution:
    """The class that LeetCode 464 asks for."""

    def canIWin(self, maxChoosableInteger: int, desiredTotal: int) -> bool:  # noqa: N802, N803
        """The same as `can_i_win`."""
        return can_i_win(maxChoosableInteger, desiredTotal)
