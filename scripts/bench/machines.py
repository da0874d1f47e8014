"""A cache that machines share. Timing a shared mount needs bindfs, and the right to mount."""

import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from bench.harness import Bench, Row, race, ratio
from parallel_solver import Cache, format_bytes

MACHINES = 100
REQUESTS = 2000
GONE_MACHINES = 1000
SWEEP = "sweep --n 1-28"

_WRITER = """
import os, sqlite3, sys, time
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA journal_mode = truncate")
database.execute("PRAGMA cache_size = 1")
def write():
    database.execute("UPDATE Cache SET access_count = access_count + 1 WHERE rowid < 20")
"""
KILLED_WRITER = f"{_WRITER}write()\nos._exit(0)"
BUSY_WRITER = f"{_WRITER}while True:\n write(); time.sleep(0.01); database.commit()"


def shared_mount(bench: Bench) -> Iterator[Row]:
    """A first sweep on a shared mount."""
    with _mounted(bench, bench.new_folder()) as mount:
        if not mount:
            return
        shared, local = race(
            lambda: bench.command(f"{SWEEP} --cache-dir={mount / bench.new_folder().name}"),
            lambda: bench.command(f"{SWEEP} {bench.new_cache()}"),
            rounds=9,
        )
    yield ratio(f"the first `{SWEEP}`: on a shared mount / on a local disk", shared, local)


def other_machines(bench: Bench) -> Iterator[Row]:
    """One sweep's records in one database, and spread over those of 100 other machines."""
    alone = bench.new_folder()
    spread = bench.new_folder()
    bench.command(f"{SWEEP} --cache-dir={alone}")
    for machine in range(1, MACHINES + 1):
        own = bench.new_folder()
        bench.command(f"{SWEEP} --shard {machine}/{MACHINES} --cache-dir={own}")
        (own / "states-v1").rename(spread / f"states-v1@{machine}")
    for command in "solve 28 300", SWEEP:
        works = (partial(bench.command, f"{command} --cache-dir={at}") for at in (spread, alone))
        many, one = race(*works, rounds=15)
        yield ratio(f"a cached `{command}`: in {MACHINES} databases / in one", many, one)
    many, one = race(partial(_query, spread), partial(_query, alone), rounds=3)
    yield ratio(f"`query`, {REQUESTS:,} cached cases: in {MACHINES} databases / in one", many, one)


def gone_machines(bench: Bench) -> Iterator[Row]:
    """Each of 1,000 host names saves one case on a shared mount, as containers would, and goes."""
    server = bench.new_folder()
    alone = bench.new_folder()
    with _mounted(bench, server) as mount:
        if not mount:
            return
        for host in range(GONE_MACHINES):
            solve = f"-m parallel_solver solve {_case(host)} --engine blocks --quiet".split()
            as_host = ["unshare", "--uts", "sh", "-c", f'hostname host{host} && exec "$@"', "sh"]
            command = [*as_host, sys.executable, *solve, f"--cache-dir={mount}"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    Cache(server).export(bench.folder / "gone.txt")
    Cache(alone).import_files(bench.folder / "gone.txt")
    cached = f"solve {_case(GONE_MACHINES - 1)} --cached-only"
    works = (partial(bench.command, f"{cached} --cache-dir={at}") for at in (server, alone))
    many, one = race(*works, rounds=15)
    left = len(Cache(server).info()["databases"])
    yield ratio(f"a cached `solve`: in {left} databases left by machines / in one", many, one)


def _case(host: int) -> str:
    return f"{16 + host // 100} {35 + host % 100}"


def large_writer(bench: Bench) -> Iterator[Row]:
    """A look-up in another machine's database of over 100 MB: at rest, killed, and busy."""
    caches = [bench.new_folder() for _ in range(3)]
    bench.command(f"{SWEEP} --cache-dir={caches[0]}")
    folder = (caches[0] / "states-v1").rename(caches[0] / "states-v1@other")
    with closing(sqlite3.connect(folder / "cache.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = truncate")
        database.execute("UPDATE Cache SET tag = zeroblob(40000)")
    _, killed, busy = (cache / folder.name / "cache.db" for cache in caches)
    for file in killed, busy:
        shutil.copytree(folder, file.parent)
    subprocess.run([sys.executable, "-c", KILLED_WRITER, killed], check=True)
    with subprocess.Popen([sys.executable, "-c", BUSY_WRITER, busy]) as writer:
        try:
            solve = "solve 28 300 --cached-only --cache-dir="
            plain, *beside = race(*(partial(bench.command, f"{solve}{at}") for at in caches))
        finally:
            writer.kill()
    size = format_bytes(busy.stat().st_size)
    for kind, timed in zip(("killed", "busy"), beside, strict=True):
        yield ratio(f"a cached `solve` in {size}: beside a {kind} writer / none", timed, plain)


@contextmanager
def _mounted(bench: Bench, server: Path) -> Iterator[Path | None]:
    """A FUSE mount, which the solver takes for a shared disk, if there can be one."""
    mount = bench.new_folder()
    if not shutil.which("bindfs") or subprocess.call(["bindfs", server, mount]):
        yield None
        return
    try:
        yield mount
    finally:
        subprocess.run(["umount", mount], check=True)


def _query(cache: Path) -> None:
    requests = "".join(f"28 {150 + at % 200}\n" for at in range(REQUESTS))
    command = [sys.executable, "-m", "parallel_solver", "query", "--cached-only"]
    subprocess.run(
        [*command, f"--cache-dir={cache}"],
        input=requests,
        text=True,
        check=True,
        capture_output=True,
    )
