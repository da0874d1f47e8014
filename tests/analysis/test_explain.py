import json

import pytest
from hypothesis import given, settings

from parallel_solver.engines.closed_forms import Form, closed_form
from parallel_solver.game.question import ask
from tests.support import RULES, left_after, needs_c, positions, reference, run


def replay(solver, pool, total, used, rule):
    result = solver.solve(pool, total, used, rule=rule, explain=True)
    wins = reference(pool, total, used, rule=rule, all_moves=True).winning_moves
    losing = set(left_after(pool, used, rule)) - set(wins) if result.outcome != "draw" else ()
    assert [move for move, _ in result.replies] == sorted(
        m for m in losing if m < total - sum(used)
    )
    for move, reply in result.replies:
        assert (
            reply in reference(pool, total, (*used, move), rule=rule, all_moves=True).winning_moves
        )
    assert result.explanation.strip()


def test_every_reply_beats_its_move(make_solver):
    solver = make_solver()

    @settings(max_examples=200)
    @given(positions(most=9))
    def holds(position):
        replay(solver, *position)

    holds()


def test_every_closed_form_gives_right_replies(make_solver):
    solver, seen = make_solver(), set()
    for rule in RULES:
        for n in 1, 2, 7, 8:
            for total in range(39):
                replay(solver, range(1, n + 1), total, (), rule)
                seen.add(getattr(closed_form(ask(n, total, (), rule)), "form", None))
    assert seen == {*Form, None}


def test_the_command():
    assert "answer x with 11-x" in run("solve", 10, 22, "--explain").stdout
    text = run("solve", 10, 40, "--used", "3,7", "--explain").stdout
    assert ("Picking 6 wins." in text, text.count(" loses to ")) == (True, 7)
    record = json.loads(run("solve", 4, 10, "--explain", "--json").stdout)
    assert (record["replies"][0], record["winning_moves"]) == ([1, 2], None)


@needs_c
@pytest.mark.parametrize(("n", "total"), [(10**9, 10**9 + 1), (51, 1301)])
def test_the_answer_comes_when_the_replies_cost_too_much(n, total, make_solver):
    result = make_solver(timeout=0.02, memory="100M").solve(n, total, explain=True)
    assert (result.source, result.replies) == ("rule", None)
    assert "Note: the replies to losing moves are left out" in result.explanation


def test_a_users_column_named_explanation_keeps_its_name():
    assert ",reason,explanation\n" in run("batch", "-", stdin="n,total,explanation\n4,5,x").stdout
