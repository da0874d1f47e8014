"""Races the same work in an earlier release and in ours, each run in a new process.

Both sides run in this interpreter, and differ only in the folder that they import from. An
interpreter's own start-up depends on what is installed for it, by more than the gaps measured here.
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import parallel_solver
from bench.harness import Bench, Row, Timed, agree, answer_in, medians, ratio

# The ratio that still counts as "no slower", given the noise in medians of a few runs.
NO_SLOWER = 0.95
OURS = Path(parallel_solver.__file__).parents[1]
ANSWER_FIELDS = "n", "total", "outcome", "winning_moves", "plies"

_SCRIPT = """\
import hashlib, time
from parallel_solver import *
{setup}
_started = time.perf_counter()
{timed}
_seconds = time.perf_counter() - _started
_answers = [
    [getattr(r, name) for name in {fields}] if isinstance(r, Result) else r for r in results
]
assert _answers and "unknown" not in repr(_answers)
print(_seconds, hashlib.sha256(repr(_answers).encode()).hexdigest())
"""


class Side:
    """The package in the folder `packages`, with a folder to run in and a cache of its own."""

    def __init__(
        self, folder: Path, packages: Path = OURS, env: Mapping[str, str] | None = None
    ) -> None:
        self._folder = folder
        # Variables such as PYTHONUNBUFFERED and PYTHONDONTWRITEBYTECODE would distort the times.
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        self._env |= {"PYTHONPATH": str(packages), "PARALLEL_SOLVER_CACHE": str(folder / "cache")}
        self._env |= env or {}

    def empty_cache(self) -> None:
        """Remove what earlier runs have stored."""
        shutil.rmtree(self._folder / "cache", ignore_errors=True)

    def run(self, *arguments: str) -> Timed:
        """The time for the whole process, and what it printed."""
        line = [sys.executable, *arguments]
        with open(self._folder / "output", "w+") as output:
            started = time.perf_counter()
            subprocess.run(line, check=True, stdout=output, cwd=self._folder, env=self._env)
            seconds = time.perf_counter() - started
            output.seek(0)
            return Timed(seconds, output.read())


class Snippet(NamedTuple):
    """Code that sees the library's public names. Only `timed` is timed, and it must set `results`
    to a list of Results or of plain values. `setup` runs first, to make inputs and to warm up."""

    timed: str
    setup: str = ""

    def run(self, side: Side) -> Timed:
        """The time, and a digest of the answers."""
        timed, setup = dedent(self.timed), dedent(self.setup)
        script = _SCRIPT.format(setup=setup, timed=timed, fields=ANSWER_FIELDS)
        seconds, digest = side.run("-c", script).value.split()
        return Timed(float(seconds), digest)


class Command(NamedTuple):
    """A whole command that prints CSV, or a `solve --json`."""

    arguments: str

    def run(self, side: Side) -> Timed:
        """The time, start-up included, and the answers."""
        seconds, output = side.run("-m", "parallel_solver", *self.arguments.split(), "--quiet")
        if output.startswith("{"):
            return Timed(seconds, answer_in(output))
        rows = csv.DictReader(io.StringIO(output))
        return Timed(seconds, [[row.get(name) for name in ANSWER_FIELDS] for row in rows])


def against(
    bench: Bench,
    release: str,
    name: str,
    work: Snippet | Command,
    *,
    least: float = NO_SLOWER,
    rounds: int = 7,
    warm_cache: bool = False,
    env: Mapping[str, str] | None = None,
    our_env: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """The release's median time over ours. There is no row if the release was not named.

    With `warm_cache` each side keeps the cache that its untimed run fills, and otherwise every run
    starts with an empty one. `env` sets variables for both sides, and `our_env` for ours alone,
    such as a kernel that the release does not have.
    """
    if release not in bench.releases:
        print(f"left out, as release {release} was not named: {name}", file=sys.stderr)
        return
    sides = (
        Side(bench.new_folder(), bench.releases[release], env),
        Side(bench.new_folder(), OURS, {**(env or {}), **(our_env or {})}),
    )
    old, new = on_both(sides, name, work, rounds, warm_cache)
    yield ratio(f"{name}: release {release} / ours", old, new, least=least)


def on_both(
    sides: tuple[Side, Side],
    name: str,
    work: Snippet | Command,
    rounds: int,
    warm_cache: bool = False,
) -> list[Timed]:
    """Each side's median time, after one untimed run. The answers must agree."""

    def run(side: Side) -> Timed:
        if not warm_cache:
            side.empty_cache()
        return work.run(side)

    first = [run(side) for side in sides]
    times = medians(*(partial(run, side) for side in sides), rounds=rounds)
    agree(name, *(timed.value for timed in (*first, *times)))
    return times


def packages_of(release: str, python: str) -> Path:
    """The folder in which the interpreter has that release. Raises ValueError if it has none."""
    if not shutil.which(python):
        raise ValueError(f"there is no interpreter {python}")
    script = (
        "import parallel_solver as p, sys;"
        "print(p.__version__, sys.implementation.cache_tag, p.__file__, sep='\\n')"
    )
    done = subprocess.run([python, "-I", "-c", script], capture_output=True, text=True)
    if not done.stdout.startswith(f"{release}."):
        raise ValueError(f"{python} does not have release {release} installed")
    _, tag, file = done.stdout.splitlines()
    if tag != sys.implementation.cache_tag:  # or its C kernel would not load
        raise ValueError(f"{python} is {tag}, and must be {sys.implementation.cache_tag}")
    return Path(file).parents[1]
