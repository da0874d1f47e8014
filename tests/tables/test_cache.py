"""Tables that the solver holds by itself, and those that it is asked to keep."""

import json
import os
import random
import signal
from itertools import combinations, islice

import pytest

from parallel_solver import Cache, CacheWarning, LimitError, Solver
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from parallel_solver.game.result import Miss
from tests.support import busy_workers, in_mount_namespace, needs_c, needs_unix, rows, run, started


def random_cases(n, total, count, most=12):
    chance = random.Random(0)
    drawn = (chance.sample(range(1, n + 1), chance.randint(1, most)) for _ in range(count))
    return [(n, total, used) for used in drawn if sum(used) < total]


def assert_right(results, make_solver):
    plain = make_solver(engine="blocks")
    for r in results:
        expected = plain.solve(r.pool, r.total, r.used, rule=r.rule, all_moves=True)
        assert (r.outcome, r.winning_moves) == (expected.outcome, expected.winning_moves)


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_many_positions_of_one_game_come_from_one_table(rule, make_solver):
    solver = make_solver(cache=True)
    results = list(solver.solve_many(random_cases(16, 101, 300), all_moves=True, rule=rule))
    assert {result.source for result in results} <= {"table", "rule"}
    assert_right(results, make_solver)
    assert Cache().info()["records"] == 0
    assert solver.solve(16, 101, rule=rule).source == "table"
    solver.close()
    assert make_solver(cache=True).solve(16, 101, rule=rule).source == "cache"


def test_single_solves_build_the_table_once_they_have_paid_for_it(make_solver):
    solver = make_solver()
    results = [solver.solve(*case, all_moves=True) for case in random_cases(18, 140, 300, 8)]
    assert (results[0].source, results[-1].source) == ("blocks", "table")
    assert_right(results, make_solver)


@needs_c
@pytest.mark.parametrize(("n", "memory"), [(40, None), (26, "10M")])
def test_no_table_is_built_if_it_is_too_costly_or_too_large(n, memory, make_solver):
    chance = random.Random(0)
    cases = [(n, n * n // 2 - 20, chance.sample(range(1, n + 1), n - 14)) for _ in range(200)]
    results = list(make_solver(memory=memory).solve_many(cases, all_moves=True))
    assert {result.source for result in results} - {"rule"} == {"blocks"}
    assert_right(results, make_solver)


@needs_c
def test_held_tables_give_way_to_a_solve_that_needs_their_memory(make_solver):
    solver = make_solver(memory="60M", timeout=60)
    solver.table(27, 270)
    assert solver.solve(30, 340).source == "blocks"


def test_every_command_uses_a_kept_table(tmp_path):
    assert "all 262,144 positions" in run("table", 18, 120).stdout
    solved = json.loads(run("solve", 18, 120, "--used", "3,7", "--all-moves", "--json").stdout)
    assert solved["source"] == "table"
    plain = run("solve", 18, 120, "--used", "3,7", "--all-moves", "--json", "--no-cache")
    assert solved["winning_moves"] == json.loads(plain.stdout)["winning_moves"]
    assert rows(run("sweep", "--n", 18, "--total", 120).stdout)[0]["source"] == "table"
    assert rows(run("batch", "-", stdin="n,total,used\n18,120,5").stdout)[0]["source"] == "table"
    assert "table:   pool 1-18, total 120, " in run("cache", "info").stdout
    assert "1 table checked, 0 problems" in run("cache", "verify").stdout


def test_clear_removes_tables_with_or_without_the_records(cache_dir):
    run("solve", 12, 49)
    for options, left in (["--tables"], ["cache.db"]), ([], []):
        run("table", 10, 40)
        run("cache", "clear", "--yes", *options)
        assert [path.name for path in cache_dir.glob("*/*")] == left


@pytest.mark.parametrize("damage", ["page", "truncated", "foreign"])
def test_a_damaged_kept_table_is_a_warning_and_can_be_made_again(damage, make_solver):
    with Solver() as solver:
        path, other = solver.table(14, 70, keep=True).path, solver.table(14, 71, keep=True).path
    data = path.read_bytes()
    broken = {"page": data[:-9] + b"x" + data[-8:], "truncated": data[:-9]}
    path.write_bytes(broken.get(damage) or other.read_bytes())
    with Solver() as solver:
        with pytest.warns(CacheWarning, match="cannot use the table .* solving without it"):
            assert_right([solver.solve(14, 70, all_moves=True)], make_solver)
        assert solver.solve(14, 70, [2], all_moves=True).source != "table"
        assert str(path) in run("cache", "verify", code=1).stdout
        solver.table(14, 70, keep=True)
        assert solver.solve(14, 70).source == "table"


@pytest.mark.slow
@pytest.mark.parametrize("portable", ["", "1"])
@needs_unix
def test_a_kill_leaves_no_half_table(portable, cache_dir):
    env = os.environ | {"PARALLEL_SOLVER_KERNEL": "python", "PARALLEL_SOLVER_PORTABLE": portable}
    with started("table", 31, 380, "--jobs", 2, env=env) as process:
        busy_workers(process, seconds=0.8)
        os.kill(process.pid, signal.SIGKILL)
        process.communicate()
    assert Cache().info()["tables"] == []
    assert len(list(cache_dir.glob("*/*"))) == bool(portable)
    run("table", 10, 40)
    assert [path.name for path in cache_dir.glob("*/*")] == ["reach_10_40.table"]


def test_free_space_is_checked_first(cache_dir):
    cache_dir.mkdir()
    prefix = in_mount_namespace(f"mount -t tmpfs -o size=1m none {cache_dir}")
    assert "of disk space" in run("table", 26, 240, prefix=prefix, code=3).stderr


def test_a_read_only_cache_shares_its_tables(cache_dir):
    run("table", 10, 40)
    prefix = in_mount_namespace(f"mount --bind -o ro {cache_dir} {cache_dir}")
    done = run("solve", 10, 40, "--used", 3, prefix=prefix)
    assert ("from a table" in done.stdout, done.stderr) == (True, "")


def test_lookup_never_solves_or_writes(cache_dir):
    with Solver() as solver:
        assert solver.lookup(10, 11).source == "rule"
        assert solver.lookup(10, 40) is solver.lookup(10**9, 3 * 10**9) is None
        solver.table(10, 40)
        assert solver.lookup(10, 40).source == "table"
        assert solver.lookup(10, 40, (3, 7), all_moves=True).winning_moves == (6,)
    assert not cache_dir.exists()
    with Solver() as solver:
        solver.solve(12, 49)
        assert solver.lookup(12, 49).source == "cache"


def test_cached_only_shows_what_is_known(cache_dir):
    assert f"{cache_dir} does not exist" in run("solve", 12, 49, "--cached-only", code=3).stdout
    cases = "n,total,used\n" + "".join(f"12,49,{k}\n" for k in range(1, 13)) * 9
    assert "108 unknown" in run("batch", "-", "--cached-only", stdin=cases, code=3).stderr
    assert not cache_dir.exists()
    run("sweep", "--n", 12, "--total", "40-45")
    assert "not in the cache" in run("solve", 12, 49, "--cached-only", code=3).stdout
    found = rows(run("sweep", "--n", 12, "--total", "44-47", "--cached-only", code=3).stdout)
    assert [row["outcome"] == "unknown" for row in found] == [False, False, True, True]


def test_a_few_answers_from_a_held_table_are_cached():
    cases = "n,total,used\n" + "".join(f"18,100,{k}\n" for k in range(1, 19))
    assert "18 from tables" in run("batch", "-", stdin=cases).stderr
    assert "18 from cache" in run("batch", "-", "--cached-only", stdin=cases).stderr
    with Solver(cached_only=True) as solver, pytest.raises(LimitError, match="no such table"):
        solver.table(18, 100)


def test_a_question_that_is_cached_builds_no_table(make_solver):
    solver = make_solver(cache=True)
    assert solver.solve(10, 40, [3, 7]).source == "blocks"
    question = make_question(10, 40, [3, 7])
    solver._pipeline().tables.add_time(Miss(question, Position.of(question)), seconds=1000)
    assert [solver.solve(10, 40, used).source for used in ([7, 3], [1, 2])] == ["cache", "table"]


@pytest.mark.slow
@pytest.mark.parametrize("portable", ["", "1"])
def test_a_table_that_is_being_built_outlasts_a_clear(portable):
    env = os.environ | {"PARALLEL_SOLVER_KERNEL": "python", "PARALLEL_SOLVER_PORTABLE": portable}
    with started("table", 27, 280, "--jobs", 1, "--verbose", env=env) as process:
        while "running blocks" not in process.stderr.readline():
            assert process.poll() is None
        process.suspend()
        run("cache", "clear", "--tables", "--yes")
        process.resume()
        assert process.wait(120) == 0
    assert [table["total"] for table in Cache().info()["tables"]] == [280]


def test_a_draw_is_not_for_one_player():
    assert run("table", 4, 99).stdout.startswith("Pool 1-4, total 99: a draw.\n")


def test_a_kept_table_counts_towards_the_coverage(make_solver):
    solver = make_solver(cache=True)
    solver.table(10, 40, keep=True)
    solver.table(11, 40, "misere", keep=True)
    assert Cache().info()["coverage"] == {10: 1}


def after_each_opening(n, total):
    return [(n, total, [move]) for move in range(1, n + 1)]


@pytest.mark.parametrize(
    ("count", "length", "stored"), [(99, False, 99), (100, False, 0), (100, True, 200)]
)
def test_a_hundred_answers_of_a_held_table_are_stored_only_with_lengths(count, length, stored):
    cases = [(16, 101, used) for used in islice(combinations(range(1, 17), 2), count)]
    with Solver() as solver:
        solver.table(16, 101, length=True)
        assert {result.source for result in solver.solve_many(cases, length=length)} == {"table"}
    assert Cache().info()["records"] == stored


def test_a_review_from_a_held_table_stores_nothing():
    with Solver() as solver:
        solver.table(14, 64)
        assert "unknown" not in [move.verdict for move in solver.review(14, 64, [3, 7, 5, 1])]
    assert Cache().info()["records"] == 0


@pytest.mark.parametrize("engine", ["auto", "blocks", "search"])
def test_a_named_engine_gets_no_held_table(engine, make_solver):
    results = make_solver(engine=engine, n_jobs=1).solve_many(after_each_opening(14, 64))
    assert {result.source for result in results} - {"rule"} == {
        "table" if engine == "auto" else engine
    }


def test_held_tables_go_when_the_solver_is_closed(make_solver):
    solver = make_solver()
    solver.table(14, 64)
    assert solver.lookup(14, 64).source == "table"
    solver.close()
    assert solver.lookup(14, 64) is None


def held_after_many_games(solver):
    """The most bytes that were held, for tables of half a MiB each."""
    sizes = []
    for total in range(208, 218):
        assert "table" in {r.source for r in solver.solve_many(after_each_opening(22, total))}
        sizes.append(solver._pipeline().tables.held.size)
    return max(sizes)


@needs_c
def test_held_tables_together_take_at_most_half_of_the_budget(make_solver, monkeypatch):
    monkeypatch.setattr("parallel_solver.parallel.memory.PROCESS_BYTES", 0)
    assert 1 << 20 < held_after_many_games(make_solver(memory="4M", n_jobs=1)) <= 2 << 20


@needs_c
def test_only_so_many_bytes_of_older_tables_are_held(make_solver, monkeypatch):
    monkeypatch.setattr("parallel_solver.tables.cache.OLDER_BYTES", 1 << 20)
    assert 1 << 20 < held_after_many_games(make_solver(n_jobs=1)) <= 3 << 19


@needs_c
def test_a_solve_drops_a_held_table_only_if_it_needs_the_memory(make_solver):
    solver = make_solver(memory="60M", n_jobs=1)
    solver.table(27, 271)
    solver.solve(20, 152)
    assert solver.lookup(27, 271).source == "table"
    solver.solve(30, 340)
    assert solver.lookup(27, 271) is None


def test_a_kept_table_with_lengths_replaces_the_one_without(make_solver):
    for length in False, True:
        make_solver(cache=True).table(10, 40, keep=True, length=length).close()
        assert [table.get("lengths", False) for table in Cache().info()["tables"]] == [length]


def test_a_table_that_goes_to_a_file_is_not_kept_in_the_cache(tmp_path):
    run("table", 10, 40, "--out", tmp_path / "t")
    assert ((tmp_path / "t").exists(), Cache().kept_tables()) == (True, [])
