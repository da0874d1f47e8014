import json
import os
import re
import shutil
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from types import SimpleNamespace

import pytest

from parallel_solver import Solver
from parallel_solver.parallel import progress
from tests.support import (
    KERNELS,
    LINUX,
    PACKAGE,
    needs_c,
    needs_linux,
    python,
    run,
    started,
    terminal,
)


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (
            "10 11",
            "Pool 1-10, total 11: the first player loses, whatever they pick (by a closed form",
        ),
        ("20 39 --all-moves", "the first player wins, by picking 9 or 18 (solved by blocks in"),
        (
            "10 40 --used 3,7 --jobs 2",
            "the player to move wins by picking 6 (solved by blocks on 2",
        ),
        ("10 40 --used 3 --used 7", "after 3 and 7"),
        ("70 100 --used 29", "the player to move loses"),
        ("5 50", "a draw, because the whole pool sums to only 15"),
        (
            "1-6x4 31 --rule exact --all-moves",
            "rule exact: the first player wins, by picking 1, 2 or 5",
        ),
        ("10 40 --length", "it is a loss in 8 plies"),
        ("10 40 --used 3,7 --all-moves --length", "   5  loss         6\n   6  win          7\n"),
    ],
)
def test_plain_output(arguments, sentence):
    assert sentence in run("solve", *arguments.split()).stdout


def test_json_output():
    record = json.loads(run("solve", "1-10", 40, "--used", "3,7", "--length", "--json").stdout)
    assert record.pop("seconds") >= 0
    assert len(record.pop("best_line")) == 7
    assert record == {
        **{"n": 10, "total": 40, "used": [3, 7], "pool": "10", "rule": "reach", "outcome": "win"},
        **{"winning_move": 6, "winning_moves": None, "source": "blocks", "workers": 0, "plies": 7},
        **{"move_lengths": None, "reason": None},
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("10 -5", "total must be a whole number of at least 0, not -5"),
        ("-3 5", "n must be a whole number of at least 1, not -3"),
        ("10 4.5", "not '4.5'"),
        ("1-6x 31", "cannot read '1-6x'"),
        ("10 40 --used 3,x", "not 'x'"),
        ("10 40 --jobs 0", "not 0"),
        ("10 40 --memory much", "not 'much'"),
        ("10 40 --timeout -1", "not -1"),
        ("10 40 --rule nim", "'nim' is not one of"),
        ("10", "Missing argument"),
    ],
)
def test_bad_input_exits_with_2(arguments, cause):
    done = run("solve", *arguments.split(), code=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_unknown_exits_with_3():
    assert "too long for search" in run("solve", 1000, 250000, code=3).stdout


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_kernel_is_named_and_a_small_solve_has_no_note(kernel):
    env = {"PARALLEL_SOLVER_KERNEL": kernel}
    assert kernel in run("--version", env=env).stdout
    assert run("solve", 12, 49, env=env).stderr == ""


@pytest.mark.parametrize("work", ["solve 32 400", "solve 38 553", "table 33 420", "sweep --n 33"])
def test_long_work_on_the_python_kernel_says_so(work, monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", "python")
    with started(*work.split(), "--jobs", 1) as process:
        assert any("from a wheel, or with a C compiler" in line for line in process.stderr)


@pytest.mark.parametrize("kernel", sorted({KERNELS[0], "python"}))
def test_only_the_python_kernel_is_called_slow_and_only_once(kernel):
    script = """
        from parallel_solver import Solver
        with Solver(n_jobs=1, progress=True) as solver:
            for total in 400, 401:
                solver.solve(33, total, timeout=0.2)
    """
    said = python(script, env={"PARALLEL_SOLVER_KERNEL": kernel}).stderr
    assert said.count("slow Python kernel") == (kernel == "python")


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_long_solve_shows_its_time_remaining(jobs):
    master, slave = terminal()
    solve = ["solve", 32, 400, "--all-moves", "--no-cache", "--jobs", jobs]
    env = os.environ | {"PARALLEL_SOLVER_KERNEL": "python"}
    with started(*solve, env=env, stderr=slave):
        shown = ""
        while not re.search(r"\rsolving: \d+% of the work, \d\d:\d\d<\d\d:\d\d.*\|", shown):
            shown += os.read(master, 1000).decode(errors="replace")
    assert "/32 first moves" in shown
    os.close(master)
    os.close(slave)


def test_the_bar_is_wiped_whatever_delay_tqdm_is_given():
    code = """
        from parallel_solver.parallel import progress
        bar = progress._new_bar()
        bar.display("half done")
        bar.close()
    """
    after = python(code, env={"TQDM_DELAY": "60"}).stderr.partition("half done")[2]
    assert " " * len("half done") in after


def test_there_is_no_estimate_until_some_work_is_done(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", -1)
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    for share in 0, 0.5:
        progress.Bar().show(share, "so far")
    at_first, later = capsys.readouterr().err.splitlines()
    assert ("<" in at_first, "<" in later, "50%" in later) == (False, True, True)


@pytest.mark.slow
def test_quiet_and_verbose():
    solve = ["solve", 26, 240, "--no-cache", "--jobs", 2, "--quiet"]
    assert run(*solve, env={"PARALLEL_SOLVER_KERNEL": "python"}).stderr == ""
    said = run(*solve, "--verbose").stderr
    assert re.search(r"blocks would take.*starting 2 workers.*running blocks", said, re.DOTALL)
    assert "55 cases: 24 to solve" in run("sweep", "--n", 10, "--verbose").stderr


@needs_c
def test_a_small_or_cached_solve_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "parallel_solver"]
    for source in "blocks", "cache":
        done = run("solve", 22, 152, command=command)
        assert source in done.stdout
        assert "sqlite3" in done.stderr
        assert not re.search("joblib|tqdm|numpy", done.stderr)
        assert "psutil" not in done.stderr or not LINUX  # elsewhere it tells the kind of disk


@pytest.mark.slow
def test_a_closed_error_stream_does_not_cost_the_answer(monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", "python")
    with started("solve", 27, 280, "--all-moves", "--jobs", 1, "--verbose") as process:
        assert "would take" in process.stderr.readline()
        process.stderr.close()
        process.wait(30)
        assert "the first player" in process.stdout.read()


def test_a_kernel_that_does_not_load_is_a_warning(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "parallel_solver")
    for built in copy.glob("engines/kernels/_native.*"):
        built.unlink()
    (copy / f"engines/kernels/_native{EXTENSION_SUFFIXES[0]}").write_text("not a library")
    command = [sys.executable, "-P", "-m", "parallel_solver"]
    done = run("solve", 12, 49, command=command, env={"PYTHONPATH": str(tmp_path)})
    assert "warning: using the Python kernel, as the C one does not load" in done.stderr
    assert "the first player wins" in done.stdout


@needs_c
def test_the_length_of_a_game_with_many_copies_comes_without_a_note():
    done = run("solve", "1x1600", 1597, "--length")
    assert ("a win in 1,597 plies" in done.stdout, done.stderr) == (True, "")


def test_one_block_is_not_called_blocks():
    assert "(1 block of 12 numbers" in run("solve", 12, 49, "--verbose").stderr


def test_a_result_describes_itself_as_the_command_does():
    printed = run("solve", 6, 12, "--used", 2, "--length", "--all-moves", "--explain").stdout
    result = Solver().solve(6, 12, [2], length=True, all_moves=True, explain=True)
    timeless = [re.sub(r"\(.*\)", "", text) for text in (printed, result.describe() + "\n")]
    assert timeless[0] == timeless[1]
    assert result._repr_mimebundle_(include=None) == {"text/plain": result.describe()}
    assert repr(result).startswith("Result(n=6,")


@pytest.mark.parametrize(
    "words",
    [
        "batch",
        "plot",
        "plot r.csv --out",
        "sweep --out",
        "table 5 9 --out",
        "cache import",
        "cache export",
        "solve --cache-dir",
    ],
)
def test_the_shell_completes_file_names(words):
    line = {"COMP_WORDS": f"parallel-solver {words} ", "COMP_CWORD": str(len(words.split()) + 1)}
    assert run(env=line | {"_PARALLEL_SOLVER_COMPLETE": "bash_complete"}).stdout.strip() == "file,"


def test_no_cache_neither_reads_nor_writes_and_cache_dir_comes_first(cache_dir, tmp_path):
    assert "solved by" in run("solve", 10, 40, "--no-cache").stdout
    assert "solved by" in run("solve", 10, 40, "--cache-dir", tmp_path / "other").stdout
    assert not cache_dir.exists()
    with Solver(tmp_path / "other") as solver:
        assert solver.lookup(10, 40).source == "cache"
        solver.table(10, 40, keep=True).close()
    done = run("solve", 10, 40, "--cache-dir", tmp_path / "other", "--no-cache")
    assert "solved by" in done.stdout


@pytest.mark.parametrize("words", ["solve 18 79 --json", "review 18 79 1", "play 18 79"])
def test_cached_only_solves_nothing(words):
    run(*words.split(), "--cached-only", code=3)


def test_the_engine_and_the_memory_reach_the_solver():
    assert "solved by search" in run("solve", 10, 11, "--engine", "search").stdout
    done = run("solve", 26, 240, "--engine", "blocks", "--memory", "1K", code=3)
    assert "unknown" in done.stdout


def test_quiet_keeps_the_warnings(tmp_path):
    (tmp_path / "file").touch()
    done = run("solve", 10, 40, "-q", "-j", 2, "-j", 1, "--cache-dir", tmp_path / "file")
    assert (done.stderr.count("warning:"), done.stdout.count("\n")) == (2, 1)


def test_a_log_gets_a_line_of_progress_every_two_seconds(monkeypatch, capsys):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    now, shown = 0, []
    bar = progress.Bar()
    for quarter in range(4, 24):
        now = quarter / 4
        bar.show(0.5, "so far")
        shown += [now] * capsys.readouterr().err.count("\n")
    assert shown == [1, 3, 5]


@needs_linux
@pytest.mark.parametrize(("portable", "way"), [("", "fork"), ("0", "spawn")])
def test_workers_are_forked_unless_the_portable_switch_has_any_value(portable, way):
    done = run("solve", 10, 40, "-j", 2, "-v", env={"PARALLEL_SOLVER_PORTABLE": portable})
    assert f"workers by {way}" in done.stderr


def test_the_size_of_a_block_can_be_set():
    done = run("solve", 12, 49, "-v", env={"PARALLEL_SOLVER_BLOCK_NUMBERS": "9"})
    assert "of 9 numbers" in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"), [("re", "review"), ("solve --all", "--all-moves"), ("cache v", "verify")]
)
def test_the_shell_completes_commands_and_options(words, offered):
    line = {"COMP_WORDS": f"parallel-solver {words}", "COMP_CWORD": str(len(words.split()))}
    done = run(env=line | {"_PARALLEL_SOLVER_COMPLETE": "bash_complete"})
    assert done.stdout.split() == [f"plain,{offered}"]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_there_is_a_completion_script_for_each_shell(shell):
    if shell == "bash" and not shutil.which("bash"):
        pytest.skip("needs bash, whose version click asks for")
    script = run(env={"_PARALLEL_SOLVER_COMPLETE": f"{shell}_source"}).stdout
    assert f"_PARALLEL_SOLVER_COMPLETE={shell}_complete" in script
