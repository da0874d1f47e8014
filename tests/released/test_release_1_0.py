"""What release 1.0 offers, which every later release must keep. Add to it, but never change it.

These tests use only the public library and the command.
"""

import dataclasses
import inspect
import json
import shutil
from pathlib import Path

import pytest

import parallel_solver
from parallel_solver import Outcome, Pool, Result, Rule, Solution, Solver, can_i_win
from tests.support import DATA, answers, rows, run

FORMATS = DATA / "formats"
COLUMNS = "n,total,outcome,winning_moves,source,seconds,winning_move,used,pool,rule,reason"
FIELDS = [
    *("n", "total", "used", "outcome", "winning_move", "winning_moves", "source", "workers"),
    *("seconds", "pool", "rule", "plies", "best_line", "move_lengths", "reason"),
]
SOLVING = "--jobs --engine --timeout --memory --cache-dir --no-cache --quiet"


def test_names():
    errors = {"CacheError", "InputError", "LimitError", "WorkerError"}
    others = {"CacheWarning", "MoveLength", "Outcome", "Pool", "Result", "Rule", "Solution"}
    others |= {"Solver", "SolverError", "__version__", "can_i_win", "kernel_name"}
    assert errors | others <= set(parallel_solver.__all__)
    assert all(hasattr(parallel_solver, name) for name in others)
    assert all(issubclass(getattr(parallel_solver, e), parallel_solver.SolverError) for e in errors)
    assert issubclass(parallel_solver.InputError, ValueError)
    assert issubclass(parallel_solver.CacheWarning, UserWarning)
    assert parallel_solver.kernel_name() in ("avx512", "avx2", "neon", "portable", "python")


@pytest.mark.parametrize(
    ("function", "released"),
    [
        (
            Solver,
            lambda cache_dir=None, cache=True, n_jobs=None, engine="auto", timeout=None, memory=None, progress=False: 0,  # noqa: E501
        ),
        (
            Solver.solve,
            lambda self, n, total, used=(), *, all_moves=False, rule="reach", length=False: 0,
        ),
        (
            Solver.sweep,
            lambda self, ns, totals=None, *, all_moves=False, rule="reach", shard=None: 0,
        ),
        (Solver.solve_many, lambda self, cases, *, all_moves=False, rule="reach": 0),
        (Solver.close, lambda self: 0),
        (Solution.canIWin, lambda self, maxChoosableInteger, desiredTotal: 0),  # noqa: N803
        (can_i_win, lambda n, total: 0),
        (Pool, lambda numbers: 0),
        (Pool.parse, lambda text: 0),
        (Pool.of, lambda value: 0),
    ],
)  # fmt: skip
def test_signatures(function, released):
    old, new = (
        [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (released, function)
    )
    assert new[: len(old)] == old
    assert all(default is not inspect.Parameter.empty for *_, default in new[len(old) :])


def test_values():
    assert [field.name for field in dataclasses.fields(Result)][: len(FIELDS)] == FIELDS
    assert list(Outcome) == ["win", "loss", "draw", "unknown"]
    assert list(Rule)[:4] == [Rule.REACH, Rule.EXACT, Rule.MISERE, Rule.REUSE]
    assert list(Rule)[:4] == ["reach", "exact", "misere", "reuse"]
    assert parallel_solver.MoveLength._fields == ("move", "outcome", "plies")
    pool = Pool.parse("1-3x2")
    assert (pool.numbers, pool.size, pool.sum, pool.text) == ((1, 1, 2, 2, 3, 3), 6, 12, "1-3x2")


def test_sources():
    with Solver() as solver:
        assert [solver.solve(10, t).source for t in (11, 40, 40)] == ["rule", "blocks", "cache"]
        assert solver.solve(10, 100, rule="reuse").source == "rule"
        assert solver.solve([2, 3], 100, rule="reuse").source == "search"
    for engine in "blocks", "search", "reference":
        with Solver(cache=False, engine=engine) as solver:
            assert solver.solve(10, 11).source == engine
            reuse = solver.solve(10, 100, rule="reuse").source
            assert reuse == ("reference" if engine == "reference" else "search")


def test_many_cases_come_as_generators():
    cases = [(18, 79), (10, 40, [3, 7]), {"n": 5, "total": 50}, (10, 99, (), "reuse")]
    with Solver() as solver:
        assert [r.outcome for r in solver.solve_many(cases)] == ["win", "win", "draw", "loss"]
        results = solver.sweep([4, Pool([2, 3])], range(4, 6))
        assert inspect.isgenerator(results)
        assert [(r.pool, r.total) for r in results] == [("2,3", 4), ("2,3", 5), ("4", 4), ("4", 5)]


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("", "--version solve sweep batch plot play cache"),
        ("solve", f"--used --all-moves --length --rule --json {SOLVING}"),
        ("sweep", "--n --pool --total --all-moves --rule --out --shard --scheduler --dry-run"),
        ("sweep", SOLVING),
        ("batch", f"--all-moves --out --scheduler {SOLVING}"),
        ("play", f"--rule --second {SOLVING}"),
        ("plot", "--out --openings"),
        ("cache", "--cache-dir info verify export import clear"),
        ("cache info", "--json --cache-dir"),
        ("cache verify", "--sample --cache-dir"),
        ("cache clear", "--yes --cache-dir"),
    ],
)
def test_flags(command, flags):
    assert set(flags.split()) <= set(run(*command.split(), "-h").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["solve", 10, 11], 0),
        (["batch", DATA / "inputs/wrong-expected.csv"], 1),
        (["solve", 10, -1], 2),
        (["solve", 10**9, 3 * 10**9], 3),
        (["sweep", "--n", 10**9, "--total", 3 * 10**9], 3),
    ],
)
def test_exit_codes(arguments, code):
    assert run(*arguments, code=code).returncode == code


def test_columns_and_keys(tmp_path):
    assert run("sweep", "--n", 3).stdout.splitlines()[0] == COLUMNS
    assert run("batch", "-", stdin="n,total,x\n1,1,a").stdout.splitlines()[0] == f"{COLUMNS},x"
    assert list(json.loads(run("solve", 10, 40, "--json").stdout)) == FIELDS
    run("sweep", "--n", 1, "--out", tmp_path / "r.jsonl")
    assert list(json.loads((tmp_path / "r.jsonl").read_text())) == FIELDS
    keys = {"path", "format", "bytes", "records", "damaged", "coverage"}
    assert keys | {"newer_formats", "set_aside"} <= set(
        json.loads(run("cache", "info", "--json").stdout)
    )


@pytest.mark.parametrize("stored", ["database", "export"])
def test_cache_format_1_opens(stored, cache_dir):
    if stored == "database":
        shutil.copytree(FORMATS / "states-v1", Path(cache_dir, "states-v1"))
    else:
        run("cache", "import", FORMATS / "export-v1.txt")
    with Solver() as solver:
        found = [
            solver.solve(10, 40, length=True),
            solver.solve(10, 40, [3]),
            solver.solve([1, 2, 3, 4, 5, 6] * 4, 31, rule="exact", all_moves=True),
        ]
    assert {result.source for result in found} == {"cache"}
    assert (found[0].plies, found[1].outcome, found[2].winning_moves) == (8, "win", (1, 2, 5))
    assert run("cache", "export", "-").stdout == (FORMATS / "export-v1.txt").read_text()


@pytest.mark.parametrize("name", ["results-v1.csv", "results-v1.jsonl"])
def test_result_format_1_reads_back_whole(name, tmp_path):
    again = run("batch", FORMATS / name, "--all-moves").stdout
    stored = (FORMATS / "results-v1.csv").read_text(encoding="utf-8")
    assert answers(again) == answers(stored)
    for column in "used", "pool", "rule", "note":
        assert [row[column] for row in rows(again)] == [row[column] for row in rows(stored)]
    assert again.splitlines()[0] == stored.splitlines()[0]
    run("plot", FORMATS / name, "--out", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
