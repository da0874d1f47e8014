"""`batch`: the cases in some files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import click

from parallel_solver import InputError, Outcome, Result, RuleName
from parallel_solver.cli import common
from parallel_solver.files.batch import Batch, Section
from parallel_solver.files.checks import NO_CLAIMS, Checker, Finding
from parallel_solver.files.output import format_for, refuse_to_replace, text_output
from parallel_solver.files.writers import RESULT_FORMATS, TABLE_SEPARATORS, Writer, writer_for
from parallel_solver.game.values import counted


@dataclass(slots=True)
class _Answered:
    """A distinct case, with all that its rows copy."""

    result: Result
    text: str  # the start of each of its rows
    copied_names: tuple[str, ...]
    is_checked: bool
    rows: int = 0


@click.command(
    "batch",
    epilog=common.examples(
        "echo '10 11 false' | parallel-solver batch -",
        "parallel-solver batch results.csv -o checked.csv",
    ),
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=common.PATH)
@common.rule_option
@click.option(
    "--expected",
    multiple=True,
    metavar="COLUMN",
    help="The only column of outcomes to check, or none.",
)
@common.all_moves_option
@common.length_option
@common.out_option
@common.scheduler_option
@common.max_time_option
@common.cached_only_option
@common.solving_options
def command(
    files: tuple[str, ...],
    rule: RuleName,
    expected: tuple[str, ...],
    all_moves: bool,
    length: bool,
    out: str | None,
    scheduler: str | None,
    max_time: float | None,
    **options: Any,
) -> int:
    """Solve the cases in files, and check their answers.

    A FILE is CSV with the columns n and total, JSON, lines such as `10 11`, or a problem statement.
    The name - stands for standard input. --rule is for the cases that name none. The exit code is 1
    if an answer in a file is wrong.
    """
    if len(expected) > 1:
        raise InputError("--expected may be given only once")
    kind = format_for(out, RESULT_FORMATS)
    refuse_to_replace(files, out)
    checker = Checker()
    checked = 0  # rows
    with common.open_solver(**options, many_cases=True) as solver:
        run = common.Run(solver, scheduler, max_time)
        batch = Batch(files, rule, *expected)
        _name_guessed_encodings(batch)
        encoding = batch.encoding if kind in TABLE_SEPARATORS else "utf-8"
        # The exit code speaks for every claim, so checking goes on if nobody reads the rows.
        with text_output(out, batch.has_claims, encoding) as output, run:
            results = run.results(batch, rows_to=output, all_moves=all_moves, length=length)
            writer = writer_for(output, kind, length or batch.claims_lengths, batch.copied_columns)
            for number, section in enumerate(batch.sections):
                for case in _write_rows(number, section, results, writer, checker):
                    run.count(case.result, case.rows)
                    checked += case.rows * case.is_checked
            writer.finish()
            next(results, None)  # let the solver run to its end, instead of cancelling it
            checker.finish(run.results)
    code = run.finish()
    wrong = undecided = 0
    for place, finding in _rows_with_findings(batch, checker):
        common.say(f"{place}: {finding.message}")
        wrong += finding.is_false
        undecided += not finding.is_false
    if not options["quiet"]:
        for file in batch.files:
            common.say(file.summary())
    if wrong or not options["quiet"]:
        summary = f"{counted(checked - undecided, 'expected answer')} checked, {wrong:,} wrong"
        if batch.copied_columns:
            summary += f"; columns carried through: {', '.join(batch.copied_columns)}"
        common.say(summary)
    if wrong:
        return common.FAILED
    return common.UNKNOWN if undecided else code


def _name_guessed_encodings(batch: Batch) -> None:
    for file in batch.files:
        if file.text.is_guess:
            common.say(
                f"note: {file.name} is read as {file.text.encoding}, which is a guess; "
                "if the text looks wrong, save the file as UTF-8"
            )


def _write_rows(
    number: int, section: Section, results: Iterator[Result], writer: Writer, checker: Checker
) -> list[_Answered]:
    """Write each row as soon as its case is answered. `results` has one for each distinct case."""
    claims, copied_names = section.cases.unpack()
    answered: list[_Answered] = []
    for rows in section.row_lists:
        _, indexes, copied = rows.unpack()
        for index, cells in zip(indexes, copied, strict=True):
            if index == len(answered):  # the first row of its case
                result = next(results)
                is_checked = claims[index] != NO_CLAIMS and result.outcome is not Outcome.UNKNOWN
                if is_checked:
                    checker.start((number, index), claims[index], result)
                text = writer.format(result)
                answered.append(_Answered(result, text, copied_names[index], is_checked))
            case = answered[index]
            case.rows += 1
            writer.write(case.text, case.copied_names, cells)
    return answered


def _rows_with_findings(batch: Batch, checker: Checker) -> Iterator[tuple[str, Finding]]:
    """Each row whose claims are false or undecided, by its place."""
    if not checker.findings:
        return
    for number, section in enumerate(batch.sections):
        file = f"{section.file}: " if len(batch.files) > 1 else ""
        for rows in section.row_lists:
            lines, indexes, _ = rows.unpack()
            for line, index in zip(lines, indexes, strict=True):
                if finding := checker.findings.get((number, index)):
                    yield f"{file}line {line}", finding
