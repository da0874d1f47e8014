"""Answers many questions in order: each is looked up, and the scheduler solves the rest."""

import dataclasses
import logging
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice

from parallel_solver.errors import SolverError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.rule import Rule
from parallel_solver.parallel.clock import CancelledError, Clock
from parallel_solver.solver import Core
from parallel_solver.sweep.families import families
from parallel_solver.sweep.meter import Meter
from parallel_solver.sweep.scheduler import Scheduler

WINDOW = 16_384  # questions in hand at once; every total up to n=45 fits in one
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
        known: dict[Question, Result] = {}
        with closing(self._meter):
            for window in windows(questions):
                if len(known) > MOST_REMEMBERED:
                    known.clear()
                yield from self._answer(window, known)

    def _answer(self, window: list[Question], known: dict[Question, Result]) -> Results:
        core, clock = self._scheduler.core, Clock(cancelled=lambda: self._closed_by)
        found = look_up_all(core, window, known)
        self._count_saved(result for result in found if result is not None)
        budget = core.runner.budget()
        todo = families(core, unsolved(window, found), budget)
        log.info("%d cases: %d to solve", len(window), sum(len(family.cases) for family in todo))
        self._meter.plan(len(window), sum(family.seconds for family in todo))
        with closing(self._scheduler.solve(todo, budget, clock, self._meter)) as steps:
            for question, result in zip(window, found, strict=True):
                if result is None:
                    case = _as_case(question)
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
                r.source != "rule" and r.outcome is not Outcome.UNKNOWN and not Rule(r.rule).reuses
                for r in results
            )


def windows(questions: Iterable[Question]) -> Iterator[list[Question]]:
    """The questions a window at a time, so that memory does not grow with their number."""
    remaining = iter(questions)
    while window := list(islice(remaining, WINDOW)):
        yield window


def look_up_all(
    core: Core, window: list[Question], known: dict[Question, Result]
) -> list[Result | None]:
    """The results that take no solving. Those read from the cache are added to `known`."""
    found = []
    for question in window:
        result = known.get(_as_case(question)) if known else None
        if result is None:
            result = core.look_up(question)
            if result is not None and result.source == "cache":
                known[_as_case(question)] = result
        found.append(result)
    return found


def unsolved(window: list[Question], found: list[Result | None]) -> Iterable[Question]:
    """The cases that were not found, each once."""
    return {_as_case(q): None for q, result in zip(window, found, strict=True) if result is None}


def _as_case(question: Question) -> Question:
    """Questions that differ only in the order of their used numbers are one case."""
    used = question.used
    return question._replace(used=tuple(sorted(used))) if len(used) > 1 else question
