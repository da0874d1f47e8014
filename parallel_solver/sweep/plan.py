"""The plan of a sweep, which run.py executes and forecast.py adds up.

    window    the questions that are in hand at once, so that memory does not grow with a sweep
    family    cases that one memo solves
    task      families that one process solves, one after another

The memo for the pool 1..n begins with the memo for 1..n-1 that has the same spare. So the cases
of one spare are a family: solved in ascending order, each finds half of its work done. With reuse,
all totals of one pool are a family. Any other case is a family by itself.

On a device, the pass for a family's largest case answers all the others. So there the order is
descending.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from parallel_solver.analysis import length
from parallel_solver.engines import auto, costs, gpu
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import DeviceSpec, Place, Resources
from parallel_solver.engines.gpu import Gpu
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game, Question
from parallel_solver.game.result import Miss
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.lease import MOST_MEMOS
from parallel_solver.parallel.machine import Machine
from parallel_solver.parallel.workers import users_backend

WINDOW = 16_384  # questions; every total up to n=45 fits in one
FAMILY_SPAN = 8  # a family's pools differ by fewer numbers, so that small cases are not delayed
SPLIT_SECONDS = 0.3  # the least work for which one case gets all the workers
MOST_MOVES = 64  # how many tasks the split of one case can be expected to make
TASKS_PER_WORKER = 24  # so that workers finish close together
LEAST_TASK_SECONDS = 0.01
MOST_TASK_SECONDS = 0.25  # which is also about the most work that a kill loses

# What stands in for the devices of a cluster, so that their cases are sent in families.
REMOTE_DEVICE = DeviceSpec("a worker's device", sys.maxsize, False, costs.PER_REMOTE_WORK)

Case = tuple[Position, bool, bool]  # a position, and whether all moves and the length are wanted
FamilyKey = tuple[str, str, int]


class Family(NamedTuple):
    """Cases in the order of solving, the attempts that solve them all, and their cost."""

    misses: list[Miss]
    attempts: list[Attempt]  # none if each solve must be planned when it is reached
    seconds: float
    size: int = 0
    hopeless: bool = False  # the outcome will most likely be `unknown`
    guessed: bool = False  # the seconds may be wrong by a large factor
    on_device: bool = False


class Task(NamedTuple):
    """Enough work to be worth sending to a worker."""

    families: list[Family]

    @property
    def misses(self) -> list[Miss]:
        """Those of all its families."""
        return [miss for family in self.families for miss in family.misses]

    @property
    def seconds(self) -> float:
        """The estimated cost."""
        return sum(family.seconds for family in self.families)

    @property
    def size(self) -> int:
        """The estimated memory."""
        return max(family.size for family in self.families)

    def __str__(self) -> str:
        *others, last = (miss.question for miss in self.misses)
        more = f" and {len(others)} more" if others else ""
        return f"the case of {last.game}{more}"


class SweepPlan(NamedTuple):
    """How the misses of one window are solved."""

    jobs: int
    side_by_side: list[Task]  # each on one worker
    alone: list[Task]  # one at a time, and each case split by first move if that pays
    on_device: list[Task]  # one at a time, from the calling process

    @property
    def seconds(self) -> float:
        """The estimated cost of what the CPU does, for one core."""
        return sum(task.seconds for task in self.side_by_side + self.alone)


def windows(questions: Iterable[Question]) -> Iterator[list[Question]]:
    """The questions, a window at a time."""
    remaining = iter(questions)
    while window := list(islice(remaining, WINDOW)):
        yield window


def case_of(miss: Miss) -> Case:
    """Misses that have the same case have the same answer, and are solved once."""
    return miss.position, miss.question.all_moves, miss.question.length


def family_key(game: Game) -> FamilyKey:
    """What the games of one family share: the rule, the kind of pool and the spare. With reuse,
    the rule and the pool."""
    pool, rule, total = game
    if rule.reuses:
        return rule, pool.text, 0
    return rule, "" if pool.standard else pool.text, pool.sum - total


def plan_sweep(todo: list[Family], machine: Machine, startup_seconds: float) -> SweepPlan:
    """Families run side by side. One runs alone if it is too big to run beside others, or if it
    would keep one worker busy long after the others had finished."""
    on_device = [family for family in todo if family.on_device]
    todo = [family for family in todo if not family.on_device]
    seconds = sum(family.seconds for family in todo)
    most_tasks = max(len(todo), MOST_MOVES if seconds > SPLIT_SECONDS else 0)
    jobs = machine.jobs(seconds, startup_seconds, most_tasks) if todo else 1
    resources = machine.resources()
    side_by_side: list[Family] = []
    alone: list[Family] = []
    for family in todo:
        too_big = not resources.fits(family.size * jobs)
        too_long = family.seconds > max(seconds / jobs, SPLIT_SECONDS)
        (alone if jobs == 1 or too_big or too_long else side_by_side).append(family)
    return SweepPlan(jobs, pack(side_by_side, jobs), pack(alone, 1), pack(on_device, 1))


def pack(todo: list[Family], jobs: int) -> list[Task]:
    """The families in order, as tasks of about equal cost for that many workers."""
    share = sum(family.seconds for family in todo) / (jobs * TASKS_PER_WORKER)
    target = min(max(share, LEAST_TASK_SECONDS), MOST_TASK_SECONDS)
    packed: list[Task] = []
    seconds = 0.0
    for family in todo:
        if not packed or seconds + family.seconds > target:
            packed.append(Task([]))
            seconds = 0.0
        packed[-1].families.append(family)
        seconds += family.seconds
    return packed


def families(misses: list[Miss], machine: Machine, call: Call) -> list[Family]:
    """The families of the distinct cases, in the order in which their results are first needed.

    It starts the device if they could repay that. Raises DeviceError for the engine `gpu`.
    """
    place = {case: at for at, case in enumerate(dict.fromkeys(map(case_of, misses)))}
    found = Planner(machine, call, len(place)).families(misses)
    at_stake = sum(each.seconds for each in found if gpu.is_in_reach(each.misses[0].position))
    if not _is_for_cluster() and machine.start_device_for(at_stake, call):
        found = Planner(machine, call, len(place)).families(misses)
    return sorted(found, key=lambda family: min(place[case_of(miss)] for miss in family.misses))


def _is_for_cluster() -> bool:
    return users_backend()[0] == "dask"


def related_cases(misses: list[Miss], span: int | None) -> list[list[Miss]]:
    """The distinct cases, in ascending lists of those that one memo might solve. The pools of
    one list differ by fewer than `span` numbers."""
    distinct = list({case_of(miss): miss for miss in misses}.values())
    largest = max((miss.position.pool.size for miss in distinct), default=0)
    groups: dict[object, list[Miss]] = {}
    for at, miss in enumerate(distinct):
        game, mask, _ = miss.position
        part = span and (largest - game.pool.size) // span
        key = at if mask else (family_key(game), miss.question.length, part)
        groups.setdefault(key, []).append(miss)
    for related in groups.values():
        related.sort(key=lambda miss: (miss.position.game.pool.size, miss.position.game.total))
    return list(groups.values())


class Planner:
    """Plans many cases, with one look at the memory."""

    def __init__(self, machine: Machine, call: Call, case_count: int = 1) -> None:
        self._engine = machine.settings.engine
        self._timeout = call.timeout
        self._on_cpu = self._with_device = machine.resources(case_count=case_count)
        if not _is_for_cluster():
            self._with_device = machine.with_device(self._on_cpu, call)
        elif self._engine == Gpu.name:
            self._with_device = self._on_cpu._replace(device=lambda: REMOTE_DEVICE)

    def families(self, misses: list[Miss]) -> list[Family]:
        """The device takes its families first. Workers cannot use it, so the rest do without."""
        found = []
        if self._with_device is not self._on_cpu:
            groups = related_cases(misses, span=None)
            found = [family for related in groups for family in self._take_for_device(related)]
            misses = [miss for related in groups for miss in related]
        for related in related_cases(misses, FAMILY_SPAN):
            found += self._split_by_shared_memo(related)
        return found

    def family_of_one(self, miss: Miss) -> Family:
        """One case's attempts and their cost."""
        return self._plan(miss, self._with_device)

    def _take_for_device(self, related: list[Miss]) -> list[Family]:
        """Remove the largest case that belongs on the device, with all that its pass answers."""
        smallest = sum(not Gpu().applies(miss.position) for miss in related)
        taken: list[Family] = []
        for largest in reversed(range(smallest, len(related))):
            family = self.family_of_one(related[largest])
            if family.on_device and not family.hopeless:
                others = related[smallest:largest][::-1]
                del related[smallest : largest + 1]
                seconds = family.seconds + _seconds_beside(others)
                # Each is planned when it is reached, in case the pass before it has timed out.
                family = family._replace(misses=family.misses + others, attempts=[])
                return [*taken, family._replace(seconds=seconds)]
            if self._engine == Gpu.name:  # it is out of reach, but no other engine may take it
                taken.append(family._replace(on_device=True))
                del related[largest]
        return taken

    def _split_by_shared_memo(self, related: list[Miss]) -> list[Family]:
        """The largest case whose memo can be shared takes all smaller ones into its family."""
        found = []
        while related:
            family = self._plan(related.pop(), self._on_cpu)
            if related and family.attempts and family.attempts[0].plan.solves_family:
                seconds = family.seconds + _seconds_beside(related)
                family = family._replace(misses=related + family.misses, seconds=seconds)
                related = []
            found.append(family)
        return found[::-1]

    def _plan(self, miss: Miss, resources: Resources) -> Family:
        resources = resources._replace(all_moves=miss.question.all_moves)
        try:
            attempts = auto.choose(miss.position, self._engine, resources, self._timeout)
        except LimitError:
            return Family([miss], [], costs.PER_SOLVE, hopeless=True)
        seconds, size, hopeless, guessed, place = auto.cost(attempts, self._timeout)
        if miss.question.length:
            seconds = seconds * costs.SOLVES_PER_LENGTH
            if length.is_quick(attempts[0].plan):
                seconds += costs.PER_LENGTH
                size *= MOST_MEMOS
            else:  # each of its steps has a move limit, and so a plan of its own
                seconds += costs.PER_PLANNED_LENGTH
                attempts = []
        seconds += costs.PER_SOLVE
        return Family([miss], attempts, seconds, size, hopeless, guessed, place is Place.DEVICE)


def _seconds_beside(others: list[Miss]) -> float:
    """What a family's smaller cases add to the cost of its largest."""
    return sum(costs.PER_LENGTH if miss.question.length else costs.PER_SOLVE for miss in others)
