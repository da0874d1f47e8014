"""Sorts a window of questions into what is answered already and what is to be solved, and how."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from parallel_solver.engines.choice import estimate
from parallel_solver.game.pool import MAX_NUMBERS
from parallel_solver.game.position import Moves, Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.budget import Budget
from parallel_solver.solver import Core

WINDOW = 16_384  # questions in hand at once; every total up to n=45 fits in one
TIER = 8  # a case shares no table that is this many numbers larger: it would wait too long
SECONDS_PER_CASE = 6e-5
SPLIT_SECONDS = 0.3  # the least work for which one case gets all the workers


class Family(NamedTuple):
    """Cases that one table answers, in ascending order of n."""

    cases: list[Case]
    seconds: float
    size: int


class Schedule(NamedTuple):
    """Families to run side by side on workers, and those to take one at a time."""

    jobs: int
    together: list[Family]
    alone: list[Family]


def windows(questions: Iterable[Question]) -> Iterator[list[Question]]:
    """The questions a window at a time, so that memory does not grow with their number."""
    remaining = iter(questions)
    while window := list(islice(remaining, WINDOW)):
        yield window


def triage(core: Core, window: list[Question], cases: dict[Position, Case]) -> list[Result | Case]:
    """For each question its result by rule, or its case. New cases are looked up in the cache
    and added to `cases`, so that a repeated question shares the first one's."""
    slots: list[Result | Case] = []
    new = []
    for question in window:
        started = time.perf_counter()
        found = core.shortcut(question)
        if not isinstance(found, Position):
            slots.append(found.to(question, time.perf_counter() - started))
            continue
        if found not in cases:
            cases[found] = Case(found, question.all_moves, Moves())
            new.append(found)
        slots.append(cases[found])
    if core.store:
        for position, known in core.store.load_many(new).items():
            cases[position].known = known
    return slots


def families(core: Core, slots: list[Result | Case], budget: Budget) -> list[Family]:
    """The unsolved cases, in the order in which they are first needed."""
    open_cases = dict.fromkeys(s for s in slots if isinstance(s, Case) and not s.finished)
    shares = core.settings.engine in ("auto", "blocks")
    largest = max((case.position.pool.size for case in open_cases), default=0)
    groups: dict[object, list[Case]] = {}
    for case in open_cases:
        at = case.position
        opening = shares and at.pool.standard and not at.mask
        key = (at.rule, at.spare, (largest - at.pool.size) // TIER) if opening else case
        groups.setdefault(key, []).append(case)
    return [_family(core, cases, budget) for cases in groups.values()]


def _family(core: Core, cases: list[Case], budget: Budget) -> Family:
    cases.sort(key=lambda case: case.position.pool.size)
    seconds, size = len(cases) * SECONDS_PER_CASE, 0
    for case in reversed(cases):
        cost = estimate(case.position, core.settings, core.runner.kernel, budget.grant)
        seconds, size = seconds + cost.seconds, max(size, cost.size)
        if cost.shared:
            break
    return Family(cases, seconds, size)


def schedule(core: Core, todo: list[Family], budget: Budget) -> Schedule:
    """A family runs alone, with its first moves split among the workers, if it is too big to
    run beside others or would keep one worker busy long after the rest had finished."""
    seconds = sum(family.seconds for family in todo)
    worth_it = core.settings.jobs is not None or seconds > core.runner.workers.startup_seconds
    tasks = max(len(todo), MAX_NUMBERS * (seconds > SPLIT_SECONDS))  # or a task for each move
    jobs = budget.jobs(tasks) if todo and worth_it else 1
    if jobs == 1:
        return Schedule(1, [], todo)
    plan = Schedule(jobs, [], [])
    for family in todo:
        too_big = budget.grant(family.size * jobs) < family.size * jobs
        too_long = family.seconds > max(seconds / jobs, SPLIT_SECONDS)
        (plan.alone if too_big or too_long else plan.together).append(family)
    return plan
