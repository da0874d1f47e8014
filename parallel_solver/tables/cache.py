"""A solver's tables: those that it holds in memory, and those that are kept in its cache."""

import logging
import threading
from collections import defaultdict
from pathlib import Path

from parallel_solver.engines import costs
from parallel_solver.engines.engine import AUTO
from parallel_solver.errors import InputError, LimitError, TableError
from parallel_solver.game.question import Game
from parallel_solver.game.result import Answer, Miss, Outcome
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.machine import Machine
from parallel_solver.tables import build
from parallel_solver.tables.kept import KeptTables
from parallel_solver.tables.lengths import wins_within_limit
from parallel_solver.tables.storage import InFile, InMemory, Storage
from parallel_solver.tables.table import Table, read_wins

OLDER_BYTES = 1 << 30  # the most that is held beside the newest table
MOST_GAMES = 1024  # of which tables are held, or time is counted

log = logging.getLogger(__name__)


class HeldTables:
    """The tables that a solver has only in memory. The budget drops them when memory is short."""

    def __init__(self) -> None:
        self.size = 0  # bytes
        self._tables: dict[Game, InMemory] = {}  # the oldest first
        self._lock = threading.RLock()

    def __bool__(self) -> bool:
        return bool(self._tables)

    def get(self, game: Game) -> InMemory | None:
        """The game's table, if it is held."""
        return self._tables.get(game)

    def add(self, table: InMemory) -> None:
        """Hold a table, in place of any other of its game."""
        with self._lock:
            self._tables[table.layout.game] = table
            self.size = sum(held.layout.data_bytes for held in self._tables.values())

    def drop(self, keep_bytes: int = -1) -> None:
        """Drop all tables, or else the oldest, until the rest take no more than `keep_bytes`."""
        with self._lock:
            while self._tables and (self.size > keep_bytes or len(self._tables) > MOST_GAMES):
                oldest = self._tables.pop(next(iter(self._tables)))
                self.size -= oldest.layout.data_bytes


class TableCache:
    """Finds and builds tables. Threads may share it."""

    def __init__(self, machine: Machine, directory: Path | None) -> None:
        self._machine = machine
        self._settings = machine.settings
        self.held = HeldTables()
        machine.budget.reclaimable.append(self.held)
        # The pages of all files together may take half of the user's budget.
        self._page_bytes = self._settings.memory and self._settings.memory // 2
        self._kept = KeptTables(directory, self._page_bytes) if directory else None
        self._spent: dict[Game, float] = {}  # seconds, on each game's mid-game positions

    def read(self, misses: list[Miss]) -> list[Answer | Miss]:
        """For each miss, the answer if a table has it, and otherwise the miss."""
        kept = self._kept.among(miss.position.game for miss in misses) if self._kept else {}
        if not kept and not self.held:
            return list(misses)
        return [self._read(miss, kept) for miss in misses]

    def add_time(self, miss: Miss, seconds: float) -> None:
        """Count the time that a miss took, if a table would have answered it."""
        game, mask, _ = miss.position
        if mask and not miss.question.length:
            if len(self._spent) >= MOST_GAMES and game not in self._spent:
                self._spent.clear()
            self._spent[game] = self._spent.get(game, 0) + seconds

    def build_where_cheaper(self, misses: list[Miss], call: Call) -> list[Answer | Miss]:
        """Build and hold the tables of `cheaper_as_tables`. Returns the same as `read`."""
        found: list[Answer | Miss] = list(misses)
        for game, places in self.cheaper_as_tables(misses, call).items():
            self._spent.pop(game, None)
            log.info("building the table of the %s: it is cheaper than its positions", game)
            try:
                self._make_room(game)
                with Lease(self._machine) as lease:
                    table = self._hold(game, False, lease, call.for_one_case())
            except (LimitError, OutOfTimeError) as limit:
                log.info("not holding the table of the %s: %s", game, limit)
                continue
            for at in places:
                found[at] = _answer(table, misses[at])
        return found

    def cheaper_as_tables(self, misses: list[Miss], call: Call) -> dict[Game, list[int]]:
        """The games whose table should be built, each with the places of its misses in the list.

        A table pays once it costs no more than those misses, together with the game's positions
        that were solved one by one before. A named engine gets none.
        """
        if self._settings.engine != AUTO:
            return {}
        places = defaultdict[Game, list[int]](list)
        for at, (question, position, *_) in enumerate(misses):
            if position.mask and not (position.move_limit or question.length):
                places[position.game].append(at)
        return {
            game: of_game
            for game, of_game in places.items()
            if self._is_cheaper(game, {misses[at].position.mask for at in of_game}, call)
        }

    def table(self, game: Game, length: bool, keep: bool, out: Path | None, call: Call) -> Table:
        """The game's table: in the cache if `keep`, else in the file `out`, else in memory.
        Nothing is solved if there is such a table already."""
        if game.rule.reuses:
            raise InputError(
                f"there are no tables under {game.rule}: its totals are quick to solve"
            )
        with Lease(self._machine) as lease:
            try:
                return self._table(game, length, keep, out, lease, call)
            except OutOfTimeError:
                waited = ", part of which it waited for other threads" if call.waited else ""
                raise LimitError(
                    f"the table was not finished within {call.timeout:g} s{waited}"
                ) from None

    def close(self) -> None:
        """Drop the held tables, and close the kept ones."""
        self.held.drop()
        if self._kept:
            self._kept.close()

    def _table(
        self, game: Game, length: bool, keep: bool, out: Path | None, lease: Lease, call: Call
    ) -> Table:
        table = self._existing(game, length)
        if not table and self._settings.cached_only:
            raise LimitError("there is no such table yet, and solving was not asked for")
        if not table and game.total <= game.pool.sum:
            seconds, _ = build.cost(game, self._settings)
            lease.wait_for_turn(seconds, call)
            table = self._existing(game, length)  # the thread before this one may have made it
        if not table:
            self.held.drop()  # a table that the user asks for may take the whole budget
        if keep and not (table and table.path):
            table = self._write(game, length, table, self._kept_path(game), lease, call)
        if out:
            return self._write(game, length, table, out, lease, call)
        return table or Table(self._hold(game, length, lease, call))

    def _read(self, miss: Miss, kept: dict[Game, InFile]) -> Answer | Miss:
        if miss.question.length:  # its steps are read instead
            return miss
        game, _, move_limit = miss.position
        for table in self.held.get(game), kept.get(game):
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

    def _is_cheaper(self, game: Game, masks: set[int], call: Call) -> bool:
        """A position with k numbers used costs about 2^-k of its game's table."""
        outside_kernel = self._spent.get(game, 0) + len(masks) * costs.PER_SOLVE
        if outside_kernel < costs.PER_TABLE:
            return False
        try:
            seconds, size = build.cost(game, self._settings)
        except LimitError:
            return False
        in_kernel = seconds * sum(0.5 ** mask.bit_count() for mask in masks)
        time_allowed = call.for_one_case().seconds_left
        is_quicker = seconds <= min(outside_kernel + in_kernel, time_allowed)
        return is_quicker and self._machine.budget.fits(2 * size)

    def _make_room(self, game: Game) -> None:
        """Held tables may take half of the budget, which leaves the rest for solving."""
        _, size = build.cost(game, self._settings)
        for older_bytes in OLDER_BYTES, 0:
            self.held.drop(keep_bytes=older_bytes)
            if self._machine.budget.fits(2 * (size + self.held.size)):
                return
        raise LimitError(f"{format_bytes(size)} is more than half of the memory budget")

    def _hold(self, game: Game, length: bool, lease: Lease, call: Call) -> InMemory:
        table = build.in_memory(game, length, lease, call)
        self.held.add(table)
        return table

    def _existing(self, game: Game, length: bool) -> Table | None:
        kept = self._kept.find(game) if self._kept else None
        if self._kept and kept and kept.layout.serves(length):
            try:
                table = Table(InFile(kept.path, memory=self._page_bytes), length)
                table.verify()
                return table
            except TableError as error:
                self._kept.reject(game, error)
        held = self.held.get(game)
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
        self, game: Game, length: bool, table: Table | None, path: Path, lease: Lease, call: Call
    ) -> Table:
        if table:
            table.save(path)
        else:
            build.in_file(game, length, path, lease, call)
        try:
            return Table(InFile(path, memory=self._page_bytes))
        except TableError:
            if path.exists():
                raise
        # It was cleared as soon as it was there.
        return self._write(game, length, table, path, lease, call)


def _answer(table: Storage, miss: Miss) -> Answer:
    wins = read_wins(table, miss.position.mask, miss.question.remaining)
    if miss.position.move_limit:
        wins = tuple(wins_within_limit(table, miss.position, wins))
    return Answer(Outcome.WIN if wins else Outcome.LOSS, wins, "table")
