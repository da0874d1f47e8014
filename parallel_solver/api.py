"""The library's public face. It validates arguments, and hands the work down."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex

from parallel_solver.analysis.best_move import best_move
from parallel_solver.analysis.review import ReviewedMove, review
from parallel_solver.cache.location import cache_directory
from parallel_solver.cache.record_cache import LOCK_WAIT
from parallel_solver.engines import EngineName
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.engine import AUTO
from parallel_solver.errors import InputError, LimitError, SolverError, missing_package
from parallel_solver.game.pool import PoolLike, PoolsLike, TotalsLike
from parallel_solver.game.question import make_question
from parallel_solver.game.result import Answer, Outcome, Result
from parallel_solver.game.rule import RuleName
from parallel_solver.game.values import file_path, flag, positive_seconds, quoted
from parallel_solver.parallel.call import Call, CancelledError
from parallel_solver.parallel.progress import SILENT, Bar, Display, SweepProgress
from parallel_solver.settings import Settings
from parallel_solver.solver import Pipeline
from parallel_solver.system.processes import Owner
from parallel_solver.tables.table import Table

if TYPE_CHECKING:  # a single solve starts sooner without these
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from parallel_solver.sweep.forecast import Forecast
    from parallel_solver.sweep.run import Sweeper

CLOSE_LOCK_WAIT = 30.0  # seconds that `close` waits for another process's lock on the cache

Results = Generator[Result, None, None]

log = logging.getLogger(__name__)
_inherited: list[object] = []  # what a forked child must neither use nor free


class Solver:
    """Solves games. It keeps its workers and their memory until it is closed.

    Threads may share it. Pickling it gives a new solver with the same options.
    Every method raises InputError for a bad argument.

    Args:
        cache_dir: Where solved states are kept. See docs/cache.md for the default.
        cache: False to neither read nor write them.
        n_jobs: Worker processes, as in joblib. None follows `joblib.parallel_config`, or else
            lets the solver choose.
        engine: "auto", "blocks", "search", "reference", or "gpu", which raises DeviceError
            if there is no working device.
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
        engine: EngineName = "auto",
        timeout: float | None = None,
        memory: SupportsIndex | str | None = None,
        progress: bool = False,
        *,
        cached_only: bool = False,
        fork: bool = False,
    ) -> None:
        self.progress = flag(progress, "progress")
        self._settings = Settings.of(engine, n_jobs, memory, fork, cached_only)
        self._timeout = None if timeout is None else positive_seconds(timeout, "timeout")
        self._directory = cache_directory(cache_dir) if flag(cache, "cache") else None
        self._start()

    def solve(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        all_moves: bool = False,
        rule: RuleName = "reach",
        length: bool = False,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Result:
        """Solve one position, for the player to move.

        Args:
            n: The pool: n for the numbers 1..n, any collection of numbers, a Pool, or its text.
            total: The sum that ends the game.
            used: The numbers that both players have picked so far.
            all_moves: True to find every winning move, and not only one.
            rule: How the game ends. `Rule` lists the choices.
            length: True to find the game's length under best play, and a best line.
            explain: True to say why the outcome holds, with a reply to each losing move.
            timeout: Seconds, in place of the solver's. They include any wait for other threads.

        Returns a Result, whose outcome is `unknown` if a limit was hit. Raises GameOverError if
        the used numbers have ended the game.

        >>> with Solver(cache=False) as solver:
        ...     result = solver.solve(10, 40, used=[3, 7], length=True)
        >>> str(result.outcome), result.winning_move, result.plies
        ('win', 6, 7)
        """
        question = make_question(
            n, total, used, rule, flag(all_moves, "all_moves"), flag(length, "length")
        )
        explain = flag(explain, "explain")
        pipeline = self._pipeline()
        started = time.perf_counter()
        with self._call(timeout) as whole_call:
            call = whole_call.for_one_case()
            answer = pipeline.solve(question, call)
            result = answer.to_result(question, time.perf_counter() - started)
            if explain:
                from parallel_solver.analysis.explain import with_explanation

                solve = partial(pipeline.solve, call=call)
                result = with_explanation(question, result, solve, call.check)
        log.info("%s, source %s, in %.3g s", result.outcome, result.source, result.seconds)
        return result

    def best_move(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        rule: RuleName = "reach",
        timeout: float | None = None,
    ) -> int:
        """The number that a perfect player picks. The arguments are as for `solve`.

        It is the quickest win or the slowest loss, if the game's length is found within two
        seconds, or within 20 times as long as the outcome took. Otherwise it is any winning move,
        or in a lost game the smallest number.

        Raises GameOverError, which names the winner, if the used numbers have ended the game.
        Raises LimitError if the outcome is unknown.

        >>> with Solver(cache=False) as solver:
        ...     solver.best_move(10, 40, used=[3, 7])
        6
        """
        question = make_question(n, total, used, rule)
        pipeline = self._pipeline()
        with self._call(timeout) as whole_call:
            call = whole_call.for_one_case()
            return best_move(question, pipeline.known, pipeline.solve, pipeline.machine, call)

    def lookup(
        self,
        n: PoolLike,
        total: SupportsIndex,
        used: Iterable[SupportsIndex] = (),
        *,
        all_moves: bool = False,
        rule: RuleName = "reach",
        length: bool = False,
    ) -> Result | None:
        """The result that `solve` would give for the same arguments, if a closed form, the cache
        or a table has it, and otherwise None. It never solves, and never writes.
        """
        question = make_question(
            n, total, used, rule, flag(all_moves, "all_moves"), flag(length, "length")
        )
        started = time.perf_counter()
        (found,) = self._pipeline().stored([question], self._new_call().for_one_case())
        if isinstance(found, Answer) and found.outcome is not Outcome.UNKNOWN:
            return found.to_result(question, time.perf_counter() - started)
        return None

    def review(
        self,
        n: PoolLike,
        total: SupportsIndex,
        moves: Iterable[SupportsIndex],
        *,
        used: Iterable[SupportsIndex] = (),
        rule: RuleName = "reach",
        timeout: float | None = None,
    ) -> list[ReviewedMove]:
        """Judge each move of a game, which need not be finished.

        Args:
            n, total, rule: The game, as for `solve`.
            moves: The moves of both players, in the order of play.
            used: The numbers that were picked before the first of those moves.
            timeout: Seconds for the whole review. Without it, the solver's is for each position.

        Returns a ReviewedMove for each move, up to the first illegal one.

        >>> with Solver(cache=False) as solver:
        ...     solver.review(10, 12, [2])
        [ReviewedMove(move=2, verdict='blunder', better=1)]
        """
        start = make_question(n, total, used, rule)
        pipeline = self._pipeline()
        with self._call(timeout) as call:
            return review(start, moves, pipeline.known, pipeline.solve, call)

    def table(
        self,
        n: PoolLike,
        total: SupportsIndex,
        rule: RuleName = "reach",
        keep: bool = False,
        *,
        out: str | os.PathLike[str] | None = None,
        length: bool = False,
    ) -> Table:
        """Solve every position of a game, and return them as a Table.

        Args:
            n, total, rule: The game, as for `solve`. Rules with reuse have no tables.
            keep: True to write the table into the cache, where every later solver uses it.
            out: A file to write it to. Like a kept table, it may exceed the memory budget.
            length: True to include each position's length under best play.

        Raises LimitError if the table does not fit, or is not done within the solver's timeout.
        Raises TableError if its file cannot be written.

        >>> with Solver(cache=False) as solver:
        ...     solver.table(10, 40).winning_moves(used=[3, 7])
        (6,)
        """
        game = make_question(n, total, (), rule).game
        path = None if out is None else file_path(out, "out")
        length = flag(length, "length")
        keep = flag(keep, "keep")
        with self._call(self._timeout) as call:
            return self._pipeline().tables.table(game, length, keep, path, call)

    def grundy(self, n: PoolLike, total: SupportsIndex, rule: RuleName = "reach") -> "NDArray[Any]":
        """The Grundy value of every position of a game, as a NumPy array.

        Its index is a mask of used numbers, as for `Table.wins`, and with reuse the distance to
        the total. A finished position has 0. A move that loses at once counts as no move, so any
        other position has 0 exactly if the player to move loses.

        Raises InputError for a drawn game. Raises LimitError if the array does not fit the memory
        budget, or is not done within the solver's timeout.

        >>> with Solver(cache=False) as solver:
        ...     solver.grundy(3, 8, "reuse").tolist()
        [0, 1, 2, 3, 0, 1, 2, 3, 0]
        """
        game = make_question(n, total, (), rule).game
        if self._settings.cached_only:
            raise LimitError("Grundy values are never cached, and solving was not asked for")
        try:
            from parallel_solver.analysis.grundy import grundy_values
        except ImportError:
            raise missing_package("Solver.grundy", "numpy") from None
        pipeline = self._pipeline()
        with self._call(self._timeout) as call:
            return grundy_values(game, pipeline.machine.budget, pipeline.grundy_lock, call)

    def sweep(
        self,
        ns: PoolsLike,
        totals: TotalsLike | None = None,
        *,
        all_moves: bool = False,
        rule: RuleName | Iterable[RuleName] = "reach",
        shard: tuple[int, int] | None = None,
        length: bool = False,
        max_time: float | None = None,
    ) -> Results:
        """Solve a grid of games. Yields their Results, ordered by rule, pool and total.

        Args:
            ns: One pool, or a collection of pools. A number n stands for the pool 1..n.
            totals: One total, a collection, or a function from a Pool to its totals, of which those
                below 1 are left out. By default, 1 up to each pool's sum.
            all_moves, length: As for `solve`.
            rule: One rule, or several.
            shard: `(i, k)` to solve only part i of k, counting from 1.
            max_time: As for `solve_many`.

        >>> with Solver(cache=False) as solver:
        ...     [r.total for r in solver.sweep(5) if r.outcome == "loss"]
        [6, 11]
        """
        from parallel_solver.sweep.grid import Sweep

        cases = Sweep(ns, totals, all_moves=all_moves, rule=rule, shard=shard, length=length)
        return self.solve_many(cases, max_time=max_time)

    def solve_many(
        self,
        cases: Iterable[Any],
        *,
        all_moves: bool = False,
        rule: RuleName = "reach",
        length: bool = False,
        on_wait: Callable[[], object] | None = None,
        max_time: float | None = None,
    ) -> Results:
        """Solve many cases. Yields their Results in the same order.

        Args:
            cases: Each is `(n, total)`, `(n, total, used)`, `(n, total, used, rule)`, a Result, or
                a mapping or a named row with the columns that the command `batch` reads.
            all_moves, length: As for `solve`.
            rule: For the cases that name none.
            on_wait: Called whenever the next result is not ready, for example to flush a file.
            max_time: Seconds in which to solve the cheapest cases first. Then all results come,
                and those that were not reached are `unknown`.

        Iterating raises InputError at a bad case, and WorkerError if workers keep dying.

        >>> with Solver(cache=False) as solver:
        ...     [str(r.outcome) for r in solver.solve_many([(10, 11), {"n": 10, "total": 12}])]
        ['loss', 'win']
        """
        from parallel_solver.files.arguments import questions_of
        from parallel_solver.sweep.run import SweepRun
        from parallel_solver.sweep.timed import cheapest_first

        questions, count = questions_of(
            cases, rule, flag(all_moves, "all_moves"), flag(length, "length")
        )
        if on_wait is not None and not callable(on_wait):
            raise InputError(f"on_wait must be a function, not {quoted(on_wait)}")
        progress = SweepProgress(Bar() if self.progress else None, count)
        sweeper = self._sweeper()
        run = SweepRun(sweeper, progress)
        if max_time is None:
            start = partial(run.in_order, questions, on_wait)
        else:
            start = partial(cheapest_first, run, questions, positive_seconds(max_time, "max_time"))
        return sweeper.results(start, self._new_call(progress))

    def forecast(self, cases: Iterable[Any]) -> "Forecast":
        """What `solve_many` would find in the cache, and what solving the rest would cost.

        `cases` is a Sweep, or anything else that `solve_many` takes. Nothing is solved.
        """
        from parallel_solver.files.arguments import questions_of
        from parallel_solver.sweep.forecast import forecast

        questions, _ = questions_of(cases, "reach", False, False)
        startup_seconds = self._sweeper().workers.startup_seconds
        return forecast(self._pipeline(), questions, startup_seconds, self._new_call())

    @property
    def saved_cases(self) -> int:
        """How many cases of this solver's sweeps and batches are known to be in the cache."""
        return self._sweeps.saved if self._sweeps else 0

    def close(self) -> None:
        """Stop unfinished sweeps, end the workers, free the memory and close the cache.

        It waits for the long solves of other threads. A solver may be used again afterwards.
        """
        self._close(min(self._timeout or CLOSE_LOCK_WAIT, CLOSE_LOCK_WAIT))

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        settings = self._settings
        options: dict[str, Any] = {
            "cache_dir": self._directory,
            "cache": self._directory is not None,
            "n_jobs": settings.jobs,
            "engine": settings.engine,
            "timeout": self._timeout,
            "memory": settings.memory,
            "progress": self.progress,
            "cached_only": settings.cached_only,
            "fork": settings.fork,
        }
        return partial(type(self), **options), ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """After an error nobody wants to wait for the cache, nor after Ctrl-C for other threads."""
        if kind is None:
            self.close()
            return
        self._is_interrupted = not issubclass(kind, Exception | SystemExit)
        try:
            self._close(lock_wait=LOCK_WAIT)
        finally:
            self._is_interrupted = False

    def _close(self, lock_wait: float) -> None:
        pipeline = self._pipeline()
        if self._sweeps:
            self._sweeps.close()
        pipeline.close(lock_wait)

    @contextmanager
    def _call(self, timeout: float | None) -> Iterator[Call]:
        """The limits and the progress bar of one call.

        A call's own `timeout` replaces the solver's, and is for all that the call does.
        """
        call = self._new_call(Bar() if self.progress else SILENT)
        if timeout is not None:
            call.timeout = positive_seconds(timeout, "timeout")
            call = call.within(call.timeout)
        try:
            yield call
        except CancelledError:
            raise SolverError("the solver was interrupted in another thread") from None
        finally:
            call.display.close()

    def _new_call(self, display: Display = SILENT) -> Call:
        return Call(self._timeout, display, cancelled=lambda: self._is_interrupted)

    def _start(self) -> None:
        self._owner = Owner()
        self._is_interrupted = False
        self._own_pipeline = Pipeline(self._settings, self._directory)
        self._sweeps: Sweeper | None = None
        self._starting = threading.Lock()
        # For a solver that is never closed. Its sweeps may outlive it, and they hold the pipeline.
        if cache := self._own_pipeline.cache:
            weakref.finalize(self._own_pipeline, cache.close)

    def _pipeline(self) -> Pipeline:
        """A forked child starts afresh, since the workers and the files are its parent's."""
        if not self._owner.is_this_process:
            _inherited.append((self._own_pipeline, self._sweeps))
            self._start()
        return self._own_pipeline

    def _sweeper(self) -> "Sweeper":
        from parallel_solver.sweep.run import Sweeper

        pipeline = self._pipeline()
        with self._starting:
            self._sweeps = self._sweeps or Sweeper(pipeline)
            return self._sweeps


@contextmanager
def dask_cluster(address: str) -> Iterator[None]:
    """Inside this `with` block, sweeps and batches run on a Dask cluster.

    `address` is the scheduler's, such as "tcp://host:8786". Raises WorkerError if it cannot be
    reached, and SolverError if the package distributed is missing.
    """
    try:
        from parallel_solver.sweep.cluster import connected
    except ImportError:
        raise missing_package("a cluster", "distributed") from None
    with connected(address):
        yield


def plot(
    results: Iterable[Result] | str | os.PathLike[str],
    *,
    value: Literal["outcome", "plies", "openings"] = "outcome",
    x: Literal["total", "spare", "rounds"] = "total",
) -> "Figure":
    """The picture that the command `plot` draws, as a matplotlib Figure.

    `results` may also be a DataFrame of results, or the path of a result file.
    `value` is "outcome", "plies" or "openings", and `x` is "total", "spare" or "rounds".
    Raises InputError for a bad argument, or if the results lack the value.
    """
    from parallel_solver.files.plot import draw
    from parallel_solver.files.results import read_results, rows_of

    if isinstance(results, str | os.PathLike):
        return draw(read_results(str(file_path(results, "results"))), value, x)
    return draw(rows_of(results), value, x)


def can_i_win(n: SupportsIndex, total: SupportsIndex) -> bool:
    """Whether the first player can force a win, with the numbers 1..n and this total.

    It leaves no files. Raises LimitError if it cannot decide, and InputError for a bad argument.

    >>> can_i_win(10, 11)
    False
    """
    question = make_question(n, total)
    if not (answer := closed_form(question)):
        with closing(Pipeline(Settings.of(AUTO, jobs=None), directory=None)) as pipeline:
            answer = pipeline.solve(question, Call())
    if answer.outcome is Outcome.UNKNOWN:
        case = f"n={question.pool.size}, total={question.total}"
        raise LimitError(f"cannot decide {case}: {answer.reason}")
    return answer.outcome is Outcome.WIN


class Solution:
    """The class that LeetCode 464 asks for."""

    def canIWin(self, maxChoosableInteger: int, desiredTotal: int) -> bool:  # noqa: N802, N803
        """Whether the first player can force a win. It is `can_i_win` under LeetCode's names."""
        return can_i_win(maxChoosableInteger, desiredTotal)
