"""Holds the rows of a batch, so that each distinct case is handled only once.

A million rows may hold only a few thousand distinct cases. So a row is just its line, the index of
its case, and the cells that are copied. A case is validated, answered, formatted and checked once.

    Batch -> Section -> questions  [(10, 11), (18, 79)], and their claims
                     -> Rows       lines [2, 3, 4], indexes [0, 1, 0], copied [a, b, c]

To bound the memory, a file with many distinct cases is cut into sections, and whatever is not in
use is kept compressed.
"""

import pickle
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.checks import NO_CLAIMS, Claims, read_claims
from parallel_solver.files.fields import COPY_PREFIX, Fields, hidden_rule
from parallel_solver.files.rows import Row, fitted
from parallel_solver.files.text import at_line
from parallel_solver.game.question import Question
from parallel_solver.game.result import USUAL_FIELDS
from parallel_solver.game.values import counted

MAX_CASES = 10_000_000  # in one file
SECTION_CASES = 32_768  # the most distinct cases in a section
LIST_ROWS = 4096  # the most rows in one list

T = TypeVar("T")
Picker = Callable[[list[str]], tuple[str, ...]]  # gives some of a row's cells


class Packed(Generic[T]):
    """A value that is kept pickled and compressed."""

    def __init__(self, value: T) -> None:
        self._data = zlib.compress(pickle.dumps(value), level=1)

    def unpack(self) -> T:
        """A copy of the value."""
        value: T = pickle.loads(zlib.decompress(self._data))
        return value


class Rows(NamedTuple):
    """Consecutive rows. Each list has one item for each row."""

    lines: list[int]
    indexes: list[int]  # into the section's cases
    copied: list[tuple[str, ...]]  # the cells that are copied to the output


class Cases(NamedTuple):
    """What a section's cases have beside their questions. Each list has one item for each case."""

    claims: list[Claims]
    copied_names: list[tuple[str, ...]]  # the names in the output of its rows' copied cells


class Section(NamedTuple):
    """Consecutive rows of one file, and their distinct cases in order of first appearance."""

    file: str
    case_count: int
    questions: Packed[list[Question]]  # each asks for all that its claims need
    cases: Packed[Cases]
    row_lists: list[Packed[Rows]]


class Report:
    """How a file was read. Blank lines and the rules of a table do not count as passed over."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.shape = ""
        self.guessed_encoding: str | None = None
        self.cases = 0
        self.has_claims = False
        self.claims_lengths = False
        self.claim_columns: dict[str, None] = {}  # in order
        self.copied_columns: dict[str, None] = {}
        self.passed_over = Counter[str]()  # lines, by kind: "title", "comment", "prose"...

    def pass_over(self, kind: str) -> None:
        """Count a line that is not read."""
        self.passed_over[kind] += 1

    def summary(self) -> str:
        """One line that gives the shape, the number of cases and the number of other lines."""
        text = f"{self.name}: {counted(self.cases, 'case')} read as {self.shape}"
        if self.claim_columns:
            text += f", with the answers in {' and '.join(map(repr, self.claim_columns))}"
        text += f"; {counted(self.passed_over.total(), 'line')} passed over"
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.passed_over.items())
        return f"{text} ({kinds})" if kinds else text


class Batch:
    """The rows of some files. As a collection, it holds the question of each section's cases."""

    def __init__(self) -> None:
        self.reports: list[Report] = []
        self.sections: list[Section] = []

    def add(self, file: "CaseFile") -> None:
        """Add a file that has been read to its end."""
        self.sections += file.finish()
        self.reports.append(file.report)

    @property
    def copied_columns(self) -> list[str]:
        """The columns that are copied from any file, in order of first appearance."""
        return list({name: None for report in self.reports for name in report.copied_columns})

    def __len__(self) -> int:
        return sum(section.case_count for section in self.sections)

    def __iter__(self) -> Iterator[Question]:
        return (question for section in self.sections for question in section.questions.unpack())


class Columns:
    """What a header says about the rows below it."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.fields = fields = Fields.of(names, checks_claims=True)
        claims = [at for _, at in fields.claims]
        copied: dict[str, int] = {}
        for at in sorted(claims + fields.further):
            # In a result file, the new results take the place of the solver's own columns.
            if not (fields.is_result and names[at] in USUAL_FIELDS):
                name = names[at] or f"column_{at + 1}"
                while name in copied or name in USUAL_FIELDS:
                    name = COPY_PREFIX + name
                copied[name] = at
        self.copied_names = tuple(copied)
        self.pick_copied = _picker(*copied.values())
        self.pick_case = _picker(*fields.question.values(), *claims)
        self.index_of: dict[tuple[str, ...], int] = {}  # of each case in the present section


class CaseFile:
    """Validates the rows of one file, and gathers them into sections. Every reader uses it."""

    def __init__(self, name: str, rule: str) -> None:
        """`rule` is for the cases that name none."""
        self.report = Report(name)
        self.has_header = False  # true for a table and for JSON, which may have no cases
        self._rule = rule
        self._columns: dict[tuple[str, ...], Columns] = {}
        self._holds_only_rules: dict[str, bool] = {}  # for each further column that is not empty
        self._sections: list[Section] = []
        # The section that is being filled:
        self._questions: list[Question] = []
        self._cases = Cases([], [])
        self._row_lists: list[Packed[Rows]] = []
        self._rows = Rows([], [], [])

    def columns(self, line: int, names: Sequence[str]) -> Columns:
        """Interpret a header."""
        key = tuple(names)
        if key not in self._columns:
            try:
                self._columns[key] = columns = Columns([name.strip() for name in names])
            except InputError as error:
                raise at_line(line, error) from None
            self.report.copied_columns |= dict.fromkeys(columns.copied_names)
            if self.has_header:
                claimed = (columns.names[at] for _, at in columns.fields.claims)
                self.report.claim_columns |= dict.fromkeys(claimed)
        return self._columns[key]

    def add(self, columns: Columns, rows: Iterable[Row]) -> None:
        """Validate and keep rows that have the same columns."""
        report = self.report
        width = len(columns.names)
        index_of = columns.index_of
        pick_case = columns.pick_case
        pick_copied = columns.pick_copied if columns.copied_names else None
        may_hide_a_rule = columns.fields.may_hide_a_rule
        lines, indexes, copied = self._rows
        for line, row in rows:
            try:
                if len(row) != width:
                    row = fitted(row, width)
                if report.cases == MAX_CASES:
                    raise InputError(f"there are more than {MAX_CASES:,} cases, which is the limit")
                case = pick_case(row)
                index = index_of.get(case)
                if index is None:
                    index = index_of[case] = self._add_case(columns, row)
            except InputError as error:
                raise at_line(line, error) from None
            report.cases += 1
            lines.append(line)
            indexes.append(index)
            copied.append(pick_copied(row) if pick_copied else ())
            if may_hide_a_rule:
                may_hide_a_rule = self._look_for_rules(columns.names, row, may_hide_a_rule)
            if len(lines) == LIST_ROWS:
                self._end_list()

    def add_named(self, line: int, case: dict[str, str]) -> None:
        """Validate and keep a case that names its own values."""
        self.add(self.columns(line, list(case)), [(line, list(case.values()))])

    def finish(self) -> list[Section]:
        """The sections of the whole file. Raises InputError."""
        for name, holds_only_rules in self._holds_only_rules.items():
            if holds_only_rules:
                raise hidden_rule(name)
        self._end_section()
        return self._sections

    def _look_for_rules(self, names: list[str], row: list[str], places: list[int]) -> list[int]:
        """Returns the places of the columns that have still held nothing but names of rules."""
        only_rules = self._holds_only_rules
        for at in places:
            if row[at].strip() and only_rules.get(names[at], True):
                only_rules[names[at]] = cells.is_rule(row[at])
        return [at for at in places if only_rules.get(names[at], True)]

    def _add_case(self, columns: Columns, row: list[str]) -> int:
        """Validate a case that is new to this section, and give its index."""
        question = columns.fields.question_in(row, self._rule)
        claims = read_claims(tuple([(field, row[at]) for field, at in columns.fields.claims]))
        if claims != NO_CLAIMS:
            game, used, *_ = question
            question = Question(game, used, claims.need_all_moves, claims.need_length)
            self.report.has_claims = True
            self.report.claims_lengths |= question.length
        if len(self._questions) == SECTION_CASES:
            self._end_section()
        self._questions.append(question)
        self._cases.claims.append(claims)
        self._cases.copied_names.append(columns.copied_names)
        return len(self._questions) - 1

    def _end_list(self) -> None:
        self._row_lists.append(Packed(self._rows))
        for items in self._rows:
            items.clear()

    def _end_section(self) -> None:
        self._end_list()
        count = len(self._questions)
        questions = Packed(self._questions)
        section = Section(self.report.name, count, questions, Packed(self._cases), self._row_lists)
        self._sections.append(section)
        self._questions = []
        self._cases = Cases([], [])
        self._row_lists = []
        for columns in self._columns.values():
            columns.index_of.clear()


def _picker(*places: int) -> Picker:
    """Like `itemgetter`, but it always gives a tuple."""
    if len(places) > 1:
        return itemgetter(*places)
    return lambda row: (row[places[0]],) if places else ()
