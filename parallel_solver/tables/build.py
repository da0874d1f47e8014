"""Solves every position of a game with `blocks`, and copies each block out as it is finished.

For a table with lengths, the game is first solved under each move limit. See lengths.py.
"""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from parallel_solver.engines import costs
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.blocks import MAX_NUMBERS, Blocks, live_blocks
from parallel_solver.engines.blocks.memo import BlockMemo, Schedule
from parallel_solver.engines.engine import Check, Memo, Place, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game, MoveLimit
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.split import with_ticks
from parallel_solver.settings import Settings
from parallel_solver.system.files import read_at
from parallel_solver.system.memory import Region
from parallel_solver.tables import lengths
from parallel_solver.tables.format import Lengths, TableLayout
from parallel_solver.tables.storage import InMemory, new_file, write_block

Pass = Callable[[MoveLimit | None, Memo, Check, int], None]  # a task, given its move limit


@lru_cache(maxsize=64)
def cost(game: Game, settings: Settings) -> tuple[float, int]:
    """About how many seconds and bytes a table in memory takes, whatever the budget."""
    plan = _plan(game, settings, partial(min, sys.maxsize))
    size = plan.layout.blocks << plan.layout.low >> 3
    return costs.PER_TABLE + plan.seconds + size * costs.PER_COPIED_BYTE, size


def in_memory(game: Game, length: bool, lease: Lease, call: Call) -> InMemory:
    """Raises LimitError. The memory must outlive the solver, so no workers share it or help."""
    stored = _lengths(game, length)
    if game.total > game.pool.sum:
        return InMemory(_draw(game, stored), b"")
    settings = lease.machine.settings
    budget = lease.machine.budget
    _, size = cost(game, settings)
    size *= 1 + (stored.planes if stored else 0)
    room = budget.allowance()(2 * size + (1 << 20))
    if room <= size:
        raise LimitError(
            f"the table needs {format_bytes(size)} of memory, and the budget leaves "
            f"{format_bytes(room)}; a table that is kept in a file may be larger"
        )
    plan = _plan(game, settings, partial(min, room - size))._replace(place=Place.ONE_PROCESS)
    layout = _layout(plan, stored)
    with budget.reserve(size, call):
        try:
            data = Region.allocate(layout.data_bytes + 1).view(layout.data_bytes)
        except OSError as error:
            raise LimitError(f"the system refused memory for the table: {error}") from None
        _run(plan, layout, partial(_into_memory, layout, data), lease, call)
    return InMemory(layout, data)


def in_file(game: Game, length: bool, path: Path, lease: Lease, call: Call) -> None:
    """Raises LimitError. Each worker writes its blocks, so the table need not fit into memory."""
    stored = _lengths(game, length)
    if game.total > game.pool.sum:
        with new_file(path, _draw(game, stored)):
            return
    plan = _plan(game, lease.machine.settings, lease.machine.budget.allowance())
    layout = _layout(plan, stored)
    with new_file(path, layout) as draft:
        _run(plan, layout, partial(_into_file, layout, draft.path), lease, call)


def _plan(game: Game, settings: Settings, allowance: Callable[[int], int]) -> Plan[Schedule]:
    _check_size(game)
    resources = Resources(
        settings.kernel, allowance, all_moves=True, block_numbers=settings.block_numbers
    )
    # Blocks are copied out only as they are solved, so a memo that has some already is of no use.
    return Blocks().plan(Position(game), resources)._replace(reusable=False)


def _run(plan: Plan[Schedule], layout: TableLayout, work: Pass, lease: Lease, call: Call) -> None:
    """Solve the game under each move limit, and last of all without one. Raises OutOfTimeError."""

    def tick(done: int) -> None:
        label = f"pass {number} of {len(passes)}" if layout.lengths else "the whole table"
        call.display.show(lease.progress(), label)

    passes = [*lengths.move_limits(layout), None]
    for number, move_limit in enumerate(passes, 1):  # noqa: B007 (tick reads the number)
        # A move limit only makes more blocks dead, so the same schedule serves.
        lease.open(Attempt(plan.under(move_limit)), call)
        tasks = range(lease.workers or 1)  # in each, a process solves whichever blocks it can claim
        results = lease.run(partial(work, move_limit), tasks, call)
        done = list(with_ticks(results, plan.seconds, tick))
        if len(done) < len(tasks):
            raise OutOfTimeError


def _check_size(game: Game) -> None:
    if game.pool.size > MAX_NUMBERS:
        raise LimitError(f"a table takes up to {MAX_NUMBERS} numbers, not {game.pool.size:,}")


def _lengths(game: Game, wanted: bool) -> Lengths | None:
    _check_size(game)
    return lengths.lengths_of(game) if wanted else None


def _draw(game: Game, stored: Lengths | None) -> TableLayout:
    """Nobody loses a game whose total is out of reach, so its table has no blocks."""
    return TableLayout(game, 1, [], stored)


def _layout(plan: Plan[Schedule], stored: Lengths | None) -> TableLayout:
    return TableLayout(plan.position.game, plan.layout.low, sorted(live_blocks(plan)), stored)


def _into_memory(
    layout: TableLayout,
    data: memoryview,
    move_limit: MoveLimit | None,
    memo: Memo,
    check: Check,
    task: int,
) -> None:
    def take(block: int, lost: memoryview) -> None:
        if move_limit:
            lengths.mark(layout, move_limit, block, lost, data[layout.planes_of(block)])
        else:
            data[layout.offsets[block] : layout.offsets[block] + len(lost)] = lost

    assert isinstance(memo, BlockMemo)
    memo.solve_every_block(take, check)


def _into_file(
    layout: TableLayout,
    path: str,
    move_limit: MoveLimit | None,
    memo: Memo,
    check: Check,
    task: int,
) -> None:
    """Only the last pass writes checksums."""

    def take(block: int, lost: memoryview) -> None:
        start = len(layout.head) + layout.planes_of(block).start
        planes = bytearray(read_at(earlier.fileno(), start, layout.stride - layout.block_bytes))
        if move_limit:
            lengths.mark(layout, move_limit, block, lost, memoryview(planes))
            file.seek(start)
            file.write(planes)
        else:
            write_block(file, layout, block, b"".join([lost, planes]) if planes else lost)

    assert isinstance(memo, BlockMemo)
    with open(path, "r+b") as file, open(path, "rb") as earlier:
        memo.solve_every_block(take, check)
