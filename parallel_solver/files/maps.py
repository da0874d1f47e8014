"""Draws a map: a row for each game or move, and a coloured cell for each of its totals."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parallel_solver.errors import InputError
from parallel_solver.game.question import Question

MAX_CELLS = 20_000_000
ROUNDS_COLUMNS = 1200  # about the map's width in pixels
X_LABELS = {
    "total": "total",
    "spare": "spare (the pool's sum minus the total)",
    "rounds": "rounds (the total divided by n+1)",
}


class Row(NamedTuple):
    """One row of a map, and the value of each of its cases."""

    label: str
    cells: dict[Question, float]


def x_of(case: Question, x: str) -> float:
    """Where a case lies along one of the axes in X_LABELS."""
    if x == "rounds":
        return case.total / (case.pool.size + 1)
    return case.total if x == "total" else case.pool.sum - case.total


def categories(
    axes: Axes, rows: Sequence[Row], x: str, legend: list[tuple[str, str]], on_top: int
) -> None:
    """A map whose values are indexes into `legend`, which has a label and a colour for each."""
    colours = ListedColormap([colour for _, colour in legend])
    show(axes, rows, x, on_top, cmap=colours, vmin=-0.5, vmax=len(legend) - 0.5)
    present = {value for row in rows for value in row.cells.values()}
    keys = [Patch(color=c, label=text) for at, (text, c) in enumerate(legend) if at in present]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def show(
    axes: Axes, rows: Sequence[Row], x: str, on_top: int | None = None, **colouring: Any
) -> AxesImage:
    """Draw the rows from the bottom up. Cases without a value stay blank.

    Where several cells fall on one pixel, the value `on_top` is the one that shows.
    """
    if x == "rounds":
        image, left, right = _by_rounds(rows, on_top)
        colouring["extent"] = left, right, -0.5, len(rows) - 0.5
    else:
        # A column for each value that occurs, so that a sweep with a step has no gaps.
        values = sorted({x_of(case, x) for row in rows for case in row.cells})
        image, column = _blank(len(rows), len(values)), {v: at for at, v in enumerate(values)}
        for line, row in zip(image, rows, strict=True):
            line[[column[x_of(case, x)] for case in row.cells]] = list(row.cells.values())
        _ticks(axes.xaxis, [str(value) for value in values], 16)
    _ticks(axes.yaxis, [row.label for row in rows], 20)
    axes.set_xlabel(X_LABELS[x])
    return axes.imshow(image, aspect="auto", origin="lower", interpolation="nearest", **colouring)


def _by_rounds(rows: Sequence[Row], on_top: int | None) -> tuple[Any, float, float]:
    """Each pool has its own scale, so cells are painted into narrow columns of a fixed width."""
    spans = []
    for at, row in enumerate(rows):
        totals = sorted(case.total for case in row.cells)
        step = min((later - earlier for earlier, later in pairwise(totals)), default=1)
        for case, value in row.cells.items():
            middle, half = x_of(case, "rounds"), step / 2 / (case.pool.size + 1)
            spans.append((at, middle - half, middle + half, value))
    left, right = min(span[1] for span in spans), max(span[2] for span in spans)
    right = max(right, left + 1e-9 * abs(left))  # a huge total leaves a cell no width
    image, scale = _blank(len(rows), ROUNDS_COLUMNS), ROUNDS_COLUMNS / (right - left)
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
