"""Where no worker can be had, one process gives the answer, with one warning."""

import os
import shutil
import textwrap

import pytest

from parallel_solver.parallel import startup
from tests.support import DATA, answers, in_shell, needs_c, needs_linux, needs_unix, python, run

pytestmark = [pytest.mark.slow, needs_c]

KNOWN = answers((DATA / "first-moves.csv").read_text())
WARNING = "solving in one process"
EVERY_USE = """
with Solver(cache=False, n_jobs=2) as solver:
    result, results = solver.solve(24, 200), list(solver.sweep(20))
    with solver.table(24, 200, out=sys.argv[1]) as table:
        print(result.outcome, table.outcome(), results[151].outcome)
print({r.workers for r in (result, *results)}, multiprocessing.active_children())
"""
needs_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="needs root")


def solves_alone(trouble, out):
    """Run every use after some trouble. Returns what was said on standard error."""
    script = "import multiprocessing, os, sys\nfrom parallel_solver import Solver\n"
    done = python(script + textwrap.dedent(trouble) + EVERY_USE, out)
    assert done.stdout == "loss loss loss\n{0} []\n"
    return done.stderr


@needs_unix
@pytest.mark.parametrize("program", ["exit 1", "exec sleep 30", None])
def test_an_interpreter_that_is_not_python(program, tmp_path):
    """As under uWSGI. The program may fail, never reply, or be missing."""
    if program:
        trackers_fail = 'case "$*" in *resource_tracker*) exit 1;; esac'
        (tmp_path / "host").write_text(f"#!/bin/sh\n{trackers_fail}\n{program}\n")
        (tmp_path / "host").chmod(0o755)
    trouble = f"sys.executable = {str(tmp_path / 'host')!r}"
    assert solves_alone(trouble, tmp_path / "out").count(WARNING) == 1


def test_a_bundled_program_starts_no_process(tmp_path):
    assert solves_alone("sys.frozen = True", tmp_path / "out") == ""


def as_another_user(then, user=54321):
    """Solve after giving up root, as a service does. The first solve loads all modules, which the
    new user may be unable to read."""
    script = f"""
        import ctypes, os, resource
        from parallel_solver import Solver
        with Solver(cache=False, n_jobs=2, fork=True) as solver:
            solver.solve(20, 152)
        os.setuid({user})
        {then}
        with Solver(cache=False, n_jobs=2, fork=True) as solver:
            print(solver.solve(32, 400).outcome)
    """
    done = python(script)
    assert done.stdout == "loss\n"
    return done.stderr


@needs_linux
@needs_root
def test_a_process_whose_children_may_not_open_its_memory():
    assert as_another_user("pass").count(WARNING) == 1


@needs_linux
@needs_root
@pytest.mark.parametrize("most", range(1, 9))
def test_a_user_who_may_have_only_a_few_processes(most):
    as_if_newly_started = "ctypes.CDLL(None).prctl(4, 1)"  # PR_SET_DUMPABLE
    limit = f"resource.setrlimit(resource.RLIMIT_NPROC, ({most}, {most}))"
    errors = as_another_user(f"{as_if_newly_started}; {limit}", user=54400 + most)
    assert most > 5 or errors.count(WARNING) == 1


def test_a_sweep_that_may_write_no_file():
    sweep = ["sweep", "--n", "1-22", "--all-moves", "--jobs", 2, "--no-cache"]
    done = run(*sweep, prefix=in_shell('ulimit -f 0 && exec "$@"'))
    assert (answers(done.stdout), done.stderr.count(WARNING)) == (KNOWN[:2024], 1)


@needs_unix
@pytest.mark.parametrize("work", ["[solver.solve(20, 152)]", "solver.sweep(20, [152, 153])"])
def test_workers_that_die_and_cannot_be_replaced(work):
    script = f"""
        import multiprocessing, sys
        from parallel_solver import Solver
        with Solver(cache=False, n_jobs=2) as solver:
            solver.solve(18, 79), list(solver.sweep(12))
            sys.executable = {shutil.which("false")!r}
            for worker in multiprocessing.active_children():
                worker.terminate()
                worker.join()
            print(*[(r.outcome.value, r.workers) for r in {work}][0])
    """
    done = python(script)
    assert (done.stdout, done.stderr.count(WARNING)) == ("loss 0\n", 1)


@pytest.mark.parametrize(("jobs", "seconds"), [(2, 5), (3, 5.5)])
def test_how_long_new_workers_may_be_silent(jobs, seconds, make_solver, monkeypatch):
    waits, as_completed = [], startup.as_completed
    monkeypatch.setattr(
        startup,
        "as_completed",
        lambda replies, wait: waits.append(wait) or as_completed(replies, wait),
    )
    make_solver(n_jobs=jobs, timeout=3).solve(20, 152)
    assert waits == [seconds]


@needs_linux
def test_an_action_that_has_run_to_its_end_leaves_no_thread_that_would_prevent_a_fork():
    code = """
        from parallel_solver.system.processes import can_fork, run_to_its_end
        print(all(run_to_its_end(int) or can_fork() for _ in range(2000)))
    """
    assert python(code).stdout == "True\n"
