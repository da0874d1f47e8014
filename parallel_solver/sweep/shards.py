"""Divides a sweep into parts of near-equal cost, in the same way on every machine."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from parallel_solver.engines import blocks
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.errors import InputError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.values import require_int, require_iterable
from parallel_solver.sweep.plan import FamilyKey, family_key

MAX_SHARDS = 1_000_000
CASE_WORK = 1 << 21  # what any case costs, counted in positions
MOST_WORK = 1 << 41  # a larger case goes to `search`, for a limited time


class Shard:
    """Part i of k. Cases that could share one memo stay together."""

    def __init__(self, shard: Any, questions: Callable[[], Iterable[Question]]) -> None:
        pair = [
            require_int(number, "shard", None)
            for number in require_iterable(shard, "shard", "a pair (i, k)")
        ]
        if len(pair) != 2 or not 1 <= pair[0] <= pair[1] <= MAX_SHARDS:
            raise InputError(
                f"a shard is part i of k, with 1 <= i <= k <= {MAX_SHARDS:,}, "
                f"not {'/'.join(map(str, pair))}"
            )
        self._part = pair[0] - 1
        self._parts = pair[1]
        self._questions = questions
        self._owners = self._deal()

    def __iter__(self) -> Iterator[Question]:
        for index, question in enumerate(self._questions()):
            memo = _memo_of(question)
            if (self._owners[memo] if memo else index % self._parts) == self._part:
                yield question

    def _deal(self) -> dict[FamilyKey, int]:
        """Give each memo, the costliest first, to the part with the least work so far.

        The work is a whole number that follows from the questions alone, so all machines agree.
        """
        work: dict[FamilyKey, int] = {}
        for question in self._questions():
            if memo := _memo_of(question):
                # The memo costs as much as its largest case.
                earlier = work.get(memo, 0)
                own = blocks.work(Position.of(question))
                work[memo] = earlier + MOST_WORK if own > MOST_WORK else max(earlier, own)
                work[memo] += CASE_WORK
        loads = [(0, part) for part in range(self._parts)]
        owners = {}
        for memo in sorted(work, key=lambda memo: (-work[memo], memo)):
            load, owners[memo] = loads[0]
            heapq.heapreplace(loads, (load + work[memo], owners[memo]))
        return owners


def _memo_of(question: Question) -> FamilyKey | None:
    """None for a case that shares no memo. Those are dealt out in turn."""
    if question.pool.size > blocks.MAX_NUMBERS or question.rule.reuses or closed_form(question):
        return None
    return family_key(question.game)
