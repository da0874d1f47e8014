"""Known answers, an oracle for game lengths, and the means to run real processes."""

import csv
import io
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import psutil
import pytest
from hypothesis import strategies as st

import parallel_solver
from parallel_solver import Cache, Solver
from parallel_solver.engines import auto
from parallel_solver.engines.kernels import available
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question

ROOT = Path(__file__).parents[1]
PACKAGE = Path(parallel_solver.__file__).parent  # not in ROOT, when a wheel is tested
DATA = ROOT / "tests/data"
COMMAND = [sys.executable, "-m", "parallel_solver"]
KERNELS = list(available())
FAST = KERNELS != ["python"]
needs_c = pytest.mark.skipif(not FAST, reason="needs the C kernel")
WINDOWS, LINUX = sys.platform == "win32", sys.platform == "linux"
needs_linux = pytest.mark.skipif(not LINUX, reason="needs the calls or the /proc of Linux")
needs_unix = pytest.mark.skipif(WINDOWS, reason="needs fork, signals or the devices of Unix")
replaces_open_files = pytest.mark.skipif(WINDOWS, reason="Windows cannot replace an open file")
RULES = ["reach", "exact", "misere", "reuse", "reuse-exact", "reuse-misere"]
# A case that `search` works on for hours, in little memory.
ENDLESS = ["50", "700", "--engine", "search", "--memory", "64M"]


@cache
def known():
    """(n, total) -> (outcome, winning moves), for n up to 24."""
    with open(DATA / "first-moves.csv") as file:
        return {
            (int(r["n"]), int(r["total"])): (
                r["outcome"],
                tuple(map(int, r["winning_moves"].split())),
            )
            for r in csv.DictReader(file)
        }


def assert_known(results, all_moves=False):
    """Check results against the known answers, and return them."""
    results = list(results)
    assert results
    for result in results:
        outcome, moves = known()[result.n, result.total]
        assert result.outcome == outcome, result
        assert result.winning_moves == (moves if all_moves else None), result
        assert result.winning_move in (moves or [None]), result
    return results


def reference(pool, total, used=(), **options):
    return Solver(cache=False, engine="reference", n_jobs=1).solve(pool, total, used, **options)


@cache
def move_values(numbers, remaining, rule):
    """move -> (outcome, plies) by plain minimax, sharing nothing with the package."""
    values = {}
    for move in set(numbers):
        rest = list(numbers)
        if "reuse" not in rule:
            rest.remove(move)
        if move >= remaining:
            wins = rule in ("reach", "reuse") or ("exact" in rule and move == remaining)
            values[move] = ("win" if wins else "loss", 1)
        elif not rest:
            values[move] = ("draw", 1)
        else:
            outcome, plies = best(move_values(tuple(rest), remaining - move, rule))
            values[move] = ({"win": "loss", "loss": "win", "draw": "draw"}[outcome], plies + 1)
    return values


def best(values):
    wins = [value for value in values.values() if value[0] == "win"]
    return min(wins) if wins else max(values.values())


def left_after(pool, used, rule):
    rest = sorted(pool)
    for number in used if "reuse" not in rule else ():
        rest.remove(number)
    return tuple(rest)


@st.composite
def positions(draw, most=11, rules=RULES):
    """(pool, total, used, rule) for a game that is not over."""
    rule = draw(st.sampled_from(rules))
    size = draw(st.integers(1, most))
    largest = draw(st.sampled_from([4, 30] if "reuse" in rule else [4, 30, 10**9]))
    chance = draw(st.randoms(use_true_random=True))
    pool = [chance.randint(1, largest) for _ in range(size)]
    pool = draw(st.sampled_from([pool, list(range(1, size + 1))]))
    used = chance.sample(pool, draw(st.integers(0, min(3, size - 1))))
    rest = left_after(pool, used, rule)
    # Totals at or next to a subset's sum are where the rules differ.
    remaining = sum(chance.sample(rest, chance.randint(1, len(rest)))) + chance.randint(-1, 1)
    return pool, sum(used) + max(remaining, 1), tuple(used), rule


def run(*arguments, code=0, stdin="", env=None, prefix=(), command=COMMAND):
    """Run the command to its end, and check how it ended."""
    done = subprocess.run(
        [*prefix, *command, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | (env or {}),
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert "ResourceWarning" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def python(script, *arguments, **options):
    """Run a Python script in a new process."""
    return run("-c", textwrap.dedent(script), *arguments, command=[sys.executable], **options)


def script(name, *arguments, **options):
    """Run one of the project's scripts."""
    return run(*arguments, command=[sys.executable, ROOT / "scripts" / name], **options)


def plan_of(solver, *question, all_moves=False, case_count=1):
    """The last plan that the solver would try."""
    resources = solver._pipeline().machine.resources(all_moves, case_count)
    return auto.choose(
        Position.of(make_question(*question)), solver._settings.engine, resources, None
    )[-1].plan


def in_shell(line):
    """A prefix for run(): a line for the shell, in which "$@" is the command."""
    if WINDOWS:
        pytest.skip("needs a Unix shell")
    return ["sh", "-c", line, "sh"]


def terminal():
    """The two ends of a new terminal, 100 columns wide."""
    termios = pytest.importorskip("termios")
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (24, 100))
    return master, slave


def in_mount_namespace(setup):
    """A prefix for run() that first changes the mounts, for that command alone."""
    prefix = ["unshare", "-rm", *in_shell(f'{setup} && exec "$@"')]
    try:
        subprocess.run([*prefix, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs mount namespaces")
    return prefix


def heeding_permissions():
    """A prefix for run(), under which even root cannot write to a read-only file."""
    if WINDOWS:
        pytest.skip("needs the permissions of Unix")
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is missing")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


def exported():
    Cache().export(file := io.StringIO())
    return file.getvalue()


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def answers(text):
    """The columns that never depend on jobs, engine or cache."""
    return [tuple(row.values())[:4] for row in rows(text)]


@contextmanager
def started(*arguments, command=COMMAND, **options):
    """A running command in a session of its own, so that a signal can go to all of it."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # A shell makes its background jobs ignore Ctrl-C, and their children would inherit that.
    heed_ctrl_c = None if WINDOWS else partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    line = [*command, *map(str, arguments)]
    with psutil.Popen(line, start_new_session=True, preexec_fn=heed_ctrl_c, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                for member in [*process.children(recursive=True), process]:
                    member.kill()


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.01)
    return value


def workers_of(process):
    if WINDOWS:  # test_windows.py kills workers and parents in another way
        pytest.skip("Wine does not show the command line and the times of another process")
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            if "resource_tracker" not in " ".join(child.cmdline()) and alive(child):
                found.append(child)
    return found


def busy_workers(process, count=2, seconds=0.1):
    """Wait until that many workers have each done some work."""

    def busy():
        with suppress(psutil.Error):
            found = [w for w in workers_of(process) if sum(w.cpu_times()[:2]) >= seconds]
            return len(found) >= count and found

    return wait_for(busy)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
