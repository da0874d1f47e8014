"""Packs families into tasks that are worth sending to a worker, here or on a cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from parallel_solver.game.position import Moves
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.runner import Runner
from parallel_solver.sweep.planning import Family

CHUNKS_PER_WORKER = 24  # so that workers finish close together
LEAST_SECONDS = 0.01
MOST_SECONDS = 0.25  # and so at most this much is lost to a kill

Report = list[tuple[Moves, str, float, str | None]]


class Chunk(NamedTuple):
    """Whole families, which one worker solves one after another."""

    number: int
    families: list[list[Case]]
    seconds: float

    def solve(self, runner: Runner) -> tuple[int, Report]:
        """On the worker."""
        solved = (case for family in self.families for case in runner.settle_family(family))
        return self.number, [(c.known, c.engine, c.seconds, c.reason) for c in solved]

    def complete(self, report: Report) -> list[Case]:
        """Back in the parent: bring its own cases up to date."""
        cases = [case for family in self.families for case in family]
        for case, outcome in zip(cases, report, strict=True):
            case.known, case.engine, case.seconds, case.reason = outcome
            case.workers = 1
        return cases

    def __str__(self) -> str:
        cases = [case.position for family in self.families for case in family]
        others = f" and {len(cases) - 1} more" if len(cases) > 1 else ""
        return f"the case of pool {cases[-1].pool}, total {cases[-1].total}{others}"


def chunks(todo: list[Family], jobs: int) -> Iterator[Chunk]:
    """The families in order, in runs of about equal cost."""
    share = sum(family.seconds for family in todo) / (jobs * CHUNKS_PER_WORKER)
    target = min(max(share, LEAST_SECONDS), MOST_SECONDS)
    start, seconds = 0, 0.0
    for stop, family in enumerate(todo, 1):
        seconds += family.seconds
        if stop == len(todo) or seconds + todo[stop].seconds > target:
            yield Chunk(start, [family.cases for family in todo[start:stop]], seconds)
            start, seconds = stop, 0.0
