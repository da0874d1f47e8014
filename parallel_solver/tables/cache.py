"""A solver's tables: those that it holds in memory, and those that are kept in its cache."""

import logging
import os
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from parallel_solver.engines import costs
from parallel_solver.errors import CacheWarning, InputError, LimitError, TableError
from parallel_solver.game.question import Game
from parallel_solver.game.result import Answer, Miss, Outcome
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.lease import Lease, Machine
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.stopping import OutOfTimeError, StopCondition
from parallel_solver.system.files import remove_abandoned
from parallel_solver.tables import build
from parallel_solver.tables.lengths import wins_within_limit
from parallel_solver.tables.storage import InFile, InMemory, Storage
from parallel_solver.tables.table import Table, read_wins

FOLDER = "tables-v1"  # for tables with lengths too
LONGEST_NAME = 150
MOST_OPEN = 16
OLDER_BYTES = 1 << 30  # the most that is held beside the newest table
MOST_GAMES = 1024  # of which tables are held, or time is counted

log = logging.getLogger(__name__)


class TableCache:
    """Finds and builds tables. Threads may share it."""

    def __init__(self, machine: Machine, directory: Path | None) -> None:
        self._machine, self._settings, self._budget = machine, machine.settings, machine.budget
        # The pages of files may take half of a budget: all for a user's table, or else in shares.
        self._file_bytes = (self._settings.memory or sys.maxsize) // 2
        self._kept = KeptTables(directory, self._file_bytes // MOST_OPEN + 1) if directory else None
        self._spent: dict[Game, float] = {}  # seconds, on each game's mid-game positions

    def read(self, misses: list[Miss]) -> list[Answer | Miss]:
        """For each miss, the answer if a table has it, and otherwise the miss."""
        kept = self._kept.among(miss.position.game for miss in misses) if self._kept else {}
        if not kept and not self._budget.has_held:
            return list(misses)
        return [self._read(miss, kept) for miss in misses]

    def add_time(self, miss: Miss, seconds: float) -> None:
        """Count the time that a miss took, if a table would have answered it."""
        game, mask, _ = miss.position
        if mask and not miss.question.length:
            if len(self._spent) >= MOST_GAMES and game not in self._spent:
                self._spent.clear()
            self._spent[game] = self._spent.get(game, 0) + seconds

    def build_where_cheaper(
        self, misses: list[Miss], stop: StopCondition, display: Display | None
    ) -> list[Answer | Miss]:
        """Build a game's table if the time spent on that game, plus the estimate for its misses,
        reaches the table's cost. Returns the same as read()."""
        found: list[Answer | Miss] = list(misses)
        for game, places in self.cheaper_as_tables(misses, stop).items():
            self._spent.pop(game, None)
            log.info("building the table of the %s: it is cheaper than its positions", game)
            try:
                self._make_room(game)
                with Lease(self._machine, stop, self._settings.timeout, display) as lease:
                    table = self._hold(game, False, lease)
            except (LimitError, OutOfTimeError) as limit:
                log.info("not holding the table of the %s: %s", game, limit)
                continue
            for at in places:
                found[at] = _answer(table, misses[at])
        return found

    def cheaper_as_tables(self, misses: list[Miss], stop: StopCondition) -> dict[Game, list[int]]:
        """The games whose table is cheaper than their misses, each with the places of those."""
        places = defaultdict[Game, list[int]](list)
        for at, (question, position, *_) in enumerate(misses):
            if position.mask and not (position.move_limit or question.length):
                places[position.game].append(at)
        return {
            game: of_game
            for game, of_game in places.items()
            if self._is_cheaper(game, {misses[at].position.mask for at in of_game}, stop)
        }

    def table(
        self,
        game: Game,
        length: bool,
        keep: bool,
        out: Path | None,
        stop: StopCondition,
        display: Display | None,
    ) -> Table:
        """The game's table: in the cache if `keep`, else in the file `out`, else in memory.
        Nothing is solved if there is such a table already."""
        if game.rule.reuses:
            raise InputError(
                f"there are no tables under {game.rule}: its totals are quick to solve"
            )
        timeout = self._settings.timeout
        with Lease(self._machine, stop.within(timeout), timeout, display) as lease:
            try:
                return self._table(game, length, keep, out, lease)
            except OutOfTimeError:
                waited = ", part of which it waited for other threads" if lease.waited else ""
                raise LimitError(
                    f"the table was not finished within {timeout:g} s{waited}"
                ) from None

    def close(self) -> None:
        """Close the kept tables."""
        if self._kept:
            self._kept.close()

    def _table(self, game: Game, length: bool, keep: bool, out: Path | None, lease: Lease) -> Table:
        table = self._existing(game, length)
        if not table and self._settings.cached_only:
            raise LimitError("there is no such table yet, and solving was not asked for")
        if not table and game.total <= game.pool.sum:
            lease.wait_for_lock(build.cost(game, self._settings)[0])
            table = self._existing(game, length)  # the thread before this one may have made it
        if keep and not (table and table.path):
            table = self._write(game, length, table, self._kept_path(game), lease)
        if out:
            return self._write(game, length, table, out, lease)
        if table:
            return table
        self._budget.drop_held()
        return Table(self._hold(game, length, lease))

    def _read(self, miss: Miss, kept: dict[Game, InFile]) -> Answer | Miss:
        game, _, move_limit = miss.position
        for table in self._budget.held(game), kept.get(game) if kept else None:
            if table and table.layout.serves(move_limit is not None):
                break
        else:
            return miss
        try:
            return _answer(table, miss)
        except TableError as error:
            assert self._kept
            self._kept.reject(game, error)
            del kept[game]
            return miss

    def _is_cheaper(self, game: Game, masks: set[int], stop: StopCondition) -> bool:
        """A position with k numbers used costs about 2^-k of its game's table."""
        outside_kernel = self._spent.get(game, 0) + len(masks) * costs.PER_SOLVE
        if outside_kernel < costs.PER_TABLE:
            return False
        try:
            seconds, size = build.cost(game, self._settings)
        except LimitError:
            return False
        in_kernel = seconds * sum(0.5 ** mask.bit_count() for mask in masks)
        time_allowed = stop.within(self._settings.timeout).seconds_left
        is_quicker = seconds <= min(outside_kernel + in_kernel, time_allowed)
        return is_quicker and self._budget.fits(2 * size - self._budget.held_bytes)

    def _make_room(self, game: Game) -> None:
        """Held tables may take half of the budget, which leaves the rest for solving."""
        _, size = build.cost(game, self._settings)
        for older_bytes in OLDER_BYTES, 0:
            self._budget.drop_held(older_bytes, MOST_GAMES)
            if self._budget.fits(2 * size + self._budget.held_bytes):
                return
        raise LimitError(f"{format_bytes(size)} is more than half of the memory budget")

    def _hold(self, game: Game, length: bool, lease: Lease) -> InMemory:
        storage = build.in_memory(game, length, lease)
        self._budget.hold(game, storage, storage.layout.data_bytes)
        return storage

    def _existing(self, game: Game, length: bool) -> Table | None:
        kept = self._kept.find(game) if self._kept else None
        if self._kept and kept and kept.layout.serves(length):
            try:
                table = Table(InFile(kept.path, memory=self._file_bytes), length)
                table.verify()
                return table
            except TableError as error:
                self._kept.reject(game, error)
        held = self._budget.held(game)
        return Table(held, length) if held and held.layout.serves(length) else None

    def _kept_path(self, game: Game) -> Path:
        if not self._kept:
            raise InputError("a table cannot be kept without a cache; write it to a file instead")
        try:
            self._kept.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise TableError(
                f"cannot keep a table in {self._kept.folder}: {error.strerror}"
            ) from None
        self._kept.close()  # Windows does not replace a file that is open
        return self._kept.path(game)

    def _write(
        self, game: Game, length: bool, table: Table | None, path: Path, lease: Lease
    ) -> Table:
        if table:
            table.save(path)
        else:
            self._budget.drop_held()
            build.in_file(game, length, path, lease)
        try:
            return Table(InFile(path.expanduser(), memory=self._file_bytes))
        except TableError:
            if path.expanduser().exists():
                raise
        # It was cleared as soon as it was there.
        return self._write(game, length, table, path, lease)


def _answer(table: Storage, miss: Miss) -> Answer:
    wins = read_wins(table, miss.position.mask, miss.question.remaining)
    if miss.position.move_limit:
        wins = tuple(wins_within_limit(table, miss.position, wins))
    return Answer(Outcome.WIN if wins else Outcome.LOSS, wins, "table")


class KeptTables:
    """The files in the cache folder. Other processes may add, replace or remove one at any time."""

    def __init__(self, directory: Path, memory: int | None = None) -> None:
        """`memory` limits the pages of each open file."""
        self.folder, self._memory = directory / FOLDER, memory
        self._open: dict[Game, tuple[tuple[int, int], InFile | None]] = {}  # None: it is damaged

    def path(self, game: Game) -> Path:
        """Where a game's table belongs."""
        return self.folder / _name(game)

    def among(self, games: Iterable[Game]) -> dict[Game, InFile]:
        """The usable tables of these games. It looks into the folder only once."""
        try:
            names = set(os.listdir(self.folder))
        except OSError:
            names = set()
        if not names:
            self.close()
            return {}
        return {g: kept for g in set(games) if _name(g) in names and (kept := self.find(g))}

    def paths(self) -> list[Path]:
        """Every table file."""
        return sorted(self.folder.glob("*.table"))

    def find(self, game: Game) -> InFile | None:
        """The game's table, if there is a usable one."""
        try:
            status = os.stat(self.path(game))
        except OSError:
            self._open.pop(game, None)
            return None
        version = status.st_ino, status.st_mtime_ns
        known, storage = self._open.get(game, (None, None))
        if known != version:
            if len(self._open) >= MOST_OPEN:
                self._open.clear()
            self._open[game] = version, None
            try:
                storage = self.open(self.path(game))
            except TableError as error:
                self.reject(game, error)
                return None
            self._open[game] = version, storage
        return storage

    def open(self, path: Path) -> InFile:
        """Open one of the files. Raises TableError if it is not the table that its name says."""
        storage = InFile(path, memory=self._memory)
        if _name(game := storage.layout.game) != path.name:
            raise TableError(
                f"cannot use the table {path}: it is of the {game}, and must be named {_name(game)}"
            )
        return storage

    def reject(self, game: Game, error: TableError) -> None:
        """Warn, and leave the game's table alone until its file changes."""
        self._open[game] = self._open.get(game, ((0, 0), None))[0], None
        if self.path(game).exists():  # else it was only cleared
            warnings.warn(f"{error}; solving without it", CacheWarning, stacklevel=2)

    def remove_all(self) -> None:
        """Remove every table. The folder stays, as another process may be writing into it."""
        remove_abandoned(self.folder)
        for path in self.paths():
            path.unlink(missing_ok=True)

    def close(self) -> None:
        """Let go of the files."""
        self._open.clear()


def _name(game: Game) -> str:
    pool = game.pool.text
    if len(pool) > LONGEST_NAME:
        pool = f"{pool[: LONGEST_NAME // 2]}~{zlib.crc32(pool.encode()):08x}"
    return f"{game.rule}_{pool}_{game.total}.table"
