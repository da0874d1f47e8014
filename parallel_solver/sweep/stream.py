"""Answers many questions in order: each is looked up, and the scheduler solves the rest."""

import dataclasses
import logging
import os
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress

from parallel_solver.errors import SolverError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.rule import Rule
from parallel_solver.parallel.clock import CancelledError, Clock
from parallel_solver.sweep.families import families
from parallel_solver.sweep.lookups import Known, as_case, look_up_with_tables, unsolved, windows
from parallel_solver.sweep.meter import Meter
from parallel_solver.sweep.scheduler import Scheduler

MOST_REMEMBERED = 100_000  # results that are kept in order to answer duplicates

Results = Generator[Result, None, None]

log = logging.getLogger(__name__)


class Stream:
    """One sweep or batch. It can be closed from any thread."""

    def __init__(
        self,
        scheduler: Scheduler,
        questions: Iterable[Question],
        meter: Meter,
        on_wait: Callable[[], object] | None,
    ) -> None:
        self._scheduler, self._meter, self._on_wait = scheduler, meter, on_wait
        self._closed_by: int | None = None
        self._owner = os.getpid()
        self._lock = threading.RLock()
        self._results = self._in_order(questions)

    def results(self) -> Results:
        """Yield each result as soon as it and all before it are known."""
        try:
            with suppress(CancelledError):
                while (result := self._next()) is not None:
                    yield result
            if self._closed_by not in (None, threading.get_ident()):
                raise SolverError("the sweep is incomplete: another thread closed its solver")
        finally:
            self.close()

    def close(self) -> None:
        """Stop the work, and return when it has stopped."""
        if os.getpid() == self._owner:  # a forked child must leave its parent's sweep alone
            self._closed_by = self._closed_by or threading.get_ident()
            with self._lock, suppress(ValueError):  # ValueError: a signal handler called us
                self._results.close()

    def _next(self) -> Result | None:
        if os.getpid() != self._owner:
            raise SolverError("a sweep cannot be continued in a forked process")
        with self._lock:
            return next(self._results, None)

    def _in_order(self, questions: Iterable[Question]) -> Results:
        known: Known = {}
        with closing(self._meter):
            for window in windows(questions):
                if len(known) > MOST_REMEMBERED:
                    known.clear()
                yield from self._answer(window, known)

    def _answer(self, window: list[Question], known: Known) -> Results:
        core, clock = self._scheduler.core, Clock(cancelled=lambda: self._closed_by)
        found = look_up_with_tables(core, window, known, clock)
        self._count_saved(result for result in found if result is not None)
        budget = core.runner.budget()
        todo = families(core, unsolved(window, found), budget)
        log.info("%d cases: %d to solve", len(window), sum(len(family.cases) for family in todo))
        self._meter.plan(len(window), sum(family.seconds for family in todo))
        with closing(self._scheduler.solve(todo, budget, clock, self._meter)) as steps:
            for question, result in zip(window, found, strict=True):
                if result is None:
                    case = as_case(question)
                    while case not in known:
                        if self._on_wait:
                            self._on_wait()
                        clock.check()
                        known |= (solved := next(steps))
                        self._count_saved(solved.values())
                    result = known[case]
                if result.used != question.used:
                    result = dataclasses.replace(result, used=question.used)
                self._meter.count_row()
                yield result

    def _count_saved(self, results: Iterable[Result]) -> None:
        if self._scheduler.core.cache.enabled:
            self._scheduler.saved += sum(
                r.source not in ("rule", "table")
                and r.outcome is not Outcome.UNKNOWN
                and not Rule(r.rule).reuses
                for r in results
            )
