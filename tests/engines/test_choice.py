import pytest

from parallel_solver.engines import choice
from tests.support import assert_known, needs_c, reference


@needs_c
@pytest.mark.parametrize(
    ("pool", "total", "source"),
    [
        (26, 240, "blocks"),
        (63, 190, "search"),
        (64, 2075, "search"),
        ([*range(1, 5)] * 16, 101, "search"),
    ],
)
def test_auto_picks_an_engine_that_can_answer(pool, total, source, make_solver):
    result = make_solver().solve(pool, total)
    assert (result.source, result.reason) == (source, None)


@needs_c
def test_both_fast_engines_agree_on_big_pools(make_solver):
    for n, total in (40, 110), (47, 120), (64, 150), (27, 370):
        found = [
            make_solver(engine=e).solve(n, total, all_moves=True) for e in ("blocks", "search")
        ]
        assert found[0].winning_moves == found[1].winning_moves is not None


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_search_may_treat_numbers_above_the_spare_sum_as_equal(rule, make_solver):
    solver = make_solver(engine="search")
    for total in range(64, 79):
        expected = reference(12, total, rule=rule, all_moves=True).winning_moves
        assert solver.solve(12, total, rule=rule, all_moves=True).winning_moves == expected


@needs_c
def test_search_is_right_when_its_memo_overflows(make_solver):
    assert_known(make_solver(engine="search", memory="32K").sweep([15], all_moves=True))


def test_a_hopeless_case_is_unknown_with_what_it_would_need(make_solver, monkeypatch, capsys):
    monkeypatch.setattr(choice, "FALLBACK_SECONDS", 0.2)
    result = make_solver(memory="100M", progress=True).solve(38, 550)
    assert (result.outcome, result.winning_move, result.source) == ("unknown", None, "search")
    assert "within 0.2 s" in result.reason
    assert "GiB of memory" in result.reason
    assert "trying search for up to 0.2 s" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("engine", "memory", "cause"),
    [
        ("blocks", "1M", "would need about"),
        ("search", "1K", "at least"),
        ("reference", "1M", "filled"),
    ],
)
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_named_engine_keeps_to_the_budget(engine, memory, cause, jobs, make_solver):
    result = make_solver(engine=engine, memory=memory, n_jobs=jobs).solve(30, 340)
    assert result.outcome == "unknown"
    assert cause in result.reason
