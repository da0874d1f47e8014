"""Sweeps with a time budget."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from parallel_solver import InputError, SolverError
from parallel_solver.sweep import plan, timed
from parallel_solver.sweep.run import SweepRun
from tests.support import DATA, answers, assert_known, known, needs_c, rows, run, wait_for

KNOWN = answers((DATA / "first-moves.csv").read_text())
NOT_REACHED = "not reached within the maximum time"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("window", [plan.WINDOW, 100])
def test_with_time_enough_it_is_the_ordinary_sweep(window, jobs, make_solver, monkeypatch):
    monkeypatch.setattr(plan, "WINDOW", window)
    results = make_solver(n_jobs=jobs).sweep(range(1, 17), all_moves=True, max_time=300)
    found = [(r.n, r.total) for r in assert_known(results, all_moves=True)]
    assert found == [case for case in known() if case[0] < 17]


@pytest.mark.parametrize("window", [plan.WINDOW, 2])
def test_cheap_cases_come_first_wherever_they_stand(window, make_solver, monkeypatch, caplog):
    monkeypatch.setattr(plan, "WINDOW", window)
    caplog.set_level("DEBUG", "parallel_solver")
    cases = [(50, 700), (50, 701), (18, 79), (50, 702), (20, 152), (5, 50)]
    solver = make_solver(n_jobs=1, memory="200M", timeout=0.1)
    assert [(r.n, r.total) for r in solver.solve_many(iter(cases), max_time=300)] == cases
    assert re.findall(r"running (\w+)", caplog.text)[:3] == ["blocks", "blocks", "search"]


@pytest.mark.slow
@needs_c
def test_a_stubborn_search_does_not_use_up_the_time(make_solver):
    """All are guessed to take a minute. But after 10**9, any reply passes the total."""
    lucky = [*range(2, 60), 10**9], 10**9 + 1, (), "exact"
    solver = make_solver(n_jobs=1, memory="100M", cache=True)
    results = solver.solve_many([(50, 700), (50, 701), lucky], max_time=3000)
    with ThreadPoolExecutor(1) as thread:
        sweep = thread.submit(list, results)
        try:
            wait_for(lambda: solver.lookup(*lucky[:2], rule="exact") is not None, seconds=50)
        finally:
            solver.close()
        assert isinstance(sweep.exception(), SolverError)


def test_a_case_that_hits_its_own_limit_keeps_its_reason(make_solver):
    solver = make_solver(timeout=0.05, memory="100M")
    slow, wide = solver.solve_many([(50, 700), (1000, 250000)], max_time=300)
    assert ("within 0.05 s" in slow.reason, "too long for search" in wide.reason) == (True, True)


def test_what_is_known_comes_even_with_no_time_at_all(make_solver, monkeypatch):
    monkeypatch.setattr(plan, "WINDOW", 10)
    list(make_solver(cache=True).sweep(12))
    results = list(make_solver(cache=True).sweep([11, 12], max_time=1e-9))
    assert_known(r for r in results if r.n == 12)
    assert {r.source for r in results if r.n == 11 and r.outcome != "unknown"} == {"rule"}
    with pytest.raises(InputError, match="max_time must be a positive number"):
        make_solver().sweep(3, max_time=0)


@pytest.mark.slow
def test_the_file_is_written_and_the_same_command_goes_on(tmp_path):
    out = tmp_path / "r.csv"
    sweep = ["sweep", "--n", "10,44", "--total", "20-50,500", "--out", out]
    sweep += ["--all-moves", "--max-time", 1, "--memory", "400M"]
    run("sweep", "--n", 10, "--all-moves")
    assert "1 unknown" in run(*sweep, code=3).stderr
    first = rows(out.read_text())
    assert answers(out.read_text())[:31] == [row for row in KNOWN if row[0] == "10"][19:50]
    run(*sweep, code=3)
    for before, after in zip(first, rows(out.read_text()), strict=True):
        assert before["outcome"] == "unknown" or after["source"] in ("cache", "rule")


@pytest.mark.slow
def test_shards_and_batches():
    shard = ["sweep", "--n", "1-12", "--shard", "2/3", "--no-cache"]
    assert answers(run(*shard, "--max-time", 300).stdout) == answers(run(*shard).stdout)
    batch = ["batch", "-", "--max-time", 0.2, "--memory", "100M"]
    done = run(*batch, stdin="50 700\n10 11 false\n50 700\n", code=3)
    assert [row["outcome"] for row in rows(done.stdout)] == ["unknown", "loss", "unknown"]


def test_the_tries_of_a_search_grow_fourfold(make_solver, monkeypatch):
    limits, attempt = [], timed._try

    def note(*arguments, cut_off):
        limits.append(cut_off)
        attempt(*arguments, cut_off=cut_off)

    monkeypatch.setattr(timed, "_try", note)
    list(make_solver(n_jobs=1, memory="100M", timeout=0.1).solve_many([(50, 700)], max_time=300))
    assert {later / earlier for earlier, later in pairwise(filter(None, limits))} == {4}


def test_the_time_for_looking_cases_up_counts(make_solver, monkeypatch):
    look_up = SweepRun.look_up

    def slowly(*arguments):
        time.sleep(0.3)
        return look_up(*arguments)

    monkeypatch.setattr(SweepRun, "look_up", slowly)
    (result,) = make_solver(n_jobs=1).sweep(10, 40, max_time=0.25)
    assert (result.outcome, NOT_REACHED in result.reason) == ("unknown", True)
