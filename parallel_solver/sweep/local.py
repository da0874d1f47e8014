"""Runs chunks side by side: on the solver's own workers, or on the user's joblib backend."""

from collections.abc import Generator
from contextlib import closing
from functools import lru_cache, partial
from typing import Any

from parallel_solver.cache.store import Store
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.workers import Workers
from parallel_solver.settings import Settings
from parallel_solver.solver import Core
from parallel_solver.sweep.chunks import Chunk, Report
from parallel_solver.system import SharedRegion

Reports = Generator[tuple[int, Report], None, None]  # each with the index of its chunk


def on_workers(
    workers: Workers, jobs: int, settings: Settings, todo: list[Chunk], clock: Clock
) -> Reports:
    """Yield each chunk's report as it comes. The workers share only their stop flag."""
    tasks = {index: partial(_on_warm_core, settings, chunk) for index, chunk in enumerate(todo)}
    flag = partial(SharedRegion.allocate, 1)
    return workers.run(tasks, jobs, flag, clock, lambda index: str(todo[index]))


def on_backend(backend: Any, jobs: int, settings: Settings, todo: list[Chunk]) -> Reports:
    """The same on a backend that the user chose with `joblib.parallel_config`."""
    import joblib

    tasks = [joblib.delayed(_on_new_core)(settings, *task) for task in enumerate(todo)]
    if backend.supports_return_generator:
        yield from joblib.Parallel(jobs, batch_size=1, return_as="generator_unordered")(tasks)
        return
    with joblib.Parallel(jobs, batch_size=1) as parallel:
        for start in range(0, len(tasks), 4 * jobs):  # in parts, so that results are saved early
            yield from parallel(tasks[start : start + 4 * jobs])


@lru_cache(maxsize=1)
def _warm_core(settings: Settings) -> Core:
    """A worker keeps its table memory from one chunk to the next."""
    return Core(settings, Store())


def _on_warm_core(settings: Settings, chunk: Chunk, flag: SharedRegion, clock: Clock) -> Report:
    return chunk.solve(_warm_core(settings), clock)


def _on_new_core(settings: Settings, index: int, chunk: Chunk) -> tuple[int, Report]:
    with closing(Core(settings, Store())) as core:
        return index, chunk.solve(core, Clock())
