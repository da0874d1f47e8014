"""`plot`: a picture of result files."""

import os

import click

from parallel_solver.cli import common
from parallel_solver.files.output import (
    PICTURE_FORMATS,
    binary_output,
    format_for,
    refuse_to_replace,
)
from parallel_solver.files.results import read_results


@click.command(
    "plot",
    epilog=common.examples(
        "parallel-solver plot results.csv -o map.png",
        "parallel-solver plot results.csv --value openings --x spare -o spare.pdf",
    ),
)
@click.argument("results", metavar="FILE...", nargs=-1, required=True, type=common.PATH)
@click.option(
    "-o",
    "--out",
    required=True,
    metavar="FILE",
    type=common.PATH,
    help="Write PNG here, or what the name says: .svg or .pdf.",
)
@click.option(
    "--value",
    type=click.Choice(["outcome", "plies", "openings"]),
    default="outcome",
    help="Who wins (the default), the game's length, or the number of winning moves.",
)
@click.option(
    "--x",
    type=click.Choice(["total", "spare", "rounds"]),
    default="total",
    help="Align by the total (the default), the pool's sum minus the total, or total/(n+1).",
)
@click.option(
    "--openings", type=int, metavar="N", help="Map the openings of this n. Default: the largest."
)
def command(results: tuple[str, ...], out: str, value: str, x: str, openings: int | None) -> None:
    """Draw a map of the results of sweeps or batches.

    Results with all moves also get a map of the winning openings.
    """
    kind = format_for(out, PICTURE_FORMATS)
    refuse_to_replace(results, out)
    os.environ.pop("MPLBACKEND", None)  # a notebook's may not be installed here, and none is needed
    from parallel_solver.files.plot import draw, save, use_default_style

    use_default_style()
    with binary_output(out) as file:
        rows = [row for path in results for row in read_results(path)]
        save(draw(rows, value, x, openings), file, kind)
