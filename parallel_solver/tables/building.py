"""Solves every position of a game with `blocks`, and copies each block out as it is finished."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from parallel_solver import system
from parallel_solver.engines.blocks import Blocks, live_blocks
from parallel_solver.engines.blocks.memo import BlockMemo
from parallel_solver.engines.engine import AnyPlan, Check, Memo, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.split import Split, Task
from parallel_solver.settings import Settings
from parallel_solver.tables.format import MAX_NUMBERS, TableLayout
from parallel_solver.tables.storage import InMemory
from parallel_solver.tables.writing import new_file, write_block

SECONDS_PER_TABLE = 3e-4
SECONDS_PER_BYTE = 4e-10  # to copy a block into fresh memory


class Builder:
    """Makes tables with a solver's workers and within its budget. Limits raise LimitError."""

    def __init__(self, settings: Settings, runner: Runner) -> None:
        self._settings, self._runner = settings, runner

    def cost(self, game: Game) -> tuple[float, int]:
        """About how many seconds and bytes a table in memory takes, whatever the budget."""
        plan = self._plan(game, sys.maxsize)
        size = plan.layout.blocks << plan.layout.low >> 3
        return SECONDS_PER_TABLE + plan.seconds + size * SECONDS_PER_BYTE, size

    def in_memory(self, game: Game, clock: Clock, display: Display | None) -> InMemory:
        """The memory must outlive the solver, so it is this process's own, and no workers help."""
        if game.total > game.pool.sum:
            return InMemory(_draw(game), b"")
        with self._runner.lock:
            _, size = self.cost(game)
            budget = self._runner.budget()
            room = budget.afford(2 * size + (1 << 20))
            if room <= size:
                raise LimitError(
                    f"the table needs {format_bytes(size)} of memory, and the budget leaves "
                    f"{format_bytes(room)}; a table that is kept in a file may be larger"
                )
            plan = self._plan(game, room - size)._replace(splits=False)
            layout = _layout(game, plan)
            try:
                data = system.Region.allocate(layout.data_bytes + 1).view(layout.data_bytes)
            except OSError as error:
                raise LimitError(f"the system refused memory for the table: {error}") from None
            with self._runner.split(plan) as split:
                self._run(split, partial(_copy_blocks, layout, data), clock, display)
        return InMemory(layout, data)

    def in_file(self, game: Game, path: Path, clock: Clock, display: Display | None) -> None:
        """Each worker writes the blocks that it solves, so the table need not fit into memory."""
        if game.total > game.pool.sum:
            with new_file(path, _draw(game)):
                return
        with self._runner.lock:
            plan = self._plan(game, None)
            layout = _layout(game, plan)
            with new_file(path, layout) as draft, self._runner.split(plan) as split:
                self._run(split, partial(_write_blocks, layout, draft.path), clock, display)

    def _plan(self, game: Game, room: int | None) -> AnyPlan:
        _check_size(game)
        afford = self._runner.budget().afford if room is None else partial(min, room)
        resources = Resources(
            self._settings.kernel,
            afford,
            all_moves=True,
            block_numbers=self._settings.block_numbers,
        )
        return Blocks().plan(Position(game), resources)

    def _run(self, split: Split, task: Task[None], clock: Clock, display: Display | None) -> None:
        tasks = dict.fromkeys(range(split.workers or 1), task)
        clock = clock.within(self._settings.timeout)
        with closing(split.run(tasks, clock, display, "the whole table")) as results:
            if sum(1 for _ in results) < len(tasks):
                raise LimitError(f"the table was not finished within {self._settings.timeout:g} s")


def _check_size(game: Game) -> None:
    if game.pool.size > MAX_NUMBERS:
        raise LimitError(f"a table takes up to {MAX_NUMBERS} numbers, not {game.pool.size:,}")


def _draw(game: Game) -> TableLayout:
    """Nobody loses a game whose total is out of reach, so its table has no blocks."""
    _check_size(game)
    return TableLayout(game, 1, [])


def _layout(game: Game, plan: AnyPlan) -> TableLayout:
    return TableLayout(game, plan.layout.low, sorted(live_blocks(plan)))


def _copy_blocks(layout: TableLayout, data: memoryview, memo: Memo, check: Check) -> None:
    def copy(block: int, bits: memoryview) -> None:
        data[layout.offsets[block] : layout.offsets[block] + len(bits)] = bits

    assert isinstance(memo, BlockMemo)
    memo.solve_every_block(copy, check)


def _write_blocks(layout: TableLayout, path: str, memo: Memo, check: Check) -> None:
    assert isinstance(memo, BlockMemo)
    with open(path, "r+b") as file:
        memo.solve_every_block(partial(write_block, file, layout), check)
