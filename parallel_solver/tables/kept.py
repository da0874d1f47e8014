"""The tables that are kept as files in a cache folder."""

import os
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path

from parallel_solver.errors import CacheWarning, TableError
from parallel_solver.game.question import Game
from parallel_solver.system.files import remove_abandoned
from parallel_solver.tables.storage import InFile

FOLDER = "tables-v1"  # for tables with lengths too
LONGEST_NAME = 150
MOST_OPEN = 16


class KeptTables:
    """The files in the cache folder. Other processes may add, replace or remove one at any time."""

    def __init__(self, directory: Path, memory: int | None = None) -> None:
        """`memory` is as for `InFile`."""
        self.folder = directory / FOLDER
        self._memory = memory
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
            try:
                storage = self.open(self.path(game))
            except TableError as error:
                self._open[game] = version, None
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
