"""Checks a cache: every checksum, and a sample of records against fresh solves."""

import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from parallel_solver.cache import upkeep
from parallel_solver.game.position import Moves, Position
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.watch import moment
from parallel_solver.settings import Settings

REFERENCE_NUMBERS = 14
SECONDS_PER_SOLVE = 0.25


class Audit(NamedTuple):
    """What was looked at, and what was wrong."""

    records: int
    sampled: int
    confirmed: Counter[str]  # sampled records, by each engine that finished in time
    problems: list[str]


def audit(directory: Path, sample_size: int) -> Audit:
    """A record does not say which engine made it, so it is put to all that can take it."""
    problems, count = [], 0
    sample: list[tuple[bytes, Position, Moves]] = []
    if upkeep.exists(directory):
        with upkeep.opened(directory) as database:
            problems += [f"the database is damaged: {fault}" for fault in database.faults()]
    for count, (key, record) in enumerate(upkeep.scan(directory), 1):
        if record is None:
            problems.append(f"the record '{key.decode(errors='replace')}' is damaged")
        elif len(sample) < sample_size:
            sample.append((key, *record))
        elif (place := random.randrange(count)) < sample_size:
            sample[place] = (key, *record)
    confirmed = Counter[str]()
    for key, position, moves in sample:
        small = len(position.numbers) <= REFERENCE_NUMBERS
        for engine in ("reference", "blocks") if small else ("blocks", "search"):
            agrees = _agrees(position, moves, engine)
            confirmed[engine] += agrees is True
            if agrees is False:
                problems.append(f"the record '{key.decode()}' is wrong, according to {engine}")
    return Audit(count, len(sample), +confirmed, problems)


def _agrees(position: Position, moves: Moves, engine: str) -> bool | None:
    """Solve the recorded moves again. None if the time ran out without a difference."""
    unrecorded = position.moves - moves.wins - moves.losses
    case = Case(position, True, Moves(losses=unrecorded))  # so that those are not solved
    runner = Runner(Settings(engine, jobs=1, timeout=SECONDS_PER_SOLVE))
    try:
        runner.settle(case, moment(SECONDS_PER_SOLVE))
    finally:
        runner.close()
    if case.known.wins & moves.losses or case.known.losses & moves.wins:
        return False
    return None if case.reason else True
