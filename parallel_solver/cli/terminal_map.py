"""A small sweep as a picture in text."""

import shutil

from parallel_solver import Outcome, Result

MOST_CASES = 6000
MARKS = {Outcome.WIN: ".", Outcome.LOSS: "#", Outcome.DRAW: "=", Outcome.UNKNOWN: "?"}


def terminal_map(results: list[Result]) -> str:
    """A row for each pool and a column for each total, in bands as wide as the terminal."""
    totals = sorted({result.total for result in results})
    rows: dict[str, dict[int, str]] = {}
    several_rules = len({result.rule for result in results}) > 1
    for result in results:
        name = f"n={result.n}" if result.pool.isdigit() else result.pool
        name += f" {result.rule}" * several_rules
        rows.setdefault(name, {})[result.total] = MARKS[result.outcome]
    margin = max(map(len, ["total", *rows]))
    width = max((shutil.get_terminal_size().columns - margin - 2) // 10 * 10, 10)
    lines = []
    for start in range(0, len(totals), width):
        band = totals[start : start + width]
        step = 10 * (1 + len(str(band[-1])) // 10)
        axis = "".join(f"{total:<{step}}" for total in band[::step])
        lines.append(f"{'total':>{margin}} {axis.rstrip()}")
        for name, marks in rows.items():
            if row := "".join(marks.get(total, " ") for total in band).rstrip():
                lines.append(f"{name:>{margin}} {row}")
        lines.append("")
    if totals and totals[-1] - totals[0] >= len(totals):
        lines.append(f"The totals have gaps: {' '.join(map(str, totals[:6]))} ... {totals[-1]}")
    return "\n".join([*lines, "The first player:  . wins   # loses   = draws   ? unknown"])
