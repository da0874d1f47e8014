import itertools
import mmap
import random
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_solver import LimitError, Pool
from parallel_solver.engines.blocks.layout import (
    BlockOrder,
    bound_bandwidth,
    count_live,
    most_bandwidth,
)
from parallel_solver.engines.engine import MemoBuffer
from parallel_solver.engines.kernels.python import CLAIMED, DONE
from parallel_solver.game.position import Ending, Position
from parallel_solver.game.question import MoveLimit, make_question
from parallel_solver.parallel.call import OutOfTimeError
from tests.support import KERNELS, assert_known, move_values, needs_c, plan_of, positions, reference


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_workers_race_over_tiny_blocks(kernel, jobs, make_solver):
    solver = make_solver(kernel, block_numbers=3, engine="blocks", n_jobs=jobs)
    for all_moves in True, False:
        totals = range(60, 136, 13)
        assert_known((solver.solve(16, t, all_moves=all_moves) for t in totals), all_moves)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_level_by_level_in_a_tiny_budget(kernel, jobs, make_solver, monkeypatch):
    for module in "memory", "machine":  # so that 3 workers fit
        monkeypatch.setattr(f"parallel_solver.parallel.{module}.PROCESS_BYTES", 25_000)
    monkeypatch.setattr("parallel_solver.solver.SECONDS_FOR_DEPTH", (0, 0))
    n, memory = 21, 200_000
    solver = make_solver(kernel, engine="blocks", n_jobs=jobs, memory=memory, cache=True)
    assert plan_of(solver, n, 170).layout.slots > 0
    results = assert_known(solver.solve(n, t) for t in range(100, 231, 26))
    results += assert_known((solver.solve(n, t, all_moves=True) for t in range(113, 231, 26)), True)
    assert {result.source for result in results} == {"blocks"}
    # What a ring leaves in the cache must not come from slots that were used again.
    plain, checked = make_solver(KERNELS[0]), 0
    for move in range(1, 22):
        if (stored := solver.lookup(n, 165, [move], all_moves=True)) is not None:
            assert stored.winning_moves == plain.solve(n, 165, [move], all_moves=True).winning_moves
            checked += stored.source == "cache" and stored.outcome == "win"
    assert checked


@pytest.mark.parametrize("memory", [200_000, None], ids=["level by level", "depth first"])
def test_a_block_waits_for_a_child_that_another_worker_has_claimed(memory, make_solver):
    plan = plan_of(make_solver(engine="blocks", n_jobs=1, block_numbers=11, memory=memory), 21, 170)
    assert bool(plan.layout.slots) == bool(memory)

    def solved_blocks(claimed):
        view, checks = memoryview(mmap.mmap(-1, plan.size)), itertools.count()
        for index in claimed:
            view[index] = CLAIMED

        def check():
            if next(checks) > 3 * plan.layout.blocks:
                raise OutOfTimeError

        memo = plan.engine.open(plan, MemoBuffer(view, lambda *_: None, 2, check))
        with suppress(OutOfTimeError):
            memo.solve_every_block(lambda *_: None, check)
        return [index for index in range(plan.layout.blocks) if view[index] == DONE]

    *_, child, root = solved_blocks([])
    assert root not in solved_blocks([child])


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_variants_level_by_level(rule, make_solver, caplog):
    caplog.set_level("DEBUG", "parallel_solver")
    pool = random.Random(1).choices(range(1, 9), k=21)
    total = sum(pool) * 2 // 3
    options = {"rule": rule, "all_moves": True, "length": True}
    found = make_solver(engine="blocks", memory=220_000).solve(pool, total, **options)
    expected = make_solver(engine="search").solve(pool, total, **options)
    assert found.move_lengths == expected.move_lengths is not None
    assert "level by level" in caplog.text


def test_a_ring_keeps_light_children_that_hit_the_total_at_the_deadline(make_solver, caplog):
    caplog.set_level("DEBUG", "parallel_solver")
    pool = Pool.parse("1x3,2x4,3x4,4x5,5x2,6x4,7x2,8")
    solver = make_solver(memory="450K", n_jobs=1)
    found = solver.solve(pool, 13, rule="exact", all_moves=True, length=True)
    values = move_values(pool.numbers, 13, "exact")
    assert list(found.move_lengths) == [(move, *values[move]) for move in sorted(values)]
    assert "level by level" in caplog.text


@needs_c
def test_the_schedule_is_chosen_by_its_whole_cost(make_solver):
    solver = make_solver(engine="blocks")
    first_run, whole = plan_of(solver, 33, 420), plan_of(solver, 33, 420, case_count=100)
    assert (first_run.layout.slots > 0, whole.layout.slots) == (True, 0)
    assert first_run.size < 0.35 * whole.size
    # The early stop pays in a small table, in a short game, and in memory that is warm.
    assert not plan_of(solver, 26, 240).layout.slots
    assert not plan_of(solver, 48, 150).layout.slots
    list(solver.solve_many([(30, 340), *((12, total) for total in range(30, 60))]))
    assert not plan_of(solver, 30, 342).layout.slots


@pytest.mark.slow
@pytest.mark.skipif(not {"avx2", "avx512"} & set(KERNELS), reason="needs a kernel that streams")
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("memory", "schedule"), [("2G", "depth first"), ("400M", "level by level")]
)
def test_large_tables_are_streamed(memory, schedule, jobs, make_solver, caplog, monkeypatch):
    expected = make_solver("portable").solve(32, 397, all_moves=True).winning_moves
    monkeypatch.setattr("parallel_solver.engines.costs.PER_FRESH_BYTE", 0)  # prefer the whole table
    caplog.set_level("INFO", "parallel_solver")
    solver = make_solver(engine="blocks", memory=memory, n_jobs=jobs)
    found = solver.solve(32, 397, all_moves=True).winning_moves
    assert found == expected != ()
    assert re.search(f"{schedule}.*streaming", caplog.text)


def test_a_budget_that_is_too_small_is_refused(make_solver):
    with pytest.raises(LimitError, match="would need about"):
        plan_of(make_solver(engine="blocks", memory="16M"), 30, 340)


@settings(max_examples=400)
@given(
    positions(most=12, rules=["reach", "exact", "misere"]),
    st.none() | st.builds(MoveLimit, st.integers(1, 5), st.booleans()),
)
def test_live_blocks_are_counted_and_ordered(position, move_limit):
    pool, total, used, rule = position
    if sum(pool) < total:
        return
    at = Position.of(make_question(pool, total, used, rule))._replace(move_limit=move_limit)
    layout = BlockOrder(at.numbers, at.ending(), 1, by_level=True)
    assert len(layout.blocks) <= count_live(at.numbers, at.ending(), 1)
    assert min(gaps(layout), default=1) > 0
    assert max(gaps(layout), default=0) <= bound_bandwidth(at.numbers, at.ending(), 1)


def gaps(layout):
    """The distance between each block and each of its children."""
    return [
        index - layout.index[block ^ 1 << bit]
        for block, index in layout.index.items()
        for bit in range(block.bit_length())
        if block >> bit & 1 and block ^ 1 << bit in layout.index
    ]


def test_the_bandwidth_of_a_full_table():
    layout = BlockOrder(tuple(range(1, 12)), Ending(-1, False), 1, by_level=True)
    assert max(gaps(layout)) == most_bandwidth(10) == 274


def test_positions_in_dead_blocks(make_solver):
    solver = make_solver(block_numbers=2, engine="blocks")
    for total in range(1, 45):
        expected = reference(14, total, all_moves=True).winning_moves
        assert solver.solve(14, total, all_moves=True).winning_moves == expected


@pytest.mark.slow
@needs_c
def test_seventeen_billion_positions(make_solver):
    result = make_solver(n_jobs=2).solve(34, 421, all_moves=True)
    assert (result.winning_moves, result.source, result.workers) == ((1,), "blocks", 2)


def test_a_repeated_solve_does_its_work_again(make_solver, caplog):
    """Otherwise the benchmark would time nothing."""
    caplog.set_level("DEBUG", "parallel_solver")
    solver = make_solver(engine="blocks")
    assert_known([solver.solve(12, 49), solver.solve(12, 49)])
    assert caplog.text.count("running blocks") == 2
