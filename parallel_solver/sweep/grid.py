"""The questions of a sweep: a grid of rules, pools and totals, in the order of their results."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.game.pool import Pool, PoolsLike, TotalsLike
from parallel_solver.game.question import Game, Question
from parallel_solver.game.rule import Rule, RuleName
from parallel_solver.game.values import flag, is_collection, quoted, require_int
from parallel_solver.sweep.ranges import MAX_CASES, Numbers, as_list, too_many
from parallel_solver.sweep.shards import Shard
from parallel_solver.sweep.totals import positive

MAX_POOLS = 100_000  # if they are listed one by one, or if each has totals of its own


class Sweep:
    """The cases that `Solver.sweep` solves for the same arguments. They can be counted with
    len(), and given to `solve_many` or `forecast`.

    >>> len(Sweep(range(1, 5)))
    20
    >>> len(Sweep([4, "1-3x2"], lambda pool: pool.sum, rule=["reach", "exact"]))
    4
    """

    def __init__(
        self,
        ns: PoolsLike,
        totals: TotalsLike | None = None,
        *,
        all_moves: bool = False,
        rule: RuleName | Iterable[RuleName] = "reach",
        shard: tuple[int, int] | None = None,
        length: bool = False,
    ) -> None:
        self._pools = _pools(ns)
        self._rules = _rules(rule)
        self._wanted = flag(all_moves, "all_moves"), flag(length, "length")
        self._totals_of, per_rule = _totals(totals, self._pools)
        self._count = per_rule * len(self._rules)
        if self._count > MAX_CASES:
            raise too_many("this sweep has")
        self._shard = None if shard is None else Shard(shard, self._all)
        if self._shard:
            self._count = sum(1 for _ in self)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Question]:
        return iter(self._shard or self._all())

    def _all(self) -> Iterator[Question]:
        all_moves, length = self._wanted
        for rule in self._rules:
            for pool in map(Pool.of, self._pools):
                for total in self._totals_of(pool):
                    yield Question(Game(pool, rule, total), (), all_moves, length)


def _pools(ns: Any) -> Numbers | list[Pool]:
    if isinstance(ns, str):
        _refuse_range_of_n(ns)
    if isinstance(ns, Pool | str):
        return [Pool.of(ns)]
    if is_collection(ns) and not isinstance(ns, Numbers | range):
        ns = as_list(ns, "n")
        if any(isinstance(n, Iterable | Pool) for n in ns):
            _check_pools(len(ns), "not all of them are 1..n")
            return sorted(set(map(Pool.of, ns)), key=lambda pool: (pool.size, pool.sum, pool.text))
    return Numbers.of(ns, "n", 1)


def _refuse_range_of_n(text: str) -> None:
    """`--n` reads text such as 1-28 as many pools, whereas as a pool it is only one."""
    if not text.strip().isdigit():
        try:
            Numbers.parse(text, "n", 1)
        except InputError:
            return
        raise InputError(
            f"{quoted(text)} could be one pool or several n; "
            f"write [{quoted(text)}] for the pool, or give the n as a range or a list"
        )


def _rules(rule: Any) -> list[Rule]:
    names = rule if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule]
    return list(dict.fromkeys(map(Rule.of, names)))


def _totals(
    totals: Any, pools: Numbers | list[Pool]
) -> tuple[Callable[[Pool], Iterable[int]], int]:
    """A function from a pool to its totals, and how many totals all the pools have together."""
    if totals is not None and not callable(totals):
        same = Numbers.of(totals, "total", 0)
        return lambda pool: same, len(same) * len(pools)
    if totals is not None:
        _check_pools(len(pools), "the totals depend on the pool")
    # The user's function is called once for each pool, as it may be slow or random.
    own = {}
    count = 0
    for pool in map(Pool.of, pools):
        own[pool] = _own_totals(range(1, pool.sum + 1) if totals is None else totals(pool))
        if (count := count + len(own[pool])) > MAX_CASES:
            break
    return own.__getitem__, count


def _own_totals(found: Any) -> Numbers:
    """What a function gave for one pool. Totals below 1 are left out."""
    if isinstance(found, Numbers | range):
        return Numbers.of(positive(found) if isinstance(found, range) else found, "total", 0)
    listed = as_list(found, "totals") if is_collection(found) else [found]
    return Numbers.of(
        [total for total in listed if require_int(total, "total", None) > 0], "total", 1
    )


def _check_pools(count: int, condition: str) -> None:
    if count > MAX_POOLS:
        raise InputError(f"the limit is {MAX_POOLS:,} pools if {condition}, and there are more")
