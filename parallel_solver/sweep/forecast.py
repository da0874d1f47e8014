"""What a sweep would cost, without running it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from parallel_solver.engines import costs
from parallel_solver.game.question import Game, Question
from parallel_solver.game.result import Answer, Miss
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.memory import PROCESS_BYTES
from parallel_solver.solver import Pipeline
from parallel_solver.sweep.plan import families, plan_sweep, windows
from parallel_solver.tables import build


class Forecast(NamedTuple):
    """What `Solver.forecast` expects of some cases. The time and the memory are rough.

    Attributes:
        cases: How many there are in all.
        closed_forms, cached: Those that a proof answers, and those in the cache or in a table.
        out_of_reach: Those whose outcome will most likely be `unknown`.
        seconds, peak_bytes: The time for all cases, and the most memory of all processes together.
        jobs: How many processes would solve.
    """

    cases: int
    closed_forms: int
    cached: int
    out_of_reach: int
    seconds: float
    peak_bytes: int
    jobs: int


def forecast(
    pipeline: Pipeline, questions: Iterable[Question], startup_seconds: float, call: Call
) -> Forecast:
    """Plan every window as a sweep would, and add up the plans."""
    sources = Counter[str | None]()  # None stands for `unknown`
    cases = 0
    seconds = 0.0
    largest = 0  # bytes, of the memos that are open at once
    jobs = 1
    tables: set[Game] = set()  # that the sweep would build by itself
    for window in windows(questions):
        found = pipeline.known(window, call)
        sources.update(None if a.reason else a.source for a in found if isinstance(a, Answer))
        misses = [miss for miss in found if isinstance(miss, Miss)]
        for game in pipeline.tables.cheaper_as_tables(misses, call).keys() - tables:
            table_seconds, size = build.cost(game, pipeline.settings)
            seconds += table_seconds
            largest = max(largest, 2 * size)
            tables.add(game)
        misses = [m for m in misses if m.question.length or m.position.game not in tables]
        todo = families(misses, pipeline.machine, call)
        plan = plan_sweep(todo, pipeline.machine, startup_seconds)
        sources[None] += sum(family.hopeless for family in todo)
        cases += len(window)
        seconds += len(window) * costs.PER_ROW + plan.seconds / plan.jobs
        seconds += sum(task.seconds for task in plan.on_device)
        sizes = [task.size * plan.jobs for task in plan.side_by_side]
        largest = max([largest, *sizes, *(task.size for task in plan.alone + plan.on_device)])
        jobs = max(jobs, plan.jobs)
    peak = largest + (jobs + 1 if jobs > 1 else 1) * PROCESS_BYTES
    cached = sources["cache"] + sources["table"]
    return Forecast(cases, sources["rule"], cached, sources[None], seconds, peak, jobs)
