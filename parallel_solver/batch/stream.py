"""Answers many questions in order: rules and the cache first, then workers for the rest."""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

from parallel_solver.batch.chunks import Chunk, Report, chunks
from parallel_solver.batch.meter import Meter
from parallel_solver.batch.planning import Family, families, schedule, triage, windows
from parallel_solver.game import Question
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.budget import TRIFLE_BYTES, Budget
from parallel_solver.parallel.progress import Bar
from parallel_solver.position import Position
from parallel_solver.result import Result
from parallel_solver.solver import Core, answer_of
from parallel_solver.store.journal import journal

MOST_REMEMBERED = 1_000_000  # distinct cases, to know a duplicate by
SLOW_SECONDS = 0.2  # a family that runs alone for this long saves each first move

Steps = Generator[None, None, None]  # yields whenever more cases are finished


def stream(
    core: Core,
    questions: Iterable[Question],
    count: int | None,
    repeats: bool,
    waiting: Callable[[], None] | None = None,
) -> Generator[Result, None, None]:
    """Yield each result as soon as it and all before it are known.

    `repeats` says whether a question may come twice. `waiting` is called before each wait.
    """
    cases: dict[Position, Case] = {}
    with Bar("solving") as bar:
        meter = Meter(bar if core.progress else None, count)
        for window in windows(questions):
            if not repeats or len(cases) > MOST_REMEMBERED:
                cases.clear()
            slots = triage(core, window, cases)
            budget = core.runner.budget()
            todo = families(core, slots, budget)
            meter.plan(len(window), sum(family.seconds for family in todo))
            with closing(_solve(core, todo, budget, meter)) as steps:
                for question, slot in zip(window, slots, strict=True):
                    if isinstance(slot, Case):
                        while not slot.finished:
                            if waiting:
                                waiting()
                            next(steps)
                        slot = answer_of(slot).to(question, slot.seconds)
                    meter.count_row()
                    yield slot


def _solve(core: Core, todo: list[Family], budget: Budget, meter: Meter) -> Steps:
    if client := _dask_client():
        from parallel_solver.batch import cluster

        work = {chunk.number: chunk for chunk in chunks(todo, cluster.threads(client))}
        yield from _collect(core, work, cluster.scatter(client, core.settings, work), meter)
        return
    plan = schedule(core, todo, budget)
    if plan.together:
        from parallel_solver.batch.spread import spread

        work = {chunk.number: chunk for chunk in chunks(plan.together, plan.jobs)}
        try:
            yield from _collect(
                core, work, spread(core.runner, work, plan.jobs, budget.room), meter
            )
        finally:
            if max(family.size for family in plan.together) > 8 * TRIFLE_BYTES:
                with core.runner.lock:
                    core.runner.workers.close()  # their warm tables are part of the budget
    yield from _one_by_one(core, plan.alone, meter)


def _dask_client() -> Any:
    if "joblib" not in sys.modules or "distributed" not in sys.modules:
        return None
    from parallel_solver.batch import cluster

    return cluster.active_client()


def _collect(
    core: Core,
    work: dict[int, Chunk],
    reports: Generator[tuple[int, Report], None, None],
    meter: Meter,
) -> Steps:
    with closing(reports):
        for number, report in reports:
            _save(core, work[number].complete(report))
            meter.advance(work[number].seconds)
            yield


def _one_by_one(core: Core, todo: list[Family], meter: Meter) -> Steps:
    """Solve in this process, or with the first-move split where the runner sees fit."""
    for chunk in chunks(todo, 1):
        if chunk.seconds < SLOW_SECONDS * len(chunk.families):
            _save(core, [c for family in chunk.families for c in core.runner.settle_family(family)])
        else:
            for family in chunk.families:
                meter.under_way = chunk.seconds / len(chunk.families)
                with journal(core.store) as learn:
                    for _ in core.runner.settle_family(family, learn, meter):
                        pass
        meter.advance(chunk.seconds)
        yield


def _save(core: Core, cases: list[Case]) -> None:
    if core.store:
        core.store.save({case.position: case.known for case in cases})
