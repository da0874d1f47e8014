"""The engine gpu, on the device that `parallel-solver devices` says would be used."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from bench.harness import Bench, Row, agree, race, ratio
from bench.scaling import hard_total
from parallel_solver import DeviceError, DeviceInfo, Pool, Solver, devices
from parallel_solver.engines.gpu.cells import RING_CELL_BYTES, Pass
from parallel_solver.engines.kernels import kernel_name
from parallel_solver.game.position import Ending

COPIED_AT_ONCE = 1 << 28  # bytes


def device_pass(bench: Bench) -> Iterator[Row]:
    """One hard case, on solvers that have started: n=40 on a GPU, and otherwise n=32."""
    if not (info := _chosen()):
        return
    n = min(40 if info.kind == "GPU" else 32, info.largest_n)
    total = hard_total(n)
    cells = Pass(tuple(range(1, n + 1)), Ending(Pool(n).sum - total, True)).cells
    with (
        Solver(cache=False, engine="gpu") as gpu,
        Solver(cache=False, engine="blocks", n_jobs=-1) as blocks,
    ):
        on_device, on_cores, copy = race(
            lambda: gpu.solve(n, total, all_moves=True).winning_moves,
            lambda: blocks.solve(n, total, all_moves=True).winning_moves,
            _copier(info, cells * RING_CELL_BYTES),
        )
    agree(f"n={n}, total {total}", on_device.value, on_cores.value)
    case = f"n={n}, total {total}, on {info.name}"
    yield ratio(f"{case}: `blocks` on all cores / `gpu`", on_cores, on_device)
    yield ratio(f"{case}: `gpu` / one copy of the pass's bytes", on_device, copy)


def device_sweep(bench: Bench) -> Iterator[Row]:
    """A first sweep as a whole command, beside its passes on a driver that has started."""
    if not (info := _chosen()):
        return
    from parallel_solver.engines.gpu.driver import Driver, find_devices
    from parallel_solver.engines.gpu.trial import put_on_trial

    largest = min(38 if info.kind == "GPU" else 28, info.largest_n)
    driver = Driver(list(find_devices().values())[info.number])
    put_on_trial(driver, info, kernel_name())

    def passes() -> None:
        for spare in range(Pool(largest).sum):
            driver.solve(Pass(tuple(range(1, largest + 1)), Ending(spare, True)), lambda _: None)

    def command(engine: str) -> list[list[str]]:
        output = bench.command(f"{sweep} --engine {engine} {bench.new_cache()}")
        return [row[:4] for row in csv.reader(io.StringIO(output))]

    sweep = f"sweep --n 1-{largest} --all-moves"
    on_device, alone = race(partial(command, "gpu"), passes, rounds=2)
    yield ratio(f"`{sweep} --engine gpu` / its passes alone", on_device, alone)
    if info.kind != "GPU":  # the cores would take hours for a GPU's sweep
        (on_cores,) = race(partial(command, "blocks"), rounds=2)
        agree(sweep, on_device.value, on_cores.value)
        yield ratio(f"`{sweep}`: `blocks` on all cores / `gpu`", on_cores, on_device)


def _chosen() -> DeviceInfo | None:
    with suppress(DeviceError):
        return next((info for info in devices() if info.chosen), None)
    return None


def _copier(info: DeviceInfo, size: int) -> Callable[[], None]:
    """A function that copies that many bytes, from one buffer on the device to another."""
    import pyopencl as cl

    from parallel_solver.engines.gpu.driver import find_devices

    context = cl.Context([list(find_devices().values())[info.number]])
    queue = cl.CommandQueue(context)
    part = min(size, COPIED_AT_ONCE)
    source, target = (cl.Buffer(context, cl.mem_flags.READ_WRITE, part) for _ in range(2))
    cl.enqueue_copy(queue, source, b"\1" * part)

    def copy() -> None:
        for start in range(0, size, part):
            cl.enqueue_copy(queue, target, source, byte_count=min(part, size - start))
        queue.finish()

    return copy
