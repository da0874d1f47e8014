"""Reads cases from files as people keep them. Each shape of file has its own module."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, tee
from operator import attrgetter

from parallel_solver.errors import InputError
from parallel_solver.files.reading import json_cases, pairs, statement, table
from parallel_solver.files.reading.entries import CaseFile, Entry, PackedEntry, unpacked
from parallel_solver.files.reading.lines import HEAD, is_source_code
from parallel_solver.files.reading.report import Report
from parallel_solver.files.spool import Spool
from parallel_solver.files.text import Text, name_of, open_text
from parallel_solver.game.question import Question

__all__ = ["Batch", "Entry"]

_SIMPLEST = "The simplest shape that works is one case on each line, as in `10 11 false`"


class Batch:
    """The cases of some files, all read and checked. `-` is standard input."""

    def __init__(self, paths: Sequence[str], all_moves: bool = False) -> None:
        if list(paths).count("-") > 1:
            raise InputError("standard input (-) can be given only once")
        self.reports: list[Report] = []
        self._entries: Spool[PackedEntry] = Spool()
        for path in paths:
            self.reports.append(Report(name_of(path)))
            with open_text(path) as text:
                _read(text, CaseFile(self._entries, self.reports[-1], all_moves))

    @property
    def extra_columns(self) -> list[str]:
        """The columns that are carried through from any file, in order of first appearance."""
        return list({name: None for report in self.reports for name in report.extra_columns})

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        return unpacked(self._entries)

    def questions_and_entries(self) -> tuple[Iterable[Question], Iterator[Entry]]:
        """The questions for the solver, and their entries, in one pass. Read the two in step."""
        ahead, behind = tee(self)
        return _Questions(ahead, len(self)), behind


@dataclass
class _Questions:
    """Questions that can be read once. The progress bar needs their number."""

    entries: Iterator[Entry]
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Question]:
        return map(attrgetter("question"), self.entries)


def _read(text: Text, cases: CaseFile) -> None:
    try:
        _read_any_shape(text, cases)
        if not cases.report.cases and not cases.has_header:
            raise InputError(f"there are no cases in it. {_SIMPLEST}")
    except InputError as error:
        if cases.report.cases or cases.has_header:
            raise
        if not any(map(is_source_code, islice(text, HEAD))):
            raise
        cause = str(error).removesuffix(f". {_SIMPLEST}")
        raise InputError(
            f"{cause}. This looks like source code, which is not read. {_SIMPLEST}"
        ) from None


def _read_any_shape(text: Text, cases: CaseFile) -> None:
    if json_cases.recognises(text):
        json_cases.read(text, cases)
        return
    header = table.find_header(text)
    if not (header and header.has_row_below) and statement.recognises(text):
        statement.read(text, cases)
    elif header:
        table.read(text, header, cases)
    else:
        pairs.read(text, cases)
