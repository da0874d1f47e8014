"""Solves a sweep's tasks: in this process, on the solver's workers, or on a joblib backend.

A task carries its positions and what is known about them, and its answers and new records come
back. So a worker needs no cache and no tables.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from functools import lru_cache, partial
from typing import Any, NamedTuple

from parallel_solver import internals
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.result import Answer
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.split import Machine, Split
from parallel_solver.parallel.workers import Workers
from parallel_solver.settings import Settings
from parallel_solver.solver import Save, compute
from parallel_solver.sweep.plan import Case, Task, case_of
from parallel_solver.system.memory import SharedRegion

Answers = dict[Case, tuple[Answer, float]]  # each with the seconds that it took


class Solved(NamedTuple):
    """What a worker sends back."""

    answers: Answers
    records: dict[Position, Verdicts]


Finished = Generator[tuple[int, Solved], None, None]  # each with the index of its task


def solve_task(task: Task, split: Split, save: Save | None) -> Answers:
    """Compute every case of a task."""
    answers = {}
    for family in task.families:
        for miss in family.misses:
            started = time.perf_counter()
            answer = compute(miss, split, save, family.plans)
            answers[case_of(miss)] = answer, time.perf_counter() - started
    return answers


def solve_in_worker(task: Task, machine: Machine, clock: Clock, with_records: bool) -> Solved:
    """The same, but the records are collected for the parent, which alone writes the cache."""
    records = defaultdict[Position, Verdicts](dict)

    def save(position: Position, verdicts: Verdicts) -> None:
        records[position].update(verdicts)

    with Split(machine, clock, machine.settings.timeout) as split:
        answers = solve_task(task, split, save if with_records else None)
    on_one_worker = {case: (a._replace(workers=1), took) for case, (a, took) in answers.items()}
    return Solved(on_one_worker, records)


def users_backend() -> tuple[str | None, Any]:
    """The name and the backend that `joblib.parallel_config` selects, unless it is the default."""
    if "joblib" in sys.modules:
        name, backend, _ = internals.joblib_context()
        if name not in ("loky", "nested"):
            return name, backend
    return None, None


def on_workers(
    workers: Workers,
    jobs: int,
    settings: Settings,
    tasks: list[Task],
    clock: Clock,
    with_records: bool,
) -> Finished:
    """Yield each task's outcome as it comes. The workers share only their stop flag."""
    solve = partial(_on_warm_machine, settings, with_records)
    calls = {index: partial(solve, task) for index, task in enumerate(tasks)}
    flag = partial(SharedRegion.allocate, 1)
    return workers.run(calls, jobs, flag, clock, lambda index: str(tasks[index]))


def on_backend(
    backend: Any, jobs: int, settings: Settings, tasks: list[Task], with_records: bool
) -> Finished:
    """The same on a backend that the user chose with `joblib.parallel_config`."""
    import joblib

    solve = joblib.delayed(_on_new_machine)
    calls = [solve(settings, with_records, *task) for task in enumerate(tasks)]
    if backend.supports_return_generator:
        yield from joblib.Parallel(jobs, batch_size=1, return_as="generator_unordered")(calls)
        return
    with joblib.Parallel(jobs, batch_size=1) as parallel:
        for start in range(0, len(calls), 4 * jobs):  # in parts, so that results are saved early
            yield from parallel(calls[start : start + 4 * jobs])


_warm_machine = lru_cache(maxsize=1)(Machine)  # a worker keeps its memory from task to task


def _on_warm_machine(
    settings: Settings, with_records: bool, task: Task, flag: SharedRegion, clock: Clock
) -> Solved:
    return solve_in_worker(task, _warm_machine(settings), clock, with_records)


def _on_new_machine(
    settings: Settings, with_records: bool, index: int, task: Task
) -> tuple[int, Solved]:
    with closing(Machine(settings)) as machine:
        return index, solve_in_worker(task, machine, Clock(), with_records)
