"""Solves a sweep's tasks: in this process, on the solver's workers, or on a joblib backend.

A task carries its positions and what is known about them, and its answers and new records come
back. So a worker needs no cache and no tables.
"""

import threading
import time
from collections.abc import Generator
from contextlib import closing
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple

from parallel_solver.cache.record_cache import Collector, Records
from parallel_solver.cache.records import Record
from parallel_solver.game.result import Answer
from parallel_solver.parallel.call import Call, never
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.machine import Machine
from parallel_solver.parallel.workers import Workers
from parallel_solver.settings import Settings
from parallel_solver.solver import compute
from parallel_solver.sweep.plan import Case, Task, case_of
from parallel_solver.system.memory import SharedRegion

Answers = dict[Case, tuple[Answer, float]]  # each with the seconds that it took


class Solved(NamedTuple):
    """What a worker sends back."""

    answers: Answers
    records: dict[bytes, Record]


Finished = Generator[tuple[int, Solved], None, None]  # each with the index of its task


class TaskOptions(NamedTuple):
    """How a task is solved in another process."""

    settings: Settings
    with_records: bool  # whether to collect them for the parent, which alone writes the cache

    def solve(self, task: Task, machine: Machine, call: Call) -> Solved:
        """Compute every case of a task."""
        collector = Collector()
        answers = solve_task(task, machine, collector if self.with_records else None, call)
        for case, (answer, seconds) in answers.items():
            answers[case] = answer._replace(workers=1), seconds
        return Solved(answers, collector.records)


def solve_task(task: Task, machine: Machine, cache: Records | None, call: Call) -> Answers:
    """Compute every case of a task."""
    answers = {}
    with Lease(machine) as lease:
        for family in task.families:
            for miss in family.misses:
                started = time.perf_counter()
                answer = compute(miss, family.attempts, lease, cache, call.for_one_case())
                answers[case_of(miss)] = answer, time.perf_counter() - started
    return answers


def on_workers(
    pool: Workers, jobs: int, options: TaskOptions, tasks: list[Task], call: Call
) -> Finished:
    """Yield each task's outcome as it comes, if there can be workers. They share only a flag."""
    todo = {index: partial(_on_warm_machine, options, task) for index, task in enumerate(tasks)}
    flags = map(SharedRegion.allocate, repeat(1))
    return pool.run(todo, jobs, flags, call, lambda index: str(tasks[index]))


def on_backend(
    backend: Any, jobs: int, options: TaskOptions, tasks: list[Task], call: Call
) -> Finished:
    """The same on a backend that the user chose with `joblib.parallel_config`."""
    import joblib

    ended = threading.Event()
    # Only threads can be told to stop. Other workers may even be on other machines, so the end is
    # given on the wall clock.
    are_threads = getattr(backend, "supports_sharedmem", False)
    cancelled = (lambda: ended.is_set() or call.cancelled()) if are_threads else never
    solve = partial(
        joblib.delayed(_on_new_machine),
        options,
        Call(call.timeout, cancelled=cancelled),
        time.time() + call.seconds_left,
    )
    todo = [solve(index, task) for index, task in enumerate(tasks)]
    try:
        if backend.supports_return_generator:
            yield from joblib.Parallel(jobs, batch_size=1, return_as="generator_unordered")(todo)
            return
        with joblib.Parallel(jobs, batch_size=1) as parallel:
            for start in range(0, len(todo), 4 * jobs):  # in parts, to save results early
                call.check()
                yield from parallel(todo[start : start + 4 * jobs])
    finally:
        ended.set()


_warm_machine = lru_cache(maxsize=1)(Machine)  # a worker keeps its memory from task to task


def _on_warm_machine(options: TaskOptions, task: Task, flag: SharedRegion, call: Call) -> Solved:
    return options.solve(task, _warm_machine(options.settings), call)


def _on_new_machine(
    options: TaskOptions, call: Call, ends_at: float, index: int, task: Task
) -> tuple[int, Solved]:
    with closing(Machine(options.settings)) as machine:
        return index, options.solve(task, machine, call.within(ends_at - time.time()))
