"""Plots results: who wins, how long the game lasts, or how many openings win."""

from typing import IO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from parallel_solver.errors import InputError
from parallel_solver.files import maps
from parallel_solver.files.results import ResultRow
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome

MOST_OPENINGS = 256  # rows in the map of one pool's openings

# Light blue and dark brown can be told apart with any kind of colour blindness.
OUTCOMES = {
    Outcome.WIN: ("player to move wins", "#8fcdf0"),
    Outcome.LOSS: ("player to move loses", "#8c3a00"),
    Outcome.DRAW: ("draw", "#999999"),
    Outcome.UNKNOWN: ("unknown", "#f0e442"),
}
OPENINGS = [("this move wins", "#0072b2"), ("this move does not", "#e8e8e8")]
# For each value: its title, its unit, and the option that puts it into the results.
VALUES = {
    "outcome": ("outcomes", "", ""),
    "plies": ("game length", "plies with best play", "--length"),
    "openings": ("winning openings", "number of winning moves", "--all-moves"),
}

Game = Question  # a question whose total is set to 0, which stands for one row of a map
Games = dict[Game, list[ResultRow]]


def draw(
    results: list[ResultRow], file: IO[bytes], kind: str, value: str, x: str, openings_n: int | None
) -> None:
    """Save a panel for each rule. Outcomes with all moves get one more, of one pool's openings."""
    games = _by_game(results, value)
    panels = [games]
    if all(game.pool.standard and not game.used for game in games):
        rules = dict.fromkeys(game.rule for game in games)
        panels = [{g: rows for g, rows in games.items() if g.rule == rule} for rule in rules]
    detailed = _game_with_openings(games, openings_n) if value == "outcome" or openings_n else None
    heights = [_height(len(p)) if value == "outcome" or len(p) > 1 else 4 for p in panels]
    heights += [_height(len(set(detailed.pool.numbers)))] if detailed else []
    figure = Figure(figsize=(13, sum(heights)), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    most = max(_value(row, value) or 0 for rows in games.values() for row in rows)
    for axes, panel in zip(all_axes, panels, strict=False):
        _panel(axes, panel, value, x, most)
    if detailed:
        _openings(all_axes[-1], games[detailed], x)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format=kind, dpi=130)


def _by_game(results: list[ResultRow], value: str) -> Games:
    """The rows that have the value. Of several rows for one case, the one that says most counts."""
    best: dict[Question, ResultRow] = {}
    for row in sorted(results, key=lambda r: (r.outcome != Outcome.UNKNOWN, bool(r.winning_moves))):
        if _value(row, value) is not None:
            best[row.question] = row
    lacks_wins = value == "openings" and not any(row.winning_moves for row in results)
    if not best or (lacks_wins and any(row.outcome is Outcome.WIN for row in results)):
        raise InputError(f"the results have no {value}; make them with {VALUES[value][2]}")
    games: Games = {}
    for case in sorted(best, key=lambda c: (c.rule, c.pool.size, c.pool.text, c.used, c.total)):
        games.setdefault(case._replace(game=case.game._replace(total=0)), []).append(best[case])
    return games


def _value(row: ResultRow, value: str) -> int | None:
    if value == "outcome":
        return list(OUTCOMES).index(row.outcome)
    if value == "plies":
        return row.plies
    known = row.winning_moves or row.outcome in (Outcome.LOSS, Outcome.DRAW)
    return len(row.winning_moves) if known else None


def _panel(axes: Axes, games: Games, value: str, x: str, most: int) -> None:
    (title, unit, _), first = VALUES[value], next(iter(games))
    one_rule = all(game.rule == first.rule for game in games)
    if value != "outcome" and len(games) == 1:
        _points(axes, games[first], value, x)
        axes.set_title(f"Can I Win: {title} for {_name(first)}", loc="left")
        return
    plain = one_rule and all(game.pool.standard and not game.used for game in games)
    rows = [
        maps.Row(
            str(game.pool.size) if plain else _name(game),
            {row.question: _value(row, value) or 0 for row in results},
        )
        for game, results in games.items()
    ]
    if value == "outcome":
        maps.categories(axes, rows, x, list(OUTCOMES.values()), list(OUTCOMES).index(Outcome.LOSS))
    else:
        (_lengths if value == "plies" else _counts)(axes, rows, x, unit, max(most, 2))
    axes.set_ylabel("n (the pool is 1 to n)" if plain else "game")
    under = f" under the rule {first.rule}" if one_rule else ""
    axes.set_title(f"Can I Win: {title}{under}", loc="left")


def _lengths(axes: Axes, rows: list[maps.Row], x: str, unit: str, most: int) -> None:
    image = maps.show(axes, rows, x, cmap="viridis", vmin=1, vmax=most)
    axes.figure.colorbar(image, ax=axes, label=unit, ticks=MaxNLocator(integer=True), pad=0.01)


def _counts(axes: Axes, rows: list[maps.Row], x: str, unit: str, most: int) -> None:
    """Small counts matter most, so the scale is logarithmic. Zero has the colour of a loss."""
    blues = LinearSegmentedColormap.from_list("counts", ["#c6e6f8", "#2b8cbe", "#081d58"])
    colours = blues.with_extremes(under=OUTCOMES[Outcome.LOSS][1])
    image = maps.show(
        axes, rows, x, on_top=0, cmap=colours, norm=SymLogNorm(1, vmin=0.9, vmax=most)
    )
    ticks = [step * 10**power for power in range(7) for step in (1, 2, 5)]
    label = f"{unit} (brown: none)"
    axes.figure.colorbar(
        image, ax=axes, label=label, ticks=ticks, format="%d", extend="min", pad=0.01
    )


def _points(axes: Axes, results: list[ResultRow], value: str, x: str) -> None:
    """One game's values are easier to read as heights than as colours."""
    for outcome, (label, colour) in OUTCOMES.items():
        if rows := [row for row in results if row.outcome is outcome]:
            xs = [float(maps.x_of(row.question, x)) for row in rows]
            ys = [_value(row, value) or 0 for row in rows]
            axes.scatter(xs, ys, 22, colour, edgecolors="#333333", linewidths=0.4, label=label)
    axes.set(xlabel=maps.X_LABELS[x], ylabel=VALUES[value][1], axisbelow=True)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _game_with_openings(games: Games, n: int | None) -> Game | None:
    """The last game whose results list all moves, among those with n numbers if n is given."""
    choices = [g for g in games if g.pool.size <= MOST_OPENINGS and n in (None, g.pool.size)]
    choices = [game for game in choices if any(row.winning_moves for row in games[game])]
    if n and not choices:
        raise InputError(f"there are no results with all moves for n={n}")
    return choices[-1] if choices else None


def _openings(axes: Axes, results: list[ResultRow], x: str) -> None:
    game = results[0].question
    listed = [row for row in results if _value(row, "openings") is not None]
    rows = [
        maps.Row(str(move), {row.question: move not in row.winning_moves for row in listed})
        for move in sorted(set(game.pool.numbers))
    ]
    maps.categories(axes, rows, x, OPENINGS, on_top=0)
    axes.set_ylabel("opening move")
    axes.set_title(f"Winning openings: {_name(game)}", loc="left")


def _name(game: Game) -> str:
    pool = str(game.pool) if len(game.pool.text) < 30 else f"{game.pool.text[:27]}..."
    used = f" after {','.join(map(str, game.used))}" if game.used else ""
    return f"pool {pool}{used}, {game.rule}"


def _height(rows: int) -> float:
    return min(1.6 + 0.12 * rows, 8)
