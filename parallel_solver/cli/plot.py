"""`plot`: a picture of a result file."""

from pathlib import Path

import click

from parallel_solver import InputError, SolverError
from parallel_solver.files.output import binary_output
from parallel_solver.files.results import read_results


@click.command("plot")
@click.argument("results")
@click.option("--out", required=True, metavar="FILE", help="A name that ends in .png or .svg.")
@click.option(
    "--openings", type=int, metavar="N", help="Map the openings of this n. Default: the largest."
)
def command(results: str, out: str, openings: int | None) -> None:
    """Draw the map of who wins from the RESULTS of a sweep or a batch.

    Results with all moves also get a map of the winning openings.
    """
    kind = Path(out).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise InputError(f"--out must end in .png or .svg, and {out!r} does not")
    try:
        from parallel_solver.files.plotting import draw
    except ImportError:
        raise SolverError(
            'plot needs matplotlib: in a clone of parallel-solver, run pip install ".[plot]"'
        ) from None
    with binary_output(out) as file:
        draw(read_results(results), file, kind, openings)
