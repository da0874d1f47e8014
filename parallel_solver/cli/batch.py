"""`batch`: the cases in some files."""

import gc
from typing import Any

import click

from parallel_solver.cli import common, many
from parallel_solver.files.output import text_output
from parallel_solver.files.reading import Batch
from parallel_solver.files.spool import Spool


@click.command("batch")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@common.all_moves_option
@common.length_option
@many.out_option
@many.scheduler_option
@common.cached_only_option
@common.solving_options
def command(
    files: tuple[str, ...],
    all_moves: bool,
    length: bool,
    out: str | None,
    scheduler: str | None,
    **options: Any,
) -> int:
    """Solve the cases in each FILE (- for standard input), and check any expected answers."""

    def prefix(file: str) -> str:
        return f"{file}: " if len(files) > 1 else ""

    # Rows make millions of short-lived tuples, and collecting less often saves much time.
    gc.set_threshold(100_000)
    mismatches, checked = Spool[str](), 0
    with many.open_solver(**options) as solver, text_output(out) as output:
        run = many.Run(solver, scheduler)
        batch = Batch(files, all_moves)
        for report in batch.reports:
            for warning in report.warnings():
                common.say(f"note: {prefix(report.name)}{warning}")
        questions, entries = batch.questions_and_entries()
        with run.results(questions, rows_to=output, length=length) as results:
            write = many.writer(output, out, batch.extra_columns, length)
            for entry, result in zip(entries, results, strict=True):
                write(result, entry.extras)
                if entry.checks(result):
                    checked += 1
                    if mismatch := entry.mismatch(result):
                        place = f"{prefix(entry.file)}line {entry.line}"
                        case = f"pool {entry.question.pool}, total {result.total}"
                        case += f", rule {result.rule}" * (result.rule != "reach")
                        case += f", after {' '.join(map(str, result.used))}" * bool(result.used)
                        mismatches.append(f"{place}: {case}: {mismatch}")
    code = run.finish()
    for mismatch in mismatches:
        common.say(mismatch)
    if not options["quiet"]:
        for report in batch.reports:
            common.say(report.summary())
    if mismatches or not options["quiet"]:
        checks = f"{common.counted(checked, 'expected answer')} checked, {len(mismatches):,} wrong"
        carried = f"; columns carried through: {', '.join(batch.extra_columns)}"
        common.say(checks + (carried if batch.extra_columns else ""))
    return common.FAILED if mismatches else code
