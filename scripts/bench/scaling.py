"""Time and memory against n, beside both baselines."""

from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from bench.harness import Bench, agree, answer_in, duration, idle, one_core, race, won
from parallel_solver import Solver

# For each line: its style, and its largest n in a quick run and in a full one.
LINES = {
    "classic Python": ("^:", "#999999", 20, 22),
    "flat C": ("s--", "#d55e00", 26, 28),
    "ours, one core": ("o-", "#0072b2", 32, 36),
}
LARGEST = 40


def hard_total(n: int) -> int:
    """Three quarters of the pool's sum, or just past it where a rule would answer."""
    total = 3 * n * (n + 1) // 8
    return total + (total % (n + 1) == 0)


def time_against_n(bench: Bench, full: bool, plot: Path) -> list[str]:
    """Draw the plot, and return the lines of the table."""
    times: dict[str, dict[int, float]] = {name: {} for name in LINES}
    table = [
        f"| n | total | {' | '.join(LINES)} | whole command | its memory |",
        "| --- " * 7 + "|",
    ]
    commands = {}
    for n in [*range(16, 33, 2), *(range(33, LARGEST + 1) if full else ())]:
        total = hard_total(n)
        answers = []
        with one_core() as solver:
            works = (
                partial(bench.baselines.classic_python, n, total),
                partial(bench.baselines.flat_c, n, total),
                partial(_ours, solver, n, total),
            )
            for (name, (*_, quick, most)), work in zip(LINES.items(), works, strict=True):
                if n <= (most if full else quick):
                    (timed,) = race(work, rounds=3 if name.startswith("ours") else 1)
                    times[name][n] = timed.seconds
                    answers.append(timed.value)
        solve = f"solve {n} {total} --all-moves --no-cache --json"
        rounds, before = (1, idle) if n >= 30 else (3, None)
        (command,) = race(partial(bench.command, solve), rounds=rounds, before=before)
        watched = bench.watched(solve)
        outcomes = [answer_in(output)[0] == "win" for output in (watched.output, command.value)]
        agree(f"n={n}, total {total}", *answers, *outcomes)
        commands[n] = command.seconds
        cells = [duration(times[name][n]) if n in times[name] else "" for name in LINES]
        cells += [duration(command.seconds), f"{watched.peak_bytes / 2**20:,.0f} MiB"]
        table.append(f"| {n} | {total} | {' | '.join(cells)} |")
    _draw(times, commands, plot)
    return table


def _ours(solver: Solver, n: int, total: int) -> bool:
    return won(solver.solve(n, total, all_moves=True))


def _draw(times: dict[str, dict[int, float]], commands: dict[int, float], path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, (style, colour, *_) in LINES.items():
        axes.semilogy(
            list(times[name]), list(times[name].values()), style, color=colour, label=name
        )
    label = "ours, whole command, all cores"
    axes.semilogy(list(commands), list(commands.values()), "D-.", color="black", label=label, ms=4)
    axes.set(title="Time for one hard case", xlabel="n", ylabel="seconds")
    axes.set_xticks([n for n in commands if n % 2 == 0])
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
