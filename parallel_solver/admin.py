"""The public face of the cache as a whole: describe, verify, export, import, merge, clear."""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO, TypedDict, cast

from parallel_solver.cache import location, merging, records, transfer
from parallel_solver.cache.faults import FAULTS, SQLITE_FAULTS, BusyError, explain
from parallel_solver.cache.merging import Merge
from parallel_solver.cache.record_cache import Collector
from parallel_solver.cache.records import Length, Record
from parallel_solver.cache.store import Store
from parallel_solver.engines.blocks import Blocks
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.reference import Reference
from parallel_solver.engines.search import Search
from parallel_solver.errors import CacheError, InputError, TableError
from parallel_solver.files.output import text_output
from parallel_solver.game.pool import Pool
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game, Question
from parallel_solver.game.result import Miss, Outcome
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import file_path, require_int
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.machine import Machine
from parallel_solver.settings import Settings
from parallel_solver.solver import compute
from parallel_solver.tables.kept import KeptTables
from parallel_solver.tables.table import Table

REFERENCE_NUMBERS = 14  # the most for which `reference` checks a record
SECONDS_PER_SOLVE = 0.25
MOST_COUNTED = 64  # the largest n whose closed forms are counted, total by total

PathLike = str | os.PathLike[str]


class Verification(NamedTuple):
    """What `Cache.verify` looked at, and what was wrong.

    Attributes:
        records, tables: How many had their checksums checked.
        sampled: How many records were solved again.
        confirmed: For each engine, how many of those it confirmed in time.
        problems: A sentence for each fault. The cache is sound if there is none.
    """

    records: int
    sampled: int
    confirmed: Counter[str]
    problems: list[str]
    tables: int


class TableInfo(TypedDict, total=False):
    """A kept table. One that cannot be used has only `path` and `error`."""

    path: str
    bytes: int
    pool: str
    total: int
    rule: str
    lengths: bool  # present only if it has them
    error: str


class CacheInfo(TypedDict):
    """What `Cache.info` returns, and `cache info --json` prints."""

    path: str
    format: int
    bytes: int  # of the databases, without the tables
    records: int
    mid_game: int  # the records of positions after the opening
    damaged: int  # records, which are not counted in `records`
    coverage: dict[int, int]  # for each n, how many totals of the standard game are stored
    known: dict[int, int]  # the same with the closed forms, for n up to 64
    tables: list[TableInfo]
    newer_formats: list[int]  # of caches in the folder that this release leaves untouched
    databases: list[str]  # one for each machine that has written, until it is merged
    set_aside: list[str]  # the paths of corrupt databases


class Cache:
    """The cache in a directory, by default the one that `Solver` uses. Faults raise CacheError."""

    def __init__(self, directory: PathLike | None = None) -> None:
        self.directory = location.cache_directory(directory)
        self._tables = KeptTables(self.directory)

    def info(self) -> CacheInfo:
        """A dict with the cache's place, format and size, and how much it answers."""
        damaged = mid_game = openings = 0
        stored = defaultdict[int, set[int]](set)
        with self._store() as store:
            size = store.size()
            for key, value in store.rows():
                if not records.is_intact(key, value):
                    damaged += 1
                elif b" 0x0" not in key:
                    mid_game += 1
                else:
                    openings += 1
                    if case := _standard_case(key, value):
                        stored[case[0]].add(case[1])
        folders = location.database_folders(self.directory)
        tables = [self._describe(path) for path in self._tables.paths()]
        for table in tables:
            if table.get("rule") == "reach" and table["pool"].isdigit():
                stored[int(table["pool"])].add(table["total"])
        return {
            "path": str(self.directory),
            "format": records.FORMAT,
            "bytes": size,
            "records": openings + mid_game,
            "mid_game": mid_game,
            "damaged": damaged,
            "coverage": {n: len(stored[n]) for n in sorted(stored)},
            "known": {n: _known_totals(n, stored[n]) for n in sorted(stored) if n <= MOST_COUNTED},
            "tables": tables,
            "newer_formats": location.newer_formats(self.directory),
            "databases": [path.name for path in folders if not location.is_set_aside(path)],
            "set_aside": [str(path) for path in folders if location.is_set_aside(path)],
        }

    def verify(self, sample: int = 20) -> Verification:
        """Check every checksum, and solve a random sample of records again with two engines.

        `sample` is the number of those records. Faults that it finds are listed in the result's
        `problems`. Raises InputError if the folder does not exist.
        """
        sample = require_int(sample, "sample", 0)
        self._require_folder()
        drawn: list[tuple[bytes, Position, Record]] = []
        with self._store() as store:
            problems = store.damage()
            count = 0
            for count, (key, value) in enumerate(store.rows(), 1):
                record = records.checked(key, value)
                if record is None:
                    problems.append(f"the record '{key.decode(errors='replace')}' is damaged")
                elif len(drawn) < sample:
                    drawn.append((key, *record))
                elif (place := random.randrange(count)) < sample:
                    drawn[place] = (key, *record)
        confirmed = Counter[str]()
        for key, position, stored in drawn:
            small = len(position.numbers) <= REFERENCE_NUMBERS
            for engine in (Reference.name, Blocks.name) if small else (Blocks.name, Search.name):
                agrees = _agrees(key, position, stored, engine)
                confirmed[engine] += agrees is True
                if agrees is False:
                    problems.append(f"the record '{key.decode()}' is wrong, according to {engine}")
        tables = self._tables.paths()
        for path in tables:
            try:
                with Table(self._tables.open(path)) as table:
                    table.verify()
            except TableError as error:
                if path.exists():  # else another process has cleared it
                    problems.append(str(error))
        return Verification(count, len(drawn), +confirmed, problems, len(tables))

    def export(self, file: PathLike | TextIO) -> tuple[int, int]:
        """Write every sound record as text, to a path or to an open file.

        Returns how many were written, and how many damaged ones were left out. Raises InputError
        if the path cannot be written, or if an empty export would replace one that has records.
        Raises CacheError, and replaces no file, if any database cannot be read whole.
        """
        if hasattr(file, "write"):
            with self._store(SQLITE_FAULTS) as store:  # an OSError is the file's
                return transfer.export(store, cast(TextIO, file))
        path = file_path(file, "file").absolute()
        is_table = Path(os.path.realpath(path)).parent == self._tables.folder.resolve()
        if is_table or location.is_part_of_a_database(path):
            raise InputError(f"{file} belongs to a cache; choose another name for the export")
        with text_output(str(path)) as output:
            count, damaged = self.export(output)
            if not count and transfer.holds_records(path):
                raise InputError(
                    f"there are no records in {self.directory}, so {file} was left as it is"
                )
        return count, damaged

    def import_files(self, paths: PathLike | Iterable[PathLike]) -> tuple[int, int]:
        """Merge one export or several: all of them, or nothing.

        Returns how many records they hold, and how many of those added something. Raises
        InputError if a file is cut short, was changed, or contradicts a stored record.
        """
        if isinstance(paths, str) or not isinstance(paths, Iterable):
            paths = [paths]
        files = [file_path(path, "each export") for path in paths]
        with self._store() as store:
            return transfer.import_files(store, files)

    def merge(self) -> Merge:
        """Fold into this machine's database every other one that is not being written.

        Raises InputError if the folder does not exist. No failure loses a record.
        """
        self._require_folder()
        with self._store() as store:
            return merging.merge_all(store)

    def kept_tables(self) -> list[Path]:
        """The files of the kept tables, which an export does not hold."""
        return self._tables.paths()

    def clear(self, only_tables: bool = False) -> None:
        """Remove the kept tables and, unless `only_tables`, the solved states.

        All else in the directory stays.
        """
        try:
            self._tables.remove_all()
            if not only_tables:
                with self._store(faults=()) as store:
                    store.remove()
        except OSError as error:
            raise CacheError(
                f"cannot clear the cache at {self.directory}: {explain(error)}"
            ) from None

    def _require_folder(self) -> None:
        if not self.directory.is_dir():
            raise InputError(f"there is no cache at {self.directory}")

    @contextmanager
    def _store(self, faults: tuple[type[Exception], ...] = FAULTS) -> Iterator[Store]:
        """Here a failure of the database is an error that names its cause, not a warning."""
        store = Store(self.directory)
        faults += (BusyError,)
        with store.lock, closing(store):
            try:
                yield store
            except faults as error:
                state = f"cannot be used: {explain(error)}; nothing is lost"
                if store.own.is_damaged(error):
                    state = f"is corrupt: {error}; move it away, or remove it with `cache clear`"
                raise CacheError(f"the cache at {self.directory} {state}") from None

    def _describe(self, path: Path) -> TableInfo:
        try:
            with Table(self._tables.open(path)) as table:
                info = TableInfo(
                    path=str(path),
                    bytes=table.bytes,
                    pool=table.pool.text,
                    total=table.total,
                    rule=str(table.rule),
                )
                if table.has_lengths:
                    info["lengths"] = True
                return info
        except TableError as error:
            return {"path": str(path), "error": str(error)}


def _standard_case(key: bytes, value: bytes) -> tuple[int, int] | None:
    """n and total, if the record answers an opening of the standard game."""
    match = re.fullmatch(rb"reach ([0-9]+) ([0-9]+) 0x0", key)
    if not match:
        return None
    n, total = map(int, match.groups())
    verdicts = records.by_move(records.decode(key, value) or {})
    return (n, total) if any(verdicts.values()) or len(verdicts) == n else None


def _known_totals(n: int, stored: set[int]) -> int:
    pool = Pool(n)
    totals = range(1, pool.sum + 1)
    return sum(
        total in stored or bool(closed_form(Question(Game(pool, Rule.REACH, total))))
        for total in totals
    )


def _agrees(key: bytes, position: Position, record: Record, engine: str) -> bool | None:
    """Solve what a record says again. None if the time ran out before any difference showed."""
    game, _, move_limit = position
    used = tuple((Counter(game.pool.numbers) - Counter(position.numbers)).elements())
    if isinstance(record, Length):
        has_all_moves = record.plies.keys() >= position.moves
        miss = Miss(Question(game, used, has_all_moves, length=True), position)
    else:
        # Only the recorded moves need solving, so the others are passed off as known losses.
        others = dict.fromkeys(position.moves - record.keys(), False)
        miss = Miss(Question(game, used, all_moves=True, move_limit=move_limit), position, others)
    fresh = Collector()
    with closing(Machine(Settings.of(engine, jobs=1))) as machine, Lease(machine) as lease:
        answer = compute(miss, (), lease, fresh, Call().within(SECONDS_PER_SOLVE))
    if records.contradict(fresh.records.get(key, {}), record):
        return False
    return None if answer.outcome is Outcome.UNKNOWN else True
