"""Runs a sweep or a batch, a window of questions at a time:

known -> families -> plan -> solve the tasks -> save -> yield in order
"""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import replace

from parallel_solver.engines.gpu.choice import NO_DEVICE
from parallel_solver.engines.search import Search
from parallel_solver.errors import SolverError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss, Outcome, Result
from parallel_solver.parallel.call import Call, CancelledError
from parallel_solver.parallel.memory import PROCESS_BYTES
from parallel_solver.parallel.progress import SweepProgress
from parallel_solver.parallel.workers import Workers, users_backend
from parallel_solver.solver import Pipeline
from parallel_solver.sweep import tasks
from parallel_solver.sweep.plan import (
    Family,
    SweepPlan,
    Task,
    case_of,
    families,
    pack,
    plan_sweep,
    windows,
)
from parallel_solver.sweep.tasks import Answers, Finished, TaskOptions
from parallel_solver.system.processes import Owner

MOST_REMEMBERED = 100_000  # answers that are kept, for duplicates in later windows
WARM_BYTES = 64 << 20  # the memory for memos that an idle worker may keep

Rows = list[tuple[Question, Answer, float]]  # each with the seconds that it took
SavedAnswers = Generator[Answers, None, None]  # one task's at a time, saved before they come
Start = Callable[[Call], Generator[Rows, None, None]]  # begins a sweep

log = logging.getLogger(__name__)


class Sweeper:
    """What one solver's sweeps share. They have their own workers, so that a solve never queues
    behind a sweep."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.workers = Workers(pipeline.settings.fork, pipeline.machine.workers.failed)
        self.saved = 0  # cases that were found in the cache, or solved and written to it
        self.on_workers: set[Finished] = set()  # the tasks of each sweep that is using the workers
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()

    def results(self, start: Start, call: Call) -> Generator[Result, None, None]:
        """The results of the rows that `start` yields. close() cancels its call."""
        stream = Stream(start, call)
        self._streams.add(stream)
        return stream.results()

    def close(self) -> None:
        """Stop unfinished sweeps, and end the workers."""
        for stream in list(self._streams):
            stream.close()
        self.workers.close()


class SweepRun:
    """One sweep or batch."""

    def __init__(self, sweeper: Sweeper, progress: SweepProgress) -> None:
        self.pipeline = sweeper.pipeline
        self.progress = progress
        self._sweeper = sweeper

    def in_order(
        self,
        questions: Iterable[Question],
        on_wait: Callable[[], object] | None,
        call: Call,
    ) -> Generator[Rows, None, None]:
        """Yield each row as soon as it and all before it are known."""
        solved: Answers = {}
        progress = self.progress
        with closing(progress):
            for window in windows(questions):
                if len(solved) > MOST_REMEMBERED:
                    solved.clear()
                found, seconds = self.look_up(window, call)
                misses = [m for m in found if isinstance(m, Miss) and case_of(m) not in solved]
                todo = families(misses, self.pipeline.machine, call)
                log.info("%d cases: %d to solve", len(window), sum(len(f.misses) for f in todo))
                progress.add_window(len(window), sum(family.seconds for family in todo))
                rows: Rows = []
                with closing(self.solve(todo, call)) as steps:
                    for question, entry in zip(window, found, strict=True):
                        if isinstance(entry, Answer):
                            rows.append((question, entry, seconds))
                            continue
                        while (case := case_of(entry)) not in solved:
                            if rows:  # hand over what is ready, before waiting
                                yield rows
                                progress.add_rows(len(rows))
                                rows = []
                            if on_wait:
                                on_wait()
                            call.check()
                            solved |= next(steps)
                        rows.append((question, *solved[case]))
                yield rows
                progress.add_rows(len(rows))

    def look_up(self, window: list[Question], call: Call) -> tuple[list[Answer | Miss], float]:
        """What is known about each question, and the seconds that one of them took."""
        started = time.perf_counter()
        found = self.pipeline.look_up_or_build_tables(window, call)
        seconds = (time.perf_counter() - started) / len(window)
        self._count_saved(sum(isinstance(a, Answer) and a.source == "cache" for a in found))
        return found, seconds

    def solve(self, todo: list[Family], call: Call) -> SavedAnswers:
        """Solve families where they belong: on a cluster, on the device, side by side or alone."""
        name, backend = users_backend()
        machine = self.pipeline.machine
        options = TaskOptions(self.pipeline.settings, with_records=bool(self.pipeline.cache))
        if name == "dask":
            from parallel_solver.sweep import cluster

            sent = pack(todo, max(cluster.threads(backend), 1))
            log.info("sending %d tasks to the Dask cluster", len(sent))
            finished = cluster.run(backend, options, sent, call)
            yield from self._save_each(finished, dict(enumerate(sent)))
            return
        plan = plan_sweep(todo, machine, 0 if backend else self._sweeper.workers.startup_seconds)
        machine.expect(plan.seconds, call)
        log.info(
            "%d tasks run side by side on %d workers, %d one at a time, and %d on the device",
            len(plan.side_by_side),
            plan.jobs if plan.side_by_side else 0,
            len(plan.alone),
            len(plan.on_device),
        )
        left = []  # the tasks for which no worker could be had
        if plan.side_by_side:
            left = yield from self._side_by_side(plan, options, backend, call)
        for task in left + plan.alone:
            yield self._solve_here(task, call)
        yield from self._on_device(plan.on_device, call)

    def _on_device(self, todo: list[Task], call: Call) -> SavedAnswers:
        """They are the longest, and so come last. Those after a failure are planned anew."""
        machine = self.pipeline.machine
        for at, task in enumerate(todo):
            if machine.has_lost_device:
                misses = [miss for later in todo[at:] for miss in later.misses]
                yield from self.solve(families(misses, machine, call), call)
                return
            yield self._solve_here(task, call)

    def _solve_here(self, task: Task, call: Call) -> Answers:
        call.check()
        self.progress.under_way = task.seconds
        answers = tasks.solve_task(task, self.pipeline.machine, self.pipeline.cache, call)
        self._finish(task, answers)
        return answers

    def _side_by_side(
        self, plan: SweepPlan, options: TaskOptions, backend: object, call: Call
    ) -> Generator[Answers, None, list[Task]]:
        """Returns the tasks that were not solved."""
        jobs = plan.jobs
        sent = plan.side_by_side
        sweeper = self._sweeper
        budget = self.pipeline.machine.budget
        largest = max(task.size for task in sent)
        budget.make_room(largest * jobs)
        share = max(budget.room() - budget.reclaimable_bytes, 0) // jobs
        memory = max(share + min(share, PROCESS_BYTES), 1)  # a budget includes its process
        settings = options.settings._replace(jobs=1, memory=memory, device=NO_DEVICE)
        options = options._replace(settings=settings)
        if backend:
            finished = tasks.on_backend(backend, jobs, options, sent, call)
        else:
            finished = tasks.on_workers(sweeper.workers, jobs, options, sent, call)
        left = dict(enumerate(sent))
        searched = False
        sweeper.on_workers.add(finished)
        try:
            with budget.reserve(largest * jobs, call):
                for answers in self._save_each(finished, left):
                    searched |= any(answer.source == Search.name for answer, _ in answers.values())
                    yield answers
        finally:
            finished.close()
            sweeper.on_workers.remove(finished)
            # Workers stay only while their memory is small. A search may outgrow its estimate.
            if not sweeper.on_workers and (plan.alone or searched or largest > WARM_BYTES):
                sweeper.workers.close()
        return list(left.values())

    def _save_each(self, finished: Finished, left: dict[int, Task]) -> SavedAnswers:
        """Each task that finishes is removed from `left`."""
        with closing(finished):
            for index, (answers, records) in finished:
                for key, record in records.items():
                    assert self.pipeline.cache
                    self.pipeline.cache.add(key, record)
                self._finish(left.pop(index), answers)
                yield answers

    def _finish(self, task: Task, answers: Answers) -> None:
        stored = 0
        for miss in task.misses:
            answer, seconds = answers[case_of(miss)]
            self.pipeline.tables.add_time(miss, seconds)
            stored += answer.outcome is not Outcome.UNKNOWN and not miss.position.game.rule.reuses
        self._count_saved(stored)
        self.progress.advance(task.seconds, len(answers))

    def _count_saved(self, count: int) -> None:
        """Flush the cache, and count that many more cases as saved if it succeeds."""
        if self.pipeline.cache and self.pipeline.cache.flush():
            self._sweeper.saved += count


class Stream:
    """The results of one sweep. It can be closed from any thread."""

    def __init__(self, start: Start, call: Call) -> None:
        self._closed_by: int | None = None
        self._owner = Owner()
        self._lock = threading.RLock()
        self._lists = start(replace(call, cancelled=lambda: self._closed_by))

    def results(self) -> Generator[Result, None, None]:
        """Raises SolverError if another thread closes the stream."""
        try:
            with suppress(CancelledError):
                while (rows := self._next()) is not None:
                    for question, answer, seconds in rows:
                        if self._closed_by:
                            break
                        yield answer.to_result(question, seconds)
            if self._closed_by not in (None, threading.get_ident()):
                raise SolverError("the sweep is incomplete: another thread closed its solver")
        finally:
            self.close()

    def close(self) -> None:
        """Stop the work, and return when it has stopped."""
        if self._owner.is_this_process:
            self._closed_by = self._closed_by or threading.get_ident()
            with self._lock, suppress(ValueError):  # ValueError: a signal handler called us
                self._lists.close()

    def _next(self) -> Rows | None:
        if not self._owner.is_this_process:
            raise SolverError("a sweep cannot be continued in a forked process")
        with self._lock:
            return next(self._lists, None)
