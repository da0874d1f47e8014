"""Groups unsolved cases into families, and decides which run side by side.

The table for the pool 1..n begins with the table for 1..n-1 that has the same spare. So the
cases of one spare are a *family*: solved in ascending order on one memo, each finds half of its
work done. With reuse, all totals of one pool are a family.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from parallel_solver.engines import auto
from parallel_solver.engines.engine import AnyPlan
from parallel_solver.errors import LimitError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.budget import Budget
from parallel_solver.solver import Core, Options

TIER = 8  # a family's pools differ by fewer numbers than this, so small cases are not delayed
SECONDS_PER_CASE = 6e-5  # outside the engine
SOLVES_PER_LENGTH = 5
SECONDS_PER_LENGTH = 2e-3  # outside the engine, for the many small steps of a best line
SPLIT_SECONDS = 0.3  # the least work for which one case gets all the workers
MOST_MOVES = 64  # how many tasks one split can be expected to make


class Family(NamedTuple):
    """Cases that one memo solves, in ascending order, and what they are expected to cost."""

    cases: list[Question]
    seconds: float
    size: int
    hopeless: int  # how many of the cases will most likely be `unknown`


class Assignment(NamedTuple):
    """Families to run side by side on workers, and those to run one at a time."""

    jobs: int
    together: list[Family]
    alone: list[Family]


def families(core: Core, cases: Iterable[Question], budget: Budget) -> list[Family]:
    """The cases' families, in the order in which their results are first needed."""
    cases = list(cases)
    largest = max((case.pool.size for case in cases), default=0)
    shares = core.settings.engine in ("auto", "blocks")
    groups: dict[object, list[Question]] = {}
    for case in cases:
        pool = case.pool
        key: object = case
        if case.rule.reuses:
            key = case.rule, pool, case.length
        elif shares and pool.standard and not case.used and not case.length:
            key = case.rule, pool.sum - case.total, (largest - pool.size) // TIER
        groups.setdefault(key, []).append(case)
    return [_estimate(core, group, budget, len(cases)) for group in groups.values()]


def assign(todo: list[Family], budget: Budget, startup_seconds: float) -> Assignment:
    """A family runs alone, split by first move, in two cases: if it is too big to run beside
    others, or if it would keep one worker busy long after the others had finished."""
    seconds = sum(family.seconds for family in todo)
    tasks = max(len(todo), MOST_MOVES * (seconds > SPLIT_SECONDS))
    jobs = budget.jobs(tasks) if todo and (budget.asked_jobs or seconds > startup_seconds) else 1
    if jobs == 1:
        return Assignment(1, [], todo)
    assigned = Assignment(jobs, [], [])
    for family in todo:
        too_big = budget.afford(family.size * jobs) < family.size * jobs
        too_long = family.seconds > max(seconds / jobs, SPLIT_SECONDS)
        (assigned.alone if too_big or too_long else assigned.together).append(family)
    return assigned


def solve_family(core: Core, cases: list[Question], options: Options) -> Iterator[Result]:
    """Solve the cases in order, on the memo of the largest one that has a memo to share."""
    sharing, plan = len(cases), None
    while sharing > 1 and not (plan := _family_plan(core, cases[sharing - 1], options.uses)):
        sharing -= 1
    shared = options._replace(family_plan=plan)
    for index, case in enumerate(cases):
        yield core.result(case, shared if index < sharing else options)


def _family_plan(core: Core, case: Question, uses: int) -> AnyPlan | None:
    try:
        plan = core.plans(case, core.runner.budget(), uses)[0]
    except LimitError:
        return None
    return plan if plan.serves_family else None


def _estimate(core: Core, cases: list[Question], budget: Budget, uses: int) -> Family:
    cases.sort(key=lambda case: (case.pool.size, case.remaining))
    seconds, size, hopeless = len(cases) * SECONDS_PER_CASE, 0, 0
    for case in reversed(cases):
        try:
            plans = core.plans(case, budget, uses)
        except LimitError:
            hopeless += 1
            continue
        cost = auto.cost(plans, core.settings.timeout)
        solves = SOLVES_PER_LENGTH if case.length else 1
        seconds += SECONDS_PER_LENGTH * case.length
        seconds, size = seconds + cost.seconds * solves, max(size, cost.size)
        hopeless += cost.hopeless
        if plans[0].serves_family and not cost.hopeless:
            break
    return Family(cases, seconds, size, hopeless)
