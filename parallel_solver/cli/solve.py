"""`solve`: one position."""

import sys
from typing import Any

import click

from parallel_solver import Outcome, Pool, RuleName, parse_whole
from parallel_solver.cli import common
from parallel_solver.game.values import parse_moves


@click.command(
    "solve",
    epilog=common.examples(
        "parallel-solver solve 18 79",
        "parallel-solver solve 10 40 --used 3,7 --all-moves --length",
    ),
)
@click.argument("pool")
@click.argument("total")
@common.used_option
@common.all_moves_option
@common.length_option
@common.explain_option
@common.rule_option
@common.json_option
@common.cached_only_option
@common.solving_options
def command(
    pool: str,
    total: str,
    used: tuple[str, ...],
    all_moves: bool,
    length: bool,
    explain: bool,
    rule: RuleName,
    as_json: bool,
    **options: Any,
) -> int:
    """Say who wins one position, and how.

    POOL is n, for the numbers 1 to n, or a list such as 2,3,5,7 or 10-20 or 1-6x4. TOTAL
    is the sum that ends the game.
    """
    numbers = Pool.parse(pool)
    goal = parse_whole(total, "total", 0)
    with common.open_solver(**options) as solver:
        result = solver.solve(
            numbers,
            goal,
            parse_moves(used),
            all_moves=all_moves,
            rule=rule,
            length=length,
            explain=explain,
        )
        if as_json:
            import json  # a plain solve starts sooner without it

            print(json.dumps(result.to_dict()))
        else:
            print(result)
        sys.stdout.flush()  # closing the solver may have to wait for the cache
    return common.UNKNOWN if result.outcome is Outcome.UNKNOWN else 0
