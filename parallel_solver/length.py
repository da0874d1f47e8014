"""How long a game lasts when the winner hurries and the loser holds out.

"Can the winner finish within k moves?" is a game too: the same one, with a deadline. So a
length is found by bisecting on k, and each step takes the ordinary path through the cache, the
engines and the workers.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from parallel_solver.game.position import Deadline, Moves, Position
from parallel_solver.game.result import Answer, MoveLength, Outcome

Solve = Callable[[Position], Moves]  # gives the verdict of every move


def with_length(answer: Answer, position: Position, all_moves: bool, solve: Solve) -> Answer:
    """Add the length and a best line to an answer, and with `all_moves` each move's length."""
    solve = cache(solve)
    wins = answer.outcome is Outcome.WIN
    plies = _least(position, wins, solve, lambda moves: bool(moves.wins) == wins)
    table = None
    if all_moves:
        moves = sorted(position.moves)
        table = tuple(_move_length(position, move, move in answer.wins, solve) for move in moves)
    line = _best_line(position, wins, plies, solve)
    return answer._replace(plies=plies, best_line=line, move_lengths=table)


def _possible(position: Position, mover_wins: bool) -> list[int]:
    """The lengths at which the winner could win, ascending."""
    remaining, rule = position.remaining, position.rule
    shortest = bisect_left(list(accumulate(reversed(position.numbers))), remaining) + 1
    longest = bisect_left(list(accumulate(position.numbers)), remaining) + 1
    return [
        plies
        for plies in range(shortest, longest + 1)
        if (mover_wins == (plies % 2 == 1)) in (rule.hit_wins, rule.pass_wins)
    ]


def _within(position: Position, plies: int, mover_wins: bool, solve: Solve) -> Moves:
    return solve(position._replace(deadline=Deadline(plies, mover_wins)))


def _least(
    position: Position, mover_wins: bool, solve: Solve, in_time: Callable[[Moves], bool]
) -> int:
    """The first deadline that the winner meets. The last is no constraint, so needs no solve."""
    lengths = _possible(position, mover_wins)

    def met(plies: int) -> bool:
        return in_time(_within(position, plies, mover_wins, solve))

    return lengths[bisect_left(lengths, True, hi=len(lengths) - 1, key=met)]


def _move_length(position: Position, move: int, wins: bool, solve: Solve) -> MoveLength:
    plies = _least(position, wins, solve, lambda moves: (move in moves.wins) == wins)
    return MoveLength(move, Outcome.of(wins), plies)


def _best_line(position: Position, wins: bool, plies: int, solve: Solve) -> tuple[int, ...]:
    """The winner picks a move that meets the deadline, the loser one that outlasts the next
    shorter one. The pool shrinks with each move, so the line costs about two solves."""
    line = []
    for left in range(plies, 0, -1):
        deadlines = [left] if wins else [k for k in _possible(position, wins) if k < left]
        best = _within(position, deadlines[-1], wins, solve).wins if deadlines else position.moves
        line.append(min(best))
        position, wins = position.after(line[-1]), not wins
    return tuple(line)
