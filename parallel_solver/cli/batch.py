"""`batch`: the cases in a file."""

import gc
from typing import Any

import click

from parallel_solver.cli import common, many
from parallel_solver.files.output import text_output
from parallel_solver.files.reading import CaseFile, read_cases


@click.command("batch")
@click.argument("file")
@common.all_moves_option
@many.out_option
@many.scheduler_option
@common.solving_options
def command(
    file: str, all_moves: bool, out: str | None, scheduler: str | None, **options: Any
) -> int:
    """Solve the cases in FILE (- for standard input), and check any expected answers."""
    mismatches, checked = [], 0
    with many.open_solver(**options) as solver, text_output(out) as output:
        run = many.Run(solver, scheduler)
        cases = _read(file, all_moves)
        if cases.titles:
            lines = ", ".join(map(str, cases.titles))
            common.say(f"note: read as a title, not as a case: line {lines}")
        questions = [entry.question for entry in cases.entries]
        with run.results(questions, rows_to=output) as results:
            write = many.writer(output, out, list(cases.extra_columns))
            for entry, result in zip(cases.entries, results, strict=True):
                write(result, entry.extras)
                checked += entry.checks(result)
                if mismatch := entry.mismatch(result):
                    case = f"pool {entry.question.pool}, total {result.total}"
                    mismatches.append(f"line {entry.line}: {case}: {mismatch}")
    code = run.finish()
    for mismatch in mismatches:
        common.say(mismatch)
    if mismatches or not options["quiet"]:
        checks = f"{common.counted(checked, 'expected answer')} checked, {len(mismatches):,} wrong"
        carried = f"; columns carried through: {', '.join(cases.extra_columns)}"
        common.say(checks + (carried if cases.extra_columns else ""))
    return common.FAILED if mismatches else code


def _read(file: str, all_moves: bool) -> CaseFile:
    """The entries live to the end. Collecting garbage among millions of them only costs time."""
    gc.disable()
    try:
        return read_cases(file, all_moves)
    finally:
        gc.freeze()
        gc.enable()
