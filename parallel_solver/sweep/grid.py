"""The questions of a sweep, in the order of their results."""

from collections.abc import Iterable, Iterator
from typing import Any

from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import flag
from parallel_solver.sweep.ranges import MAX_CASES, Numbers, as_list, too_many
from parallel_solver.sweep.shards import Shard


class Sweep:
    """The cases that `Solver.sweep` solves for the same arguments. They can be counted with
    len(), and given to `solve_many` or `forecast`.

    >>> len(Sweep(range(1, 5)))
    20
    """

    def __init__(
        self,
        ns: Any,
        totals: Any = None,
        *,
        all_moves: bool = False,
        rule: str = "reach",
        shard: tuple[int, int] | None = None,
    ) -> None:
        self._totals = None if totals is None else Numbers.of(totals, "total", 0)
        self._pools, self._rule = _pools(ns), Rule.of(rule)
        self._all_moves = flag(all_moves, "all_moves")
        self._count = self._count_all()
        self._shard = None if shard is None else Shard(shard, self._all)
        if self._shard:
            self._count = sum(1 for _ in self)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Question]:
        return iter(self._shard or self._all())

    def _all(self) -> Iterator[Question]:
        for pool in map(Pool.of, self._pools):
            for total in range(1, pool.sum + 1) if self._totals is None else self._totals:
                yield Question(pool, total, (), self._rule, self._all_moves)

    def _count_all(self) -> int:
        count = 0
        if self._totals is not None:
            count = len(self._totals) * len(self._pools)
        else:
            for pool in map(Pool.of, self._pools):
                if (count := count + pool.sum) > MAX_CASES:
                    break
        if count > MAX_CASES:
            raise too_many("this sweep has")
        return count


def _pools(ns: Any) -> Numbers | list[Pool]:
    if isinstance(ns, Pool | str):
        return [Pool.of(ns)]
    if isinstance(ns, Iterable) and not isinstance(ns, Numbers | range):
        ns = as_list(ns, "n")
        if any(isinstance(n, Iterable | Pool) for n in ns):
            return sorted(set(map(Pool.of, ns)), key=lambda pool: (pool.size, pool.sum, pool.text))
    return Numbers.of(ns, "n", 1)
