"""Pickles and table files of release 1.1. Every file and digest here was made by that release."""

import dataclasses
import hashlib
import pickle
import shutil

import pytest

from parallel_solver import Forecast, MoveLength, Outcome, Pool, Rule, Solver, Table
from tests.support import DATA, needs_c, needs_unix, run

FORMATS = DATA / "formats"
KEPT = "tables-v1/exact_1-4x2_13.table"


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


@pytest.fixture
def values():
    return pickle.loads((FORMATS / "values-1.1.pickle").read_bytes())


def test_pickled_results_load(values):
    result, unknown = values["result"], values["unknown"]
    with Solver(cache=False) as solver:
        today = solver.solve(6, 12, [2], all_moves=True, length=True)
    may_change = "seconds", "source", "explanation", "replies"
    assert result == dataclasses.replace(today, **{n: getattr(result, n) for n in may_change})
    assert result.replies == ((4, 6), (5, 6), (6, 5))
    assert result.explanation.startswith("Picking 1 wins.")
    assert type(result.move_lengths[0]) is MoveLength
    assert unknown.outcome is Outcome.UNKNOWN
    assert (unknown.pool, unknown.total, unknown.rule) == ("1-6x4", 31, "exact")
    assert pickle.loads(pickle.dumps([result, unknown])) == [result, unknown]


def test_other_pickled_values_load(values):
    assert values["pools"] == [Pool.parse("1-3x2"), Pool(9)]
    assert [(pool.size, pool.sum) for pool in values["pools"]] == [(6, 12), (9, 45)]
    assert values["rules"] == list(Rule)[:6]
    assert values["outcomes"] == list(Outcome)
    assert values["move length"] == MoveLength(3, Outcome.WIN, 5)
    assert values["forecast"] == Forecast(20, 12, 3, 1, 0.5, 1000, 2)
    kinds = [values["rules"][0], values["outcomes"][0], values["move length"], values["forecast"]]
    assert list(map(type, kinds)) == [Rule, Outcome, MoveLength, Forecast]


def test_pickled_pools_numbers_and_totals_still_make_a_sweep(values):
    parsed, listed = values["numbers"]
    assert (len(parsed), list(parsed), list(listed)) == (6, [1, 2, 8, 20, 23, 26], [3, 5])
    with Solver(cache=False) as solver:
        assert [r.total for r in solver.sweep(10, values["totals"])] == [5, 21, 53, 54, 55]
        assert [r.n for r in solver.sweep(listed, 7)] == [3, 5]
        assert [r.outcome for r in solver.sweep(values["pools"], 10)] == ["win", "loss"]


@pytest.mark.parametrize(
    ("name", "pool", "total", "rule"),
    [
        ("in memory", "10", 40, "reach"),
        ("draw", "5", 50, "misere"),
        ("in a file", "1-4x2", 13, "exact"),
    ],
)
@needs_unix
def test_pickled_tables_load(name, pool, total, rule, tmp_path, monkeypatch):
    monkeypatch.chdir(FORMATS)  # the pickle names its file by a relative path
    tables = pickle.loads((FORMATS / "tables-1.1.pickle").read_bytes())
    with Solver(cache=False) as solver:
        today = solver.table(pool, total, rule)
    today.save(tmp_path / "today")
    masks = list(range(2**today.pool.size))
    for table in tables[name], pickle.loads(pickle.dumps(tables[name])):
        assert type(table) is Table
        assert (table.pool, table.total, table.rule) == (Pool.parse(pool), total, rule)
        assert table.path == (FORMATS / KEPT if name == "in a file" else None)
        assert (table.outcome(), table.winning_moves([3])) == (
            today.outcome(),
            today.winning_moves([3]),
        )
        assert table.wins(masks).tolist() == today.wins(masks).tolist()
        assert table.count_by_depth() == today.count_by_depth()
        table.save(tmp_path / "loaded")
        assert digest(tmp_path / "loaded") == digest(tmp_path / "today")


@pytest.mark.parametrize(
    ("pool", "total", "rule", "released"),
    [
        ("3", 4, "reach", "534c915a5f63ad1c"),
        ("10", 40, "reach", "55f6347171d39c25"),
        ("10", 40, "exact", "60e5db5e81ffe431"),
        ("10", 40, "misere", "8a955c291d439f98"),
        ("5", 50, "reach", "fd302c544b2fbc37"),  # a draw
        ("1-4x3,7,20", 31, "exact", "ef7b1e38a8fd007d"),
        ("20", 152, "reach", "c0d5e41d0677728c"),  # one block of several pages
        pytest.param("26", 240, "reach", "d0bb7369487edced", marks=needs_c),  # several blocks
        pytest.param("1-13x2", 120, "misere", "70148e90c11c7885", marks=needs_c),
        pytest.param("40", 90, "reach", "b7982c6f11e45778", marks=needs_c),  # most blocks left out
    ],
)
def test_table_files_keep_their_bytes(pool, total, rule, released, tmp_path):
    with Solver() as solver:
        solver.table(pool, total, rule, out=tmp_path / "out").close()
        solver.table(pool, total, rule).save(tmp_path / "saved")
        with solver.table(pool, total, rule, keep=True) as kept:
            paths = tmp_path / "out", tmp_path / "saved", kept.path
    assert [digest(path) for path in paths] == [released] * 3


@needs_c
def test_the_command_writes_the_same_bytes_with_two_workers(tmp_path):
    run("table", 26, 240, "--jobs", 2, "--out", tmp_path / "out")
    assert digest(tmp_path / "out") == "d0bb7369487edced"


def test_the_names_of_kept_tables(cache_dir):
    long_pool = range(10**8, 10**8 + 32, 2)  # its notation is too long for a name
    run("table", "1-10", 40)
    with Solver() as solver:
        for game in ("1-4x2", 13, "exact"), ("7,2,3,5", 9, "misere"), (long_pool, 3 * 10**8):
            solver.table(*game, keep=True).close()
    assert sorted(path.name for path in (cache_dir / "tables-v1").iterdir()) == [
        "exact_1-4x2_13.table",
        "misere_2,3,5,7_9.table",
        "reach_100000000,100000002,100000004,100000006,100000008,100000010,100000012,10000~0a8b1598_300000000.table",
        "reach_10_40.table",
    ]
    assert (cache_dir / KEPT).read_bytes() == (FORMATS / KEPT).read_bytes()


def test_a_kept_table_is_used(cache_dir):
    shutil.copytree(FORMATS / "tables-v1", cache_dir / "tables-v1")
    cases = [("1-4x2", 13, used, "exact") for used in ([], [4], [1, 1, 3])]
    with Solver(cached_only=True) as solver, Solver(cache=False, engine="reference") as plain:
        found, expected = (list(s.solve_many(cases, all_moves=True)) for s in (solver, plain))
    assert {result.source for result in found} == {"table"}
    assert [r.winning_moves for r in found] == [r.winning_moves for r in expected]
