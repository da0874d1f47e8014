"""Drives cells.cl through PyOpenCL. Only the device's own process imports this."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files
from math import comb
from typing import Any, Literal

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from parallel_solver.engines.gpu.cells import KEPT_CELL_BYTES, LOW, Pass, largest_n
from parallel_solver.engines.gpu.choice import DeviceInfo
from parallel_solver.game.position import Ending

PLANES = 6  # the ring's buffers. It has several, as a driver may refuse one that is very large
PLANE_CELL_BYTES = 16
STRIDE = 36  # of the table of binomial coefficients
GROUP = 128  # work items
USABLE_SHARE = 0.95  # of a device's memory; OpenCL cannot tell how much of it is free
FIRST_LAUNCH_CELLS = 1 << 16  # until the device's speed is known

Report = Callable[[float], None]  # is told the share that is done, and raises to end the pass


def find_devices() -> dict[DeviceInfo, Any]:
    """Every device of every driver, with its object in PyOpenCL."""
    found = []
    with suppress(cl.Error):  # there is no driver
        for platform in cl.get_platforms():
            with suppress(cl.Error):  # this driver has no device
                found += platform.get_devices()
    return {_describe(number, device): device for number, device in enumerate(found)}


def _describe(number: int, device: Any) -> DeviceInfo:
    kind: Literal["GPU", "CPU", "other"] = "other"
    if device.type & cl.device_type.GPU:
        kind = "GPU"
    elif device.type & cl.device_type.CPU:
        kind = "CPU"
    memory = min(int(device.global_mem_size * USABLE_SHARE), PLANES * device.max_mem_alloc_size)
    return DeviceInfo(number, device.name.strip(), kind, memory, largest_n(memory))


class Driver:
    """One device, with the kernel built for it. It keeps its ring from pass to pass."""

    def __init__(self, device: Any) -> None:
        self.shares_memory = bool(device.host_unified_memory)
        self.launch_cells = FIRST_LAUNCH_CELLS  # the most cells in one launch
        self._context = cl.Context([device])
        self._queue = cl.CommandQueue(self._context)
        source = files(__package__).joinpath("cells.cl").read_text("utf-8")
        self._kernel = cl.Kernel(cl.Program(self._context, source).build(), "solve_cells")
        most = self._kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device)
        self._group = min(GROUP, most)
        binomials = [[comb(a, b) % 2**32 for b in range(STRIDE)] for a in range(STRIDE)]
        self._binomials = self._upload(np.array(binomials, np.uint32))
        self._planes: list[Any] = []
        self._slots = 0

    def solve(self, wanted: Pass, report: Report) -> bytes:
        """Make a pass, and return its kept cells. Those that are dead stay zero."""
        self._grow_ring(wanted.ring.slots)
        kept = np.zeros(wanted.kept_starts[-1] * KEPT_CELL_BYTES, np.uint8)
        kept_on_device = self._upload(kept)
        sums, patterns = _patterns(wanted.numbers[:LOW], wanted.ending)
        arguments = [  # the kernel does not keep its arguments alive, so this list does
            *self._planes,
            kept_on_device,
            self._upload(np.array(wanted.numbers, np.int64)),
            self._binomials,
            self._upload(sums),
            self._upload(patterns),
            np.array(wanted.ending, np.int64).tobytes(),
            np.int32(len(sums)),
            np.int32(wanted.high),
        ]
        for place, argument in enumerate(arguments):
            self._kernel.set_arg(place, argument)
        try:
            self._launch_all(wanted, len(arguments), report)
        finally:
            self._queue.finish()
        cl.enqueue_copy(self._queue, kept, kept_on_device)
        return kept.tobytes()

    def free_ring(self) -> None:
        """Give the ring's memory back."""
        while self._planes:
            self._planes.pop().release()
        self._slots = 0

    def _launch_all(self, wanted: Pass, place: int, report: Report) -> None:
        """Keep the device busy, with so little in its queue that a pass can end at any moment.

        `place` is that of the kernel's last argument.
        """
        cells = wanted.cells
        launched = reported = 0
        earlier = None  # a launch that is under way, and that `reported` counts up to
        for count, launch in _launches(wanted, self.launch_cells):
            self._kernel.set_arg(place, launch)
            items = count + -count % self._group
            event = cl.enqueue_nd_range_kernel(self._queue, self._kernel, (items,), (self._group,))
            launched += count
            if launched - reported >= self.launch_cells:
                self._queue.flush()
                if earlier:
                    earlier.wait()
                    report(reported / cells)
                earlier = event
                reported = launched

    def _grow_ring(self, slots: int) -> None:
        if slots > self._slots:
            self.free_ring()
            for _ in range(PLANES):
                plane = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, slots * PLANE_CELL_BYTES)
                self._planes.append(plane)
            self._slots = slots

    def _upload(self, array: NDArray[Any]) -> Any:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=array)


def _launches(wanted: Pass, most_cells: int) -> Iterator[tuple[int, bytes]]:
    """For each launch of a pass, its number of cells, and its `Launch` as cells.cl defines it."""
    slots, lead = wanted.ring
    step = min(lead, most_cells)
    base = slots - 1
    for level in wanted.levels:
        cells = comb(wanted.high, level)
        child_base = base
        base = (base + cells) % slots
        kept_start, kept_end = wanted.kept_starts[level : level + 2]
        for top_rank in range(cells - 1, -1, -step):
            count = min(step, top_rank + 1)
            fields = level, top_rank, count, slots, base, child_base, kept_start, kept_end
            yield count, np.array(fields, np.uint32).tobytes()


def _patterns(low: tuple[int, ...], ending: Ending) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct sums of the low numbers, and the sets of positions that cells.cl lists."""
    left = np.arange(1 << LOW)[:, None] >> np.arange(LOW) & 1
    values = left * np.array(low, np.int64)
    totals = values.sum(axis=1)
    counts = left.sum(axis=1)
    sums = np.unique(totals)
    lightest = totals <= np.append(-1, sums)[:, None]
    fewer = counts < np.arange(LOW + 2)[:, None]
    level_0 = list(
        map(ending.is_won, totals.tolist(), counts.tolist(), values.max(axis=1).tolist())
    )
    return sums, np.packbits(np.vstack([lightest, fewer, level_0]), axis=1, bitorder="little")
