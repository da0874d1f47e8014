"""The names that programs rely on: of the library, the command's options, columns and keys."""

import dataclasses
import inspect
import json
import operator

import pytest

import parallel_solver
from parallel_solver import Forecast, MoveLength, Outcome, Result, Rule
from parallel_solver.cli.app import commands
from tests.support import RULES, run

NAMES = """
    ENGINE_NAMES Cache CacheError CacheWarning Forecast InputError LimitError MoveLength Numbers
    Outcome Pool Result ReviewedMove Rule Solution Solver SolverError Sweep Table TableError Totals
    WorkerError __version__ can_i_win dask_cluster format_bytes format_seconds kernel_name
    parse_whole plot CacheInfo EngineName GameOverError RuleName Verification
    DeviceError DeviceInfo devices Merge Evaluation Score
"""
SIGNATURES = {
    "Solver": "cache_dir=None, cache=True, n_jobs=None, engine='auto', timeout=None, memory=None, "
    "progress=False, *, cached_only=False, fork=False",
    "Solver.solve": "n, total, used=(), *, all_moves=False, rule='reach', length=False, "
    "explain=False, timeout=None",
    "Solver.lookup": "n, total, used=(), *, all_moves=False, rule='reach', length=False",
    "Solver.best_move": "n, total, used=(), *, rule='reach', timeout=None",
    "Solver.review": "n, total, moves, *, used=(), rule='reach', timeout=None",
    "Solver.table": "n, total, rule='reach', keep=False, *, out=None, length=False",
    "Solver.grundy": "n, total, rule='reach'",
    "Solver.sweep": "ns, totals=None, *, all_moves=False, rule='reach', shard=None, length=False, "
    "max_time=None",
    "Solver.solve_many": "cases, *, all_moves=False, rule='reach', length=False, on_wait=None, "
    "max_time=None",
    "Solver.forecast": "cases",
    "Solution.canIWin": "maxChoosableInteger, desiredTotal",
    "Table.open": "path",
    "Table.outcome": "used=()",
    "Table.winning_moves": "used=()",
    "Table.wins": "masks",
    "Table.finished": "masks",
    "Table.winning_masks": "masks",
    "Table.plies": "masks",
    "Table.move_plies": "masks",
    "Table.best_moves": "masks",
    "Table.sample": "count, seed=0, part=None",
    "Table.evaluate": "policy, masks",
    "Table.save": "path",
    "Cache": "directory=None",
    "Cache.verify": "sample=20",
    "Cache.export": "file",
    "Cache.import_files": "paths",
    "Cache.clear": "only_tables=False",
    "Sweep": "ns, totals=None, *, all_moves=False, rule='reach', shard=None, length=False",
    "Pool": "numbers",
    "Pool.of": "value",
    "Pool.parse": "text",
    "Pool.unused": "used, descending=False",
    "Numbers.of": "value, name, least",
    "Numbers.parse": "text, name, least",
    "Totals.parse": "*texts",
    "Rule.of": "name",
    "Rule.verdict": "move, remaining",
    "can_i_win": "n, total",
    "dask_cluster": "address",
    "format_bytes": "size",
    "format_seconds": "seconds",
    "parse_whole": "text, name, least",
    "plot": "results, *, value='outcome', x='total'",
}
SOLVING = "--jobs --engine --timeout --memory --cache-dir --no-cache --quiet --verbose -j -q -v"
MANY = f"--all-moves --length --rule --out -o --scheduler --max-time --cached-only {SOLVING}"
OPTIONS = {
    "solve": f"--used --all-moves --length --explain --rule --json --cached-only {SOLVING}",
    "sweep": f"--n --pool --total --shard --dry-run {MANY}",
    "batch": MANY,
    "query": f"--all-moves --length --rule --cached-only {SOLVING}",
    "play": f"--used --rule --second --cached-only {SOLVING}",
    "review": f"--used --rule --json {SOLVING}",
    "table": f"--rule --out -o --length {SOLVING}",
    "plot": "--out -o --value --x --openings",
    "cache": "--cache-dir",
    "cache info": "--json --cache-dir",
    "cache verify": "--sample --cache-dir",
    "cache export": "--cache-dir",
    "cache import": "--cache-dir",
    "cache merge": "--cache-dir",
    "cache clear": "--yes --tables --cache-dir",
}
COLUMNS = "n,total,outcome,winning_moves,source,seconds,winning_move,used,pool,rule,reason"
KEYS = [
    *("n", "total", "used", "outcome", "winning_move", "winning_moves", "source", "workers"),
    *("seconds", "pool", "rule", "plies", "best_line", "move_lengths", "reason"),
]


def test_names():
    assert sorted(parallel_solver.__all__) == sorted(NAMES.split())


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    signature = inspect.signature(operator.attrgetter(name)(parallel_solver))
    given = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    bare = inspect.Signature([p for p in given if p.name != "self"])
    assert str(bare) == f"({SIGNATURES[name]})"


def test_the_kinds_of_errors():
    names = vars(parallel_solver.errors)
    for error in "CacheError", "InputError", "LimitError", "WorkerError":
        assert issubclass(names[error], names["SolverError"])
    assert issubclass(names["TableError"], names["CacheError"])
    assert issubclass(names["InputError"], ValueError)
    assert issubclass(names["CacheWarning"], UserWarning)


def test_fields_and_values():
    assert [field.name for field in dataclasses.fields(Result)] == [*KEYS, "explanation", "replies"]
    assert MoveLength._fields == ("move", "outcome", "plies")
    assert Forecast._fields == (
        *("cases", "closed_forms", "cached", "out_of_reach", "seconds", "peak_bytes", "jobs"),
    )
    assert (list(Outcome), list(Rule)) == (["win", "loss", "draw", "unknown"], RULES)
    assert parallel_solver.ENGINE_NAMES == ("auto", "blocks", "search", "reference", "gpu")


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command):
    found = commands
    for name in command.split():
        found = found.get_command(None, name)
    assert set(OPTIONS[command].split()) <= {name for p in found.params for name in p.opts}


def test_columns():
    assert run("sweep", "--n", 3).stdout.splitlines()[0] == COLUMNS
    batch = run("batch", "-", "--length", stdin="n,total,x,source\n1,1,a,b").stdout
    assert batch.splitlines()[0] == f"{COLUMNS},plies,best_line,x,input_source"


def test_keys(tmp_path):
    options = "--json", "--all-moves", "--length", "--explain"
    record = json.loads(run("solve", 10, 40, "--used", "3,7", *options).stdout)
    assert list(record) == [*KEYS, "explanation", "replies"]
    assert record["move_lengths"][0] == {"move": 1, "outcome": "loss", "plies": 6}
    assert [move for move, _reply in record["replies"]] == [1, 2, 4, 5, 8, 9, 10]
    run("batch", "-", "--out", tmp_path / "r.jsonl", stdin="n,total,x\n10,40,a")
    assert list(json.loads((tmp_path / "r.jsonl").read_text())) == [*KEYS, "x"]
    run("table", 10, 40)
    info = json.loads(run("cache", "info", "--json").stdout)
    keys = (
        "path format bytes records mid_game damaged coverage known tables newer_formats set_aside"
    )
    assert set(keys.split()) <= set(info)
    assert {"path", "bytes", "pool", "total", "rule"} <= set(info["tables"][0])
