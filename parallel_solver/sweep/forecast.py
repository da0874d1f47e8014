"""What a sweep would cost, without running it."""

from collections.abc import Iterable
from typing import NamedTuple

from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome
from parallel_solver.parallel.budget import PROCESS_BYTES
from parallel_solver.sweep.families import assign, families
from parallel_solver.sweep.lookups import look_up_all, unsolved, windows
from parallel_solver.sweep.meter import SECONDS_PER_ROW
from parallel_solver.sweep.scheduler import Scheduler


class Forecast(NamedTuple):
    """How many cases there are of each kind, and rough figures for solving the rest."""

    cases: int
    closed_forms: int
    cached: int
    out_of_reach: int  # their outcome will most likely be `unknown`
    seconds: float
    peak_bytes: int
    jobs: int


def forecast(scheduler: Scheduler, questions: Iterable[Question]) -> Forecast:
    """Plan every window as a sweep would, and add up the plans."""
    cases = closed_forms = cached = out_of_reach = tables = 0
    seconds, jobs, core = 0.0, 1, scheduler.core
    budget = core.runner.budget()
    for window in windows(questions):
        found = look_up_all(core, window, {})
        results = [result for result in found if result is not None]
        sources = [result.source for result in results if result.outcome is not Outcome.UNKNOWN]
        todo = families(core, unsolved(window, found), budget)
        cases += len(window)
        closed_forms += sources.count("rule")
        cached += len(sources) - sources.count("rule")
        out_of_reach += len(results) - len(sources) + sum(family.hopeless for family in todo)
        assigned = assign(todo, budget, scheduler.workers.startup_seconds)
        jobs = max(jobs, assigned.jobs)
        seconds += sum(family.seconds for family in todo) / assigned.jobs
        sizes = [f.size * assigned.jobs for f in assigned.together] + [
            f.size for f in assigned.alone
        ]
        tables = max([tables, *sizes])
    peak = tables + (jobs + 1 if jobs > 1 else 1) * PROCESS_BYTES
    seconds += cases * SECONDS_PER_ROW
    return Forecast(cases, closed_forms, cached, out_of_reach, seconds, peak, jobs)
