"""Signals, killed workers and cramped machines, with real processes."""

import itertools
import json
import os
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from parallel_solver import WorkerError
from parallel_solver.engines.auto import Attempt
from parallel_solver.parallel.call import Call, CancelledError
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.workers import Workers
from parallel_solver.system.memory import SharedRegion, cgroup_rooms
from tests.support import (
    COMMAND,
    ENDLESS,
    alive,
    busy_workers,
    in_mount_namespace,
    in_shell,
    known,
    needs_c,
    needs_linux,
    needs_unix,
    plan_of,
    python,
    run,
    started,
    wait_for,
    workers_of,
)

pytestmark = pytest.mark.slow

SLOW_BLOCKS = ["27", "280", "--all-moves", "--json"]
LONG = {
    "search": ["solve", *ENDLESS],
    "table": ["solve", "32", "400", "--engine", "blocks"],
    "ring": ["solve", "32", "400", "--engine", "blocks", "--memory", "400M"],
    "sweep": ["sweep", "--n", "30", "--out", os.devnull],
}
LIBRARY = [sys.executable, "-c", "import parallel_solver as p; p.Solver(n_jobs=2).solve(50, 700)"]


@pytest.fixture
def slow_kernel(monkeypatch):
    """Makes a table of a few hundred megabytes take long enough to interfere with."""
    monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", "python")


@pytest.mark.usefixtures("slow_kernel")
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("work", LONG)
@needs_unix
def test_ctrl_c_ends_everything(work, jobs):
    with started(*LONG[work], "--jobs", jobs) as process:
        workers = busy_workers(process) if jobs == 2 else []
        wait_for(lambda: workers or sum(process.cpu_times()[:2]) > 0.7)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=10)
        assert process.returncode == 130
        assert "Traceback" not in errors
        assert not any(map(alive, workers))


@needs_unix
def test_ctrl_c_interrupts_the_c_search():
    with started("solve", *ENDLESS, "--jobs", 1) as process:
        wait_for(lambda: sum(process.cpu_times()[:2]) > 0.7)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.parametrize(
    "command",
    [[*COMMAND, "solve", *ENDLESS, "--jobs", "2"], LIBRARY],
)
@pytest.mark.parametrize("portable", ["", "1"])
def test_nothing_outlives_the_parent(command, ending, portable, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PARALLEL_SOLVER_PORTABLE", portable)
    with started(command=command) as process:
        busy_workers(process, seconds=0.6)
        family = process.children(recursive=True)
        assert bool(list(tmp_path.glob("parallel-solver*"))) == bool(portable)
        getattr(process, ending)()
        wait_for(lambda: not any(map(alive, family)), seconds=10)
    assert not list(tmp_path.glob("parallel-solver*"))
    assert not list(Path("/dev/shm").glob(f"*-{process.pid}-*"))


@pytest.mark.parametrize("memory", ["1G", "16M"])
def test_a_killed_worker_is_replaced(memory, make_solver):
    expected = make_solver().solve(27, 280, all_moves=True).winning_moves
    slowly = os.environ | {"PARALLEL_SOLVER_KERNEL": "python"}
    with started("solve", *SLOW_BLOCKS, "--jobs", 2, "--memory", memory, env=slowly) as process:
        busy_workers(process, seconds=0.05)[0].kill()
        output, _ = process.communicate(timeout=120)
    assert tuple(json.loads(output)["winning_moves"]) == expected


@pytest.mark.parametrize(
    "work", [["solve", *ENDLESS], ["sweep", "--n", "50", "--total", "700-703"]]
)
def test_workers_that_keep_dying_give_a_clear_error(work):
    with started(*work, "--jobs", 2) as process:

        def kill_them_all():
            for worker in workers_of(process):
                with suppress(psutil.Error):
                    if sum(worker.cpu_times()[:2]) > 0.6:  # it has passed the probe
                        worker.kill()
            return process.poll() is not None

        wait_for(kill_them_all)
        _, errors = process.communicate()
    assert process.returncode == 1
    assert "error: a worker process was killed 3 times" in errors
    assert "Traceback" not in errors


@needs_c
def test_a_table_larger_than_the_shared_memory_space():
    prefix = in_mount_namespace("mount -t tmpfs -o size=64m none /dev/shm")
    result = json.loads(run("solve", 32, 400, "--jobs", 2, "--json", prefix=prefix).stdout)
    assert (result["outcome"], result["workers"]) == ("loss", 2)


@pytest.mark.parametrize("options", ["ro", "size=4k", "size=64k"])
def test_a_read_only_or_full_disk_still_gives_the_answer(options, cache_dir):
    cache_dir.mkdir()
    prefix = in_mount_namespace(f"mount -t tmpfs -o {options} none {cache_dir}")
    done = run("solve", 20, 152, "--json", prefix=prefix)
    assert json.loads(done.stdout)["outcome"] == known()[20, 152][0]
    assert done.stderr.count("warning: not saving to the cache") == 1


@needs_c
def test_the_default_budget_heeds_a_limit_on_the_process():
    prefix = in_shell('ulimit -v 400000 && exec "$@"')
    assert "loses" in run("solve", 32, 400, "--jobs", 1, prefix=prefix).stdout
    assert "would need" in run("solve", 36, 470, "--timeout", 0.2, prefix=prefix, code=3).stdout


@pytest.mark.parametrize(
    ("line", "folder", "limit", "usage", "stat"),
    [
        ("0::/jobs/7", "", "memory.max", "memory.current", "inactive_file 50"),
        ("0::/jobs/7", "", "memory.high", "memory.current", "inactive_file 50"),
        (
            "4:memory:/jobs/7",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file 50",
        ),
    ],
)
def test_container_limits_are_read_at_every_level(line, folder, limit, usage, stat, tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/\n{line}\n")
    group = tmp_path / "sys/fs/cgroup" / folder / "jobs"
    (group / "7").mkdir(parents=True)
    for place, most in (group / "7", "max"), (group, "1000"):
        for name, text in (limit, most), (usage, "300"), ("memory.stat", stat):
            (place / name).write_text(f"{text}\n")
    assert list(cgroup_rooms(tmp_path)) == [750]


@pytest.mark.usefixtures("slow_kernel")
@pytest.mark.parametrize("gap", [0, 0.002, 0.02])
@pytest.mark.parametrize("through", ["command", "library"])
@needs_unix
def test_interrupts_in_quick_succession_end_everything(through, gap):
    script = "import parallel_solver as p\nwith p.Solver(n_jobs=2) as s: list(s.sweep(30))"
    line = [*COMMAND, *LONG["sweep"], "--jobs", "2"]
    with started(
        command=line if through == "command" else [sys.executable, "-c", script]
    ) as process:
        workers = busy_workers(process, seconds=0.3)
        for _ in range(3):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            time.sleep(gap)
        _, errors = process.communicate(timeout=20)
        wait_for(lambda: not any(map(alive, workers)), seconds=10)
    assert process.returncode in (130, -signal.SIGINT)  # a shell shows both as 130
    assert through == "library" or "Traceback" not in errors


@needs_c
@pytest.mark.parametrize(("engine", "n", "total"), [("search", 64, 2020), ("blocks", 38, 300)])
def test_a_timeout_ends_the_preparing_of_a_large_memo(engine, n, total, make_solver):
    """Clearing gigabytes and listing many blocks both take long, and must look at the clock."""
    solver = make_solver(engine=engine, memory="4G", n_jobs=1)
    looks = itertools.count()
    call = Call(cancelled=lambda: next(looks) == 5)
    with pytest.raises(CancelledError), Lease(solver._pipeline().machine) as lease:
        lease.open(Attempt(plan_of(solver, n, total)), call)


@needs_c
@needs_linux
def test_workers_share_memory_on_a_python_without_memfd_create(tmp_path):
    script = """
        import os
        vars(os).pop("memfd_create", None)
        from parallel_solver import Solver
        print(Solver(n_jobs=2, cache=False).solve(26, 240).workers)
    """
    small = in_mount_namespace(f"mount -t tmpfs -o size=1m none {tmp_path}")
    assert python(script, prefix=small, env={"TMPDIR": str(tmp_path)}).stdout == "2\n"


def run_tasks_that_die(deaths, folder):
    """Each task waits until the result before it has arrived, and then dies so many times."""

    def task(key, region, call):
        while key and not (folder / f"arrived-{key - 1}").exists():
            time.sleep(0.01)
        if (died := len(list(folder.glob(f"died-{key}-*")))) < deaths[key]:
            (folder / f"died-{key}-{died}").touch()
            os._exit(1)

    tasks, flag = {key: partial(task, key) for key in range(len(deaths))}, SharedRegion.allocate(1)
    with closing(Workers(fork=False, failed=threading.Event())) as workers:
        for key, _ in workers.run(tasks, 2, itertools.repeat(flag), Call(), str):
            (folder / f"arrived-{key}").touch()
    flag.free()


def test_only_deaths_in_a_row_count(tmp_path):
    run_tasks_that_die([2, 1], tmp_path)
    assert (tmp_path / "arrived-1").exists()


def test_the_third_death_in_a_row_is_an_error(tmp_path):
    with pytest.raises(WorkerError, match="killed"):
        run_tasks_that_die([9], tmp_path)
    assert len(list(tmp_path.glob("died-*"))) == 3
