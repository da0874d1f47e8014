"""A sound cache that is read-only, locked, full or cleared, or on an unusual SQLite."""

import json
import shutil
import signal
import sqlite3
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from subprocess import PIPE

import pytest

from parallel_solver import Cache, CacheWarning, Solver
from tests.support import (
    DATA,
    assert_known,
    heeding_permissions,
    in_mount_namespace,
    in_shell,
    needs_unix,
    python,
    replaces_open_files,
    run,
    started,
)

pytestmark = pytest.mark.slow

EXPORT = DATA / "formats/export-v1.txt"


def source(*question, **options):
    return json.loads(run("solve", *question, "--json", **options).stdout)["source"]


@contextmanager
def locked(cache_dir):
    with closing(sqlite3.connect(cache_dir / "states-v1/cache.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.fixture(params=["permissions", "mount"])
def read_only(request, cache_dir):
    """A prefix for run(), under which a cache with the format 1 records cannot be written."""
    run("cache", "import", EXPORT)
    if request.param == "mount":
        return in_mount_namespace(f"mount --bind -o ro {cache_dir} {cache_dir}")
    for path in cache_dir / "states-v1/cache.db", cache_dir / "states-v1", cache_dir:
        path.chmod(0o555)
    return heeding_permissions()


def test_a_read_only_cache_is_read(read_only, cache_dir):
    assert run("solve", 10, 40, prefix=read_only).stderr == ""
    assert source(10, 40, prefix=read_only) == "cache"
    assert run("cache", "export", "-", prefix=read_only).stdout == EXPORT.read_text().replace(
        "format 1", "format 2"
    )
    assert "23 records" in run("cache", "info", prefix=read_only).stdout
    assert " 0 problems" in run("cache", "verify", prefix=read_only).stdout
    assert "not saving" in run("solve", 12, 49, prefix=read_only).stderr
    assert [path.name for path in cache_dir.rglob("*")] == ["states-v1", "cache.db"]


def test_a_read_does_not_wait_for_a_writer(cache_dir):
    run("solve", 12, 49)
    with locked(cache_dir):
        done = run("solve", 12, 49)
        assert ("from the cache" in done.stdout, done.stderr) == (True, "")
        assert "1 record" in run("cache", "info").stdout


def test_records_wait_until_the_writer_is_done(cache_dir):
    run("solve", 12, 49)
    with Solver() as solver, locked(cache_dir):
        assert solver.solve(12, 50).source == "blocks"
    assert source(12, 50) == "cache"
    with locked(cache_dir), pytest.warns(CacheWarning, match="lock"), Solver(timeout=1) as solver:
        solver.solve(12, 51)


@replaces_open_files
def test_an_open_solver_goes_on_saving_after_a_clear():
    with Solver() as solver:
        solver.solve(12, 49)
        run("cache", "clear", "--yes")
        assert solver.solve(12, 49).source == "blocks"
        list(solver.sweep(13, 50))
        assert (source(12, 49), source(13, 50)) == ("cache", "cache")


def test_an_import_on_a_full_disk_says_so_and_changes_nothing(cache_dir, tmp_path):
    run("sweep", "--n", "1-22", "--all-moves", "--cache-dir", tmp_path / "other")
    run("cache", "export", tmp_path / "large.txt", "--cache-dir", tmp_path / "other")
    run("cache", "import", EXPORT)
    full = in_shell('ulimit -f 160 && exec "$@"')
    errors = run("cache", "import", tmp_path / "large.txt", prefix=full, code=1).stderr
    assert "the disk is full" in errors
    assert "corrupt" not in errors
    assert run("cache", "export", "-").stdout == EXPORT.read_text().replace("format 1", "format 2")


@pytest.mark.parametrize("released", [False, True])
@needs_unix
def test_an_sqlite_that_rejects_double_quoted_strings(released, cache_dir):
    """SQLite can be built that way, and any connection can be configured to match."""
    if released:
        shutil.copytree(DATA / "formats/states-v1", cache_dir / "states-v1")
    script = """
        import ctypes, sqlite3, _sqlite3
        library = ctypes.CDLL(_sqlite3.__file__)

        @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)
        def be_strict(connection, *unused):
            for option in 1013, 1014:  # SQLITE_DBCONFIG_DQS_DML and _DDL
                library.sqlite3_db_config(ctypes.c_void_p(connection), option, 0, None)
            return 0

        library.sqlite3_auto_extension(be_strict)
        try:
            sqlite3.connect(":memory:").execute('SELECT "text"')
        except sqlite3.OperationalError:
            from parallel_solver import Solver
            for _ in range(2):
                with Solver() as solver:
                    print(solver.solve(12, 49).source)
    """
    done = python(script)
    assert (done.stdout, done.stderr) == ("blocks\ncache\n", "")
    assert Cache().info()["set_aside"] == []


@pytest.mark.parametrize("solving_thread", ["main", "other"])
@needs_unix
def test_a_child_that_was_forked_with_a_solver_open_loses_no_record(solving_thread):
    script = """
        import multiprocessing, sys
        from concurrent.futures import ThreadPoolExecutor
        from parallel_solver import Solver

        def child():
            with Solver(engine="blocks") as own:
                own.solve(16, 50)
                child_has_solved.set()
                parent_has_closed.wait()
                [own.solve(16, total, rule="misere") for total in range(51, 101)]

        fork = multiprocessing.get_context("fork")
        child_has_solved, parent_has_closed = fork.Event(), fork.Event()
        with ThreadPoolExecutor(1) as thread, Solver(engine="blocks") as solver:
            for total in 49, 50:
                if sys.argv[1] == "main":
                    solver.solve(12, total)
                else:
                    thread.submit(solver.solve, 12, total).result()
            process = fork.Process(target=child)
            process.start()
            child_has_solved.wait()
        parent_has_closed.set()
        process.join()
    """
    assert "CacheWarning" not in python(script, solving_thread).stderr
    assert Cache().info()["records"] == 53


@needs_unix
def test_a_fork_from_a_short_lived_thread_loses_no_record():
    script = """
        import gc, multiprocessing, threading, time
        from parallel_solver import Solver

        def request(work, *arguments):
            thread = threading.Thread(target=work, args=arguments)
            thread.start()
            thread.join()
            time.sleep(0.05)  # so that the next thread gets the same identity

        def child():
            with Solver(engine="blocks") as own:
                own.solve(18, 79)
                child_has_solved.set()
                parent_has_closed.wait()
                [own.solve(17, total) for total in range(100, 110)]

        fork = multiprocessing.get_context("fork")
        child_has_solved, parent_has_closed = fork.Event(), fork.Event()
        process = fork.Process(target=child)
        with Solver(n_jobs=1, engine="blocks") as solver:
            for total in range(50, 53):
                request(solver.solve, 15, total)
            request(process.start)
            child_has_solved.wait()
        gc.collect()
        parent_has_closed.set()
        process.join()
    """
    python(script)
    assert Cache().info()["coverage"] == {15: 3, 17: 10, 18: 1}


def test_threads_answer_in_time_while_another_process_holds_the_lock(cache_dir):
    run("solve", 12, 49)
    with Solver(engine="blocks") as solver:
        with locked(cache_dir), ThreadPoolExecutor(20) as threads:
            solve = partial(solver.solve, 13, timeout=5, all_moves=True)
            assert_known(threads.map(solve, range(30, 90)), all_moves=True)
        assert Cache().info()["coverage"] == {12: 1}
    assert Cache().info()["coverage"] == {12: 1, 13: 60}


def test_a_lock_does_not_use_up_the_time_of_a_review(cache_dir, monkeypatch):
    run("solve", 12, 49)
    monkeypatch.setattr("parallel_solver.solver.LOCK_WAIT", 60)
    with Solver() as solver, locked(cache_dir):
        review = solver.review(14, 60, [3, 7, 5, 1], timeout=5)
    assert [move.verdict for move in review] == ["lost", "blunder", "blunder", "blunder"]


def test_a_thread_that_waits_to_write_keeps_no_other_from_reading(cache_dir):
    run("solve", 12, 49)
    solver = Solver()
    with ThreadPoolExecutor(1) as thread:
        with locked(cache_dir):
            solver.solve(12, 50)
            closing_waits = thread.submit(solver.close)
            time.sleep(0.1)
            assert (solver.solve(12, 49).source, closing_waits.done()) == ("cache", False)
        closing_waits.result()
    assert source(12, 50) == "cache"


@needs_unix
def test_a_variable_in_the_name_of_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "a$WORD").mkdir()
    monkeypatch.chdir(tmp_path / "a$WORD")
    monkeypatch.setenv("WORD", "b")
    assert [source(12, 49, "--cache-dir", "c") for _ in range(2)] == ["blocks", "cache"]


@needs_unix
def test_ctrl_c_under_a_lock_ends_soon_and_counts_only_written_records(cache_dir):
    run("solve", 11, 41)
    sweep = ["sweep", "--n", "12-19", "--engine", "reference", "--jobs", 1]
    with locked(cache_dir), started(*sweep) as process:
        for _ in range(60):
            assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=10)
    assert (process.returncode, "0 cases are saved" in errors) == (130, True)


def test_records_are_written_by_the_first_solve_after_a_lock_has_gone(cache_dir):
    run("solve", 12, 49)
    with Solver() as solver:
        with locked(cache_dir):
            solver.solve(12, 50)
        solver.solve(12, 51)
        assert (source(12, 50), source(12, 51)) == ("cache", "cache")


@replaces_open_files
def test_many_clears_beside_running_solvers():
    script = """
        import sys, threading
        from parallel_solver import Solver
        stop = threading.Thread(target=sys.stdin.read)
        stop.start()
        with Solver() as solver:
            print("started", flush=True)
            while stop.is_alive():
                [solver.solve(12, total, rule=sys.argv[1]) for total in range(30, 60)]
            solver.solve(13, 45, rule=sys.argv[1])
    """
    command, rules = [sys.executable, "-c", textwrap.dedent(script)], ["exact", "misere"]
    with ExitStack() as stack:
        solvers = [stack.enter_context(started(r, command=command, stdin=PIPE)) for r in rules]
        assert all(process.stdout.readline() for process in solvers)
        for _ in range(300):
            Cache().clear()
            time.sleep(0.005)
        assert [process.communicate("", timeout=60)[1] for process in solvers] == ["", ""]
    assert [source(13, 45, "--rule", rule) for rule in rules] == ["cache", "cache"]


def test_the_database_heeds_the_umask(cache_dir):
    run("solve", 12, 49, prefix=in_shell('umask 002 && exec "$@"'))
    assert (cache_dir / "states-v1/cache.db").stat().st_mode & 0o777 == 0o664


def test_a_reader_that_may_not_write_leaves_no_file_in_a_folder_that_it_may_write_to(cache_dir):
    run("solve", 12, 49)
    (cache_dir / "states-v1/cache.db").chmod(0o444)
    assert source(12, 49, "--cached-only", prefix=heeding_permissions()) == "cache"
    assert [path.name for path in cache_dir.glob("*/*")] == ["cache.db"]


def test_an_open_reader_of_a_read_only_cache_sees_what_its_owner_adds(cache_dir):
    run("solve", 12, 49)
    script = """
        import sys
        from parallel_solver import Solver
        with Solver(cached_only=True) as solver:
            for total in sys.stdin:
                print(solver.solve(12, int(total)).outcome, flush=True)
    """
    mount = in_mount_namespace(f"mount --bind -o ro {cache_dir} {cache_dir}")
    command = [*mount, sys.executable, "-c", textwrap.dedent(script)]
    with started(command=command, stdin=PIPE) as reader:

        def is_known(total):
            print(total, file=reader.stdin, flush=True)
            return reader.stdout.readline() in ("win\n", "loss\n")

        assert (is_known(49), is_known(50)) == (True, False)
        run("solve", 12, 50)
        assert is_known(50)
        with Solver() as owner:
            owner.solve(12, 51)
            assert is_known(51)


def test_an_export_does_not_leave_out_a_database_that_may_not_be_read(cache_dir, tmp_path):
    run("solve", 12, 49)
    run("cache", "export", tmp_path / "backup")
    before = (tmp_path / "backup").read_text()
    (cache_dir / "states-v1").rename(cache_dir / "states-v1@other")
    run("solve", 12, 50)
    (cache_dir / "states-v1@other/cache.db").chmod(0)
    done = run("cache", "export", tmp_path / "backup", prefix=heeding_permissions(), code=1)
    assert "states-v1@other" in done.stderr
    assert (tmp_path / "backup").read_text() == before


@pytest.mark.parametrize("closed", ["", "states-v1"])
def test_an_export_fails_on_a_folder_that_may_not_be_read(closed, cache_dir):
    run("solve", 12, 49)
    (cache_dir / closed).chmod(0)
    done = run("cache", "export", "-", prefix=heeding_permissions(), code=1)
    (cache_dir / closed).chmod(0o700)
    assert "Permission denied" in done.stderr


def test_a_database_that_may_not_be_read_is_passed_over_by_look_ups_alone(cache_dir):
    run("solve", 12, 49)
    (cache_dir / "states-v1").rename(cache_dir / "states-v1@other")
    (cache_dir / "states-v1@other/cache.db").chmod(0)
    prefix = heeding_permissions()
    assert [source(12, 49, prefix=prefix) for _ in range(2)] == ["blocks", "cache"]
    for command in "info", "verify":
        assert "states-v1@other" in run("cache", command, prefix=prefix, code=1).stderr


@pytest.mark.parametrize("portable", ["", "1"])
def test_a_group_may_write_every_folder_and_table_under_its_umask(portable, cache_dir):
    for command in "solve", "table":
        env = {"PARALLEL_SOLVER_PORTABLE": portable}
        run(command, 12, 49, prefix=in_shell('umask 002 && exec "$@"'), env=env)
    modes = {path.stat().st_mode & 0o666 for path in [cache_dir, *cache_dir.rglob("*")]}
    assert modes == {0o664}
