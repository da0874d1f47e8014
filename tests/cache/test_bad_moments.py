"""Interrupts, forks, kills and reads, each at the one moment at which it could do harm."""

import os
import sqlite3
import sys
import textwrap
import time
from functools import partial
from subprocess import PIPE

import pytest

from parallel_solver import Cache, Solver
from tests.support import in_mount_namespace, python, started

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "COMMIT"])
def test_an_interrupt_at_either_end_of_a_write_leaves_no_transaction_open(statement, monkeypatch):
    import diskcache

    def interrupted(cache):
        def execute(sql, *arguments):
            if sql == statement == "COMMIT":
                raise KeyboardInterrupt
            cursor = cache._con.execute(sql, *arguments)
            if sql == statement:
                raise KeyboardInterrupt
            return cursor

        return execute

    with Solver() as solver:
        solver.solve(12, 49)
        with monkeypatch.context() as patch:
            patch.setattr(diskcache.Cache, "_sql", property(interrupted))
            with pytest.raises(KeyboardInterrupt):
                solver.solve(12, 50)
        solver.solve(12, 51)
        assert Cache().info()["coverage"] == {12: 3}


@pytest.mark.parametrize("connection", ["writer", "reader"])
def test_an_interrupt_as_a_connection_closes_leaves_the_cache_usable(connection, monkeypatch):
    interrupts = []

    class Interrupted(sqlite3.Connection):
        def close(self):
            super().close()
            if interrupts:
                raise interrupts.pop()

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Interrupted))
    with Solver() as solver:
        solver.solve(12, 49)
        interrupts.append(KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            solver.solve(12, 50) if connection == "writer" else solver.close()
        assert solver.solve(12, 49).source == "cache"
        assert [solver.solve(12, 51).source for _ in range(2)] == ["blocks", "cache"]


@pytest.mark.parametrize("module", ["diskcache.fanout", "joblib.externals.loky.process_executor"])
def test_an_interrupt_while_a_package_is_imported_leaves_it_usable(module):
    script = """
        import signal, sys
        from parallel_solver import Solver

        class Interrupting:
            def find_spec(self, name, *rest):
                if name == sys.argv[1]:
                    sys.meta_path.remove(self)
                    signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.meta_path.insert(0, Interrupting())
        for total in 49, 50:
            try:
                with Solver(n_jobs=2) as solver:
                    print(solver.solve(12, total).workers)
            except KeyboardInterrupt:
                print("interrupted")
    """
    done = python(script, module)
    assert (done.stdout.split(), done.stderr) == (["interrupted", "2"], "")
    assert Solver().lookup(12, 50).source == "cache"


@needs_fork
def test_the_hosts_own_handling_of_signals_stays_as_it_is():
    script = """
        import asyncio, faulthandler, os, signal, sys
        from parallel_solver import Solver

        class Signalling:
            def find_spec(self, name, *rest):
                if name == "diskcache.fanout":
                    os.kill(os.getpid(), signal.SIGTERM)

        async def main():
            calls = []
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, calls.append, "once")
            faulthandler.register(signal.SIGINT, sys.stdout, all_threads=False)
            sys.meta_path.insert(0, Signalling())
            with Solver(n_jobs=2) as solver:
                solver.solve(12, 49)
            await asyncio.sleep(0.1)
            print(*calls, flush=True)
            signal.raise_signal(signal.SIGINT)

        asyncio.run(main())
    """
    assert python(script).stdout.startswith("once\nStack (most recent call first)")


@needs_fork
def test_an_interrupt_during_a_fork_leaves_the_cache_to_other_threads():
    script = """
        import _thread, os, signal, sys, threading
        os.register_at_fork(after_in_parent=_thread.interrupt_main)  # just before the cache's hook
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = lambda event: print(event.exc_type.__name__)
        from parallel_solver import Solver

        solver = Solver()
        solver.solve(12, 49)
        if not os.fork():
            os._exit(0)
        thread = threading.Thread(target=solver.solve, args=(12, 50), daemon=True)
        thread.start()
        thread.join(10)
        print(thread.is_alive())
    """
    assert python(script).stdout.split() == ["KeyboardInterrupt", "False"]


@needs_fork
def test_a_fork_while_another_thread_clears_leaves_the_folder_unlocked():
    script = """
        import fcntl, os, sys, threading, time
        from parallel_solver import Cache, Solver

        def pause_in_clear(event, arguments):
            if event == "os.remove" and not clearing.is_set():
                clearing.set()
                time.sleep(0.3)

        with Solver() as solver:
            solver.solve(12, 49)
        cache, clearing, (wait, alive) = Cache(), threading.Event(), os.pipe()
        sys.addaudithook(pause_in_clear)
        thread = threading.Thread(target=cache.clear)
        thread.start()
        clearing.wait()
        if not os.fork():
            os.close(alive)
            os.read(wait, 1)  # until the parent ends
            os._exit(0)
        thread.join()
        fcntl.flock(os.open(cache.directory, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
    """
    python(script)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not remove a file that is open")
def test_a_clear_that_was_killed_after_its_first_file_does_no_harm(cache_dir):
    script = """
        from parallel_solver import Solver
        with Solver() as solver:
            solver.solve(12, 60)
    """
    with Solver() as solver:
        for total in range(40, 50):
            solver.solve(12, total)
        (cache_dir / "states-v1/cache.db").unlink()
        assert not python(script).stderr
        solver.solve(12, 61)
    assert Cache().info()["coverage"] == {12: 2}


def test_a_read_only_reader_waits_while_a_writer_rebuilds_the_index_of_the_log(cache_dir):
    script = """
        from parallel_solver import Solver
        with Solver() as solver:
            print(solver.lookup(12, 49).source, flush=True)
            input()
            print(solver.lookup(12, 49).source)
    """
    with Solver() as owner:
        owner.solve(12, 49)
        prefix = in_mount_namespace(f"mount --bind -o ro {cache_dir} {cache_dir}")
        command = [*prefix, sys.executable, "-c", textwrap.dedent(script)]
        with (
            open(cache_dir / "states-v1/cache.db-shm", "r+b", buffering=0) as index,
            started(command=command, stdin=PIPE) as reader,
        ):
            assert reader.stdout.readline() == "cache\n"
            index.write(bytes(96))  # its header, as it is before the first writer fills it in
            print(file=reader.stdin, flush=True)
            time.sleep(0.1)
            owner.lookup(12, 49)
            assert reader.communicate() == ("cache\n", "")


def test_a_read_only_reader_waits_while_a_writer_is_halfway_through_the_file(cache_dir, tmp_path):
    script = f"""
        import pathlib, time
        from parallel_solver import Solver

        file = pathlib.Path({str(cache_dir)!r}, "states-v1/cache.db")
        whole = file.read_bytes()
        file.write_bytes(whole[:4096])  # the first page already counts the others
        time.sleep = lambda seconds: file.write_bytes(whole)  # the writer ends as the reader waits
        with Solver({str(tmp_path / "view")!r}) as solver:
            print(solver.lookup(12, 49).source)
    """
    with Solver() as owner:
        owner.solve(12, 49)
    (tmp_path / "view").mkdir()
    prefix = in_mount_namespace(f"mount --bind -o ro {cache_dir} {tmp_path / 'view'}")
    done = python(script, prefix=prefix)
    assert (done.stdout, done.stderr) == ("cache\n", "")
