import json

from tests.support import run, started


def test_a_line_for_each_move():
    assert run("review", 10, 12, "2,1,10").stdout.splitlines() == [
        "1. The first player picks 2 (sum 2): a blunder; 1 would have won.",
        "2. The second player picks 1 (sum 3): a blunder; 10 would have won.",
        "3. The first player picks 10 (sum 13): winning. That wins the game.",
    ]
    assert (
        "every move loses. That loses the game" in run("review", 3, 1, 2, "--rule", "misere").stdout
    )
    assert "drawn" in run("review", 3, 9, 2).stdout


def test_illegal_and_unknown_moves_give_their_exit_codes():
    for moves, cause in ("3,3", "used up"), ("3,0", "not in the pool"), ("10 2 1", "game is over"):
        assert cause in run("review", 10, 12, moves, code=2).stdout.splitlines()[-1]
    assert "unknown" in run("review", 1000, 250_000, "3,7", code=3).stdout
    assert "unknown" in run("review", 1000, 250_000, "3,3", code=2).stdout


def test_json_is_what_query_replies():
    printed = json.loads(run("review", 10, 12, "2,10", "--json", "--rule", "exact").stdout)
    assert printed["review"][1] == {"move": 10, "verdict": "winning", "better": None}
    request = {"n": 10, "total": 12, "rule": "exact", "review": ["2", 10]}
    more = {"id": 1, "timeout": 60}
    lines = [request, request | more, request | {"review": "2,10"}, request | {"review": [None]}]
    replies = run("query", stdin="\n".join(map(json.dumps, lines))).stdout.splitlines()
    plain, with_more, as_text, bad = map(json.loads, replies)
    assert (plain, with_more, as_text) == (printed, printed | {"id": 1}, printed)
    assert bad["code"] == "bad_input"


def test_a_review_may_begin_at_a_position():
    first, second = run("review", 10, 12, "4,10", "--used", "1,2").stdout.splitlines()
    assert "first player picks 4 (sum 7): a blunder; 10 would" in first
    assert "wins the game" in second
    assert "second player" in run("review", 10, 12, 2, "--used", 1).stdout
    assert "used up" in run("review", 10, 12, 1, "--used", 1, code=2).stdout


def test_json_has_the_same_exit_codes():
    run("review", 10, 12, "3,3", "--json", code=2)
    run("review", 18, 79, 3, "--json", "--cached-only", code=3)


def test_the_timeout_is_for_the_whole_review():
    """With the limit for each position, this would take several minutes."""
    options = "--timeout", 0.3, "--engine", "reference"
    with started("review", "2-901", 400_000, *range(2, 800), *options) as process:
        assert "unknown" in process.communicate(timeout=30)[0]
    assert process.returncode == 3
