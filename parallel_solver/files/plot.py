"""Plots results: who wins, how long the game lasts, or how many openings win."""

import io
from collections import Counter
from collections.abc import Sequence
from itertools import count, pairwise
from typing import IO, Any, NamedTuple

from parallel_solver.errors import InputError, missing_package
from parallel_solver.files.results import ResultRow
from parallel_solver.game.question import Question
from parallel_solver.game.result import Outcome
from parallel_solver.game.values import case_name, quoted

try:
    import matplotlib
    import numpy as np
    from matplotlib.axes import Axes
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap, SymLogNorm
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage
    from matplotlib.patches import Patch
    from matplotlib.ticker import FuncFormatter, MaxNLocator
except ImportError:
    raise missing_package("plot", "matplotlib") from None

MOST_OPENINGS = 256  # rows in the map of one pool's openings

# Light blue and dark brown can be told apart with any kind of colour blindness.
OUTCOMES = {
    Outcome.WIN: ("player to move wins", "#8fcdf0"),
    Outcome.LOSS: ("player to move loses", "#8c3a00"),
    Outcome.DRAW: ("draw", "#e6b422"),
}
OPENINGS = [("this move wins", "#0072b2"), ("this move does not", "#fdf0cf")]
UNKNOWN = -1  # the value of a case whose outcome is unknown
UNKNOWN_COLOUR = "#d4d4d4"
# For each value: its title, its unit, and the option that puts it into the results.
VALUES = {
    "outcome": ("outcomes", "", ""),
    "plies": ("game length", "plies with best play", "--length"),
    "openings": ("winning openings", "number of winning moves", "--all-moves"),
}
MAX_CELLS = 20_000_000
ROUNDS_COLUMNS = 1200  # about the map's width in pixels
X_LABELS = {
    "total": "total",
    "spare": "spare (the pool's sum minus the total)",
    "rounds": "rounds (the total divided by n+1)",
}

RowKey = Question  # a question whose total is set to 0, which stands for one row of a map
Games = dict[RowKey, list[ResultRow]]


class MapRow(NamedTuple):
    """One row of a map, and the value of each of its cases."""

    label: str
    cells: dict[Question, float]


class _NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def use_default_style() -> None:
    """Set aside the user's matplotlibrc, for the rest of the process."""
    matplotlib.rcdefaults()


def save(figure: Figure, file: IO[bytes], kind: str) -> None:
    """Write a figure as "png", or as "svg" or "pdf", whose text stays text."""
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=130)


def draw(results: list[ResultRow], value: str, x: str, openings_n: int | None = None) -> Figure:
    """A panel for each rule. Outcomes with all moves get one more, of one pool's openings."""
    for name, given, choices in ("value", value, [*VALUES]), ("x", x, [*X_LABELS]):
        if given not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {quoted(given)}")
    if not results:
        raise InputError("there are no results to plot")
    _refuse_contradictions(results)
    games = _by_game(results, value)
    panels = [games]
    if all(game.pool.standard and not game.used for game in games):
        rules = dict.fromkeys(game.rule for game in games)
        panels = [{g: rows for g, rows in games.items() if g.rule == rule} for rule in rules]
    detailed = _game_with_openings(games, openings_n) if value == "outcome" or openings_n else None
    heights = [_height(len(p)) if value == "outcome" or len(p) > 1 else 4 for p in panels]
    heights += [_height(len(set(detailed.pool.numbers)))] if detailed else []
    figure = _NotebookFigure(figsize=(13, sum(heights)), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    most = max(_value(row, value) or 0 for rows in games.values() for row in rows)
    for axes, panel in zip(all_axes, panels, strict=False):
        _panel(axes, panel, value, x, most)
    if detailed:
        _openings(all_axes[-1], games[detailed], x)
    return figure


def _refuse_contradictions(results: list[ResultRow]) -> None:
    said: dict[tuple[Question, str], object] = {}
    for question, outcome, moves, plies in results:
        position = question._replace(used=tuple(sorted(question.used)))
        known = None if outcome is Outcome.UNKNOWN else str(outcome)
        for name, value in ("outcome", known), ("winning moves", moves), ("plies", plies):
            if value and said.setdefault((position, name), value) != value:
                case = case_name(question.pool, question.total, question.rule, question.used)
                raise InputError(
                    f"the results contradict each other on the {name} of the {case}: "
                    f"{said[position, name]} and {value}; `batch` shows which is right"
                )


def _by_game(results: list[ResultRow], value: str) -> Games:
    """The rows that have the value. Of several rows for one case, the one that says most counts."""
    best: dict[Question, ResultRow] = {}
    for row in sorted(results, key=lambda r: (r.outcome != Outcome.UNKNOWN, bool(r.winning_moves))):
        if _value(row, value) is not None:
            best[row.question] = row
    has_value = any(_value(row, value) != UNKNOWN for row in best.values())
    lacks_wins = value == "openings" and not any(row.winning_moves for row in results)
    is_known = any(row.outcome is not Outcome.UNKNOWN for row in results)
    if (is_known and not has_value) or (
        lacks_wins and any(row.outcome is Outcome.WIN for row in results)
    ):
        raise InputError(f"the results have no {value}; make them with {VALUES[value][2]}")
    games: Games = {}
    for case in sorted(best, key=lambda c: (c.rule, c.pool.size, c.pool.text, c.used, c.total)):
        games.setdefault(case._replace(game=case.game._replace(total=0)), []).append(best[case])
    return games


def _value(row: ResultRow, value: str) -> int | None:
    if row.outcome is Outcome.UNKNOWN:
        return UNKNOWN
    if value == "outcome":
        return list(OUTCOMES).index(row.outcome)
    if value == "plies":
        return row.plies
    known = row.winning_moves or row.outcome in (Outcome.LOSS, Outcome.DRAW)
    return len(row.winning_moves) if known else None


def _panel(axes: Axes, games: Games, value: str, x: str, most: int) -> None:
    title, unit, _ = VALUES[value]
    first = next(iter(games))
    one_rule = all(game.rule == first.rule for game in games)
    if value != "outcome" and len(games) == 1:
        _points(axes, games[first], value, x)
        axes.set_title(f"Can I Win: {title} for {_name(first)}", loc="left")
        return
    plain = one_rule and all(game.pool.standard and not game.used for game in games)
    labels = [str(game.pool.size) if plain else _name(game) for game in games]
    rows = [
        MapRow(label, {row.question: _value(row, value) or 0 for row in results})
        for label, results in zip(_told_apart(labels), games.values(), strict=True)
    ]
    if value == "outcome":
        _categories(axes, rows, x, list(OUTCOMES.values()), list(OUTCOMES).index(Outcome.LOSS))
    else:
        (_lengths if value == "plies" else _counts)(axes, rows, x, unit, max(most, 2))
        if keys := _key_to_unknown(rows):
            axes.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    axes.set_ylabel("n (the pool is 1 to n)" if plain else "game")
    under = f" under the rule {first.rule}" if one_rule else ""
    axes.set_title(f"Can I Win: {title}{under}", loc="left")


def _lengths(axes: Axes, rows: list[MapRow], x: str, unit: str, most: int) -> None:
    image = show_map(axes, rows, x, cmap="viridis", vmin=1, vmax=most)
    axes.figure.colorbar(image, ax=axes, label=unit, ticks=MaxNLocator(integer=True), pad=0.01)


def _counts(axes: Axes, rows: list[MapRow], x: str, unit: str, most: int) -> None:
    """Small counts matter most, so the scale is logarithmic. Zero has the colour of a loss."""
    blues = LinearSegmentedColormap.from_list("counts", ["#c6e6f8", "#2b8cbe", "#081d58"])
    colours = blues.with_extremes(under=OUTCOMES[Outcome.LOSS][1])
    image = show_map(axes, rows, x, on_top=0, cmap=colours, norm=SymLogNorm(1, vmin=0.9, vmax=most))
    ticks = [step * 10**power for power in range(7) for step in (1, 2, 5)]
    label = f"{unit} (brown: none)"
    axes.figure.colorbar(
        image, ax=axes, label=label, ticks=ticks, format="%d", extend="min", pad=0.01
    )


def _points(axes: Axes, results: list[ResultRow], value: str, x: str) -> None:
    """One game's values are easier to read as heights than as colours."""
    for outcome, (label, colour) in OUTCOMES.items():
        if rows := [row for row in results if row.outcome is outcome]:
            xs = [float(x_of(row.question, x)) for row in rows]
            ys = [_value(row, value) or 0 for row in rows]
            axes.scatter(xs, ys, 22, colour, edgecolors="#333333", linewidths=0.4, label=label)
    if xs := [float(x_of(row.question, x)) for row in results if row.outcome is Outcome.UNKNOWN]:
        full_height = axes.get_xaxis_transform()
        axes.vlines(xs, 0, 1, UNKNOWN_COLOUR, transform=full_height, label="unknown", zorder=0)
    axes.set(xlabel=X_LABELS[x], ylabel=VALUES[value][1], axisbelow=True)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _game_with_openings(games: Games, n: int | None) -> RowKey | None:
    """The last game whose results list all moves, among those with n numbers if n is given."""
    choices = [g for g in games if g.pool.size <= MOST_OPENINGS and n in (None, g.pool.size)]
    choices = [game for game in choices if any(row.winning_moves for row in games[game])]
    if n and not choices:
        raise InputError(f"there are no results with all moves for n={n}")
    return choices[-1] if choices else None


def _openings(axes: Axes, results: list[ResultRow], x: str) -> None:
    game = results[0].question
    listed = [row for row in results if _value(row, "openings") is not None]

    def cell(row: ResultRow, move: int) -> int:
        return UNKNOWN if row.outcome is Outcome.UNKNOWN else move not in row.winning_moves

    rows = [
        MapRow(str(move), {row.question: cell(row, move) for row in listed})
        for move in sorted(set(game.pool.numbers))
    ]
    _categories(axes, rows, x, OPENINGS, on_top=0)
    axes.set_ylabel("opening move")
    axes.set_title(f"Winning openings: {_name(game)}", loc="left")


def _name(game: RowKey) -> str:
    pool = str(game.pool)
    if len(pool) >= 30 and len(items := pool.split(",")) > 4:
        pool = ",".join([*items[:3], "...", items[-1]])
    used = f" after {','.join(map(str, game.used))}" if game.used else ""
    return f"pool {pool}{used}, {game.rule}"


def _told_apart(labels: list[str]) -> list[str]:
    """Long pools may be shortened to the same label. Those get numbers."""
    counts = Counter(labels)
    numbers = {label: count(1) for label in labels}
    return [f"{label} #{next(numbers[label])}" if counts[label] > 1 else label for label in labels]


def _height(rows: int) -> float:
    return min(1.6 + 0.12 * rows, 8)


# A map: a row for each game or move, and a coloured cell for each of its totals


def x_of(case: Question, x: str) -> float:
    """Where a case lies along one of the axes in X_LABELS."""
    if x == "rounds":
        return case.total / (case.pool.size + 1)
    return case.total if x == "total" else case.pool.sum - case.total


def _categories(
    axes: Axes, rows: Sequence[MapRow], x: str, legend: list[tuple[str, str]], on_top: int
) -> None:
    """A map whose values are indexes into `legend`, which has a label and a colour for each."""
    colours = ListedColormap([colour for _, colour in legend])
    show_map(axes, rows, x, on_top, cmap=colours, vmin=-0.5, vmax=len(legend) - 0.5)
    present = {value for row in rows for value in row.cells.values()}
    keys = [Patch(color=c, label=text) for at, (text, c) in enumerate(legend) if at in present]
    keys += _key_to_unknown(rows)
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _key_to_unknown(rows: Sequence[MapRow]) -> list[Patch]:
    has_unknown = any(UNKNOWN in row.cells.values() for row in rows)
    return [Patch(color=UNKNOWN_COLOUR, label="unknown")] if has_unknown else []


def show_map(
    axes: Axes, rows: Sequence[MapRow], x: str, on_top: int | None = None, **colouring: Any
) -> AxesImage:
    """Draw the rows from the bottom up. Unknown cases are grey, and those without a value blank.

    Where several cells fall on one pixel, the value `on_top` is the one that shows.
    """
    placing: dict[str, Any] = {"aspect": "auto", "origin": "lower", "interpolation": "nearest"}
    if x == "rounds":
        image, left, right = _by_rounds(rows, on_top)
        placing["extent"] = left, right, -0.5, len(rows) - 0.5
    else:
        # A column for each value that occurs, so that a sweep with a step has no gaps.
        values = sorted({x_of(case, x) for row in rows for case in row.cells})
        image = _blank(len(rows), len(values))
        column = {v: at for at, v in enumerate(values)}
        for line, row in zip(image, rows, strict=True):
            line[[column[x_of(case, x)] for case in row.cells]] = list(row.cells.values())
        _ticks(axes.xaxis, [str(value) for value in values], 16)
    _ticks(axes.yaxis, [row.label for row in rows], 20)
    axes.set_xlabel(X_LABELS[x])
    if (unknown := image == UNKNOWN).any():
        grey = ListedColormap([UNKNOWN_COLOUR])
        axes.imshow(np.ma.masked_where(~unknown, image), cmap=grey, **placing)
    return axes.imshow(np.ma.masked_where(unknown, image), **placing, **colouring)


def _by_rounds(rows: Sequence[MapRow], on_top: int | None) -> tuple[Any, float, float]:
    """Each pool has its own scale, so cells are painted into narrow columns of a fixed width."""
    spans = []
    for at, row in enumerate(rows):
        totals = sorted(case.total for case in row.cells)
        step = min((later - earlier for earlier, later in pairwise(totals)), default=1)
        for case, value in row.cells.items():
            middle = x_of(case, "rounds")
            half = step / 2 / (case.pool.size + 1)
            spans.append((at, middle - half, middle + half, value))
    left, right = min(span[1] for span in spans), max(span[2] for span in spans)
    right = max(right, left + 1e-9 * abs(left))  # a huge total leaves a cell no width
    image = _blank(len(rows), ROUNDS_COLUMNS)
    scale = ROUNDS_COLUMNS / (right - left)
    for at, start, stop, value in sorted(spans, key=lambda span: span[3] == on_top):
        first = min(round((start - left) * scale), ROUNDS_COLUMNS - 1)
        image[at, first : max(round((stop - left) * scale), first + 1)] = value
    return image, left, right


def _blank(rows: int, columns: int) -> Any:
    if rows * columns > MAX_CELLS:
        raise InputError(f"the map would have more than {MAX_CELLS:,} cells, which is the limit")
    return np.full((rows, columns), np.nan, dtype=np.float32)


def _ticks(axis: Any, labels: list[str], most: int) -> None:
    """Label at most `most` cells. If the values are consecutive, the labels are round numbers."""
    first = int(labels[0]) % 1000 if labels[0].lstrip("-").isdigit() else 0
    spots = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    values = spots.tick_values(first - 0.5, first + len(labels) - 0.5)
    axis.set_ticks([v - first for v in values if 0 <= v - first < len(labels)])
    axis.set_major_formatter(FuncFormatter(lambda at, _: labels[round(at)]))
