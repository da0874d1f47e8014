"""What release 1.2 adds, which every later release must keep. Add to it, but never change it.

These tests use only the public library and the command.
"""

import hashlib
import inspect
import json
import operator

import numpy as np
import pytest

import parallel_solver
from parallel_solver import InputError, Solver, Totals
from tests.support import rows, run

KEYS = [
    *("n", "total", "used", "outcome", "winning_move", "winning_moves", "source", "workers"),
    *("seconds", "pool", "rule", "plies", "best_line", "move_lengths", "reason"),
]
SOLVING = "--jobs --engine --timeout --memory --cache-dir --no-cache --quiet --verbose"

SIGNATURES = {
    "Solver.solve": lambda self, n, total, used=(), *, all_moves=False, rule="reach", length=False, explain=False, timeout=None: 0,  # noqa: E501
    "Solver.table": lambda self, n, total, rule="reach", keep=False, *, out=None, length=False: 0,
    "Solver.sweep": lambda self, ns, totals=None, *, all_moves=False, rule="reach", shard=None, length=False, max_time=None: 0,  # noqa: E501
    "Solver.solve_many": lambda self, cases, *, all_moves=False, rule="reach", length=False, on_wait=None, max_time=None: 0,  # noqa: E501
    "Result.describe": lambda self: 0,
    "Table.finished": lambda self, masks: 0,
    "Table.winning_masks": lambda self, masks: 0,
    "Table.plies": lambda self, masks: 0,
    "plot": lambda results, *, value="outcome", x="total": 0,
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


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("query", f"--all-moves --length --rule --cached-only {SOLVING}"),
        ("sweep", "--max-time"),
        ("batch", "--max-time --rule"),
        ("play", "--cached-only"),
        ("table", "--length"),
    ],
)
def test_flags(command, flags):
    assert set(flags.split()) <= set(run(command, "--help").stdout.split())


def test_the_replies_of_query_and_their_order():
    lines = [
        "10 40 3 7",
        '{"pool": "1-6x4", "total": 31, "rule": "exact"}',
        '{"maxChoosableInteger": "10", "desiredTotal": 40.0, "taken": "3,7", "rule": null}',
        '{"n": 10, "total": 40, "used": 3, "note": 5, "length": "long", "timeout": "no"}',
        "5 50",
        "5000 3000001",
        "",
        "10 15 8 7",
        '{"n": 10}',
    ]
    done = run("query", "--all-moves", "--no-cache", stdin="\n".join(lines))
    *answers, empty, over, partial = map(json.loads, done.stdout.splitlines())
    assert [(a["n"], a["total"], a["used"], a["outcome"], a["winning_moves"]) for a in answers] == [
        (10, 40, [3, 7], "win", [6]),
        (24, 31, [], "win", [1, 2, 5]),
        (10, 40, [3, 7], "win", [6]),
        (10, 40, [3], "win", [1, 2, 4, 9, 10]),
        (5, 50, [], "draw", []),
        (5000, 3000001, [], "unknown", None),
    ]
    assert [list(answer) for answer in (*answers[:3], *answers[4:])] == [KEYS] * 5
    assert answers[3]["plies"] is None
    assert all(isinstance(reply["error"], str) for reply in (empty, over, partial))


def test_the_options_of_query():
    reply = json.loads(run("query", "--length", "--rule", "misere", stdin="4 7").stdout)
    assert (reply["rule"], reply["outcome"], reply["plies"]) == ("misere", "win", 4)
    assert json.loads(run("query", "--cached-only", stdin="18 79").stdout)["outcome"] == "unknown"


def test_max_time():
    with Solver(cache=False, n_jobs=1, memory="100M") as solver:
        assert [r.outcome for r in solver.sweep(10, [11, 40], max_time=300)] == ["loss"] * 2
        hard, known = solver.solve_many([(50, 700), (10, 11)], max_time=0.01)
    assert (hard.outcome, bool(hard.reason), known.outcome) == ("unknown", True, "loss")
    done = run("sweep", "--n", 50, "--total", "10,700", "--max-time", 0.01, code=3)
    assert [row["outcome"] for row in rows(done.stdout)] == ["win", "unknown"]


def test_the_timeout_of_one_solve():
    with Solver(cache=False, n_jobs=1, memory="100M", timeout=1e-9) as solver:
        assert solver.solve(18, 79, timeout=300).outcome == "win"
        assert solver.solve(50, 700, timeout=0.01).outcome == "unknown"
        with pytest.raises(InputError):
            solver.solve(18, 79, timeout=0)


def test_describe_and_plot():
    from matplotlib.figure import Figure

    with Solver(cache=False) as solver:
        result = solver.solve(20, 39, all_moves=True)
        results = list(solver.sweep(range(1, 7), all_moves=True, length=True))
    assert "9 or 18" in result.describe()
    assert result._repr_mimebundle_() == {"text/plain": result.describe()}
    for value, x in ("outcome", "total"), ("plies", "rounds"), ("openings", "spare"):
        assert isinstance(parallel_solver.plot(iter(results), value=value, x=x), Figure)


def test_the_arrays_of_a_table_with_lengths():
    with Solver(cache=False) as solver:
        plain, table = solver.table(10, 40), solver.table(10, 40, length=True)
    masks = np.array([[0, 0b1000100, 0b1111111111]])
    methods = table.wins, table.finished, table.winning_masks, table.plies
    assert [(method(masks).dtype, method(masks).tolist()) for method in methods] == [
        (np.bool_, [[False, True, False]]),
        (np.bool_, [[False, False, True]]),
        (np.uint64, [[0, 32, 0]]),
        (np.int64, [[8, 7, 0]]),
    ]
    assert (table.has_lengths, plain.has_lengths) == (True, False)
    with pytest.raises(InputError):
        plain.plies(masks)


@pytest.mark.parametrize(
    ("rule", "released"),
    [
        ("reach", "31b88cf0761e54d6"),
        ("exact", "663fde3c407e8b3a"),
        ("misere", "d326e8e1d791ec99"),
        ("reuse", "5da46eb17dbf5437"),
        ("reuse-exact", "5da46eb17dbf5437"),
        ("reuse-misere", "5da46eb17dbf5437"),
    ],
)
def test_shards(rule, released):
    """Jobs of different releases must divide a sweep alike, or some cases would be left out."""
    grids = [
        ([*range(1, 14), 20, 21, "1-6x2", "1-19:2", "2,3,5,7", "10-20"], "0,all,sum+1"),
        ([33, 40, 63, 64, 65, 100], "1..4n:5,sum-70..sum"),
    ]
    with Solver(cache=False, cached_only=True) as solver:
        sweeps = (
            solver.sweep(
                ns, Totals.parse(totals), rule=rule, shard=(part, 3), all_moves=every, length=length
            )
            for ns, totals in grids
            for every in (False, True)
            for length in (False, True)
            for part in (1, 2, 3)
        )
        shards = [[(r.pool, r.total) for r in sweep] for sweep in sweeps]
    assert hashlib.sha256(json.dumps(shards).encode()).hexdigest()[:16] == released
