"""`batch`: the cases in some files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import click

from parallel_solver import Result
from parallel_solver.cli import common
from parallel_solver.files.batch import Expectation, Packed, Section
from parallel_solver.files.output import text_output
from parallel_solver.files.read import read_batch
from parallel_solver.files.writers import Writer, writer_for
from parallel_solver.game.values import counted


@dataclass
class _Checks:
    """How many rows had an expected answer, and the messages for those that were wrong."""

    checked: int = 0
    wrong: int = 0
    messages: list[Packed[list[str]]] = field(default_factory=list)


@dataclass(slots=True)
class _Answered:
    """A distinct case, with all that its rows copy."""

    result: Result
    text: str  # the start of each of its rows
    extra_names: tuple[str, ...]
    is_checked: bool
    mismatch: str | None
    rows: int = 0


@click.command("batch")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=common.PATH)
@click.option("--rule", type=common.RULES, default="reach", help="For cases that name no rule.")
@common.all_moves_option
@common.length_option
@common.out_option
@common.scheduler_option
@common.max_time_option
@common.cached_only_option
@common.solving_options
def command(
    files: tuple[str, ...],
    rule: str,
    all_moves: bool,
    length: bool,
    out: str | None,
    scheduler: str | None,
    max_time: float | None,
    **options: Any,
) -> int:
    """Solve the cases in each FILE (- for standard input), and check any expected answers."""

    def prefix(file: str) -> str:
        return f"{file}: " if len(files) > 1 else ""

    checks = _Checks()
    with common.open_solver(**options, many_cases=True) as solver, text_output(out) as output:
        run = common.Run(solver, scheduler, max_time)
        batch = read_batch(files, rule)
        for report in batch.reports:
            for warning in report.warnings(all_moves, length):
                common.say(f"note: {prefix(report.name)}{warning}")
        with run.results(batch, rows_to=output, all_moves=all_moves, length=length) as results:
            common.warn_of_format(out)
            writer = writer_for(output, out, length, batch.extra_columns)
            for section in batch.sections:
                for case in _write_rows(section, results, writer, checks, prefix(section.file)):
                    run.count(case.result, case.rows)
            next(results, None)  # let the solver run to its end, instead of cancelling it
    code = run.finish()
    for messages in checks.messages:
        common.say("\n".join(messages.unpack()))
    if not options["quiet"]:
        for report in batch.reports:
            common.say(report.summary())
    if checks.wrong or not options["quiet"]:
        summary = f"{counted(checks.checked, 'expected answer')} checked"
        summary += f", {checks.wrong:,} wrong"
        if batch.extra_columns:
            summary += f"; columns carried through: {', '.join(batch.extra_columns)}"
        common.say(summary)
    return common.FAILED if checks.wrong else code


def _write_rows(
    section: Section, results: Iterator[Result], writer: Writer, checks: _Checks, prefix: str
) -> list[_Answered]:
    """Write each row as soon as its case is answered. `results` has one for each distinct case."""
    expectations, answered = section.expectations.unpack(), list[_Answered]()
    for rows in section.row_lists:
        messages = []
        for line, index, extras in zip(*rows.unpack(), strict=True):
            if index == len(answered):  # the first row of its case
                answered.append(_answered(expectations[index], next(results), writer))
            case = answered[index]
            case.rows += 1
            writer.write(case.text, case.extra_names, extras)
            if case.mismatch:
                messages.append(f"{prefix}line {line}: {case.mismatch}")
        if messages:
            checks.wrong += len(messages)
            checks.messages.append(Packed(messages))
    checks.checked += sum(case.rows for case in answered if case.is_checked)
    return answered


def _answered(expectation: Expectation, result: Result, writer: Writer) -> _Answered:
    is_checked = expectation.checks(result)
    mismatch = expectation.mismatch(result) if is_checked else None
    message = mismatch and f"{common.describe_case(result)}: {mismatch}"
    return _Answered(result, writer.format(result), expectation.extra_names, is_checked, message)
