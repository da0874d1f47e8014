"""A cache that machines share. Timing a shared mount needs bindfs, and the right to mount."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import Bench, Row, race, ratio

MACHINES = 100
REQUESTS = 2000
SWEEP = "sweep --n 1-28"


def shared_mount(bench: Bench) -> Iterator[Row]:
    """A first sweep on a FUSE mount, which the solver takes for a shared disk."""
    mount = bench.new_folder()
    if not shutil.which("bindfs") or subprocess.call(["bindfs", bench.new_folder(), mount]):
        return

    def sweep_on_the_mount() -> None:
        bench.command(f"{SWEEP} --cache-dir={mount / bench.new_folder().name}")

    try:
        shared, local = race(
            sweep_on_the_mount, lambda: bench.command(f"{SWEEP} {bench.new_cache()}"), rounds=9
        )
    finally:
        subprocess.run(["umount", mount], check=True)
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
