"""Every public call that takes a time limit ends, however hopeless its input."""

import json
import time

import pytest

from parallel_solver import ENGINE_NAMES, LimitError, Solver
from tests.support import run

LIMIT = 0.3
MOST_SECONDS = 15  # far more than a limit that is heeded takes, and far less than the work
HARD = 40, 610
WIDE = "2-4001", 8_000_000
LONG_GAME = range(2, 3900)
PERIODLESS = "2,9999991", 10**11


def unknown(results):
    return {result.outcome for result in results} == {"unknown"}


def partly_unknown(review):
    return "unknown" in {move.verdict for move in review}


def refused(call):
    with pytest.raises(LimitError):
        call()
    return True


# Each takes a solver, and the limit if that is not the solver's own. True if it gave up.
CALLS = {
    "solve": lambda s, limit: unknown([s.solve(*HARD, timeout=limit)]),
    "length": lambda s, limit: unknown([s.solve(*HARD, length=True, timeout=limit)]),
    "wide pool": lambda s, limit: unknown([s.solve(*WIDE, length=True, timeout=limit)]),
    "explain": lambda s, limit: s.solve(40, 90, explain=True, timeout=limit) is not None,
    "reuse": lambda s, limit: unknown([s.solve(*PERIODLESS, rule="reuse-exact", timeout=limit)]),
    "reuse length": lambda s, limit: unknown(
        [s.solve("2-4001", 10**6, rule="reuse", length=True, timeout=limit)]
    ),
    "review": lambda s, limit: partly_unknown(s.review(*HARD, [1, 3], timeout=limit)),
    "long review": lambda s, limit: partly_unknown(s.review(*WIDE, LONG_GAME, timeout=LIMIT)),
    "sweep": lambda s, limit: unknown(s.sweep(40, [610, 611], max_time=limit)),
    "sweep of lengths": lambda s, limit: unknown(s.sweep(40, [610], length=True, max_time=limit)),
    "solve_many": lambda s, limit: unknown(s.solve_many([HARD, (40, 611)], max_time=limit)),
    "grundy": lambda s, limit: limit or refused(lambda: s.grundy(30, 350)),
    "table": lambda s, limit: limit or refused(lambda: s.table(34, 421, length=True)),
}


@pytest.mark.slow
@pytest.mark.parametrize("owner", ["solver", "call"])
@pytest.mark.parametrize("engine", ENGINE_NAMES)
def test_every_call_ends(engine, owner, request):
    if engine == "gpu":
        request.getfixturevalue("device")
    own, given = (LIMIT, None) if owner == "solver" else (None, LIMIT)
    with Solver(engine=engine, timeout=own, memory="2G", n_jobs=1) as solver:
        for name, call in CALLS.items():
            started = time.monotonic()
            assert call(solver, given), name
            assert time.monotonic() - started < MOST_SECONDS, name


@pytest.mark.slow
def test_the_timeout_of_query_is_for_a_whole_review():
    """With the limit for each position, this would take the better part of an hour."""
    request = {"pool": "2-2001", "total": 2_000_000, "review": list(range(2, 1900))}
    reply = run("query", "--timeout", 1, "--engine", "reference", stdin=json.dumps(request))
    assert json.loads(reply.stdout)["review"][0]["verdict"] == "unknown"


def test_a_period_that_cannot_show_within_the_limit_is_not_looked_for(make_solver):
    result = make_solver().solve("999999999,1000000000", 10**11, rule="reuse-exact", timeout=5)
    assert "do not repeat within 10,000,000 totals" in result.reason
