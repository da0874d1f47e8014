"""A solver's tables: those that it holds in memory, and those that are kept in its cache.

A position with k numbers used costs about 2^-k of its game's table. So a table is built only
once the time spent on that game's positions, or about to be spent, has reached its cost.
"""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_solver.errors import InputError, LimitError, TableError
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Game, Question
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.runner import Runner
from parallel_solver.settings import Settings
from parallel_solver.tables.kept import KeptTables
from parallel_solver.tables.storage import InMemory
from parallel_solver.tables.table import Table, read_verdicts

if TYPE_CHECKING:
    from parallel_solver.tables.building import Builder

LEAST_SECONDS = 5e-4  # until a game has taken this long, its table is not considered
OLDER_BYTES = 1 << 30  # the most that is held beside the newest table
MOST_GAMES = 1024  # of which tables are held, or time is counted

log = logging.getLogger(__name__)


class Shelf:
    """Finds, builds and drops tables."""

    def __init__(self, settings: Settings, runner: Runner, directory: Path | None) -> None:
        self._settings, self._runner = settings, runner
        self._kept = KeptTables(directory) if directory else None
        self._held: dict[Game, InMemory] = {}  # the oldest first
        self._answers: dict[Game, int] = {}
        self._spent: dict[Game, float] = {}  # -inf: the table was tried, and hit a limit
        self._costs: dict[Game, tuple[float, int]] = {}

    def read(self, position: Position, remaining: int) -> Verdicts | None:
        """The verdict of every move, if a table has the position."""
        if position.deadline or position.rule.reuses or not (self._held or self._kept):
            return None
        game = position.game
        if held := self._held.get(game):
            return read_verdicts(held, position.mask, remaining)
        if self._kept and (kept := self._kept.find(game)):
            try:
                return read_verdicts(kept, position.mask, remaining)
            except TableError as error:
                self._kept.reject(game, error)
        return None

    def count_answer(self, game: Game) -> int:
        """Count an answer from a game's held table, and say how many it has given. 0 if the
        answer came from a kept table."""
        if game not in self._held:
            return 0
        self._answers[game] = count = self._answers.get(game, 0) + 1
        return count

    def charge(self, game: Game, seconds: float) -> None:
        """Count time that was spent on a mid-game position."""
        if len(self._spent) >= MOST_GAMES and game not in self._spent:
            self._spent.clear()
            self._costs.clear()
        self._spent[game] = self._spent.get(game, 0) + seconds

    def hold_if_cheaper(
        self,
        game: Game,
        clock: Clock,
        display: Display | None,
        ahead: float = 0,
        share: float = 0,
        needed: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Build the game's table if its positions cost more than that, and say whether it did.

        Positions still to come will take `ahead` seconds, and `share` of the table's own cost.
        `needed` is asked last, as it may be slow.
        """
        if game in self._held or (spent := self._spent.get(game, 0) + ahead) < LEAST_SECONDS:
            return False
        if self._settings.engine != "auto" or self._settings.cached_only:
            return False
        if game.rule.reuses or game.total > game.pool.sum or (self._kept and self._kept.find(game)):
            return False
        try:
            self.charge(game, 0)
            seconds, size = self._costs[game] = self._costs.get(game) or self._builder().cost(game)
            if spent + share * seconds < seconds or seconds > (self._settings.timeout or math.inf):
                return False
            if not needed():
                return False
            if not self._make_room(size):
                raise LimitError(f"{format_bytes(size)} is more than half of the memory budget")
            log.info("building the table of the %s, which is cheaper than its positions", game)
            self._hold(self._builder().in_memory(game, clock, display))
        except LimitError as limit:
            log.info("not holding the table of the %s: %s", game, limit)
            self._spent[game] = -math.inf
        return game in self._held

    def table(
        self, question: Question, keep: bool, out: Path | None, display: Display | None
    ) -> Table:
        """The table of the question's game: in the cache if `keep`, else in the file `out`, else
        in memory. Nothing is solved if there is a table already."""
        game = question.game
        if game.rule.reuses:
            raise InputError(
                f"there are no tables under {game.rule}: its totals are quick to solve"
            )
        with self._runner.lock:
            table = self._existing(game)
            if not table and self._settings.cached_only:
                raise LimitError("there is no such table yet, and solving was not asked for")
            if keep and not (table and table.path):
                table = self._write(game, table, self._kept_path(game), display)
            if out:
                return self._write(game, table, out, display)
            if table:
                return table
            self.drop_held()
            storage = self._builder().in_memory(game, Clock(), display)
            self._hold(storage)
            return Table(storage)

    def drop_held(self, keeping: int = 0) -> bool:
        """Drop the oldest held tables until they take at most `keeping` bytes. True if any went."""
        count = len(self._held)
        while self._held and (self._held_bytes() >= keeping or len(self._held) >= MOST_GAMES):
            game = next(iter(self._held))
            del self._held[game]
            self._spent.pop(game, None)
            self._answers.pop(game, None)
        self._runner.table_bytes = self._held_bytes()
        return len(self._held) < count

    def close(self) -> None:
        """Let go of all tables."""
        self.drop_held()
        if self._kept:
            self._kept.close()

    def _builder(self) -> "Builder":
        from parallel_solver.tables.building import Builder

        return Builder(self._settings, self._runner)

    def _held_bytes(self) -> int:
        return sum(storage.layout.data_bytes for storage in list(self._held.values()))

    def _hold(self, storage: InMemory) -> None:
        self._held[storage.layout.game] = storage
        self._runner.table_bytes = self._held_bytes()

    def _make_room(self, size: int) -> bool:
        """Held tables may take half of the budget, which leaves the rest for solving."""
        for keeping in OLDER_BYTES, 0:
            self.drop_held(keeping)
            wanted = 2 * size + self._held_bytes()
            if self._runner.budget().afford(wanted) == wanted:
                return True
        return False

    def _existing(self, game: Game) -> Table | None:
        if self._kept and (kept := self._kept.find(game)):
            try:
                table = Table.open(kept.path)
                table.verify()
                return table
            except TableError as error:
                self._kept.reject(game, error)
        return Table(self._held[game]) if game in self._held else None

    def _kept_path(self, game: Game) -> Path:
        if not self._kept:
            raise InputError("a table cannot be kept without a cache; write it to a file instead")
        try:
            self._kept.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise TableError(
                f"cannot keep a table in {self._kept.folder}: {error.strerror}"
            ) from None
        return Path(self._kept.path(game))

    def _write(self, game: Game, table: Table | None, path: Path, display: Display | None) -> Table:
        if table:
            table.save(path)
        else:
            self.drop_held()
            self._builder().in_file(game, path, Clock(), display)
        return Table.open(path)
