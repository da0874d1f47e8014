"""The C kernels against the Python kernel, bit for bit, and their checks at the boundary."""

import mmap
import os
import random

import pytest

from parallel_solver import InputError, kernel_name
from parallel_solver.engines.kernels import available, python
from parallel_solver.game.position import Ending
from tests.support import FAST, KERNELS

NATIVE = [name for name in KERNELS if name != "python"]


@pytest.mark.skipif(not os.environ.get("CI"), reason="only CI insists on a compiler")
def test_the_c_kernel_is_built():
    assert FAST


@pytest.mark.parametrize("name", KERNELS)
def test_the_switch_forces_each_kernel(name, monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", name)
    assert kernel_name() == name
    monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", "sse1")
    with pytest.raises(InputError, match="'sse1', but this machine runs"):
        kernel_name()


@pytest.mark.parametrize("count", [1, 5, 9, *range(10, 23)])
@pytest.mark.parametrize("name", NATIVE)
def test_blocks_match_the_python_kernel(name, count):
    """Every second pool is streamed, through a scratch block that is full of ones."""
    chance = random.Random(count)
    for least, largest in (1, 3), (1, 40), (1, 10**9), (10**9 - 50, 10**9):
        numbers = tuple(sorted(chance.randint(least, largest) for _ in range(count)))
        endings = []
        for _ in range(3):
            spare = chance.randint(-1, sum(numbers) * 2 // 3)
            horizon = chance.choice([-1, chance.randint(0, count // 2)])
            endings.append(
                Ending(spare, chance.random() < 0.5, horizon, chance.choice([-1, spare + 1]))
            )
        places = chance.sample(range(1 << count), min(1 << count, 256))
        found = []
        for kernel in available()[name], python:
            shape, table = (
                kernel.shape(name, numbers),
                memoryview(mmap.mmap(-1, 3 * kernel.block_bytes(count))),
            )
            found.append([])
            scratch = bytearray(b"\xff") * kernel.block_bytes(count) * (largest == 40 or least > 1)
            for slot, ending in enumerate(endings):
                kernel.solve_block(shape, ending, table, slot, list(range(slot)), scratch)
                bits = memoryview(bytearray(max(2**count // 8, 256)))
                kernel.unpack(shape, table, slot, bits)
                every = int.from_bytes(bits, "little") & (1 << 2**count) - 1
                assert all(
                    kernel.is_lost(shape, table, slot, p) == bits[p // 8] >> p % 8 & 1
                    for p in places
                )
                found[-1].append(every)
        assert found[0] == found[1]


@pytest.mark.parametrize("name", KERNELS)
def test_a_block_is_claimed_once(name):
    kernel, states = available()[name], memoryview(bytearray(2))
    assert [kernel.claim(states, 1), kernel.claim(states, 1)] == [True, False]
    assert [kernel.finish(states, 0), kernel.finish(states, 1)] == [False, True]
    assert list(states) == [python.FREE, python.DONE]


@pytest.mark.parametrize("name", NATIVE[:1])
def test_the_boundary_refuses_what_would_overrun(name):
    kernel, ending = available()[name], Ending(0, True)
    shape, table = kernel.shape(name, (1, 2, 3)), memoryview(bytearray(kernel.block_bytes(3) + 1))
    off_the_line = memoryview(mmap.mmap(-1, 4096))[8:]
    for cause, call in [
        ("slot outside", lambda: kernel.solve_block(shape, ending, table, 1, [])),
        ("slot outside", lambda: kernel.solve_block(shape, ending, table, 0, [-1])),
        ("too many children", lambda: kernel.solve_block(shape, ending, table, 0, [0] * 65)),
        ("misaligned", lambda: kernel.solve_block(shape, ending, table[1:], 0, [])),
        ("slot outside", lambda: kernel.solve_block(shape, ending, table, 0, [], bytearray(8))),
        ("for streaming", lambda: kernel.solve_block(shape, ending, off_the_line, 0, [], table)),
        ("ending out of", lambda: kernel.solve_block(shape, Ending(-(2**63), True), table, 0, [])),
        ("position outside", lambda: kernel.is_lost(shape, table, 0, 8)),
        ("too many numbers", lambda: kernel.shape(name, (1,) * 27)),
        ("ascending", lambda: kernel.shape(name, (2, 1))),
        ("no such kernel", lambda: kernel.shape("other", (1,))),
        ("no such state", lambda: kernel.claim(table, len(table))),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("size", [8, 64, 1 << 14])
@pytest.mark.parametrize("name", NATIVE[:1])
def test_lengths_are_marked_as_by_the_python_kernel(name, size):
    chance, native = random.Random(size), available()[name]
    planes, lost = chance.randbytes(3 * size), memoryview(bytearray(chance.randbytes(size)))
    arguments = lost, chance.getrandbits(20), chance.getrandbits(20), 0b101
    ours, theirs = memoryview(bytearray(planes)), memoryview(bytearray(planes))
    native.mark_length(ours, *arguments)
    python.mark_length(theirs, *arguments)
    assert ours == theirs != planes
    with pytest.raises(ValueError, match="not the size of a block's planes"):
        native.mark_length(ours[:-1], *arguments)
