import json
import re

import pytest
from hypothesis import given, settings

from parallel_solver import Solver
from parallel_solver.engines.closed_forms import Form, closed_form
from parallel_solver.game.question import make_question
from tests.support import RULES, known, left_after, needs_c, positions, reference, run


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
                seen.add(getattr(closed_form(make_question(n, total, (), rule)), "form", None))
    assert seen == {*Form, None}


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ((100, 1010, (), "reach"), ["sum to 101", "the second player can", "10 times 101, so"]),
        (
            (100, 1011, [3], "misere"),
            ["Picking 98 wins", "the winner can", "9 times 101 plus 1"],
        ),
        (
            (100, 4990, (), "reach"),
            ["sum to 60 or less", "40 of the 100", "only 30 and 60", "even"],
        ),
        (
            (99, 4890, (), "exact"),
            ["passed once", "sum to 59 or less", "the other player picks the last"],
        ),
        (("1,2,3,5,6", 9, (), "misere"), ["Apart from the smallest, 1", "x with 8-x"]),
    ],
)
def test_a_pairing_is_told_with_the_cases_own_numbers(question, words, make_solver):
    *case, rule = question
    text = make_solver(cached_only=True).solve(*case, rule=rule, explain=True).explanation
    assert [word for word in words if word not in text] == []


def test_the_command():
    assert "answer x with 11-x" in run("solve", 10, 22, "--explain").stdout
    text = run("solve", 10, 40, "--used", "3,7", "--explain").stdout
    assert ("Picking 6 wins." in text, text.count(" loses to ")) == (True, 7)
    record = json.loads(run("solve", 4, 10, "--explain", "--json").stdout)
    assert (record["replies"][0], record["winning_moves"]) == ([1, 2], None)


@needs_c
@pytest.mark.parametrize(("n", "total"), [(10**9, 10**9 + 1), (51, 1277)])
def test_the_answer_comes_when_the_replies_cost_too_much(n, total, make_solver):
    result = make_solver(timeout=0.02, memory="100M").solve(n, total, explain=True)
    assert (result.source, result.replies) == ("rule", None)
    assert "Note: the replies to losing moves are left out" in result.explanation


def test_a_users_column_named_explanation_keeps_its_name():
    assert ",reason,explanation\n" in run("batch", "-", stdin="n,total,explanation\n4,5,x").stdout


@pytest.mark.parametrize("rule", ["reuse", "reuse-exact", "reuse-misere"])
@pytest.mark.parametrize("pool", ["1,3,4", "2,5,7", "2,4,7", "4,9,12", "5x1", "6", "1"])
def test_the_period_is_the_shortest_and_starts_as_early_as_it_can(pool, rule):
    text = Solver(cache=False).solve(pool, 30, rule=rule, explain=True).explanation
    start, period, _, _, *losing = map(int, re.findall(r"\d+", text.splitlines()[-1]))
    with Solver(cache=False, engine="reference", n_jobs=1) as solver:
        lost = [None] + [solver.solve(pool, t, rule=rule).outcome == "loss" for t in range(1, 150)]
    repeats = ((p, s) for p in range(1, 50) for s in range(1, 50) if lost[s:-p] == lost[s + p :])
    assert (period, start) == next(repeats)
    assert losing == [total for total in range(start, start + period) if lost[total]]


@pytest.mark.slow
def test_known_periods_and_one_that_is_out_of_reach():
    def explained(pool):
        return Solver(cache=False).solve(pool, 9, rule="reuse-exact", explain=True).explanation

    assert "period 7." in explained("1,3,4")
    assert "period 22." in explained("2,5,7")
    assert "No period was found within 10,000,000 totals" in explained("1000,999999999")


def test_the_whole_pool_is_explained_with_the_numbers_that_are_left(make_solver):
    said = make_solver().solve(10, 55, [3, 7, 9], explain=True).explanation
    assert "With 7 left, the player to move picks the last" in said


@pytest.mark.parametrize(
    ("question", "rule", "numbers"),
    [
        ((10, 15), "reach", [4, 11]),
        ((10, 7), "reach", [7, 10]),
        ((10, 11), "reach", [11, 1, 10]),
        ((10, 100), "reuse", [100, 1, 11, 11]),
        ((10, 100), "reuse-misere", [99, 11, 11]),
    ],
)
def test_a_short_proof_has_the_right_numbers(question, rule, numbers, make_solver):
    text = make_solver().solve(*question, rule=rule, explain=True).explanation
    assert list(map(int, re.findall(r"\d+", text.splitlines()[0]))) == numbers


@pytest.mark.parametrize("number", [1000, 1001, 1500])
def test_up_to_1000_losing_totals_are_listed(number, make_solver):
    """With one number, half of the totals of a period lose."""
    text = make_solver().solve([number], 9, rule="reuse-exact", explain=True).explanation
    listed, *more = re.split(r" and (\d+) more", text.partition("the player to move loses at")[2])
    assert len(re.findall(r"\d+", listed)) == 1000
    assert more[:1] == ([str(number - 1000)] if number > 1000 else [])


def test_the_replies_get_what_is_left_of_the_timeout(make_solver, solves_take):
    allowed = solves_take(400)
    result = make_solver(timeout=1000).solve(10, 40, explain=True)
    assert allowed == pytest.approx([1000, 600, 200], abs=50)
    assert (result.outcome, result.to_dict()["replies"]) == ("loss", None)
    assert result.explanation.splitlines()[-1].startswith("Note:")


def test_the_text_lists_the_replies_and_no_winning_move_among_them(make_solver):
    result = make_solver().solve(18, 79, explain=True)
    listed = re.findall(r"(\d+) loses to (\d+)", result.explanation)
    assert tuple((int(move), int(reply)) for move, reply in listed) == result.replies
    assert {move for move, _ in result.replies} == set(range(1, 19)) - set(known()[18, 79][1])
    assert f"Picking {result.winning_move} wins" in result.explanation
