"""Answers many questions in order: rules and the cache first, then workers for the rest."""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

from parallel_solver.cache.journal import journal
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.budget import Budget
from parallel_solver.parallel.progress import Bar
from parallel_solver.solver import Core, answer_of
from parallel_solver.sweep.chunks import Chunk, Report, chunks
from parallel_solver.sweep.meter import Meter
from parallel_solver.sweep.planning import Family, Schedule, families, schedule, triage, windows

MOST_REMEMBERED = 1_000_000  # distinct cases, to know a duplicate by
WARM_BYTES = 64 << 20  # that an idle worker may keep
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
        from parallel_solver.sweep import cluster

        work = {chunk.number: chunk for chunk in chunks(todo, cluster.threads(client))}
        yield from _collect(core, work, cluster.scatter(client, core.settings, work), meter)
        return
    plan = schedule(core, todo, budget)
    if plan.together:
        yield from _side_by_side(core, plan, budget, meter)
    yield from _one_by_one(core, plan.alone, meter)


def _side_by_side(core: Core, plan: Schedule, budget: Budget, meter: Meter) -> Steps:
    from parallel_solver.sweep.spread import spread

    runner, room = core.runner, budget.room
    work = {chunk.number: chunk for chunk in chunks(plan.together, plan.jobs)}
    largest = max(family.size for family in plan.together)
    runner.lent += largest * plan.jobs
    try:
        yield from _collect(core, work, spread(runner, work, plan.jobs, room), meter)
    finally:
        runner.lent -= largest * plan.jobs
        # Workers stay warm only if their tables are small. A search may outgrow its estimate.
        searched = any(case.engine == "search" for f in plan.together for case in f.cases)
        if not runner.lent and (plan.alone or searched or largest > WARM_BYTES):
            runner.sweepers.close()


def _dask_client() -> Any:
    if "joblib" not in sys.modules or "distributed" not in sys.modules:
        return None
    from parallel_solver.sweep import cluster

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
