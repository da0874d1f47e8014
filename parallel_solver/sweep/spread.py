"""Runs chunks side by side on this machine's workers."""

from collections.abc import Generator
from contextlib import closing, suppress
from functools import cache, partial

from parallel_solver.parallel.budget import PROCESS_BYTES
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.shared import Handle, SharedArena, attached
from parallel_solver.parallel.watch import StoppedError
from parallel_solver.parallel.workers import RETRIES, WorkerLostError, keeps_dying
from parallel_solver.settings import Settings
from parallel_solver.sweep.chunks import Chunk, Report


def spread(
    runner: Runner, todo: dict[int, Chunk], jobs: int, room: int
) -> Generator[tuple[int, Report], None, None]:
    """Yield each chunk's report as it comes. The workers share out `room` for their tables."""
    share = room // jobs
    settings = runner.settings._replace(jobs=1, memory=max(share + min(share, PROCESS_BYTES), 1))
    todo, tries = dict(todo), 0
    while todo:
        if tries > RETRIES:
            raise keeps_dying(str(next(iter(todo.values()))))
        tries += 1
        flag = SharedArena()
        flag.take(1, 1)
        tasks = [partial(_solve, flag.handle, settings, chunk) for chunk in todo.values()]
        reports = runner.sweepers.run(tasks, jobs, partial(flag.signal, stop=True))
        with suppress(WorkerLostError), closing(reports):
            for number, report in filter(None, reports):
                del todo[number]
                tries = 1  # they are counted from the last one that got anywhere
                yield number, report


@cache
def _warm_runner() -> Runner:
    """A worker keeps its table memory from one chunk to the next."""
    return Runner(Settings())


def _solve(flag: Handle, settings: Settings, chunk: Chunk) -> tuple[int, Report] | None:
    runner = _warm_runner()
    try:
        with attached(flag) as mapping:
            runner.settings, runner.stopped = settings, mapping.stopped
            return None if mapping.stopped() else chunk.solve(runner)
    except StoppedError:
        return None
