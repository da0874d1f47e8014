"""The C kernels on processors that this machine is not, under qemu-user."""

import os
import platform
import random
import shutil
import subprocess
import zlib
from functools import cache
from pathlib import Path

import pytest

from parallel_solver.engines.kernels import python
from parallel_solver.game.position import Ending, Position
from parallel_solver.game.question import make_question
from tests.support import ROOT, known, needs_unix

SOURCES = ROOT / "parallel_solver/engines/kernels"


def games():
    """(numbers, ending, the known winning moves if there are any)."""
    for (n, total), (_, wins) in list(known().items())[::9]:
        if n < total and n <= 22:
            at = Position.of(make_question(n, total))
            yield at.numbers, at.ending(), wins
    chance = random.Random(0)
    for count in [*range(1, 22)] * 2:
        numbers = tuple(sorted(chance.choices(range(1, chance.choice([9, 10**9])), k=count)))
        spare = chance.randrange(sum(numbers)) // 2
        ending = Ending(spare, chance.random() < 0.5, chance.randint(-1, count // 2), spare + 1)
        yield numbers, ending, None


@cache
def expected(numbers, ending, wins):
    """What the driver should print for a block kernel, according to the Python kernel."""
    table = memoryview(bytearray(python.block_bytes(len(numbers))))
    python.solve_block(numbers, ending, table, 0, [])
    children = [((1 << len(numbers)) - 1) ^ 1 << move for move in range(len(numbers))]
    lost = [python.is_lost(numbers, table, 0, child) for child in children]
    assert wins is None or lost == [move in wins for move in numbers]
    digits = "".join(str(int(child)) for child in lost)
    return f"{digits}:{zlib.adler32(table[: 2 ** len(numbers) // 8])}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "processor", "kernels"),
    [
        ("aarch64", "cortex-a53", {"neon", "portable"}),
        ("x86_64", "Haswell", {"avx2", "portable"}),
        ("x86_64", "Nehalem", {"portable"}),
    ],
)
@needs_unix
def test_kernels_are_chosen_at_run_time_and_agree(architecture, processor, kernels, tmp_path):
    compiler = "gcc" if architecture == platform.machine() else f"{architecture}-linux-gnu-gcc"
    emulator = f"qemu-{architecture}"
    if not os.environ.get("CI") and not (shutil.which(compiler) and shutil.which(emulator)):
        pytest.skip(f"needs {compiler} and {emulator}")
    sources = [*Path(__file__).parent.glob("*.c"), *SOURCES.glob("*.c")]
    sources = [source for source in sources if "boundary.h" not in source.read_text()]  # no Python
    flags = ["-std=gnu11", "-O3", "-Wno-psabi", "-Wall", "-Werror", "-static", f"-I{SOURCES}"]
    subprocess.run([compiler, *flags, *sources, "-o", tmp_path / "driver"], check=True)

    cases = list(games())
    lines = [" ".join(str(int(v)) for v in (len(ns), *ending, *ns)) for ns, ending, _ in cases]
    command = [emulator, "-cpu", processor, tmp_path / "driver"]
    done = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=True
    )
    for line, case in zip(done.stdout.splitlines(), cases, strict=True):
        found = dict(part.split("=") for part in line.split())
        assert expected(*case).startswith(found.pop("search", ""))
        assert found == dict.fromkeys([*kernels, "wide"], expected(*case))
