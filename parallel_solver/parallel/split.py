"""The split: one joblib task for each first move, all working on one shared memo."""

from collections.abc import Generator
from functools import partial

from parallel_solver.engines.choice import open_memo
from parallel_solver.engines.memo import Plan
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.parallel.shared import Handle, SharedArena, attached
from parallel_solver.parallel.watch import OutOfTimeError, StoppedError, watch
from parallel_solver.parallel.workers import Workers

Verdict = tuple[int, bool]  # a first move, and whether it wins


def split(
    workers: Workers,
    jobs: int,
    arena: SharedArena,
    plan: Plan,
    position: Position,
    moves: list[int],
    until: float,
) -> Generator[Verdict, None, None]:
    """Yield each move's verdict as it is settled. Closing the generator stops every worker."""
    arena.signal(stop=False)
    tasks = [partial(_first_move, arena.handle, plan, position, move, until) for move in moves]
    results = workers.run(tasks, jobs, partial(arena.signal, stop=True))
    failure = None
    try:
        for result in results:
            if isinstance(result, Exception):
                # Verdicts that are already on their way still count.
                failure = failure or result
                arena.signal(stop=True)
            elif result:
                yield result
    finally:
        results.close()
    if failure:
        raise failure


def _first_move(
    handle: Handle, plan: Plan, position: Position, move: int, until: float
) -> Verdict | Exception | None:
    """Solve one subgame, in a worker. A limit is returned: raising it would kill the pool."""
    try:
        with attached(handle) as mapping:
            check = watch(until, mapping.stopped)
            check()
            memo = open_memo(plan, mapping.memory(plan.size))
            left = (1 << len(position.numbers)) - 1
            return move, memo.wins(left, position.remaining, move, check)
    except StoppedError:
        return None
    except (OutOfTimeError, LimitError) as limit:
        return limit.with_traceback(None)
