"""Idle databases are merged, and no kill and no race loses a record."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing

import pytest

from parallel_solver import Cache, CacheError, InputError, Solver
from parallel_solver.cache import reading, record_cache
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from tests.support import (
    DATA,
    exported,
    heeding_permissions,
    in_shell,
    needs_linux,
    needs_unix,
    python,
    replaces_open_files,
    run,
)


def names():
    return Cache().info()["databases"]


def age(folder, seconds=60):
    for path in [*folder.iterdir(), folder]:
        os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def add_machine(cache_dir, tmp_path):
    """Adds the database of a machine that has solved some totals of n=20, and has gone."""

    def add(name, *totals):
        with Solver(tmp_path / "elsewhere", engine="blocks") as solver:
            list(solver.sweep(20, totals))
        cache_dir.mkdir(exist_ok=True)
        (folder,) = (tmp_path / "elsewhere").iterdir()
        age(folder := folder.rename(cache_dir / f"states-v1@{name}"))
        return folder

    return add


def test_the_command_merges_all_but_the_file_servers_database(add_machine, become, cache_dir):
    add_machine("a", 100, 101)
    age(add_machine("b", 101, 102), 0)
    before = exported()
    assert run("cache", "merge").stderr == "Merged 2 databases, with 4 records.\n"
    assert (names(), exported()) == (["states-v1"], before)
    become("c")
    assert (Cache().merge(), names()) == ((0, 0, []), ["states-v1"])
    with pytest.raises(InputError, match="no cache at"):
        Cache(cache_dir / "typo").merge()


@pytest.mark.parametrize("fixture", ["states-v1", "states-v1-lengths", "states-v1@node07"])
def test_the_caches_of_earlier_releases_are_whole_after_a_merge(fixture, cache_dir):
    age(shutil.copytree(DATA / "formats" / fixture, cache_dir / "states-v1@old"))
    before = exported()
    assert Cache().merge().records == len(before.splitlines()) - 2 > 0
    assert (names(), exported()) == (["states-v1"], before)


def test_a_machine_that_writes_merges_the_idle_ones_of_more_than_16(
    add_machine, cache_dir, monkeypatch
):
    first = add_machine(0, 100)
    for name in range(1, 16):
        age(shutil.copytree(first, cache_dir / f"states-v1@{name}"), 11 if name > 1 else 5)
    monkeypatch.setattr("parallel_solver.solver.LOCK_WAIT", 60)
    with Solver() as solver:
        solver.solve(12, 49)
    assert len(names()) == 17
    add_machine(16, 101)
    with Solver() as solver:
        assert (solver.solve(20, 101).source, len(names())) == ("cache", 18)
        solver.solve(12, 50)
    assert names() == ["states-v1", "states-v1@1"]
    assert Cache().info()["coverage"] == {12: 2, 20: 2}


def test_a_write_leaves_databases_that_would_take_long_to_merge(add_machine, monkeypatch):
    monkeypatch.setattr(record_cache, "MOST_OTHERS", 0)
    with closing(sqlite3.connect(add_machine("large", 100) / "cache.db")) as database, database:
        database.execute("UPDATE Cache SET tag = zeroblob(1 << 20)")
    age(Cache().directory / "states-v1@large")
    add_machine("small", 101)
    with Solver() as solver:
        solver.solve(12, 49)
    assert names() == ["states-v1", "states-v1@large"]


@needs_unix
def test_a_kill_at_any_point_loses_nothing(add_machine, cache_dir, tmp_path):
    """Each child is killed one call of the system, or one record, later than the last."""
    add_machine("a", 100, 101)
    script = """
        import io, itertools, os, shutil, signal, sqlite3, sys
        import diskcache
        from parallel_solver import Cache
        from parallel_solver.cache import merging, records

        def exported():
            Cache().export(file := io.StringIO())
            return file.getvalue()

        def step(*event):
            if next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)

        merging.WATCH_SECONDS = 0
        directory = Cache().directory
        half_written = f"{directory}/states-v1@b"
        shutil.copytree(directory / "states-v1@a", half_written)
        before = exported()
        if not os.fork():
            database = sqlite3.connect(f"{half_written}/cache.db")
            database.execute("PRAGMA journal_mode = truncate")
            database.execute("PRAGMA cache_size = 1")
            database.execute("UPDATE Cache SET value = zeroblob(100000)")
            os._exit(0)
        os.wait()
        shutil.copytree(directory, sys.argv[1])
        for last_step in itertools.count():
            shutil.rmtree(directory)
            shutil.copytree(sys.argv[1], directory)
            if not os.fork():
                steps, merge = itertools.count(), records.merge
                records.merge = lambda *arguments: step() or merge(*arguments)
                changes = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "sqlite3.connect")
                sys.addaudithook(lambda event, _: event in changes and step())
                Cache().merge()
                os._exit(0)
            was_killed = os.wait()[1]
            assert exported() == before
            assert not Cache().merge().left
            assert (os.listdir(directory), exported()) == (["states-v1"], before)
            if not was_killed:
                break
        print(last_step)
    """
    assert int(python(script, tmp_path / "original", env={"TMPDIR": str(tmp_path)}).stdout) > 20


@replaces_open_files
@pytest.mark.parametrize("wakes", ["after the merge", "as its folder is claimed"])
def test_an_owner_that_wakes_begins_anew(wakes, become, cache_dir, tmp_path):
    def merge_elsewhere():
        """A snapshot stands for a merge that read the database before the owner's commit."""
        (folder,) = cache_dir.glob("states-v1@a-*")
        folder.rename(tmp_path / "deleted")
        snapshot.rename(cache_dir / "states-v1@b")

    def write_and_be_merged(cache):
        del owner._merge_buffer
        owner._merge_buffer(cache)
        merge_elsewhere()

    become("a")
    with closing(RecordCache(cache_dir)) as owner:
        owner.save(Position.of(make_question(10, 40)), {1: False})
        assert owner.flush()
        snapshot = shutil.copytree(next(cache_dir.iterdir()), tmp_path / "snapshot")
        if wakes == "after the merge":
            merge_elsewhere()
        else:
            owner._merge_buffer = write_and_be_merged
        owner.save(Position.of(make_question(10, 41)), {1: False})
        assert owner.flush(10)
        assert Cache().info()["records"] == 2


@replaces_open_files
@pytest.mark.parametrize("work", ["look-up", "export"])
def test_a_reader_follows_a_merge_that_overtakes_it(work, add_machine, monkeypatch):
    add_machine("a", 100)
    add_machine("b", 101)
    before = exported()
    name = "values" if work == "look-up" else "rows"
    read = getattr(reading, name)

    def read_and_merge(*arguments):
        monkeypatch.setattr(reading, name, read)
        found = read(*arguments)
        run("cache", "merge")
        return found

    monkeypatch.setattr(reading, name, read_and_merge)
    with Solver() as solver:
        if work == "look-up":
            assert solver.lookup(20, 101).source == "cache"
        else:
            assert exported() == before
    assert names() == ["states-v1"]


@needs_unix
def test_a_full_disk_loses_nothing(add_machine):
    add_machine("a", *range(41, 200))
    with Solver() as solver:
        list(solver.sweep(range(1, 19)))
    add_machine("b", 100)
    before = exported()
    done = run("cache", "merge", prefix=in_shell('ulimit -f 64 && exec "$@"'), code=1)
    assert "the disk is full" in done.stderr
    assert exported() == before
    run("cache", "merge")
    assert (names(), exported()) == (["states-v1"], before)


@needs_linux
@pytest.mark.parametrize(
    ("folder_mode", "umask", "reason"),
    [(0o555, "022", "may not change its folder"), (0o777, "077", "other users can read it")],
)
def test_a_database_stays_if_rights_forbid_its_merge(folder_mode, umask, reason, add_machine):
    add_machine("theirs", 100).chmod(folder_mode)
    before = exported()
    prefix = [*heeding_permissions(), *in_shell(f'umask {umask} && exec "$@"')]
    assert reason in run("cache", "merge", prefix=prefix).stderr
    assert (names(), exported()) == (["states-v1", "states-v1@theirs"], before)


@needs_linux
def test_another_users_folder_in_a_sticky_directory_stays(add_machine, cache_dir):
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("needs root, to make the folders of another user")
    add_machine("mine", 101)
    for path in cache_dir, add_machine("theirs", 100):
        path.chmod(0o1777)
        os.chown(path, 54321, 54321)
    before = exported()
    done = run("cache", "merge", prefix=["setpriv", "--bounding-set=-fowner,-dac_override"])
    assert "states-v1@theirs is left: it cannot be renamed" in done.stderr
    assert (names(), exported()) == (["states-v1", "states-v1@theirs"], before)


@replaces_open_files
def test_only_the_command_gives_up_the_damaged_part_of_a_database(add_machine, monkeypatch):
    monkeypatch.setattr(record_cache, "MOST_OTHERS", 0)
    file = add_machine("a", *range(41, 200)) / "cache.db"
    file.write_bytes(file.read_bytes()[:-8192])
    age(file.parent)
    with Solver() as solver:
        solver.solve(12, 49)
    with pytest.raises(CacheError, match=r"states-v1@a.*`cache merge`"):
        exported()
    (reason,) = Cache().merge().left
    assert "is damaged" in reason
    assert len(exported().splitlines()) > 20


WRITER = """
    import itertools, random, select, sys, time
    from parallel_solver import Cache
    from parallel_solver.cache.record_cache import RecordCache
    from parallel_solver.game.position import Position
    from parallel_solver.game.question import make_question

    cache = RecordCache(Cache().directory)
    for total in itertools.count(int(sys.argv[1])):
        cache.save(Position.of(make_question(1000, total)), {1: False})
        while not cache.flush():
            pass
        print(total, flush=True)
        time.sleep(random.random() / 30)
"""
MERGER = """
    from parallel_solver import Cache
    from parallel_solver.cache import merging

    merging.WATCH_SECONDS = 0  # so it takes databases whose owners are at work
    while True:
        print(Cache().merge().databases, flush=True)
"""
READER = """
    import io
    from parallel_solver import Cache, Solver

    with Solver() as solver:
        while True:
            if any(solver.lookup(20, total) is None for total in [100, 101] * 20):
                print("a look-up missed")
            Cache().export(file := io.StringIO())
            print("whole" if "reach 20 100 " in file.getvalue() else "an export missed", flush=True)
"""


@pytest.mark.slow
@needs_linux
def test_machines_that_write_merge_read_and_are_killed_at_once_lose_nothing(machines):
    chance = random.Random(os.environ.get("MIXED_USE_SEED", "1"))
    machines[0].run("sweep", "--n", 20, "--total", "100,101")
    merged = 0
    with ExitStack() as stack:
        writers = [
            stack.enter_context(machine.start_script(WRITER, 100_000 * at + 5000))
            for at, machine in enumerate([*machines[:3], machines[0]])
        ]
        reader = stack.enter_context(machines[3].start_script(READER))
        for _ in range(int(os.environ.get("MIXED_USE_KILLS", "80")) // 20):
            with machines[4].start_script(MERGER) as one, machines[2].start_script(MERGER) as two:
                for merger in one, two:
                    merged += int(merger.stdout.readline())
                time.sleep(chance.random() * 2)
                for merger in one, two:
                    merger.kill()
                    output, errors = merger.communicate()
                    merged += sum(map(int, output.split()))
                    assert not errors
        for process in *writers, reader:
            process.kill()
        outputs = [process.communicate() for process in (*writers, reader)]
    assert [errors for _, errors in outputs] == [""] * 5
    assert set(outputs.pop()[0].splitlines()) == {"whole"}
    saved = {f"reach 1000 {total} 0x0\t;1" for output, _ in outputs for total in output.split()}
    assert saved <= machines[7].stored()
    assert (merged > 10, len(saved) > 50) == (True, True)
