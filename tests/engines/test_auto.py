import re

import pytest

from parallel_solver import Pool
from parallel_solver.engines import auto
from parallel_solver.engines.engine import Memo, Plan
from tests.support import assert_known, needs_c, reference


@needs_c
@pytest.mark.parametrize(
    ("pool", "total", "source"),
    [
        (26, 240, "blocks"),
        (63, 190, "search"),
        (100, 250, "search"),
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
    assert_known(
        make_solver(engine="search", memory="32K").sweep([15], all_moves=True), all_moves=True
    )


def test_a_hopeless_case_is_unknown_with_what_it_would_need(make_solver, monkeypatch, capsys):
    monkeypatch.setattr(auto, "FALLBACK_SECONDS", 0.2)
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


def test_blocks_finishes_the_first_moves_that_search_left(make_solver, monkeypatch, caplog):
    caplog.set_level("DEBUG", "parallel_solver")
    monkeypatch.setattr(auto, "INSTANT_SECONDS", 0)
    monkeypatch.setattr(auto, "NEGLIGIBLE_SECONDS", 0)
    monkeypatch.setattr(auto, "GUESS_ERROR", float("inf"))
    results = assert_known([make_solver().solve(22, 190, all_moves=True)], all_moves=True)
    assert results[0].source == "blocks"
    assert re.findall(r"running (\w+)", caplog.text) == ["search", "blocks"]


class Parity:
    """An engine as a newcomer might add it, for pools of ones."""

    name, automatic, predictable = "parity", True, True

    def applies(self, position):
        return position.moves == {1}

    def plan(self, position, resources):
        return Plan(self, position, None, seconds=0)

    def open(self, plan, memory):
        class Counting(Memo):
            def child_loses(self, position, move, check):
                return position.remaining % 2 == 1

        return Counting()


def test_a_new_engine_needs_only_its_line_in_the_registry(make_solver, monkeypatch):
    monkeypatch.setattr(auto, "ENGINES", (Parity(), *auto.ENGINES))
    results = list(make_solver(cache=True).sweep(Pool([1] * 9), [5, 7], all_moves=True))
    assert [(r.source, r.winning_moves) for r in results] == [("parity", (1,))] * 2
