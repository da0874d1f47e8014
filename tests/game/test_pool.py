import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_solver import InputError, Pool


@pytest.mark.parametrize(
    ("text", "numbers", "canonical"),
    [
        ("4", [1, 2, 3, 4], "4"),
        ("1-4", [1, 2, 3, 4], "4"),
        ("7, 2,5,3", [2, 3, 5, 7], "2,3,5,7"),
        ("10-12", [10, 11, 12], "10-12"),
        ("1-3x2", [1, 1, 2, 2, 3, 3], "1-3x2"),
        ("1..4", [1, 2, 3, 4], "4"),
        ("[10-12]", [10, 11, 12], "10-12"),
        ("1-7:2", [1, 3, 5, 7], "1,3,5,7"),
        ("5x1", [5], "5x1"),
        ("1-8:2", [1, 3, 5, 7], "1,3,5,7"),
        ("2..8:3x2", [2, 2, 5, 5, 8, 8], "2x2,5x2,8x2"),
        ("5-5", [5], "5x1"),
        ("5,5,1000000000", [5, 5, 10**9], "5x2,1000000000"),
    ],
)
def test_notation(text, numbers, canonical):
    pool = Pool.parse(text)
    assert (list(pool.numbers), pool.text) == (numbers, canonical)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=64))
def test_the_text_of_a_pool_reads_back(numbers):
    assert list(Pool.parse(Pool(numbers).text).numbers) == sorted(numbers)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1-6x", "cannot read '1-6x'"),
        ("", "cannot read ''"),
        ("1,,2", "cannot read ''"),
        ("0,3", "at least 1, not 0"),
        ("1-6x0", "copies"),
        ("1-6:0", "the step"),
        ("0" * 20_000 + "x", "cannot read"),
        ("6-1", "backwards"),
        ("2.5", "whole number"),
        ("2-4098", "4,097 numbers"),
        ("1-1000000000x9", "9,000,000,000 numbers"),
        ("3,1000000001", "the limit is 1,000,000,000"),
        ("9" * 5000, "100 digits"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_pools(text, cause):
    with pytest.raises(InputError, match=cause):
        Pool.parse(text)


def test_huge_pools_are_never_listed():
    assert Pool.parse("1-1000000000000").size == Pool(range(1, 10**12 + 1)).size == 10**12
    with pytest.raises(InputError, match="more than 1,000,000 numbers"):
        Pool(itertools.count(2))


def test_every_notation_of_a_game_has_the_same_cache_records(make_solver):
    make_solver(cache=True).solve(10, 40)
    for pool in "10", "1-10", "1..10", "[1-10]", "6-10,1-5", range(10, 0, -1), Pool.of(10):
        assert make_solver(cache=True).solve(pool, 40).source == "cache"


def test_used_may_repeat_a_number_as_often_as_the_pool_does(make_solver):
    result = make_solver().solve("1-6x4", 10, [1] * 4, all_moves=True)
    assert (result.n, result.pool, result.winning_moves) == (24, "1-6x4", (6,))
    with pytest.raises(InputError, match="used 5 times"):
        make_solver().solve("1-6x4", 10, [1] * 5)
