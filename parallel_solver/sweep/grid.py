"""The questions of a sweep or of a list of cases, in the order of their results."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import takewhile
from typing import Any, Self

from parallel_solver.engines import closed_forms
from parallel_solver.engines.blocks import sizing
from parallel_solver.errors import InputError
from parallel_solver.game.pool import MAX_NUMBERS, Pool
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question, Rule, ask
from parallel_solver.game.values import items, shown, whole
from parallel_solver.sweep.ranges import MAX_CASES, Numbers, loose, too_many

MAX_SHARDS = 1_000_000
CASE_WORK = 1 << 21  # what any case costs, counted in positions
MOST_WORK = 1 << 41  # a larger case goes to `search`, for a limited time

Shard = tuple[int, int]


class Sweep:
    """Every total for every pool, or one shard of that."""

    def __init__(
        self,
        pools: Numbers | list[Pool],
        totals: Numbers | None,
        rule: Rule,
        all_moves: bool,
        shard: Shard | None = None,
    ) -> None:
        self._pools, self._totals, self._rule, self._all_moves = pools, totals, rule, all_moves
        self.count = self._count()
        self._shard = shard
        if shard:
            self._owners = self._deal(shard[1])
            self.count = sum(1 for _ in self)

    @classmethod
    def of(cls, ns: Any, totals: Any, rule: Any, all_moves: bool, shard: Any) -> Self:
        """Validate a user's arguments."""
        totals = None if totals is None else Numbers.of(totals, "total", 0)
        return cls(_pools(ns), totals, Rule.of(rule), all_moves, _shard(shard))

    def __iter__(self) -> Iterator[Question]:
        questions = (q for pool in self._each_pool() for q in self._questions(pool))
        if not self._shard:
            return questions
        part, parts = self._shard
        return (q for at, q in enumerate(questions) if self._owner(q, at % parts) == part - 1)

    def _each_pool(self) -> Iterator[Pool]:
        return map(Pool.of, self._pools)

    def _questions(self, pool: Pool) -> Iterator[Question]:
        totals = range(1, pool.sum + 1) if self._totals is None else self._totals
        return (Question(pool, total, (), self._rule, self._all_moves) for total in totals)

    def _count(self) -> int:
        count = 0
        if self._totals is not None:
            pools = self._pools
            count = self._totals.count * (pools.count if isinstance(pools, Numbers) else len(pools))
        else:
            for pool in self._each_pool():
                if (count := count + pool.sum) > MAX_CASES:
                    break
        if count > MAX_CASES:
            raise too_many("this sweep has")
        return count

    def _deal(self, parts: int) -> dict[tuple[str, int], int]:
        """Give each table, the costliest first, to the shard with the least work so far.

        Only whole numbers that follow from the questions go in, so every machine agrees.
        """
        work: dict[tuple[str, int], int] = {}
        for pool in takewhile(lambda pool: pool.size <= MAX_NUMBERS, self._each_pool()):
            for question in filter(_needs_engine, self._questions(pool)):
                # Pools ascend, and each adds as much to the shared table as it had before.
                table, own = _table_of(question), sizing.work(Position.of(question))
                earlier = work.get(table, 0)
                work[table] = earlier + MOST_WORK if own > MOST_WORK else max(earlier, own)
                work[table] += CASE_WORK
        loads = [(0, part) for part in range(parts)]
        owners = {}
        for table in sorted(work, key=lambda table: (-work[table], table)):
            load, owners[table] = loads[0]
            heapq.heapreplace(loads, (load + work[table], owners[table]))
        return owners

    def _owner(self, question: Question, in_turn: int) -> int:
        return self._owners[_table_of(question)] if _needs_engine(question) else in_turn


def _needs_engine(question: Question) -> bool:
    if question.pool.size > MAX_NUMBERS or question.rule.reuses:
        return False
    return not (closed_forms.draw(question) or closed_forms.proven(question))


def _table_of(question: Question) -> tuple[str, int]:
    pool = question.pool
    return "" if pool.standard else pool.text, pool.sum - question.total


def _pools(ns: Any) -> Numbers | list[Pool]:
    if isinstance(ns, Pool):
        return [ns]
    if isinstance(ns, Iterable) and not isinstance(ns, Numbers | range | str):
        ns = loose(ns, "n")
        if any(isinstance(n, Iterable | Pool) for n in ns):
            return sorted(set(map(Pool.of, ns)), key=lambda pool: (pool.size, pool.sum, pool.text))
    return Numbers.of(ns, "n", 1)


def _shard(shard: Any) -> Shard | None:
    if shard is None:
        return None
    pair = [whole(number, "shard", None) for number in items(shard, "shard", "a pair (i, k)")]
    if len(pair) != 2 or not 1 <= pair[0] <= pair[1] <= MAX_SHARDS:
        raise InputError(
            f"a shard is part i of k, with 1 <= i <= k <= {MAX_SHARDS:,}, "
            f"not {'/'.join(map(str, pair))}"
        )
    return pair[0], pair[1]


def questions_of(cases: Any, rule: Any, all_moves: bool) -> tuple[Iterator[Question], int | None]:
    """Validate a user's cases as they are needed. Also gives their number, if it is known."""
    default = Rule.of(rule)

    def question(at: int, case: Any) -> Question:
        try:
            if isinstance(case, Mapping) and {"n", "total"} <= set(case):
                case = case["n"], case["total"], case.get("used", ()), case.get("rule", default)
            parts = tuple(items(case, "a case", "(n, total), with optional used and rule"))
            if not 2 <= len(parts) <= 4:
                raise InputError(f"expected (n, total[, used[, rule]]), not {shown(case)}")
            pool, total, used, rule = parts + ((), default)[len(parts) - 2 :]
            return ask(pool, total, used, rule, all_moves)
        except InputError as error:
            raise InputError(f"cases[{at}]: {error}") from None

    listed = items(cases, "cases", "a collection of (n, total) pairs")
    count = len(cases) if isinstance(cases, Sized) else None
    return (question(at, case) for at, case in enumerate(listed)), count
