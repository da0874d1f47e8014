"""The two pairing proofs, against `reference` and in play."""

import random
from collections import Counter
from itertools import combinations

import pytest

from parallel_solver import Rule
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.pairing import every_move_wins, may_fit, proof_of_loss, proved_win
from parallel_solver.game.question import make_question

RULES = ["reach", "exact", "misere"]


def paired_pools(count):
    chance = random.Random(1)
    for _ in range(count):
        pair_sum = chance.randint(3, 12)
        halves = [chance.randint(1, pair_sum - 1) for _ in range(chance.randint(1, 3))]
        others = [chance.randint(1, 16) for _ in range(chance.randint(0, 2))]
        yield sorted(halves + [pair_sum - half for half in halves] + others)


def every_position(pool):
    subsets = {used for size in range(len(pool)) for used in combinations(pool, size)}
    return [(total, used) for used in sorted(subsets) for total in range(sum(used) + 1, sum(pool))]


@pytest.mark.parametrize("rule", RULES)
def test_every_position_of_many_small_games_against_reference(rule, make_solver):
    plain, counts = make_solver(engine="reference", n_jobs=1), Counter()
    for pool in *(range(1, n + 1) for n in range(2, 9)), *paired_pools(12):
        for total, used in every_position(pool):
            game = make_question(pool, total, (), rule).game
            lost, move = proof_of_loss(game, used), proved_win(game, used)
            moves = set(game.pool.unused(used))
            leave_a_loss = [
                m for m in moves if m < total - sum(used) and proof_of_loss(game, (*used, m))
            ]
            hits = rule == "exact" and total - sum(used) in moves  # a closed form of its own
            assert hits or bool(move) == bool(leave_a_loss)  # no move is overlooked
            every_move = every_move_wins(game, used)
            if lost or move or every_move:
                wins = plain.solve(pool, total, used, rule=rule, all_moves=True).winning_moves
                assert (bool(wins), move in (*wins, None)) == (not lost, True)
                assert set(wins) == moves or not every_move
                counts["loss" if lost else "every move" if every_move else "win"] += 1
                assert may_fit(game, used, total - sum(used))
    assert min(counts[kind] for kind in ("loss", "win", "every move")) > 200


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("pool", [24, 25, "1-6x4", "2-42:2"])
def test_the_proofs_win_every_game_against_random_moves(pool, rule):
    chance, games = random.Random(0), 0
    for total in list(range(1, make_question(pool, 0).pool.sum)) * 3:
        question = make_question(pool, total, (), rule)
        if not (answer := closed_form(question)):
            continue
        provers_turn, verdict, games = bool(answer.wins), None, games + 1
        while verdict is None:
            left = list(question.pool.unused(question.used))
            choices = left[-4:] if games % 2 else left
            move = closed_form(question).wins[0] if provers_turn else chance.choice(choices)
            assert move in left
            verdict = Rule(rule).verdict(move, question.remaining)
            assert verdict in (None, provers_turn)
            question, provers_turn = (
                question._replace(used=(*question.used, move)),
                not provers_turn,
            )
    assert games > 25


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n", [100, 101, 10**30, 10**30 + 1])
def test_these_need_no_search_at_any_size(n, rule, make_solver):
    solver, whole = make_solver(cached_only=True), n * (n + 1) // 2
    for spare in 1, 2, n // 2, n - 5, n - 4, n - 3:
        result = solver.solve(n, whole - spare, rule=rule)
        wins = (n % 2 == 1) == (rule == "reach")
        assert (result.source, result.outcome) == ("rule", "win" if wins else "loss")
    k, further = n // 3, rule == "misere"
    openings = {n: k * n, 1: 1 + k * (n + 2), (n + 1) // 2: (n + 1) // 2 + k * (n + 1)}
    for move, total in openings.items() if n % 2 else [(None, k * (n + 1))]:
        result = solver.solve(n, total + further, rule=rule)
        assert (result.source, result.winning_move) == ("rule", move)


def test_the_reply_to_a_first_move(make_solver):
    solver = make_solver(cached_only=True)
    assert solver.solve(100, 1010, [3]).winning_move == 98
    assert solver.solve(10**30, 7 * (10**30 + 1), [3]).winning_move == 10**30 - 2
    assert solver.solve(101, 5151 - 90, all_moves=True).winning_moves == tuple(range(1, 102))
