import json
import os
import re
import signal
from contextlib import suppress
from subprocess import DEVNULL

import pytest

from parallel_solver import Cache, Sweep
from parallel_solver.engines.blocks.layout import BlockOrder
from tests.support import (
    DATA,
    answers,
    busy_workers,
    needs_unix,
    rows,
    run,
    started,
    terminal,
    wait_for,
)

KNOWN = answers((DATA / "first-moves.csv").read_text())
SLOW = ["sweep", "--n", "1-17", "--engine", "reference", "--jobs", 2, "--all-moves"]


def test_csv_and_summary(tmp_path):
    done = run("sweep", "--n", "1-12", "--all-moves", "--out", tmp_path / "r.csv")
    text = (tmp_path / "r.csv").read_text()
    assert text.startswith("n,total,outcome,winning_moves,source,seconds,")
    assert (answers(text), done.stdout) == (KNOWN[:364], "")
    wins = sum(row[2] == "win" for row in KNOWN[:364])
    assert f"364 cases: {wins} wins, {364 - wins} losses, 0 draws, 0 unknown; 0 from" in done.stderr


def test_the_first_four_columns_never_vary():
    options = [[], [], ["--no-cache", "--jobs", 2], ["--no-cache", "--engine", "search"]]
    found = [
        answers(run("sweep", "--n", "8,12-14", "--total", "0-110:3", *o).stdout) for o in options
    ]
    assert found == [found[0]] * 4


def test_json_lines_say_which_game_they_hold(tmp_path):
    out = tmp_path / "r.jsonl"
    run("sweep", "--pool", "1-6x4", "--rule", "exact", "--total", "31", "--all-moves", "--out", out)
    record = json.loads(out.read_text())
    assert [record[key] for key in ("pool", "rule", "winning_moves")] == [
        "1-6x4",
        "exact",
        [1, 2, 5],
    ]


def test_a_terminal_gets_a_map():
    master, slave = terminal()
    with started("sweep", "--n", "3-4", stdout=slave) as process:
        assert process.wait(60) == 0
        assert "n=3 ...#..\r\n  n=4 ....#...##\r\n" in os.read(master, 10000).decode()
    os.close(master)
    os.close(slave)


@pytest.mark.slow
def test_a_dry_run_counts_and_solves_nothing(cache_dir):
    assert (
        "55 cases: 31 by closed forms, 0 cached, 24 to solve"
        in run("sweep", "--n", 10, "--dry-run").stdout
    )
    assert not cache_dir.exists()
    run("sweep", "--n", 10)
    report = run("sweep", "--n", "10,33", "--dry-run").stdout
    assert re.search(r"24 cached.*\nestimated time: .*\nestimated peak memory: .* GiB", report)


@pytest.mark.slow
@needs_unix
@pytest.mark.parametrize("sign", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_killed_sweep_resumes_and_leaves_the_old_file(sign, cache_dir, tmp_path):
    out = tmp_path / "r.csv"
    out.write_text("old")
    with started(*SLOW, "--out", out) as process:
        wait_for(lambda: Cache(cache_dir).info()["records"] > 400)
        os.killpg(process.pid, signal.Signals[sign])
        _, errors = process.communicate(timeout=10)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "r.csv"]
    assert out.read_text() == "old"
    stored = sum(Cache(cache_dir).info()["coverage"].values())
    run("sweep", "--n", "1-17", "--all-moves", "--out", out)
    assert answers(out.read_text()) == KNOWN[:969]
    cached = sum(row["source"] == "cache" for row in rows(out.read_text()))
    assert 0 < cached <= stored < 969
    if sign != "SIGKILL":
        assert (process.returncode, "Traceback" in errors) == (130, False)
        said = re.search(r"interrupted; (\d+) cases are saved .* the same command resumes", errors)
        assert 0 < int(said[1]) <= stored


@pytest.mark.slow
def test_a_killed_worker_loses_nothing():
    with started("sweep", "--n", "1-14", *SLOW[3:]) as process:
        busy_workers(process)[0].kill()
        output, errors = process.communicate(timeout=120)
    assert answers(output) == KNOWN[:560]
    assert re.search(r"\d+% of the work, .* rows\n", errors)


def test_a_closed_pipe_ends_quietly():
    with started("sweep", "--n", 10**6, "--total", "1-1000000", "--quiet") as process:
        assert process.stdout.readline().startswith("n,total")
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_unknown_rows_exit_with_3():
    done = run("sweep", "--n", 5000, "--total", "10000-10003", code=3)
    assert [row["outcome"] for row in rows(done.stdout)] == ["win", "unknown", "loss", "unknown"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give --n RANGE, --pool POOL or both"),
        ("--n 5 --total n*n", "a linear term such as 2n+1"),
        ("--n 5 --total __import__('os')", "a linear term such as 2n+1"),
        ("--n 5 --total 2n-4n", "could be a range or a difference"),
        ("--n 5 --total 1-sum", "could be a range or a difference"),
        ("--n 5 --total n-9", "no total of at least 1"),
        ("--n 1-9999999 --total 2n", "the limit is 100,000 pools"),
        ("--n 1-99999 --total 1..n", "the limit"),
        ("--n 1-1000000000", "the limit"),
        ("--n 5 --total 1-99999999999999999999999", "the limit"),
        ("--n 9-3", "backwards"),
        ("--n 1-9:0", "step"),
        ("--n 1to9", "cannot read '1to9'"),
        ("--n 1-50000000,50000001-99999999 --total 1-2", "the limit"),
        ("--n 1-50000000:2,2-50000000:2 --total 1-3", "the limit"),
        ("--n 5 --shard 0/2", "not 0/2"),
        ("--n 5 --shard half", "I/K"),
        ("--n 60 --out /no/such/folder/r.csv", "cannot write to /no/such/folder/r.csv"),
        ("--n 60 --out .", "directory"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, cause):
    assert cause in run("sweep", *arguments.split(), code=2).stderr


def test_a_dry_run_counts_the_cases_that_are_out_of_reach():
    report = run("sweep", "--n", 5000, "--total", "10000-10010", "--dry-run").stdout
    assert "11 cases: 2 by closed forms, 0 cached, 0 to solve, 9 out of reach" in report
    assert "as even a case out of reach is searched for a while" in report
    assert "2 out of reach" in run("sweep", "--n", 60, "--total", "900-901", "--dry-run").stdout


def test_the_next_run_removes_the_draft_that_a_kill_left(tmp_path):
    out, env = tmp_path / "out/r.csv", os.environ | {"PARALLEL_SOLVER_PORTABLE": "1"}
    out.parent.mkdir()
    with started("sweep", "--n", 50, "--total", 700, "--jobs", 1, "--out", out, env=env) as process:
        wait_for(lambda: list(out.parent.iterdir()))
        run("sweep", "--n", 3, "--out", out)
        assert len(list(out.parent.iterdir())) == 2  # a running command keeps its draft
        process.kill()
        process.wait()
    run("sweep", "--n", 3, "--out", out)
    assert list(out.parent.iterdir()) == [out]


def test_a_grid_is_ordered_by_rule_pool_and_total():
    grid = ["--pool", "1-4x2", "--n", 5, "--n", 3, "--rule", "reach", "--rule", "misere"]
    grid += ["--total", "sum-1..sum", "--total", "2n-7,4"]
    found = [(r["rule"], r["pool"], int(r["total"])) for r in rows(run("sweep", *grid).stdout)]
    totals = {"3": [4, 5, 6], "5": [3, 4, 14, 15], "[1-4x2]": [4, 9, 19, 20]}
    assert found == [(r, p, t) for r in ("reach", "misere") for p in totals for t in totals[p]]
    assert "22 cases" in run("sweep", *grid, "--dry-run").stdout
    assert " 0 unknown" in run("sweep", *grid, "--cached-only").stderr
    shards = [
        row for i in (1, 2, 3) for row in rows(run("sweep", *grid, "--shard", f"{i}/3").stdout)
    ]
    assert sorted((r["rule"], r["pool"], int(r["total"])) for r in shards) == sorted(found)


def test_length_adds_two_columns_and_is_cached():
    first = run("sweep", "--n", 10, "--total", "39-40", "--length", "--jobs", 2).stdout
    again = run(
        "batch", "-", "--length", "--cached-only", stdin="n,total,x\n10,39,a\n10,40,b"
    ).stdout
    assert again.splitlines()[0].endswith(",reason,plies,best_line,x")
    lengths = [[(r["plies"], r["best_line"]) for r in rows(text)] for text in (first, again)]
    assert lengths[0] == lengths[1]
    assert lengths[0][1] == ("8", "1 2 3 4 5 9 6 10")


def test_an_option_that_is_given_twice_gets_a_warning():
    twice = run("solve", 10, 40, "--rule", "exact", "--rule=misere", "--jobs", 1, "--jobs", 1)
    assert twice.stderr == "warning: --rule is given as exact and misere; using misere\n"
    assert "rule misere" in twice.stdout


def test_the_summary_names_the_pool_and_rule_of_an_unknown():
    case = "--pool", "2,3,5,7,11,13", "--rule", "misere", "--total", 30
    done = run("sweep", *case, "--cached-only", code=3)
    assert "The first unknown is pool 2,3,5,7,11,13, total 30, rule misere: " in done.stderr


def test_planning_lists_no_block_however_tight_the_memory(make_solver, monkeypatch):
    monkeypatch.setattr(BlockOrder, "__init__", None)
    forecast = make_solver(memory="4G").forecast(Sweep(38, range(200, 400, 10)))
    assert 0 < forecast.out_of_reach < forecast.cases


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ("--total 1-6000", "total 1"),
        ("--total 1-6001", "n,total"),
        ("--all-moves", "n,total"),
        ("--length", "n,total"),
        ("--shard 1/1", "n,total"),
        ("--total 2n", "n,total"),
        ("--out -", "n,total"),
    ],
)
def test_a_terminal_gets_csv_for_what_a_map_cannot_show(options, start):
    master, slave = terminal()
    with started("sweep", "--n", 3, *options.split(), stdout=slave, stderr=DEVNULL):
        os.close(slave)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end is closed
            while len(shown) < len(start) and (more := os.read(master, 100)):
                shown += more
    os.close(master)
    assert shown.decode().startswith(start)


def test_pools_of_one_size_are_ordered_by_their_sum():
    pools = ["--pool", "1,2,4", "--pool", "1,9", "--pool", "2,3"]
    found = rows(run("sweep", *pools, "--total", "4,3").stdout)
    assert [(row["pool"], row["total"]) for row in found] == [
        (pool, total) for pool in ("[2,3]", "[1,9]", "[1,2,4]") for total in "34"
    ]


def test_json_lines_have_every_field_and_moves_only_on_request(make_solver, tmp_path):
    run("sweep", "--n", 12, "--total", 41, "--out", tmp_path / "r.jsonl")
    record = json.loads((tmp_path / "r.jsonl").read_text())
    assert list(record) == list(make_solver().solve(12, 41).to_dict())
    assert (record["outcome"], record["winning_moves"], record["plies"]) == ("win", None, None)


@needs_unix
def test_a_named_pipe_is_written_as_a_stream(tmp_path):
    os.mkfifo(pipe := tmp_path / "r.csv")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        run("sweep", "--n", "1-3", "--all-moves", "--out", pipe)
        assert (answers(reader.read()), pipe.is_fifo()) == (KNOWN[:10], True)


def test_a_shard_is_the_same_on_a_different_machine():
    def cases(*options, **env):
        grid = "--n", "9-12", "--pool", "1-5x2", "--rule", "reach", "--rule", "exact"
        found = rows(run("sweep", *grid, "--shard", "2/3", *options, env=env).stdout)
        return [(row["rule"], row["pool"], row["total"]) for row in found]

    other = "--no-cache", "--engine", "blocks", "--memory", "8M", "--jobs", 1
    assert cases(PYTHONHASHSEED="1") == cases(
        *other, PYTHONHASHSEED="2", PARALLEL_SOLVER_KERNEL="python"
    )
