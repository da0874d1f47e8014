"""Whatever users stored with any release opens, whole. tests/data/README.md lists the fixtures."""

import dataclasses
import pickle
import shutil
from types import SimpleNamespace

import pytest

from parallel_solver import (
    Cache,
    Forecast,
    InputError,
    MoveLength,
    Outcome,
    Pool,
    Rule,
    Solver,
    Table,
)
from tests.support import DATA, answers, needs_unix, rows, run

FORMATS = DATA / "formats"
KEPT = FORMATS / "tables-v1/exact_1-4x2_13.table"


class WithoutTheCacheObject(pickle.Unpickler):
    """One fixture also holds a pickled `Cache`, which is only a path, and need not load."""

    def find_class(self, module, name):
        if module in ("parallel_solver.cache.admin", "parallel_solver.tables.cache"):
            return type(name, (SimpleNamespace,), {"__new__": lambda *_: SimpleNamespace()})
        return super().find_class(module, name)


@pytest.fixture
def unpickled(monkeypatch):
    monkeypatch.chdir(FORMATS)  # the pickles name their table files by relative paths

    def load(name):
        with open(f"{name}.pickle", "rb") as file:
            return WithoutTheCacheObject(file).load()

    return load


def assert_same_answer(stored, today):
    may_change = "seconds", "source", "explanation", "replies"
    assert stored == dataclasses.replace(today, **{n: getattr(stored, n) for n in may_change})
    assert type(stored.outcome) is Outcome
    assert type(stored.move_lengths[0]) is MoveLength
    assert pickle.loads(pickle.dumps(stored)) == stored


def assert_same_table(table, make_solver):
    today = make_solver().table(table.pool, table.total, table.rule, length=True)
    masks = range(2**table.pool.size)
    assert table.winning_moves([3]) == today.winning_moves([3])
    assert table.winning_masks(masks).tolist() == today.winning_masks(masks).tolist()
    assert table.count_by_depth() == today.count_by_depth()
    assert not table.has_lengths or table.plies(masks).tolist() == today.plies(masks).tolist()


def restore(name, cache_dir):
    """Put a stored database, or the records of an export, into the cache."""
    if (FORMATS / name).is_dir():
        shutil.copytree(FORMATS / name, cache_dir / "states-v1")
    else:
        run("cache", "import", FORMATS / name)


@pytest.mark.parametrize("stored", ["states-v1", "export-v1.txt"])
def test_the_cache_of_format_1(stored, cache_dir):
    restore(stored, cache_dir)
    with Solver(cached_only=True) as solver:
        found = [
            solver.solve(10, 40, length=True),
            solver.solve(10, 40, [3]),
            solver.solve([1, 2, 3, 4, 5, 6] * 4, 31, rule="exact", all_moves=True),
        ]
    assert {result.source for result in found} == {"cache"}
    assert (found[0].plies, found[1].outcome, found[2].winning_moves) == (8, "win", (1, 2, 5))
    _, *lines = run("cache", "export", "-").stdout.splitlines()
    assert lines == (FORMATS / "export-v1.txt").read_text().splitlines()[1:]


@pytest.mark.parametrize("stored", ["states-v1-lengths", "export-v2.txt"])
def test_the_records_of_lengths(stored, cache_dir):
    restore(stored, cache_dir)
    with Solver(cached_only=True) as solver:
        opening = solver.solve(10, 40, length=True)
        later = solver.solve(10, 40, [3, 7], all_moves=True, length=True)
    assert (opening.plies, later.best_line) == (8, (6, 1, 5, 2, 4, 8, 9))
    assert later.move_lengths[0] == (1, "loss", 6)
    assert run("cache", "export", "-").stdout == (FORMATS / "export-v2.txt").read_text()


@pytest.mark.parametrize(
    "name", [f"results-{v}.{s}" for v in ("v1", "2.0") for s in ("csv", "jsonl")]
)
def test_result_files(name, tmp_path):
    again = run("batch", FORMATS / name).stdout
    stored = (FORMATS / name).with_suffix(".csv").read_text(encoding="utf-8")
    assert answers(again) == answers(stored)
    for before, after in zip(rows(stored), rows(again), strict=True):
        assert Pool.parse(after["pool"]) == Pool.parse(before["pool"])
        assert all(after[column] == before[column] for column in ("used", "rule", "note"))
    run("plot", FORMATS / name, "--out", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "has_lengths"), [("table-v1", False), ("table-v2", True)])
def test_table_files(name, has_lengths, make_solver):
    with Table.open(FORMATS / f"{name}.table") as table:
        assert table.has_lengths == has_lengths
        assert_same_table(table, make_solver)


def test_a_kept_table(cache_dir):
    shutil.copytree(KEPT.parent, cache_dir / "tables-v1")
    cases = [("1-4x2", 13, used, "exact") for used in ([], [4], [1, 1, 3])]
    with Solver(cached_only=True) as solver, Solver(cache=False, engine="reference") as plain:
        found, expected = (list(s.solve_many(cases, all_moves=True)) for s in (solver, plain))
    assert {result.source for result in found} == {"table"}
    assert [r.winning_moves for r in found] == [r.winning_moves for r in expected]


def test_the_names_under_which_kept_tables_are_looked_for(cache_dir):
    long_pool = range(10**8, 10**8 + 32, 2)  # its notation is too long for a name
    with Solver() as solver:
        for game in ("1-10", 40), ("7,2,3,5", 9, "misere"), (long_pool, 3 * 10**8):
            solver.table(*game, keep=True).close()
    assert sorted(path.name for path in (cache_dir / "tables-v1").iterdir()) == [
        "misere_2,3,5,7_9.table",
        "reach_100000000,100000002,100000004,100000006,100000008,100000010,100000012,10000~0a8b1598_300000000.table",
        "reach_10_40.table",
    ]


def test_pickles_of_release_1_0(unpickled, make_solver):
    result, *others = unpickled("values-1.0")
    assert others == [Pool.parse("1-3x2"), Pool(9), Rule.EXACT]
    assert others[0].numbers == (1, 1, 2, 2, 3, 3)
    assert_same_answer(result, make_solver().solve(6, 8, all_moves=True, length=True))


def test_pickles_of_release_1_1(unpickled, make_solver):
    values = unpickled("values-1.1")
    solver = make_solver()
    assert_same_answer(values["result"], solver.solve(6, 12, [2], all_moves=True, length=True))
    assert values["result"].replies == ((4, 6), (5, 6), (6, 5))
    assert values["unknown"].outcome is Outcome.UNKNOWN
    assert [(pool.size, pool.sum) for pool in values["pools"]] == [(6, 12), (9, 45)]
    assert (values["rules"], values["outcomes"]) == (list(Rule), list(Outcome))
    assert values["move length"] == MoveLength(3, Outcome.WIN, 5)
    assert values["forecast"] == Forecast(20, 12, 3, 1, 0.5, 1000, 2)
    assert [list(numbers) for numbers in values["numbers"]] == [[1, 2, 8, 20, 23, 26], [3, 5]]
    assert [r.total for r in solver.sweep(10, values["totals"])] == [5, 21, 53, 54, 55]
    assert [r.outcome for r in solver.sweep(values["pools"], 10)] == ["win", "loss"]


@needs_unix
def test_pickled_tables_of_release_1_1(unpickled, make_solver):
    tables = unpickled("tables-1.1")
    assert {name: (t.pool.text, t.total, t.rule, t.path) for name, t in tables.items()} == {
        "in memory": ("10", 40, "reach", None),
        "draw": ("5", 50, "misere", None),
        "in a file": ("1-4x2", 13, "exact", KEPT),
    }
    for table in tables.values():
        assert_same_table(table, make_solver)
        assert_same_table(pickle.loads(pickle.dumps(table)), make_solver)


@needs_unix
def test_pickles_of_release_1_2(unpickled, make_solver):
    values = unpickled("values-1.2")
    solver = make_solver()
    today = solver.solve("1-4x2", 13, [3], all_moves=True, length=True, rule="exact")
    for field in "pool", "used", "outcome", "winning_moves", "plies", "move_lengths":
        assert getattr(values["result"], field) == getattr(today, field)
    assert values["result"].explanation in values["result"].describe()
    assert values["unknown"].reason in values["unknown"].describe()
    assert (type(values["error"]), str(values["error"])) == (InputError, "the cause")
    for name in "table", "table without lengths", "table in a file":
        assert values[name].has_lengths == (name != "table without lengths")
        assert_same_table(values[name], make_solver)
    assert [(r.total, r.plies) for r in solver.solve_many(values["cases"])] == [(7, 3), (8, 3)]


def test_pickles_of_release_2_0(unpickled, make_solver):
    values = unpickled("values-2.0")
    with values["solver"] as solver:
        today = solver.solve("1-4x2", 13, [3], all_moves=True, length=True, rule="exact")
        assert_same_answer(values["result"], today)
        assert values["review"] == solver.review(10, 12, [2])
        assert [(r.total, r.plies) for r in solver.solve_many(values["cases"])] == [(7, 2), (8, 3)]
    assert values["unknown"].reason in values["unknown"].describe()
    assert (values["error"].winner, values["forecast"].cases) == ("second", 2)
    assert list(values["totals"](values["pool"])) == [17, 18, 19, 20]
    assert isinstance(values["cache"], Cache)
    for name in "table", "table without lengths":
        assert_same_table(values[name], make_solver)
    assert values["table"].best_moves(0) == make_solver().best_move("1-4x2", 13, rule="exact")
