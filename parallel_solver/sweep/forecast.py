"""What a sweep would cost, without running it."""

from collections.abc import Iterable
from typing import NamedTuple

from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome, Result
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.budget import PROCESS_BYTES
from parallel_solver.solver import Core
from parallel_solver.sweep.meter import SECONDS_PER_ROW
from parallel_solver.sweep.planning import families, schedule, triage, windows


class Forecast(NamedTuple):
    """Counts of cases, and rough figures for the rest."""

    cases: int
    by_rule: int
    cached: int
    seconds: float
    peak_bytes: int
    jobs: int


def forecast(core: Core, questions: Iterable[Question]) -> Forecast:
    """Plan every window as a sweep would, and add up the plans."""
    cases = by_rule = cached = tables = 0
    seconds, jobs = 0.0, 1
    budget = core.runner.budget()
    for window in windows(questions):
        slots = triage(core, window, {})
        cases += len(slots)
        by_rule += sum(isinstance(s, Result) and s.outcome is not Outcome.UNKNOWN for s in slots)
        cached += sum(isinstance(slot, Case) and slot.finished for slot in slots)
        plan = schedule(core, families(core, slots, budget), budget)
        jobs = max(jobs, plan.jobs)
        seconds += sum(family.seconds for family in plan.together + plan.alone) / plan.jobs
        sizes = [f.size * plan.jobs for f in plan.together] + [f.size for f in plan.alone]
        tables = max([tables, *sizes])
    processes = jobs + 1 if jobs > 1 else 1
    seconds += cases * SECONDS_PER_ROW
    return Forecast(cases, by_rule, cached, seconds, tables + processes * PROCESS_BYTES, jobs)
