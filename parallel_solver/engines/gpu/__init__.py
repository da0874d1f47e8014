"""The engine for long games on a GPU: one pass of an OpenCL kernel over every position.

This file plans a pass and reads its result. cells.py says what a pass is, and cells.cl is the
kernel. driver.py and trial.py run only in the device's own process, which parallel/device.py owns.
"""

from parallel_solver.engines import costs
from parallel_solver.engines.engine import Check, Memo, MemoBuffer, Place, Plan, Resources
from parallel_solver.engines.gpu.cells import FEWEST_NUMBERS, KEPT_CELL_BYTES, MOST_NUMBERS, Pass
from parallel_solver.engines.masks import LeftMasks
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes


class Gpu:
    """The engine `gpu`. Its memo is the cells that the pass has kept."""

    name = "gpu"
    automatic = True
    predictable = True

    def applies(self, position: Position) -> bool:
        return not position.rule.reuses and len(position.numbers) >= FEWEST_NUMBERS

    def plan(self, position: Position, resources: Resources) -> Plan[Pass]:
        if len(position.numbers) > MOST_NUMBERS:
            raise LimitError(f"gpu takes at most {MOST_NUMBERS} numbers")
        if not (device := resources.device()):
            raise LimitError("no device is running")
        wanted = Pass(position.numbers, position.ending())
        ring = wanted.ring.size
        needs = f"gpu would need about {format_bytes(ring)} of memory"
        if ring > device.memory:
            raise LimitError(f"{needs}, and {device.name} offers {format_bytes(device.memory)}")
        borrowed = ring if device.shares_memory else 0
        if (room := resources.allowance(borrowed)) < borrowed:
            raise LimitError(f"{needs}, and the budget leaves {format_bytes(room)}")
        seconds = costs.PER_PASS + wanted.work * device.seconds_per_work
        return self.plan_to_read(position, wanted)._replace(seconds=seconds, device_size=borrowed)

    def plan_to_read(self, position: Position, done: Pass) -> Plan[Pass]:
        """The plan for a position that a finished pass answers."""
        size = done.kept_starts[-1] * KEPT_CELL_BYTES
        return Plan(self, position, done, 0, size, place=Place.DEVICE)

    def open(self, plan: Plan[Pass], memory: MemoBuffer) -> Memo:
        return _KeptCells(plan, memory.view)


def is_in_reach(position: Position) -> bool:
    """Whether a device with enough memory could solve the position."""
    return Gpu().applies(position) and len(position.numbers) <= MOST_NUMBERS


class _KeptCells(Memo):
    def __init__(self, plan: Plan[Pass], kept: memoryview) -> None:
        self._pass = plan.layout
        self._kept = kept
        self._masks = LeftMasks(plan.position.numbers)

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        loses = self.recall(position, move)
        assert loses is not None
        return loses

    def recall(self, position: Position, move: int) -> bool | None:
        return self._pass.is_lost(self._kept, self._masks.after(position, move))
