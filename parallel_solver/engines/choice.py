"""Chooses the engine for a position, as a list of plans to try in turn."""

from typing import NamedTuple

from parallel_solver.engines import reference, search
from parallel_solver.engines.blocks import memo as blocks
from parallel_solver.engines.blocks import sizing
from parallel_solver.engines.memo import Grant, Memo, Memory, Plan
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes
from parallel_solver.settings import Settings

FALLBACK_SECONDS = 60.0
NEGLIGIBLE_SECONDS = 0.085
SEARCH_LUCK = 100  # how much faster than its guess a search may well be
SEARCH_SHARE = 0.6  # of the time for blocks, which a winning first move often halves


class Estimate(NamedTuple):
    """What a position will roughly cost on one core."""

    seconds: float
    size: int
    shared: bool  # its table answers the smaller pools as well


def choose(
    position: Position, settings: Settings, kernel: str, grant: Grant, jobs: int
) -> list[Plan]:
    """The plans for a position. All but the last give up after a while."""
    if settings.engine == "reference":
        return [reference.plan(position, kernel, grant, jobs)]
    if settings.engine == "search":
        return [*search.plans(position, kernel, grant)]
    table = sizing.table(position, kernel, settings.block_numbers)
    fitted = sizing.fit(table, grant, jobs)
    if fitted:
        return [*_gamble(fitted, grant), fitted] if settings.engine == "auto" else [fitted]
    notice = _too_big(table, grant)
    if settings.engine == "blocks":
        raise LimitError(notice)
    quick, full = search.plans(position, kernel, grant)
    patience = FALLBACK_SECONDS if settings.timeout is None else None
    return [quick._replace(notice=notice), full._replace(notice=notice, patience=patience)]


def _gamble(table: Plan, grant: Grant) -> list[Plan]:
    """The time for blocks can be foreseen, and that for search cannot. Where search has a
    chance, it gets about as long as blocks is likely to take, to stay near twice the better."""
    position, kernel = table.position, table.kernel
    if table.seconds < NEGLIGIBLE_SECONDS:
        return []
    if search.seconds(position, kernel) > table.seconds * SEARCH_LUCK:
        return []
    quick, full = search.plans(position, kernel, grant)
    patience = max(table.seconds * SEARCH_SHARE, NEGLIGIBLE_SECONDS)
    if patience < 2 * search.QUICK_SECONDS:
        return [quick._replace(patience=patience)]
    return [quick, full._replace(seconds=patience, patience=patience - search.QUICK_SECONDS)]


def estimate(position: Position, settings: Settings, kernel: str, grant: Grant) -> Estimate:
    """What choose() would lead to, worked out quickly enough for a whole sweep."""
    seconds, size, shared = search.seconds(position, kernel), search.LARGEST_MEMO, False
    if settings.engine == "reference":
        plan = reference.plan(position, kernel, grant, 1)
        seconds, size = plan.seconds, plan.entries * reference.BYTES_PER_ENTRY
    elif settings.engine != "search":
        table = sizing.table(position, kernel, settings.block_numbers)
        needed = table.size if grant(table.size) == table.size else sizing.least_size(table)
        if grant(needed) < needed or table.zeroed > sizing.MAX_BLOCKS:
            limit = settings.timeout or FALLBACK_SECONDS
            seconds = min(seconds, limit) if settings.engine == "auto" else 0
        elif settings.engine == "blocks" or table.seconds < max(seconds, NEGLIGIBLE_SECONDS):
            seconds, size, shared = table.seconds, needed, needed == table.size
    if size == search.LARGEST_MEMO and seconds < search.QUICK_SECONDS:
        size = search.QUICK_MEMO
    return Estimate(min(seconds, settings.timeout or seconds), grant(size), shared)


def open_memo(plan: Plan, memory: Memory) -> Memo:
    """The memo that a plan describes, over memory that may already hold some of its work."""
    if plan.engine == "blocks":
        return (blocks.Ring if plan.slots else blocks.Table)(plan, memory)
    return (search.Search if plan.engine == "search" else reference.Reference)(plan, memory)


def _too_big(table: Plan, grant: Grant) -> str:
    needed, room = sizing.least_size(table), grant(table.size)
    if room >= needed and table.zeroed > sizing.MAX_BLOCKS:
        return f"blocks would need {table.zeroed:,} blocks, and its limit is {sizing.MAX_BLOCKS:,}"
    return (
        f"blocks would need about {format_bytes(needed)} of memory for its table, "
        f"and the budget leaves {format_bytes(room)}"
    )
