"""What differs on Windows: open files, paths, pipes and the ends of processes."""

import sys

import psutil
import pytest

from parallel_solver import Solver
from tests.support import WINDOWS, run, started, wait_for

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows")


def test_an_output_that_is_open_elsewhere_is_refused_before_the_work(tmp_path, cache_dir):
    (out := tmp_path / "r.csv").write_text("old")
    with out.open():
        said = run("sweep", "--n", "1-12", "--out", out, code=2).stderr
    assert "close the program that is using it" in said
    assert out.read_text() == "old"
    assert not cache_dir.exists()


@pytest.mark.parametrize("command", ["table 12 49 --length", "cache clear --yes"])
def test_a_table_that_is_open_elsewhere_stays_and_the_message_says_why(command):
    run("table", 12, 49)
    with Solver() as solver:
        assert solver.solve(12, 49, [3]).source == "table"
        assert "close the program that is using it" in run(*command.split(), code=1).stderr
        assert solver.solve(12, 49, [4]).source == "table"
    run(*command.split())


@pytest.mark.parametrize("prefix", ["", "\\\\?\\"])
def test_a_cache_is_read_through_any_kind_of_path(prefix, tmp_path):
    solve = ["solve", 12, 49, "--cache-dir", f"{prefix}{tmp_path / 'a #1 50%'}"]
    run(*solve)
    done = run(*solve)
    assert ("from the cache" in done.stdout, done.stderr) == (True, "")


def test_a_closed_pipe_is_no_error():
    with started("sweep", "--n", "1-200", "--total", "1-200", "--quiet") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_killed_worker_is_replaced_and_none_outlives_the_parent():
    script = """if True:
        import multiprocessing, parallel_solver
        solver = parallel_solver.Solver(n_jobs=2, cache=False)
        solver.solve(20, 152)
        multiprocessing.active_children()[0].terminate()
        result = solver.solve(20, 39, all_moves=True)
        print(result.winning_moves, result.workers, flush=True)
        print(*(child.pid for child in multiprocessing.active_children()), flush=True)
        solver.solve(50, 700)
    """
    with started("-c", script, command=[sys.executable]) as process:
        assert process.stdout.readline() == "(9, 18) 2\n"
        first, second = map(int, process.stdout.readline().split())
        process.kill()
        wait_for(lambda: not {first, second} & set(psutil.pids()))
