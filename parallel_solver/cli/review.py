"""`review`: a verdict on each move of a game that was played."""

import json
import sys
from typing import Any

import click

from parallel_solver import Pool, ReviewedMove, Rule, RuleName, parse_whole
from parallel_solver.cli import common
from parallel_solver.files.writers import review_record
from parallel_solver.game.values import parse_moves

VERDICTS = {
    "winning": "winning",
    "blunder": "a blunder; {better} would have won",
    "lost": "lost already; every move loses",
    "drawn": "drawn; the total is out of reach",
    "unknown": "unknown; a limit was hit",
}


@click.command(
    "review",
    epilog=common.examples(
        "parallel-solver review 10 12 1,2,4,10",
        "parallel-solver review 10 40 6,1 --used 3,7",
    ),
)
@click.argument("pool")
@click.argument("total")
@click.argument("moves", nargs=-1, required=True)
@common.used_option
@common.rule_option
@common.json_option
@common.cached_only_option
@common.solving_options
def command(
    pool: str,
    total: str,
    moves: tuple[str, ...],
    used: tuple[str, ...],
    rule: RuleName,
    as_json: bool,
    **options: Any,
) -> int:
    """Judge each move of a game, and correct each blunder.

    MOVES are those of both players in the order of play, such as 3,7,5. They follow any numbers
    in --used. --timeout is for the whole review.
    """
    numbers = Pool.parse(pool)
    goal = parse_whole(total, "total", 0)
    played = parse_moves(moves, "each move", least=None)
    before = parse_moves(used)
    with common.open_solver(**options) as solver:
        review = solver.review(
            numbers, goal, played, used=before, rule=rule, timeout=options["timeout"]
        )
        if as_json:
            print(json.dumps(review_record(review)))
        else:
            _print(review, numbers, goal, before, Rule(rule))
        sys.stdout.flush()  # closing the solver may have to wait for the cache
    verdicts = {move.verdict for move in review}
    if "illegal" in verdicts:
        return common.BAD_INPUT
    return common.UNKNOWN if "unknown" in verdicts else 0


def _print(review: list[ReviewedMove], pool: Pool, total: int, used: list[int], rule: Rule) -> None:
    reached = sum(used)
    for at, (move, verdict, better) in enumerate(review):
        player = "second" if (len(used) + at) % 2 else "first"
        line = f"{at + 1:>{len(str(len(review)))}}. The {player} player picks {move}"
        if verdict != "illegal":
            ends_in_a_win = rule.verdict(move, total - reached)
            ending = {None: "", True: " That wins the game.", False: " That loses the game."}
            reached += move
            words = VERDICTS[verdict].format(better=better)
            print(f"{line} (sum {reached}): {words}.{ending[ends_in_a_win]}")
        elif at and reached >= total:
            print(f"{line}: illegal; the game is over.")
        else:
            fault = "used up" if move in pool.numbers else "not in the pool"
            print(f"{line}: illegal; it is {fault}.")
