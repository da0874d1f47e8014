"""The library's public face. It validates arguments, and hands the work down."""

import logging
import os
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

from parallel_solver.cache.location import cache_directory
from parallel_solver.cache.store import DiskStore, Store
from parallel_solver.errors import LimitError, SolverError
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, ask
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.values import flag
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.progress import Bar
from parallel_solver.settings import Settings
from parallel_solver.solver import READ_ONLY, Core, Options
from parallel_solver.tables.table import Table

if TYPE_CHECKING:  # a single solve starts sooner without these
    from parallel_solver.sweep.forecast import Forecast
    from parallel_solver.sweep.scheduler import Scheduler
    from parallel_solver.sweep.stream import Stream

PoolLike = SupportsIndex | Iterable[SupportsIndex] | Pool | str
TotalsLike = SupportsIndex | Iterable[SupportsIndex]
Results = Generator[Result, None, None]

log = logging.getLogger(__name__)
_inherited: list[object] = []  # what a forked child must neither use nor free


class Solver:
    """Solves games, keeping its workers and its table memory warm until it is closed.

    Args:
        cache_dir: Where solved states are kept. See docs/cache.md for the default.
        cache: False to neither read nor write them.
        n_jobs: Worker processes, as in joblib. None follows `joblib.parallel_config`, or else
            lets the solver choose.
        engine: "auto", "blocks", "search" or "reference".
        timeout: Seconds for each case, after which its outcome is `unknown`.
        memory: A budget for all processes together, in bytes or as text such as "8G".
        progress: True to show progress and notices on standard error.
        cached_only: True to answer only what needs no solving. All else is `unknown`.
        fork: True to start workers faster, by forking where that is safe. It also loads joblib
            without NumPy, so it is only for programs that do not use joblib themselves.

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
        *,
        cached_only: bool = False,
        fork: bool = False,
    ) -> None:
        self.progress = flag(progress, "progress")
        self._settings = Settings.of(engine, n_jobs, timeout, memory, fork, cached_only)
        self._directory = cache_directory(cache_dir) if flag(cache, "cache") else None
        self._start()

    def solve(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        all_moves: bool = False,
        rule: str = "reach",
        length: bool = False,
        explain: bool = False,
    ) -> Result:
        """Solve the pool 1..n after the numbers in `used`. Any pool, or its text, may replace n.

        `length` adds the game's length and a best line, and `explain` says why the outcome holds.
        """
        question = ask(n, total, used, rule, flag(all_moves, "all_moves"), flag(length, "length"))
        core, explain = self._core(), flag(explain, "explain")
        with self._display() as display:
            try:
                result = core.result(question, Options(display=display))
                if explain:
                    result = self._explained(question, result, display)
            finally:
                core.cache.flush_costly()
        log.info("%s, source %s, in %.3g s", result.outcome, result.source, result.seconds)
        return result

    def lookup(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        all_moves: bool = False,
        rule: str = "reach",
    ) -> Result | None:
        """The result if a closed form, the cache or a table gives it. It never solves or writes."""
        question = ask(n, total, used, rule, flag(all_moves, "all_moves"))
        result = self._core().look_up(question, READ_ONLY)
        return None if result is None or result.outcome is Outcome.UNKNOWN else result

    def table(
        self,
        n: PoolLike,
        total: SupportsIndex,
        rule: str = "reach",
        keep: bool = False,
        *,
        out: str | os.PathLike[str] | None = None,
    ) -> Table:
        """Solve every position of a game, once. Raises LimitError if the table does not fit.

        With `keep` the table is written into the cache, where every later solver uses it. With
        `out` it is written to that file. Either way it may be larger than the memory budget.
        """
        question, path = ask(n, total, (), rule), None if out is None else Path(out)
        with self._display() as display:
            return self._core().tables.table(question, flag(keep, "keep"), path, display)

    def sweep(
        self,
        ns: SupportsIndex | Iterable[PoolLike] | Pool,
        totals: TotalsLike | Callable[[Pool], TotalsLike] | None = None,
        *,
        all_moves: bool = False,
        rule: str | Iterable[str] = "reach",
        shard: tuple[int, int] | None = None,
        length: bool = False,
    ) -> Results:
        """Solve every total for every n (or pool) in `ns`, ordered by rule, pool and total.

        `totals` defaults to 1 up to each pool's sum. It may be a function from a Pool to its
        totals, of which those below 1 are left out. `rule` may be a list. `shard=(i, k)` gives
        part i of k.
        """
        from parallel_solver.sweep.grid import Sweep

        cases = Sweep(ns, totals, all_moves=all_moves, rule=rule, shard=shard, length=length)
        return self.solve_many(cases)

    def solve_many(
        self,
        cases: Iterable[Any],
        *,
        all_moves: bool = False,
        rule: str = "reach",
        length: bool = False,
        on_wait: Callable[[], object] | None = None,
    ) -> Results:
        """Solve each `(n, total)`, `(n, total, used)` or `(n, total, used, rule)`, in order.

        A case may also be a Result, or a mapping with the columns that `batch` reads.
        `on_wait` is called whenever the next result is not ready, for example to flush a file.
        """
        from parallel_solver.files.cases import questions_of
        from parallel_solver.sweep.meter import Meter
        from parallel_solver.sweep.stream import Stream

        questions, count = questions_of(
            cases, rule, flag(all_moves, "all_moves"), flag(length, "length")
        )
        meter = Meter(Bar() if self.progress else None, count)
        stream = Stream(self._scheduler(), questions, meter, on_wait)
        self._streams.add(stream)
        return stream.results()

    def forecast(self, cases: Iterable[Any]) -> "Forecast":
        """What `solve_many` would find in the cache, and what solving the rest would cost."""
        from parallel_solver.files.cases import questions_of
        from parallel_solver.sweep.forecast import forecast

        return forecast(self._scheduler(), questions_of(cases, "reach", False, False)[0])

    @property
    def saved_cases(self) -> int:
        """How many cases of this solver's sweeps and batches are known to be in the cache."""
        return self._sweeps.saved if self._sweeps else 0

    def close(self) -> None:
        """Stop unfinished sweeps, end the workers, free the memory and close the cache."""
        core = self._core()
        for stream in list(self._streams):
            stream.close()
        if self._sweeps:
            self._sweeps.workers.close()
        core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _explained(self, question: Question, result: Result, display: Bar | None) -> Result:
        """The explanation may take what the answer has left of the timeout."""
        from parallel_solver.explain import with_explanation

        timeout = self._settings.timeout
        options = Options(
            clock=Clock().within(timeout and timeout - result.seconds), display=display
        )
        return with_explanation(question, result, partial(self._core().result, options=options))

    def _display(self) -> AbstractContextManager[Bar | None]:
        return closing(Bar()) if self.progress else nullcontext()

    def _start(self) -> None:
        directory, timeout = self._directory, self._settings.timeout
        cache = DiskStore(directory, timeout) if directory else Store(enabled=False)
        if directory:  # for a solver that is never closed
            weakref.finalize(self, _flush_in, os.getpid(), cache)
        self._pid, self._own_core = os.getpid(), Core(self._settings, cache)
        self._sweeps: Scheduler | None = None
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()

    def _core(self) -> Core:
        """A forked child starts afresh, since the workers and the files are its parent's."""
        if os.getpid() != self._pid:
            _inherited.append((self._own_core, self._sweeps))
            self._start()
        return self._own_core

    def _scheduler(self) -> "Scheduler":
        from parallel_solver.sweep.scheduler import Scheduler

        core = self._core()
        self._sweeps = self._sweeps or Scheduler(core)
        return self._sweeps


def _flush_in(pid: int, cache: Store) -> None:
    if os.getpid() == pid:
        cache.flush()


@contextmanager
def dask_cluster(address: str) -> Iterator[None]:
    """Inside this `with` block, sweeps and batches run on the Dask cluster at the address."""
    try:
        from parallel_solver.sweep.cluster import connected
    except ImportError:
        raise SolverError(
            'a cluster needs Dask: in a clone of parallel-solver, run pip install ".[dask]"'
        ) from None
    with connected(address):
        yield


def can_i_win(n: SupportsIndex, total: SupportsIndex) -> bool:
    """Whether the first player can force a win. It leaves no files, and raises rather than guess.

    >>> can_i_win(10, 11)
    False
    """
    with closing(Core(Settings.of("auto", jobs=None), Store(enabled=False))) as core:
        result = core.result(ask(n, total), Options())
    if result.outcome is Outcome.UNKNOWN:
        raise LimitError(f"cannot decide n={result.n}, total={result.total}: {result.reason}")
    return result.outcome is Outcome.WIN


class Solution:
    """The class that LeetCode 464 asks for."""

    def canIWin(self, maxChoosableInteger: int, desiredTotal: int) -> bool:  # noqa: N802, N803
        """The same as `can_i_win`."""
        return can_i_win(maxChoosableInteger, desiredTotal)
