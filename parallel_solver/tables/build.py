"""Solves every position of a game with `blocks`, and copies each block out as it is finished."""

import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path

from parallel_solver.engines import costs
from parallel_solver.engines.blocks import Blocks, live_blocks
from parallel_solver.engines.blocks.memo import BlockMemo, Schedule
from parallel_solver.engines.engine import Check, Memo, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.clock import OutOfTimeError
from parallel_solver.parallel.split import Split, Work
from parallel_solver.settings import Settings
from parallel_solver.system.memory import Region
from parallel_solver.tables.format import MAX_NUMBERS, TableLayout
from parallel_solver.tables.storage import InMemory, new_file, write_block


@lru_cache(maxsize=64)
def cost(game: Game, settings: Settings) -> tuple[float, int]:
    """About how many seconds and bytes a table in memory takes, whatever the budget."""
    plan = _plan(game, settings, partial(min, sys.maxsize))
    size = plan.layout.blocks << plan.layout.low >> 3
    return costs.PER_TABLE + plan.seconds + size * costs.PER_COPIED_BYTE, size


def in_memory(game: Game, split: Split) -> InMemory:
    """Raises LimitError. The memory must outlive the solver, so no workers share it or help."""
    if game.total > game.pool.sum:
        return InMemory(_draw(game), b"")
    settings, budget = split.machine.settings, split.machine.budget
    _, size = cost(game, settings)
    room = budget.for_planning()(2 * size + (1 << 20))
    if room <= size:
        raise LimitError(
            f"the table needs {format_bytes(size)} of memory, and the budget leaves "
            f"{format_bytes(room)}; a table that is kept in a file may be larger"
        )
    plan = _plan(game, settings, partial(min, room - size))._replace(splits=False)
    layout = _layout(game, plan)
    with budget.reserve(size, split.clock):
        try:
            data = Region.allocate(layout.data_bytes + 1).view(layout.data_bytes)
        except OSError as error:
            raise LimitError(f"the system refused memory for the table: {error}") from None
        _run(plan, split, partial(_copy_blocks, layout, data))
    return InMemory(layout, data)


def in_file(game: Game, path: Path, split: Split) -> None:
    """Raises LimitError. Each worker writes its blocks, so the table need not fit into memory."""
    if game.total > game.pool.sum:
        with new_file(path, _draw(game)):
            return
    plan = _plan(game, split.machine.settings, split.machine.budget.for_planning())
    layout = _layout(game, plan)
    with new_file(path, layout) as draft:
        _run(plan, split, partial(_write_blocks, layout, draft.path))


def _plan(game: Game, settings: Settings, afford: Callable[[int], int]) -> Plan[Schedule]:
    _check_size(game)
    resources = Resources(
        settings.kernel, afford, all_moves=True, block_numbers=settings.block_numbers
    )
    return Blocks().plan(Position(game), resources)


def _run(plan: Plan[Schedule], split: Split, work: Work[None]) -> None:
    """Each process gets one task, in which it solves whichever blocks it can claim."""
    split.start_case()
    with suppress(OutOfTimeError):
        split.open(plan)
        tasks = range(split.workers or 1)
        with closing(split.run(work, tasks, "the whole table")) as results:
            if sum(1 for _ in results) == len(tasks):
                return
    raise LimitError(f"the table was not finished within {split.timeout or 0:g} s")


def _check_size(game: Game) -> None:
    if game.pool.size > MAX_NUMBERS:
        raise LimitError(f"a table takes up to {MAX_NUMBERS} numbers, not {game.pool.size:,}")


def _draw(game: Game) -> TableLayout:
    """Nobody loses a game whose total is out of reach, so its table has no blocks."""
    _check_size(game)
    return TableLayout(game, 1, [])


def _layout(game: Game, plan: Plan[Schedule]) -> TableLayout:
    return TableLayout(game, plan.layout.low, sorted(live_blocks(plan)))


def _copy_blocks(
    layout: TableLayout, data: memoryview, memo: Memo, check: Check, task: int
) -> None:
    def copy(block: int, bits: memoryview) -> None:
        data[layout.offsets[block] : layout.offsets[block] + len(bits)] = bits

    assert isinstance(memo, BlockMemo)
    memo.solve_every_block(copy, check)


def _write_blocks(layout: TableLayout, path: str, memo: Memo, check: Check, task: int) -> None:
    assert isinstance(memo, BlockMemo)
    with open(path, "r+b") as file:
        memo.solve_every_block(partial(write_block, file, layout), check)
