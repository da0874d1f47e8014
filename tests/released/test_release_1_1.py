"""What release 1.1 adds, which every later release must keep. Add to it, but never change it.

These tests use only the public library and the command.
"""

import dataclasses
import hashlib
import inspect
import io
import json
import operator
import signal

import pytest

import parallel_solver
from parallel_solver import (
    Cache,
    Forecast,
    Numbers,
    Outcome,
    Pool,
    Result,
    Rule,
    Solver,
    Sweep,
    Table,
    Totals,
)
from tests.support import DATA, ENDLESS, needs_unix, rows, run, started

COLUMNS = "n,total,outcome,winning_moves,source,seconds,winning_move,used,pool,rule,reason"
KEYS = [
    *("n", "total", "used", "outcome", "winning_move", "winning_moves", "source", "workers"),
    *("seconds", "pool", "rule", "plies", "best_line", "move_lengths", "reason"),
]
EXPLAINED_KEYS = [*KEYS, "explanation", "replies"]
RULES = ["reach", "exact", "misere", "reuse", "reuse-exact", "reuse-misere"]
SOLVING = "--jobs --engine --timeout --memory --cache-dir --no-cache --quiet --verbose"
MANY = f"--all-moves --length --out --scheduler --cached-only {SOLVING}"


def test_names():
    names = """
        ENGINE_NAMES Cache CacheError CacheWarning Forecast InputError LimitError MoveLength
        Numbers Outcome Pool Result Rule Solution Solver SolverError Sweep Table TableError Totals
        WorkerError __version__ can_i_win dask_cluster format_bytes format_seconds kernel_name
        parse_whole
    """
    public = {name for name in parallel_solver.__all__ if hasattr(parallel_solver, name)}
    assert set(names.split()) <= public
    assert issubclass(parallel_solver.TableError, parallel_solver.CacheError)
    assert parallel_solver.ENGINE_NAMES[:4] == ("auto", "blocks", "search", "reference")


SIGNATURES = {
    "Solver": lambda cache_dir=None, cache=True, n_jobs=None, engine="auto", timeout=None, memory=None, progress=False, *, cached_only=False, fork=False: 0,  # noqa: E501
    "Solver.solve": lambda self, n, total, used=(), *, all_moves=False, rule="reach", length=False, explain=False: 0,  # noqa: E501
    "Solver.lookup": lambda self, n, total, used=(), *, all_moves=False, rule="reach": 0,
    "Solver.table": lambda self, n, total, rule="reach", keep=False, *, out=None: 0,
    "Solver.sweep": lambda self, ns, totals=None, *, all_moves=False, rule="reach", shard=None, length=False: 0,  # noqa: E501
    "Solver.solve_many": lambda self, cases, *, all_moves=False, rule="reach", length=False, on_wait=None: 0,  # noqa: E501
    "Solver.forecast": lambda self, cases: 0,
    "Table.open": lambda path: 0,
    "Table.outcome": lambda self, used=(): 0,
    "Table.winning_moves": lambda self, used=(): 0,
    "Table.wins": lambda self, masks: 0,
    "Table.count_by_depth": lambda self: 0,
    "Table.verify": lambda self: 0,
    "Table.save": lambda self, path: 0,
    "Table.close": lambda self: 0,
    "Cache": lambda directory=None: 0,
    "Cache.info": lambda self: 0,
    "Cache.verify": lambda self, sample=20: 0,
    "Cache.export": lambda self, file: 0,
    "Cache.import_files": lambda self, paths: 0,
    "Cache.clear": lambda self, only_tables=False: 0,
    "Sweep": lambda ns, totals=None, *, all_moves=False, rule="reach", shard=None, length=False: 0,
    "Numbers.of": lambda value, name, least: 0,
    "Numbers.parse": lambda text, name, least: 0,
    "Totals.parse": lambda *texts: 0,
    "Rule.of": lambda name: 0,
    "Rule.verdict": lambda self, move, remaining: 0,
    "dask_cluster": lambda address: 0,
    "format_bytes": lambda size: 0,
    "format_seconds": lambda seconds: 0,
    "kernel_name": lambda: 0,
    "parse_whole": lambda text, name, least: 0,
}  # fmt: skip


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    """A new parameter needs a default, and must not move one that is given by position."""
    old, new = (
        [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (SIGNATURES[name], operator.attrgetter(name)(parallel_solver))
    )
    by_position = [p for p in old if p[1] is not inspect.Parameter.KEYWORD_ONLY]
    assert new[: len(by_position)] == by_position
    assert [p for p in old if p not in new] == []
    assert [p for p in new if p not in old and p[2] is inspect.Parameter.empty] == []


def test_values():
    fields = [field.name for field in dataclasses.fields(Result)]
    assert fields[: len(EXPLAINED_KEYS)] == EXPLAINED_KEYS
    assert list(Rule)[:6] == RULES
    assert list(Rule)[4:6] == [Rule.REUSE_EXACT, Rule.REUSE_MISERE]
    assert [Rule.of("exact").verdict(move, 5) for move in (4, 5, 6)] == [None, True, False]
    assert (Pool("1-3x2"), Pool("1..9")) == (Pool([1, 1, 2, 2, 3, 3]), Pool(9))
    assert (Pool(9).standard, Pool("2,3").standard) == (True, False)
    assert (str(Pool(9)), repr(Pool(9))) == ("1-9", "Pool.parse('9')")


def test_a_result_as_text():
    result = dataclasses.replace(Solver().solve(10, 11), seconds=0.5)
    assert str(result) == repr(result)
    assert repr(result) == (
        "Result(n=10, total=11, used=(), outcome=<Outcome.LOSS: 'loss'>, winning_move=None, "
        "winning_moves=None, source='rule', workers=0, seconds=0.5, pool='10', rule='reach', "
        "plies=None, best_line=None, move_lengths=None, reason=None, explanation=None, "
        "replies=None)"
    )


def test_helper_functions():
    assert [parallel_solver.format_bytes(size) for size in (999, 3 << 29)] == ["999 B", "1.5 GiB"]
    times = [parallel_solver.format_seconds(seconds) for seconds in (0.0012, 0.25, 3, 600, 9000)]
    assert times == ["1.2 ms", "250 ms", "3.0 s", "10 min", "2.5 h"]
    assert parallel_solver.parse_whole(" 012 ", "n", 1) == 12
    with pytest.raises(parallel_solver.InputError):
        parallel_solver.parse_whole("0", "n", 1)


def test_numbers_and_totals():
    numbers = Numbers.parse("8,20-26:3,1-2,8", "n", 1)
    assert (len(numbers), list(numbers)) == (6, [1, 2, 8, 20, 23, 26])
    assert list(Numbers.of([5, 3, 5], "n", 1)) == [3, 5]
    assert list(Totals.parse("2n+1", "sum-2..sum,5")(Pool(10))) == [5, 21, 53, 54, 55]
    assert list(Totals.parse("3-5")) == [3, 4, 5]
    assert Totals.parse("all") is None


def test_a_sweep_is_counted_forecast_and_solved():
    fields = "cases", "closed_forms", "cached", "out_of_reach", "seconds", "peak_bytes", "jobs"
    assert Forecast._fields[: len(fields)] == fields
    sweep = Sweep(Numbers.parse("10", "n", 1), Totals.parse("n+1,4n"), rule=["reach", "misere"])
    assert len(sweep) == 4
    with Solver() as solver:
        before = solver.forecast(sweep)
        assert solver.saved_cases == 0
        assert [(r.rule, r.total, r.outcome) for r in solver.solve_many(sweep)] == [
            ("reach", 11, "loss"),
            ("reach", 40, "loss"),
            ("misere", 11, "win"),
            ("misere", 40, "win"),
        ]
        after = solver.forecast(sweep)
        assert solver.saved_cases == after.cached == 4 - after.closed_forms > 0
    assert (before.cases, before.cached, before.out_of_reach) == (4, 0, 0)


def test_a_table(tmp_path):
    with Solver(cache=False) as solver:
        table = solver.table(10, 40)
    assert (table.pool, table.total, table.rule, table.path) == (Pool(10), 40, Rule.REACH, None)
    table.save(tmp_path / "t")
    with Table.open(tmp_path / "t") as opened:
        opened.verify()
        assert (opened.path, opened.bytes) == (tmp_path / "t", (tmp_path / "t").stat().st_size)
        assert opened.outcome() is Outcome.LOSS
        assert opened.winning_moves([3, 7]) == (6,)
        assert opened.wins([0, 0b1000100, 0b1111111111]).tolist() == [False, True, False]
        assert opened.count_by_depth()[:2] == [(1, 1), (10, 0)]
    with pytest.raises(parallel_solver.TableError):
        opened.outcome()


def test_a_cache(cache_dir):
    cache, export = Cache(), DATA / "formats/export-v1.txt"
    assert cache.directory == cache_dir
    assert cache.import_files([export]) == (23, 23)
    assert cache.export(io.StringIO()) == (23, 0)
    Solver().table(10, 40, keep=True).close()
    checked = cache.verify(sample=1)
    assert (checked.records, checked.sampled, checked.problems, checked.tables) == (23, 1, [], 1)
    assert set(checked.confirmed) <= set(parallel_solver.ENGINE_NAMES)
    keys = (
        "path format bytes records mid_game damaged coverage known tables newer_formats set_aside"
    )
    for info in cache.info(), json.loads(run("cache", "info", "--json").stdout):
        assert set(keys.split()) <= set(info)
        assert {"path", "bytes", "pool", "total", "rule"} <= set(info["tables"][0])
    cache.clear(only_tables=True)
    assert (cache.info()["records"], cache.info()["tables"]) == (23, [])
    cache.clear()
    assert cache.info()["records"] == 0


def test_sources():
    with Solver() as solver:
        assert solver.lookup(10, 40) is None
        assert solver.solve(10, 40).source == "blocks"
        solver.table(12, 50, keep=True).close()
        cases = (10, 11), (10, 40), (12, 50, [3])
        assert [solver.lookup(*case).source for case in cases] == ["rule", "cache", "table"]
        assert [r.source for r in solver.solve_many(cases)] == ["rule", "cache", "table"]
        for rule in "reuse-exact", "reuse-misere":
            assert [solver.solve(n, 99, rule=rule).source for n in (10, "2,3")] == [
                "rule",
                "search",
            ]
    with Solver(cached_only=True) as solver:
        assert [solver.solve(10, total).outcome for total in (40, 41)] == ["loss", "unknown"]


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("", "--version solve sweep batch plot play table cache"),
        ("solve", f"--used --all-moves --length --explain --rule --json --cached-only {SOLVING}"),
        ("sweep", f"--n --pool --total --rule --shard --dry-run {MANY}"),
        ("batch", MANY),
        ("play", f"--used --rule --second {SOLVING}"),
        ("table", f"--rule --out {SOLVING}"),
        ("plot", "--out --value --x --openings"),
        ("cache export", "--cache-dir"),
        ("cache import", "--cache-dir"),
        ("cache clear", "--yes --tables --cache-dir"),
    ],
)
def test_flags(command, flags):
    assert set(flags.split()) <= set(run(*command.split(), "--help").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("table 10 40", 0),
        ("sweep --n 10 --dry-run", 0),
        ("solve 10 11 --cached-only", 0),
        ("table 10 40 --rule reuse", 2),
        ("sweep --n 10 --total 2n-4n", 2),
        ("sweep --n 10 --shard 3/2", 2),
        ("solve 10 40 --cached-only", 3),
        ("sweep --n 10 --cached-only", 3),
        ("table 65 1000", 3),
    ],
)
def test_exit_codes(arguments, code):
    assert run(*arguments.split(), code=code).returncode == code


def test_the_exit_code_for_a_damaged_table(cache_dir):
    (cache_dir / "tables-v1").mkdir(parents=True)
    (cache_dir / "tables-v1/reach_10_40.table").write_text("not a table")
    assert run("cache", "verify", code=1).returncode == 1


@needs_unix
def test_the_exit_code_for_ctrl_c():
    with started("solve", *ENDLESS, "--jobs", 1, "--verbose") as process:
        process.stderr.readline()  # once it logs, it is past its imports
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_columns():
    swept = run("sweep", "--n", 10, "--total", 40, "--length").stdout
    assert swept.splitlines()[0] == f"{COLUMNS},plies,best_line"
    assert [(row["plies"], len(row["best_line"].split())) for row in rows(swept)] == [("8", 8)]
    batch = run("batch", "-", "--length", stdin="n,total,x,source\n1,1,a,b").stdout
    assert batch.splitlines()[0] == f"{COLUMNS},plies,best_line,x,input_source"


def test_keys(tmp_path):
    options = "--json", "--all-moves", "--length", "--explain"
    record = json.loads(run("solve", 10, 40, "--used", "3,7", *options).stdout)
    assert list(record) == EXPLAINED_KEYS
    assert (record["used"], record["winning_moves"], record["plies"]) == ([3, 7], [6], 7)
    assert record["move_lengths"][0] == {"move": 1, "outcome": "loss", "plies": 6}
    assert [move for move, _reply in record["replies"]] == [1, 2, 4, 5, 8, 9, 10]
    run("batch", "-", "--length", "--out", tmp_path / "r.jsonl", stdin="n,total,x\n10,40,a")
    record = json.loads((tmp_path / "r.jsonl").read_text())
    assert (list(record), record["plies"]) == ([*KEYS, "x"], 8)


def digest(shards):
    """Of the (rule, pool, total) of each shard's cases, in their order."""
    return hashlib.sha256(json.dumps(shards).encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("ns", "totals", "options", "parts", "released"),
    [
        (range(1, 21), "all", {}, 3, "6229926717627782"),
        (range(1, 21), "all", {"all_moves": True}, 3, "f3f8b2a2ba8286c6"),
        (range(1, 21), "all", {"length": True}, 3, "ccca9c34670064e5"),
        (range(1, 21), "all", {"all_moves": True, "length": True}, 3, "18302538087c9320"),
        ([26, 31, 36], "all", {}, 16, "44291f088564129c"),
        ([30, 34], "all", {"all_moves": True, "rule": ["misere", "exact"]}, 5, "fba225acb78ddb6a"),
        ([40, 48, 63, 64, 65, 100], "2n..9n:7,sum-40..sum+2", {}, 7, "9939b1106753e445"),
        (
            [40, 48, 63, 64, 65, 100],
            "2n..9n:7,sum-40..sum+2",
            {"length": True},
            7,
            "bd4dbf49650a10f4",
        ),
        (
            [9, "1-6x4", "1-19:2", "2,3,5,7", "10-36"],
            "0-130",
            {"rule": RULES},
            4,
            "8a20490facccd3b0",
        ),
        (
            ["1-13x4", "1-59:2", "3x20,5x9"],
            "all",
            {"all_moves": True, "rule": "exact"},
            2,
            "db84e5ecc67cd418",
        ),
        ([6], "all", {}, 30, "62f2ee3a89656ee9"),
    ],
)
def test_shards(ns, totals, options, parts, released):
    """Jobs of different releases must divide a sweep alike, or some cases would be left out."""
    with Solver(cache=False, cached_only=True) as solver:
        sweeps = (
            solver.sweep(ns, Totals.parse(totals), shard=(part + 1, parts), **options)
            for part in range(parts)
        )
        shards = [[(r.rule, r.pool, r.total) for r in sweep] for sweep in sweeps]
    assert digest(shards) == released


def test_a_shard_of_the_command():
    shard = rows(run("sweep", "--n", "7-8", "--total", "15-26", "--shard", "2/3").stdout)
    assert [(int(row["n"]), int(row["total"])) for row in shard] == [
        (7, 17),
        (7, 21),
        (7, 24),
        (7, 25),
        (8, 16),
        (8, 20),
        (8, 22),
        (8, 25),
    ]
