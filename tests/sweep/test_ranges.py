from hypothesis import given
from hypothesis import strategies as st

from parallel_solver import Numbers


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 20), st.integers(1, 4)), min_size=1))
def test_overlapping_ranges_are_listed_and_counted_once(parts):
    numbers = Numbers.parse(",".join(f"{a}-{a + b}:{step}" for a, b, step in parts), "total", 0)
    expected = sorted({x for a, b, step in parts for x in range(a, a + b + 1, step)})
    assert (list(numbers), len(numbers)) == (expected, len(expected))
