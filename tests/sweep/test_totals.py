import pytest

from parallel_solver import InputError, Pool, Totals


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("2n+1", [21]),
        ("2*N + 1", [21]),
        ("1+n", [11]),
        ("-2n+25", [5]),
        ("sum-n", [45]),
        ("2n..2n+2,0", [0, 20, 21, 22]),
        ("n..3n:7", [10, 17, 24]),
        ("sum-62..sum-50:3", [2, 5]),
        ("5-6,n", [5, 6, 10]),
        ("all,sum+1", list(range(1, 57))),
        ("3n..2n", []),
        ("3*sum/4", [41]),
        ("sum // 2 + 1", [28]),
        ("sum-n/4..sum-n/10", [53, 54]),
    ],
)
def test_terms(text, totals):
    assert list(Totals.parse(text)(Pool(10))) == totals


@pytest.mark.parametrize(
    "text", ["", "n/", "sum/n", "2(n+1)", "n n", "n2", "2.5n", "n..", "n:2", "x", "n+"]
)
def test_anything_else_shows_the_forms(text):
    with pytest.raises(InputError, match=r"sum-40\.\.sum"):
        Totals.parse(text)


def test_a_divisor_of_zero_is_refused():
    with pytest.raises(InputError, match="each divisor"):
        Totals.parse("sum/0")


@pytest.mark.parametrize("text", ["1,000", "5,10,000", "100-1,050"])
def test_a_comma_between_thousands_is_refused(text):
    with pytest.raises(InputError, match="plain digits"):
        Totals.parse(text)
