"""Packs families into tasks that are worth sending to a worker, here or on a cluster."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from parallel_solver.cache.store import Records, Store
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.clock import Clock
from parallel_solver.solver import Core, Options
from parallel_solver.sweep.families import Family, solve_family

CHUNKS_PER_WORKER = 24  # so that workers finish close together
LEAST_SECONDS = 0.01
MOST_SECONDS = 0.25  # which is also about the most work that a kill loses


class Report(NamedTuple):
    """What a worker sends back. Only the parent writes the cache."""

    results: list[Result]
    records: Records


class Chunk(NamedTuple):
    """Whole families, which one process solves one after another."""

    families: list[Family]
    cache: Store  # what the parent's cache already knows about their first moves
    uses: int  # the cases of all chunks, which use the workers' memory one after another

    @property
    def cases(self) -> list[Question]:
        """Every case, in the order of the results."""
        return [case for family in self.families for case in family.cases]

    @property
    def seconds(self) -> float:
        """The estimated cost."""
        return sum(family.seconds for family in self.families)

    def solve(self, core: Core, clock: Clock) -> Report:
        """Solve it in a worker, with the worker's own Core."""
        core.cache, options = self.cache, Options(clock=clock, uses=self.uses)
        results = (r for family in self.families for r in solve_family(core, family.cases, options))
        return Report([dataclasses.replace(r, workers=1) for r in results], self.cache.records)

    def __str__(self) -> str:
        *others, last = self.cases
        more = f" and {len(others)} more" if others else ""
        return f"the case of pool {last.pool}, total {last.total}{more}"


def chunks(todo: list[Family], jobs: int, cache: Store) -> list[Chunk]:
    """The families as tasks for this many workers."""
    uses = sum(len(family.cases) for family in todo)
    packed = [
        Chunk(portion, Store(enabled=cache.enabled), uses) for portion in portions(todo, jobs)
    ]
    for chunk in packed if cache.enabled else ():
        for position in map(Position.of, chunk.cases):
            chunk.cache.save(position, cache.load(position))
    return packed


def portions(todo: list[Family], jobs: int) -> Iterator[list[Family]]:
    """The families in order, in portions of about equal cost."""
    share = sum(family.seconds for family in todo) / (jobs * CHUNKS_PER_WORKER)
    target = min(max(share, LEAST_SECONDS), MOST_SECONDS)
    start, seconds = 0, 0.0
    for stop, family in enumerate(todo, 1):
        seconds += family.seconds
        if stop == len(todo) or seconds + todo[stop].seconds > target:
            yield todo[start:stop]
            start, seconds = stop, 0.0
