"""Holds the rows of a batch, so that each distinct case is handled only once.

A million rows may hold only a few thousand distinct cases. So a row is just its line, the index of
its case, and the cells that are copied. A case is validated, answered, formatted and checked once.

    Batch -> Section -> questions  [(10, 11), (18, 79)], and their claims
                     -> RowList    lines [2, 3, 4], indexes [0, 1, 0], copied [a, b, c]

To bound the memory, a file with many distinct cases is cut into sections, and whatever is not in
use is kept compressed.
"""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.checks import NO_CLAIMS, Claims, read_claims
from parallel_solver.files.names import COPY_PREFIX
from parallel_solver.files.read import CaseFile
from parallel_solver.files.roles import Roles
from parallel_solver.files.shape import Block
from parallel_solver.files.text import at_line, in_file
from parallel_solver.game.question import Question
from parallel_solver.game.result import USUAL_FIELDS, Outcome

SECTION_CASES = 32_768  # with so many distinct cases, a section is full
LIST_ROWS = 4096  # and with so many rows, a list

T = TypeVar("T")
Picker = Callable[[Sequence[Any]], tuple[Any, ...]]  # gives some of a row's cells


class Packed(Generic[T]):
    """A value that is kept pickled and compressed."""

    def __init__(self, value: T) -> None:
        self._data = zlib.compress(pickle.dumps(value), level=1)

    def unpack(self) -> T:
        """A copy of the value."""
        value: T = pickle.loads(zlib.decompress(self._data))
        return value


class RowList(NamedTuple):
    """Consecutive rows. Each list has one item for each row."""

    lines: list[int]
    indexes: list[int]  # into the section's cases
    copied: list[tuple[Any, ...]]  # the cells that are copied to the output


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
    row_lists: list[Packed[RowList]]


class Batch:
    """The rows of some files. As a collection, it holds the question of each section's cases."""

    def __init__(
        self, paths: Sequence[str], rule: str = "reach", expected: str | None = None
    ) -> None:
        """Read and check every case. The arguments are those of `batch`. Raises InputError."""
        if list(paths).count("-") > 1:
            raise InputError("standard input (-) can be given only once")
        self.files: list[CaseFile] = []
        self.sections: list[Section] = []
        self.has_claims = False
        self.claims_lengths = False
        self._rule = rule
        self._is_copied: dict[str, bool] = {}  # for each column, in order of first appearance
        for path in paths:
            with in_file(path):
                self._add_file(CaseFile(path, rule, expected))
        if all(file.is_blank for file in self.files):
            raise InputError(f"{self.files[0].name}: there are no cases in it")

    @property
    def copied_columns(self) -> list[str]:
        """The columns that are copied from any file."""
        return [name for name, is_copied in self._is_copied.items() if is_copied]

    @property
    def encoding(self) -> str:
        """For a table of results: that of the files, so that their text comes back as it was."""
        found = {file.text.encoding for file in self.files if not file.text.is_ascii}
        if len(found) > 1:
            return "utf-8-sig"
        return next(iter(found), None) or "utf-8"

    def __len__(self) -> int:
        return sum(section.case_count for section in self.sections)

    def __iter__(self) -> Iterator[Question]:
        return (question for section in self.sections for question in section.questions.unpack())

    def _add_file(self, file: CaseFile) -> None:
        self.files.append(file)
        section = _OpenSection(file.name)
        layouts: dict[tuple[str, ...], _Layout] = {}
        for roles, block in file.blocks():
            if len(section.questions) >= SECTION_CASES:
                self.sections.append(section.finish())
                section = _OpenSection(file.name)
            if block.names not in layouts:
                layouts[block.names] = _Layout(roles)
            layout = layouts[block.names]
            for name in layout.copied:
                if not self._is_copied.get(name):
                    self._is_copied[name] = layout.is_worth_copying(name, block)
            self._add_rows(section, layout, block)
        self.sections.append(section.finish())

    def _add_rows(self, section: "_OpenSection", layout: "_Layout", block: Block) -> None:
        index_of = section.index_of.setdefault(block.names, {})
        cases = list(map(layout.pick_case, block.rows))
        for at in [at for at, case in enumerate(cases) if case not in index_of]:
            if cases[at] not in index_of:
                index_of[cases[at]] = len(section.questions)
                try:
                    self._add_case(section, layout, block.rows[at])
                except InputError as error:
                    raise at_line(block.lines[at], error) from None
        copied = map(layout.pick_copied, block.values) if layout.copied else [()] * len(cases)
        section.add_rows(block.lines, map(index_of.__getitem__, cases), copied)

    def _add_case(self, section: "_OpenSection", layout: "_Layout", row: list[str]) -> None:
        """Validate a case that is new to its section."""
        question = layout.roles.question_in(row, self._rule)
        given = tuple([(field, row[at]) for field, at in layout.roles.claims])
        claims = read_claims(given, len(question.used) % 2 == 1)
        if claims != NO_CLAIMS:
            game, used, *_ = question
            question = Question(game, used, claims.need_all_moves, claims.need_length)
            self.has_claims = True
            self.claims_lengths |= question.length
        section.questions.append(question)
        section.cases.claims.append(claims)
        section.cases.copied_names.append(layout.copied_names)


class _Layout:
    """Which cells below one header make a case, and which are copied under what names."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        claims = [at for _, at in roles.claims]
        self.copied: dict[str, int] = {}
        for at in sorted(claims + roles.own):
            # In a result file, the new results take the place of the solver's own columns.
            name = roles.names[at] or f"column_{at + 1}"
            if not (roles.is_result and name in USUAL_FIELDS) or name == "reason":
                while name in self.copied or name in USUAL_FIELDS:
                    name = COPY_PREFIX + name
                self.copied[name] = at
        self.copied_names = tuple(self.copied)
        self.pick_copied = _picker(*self.copied.values())
        self.pick_case = _picker(*roles.question.values(), *claims)

    def is_worth_copying(self, copied_name: str, block: Block) -> bool:
        """A column without a name needs a value. A result's `reason` needs one that is the user's,
        and the solver gives a reason only for `unknown`."""
        at = self.copied[copied_name]
        names = self.roles.names
        if names[at] == "reason" and self.roles.is_result:
            outcome = names.index("outcome")
            decided = (row for row in block.rows if row[outcome] != Outcome.UNKNOWN)
            return not all(cells.is_empty(row[at]) for row in decided)
        return bool(names[at]) or any(row[at].strip() for row in block.rows)


class _OpenSection:
    """A section that is being filled."""

    def __init__(self, file: str) -> None:
        self.questions: list[Question] = []
        self.cases = Cases([], [])
        self.index_of: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}  # by names, and cells
        self._file = file
        self._rows = RowList([], [], [])
        self._row_lists: list[Packed[RowList]] = []

    def add_rows(
        self, lines: list[int], indexes: Iterable[int], copied: Iterable[tuple[Any, ...]]
    ) -> None:
        self._rows.lines.extend(lines)
        self._rows.indexes.extend(indexes)
        self._rows.copied.extend(copied)
        if len(self._rows.lines) >= LIST_ROWS:
            self._row_lists.append(Packed(self._rows))
            self._rows = RowList([], [], [])

    def finish(self) -> Section:
        row_lists = [*self._row_lists, Packed(self._rows)]
        questions = Packed(self.questions)
        return Section(self._file, len(self.questions), questions, Packed(self.cases), row_lists)


def _picker(*places: int) -> Picker:
    """Like `itemgetter`, but it always gives a tuple."""
    if len(places) > 1:
        return itemgetter(*places)
    return lambda row: (row[places[0]],) if places else ()
