"""Standard streams that are closed, broken or redirected."""

import os
import signal
from subprocess import DEVNULL

import pytest

from tests.support import DATA, LINUX, answers, in_shell, needs_unix, python, run, started, terminal

KNOWN = answers((DATA / "first-moves.csv").read_text())
SWEEP = ["sweep", "--n", "1-12", "--all-moves", "--jobs", 2]
SLOW = ["sweep", "--n", "13-14", "--engine", "reference", "--no-cache", "--jobs", 1]


def redirected(redirection):
    return in_shell(f'exec "$@" {redirection}')


@pytest.mark.slow
@pytest.mark.parametrize("portable", ["", "1"])
@pytest.mark.parametrize("redirection", ["2>&-", "<&-", "2>/dev/full"])
def test_the_result_comes_without_standard_error_or_input(redirection, portable):
    env = {"PARALLEL_SOLVER_PORTABLE": portable}
    assert answers(run(*SWEEP, prefix=redirected(redirection), env=env).stdout) == KNOWN[:364]


def test_closed_input_is_empty_input():
    closed = redirected("<&-")
    assert "no cases" in run("batch", "-", prefix=closed, code=2).stderr
    assert "Nothing was removed" in run("cache", "clear", prefix=closed, code=1).stderr
    assert run("play", 10, 40, prefix=closed).stdout.endswith("Goodbye.\n")


@pytest.mark.parametrize("command", [SWEEP, ["solve", 10, 40], ["cache", "info"], ["play", 5, 9]])
def test_closed_output_is_a_clear_error(command):
    done = run(*command, prefix=redirected(">&-"), code=1)
    assert "error: standard output is closed" in done.stderr


def test_a_file_is_written_with_every_stream_closed(tmp_path):
    run(*SWEEP, "--out", tmp_path / "r.csv", prefix=redirected("<&- >&- 2>&-"))
    assert answers((tmp_path / "r.csv").read_text()) == KNOWN[:364]


def test_a_broken_error_pipe_changes_neither_the_work_nor_the_exit_code(tmp_path):
    (tmp_path / "wrong.csv").write_text("A title\nn,total,expected\n" + "10,11,true\n" * 5000)
    reader, writer = os.pipe()
    os.close(reader)
    batch = ["batch", tmp_path / "wrong.csv", "--out", tmp_path / "r.csv"]
    with started(*batch, stdout=writer, stderr=writer) as process:
        assert process.wait(60) == 1
    os.close(writer)
    assert len(answers((tmp_path / "r.csv").read_text())) == 5000


@pytest.mark.slow
def test_a_log_gets_plain_lines_and_tqdm_can_be_disabled():
    with started(*SLOW, text=False) as process:
        log = process.communicate(timeout=120)[1].decode()
    assert log.startswith("solving: ")
    assert "% of the work" in log
    assert "\r" not in log.replace(os.linesep, "")
    assert "solving" not in run(*SLOW, env={"TQDM_DISABLE": "1"}).stderr
    assert "solving" in run(*SLOW, env={"TQDM_DISABLE": "0"}).stderr


def test_a_fault_in_showing_progress_ends_only_the_progress(monkeypatch):
    monkeypatch.setenv("TQDM_ASCII", "1")  # with which tqdm divides by zero
    ends = terminal()
    with started("sweep", "--n", 40, "--total", 610, "--timeout", 1, stderr=ends[1]) as process:
        assert "unknown" in process.communicate(timeout=60)[0]
    assert process.returncode == 3
    for end in ends:
        os.close(end)


def test_only_the_outputs_own_broken_pipe_is_taken_for_a_reader_that_has_gone():
    script = """
        import errno, os, parallel_solver.cli
        def sweep(*arguments, **options):
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        parallel_solver.Solver.solve_many = sweep
        parallel_solver.cli.main()
    """
    assert "error: a pipe" in python(script, "sweep", "--n", 5, code=1).stderr


def test_ctrl_c_during_the_first_imports():
    script = f"""
        import signal, sys
        signal.signal({signal.SIGINT:d}, signal.default_int_handler)
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "click":
                signal.raise_signal({signal.SIGINT:d})
        sys.addaudithook(interrupt)
        from parallel_solver.cli import main
        print(sorted(name for name in sys.modules if name.startswith("parallel_solver")))
        main()
    """
    assert python(script, code=130).stdout == "['parallel_solver', 'parallel_solver.cli']\n"


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
@pytest.mark.parametrize("command", ["sweep --n 2 --out", "cache export"])
def test_a_name_for_an_open_descriptor_is_a_stream(command, name, tmp_path):
    if name.startswith("/proc") and not LINUX:
        pytest.skip("needs /proc")
    (log := tmp_path / "log").write_text("a\n")
    (tmp_path / "link").symlink_to("/dev/stdout")
    between = in_shell(f'{{ "$@"; echo b; }} >> {log}')
    run(*command.split(), tmp_path / name, prefix=between)
    first, *middle, last = log.read_text().splitlines()
    assert (first, len(middle), last) == ("a", 4 if "sweep" in command else 2, "b")


@pytest.mark.parametrize("command", ["sweep --n 1-16 --out", "cache export"])
def test_a_full_disk_names_the_file_and_leaves_the_old_one(command, tmp_path):
    run("sweep", "--n", "1-16")
    (out := tmp_path / "out.txt").write_text("old")
    full = in_shell('ulimit -f 8 && exec "$@"')
    assert f"error: cannot write to {out}" in run(*command.split(), out, prefix=full, code=1).stderr
    assert out.read_text() == "old"


def test_a_character_that_the_output_cannot_encode_is_escaped(tmp_path):
    info = ["cache", "info", "--cache-dir", tmp_path / "\u0416"]
    assert "\\u0416" in run(*info, env={"PYTHONIOENCODING": "cp1252"}).stdout


@needs_unix
@pytest.mark.parametrize("words", ["solve 10 40", "review 10 12 2", "play 10 12"])
def test_a_reader_that_has_gone_is_no_error(words):
    reader, writer = os.pipe()
    os.close(reader)
    with started(*words.split(), stdin=DEVNULL, stdout=writer) as process:
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
    os.close(writer)
