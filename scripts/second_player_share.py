"""Plot the share of totals that the second player wins as n grows, odd n against even."""

import argparse
from collections import Counter

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

import experiment
from parallel_solver import Outcome, Solver
from parallel_solver.files.output import PICTURE_FORMATS, binary_output, format_for


def measure(solver: Solver, args: argparse.Namespace) -> None:
    """Write the plot to OUT, and print its figures as CSV."""
    totals = Counter[int]()
    losses = Counter[int]()
    for result in experiment.decided(solver.sweep(range(1, args.max_n + 1))):
        totals[result.n] += 1
        losses[result.n] += result.outcome is Outcome.LOSS
    print("n,totals,second_player_wins,share")
    for n in totals:
        print(f"{n},{totals[n]},{losses[n]},{losses[n] / totals[n]:.4f}")

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for parity, label, style, colour in (
        (0, "even n", "o-", "#0072b2"),
        (1, "odd n", "s--", "#d55e00"),
    ):
        ns = [n for n in totals if n % 2 == parity]
        axes.plot(ns, [losses[n] / totals[n] for n in ns], style, color=colour, label=label)
    axes.set(title="Totals that the second player wins", xlabel="n", ylabel="share of all totals")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend()
    with binary_output(str(args.out)) as file:
        figure.savefig(file, format=format_for(args.out, PICTURE_FORMATS), dpi=130)


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "second-player-share.png", max_n=26)
    experiment.run(measure, parser, PICTURE_FORMATS)
