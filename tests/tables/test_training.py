"""Moves for arrays of positions, samples, and the score of a policy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings

from parallel_solver import InputError, LimitError, Score, Solver
from tests.support import RULES, positions

SOLVER = Solver(cache=False, n_jobs=1)


@pytest.fixture(scope="module")
def table():
    return SOLVER.table(16, 90, length=True)


def used_in(table, mask):
    return [number for bit, number in enumerate(table.pool.numbers) if mask >> bit & 1]


def signed_lengths(solver, table, mask):
    """Each move's length by `solve`, negative if it loses."""
    game = table.pool, table.total, used_in(table, mask)
    result = solver.solve(*game, rule=table.rule, all_moves=True, length=True)
    return {m.move: -m.plies if m.outcome == "loss" else m.plies for m in result.move_lengths}


def score_by_hand(lengths, pick, is_draw):
    best = min([plies for plies in lengths.values() if plies > 0] or lengths.values())
    chosen = lengths.get(pick, 0)
    winnable = best > 0 and not is_draw
    lost = abs(chosen - best) if chosen * best > 0 else 0
    return [1, winnable, winnable and chosen > 0, pick not in lengths, lost]


@pytest.mark.parametrize("block_numbers", ["", 2])
def test_moves_and_scores_agree_with_solve(block_numbers, make_solver, tmp_path):
    solver, reference = make_solver("", block_numbers), make_solver(engine="reference", n_jobs=1)

    @settings(max_examples=30)
    @given(positions(most=6, rules=RULES[:3]))
    @example((6, 11, (), "reach"))  # a closed form's best move is not the smallest
    @example((4, 0, (), "reach"))
    @example((4, 0, (), "exact"))
    @example((4, 11, (), "misere"))
    def agrees(position):
        pool, total, _, rule = position
        held = solver.table(pool, total, rule, length=True)
        numbers, masks = held.pool.numbers, np.arange(1 << held.pool.size)
        unfinished = masks[~held.finished(masks)]
        picks = np.random.default_rng(total).choice([*numbers, 0], len(unfinished))
        plies, best = np.zeros((len(masks), len(numbers))), np.zeros(len(masks))
        sums = np.zeros((len(numbers), 5), int)
        for mask, pick in zip(unfinished.tolist(), picks, strict=True):
            lengths = signed_lengths(reference, held, mask)
            plies[mask] = [0 if mask >> at & 1 else lengths[n] for at, n in enumerate(numbers)]
            best[mask] = SOLVER.best_move(pool, total, used_in(held, mask), rule=rule)
            sums[mask.bit_count()] += score_by_hand(lengths, pick, total > held.pool.sum)
        scores = [Score(depth, *row) for depth, row in enumerate(sums.tolist()) if row[0]]
        with solver.table(pool, total, rule, out=tmp_path / "t", length=True) as in_file:
            for table in held, in_file:
                assert table.move_plies(masks).tolist() == plies.tolist()
                assert table.best_moves(masks).tolist() == best.tolist()
                assert list(table.evaluate(lambda _: picks, unfinished)) == scores
                assert table.sample(1)[0] in unfinished

    agrees()


def test_shapes_are_kept(table):
    masks = table.sample(6).reshape(2, 3)
    assert table.move_plies(masks).shape == (2, 3, 16)
    assert table.move_plies(0).shape == (16,)
    assert table.move_plies([]).shape == (0, 16)
    assert table.best_moves(0) == SOLVER.best_move(16, 90)
    assert table.evaluate(table.best_moves, masks).overall.positions == 6
    assert table.evaluate(table.best_moves, []).overall == (None, 0, 0, 0, 0, 0)


def test_a_perfect_policy_loses_nothing_in_more_masks_than_one_piece(table):
    masks = np.tile(table.sample(10_000), 4)
    evaluation = table.evaluate(table.best_moves, masks)
    wins = table.wins(masks).sum()
    assert evaluation.overall == (None, 40_000, wins, wins, 0, 0)
    frame = pd.DataFrame(evaluation)
    assert (list(frame), frame["positions"].sum()) == (list(Score._fields), 40_000)
    header, *rows = map(str.split, str(evaluation).splitlines())
    assert (header, rows[-1][:2], len(rows)) == (list(frame), ["all", "40000"], len(frame) + 1)


def test_the_parts_never_meet_and_a_tenth_is_for_tests(table):
    train = {mask for seed in range(3) for mask in table.sample(20_000, seed, "train").tolist()}
    test = {mask for seed in range(3, 6) for mask in table.sample(3000, seed, "test").tolist()}
    assert not train & test
    small = SOLVER.table(11, 66)  # 2,047 positions
    with pytest.raises(InputError, match=r"only 211 different positions in the part 'test'"):
        small.sample(300, part="test")


def test_a_sample_is_seeded_distinct_and_unfinished(table):
    masks = table.sample(5000, seed=7)
    assert (len(set(masks)), table.finished(masks).any()) == (5000, False)
    assert masks.tolist() == table.sample(5000, seed=7).tolist() != table.sample(5000).tolist()


def test_the_parts_stay_the_same_in_every_release():
    assert sorted(SOLVER.table(6, 21).sample(6, part="test").tolist()) == [2, 18, 29, 30, 31, 43]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.move_plies([2**16]), "outside the pool"),
        (lambda t: t.best_moves([-1]), "outside the pool"),
        (lambda t: t.evaluate(t.best_moves, [2**16]), "outside the pool"),
        (lambda t: t.evaluate(t.best_moves, [0, 2**16 - 1]), "65535 is a finished position"),
        (lambda t: t.evaluate(t.move_plies, [0, 1]), r"shape \(2,\), but .* shape \(2, 16\)"),
        (lambda t: t.evaluate(lambda masks: None, [0, 1]), r"its reply has the shape \(\)"),
        (lambda t: t.evaluate(lambda masks: [[1], [1, 2]], [0, 1]), "different lengths"),
        (lambda t: t.evaluate(lambda masks: [0.5, 1], [0, 1]), "must give integers"),
        (lambda t: t.evaluate([1, 2], [0, 1]), "must be a function"),
        (lambda t: t.sample(0), "count must be"),
        (lambda t: t.sample(1, seed=-1), "seed must be"),
        (lambda t: t.sample(1, part="validation"), "part must be"),
        (lambda t: t.sample(10**12), "there are 65,536 masks"),
        (lambda t: t.sample(65_000), "found only"),
        (lambda t: SOLVER.table(5, 9).move_plies([0]), "no lengths, which move_plies needs"),
        (lambda t: SOLVER.table(5, 9).best_moves([0]), "no lengths, which best_moves needs"),
        (lambda t: SOLVER.table(5, 9).evaluate(len, [0]), "no lengths, which evaluate needs"),
    ],
)
def test_refusals(call, message, table):
    with pytest.raises(InputError, match=message):
        call(table)


def test_the_limit_of_a_sample():
    with pytest.raises(LimitError, match="the limit is 100,000,000"):
        SOLVER.table(30, 20).sample(10**9)
