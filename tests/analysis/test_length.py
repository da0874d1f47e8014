import io
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings

from parallel_solver import Cache, Solver, Sweep
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.cache.records import Length
from parallel_solver.engines import costs
from parallel_solver.parallel.memory import Budget
from tests.support import (
    KERNELS,
    RULES,
    best,
    left_after,
    move_values,
    needs_c,
    positions,
    run,
    started,
    wait_for,
)

SETUPS = [("auto", "", ""), ("reference", "", "")]
SETUPS += [(engine, kernel, "") for engine in ("blocks", "search") for kernel in KERNELS]
SETUPS += [("blocks", kernel, 3) for kernel in KERNELS]


def check(solver, pool, total, used, rule, all_moves=True):
    result = solver.solve(pool, total, used, rule=rule, all_moves=all_moves, length=True)
    numbers, remaining = left_after(pool, used, rule), total - sum(used)
    values = move_values(numbers, remaining, rule)
    assert (result.outcome, result.plies) == best(values)
    if all_moves:
        assert list(result.move_lengths) == [(move, *values[move]) for move in sorted(values)]
        assert result.winning_moves == tuple(m for m in sorted(values) if values[m][0] == "win")
    assert len(result.best_line) == result.plies
    for move in result.best_line:
        values = move_values(numbers, remaining, rule)
        assert values[move] == best(values)
        numbers, remaining = left_after(numbers, [move], rule), remaining - move
    assert remaining <= 0 or not numbers


@pytest.mark.parametrize(("engine", "kernel", "block_numbers"), SETUPS)
def test_lengths_and_lines_match_plain_minimax(engine, kernel, block_numbers, make_solver):
    solver = make_solver(kernel, block_numbers, engine=engine, n_jobs=1)

    @settings(max_examples=120)
    @given(positions(most=9))
    def agrees(position):
        check(solver, *position)

    agrees()


@pytest.mark.parametrize("all_moves", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_every_small_opening(rule, all_moves, make_solver):
    solver = make_solver()
    for n in range(1, 8):
        for total in range(n * (n + 1) // 2 + 3):
            check(solver, range(1, n + 1), total, (), rule, all_moves)


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_lengths_in_blocks_of_many_tiles(rule, make_solver):
    for total in 31, 45, 70:
        check(make_solver(block_numbers=22), [1, 2, 3, 4, 5, 6] * 4, total, (), rule)


def test_lengths_go_through_the_workers_and_the_cache(make_solver):
    first = make_solver(cache=True, n_jobs=2).solve(10, 40, length=True)
    again = make_solver(cache=True).solve(10, 40, length=True)
    assert (first.outcome, first.plies, first.workers) == ("loss", 8, 2)
    assert (again.source, again.plies, again.best_line) == ("cache", 8, first.best_line)


def keys():
    Cache().export(file := io.StringIO())
    return [line.partition("\t")[0] for line in file.getvalue().splitlines()[1:-1]]


def lengths(results):
    return [(r.outcome, r.plies, r.best_line, r.move_lengths, r.winning_moves) for r in results]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(2))
def test_families_agree_with_reference_on_every_length_and_every_move(
    seed, rule, make_solver, monkeypatch
):
    chance = random.Random(f"{seed} {rule}")
    pools = [*chance.sample(range(3, 12), 4), chance.choices(range(1, 9), k=8)]
    spares = chance.sample(range(45), 14)
    cases = Sweep(pools, lambda p: [p.sum - s for s in spares], rule=rule, all_moves=seed == 0)

    def solved(**options):
        return lengths(make_solver(n_jobs=1, **options).solve_many(cases, length=True))

    found = solved(engine="blocks", block_numbers=4, cache=True)
    assert solved(cache=True, cached_only="reuse" not in rule, engine="blocks") == found
    monkeypatch.setattr(costs, "QUICK_SOLVE", 0)
    assert solved(engine="reference") == found


def test_a_quick_length_leaves_one_record_beside_its_outcome(make_solver):
    solver = make_solver(cache=True)
    solver.solve(12, 49, length=True)
    assert keys() == ["reach 12 49 0x0", "reach 12 49 0x0 length"]
    assert solver.solve(12, 49, length=True, all_moves=True).source == "blocks"
    assert solver.solve(12, 49, length=True, all_moves=True).source == "cache"
    assert len(keys()) == 2


def test_a_length_from_a_held_table_is_saved(make_solver):
    cases = [(12, 49, [first, second]) for first in range(1, 13) for second in range(1, 13)]
    cases = [case for case in cases if len(set(case[2])) == 2]
    with Solver() as solver:
        solver.table(12, 49, length=True)
        found = list(solver.solve_many(cases, length=True))
    assert {result.source for result in found} == {"table"}
    again = make_solver(cache=True, cached_only=True).solve_many(cases, length=True)
    assert lengths(again) == lengths(found)


@needs_c
def test_threads_that_ask_for_one_length_solve_it_once(make_solver):
    solver = make_solver(cache=True, n_jobs=1)
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda _: solver.solve(28, 300, length=True), range(8))
    assert sorted(result.source for result in results) == ["blocks"] + ["cache"] * 7


@needs_c
@pytest.mark.parametrize("megabytes", [32, 1000])
def test_all_open_memos_together_stay_within_the_budget(megabytes, make_solver, monkeypatch):
    lend, peaks = Budget.lend, []

    def watched(budget, *arguments):
        region = lend(budget, *arguments)
        peaks.append(budget._lent + sum(warm.usable for warm in budget._warm))
        return region

    monkeypatch.setattr(Budget, "lend", watched)
    solver = make_solver(n_jobs=1, memory=megabytes << 20)
    assert all(r.plies for r in solver.sweep([26, 27], lambda p: p.sum - 90, length=True))
    assert (max(peaks) < 32 << 20) == (megabytes == 32)


@pytest.mark.slow
@needs_c
def test_a_long_length_resumes_after_a_kill():
    command = ["solve", 34, 421, "--length", "--json", "--jobs", 1]
    with started(*command):
        wait_for(lambda: len([key for key in keys() if key.count(" ") == 5]) >= 2)
    assert "reach 34 421 0x0 length" not in keys()
    resumed = run(*command, "--verbose")
    afresh = run(*command, "--verbose", "--no-cache")
    assert resumed.stdout.partition('"plies"')[2] == afresh.stdout.partition('"plies"')[2]
    assert resumed.stderr.count("running blocks") <= afresh.stderr.count("running blocks") - 2


@pytest.mark.parametrize("lie", [Length((1, 2, 9), {1: -3}), Length((1, 2, 3, 4, 5), {1: 5})])
def test_verify_finds_a_false_length_and_import_refuses_it(lie, cache_dir, tmp_path):
    run("solve", 10, 12, "--length", "--engine", "blocks", "--cache-dir", tmp_path / "true")
    assert not Cache(tmp_path / "true").verify().problems
    with closing(RecordCache(cache_dir)) as cache:
        cache.add(b"reach 10 12 0x0 length", lie)
    assert "0x0 length' is wrong" in Cache().verify().problems[0]
    Cache().export(tmp_path / "lie")
    done = run("cache", "import", tmp_path / "lie", "--cache-dir", tmp_path / "true", code=2)
    assert "contradicts" in done.stderr
