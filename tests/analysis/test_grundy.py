"""Grundy values, against a plain recursion and against tables."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from parallel_solver import InputError, LimitError, Pool, Rule, Solver
from parallel_solver.analysis import grundy
from tests.support import KERNELS, RULES, needs_c, positions


def least_missing(values):
    return next(value for value in itertools.count() if value not in values)


def by_recursion(numbers, total, rule):
    """The value of each mask, or with reuse of each distance."""
    rule = Rule(rule)

    @functools.cache
    def value(mask, remaining):
        children = set()
        for bit, move in enumerate(numbers):
            if mask >> bit & 1:
                continue
            if move < remaining:
                children.add(value(0 if rule.reuses else mask | 1 << bit, remaining - move))
            elif rule.verdict(move, remaining):
                children.add(0)
        return least_missing(children)

    if rule.reuses:
        return [0, *(value(0, distance) for distance in range(1, total + 1))]
    sums = [0]
    for number in numbers:
        sums += [earlier + number for earlier in sums]
    return [
        0 if mask and sum_ >= total else value(mask, total - sum_) for mask, sum_ in enumerate(sums)
    ]


@pytest.mark.parametrize("kernel", KERNELS)
def test_values_equal_those_of_a_plain_recursion(kernel, make_solver):
    solver = make_solver(kernel)

    @settings(max_examples=40)
    @given(positions(most=12), st.booleans())
    def agrees(position, at_zero):
        pool, total, _, rule = position
        pool, total = Pool.of(pool), 0 if at_zero and total % 3 == 0 else total
        assume(total <= pool.sum or Rule(rule).reuses)
        assert solver.grundy(pool, total, rule).tolist() == by_recursion(pool.numbers, total, rule)

    agrees()


@pytest.mark.parametrize("rule", RULES[:3])
@pytest.mark.parametrize(
    ("pool", "total"), [(18, 100), ("1-6x3", 31), ("999999983-1000000000", 8_999_999_920)]
)
def test_larger_games_agree_with_their_tables_on_every_kernel(pool, total, rule, make_solver):
    first, *others = (make_solver(kernel).grundy(pool, total, rule) for kernel in KERNELS[::-1])
    assert all(np.array_equal(first, other) for other in others)
    assert np.array_equal(first > 0, make_solver().table(pool, total, rule).wins(np.arange(2**18)))


def test_children_in_other_stretches_count(make_solver):
    assert make_solver().grundy(17, 60, "exact").tolist() == by_recursion(range(1, 18), 60, "exact")


@pytest.mark.parametrize("kernel", [KERNELS[0], "python"])
def test_with_reuse_values_may_be_large_and_the_pool_huge(kernel, make_solver):
    solver = make_solver(kernel)
    assert solver.grundy(600, 1500, "reuse").tolist() == [d % 601 for d in range(1501)]
    assert solver.grundy(10**15, 5, "reuse-misere").tolist() == [0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("game", "error", "message"),
    [
        ((5, 16), InputError, "the game is a draw"),
        ((5, 10, "nim"), InputError, "rule must be"),
        ((31, 300), LimitError, "need 2 GiB of memory"),
        ((10**9, 300), LimitError, r"need 2\^1000000000 bytes"),
        ((3, 2**30, "reuse"), LimitError, "need 4 GiB"),
        ((3, 10**18, "reuse"), LimitError, "the limit is"),
    ],
)
def test_refusals(game, error, message, make_solver):
    with pytest.raises(error, match=message):
        make_solver(memory="1G").grundy(*game)


def test_limits_of_the_solver_and_of_a_value(make_solver, monkeypatch):
    with pytest.raises(LimitError, match="not found within"):
        make_solver(timeout=0.01).grundy(29, 300)
    with pytest.raises(LimitError, match="never cached"):
        Solver(cached_only=True).grundy(5, 10)
    monkeypatch.setattr(grundy, "TOO_LARGE", 3)
    with pytest.raises(LimitError, match="a Grundy value of 3"):
        make_solver().grundy(12, 40)


@needs_c
def test_threads_wait_for_each_others_memory(make_solver):
    solver = make_solver(memory="40M", n_jobs=1)
    with ThreadPoolExecutor(3) as threads:
        sizes = threads.map(lambda total: solver.grundy(24, total).size, range(200, 203))
    assert list(sizes) == [2**24] * 3


def test_nothing_is_cached(cache_dir):
    with Solver() as solver:
        solver.grundy(12, 40)
    assert not cache_dir.exists()
