"""Pickles and table files of release 1.2. Every file and digest here was made by that release."""

import hashlib
import pickle

import pytest

from parallel_solver import Cache, InputError, Solver, Sweep
from tests.support import DATA, needs_c, needs_unix

FORMATS = DATA / "formats"


@pytest.fixture
def values(monkeypatch):
    monkeypatch.chdir(FORMATS)  # the pickle names a table's file by a relative path
    return pickle.loads((FORMATS / "values-1.2.pickle").read_bytes())


@needs_unix
def test_pickled_results_load(values):
    result = values["result"]
    with Solver(cache=False) as solver:
        today = solver.solve("1-4x2", 13, [3], all_moves=True, length=True, rule="exact")
    for field in "pool", "used", "outcome", "winning_moves", "plies", "move_lengths":
        assert getattr(result, field) == getattr(today, field)
    assert result.explanation in result.describe()
    assert values["unknown"].reason in values["unknown"].describe()
    assert (type(values["error"]), str(values["error"])) == (InputError, "the cause")


@needs_unix
@pytest.mark.parametrize("name", ["table", "table without lengths", "table in a file"])
def test_pickled_tables_load(name, values):
    table = values[name]
    with Solver(cache=False) as solver:
        today = solver.table(table.pool, table.total, table.rule, length=True)
    masks = range(2**table.pool.size)
    assert table.winning_moves([3]) == today.winning_moves([3])
    assert table.winning_masks(masks).tolist() == today.winning_masks(masks).tolist()
    assert table.has_lengths == (name != "table without lengths")
    assert not table.has_lengths or table.plies(masks).tolist() == today.plies(masks).tolist()


@needs_unix
def test_pickled_sweeps_and_caches_load(values, tmp_path, monkeypatch):
    today = Sweep(range(3, 7), all_moves=True, rule=["reach", "exact"], shard=(2, 3))
    assert (len(values["sweep"]), list(values["sweep"])) == (35, list(today))
    with Solver(cache=False) as solver:
        assert [(r.total, r.plies) for r in solver.solve_many(values["cases"])] == [(7, 3), (8, 3)]
    monkeypatch.chdir(tmp_path)
    assert type(values["cache"]) is Cache
    assert values["cache"].verify() == values["verification"]


@pytest.mark.parametrize(
    ("pool", "total", "rule", "released"),
    [
        ("3", 4, "reach", "64b54f03bf4ecfe1"),
        ("10", 40, "reach", "8102b1833efaecea"),
        ("10", 40, "exact", "1b6c55ab3529c96a"),
        ("1-4x3,7,20", 31, "misere", "37a0e6cca72f5797"),
        ("5", 50, "reach", "3c89bb0faac02b5f"),  # a draw
        pytest.param("26", 240, "reach", "2420bf65b0f656f9", marks=needs_c),  # several blocks
    ],
)
def test_tables_with_lengths_keep_their_bytes(pool, total, rule, released, tmp_path):
    with Solver(cache=False) as solver:
        solver.table(pool, total, rule, length=True, out=tmp_path / "out").close()
        solver.table(pool, total, rule, length=True).save(tmp_path / "saved")
    for name in "out", "saved":
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()[:16] == released
