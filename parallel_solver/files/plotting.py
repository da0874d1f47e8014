"""Draws the map of who wins, and of the openings that do."""

from collections.abc import Sequence
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parallel_solver.errors import InputError
from parallel_solver.files.results import ResultRow
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome

MAX_CELLS = 20_000_000
MOST_OPENINGS = 64  # rows in the map of openings

# Light blue and dark brown can be told apart with any kind of colour blindness.
OUTCOMES = {
    Outcome.WIN: ("player to move wins", "#8fcdf0"),
    Outcome.LOSS: ("player to move loses", "#8c3a00"),
    Outcome.DRAW: ("draw", "#999999"),
    Outcome.UNKNOWN: ("unknown", "#f0e442"),
}
OPENINGS = {True: ("this move wins", "#0072b2"), False: ("this move does not", "#e8e8e8")}

Game = Question  # a question whose total is set to 0, which stands for one row of the map


def draw(results: list[ResultRow], file: IO[bytes], kind: str, openings_n: int | None) -> None:
    """Save the map of outcomes. If the results list all moves, add one pool's winning openings."""
    games = sorted({_game(result) for result in results}, key=_order)
    totals = sorted({result.question.total for result in results})
    with_moves = {_game(result) for result in results if result.winning_moves}
    choices = [g for g in games if g in with_moves and g.pool.size <= MOST_OPENINGS]
    choices = [game for game in choices if openings_n in (None, game.pool.size)]
    if openings_n and not choices:
        raise InputError(f"there are no results with all moves for n={openings_n}")
    heights = [_height(len(games)), *(_height(len(set(g.pool.numbers))) for g in choices[-1:])]
    figure = Figure(figsize=(13, sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _outcomes(panels[0], results, games, totals)
    if choices:
        _openings(panels[1], [r for r in results if _game(r) == choices[-1]], totals)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format=kind, dpi=130)


def _outcomes(axes: Axes, results: list[ResultRow], games: list[Game], totals: list[int]) -> None:
    cells = {(_game(result), result.question.total): result.outcome for result in results}
    rules = {game.rule for game in games}
    plain = len(rules) == 1 and all(game.pool.standard and not game.used for game in games)
    labels = [str(game.pool.size) if plain else _name(game) for game in games]
    _grid(axes, cells, games, labels, totals, OUTCOMES)
    axes.set_ylabel("n (the pool is 1 to n)" if plain else "game")
    under = f" under the rule {games[0].rule}" if len(rules) == 1 else ""
    axes.set_title(f"Can I Win: outcomes{under}", loc="left")


def _openings(axes: Axes, results: list[ResultRow], totals: list[int]) -> None:
    moves = sorted(set(results[0].question.pool.numbers))
    cells = {
        (move, result.question.total): move in result.winning_moves
        for result in results
        if result.winning_moves or result.outcome in (Outcome.LOSS, Outcome.DRAW)
        for move in moves
    }
    _grid(axes, cells, moves, [str(move) for move in moves], totals, OPENINGS)
    axes.set_ylabel("opening move")
    axes.set_title(f"Winning openings: {_name(results[0].question)}", loc="left")


def _grid(
    axes: Axes,
    cells: dict[tuple[Any, int], Any],
    rows: Sequence[Any],
    labels: list[str],
    totals: list[int],
    legend: dict[Any, tuple[str, str]],
) -> None:
    if len(rows) * len(totals) > MAX_CELLS:
        raise InputError(f"the map would have more than {MAX_CELLS:,} cells, which is the limit")
    row_of, column_of, code_of = ({v: i for i, v in enumerate(s)} for s in (rows, totals, legend))
    image = np.full((len(rows), len(totals)), np.nan, dtype=np.float32)
    for (row, total), value in cells.items():
        image[row_of[row], column_of[total]] = code_of[value]
    colours = ListedColormap([colour for _, colour in legend.values()])
    limits: dict[str, Any] = {"vmin": -0.5, "vmax": len(legend) - 0.5}
    axes.imshow(image, colours, aspect="auto", origin="lower", interpolation="nearest", **limits)
    _ticks(axes.xaxis, [str(total) for total in totals], totals[0], 16)
    _ticks(axes.yaxis, labels, int(labels[0]) if labels[0].isdigit() else 0, 20)
    axes.set_xlabel("total")
    present = set(cells.values())
    keys = [Patch(color=c, label=text) for value, (text, c) in legend.items() if value in present]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _ticks(axis: Any, labels: list[str], first: int, most: int) -> None:
    """Label at most `most` cells. If the values are consecutive, the labels are round numbers."""
    first %= 1000
    spots = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    values = spots.tick_values(first - 0.5, first + len(labels) - 0.5)
    axis.set_ticks([v - first for v in values if 0 <= v - first < len(labels)])
    axis.set_major_formatter(FuncFormatter(lambda at, _: labels[round(at)]))


def _game(result: ResultRow) -> Game:
    return result.question._replace(total=0)


def _order(game: Game) -> tuple[Any, ...]:
    return game.rule, game.pool.size, game.pool.text, game.used


def _name(game: Game) -> str:
    pool = str(game.pool) if len(game.pool.text) < 30 else f"{game.pool.text[:27]}..."
    used = f" after {','.join(map(str, game.used))}" if game.used else ""
    return f"pool {pool}{used}, {game.rule}"


def _height(rows: int) -> float:
    return min(1.6 + 0.12 * rows, 8)
