"""The public face of the cache as a whole: describe, verify, export, import and clear it."""

import os
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple, TextIO

from parallel_solver.cache import inspection, location, transfer
from parallel_solver.cache.store import Store
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome
from parallel_solver.settings import Settings
from parallel_solver.solver import Core, Options

REFERENCE_NUMBERS = 14  # the most for which `reference` checks a record
SECONDS_PER_SOLVE = 0.25


class Verification(NamedTuple):
    """What was looked at, and what was wrong."""

    records: int
    sampled: int
    confirmed: Counter[str]  # for each engine, the sampled records that it confirmed in time
    problems: list[str]


class Cache:
    """The cache in a directory, by default the one that `Solver` uses. Faults raise CacheError."""

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self.directory = location.cache_directory(directory)

    def info(self) -> dict[str, Any]:
        """Place, format, size, and for each n how many totals of the standard game are stored."""
        counts, coverage = Counter[str](), Counter[int]()
        for key, value in inspection.rows(self.directory):
            record = inspection.checked(key, value)
            counts["records" if record else "damaged"] += 1
            if record:
                at, verdicts = record
                opening = (
                    at.pool.standard and at.rule == "reach" and not at.mask and not at.deadline
                )
                coverage[at.pool.size] += opening and at.is_answered_by(verdicts, all_moves=False)
        return {
            "path": str(self.directory),
            "format": location.FORMAT,
            "bytes": inspection.size(self.directory),
            "records": counts["records"],
            "damaged": counts["damaged"],
            "coverage": dict(sorted((+coverage).items())),
            "newer_formats": location.newer_formats(self.directory),
            "set_aside": [str(path) for path in location.set_aside_folders(self.directory)],
        }

    def verify(self, sample: int = 20) -> Verification:
        """Check every checksum, and solve a random sample of records again with two engines."""
        faults = inspection.database_faults(self.directory)
        problems, count = [f"the database is damaged: {fault}" for fault in faults], 0
        drawn: list[tuple[bytes, Position, Verdicts]] = []
        for count, (key, value) in enumerate(inspection.rows(self.directory), 1):
            record = inspection.checked(key, value)
            if record is None:
                problems.append(f"the record '{key.decode(errors='replace')}' is damaged")
            elif len(drawn) < sample:
                drawn.append((key, *record))
            elif (place := random.randrange(count)) < sample:
                drawn[place] = (key, *record)
        confirmed = Counter[str]()
        for key, position, verdicts in drawn:
            small = len(position.numbers) <= REFERENCE_NUMBERS
            for engine in ("reference", "blocks") if small else ("blocks", "search"):
                agrees = _agrees(position, verdicts, engine)
                confirmed[engine] += agrees is True
                if agrees is False:
                    problems.append(f"the record '{key.decode()}' is wrong, according to {engine}")
        return Verification(count, len(drawn), +confirmed, problems)

    def export(self, file: TextIO) -> tuple[int, int]:
        """Write every sound record. Returns their number, and that of the damaged ones left out."""
        return transfer.export(self.directory, file)

    def import_files(self, paths: Sequence[str | os.PathLike[str]]) -> tuple[int, int]:
        """Merge exports: all of them, or nothing. Returns how many records they hold, and how
        many of those added something."""
        return transfer.import_files(self.directory, paths)

    def clear(self) -> None:
        """Remove the solved states. All else in the directory stays."""
        inspection.clear(self.directory)


def _agrees(position: Position, verdicts: Verdicts, engine: str) -> bool | None:
    """Solve the recorded moves again. None if the time ran out before any difference showed."""
    pool, rule, total, _, deadline = position
    used = tuple((Counter(pool.numbers) - Counter(position.numbers)).elements())
    # Calling the other moves settled keeps them from being solved.
    fresh = Store({position: dict.fromkeys(position.moves - verdicts.keys(), False)})
    with closing(Core(Settings.of(engine, 1, SECONDS_PER_SOLVE), fresh)) as core:
        result = core.result(Question(pool, total, used, rule, True, False, deadline), Options())
    found = fresh.load(position)
    if any(found.get(move, wins) != wins for move, wins in verdicts.items()):
        return False
    return None if result.outcome is Outcome.UNKNOWN else True
