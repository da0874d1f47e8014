"""The portable way, which Windows and macOS take, with spawned workers."""

import json
import os
import signal

import psutil
import pytest

from parallel_solver.files.output import binary_output
from parallel_solver.system.memory import SharedRegion, available
from tests.support import (
    DATA,
    ENDLESS,
    KERNELS,
    answers,
    assert_known,
    busy_workers,
    needs_unix,
    plan_of,
    python,
    run,
    started,
)


@pytest.fixture(autouse=True)
def portable(cache_dir, monkeypatch, tmp_path):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("PARALLEL_SOLVER_PORTABLE", "1")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))


@pytest.mark.slow
@pytest.mark.parametrize("memory", [None, 200_000])
@pytest.mark.parametrize("kernel", sorted({KERNELS[0], "python"}))
@needs_unix
def test_workers_share_a_temporary_file(kernel, memory, make_solver, tmp_path):
    solver = make_solver(kernel, block_numbers=12, n_jobs=2, engine="blocks", memory=memory)
    assert bool(plan_of(solver, 21, 170).layout.slots) == bool(memory)
    assert assert_known([solver.solve(21, 170, all_moves=True)], all_moves=True)[0].workers == 2
    (file,) = (tmp_path / "tmp").glob("parallel-solver-*")
    file.unlink()  # as a cleaner of temporary files might
    assert_known([solver.solve(18, 79)])
    solver.close()
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.slow
def test_the_commands_spawn_their_workers(tmp_path):
    done = run("sweep", "--n", "1-12", "--all-moves", "--jobs", 2, "--verbose")
    assert "workers by spawn" in done.stderr
    assert answers(done.stdout) == answers((DATA / "first-moves.csv").read_text())[:364]
    assert json.loads(run("solve", 20, 152, "--jobs", 2, "--json").stdout)["workers"] == 2
    assert not list((tmp_path / "tmp").iterdir())


@needs_unix
def test_it_runs_without_the_modules_and_calls_that_windows_lacks():
    script = """
        import mmap, os, signal, sys
        import psutil  # its module for Linux needs `resource`
        sys.modules["fcntl"] = sys.modules["resource"] = None
        vars(mmap).pop("MADV_HUGEPAGE", None)
        del signal.pthread_sigmask, os.lockf
        from parallel_solver import Solver
        with Solver(n_jobs=1) as solver:
            print(solver.solve(20, 152).outcome, next(solver.sweep(20, 152)).source)
    """
    assert python(script).stdout == "loss cache\n"


def test_shared_memory_that_is_gone_is_not_taken_for_new_memory():
    region = SharedRegion.allocate(100)
    for value in 7, 8:  # a task that ends must leave it there for the next
        with SharedRegion.attached(region.handle) as other:
            other[5] = value
        assert region[5] == value
    region.free()
    with pytest.raises(FileNotFoundError), SharedRegion.attached(region.handle):
        pass


def test_a_result_that_cannot_take_its_place_is_kept_beside_it(tmp_path):
    (folder := tmp_path / "out").mkdir()

    def write():
        with binary_output(str(folder / "r.csv")) as file:
            file.write(b"rows")
            (folder / "r.csv/in the way").mkdir(parents=True)

    with pytest.raises(OSError, match="The new file is kept as") as failure:
        write()
    (kept,) = folder.glob("r-*.csv")
    assert (kept.read_text(), str(kept) in str(failure.value)) == ("rows", True)


@needs_unix
def test_the_next_run_removes_the_shared_files_of_dead_processes(tmp_path):
    dead = python("import os; print(os.getpid())").stdout.strip()
    names = [f"parallel-solver-{pid}-0123456789ab" for pid in (dead, os.getpid())]
    names.append(f"parallel-solver-{dead}-notes")
    for name in names:
        (tmp_path / "tmp" / name).touch()
    run("solve", 20, 152, "--jobs", 2)
    assert {path.name for path in (tmp_path / "tmp").iterdir()} == set(names[1:])


@pytest.mark.slow
@needs_unix
def test_ctrl_c_while_workers_start_prints_no_traceback():
    with started("solve", *ENDLESS, "--jobs", 2) as process:
        busy_workers(process, seconds=0.03)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)


def test_on_macos_a_users_budget_may_take_all_memory(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert available() < available(has_budget=True) == psutil.virtual_memory().total
