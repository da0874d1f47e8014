"""Machines that share a cache: each writes one database, and reads them all.

The first tests only pretend that the folder is shared. The last use real mounts.
"""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from parallel_solver import Cache, CacheError, CacheWarning, InputError, Solver
from parallel_solver.api import CLOSE_LOCK_WAIT
from parallel_solver.cache import database, location, others
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from parallel_solver.system import files
from tests.support import (
    DATA,
    assert_known,
    exported,
    in_shell,
    needs_c,
    needs_linux,
    needs_unix,
    python,
    replaces_open_files,
    rows,
    run,
    wait_for,
)

EXPORT = DATA / "formats/export-v1.txt"
EXPORTED = EXPORT.read_text().replace("format 1", "format 2")
OPENING = Position.of(make_question(10, 40))


def solve(*question, **options):
    with Solver() as solver:
        return solver.solve(*question, **options)


def store(directory, verdicts):
    with closing(RecordCache(directory)) as cache:
        cache.save(OPENING, verdicts)


def folder_of(name):
    (folder,) = Cache().directory.glob(f"states-v1@{name}-*")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_each_machine_writes_only_its_own_database_and_reads_all(become, cache_dir):
    become("a")
    solve(12, 49)
    before = contents(folder_of("a"))
    become("b/../b")
    assert [solve(12, total).source for total in (49, 50)] == ["cache", "blocks"]
    assert contents(folder_of("a")) == before
    assert Cache().info()["databases"] == [folder_of("a").name, folder_of("b%2F..%2Fb").name]
    become("a")
    assert solve(12, 50).source == "cache"


def test_a_local_disk_has_one_database(cache_dir):
    solve(12, 49)
    assert [path.name for path in cache_dir.iterdir()] == ["states-v1"]


@needs_linux
def test_a_kind_of_file_system_that_is_not_listed_counts_as_shared(tmp_path):
    (tmp_path / "link").symlink_to("/proc")
    assert files.is_on_local_disk(tmp_path / "not/there/yet")
    assert not files.is_on_local_disk(tmp_path / "link/cache")


def test_verdicts_are_joined_and_a_record_counts_once(become, cache_dir):
    for name, moves in ("a", range(1, 7)), ("b", range(5, 11)):
        become(name)
        store(cache_dir, dict.fromkeys(moves, False))
    become("c")
    assert (solve(10, 40).source, Cache().info()["records"]) == ("cache", 1)
    assert Cache().verify()[:2] == (1, 1)
    assert "reach 10 40 0x0\t;1,2,3,4,5,6,7,8,9,10\nend 1 " in exported()
    Cache().clear()
    assert not list(cache_dir.iterdir())


def test_verify_and_import_see_a_contradiction_with_another_machine(become, cache_dir):
    become("a")
    store(cache_dir, {1: True})
    become("b")
    with pytest.raises(InputError, match="contradicts"):
        Cache().import_files(EXPORT)
    store(cache_dir, {1: False})
    assert "reach 10 40 0x0" in Cache().verify(sample=0).problems[0]


def test_a_released_cache_on_a_shared_disk_opens_whole_and_stays_as_it_is(become, cache_dir):
    shutil.copytree(DATA / "formats/states-v1", cache_dir / "states-v1")
    before = contents(cache_dir / "states-v1")
    become("a")
    assert (solve(10, 40).source, exported()) == ("cache", EXPORTED)
    assert Cache().import_files(EXPORT) == (23, 0)
    assert contents(cache_dir / "states-v1") == before


def test_what_a_killed_writer_left_in_its_log_is_read(become, cache_dir):
    python("import os, parallel_solver as p; s = p.Solver(); s.solve(12, 49); os._exit(0)")
    before = contents(cache_dir / "states-v1")
    assert before[cache_dir / "states-v1/cache.db-wal"]
    become("a")
    assert (solve(12, 49).source, Cache().info()["records"]) == ("cache", 1)
    assert contents(cache_dir / "states-v1") == before


def test_a_write_that_was_killed_halfway_loses_no_earlier_record(become, cache_dir):
    become("a")
    Cache().import_files(EXPORT)
    script = """
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.execute("PRAGMA cache_size = 1")  # so that pages are written before the commit
        database.execute("UPDATE Cache SET value = zeroblob(100000)")
        os._exit(0)
    """
    python(script, folder_of("a") / "cache.db")
    become("b")
    assert exported() == EXPORTED


def test_damage_elsewhere_is_a_miss_for_a_look_up_and_a_fault_for_verify(become, cache_dir):
    become("a")
    with Solver() as solver:
        list(solver.sweep(range(1, 19)))
    path = folder_of("a") / "cache.db"
    whole, chance, cached = path.read_bytes(), random.Random(1), []
    everything = exported()
    become("b")
    for _ in range(20):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] + chance.choice([b"", bytes(4096) + whole[at + 4096 :]]))
        with Solver(cached_only=True) as solver:
            known = [r for r in solver.sweep(range(1, 19)) if r.outcome != "unknown"]
        cached.append(sum(result.source == "cache" for result in assert_known(known)))
        with suppress(CacheError):
            assert Cache().verify(sample=0).problems or exported() == everything
    assert len(set(cached)) > 5  # the intact pages still count
    assert list(cache_dir.iterdir()) == [path.parent]


@replaces_open_files
def test_the_intact_records_of_a_database_that_was_set_aside_count(cache_dir):
    solve(12, 49)
    with closing(sqlite3.connect(cache_dir / "states-v1/cache.db")) as database:
        database.execute("ALTER TABLE Cache RENAME COLUMN tag TO tog")
    with pytest.warns(CacheWarning, match="corrupt"):
        solve(12, 50)
    assert (solve(12, 49).source, Cache().info()["records"]) == ("cache", 2)


def test_an_open_solver_notices_new_records_and_new_machines(become):
    become("a")
    solve(12, 49)
    become("b")
    with Solver() as reader:
        assert reader.lookup(12, 49).source == "cache"
        for name, total in ("a", 50), ("c", 51):
            become(name)
            solve(12, total)
        wait_for(lambda: None not in [reader.lookup(12, total) for total in (50, 51)], 10)


@needs_unix
def test_many_databases_are_not_opened_for_each_request_nor_all_at_once(
    become, cache_dir, monkeypatch
):
    become("a")
    solve(12, 49)
    for machine in range(100):
        shutil.copytree(DATA / "formats/states-v1", cache_dir / f"states-v1@{machine}")
    replies = run("query", stdin="12 49\n12 50\n" * 3, prefix=in_shell('ulimit -n 40 && "$@"'))
    sources = [json.loads(line)["source"] for line in replies.stdout.splitlines()]
    assert (sources, replies.stderr) == (["cache", "blocks", *["cache"] * 4], "")
    become("b")
    monkeypatch.setattr(others, "LOOK_AGAIN_SECONDS", 0)
    monkeypatch.setattr(others, "descriptor_limit", lambda: 1024)
    with Solver() as solver:
        solver.lookup(12, 51)
        monkeypatch.setattr(sqlite3, "connect", None)
        assert solver.lookup(12, 49).source == "cache"


@needs_linux
@needs_c
def test_locks_that_fail_give_one_warning_and_hold_up_no_answer(tmp_path):
    library = tmp_path / "locks.so"
    source = Path(__file__).with_name("failing_locks.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    requests = "".join(f"18 {total}\n" for total in range(79, 89))
    for _ in "an empty cache", "one with records":
        done = run("query", "--timeout", 20, stdin=requests, env={"LD_PRELOAD": str(library)})
        assert not any(json.loads(line)["reason"] for line in done.stdout.splitlines())
        (warning,) = done.stderr.splitlines()
        assert "locks do not work" in warning
        assert "--cache-dir" in warning
        run("solve", 12, 49)


def test_a_cache_that_has_failed_is_left_alone_for_a_while(cache_dir):
    cache_dir.write_text("a file")
    with Solver() as solver:
        with pytest.warns(CacheWarning, match="not saving"):
            solver.solve(12, 49)
        cache_dir.unlink()
        solver.solve(12, 50)
        assert not cache_dir.exists()
    assert solve(12, 50).source == "cache"


@pytest.mark.parametrize("is_cleared", [True, False])
def test_a_fault_counts_as_lasting_unless_a_clear_may_have_caused_it_anew(
    become, cache_dir, monkeypatch, is_cleared
):
    monkeypatch.setattr(database, "SETTLING_SECONDS", 0.3)
    become("b")
    store(cache_dir, {1: False})
    (folder_of("b") / ".nfs01").touch()  # as a mount hides a removed file that is still open
    become("a")
    obstacle = (
        cache_dir / location.Home.of(cache_dir).own_name([]) / "cache.db"
    )  # listed, yet it cannot be opened
    obstacle.mkdir(parents=True)
    with closing(RecordCache(cache_dir)) as cache:
        cache.save(OPENING, {2: False})
        assert not cache.flush(lock_wait=0)
        time.sleep(0.4)
        if is_cleared:
            Cache().clear()
        with nullcontext() if is_cleared else pytest.warns(CacheWarning, match="not saving"):
            assert not cache.flush(lock_wait=0)
        obstacle.rmdir()
    assert ("\t;2\n" if is_cleared else "\t;1\n") in exported()


def test_a_database_that_is_removed_as_soon_as_it_is_made_is_made_again(
    become, cache_dir, monkeypatch
):
    def make_and_lose(folder, is_shared):
        monkeypatch.setattr(database, "_new_writer", new_writer)
        writer = new_writer(folder, is_shared)
        shutil.rmtree(folder)  # no lock keeps another machine's `clear` from this moment
        return writer

    new_writer = database._new_writer
    monkeypatch.setattr(database, "_new_writer", make_and_lose)
    become("a")
    assert [solve(12, 49).source for _ in range(2)] == ["blocks", "cache"]


def test_a_new_boot_has_a_new_database(become, monkeypatch):
    become("a")
    solve(12, 49)
    monkeypatch.setattr(files, "boot_id", lambda: "another")
    assert [solve(12, total).source for total in (49, 50)] == ["cache", "blocks"]
    assert len(Cache().info()["databases"]) == 2


def test_nothing_is_created_in_another_machines_folder(cache_dir):
    (cache_dir / "states-v1@other").mkdir(parents=True)
    assert (solve(12, 49).source, Cache().info()["records"]) == ("blocks", 1)
    assert not contents(cache_dir / "states-v1@other")


def test_a_commit_that_leaves_size_and_time_unchanged_is_seen(become, monkeypatch):
    monkeypatch.setattr(others, "LOOK_AGAIN_SECONDS", 0)
    become("a")
    solve(12, 49)
    before = {path: path.stat() for path in folder_of("a").iterdir()}
    become("b")
    with Solver() as reader:
        assert reader.lookup(12, 50) is None
        become("a")
        solve(12, 50)
        for path, status in before.items():
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            assert path.stat().st_size == status.st_size
        assert reader.lookup(12, 50).source == "cache"


def leave_half_written(database):
    script = """
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.execute("PRAGMA journal_mode = truncate")
        database.execute("PRAGMA cache_size = 1")  # so that pages are written before the commit
        database.execute("UPDATE Cache SET tag = zeroblob(10000) WHERE rowid < 50")
        os._exit(0)
    """
    python(script, database)
    assert database.with_name("cache.db-journal").read_bytes()[0]


@needs_unix
def test_without_room_for_a_copy_an_export_fails_and_a_look_up_needs_none(
    cache_dir, tmp_path, monkeypatch
):
    run("sweep", "--n", "1-18")
    leave_half_written((cache_dir / "states-v1").rename(cache_dir / "states-v1@gone") / "cache.db")
    run("solve", 19, 140)
    run("cache", "export", backup := tmp_path / "backup")
    before = backup.read_text()
    cramped = in_shell('ulimit -f 100 && exec "$@"')
    for command in ["export", backup], ["info"], ["verify"]:
        assert "states-v1@gone" in run("cache", *command, prefix=cramped, code=1).stderr
    assert backup.read_text() == before
    monkeypatch.setattr(others, "_copy", None)
    assert_known(solve(18, total) for total in range(130, 140))


def test_a_look_up_keeps_its_timeout_beside_a_log_that_is_slow_to_copy(become, monkeypatch):
    python("import os, parallel_solver as p; s = p.Solver(); s.solve(12, 49); os._exit(0)")
    become("a")
    parts = []
    monkeypatch.setattr(others, "COPIED_BYTES", 1)
    monkeypatch.setattr(
        others, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + slow())
    )

    def slow():
        parts.append(1)
        return len(parts)  # each look at the clock takes a second

    assert solve(12, 50, timeout=100).source == "blocks"
    assert 10 < len(parts) < 100


def test_a_log_is_applied_only_for_what_its_database_lacks(become, monkeypatch):
    solve(12, 49)
    python("import os, parallel_solver as p; s = p.Solver(); s.solve(12, 50); os._exit(0)")
    become("a")
    with Solver() as solver:
        with monkeypatch.context() as patch:
            patch.setattr(others, "_copy", None)
            assert solver.lookup(12, 49).source == "cache"
        assert solver.lookup(12, 50).source == "cache"


def test_a_cache_that_was_copied_into_another_is_read_whole(become, cache_dir, tmp_path):
    become("a")
    solve(12, 49)
    with Solver(tmp_path / "other") as solver:
        solver.solve(12, 50)
    shutil.copytree(tmp_path / "other", cache_dir, dirs_exist_ok=True)
    assert {solve(12, total).source for total in (49, 50)} == {"cache"}
    assert (Cache().merge().records, Cache().info()["records"]) == (1, 2)


def test_an_empty_database_does_not_pass_for_whole(cache_dir):
    (cache_dir / "states-v1@other").mkdir(parents=True)
    (cache_dir / "states-v1@other/cache.db").touch()
    with pytest.raises(CacheError, match="states-v1@other: the file is empty"):
        exported()


@needs_unix
def test_a_look_up_does_not_wait_for_a_clear_beyond_its_timeout(cache_dir):
    solve(12, 49)
    with Solver(cached_only=True) as solver, files.folder_lock(cache_dir, exclusive=True):
        assert solver.solve(12, 49, timeout=0.05).outcome == "unknown"


def test_an_export_fails_beside_a_machine_that_never_pauses(become, monkeypatch):
    become("a")
    solve(12, 49)
    become("b")
    monkeypatch.setattr("parallel_solver.cache.store.QUIET_WAIT", 0.1)
    version_of, file = others.Version.of, folder_of("a") / "cache.db"

    def after_a_write(folder):
        os.utime(file, ns=(time.time_ns(),) * 2)
        return version_of(folder)

    monkeypatch.setattr(others.Version, "of", after_a_write)
    with pytest.raises(CacheError, match=f"{folder_of('a').name} keeps changing"):
        exported()


def test_an_export_fails_on_damage_until_a_merge_has_kept_what_is_intact(cache_dir):
    with Solver() as solver:
        list(solver.sweep(range(1, 19)))
    everything = set(exported().splitlines()[1:-1])
    file = (cache_dir / "states-v1").rename(cache_dir / "states-v1.damaged-1") / "cache.db"
    data = file.read_bytes()
    table_page = next(at for at in range(40960, len(data), 4096) if data[at] == 13)
    file.write_bytes(data[:table_page] + bytes(4096) + data[table_page + 4096 :])
    with pytest.raises(CacheError, match=r"damaged-1.*`cache merge`"):
        exported()
    assert "you may delete" in Cache().merge().left[0]
    assert 0 < len(everything - set(exported().splitlines())) < 100


@pytest.mark.parametrize("name", ["states-v1/cache.db", "states-v1/cache.db-wal", "tables-v1/x"])
def test_an_export_may_not_replace_a_part_of_the_cache(name, cache_dir):
    solve(12, 49)
    with pytest.raises(InputError, match="belongs to a cache"):
        Cache().export(cache_dir / name)
    assert solve(12, 49).source == "cache"


def shard(part):
    return ["sweep", "--n", "17-28", "--shard", f"{part + 1}/8", "--jobs", 1, "--quiet"]


def let_mounts_forget():
    time.sleep(1.5)  # a mount believes what it knows of a file for a second


@pytest.mark.slow
@needs_linux
@needs_c
def test_eight_machines_lose_nothing_though_they_are_killed(machines, tmp_path):
    chance = random.Random(os.environ.get("MIXED_USE_SEED", "1"))
    machines[0].run("sweep", "--n", "1-16")
    earlier = machines[0].stored()
    with ExitStack() as stack:
        jobs = [stack.enter_context(m.start(*shard(at))) for at, m in enumerate(machines)]
        wait_for(lambda: len(list(tmp_path.glob("server/cache/*/cache.db"))) > 4)
        for job in chance.sample(jobs, 6):
            time.sleep(chance.random() / 5)
            if job.status() != psutil.STATUS_ZOMBIE:
                job.send_signal(chance.choice([signal.SIGKILL, signal.SIGTERM]))
        assert not any("warning" in job.communicate()[1] for job in jobs)
        # Each shard resumes on another machine, and the first two machines never come back.
        jobs = [stack.enter_context(machines[2 + at % 6].start(*shard(at))) for at in range(8)]
        assert " 0 problems" in machines[2].run("cache", "verify", "--sample", 2).stdout
        assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 8
    let_mounts_forget()
    assert earlier <= machines[7].stored()
    for machine in machines[2:5]:
        done = machine.run("sweep", "--n", "1-28", "--cached-only", "--quiet")
        assert ({row["source"] for row in rows(done.stdout)}, done.stderr) == (
            {"rule", "cache"},
            "",
        )


@pytest.mark.slow
@needs_linux
@needs_c
def test_machines_go_on_saving_while_another_clears(machines, tmp_path):
    with ExitStack() as stack:
        jobs = [stack.enter_context(m.start(*shard(at))) for at, m in enumerate(machines)]
        wait_for(lambda: list(tmp_path.glob("server/cache/*/cache.db")))
        # Clears can come faster than a database is made, so they must end while a job still waits.
        last_clear = time.monotonic() + CLOSE_LOCK_WAIT / 3
        while time.monotonic() < last_clear and any(job.poll() is None for job in jobs):
            machines[0].run("cache", "clear", "--yes")
        assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 8
    for at, machine in enumerate(machines):
        assert not machine.run(*shard(at)).stderr
    let_mounts_forget()
    machines[1].run("sweep", "--n", "17-28", "--cached-only")
    assert " 0 problems" in machines[1].run("cache", "verify", "--sample", 2).stdout
