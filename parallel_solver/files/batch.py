"""Holds the checked rows of a batch, so that each distinct case is handled only once.

A million rows may hold only a few thousand distinct cases. So a row is just its line, the index of
its case, and its extra cells. A case is validated, answered, formatted and checked once, and its
rows copy the outcome.

    Batch -> Section -> questions  [(10, 11), (18, 79)], and the Expectation for each
                     -> Rows       lines [2, 3, 4], indexes [0, 1, 0], extras [a, b, c]

To bound the memory, a file with many distinct cases is cut into sections, and whatever is not in
use is kept compressed.
"""

import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.cells import LENIENT_ANSWER_NAMES, QUESTION_FIELDS, locate, spelling
from parallel_solver.files.rows import Row, fitted
from parallel_solver.files.text import at_line, may_hold_case
from parallel_solver.game.question import Question
from parallel_solver.game.result import USUAL_FIELDS, Outcome, Result
from parallel_solver.game.values import counted

MAX_CASES = 10_000_000  # in one file
SECTION_CASES = 32_768  # the most distinct cases in a section
LIST_ROWS = 4096  # the most rows in one list

_RESULT_FIELDS = set(USUAL_FIELDS)
_ONLY_IN_RESULT_FILES = {"outcome", "winning_moves", "source", "seconds"}
_READ = (*QUESTION_FIELDS, "expected", "moves")
# The answers in a result file beside the outcome, each with the option that checks it in full.
# Nothing checks the last two.
_ANSWERS_OF_RESULTS = {
    "winning_moves": "--all-moves",
    "winning_move": "--all-moves",
    "plies": "--length",
    "best_line": None,
    "move_lengths": None,
}
_MOST_LISTED = 10  # line numbers in one message

T = TypeVar("T")


class Packed(Generic[T]):
    """A value that is kept pickled and compressed."""

    def __init__(self, value: T) -> None:
        self._data = zlib.compress(pickle.dumps(value), level=1)

    def unpack(self) -> T:
        """A copy of the value."""
        value: T = pickle.loads(zlib.decompress(self._data))
        return value


class Expectation(NamedTuple):
    """What a file says of a case beside its question. Most cases of a file have the same."""

    expected: cells.Expected
    expected_moves: tuple[int, ...]
    extra_names: tuple[str, ...]  # the names of its rows' extra cells
    expected_move: int | None = None  # these two come only from a result file
    expected_plies: int | None = None

    @property
    def has_answer(self) -> bool:
        """Whether the file expects anything."""
        return any((self.expected, self.expected_moves, self.expected_move, self.expected_plies))

    def checks(self, result: Result) -> bool:
        """Whether the file expects an answer, and the solver has found one to compare it with."""
        return self.has_answer and result.outcome is not Outcome.UNKNOWN

    def mismatch(self, result: Result) -> str | None:
        """How a known result differs from what the file expects, if it does."""
        if self.expected and result.outcome not in self.expected:
            wanted = " or ".join(o for o in Outcome if o in self.expected)
            return f"expected {wanted}, but it is a {result.outcome}"
        listed, wins = self.expected_moves, result.winning_moves
        if listed and (listed != wins if wins is not None else result.winning_move not in listed):
            found = " ".join(map(str, wins or filter(None, [result.winning_move]))) or "none"
            return f"expected the winning moves {' '.join(map(str, listed))}, but found {found}"
        knows_all_wins = wins is not None or result.outcome is not Outcome.WIN
        if self.expected_move and knows_all_wins and self.expected_move not in (wins or ()):
            return f"expected {self.expected_move} to win, but it does not"
        if self.expected_plies and result.plies not in (None, self.expected_plies):
            return f"expected {self.expected_plies} plies, but the game has {result.plies}"
        return None


class Rows(NamedTuple):
    """Consecutive rows. Each list has one item for each row."""

    lines: list[int]
    indexes: list[int]  # into the section's cases
    extras: list[tuple[str, ...]]  # the cells that are carried through to the output


class Section(NamedTuple):
    """Consecutive rows of one file, and their distinct cases in order of first appearance."""

    file: str
    case_count: int
    questions: Packed[list[Question]]  # one for each case, for the solver
    expectations: Packed[list[Expectation]]  # one for each case, for the output
    row_lists: list[Packed[Rows]]


class Batch:
    """The rows of some files. As a collection, it holds the question of each section's cases."""

    def __init__(self) -> None:
        self.reports: list[Report] = []
        self.sections: list[Section] = []

    def add(self, file: "CaseFile") -> None:
        """Add a file that has been read to its end."""
        self.reports.append(file.report)
        self.sections += file.finish()

    @property
    def extra_columns(self) -> list[str]:
        """The columns that are carried through from any file, in order of first appearance."""
        return list({name: None for report in self.reports for name in report.extra_columns})

    def __len__(self) -> int:
        return sum(section.case_count for section in self.sections)

    def __iter__(self) -> Iterator[Question]:
        return (question for section in self.sections for question in section.questions.unpack())


class Columns(NamedTuple):
    """What a header says about the rows below it."""

    pick: Callable[[list[str]], tuple[str, ...]]  # a row's cells for _READ, and its further answers
    answer: str  # the name of the column that is checked, if there is one
    is_lenient: bool  # whether that column may also hold text that is no answer
    extra_names: tuple[str, ...]  # the names in the output of the columns that are carried through
    pick_extras: Callable[[list[str]], tuple[str, ...]]  # gives a row's cells in those columns
    width: int


class CaseFile:
    """Checks the rows of one file, and gathers them into sections. Every shape's reader uses it."""

    def __init__(self, name: str, rule: str) -> None:
        """`rule` is for the cases that name none."""
        self.report, self._rule = Report(name), rule
        self.has_header = False  # true for a table and for JSON, which may have no cases
        self._columns: dict[tuple[str, ...], Columns] = {}
        self._sections: list[Section] = []
        # The section that is being filled:
        self._questions: list[Question] = []
        self._expectations: list[Expectation] = []
        # Each case's index, by the names of its extra cells and then by the cells that were read.
        self._index_of = defaultdict[tuple[str, ...], dict[tuple[str, ...], int]](dict)
        self._row_lists: list[Packed[Rows]] = []
        self._rows = Rows([], [], [])

    def columns(self, line: int, names: Sequence[str]) -> Columns:
        """Interpret a header."""
        key = tuple(names)
        if key not in self._columns:
            try:
                self._columns[key] = columns = _columns([name.strip() for name in names])
            except InputError as error:
                raise at_line(line, error) from None
            self.report.extra_columns |= dict.fromkeys(columns.extra_names)
            if self.has_header and columns.answer:
                self.report.answer_columns[columns.answer] = None
        return self._columns[key]

    def add(self, columns: Columns, rows: Iterable[Row]) -> None:
        """Check and keep rows that have the same columns."""
        pick, _, is_lenient, extra_names, pick_extras, width = columns
        report, index_of = self.report, self._index_of[extra_names]
        lines, indexes, extras = self._rows
        may_hide_answers = bool(extra_names) and not report.has_answers
        for line, row in rows:
            try:
                if len(row) != width:
                    row = fitted(row, width)
                if report.cases == MAX_CASES:
                    raise InputError(f"there are more than {MAX_CASES:,} cases, which is the limit")
                row.append("")  # the cell of every field that has no column
                read = self._without_remark(line, pick(row)) if is_lenient else pick(row)
                index = index_of.get(read)
                if index is None:
                    index = index_of[read] = self._add_case(read, extra_names)
            except InputError as error:
                raise at_line(line, error) from None
            report.cases += 1
            lines.append(line)
            indexes.append(index)
            extras.append(pick_extras(row) if extra_names else ())
            if may_hide_answers:
                may_hide_answers = report.note_extras(extra_names, extras[-1])
            if len(lines) == LIST_ROWS:
                self._end_list()

    def add_named(self, line: int, case: dict[str, str]) -> None:
        """Check and keep a case that names its own values."""
        self.add(self.columns(line, list(case)), [(line, list(case.values()))])

    def finish(self) -> list[Section]:
        """The sections of the whole file."""
        self._end_section()
        return self._sections

    def _without_remark(self, line: int, read: tuple[str, ...]) -> tuple[str, ...]:
        """Leave out, and report, text in the answer column that is no answer."""
        at = _READ.index("expected")
        if not read[at].strip() or cells.is_answer(read[at]):
            return read
        self.report.unchecked.append(line)
        return (*read[:at], "", *read[at + 1 :])

    def _add_case(self, read: tuple[str, ...], extra_names: tuple[str, ...]) -> int:
        """Validate a case that is new to this section, and give its index."""
        n, pool, total, used, rule, answer, moves, *further = read
        question = cells.question(n, pool, total, used, cells.tidy(rule) or self._rule)
        expectation = _expectation(answer, moves, extra_names, *further[:2])
        self.report.has_answers |= expectation.has_answer
        if further:
            named = zip(_ANSWERS_OF_RESULTS, [moves, *further], strict=True)
            self.report.result_columns.update(name for name, cell in named if cells.tidy(cell))
        if len(self._questions) == SECTION_CASES:
            self._end_section()
        self._questions.append(question)
        self._expectations.append(expectation)
        return len(self._questions) - 1

    def _end_list(self) -> None:
        self._row_lists.append(Packed(self._rows))
        for items in self._rows:
            items.clear()

    def _end_section(self) -> None:
        self._end_list()
        packed = Packed(self._questions), Packed(self._expectations), self._row_lists
        self._sections.append(Section(self.report.name, len(self._questions), *packed))
        self._questions, self._expectations, self._row_lists = [], [], []
        for index_of in self._index_of.values():
            index_of.clear()


@lru_cache(maxsize=256)  # so that equal expectations are one object, which is pickled once
def _expectation(
    answer: str, moves: str, extra_names: tuple[str, ...], move: str = "", plies: str = ""
) -> Expectation:
    return Expectation(
        cells.expected_outcomes(answer),
        tuple(sorted(cells.numbers(moves, "each move"))),
        extra_names,
        _claimed(move),
        _claimed(plies),
    )


def _claimed(cell: str) -> int | None:
    """A number of a result file. Other programs may write NA or 0 for an empty cell."""
    try:
        return cells.number(cell, "it", 1)
    except InputError:
        return None


def _columns(names: list[str]) -> Columns:
    read = locate(names, _READ)
    # In a result file, the solver's own columns are replaced by the new results. In any other
    # file, a column with the name of a result's field is the user's, and is kept under a prefix.
    replaced = _RESULT_FIELDS if set(names) >= _ONLY_IN_RESULT_FILES else set()
    carried: dict[str, int] = {}
    for at, name in enumerate(names):
        if at not in read[: len(QUESTION_FIELDS)] and name not in replaced:
            name = name or f"column_{at + 1}"
            while name in carried or name in _RESULT_FIELDS:
                name = f"input_{name}"
            carried[name] = at
    if replaced:
        read += tuple(names.index(n) if n in names else None for n in [*_ANSWERS_OF_RESULTS][1:])
    pick = _picker(*(-1 if at is None else at for at in read))  # `add` puts "" at -1
    answer_at = read[_READ.index("expected")]
    answer = "" if answer_at is None else names[answer_at]
    is_lenient = spelling(answer) in LENIENT_ANSWER_NAMES
    return Columns(pick, answer, is_lenient, tuple(carried), _picker(*carried.values()), len(names))


def _picker(*places: int) -> Callable[[list[str]], tuple[str, ...]]:
    """Like `itemgetter`, but it always gives a tuple."""
    if len(places) > 1:
        return itemgetter(*places)
    return lambda row: (row[places[0]],) if places else ()


class Report:
    """How a file was read, and what was passed over.

    The file's reader fills this in. Blank lines and the rules of a table are not counted.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.shape = ""
        self.guessed_encoding: str | None = None
        self.cases = 0
        self.extra_columns: dict[str, None] = {}  # in order
        self.answer_columns: dict[str, None] = {}
        self.has_answers = False
        self.result_columns: set[str] = set()  # those of _ANSWERS_OF_RESULTS that are not empty
        self.only_answers: dict[str, bool] = {}  # for each extra column that is not empty
        self.passed_over = Counter[str]()
        self.titles: list[int] = []
        self.skipped: list[int] = []
        self.unchecked: list[int] = []  # lines whose answer column holds some other text

    def pass_over(self, number: int, line: str, kind: str) -> None:
        """Count a line that is not read. `kind` is "title", "comment", "prose" or the like."""
        self.passed_over[kind] += 1
        if kind == "title":
            self.titles.append(number)
        elif may_hold_case(line):
            self.warn_skipped(number)

    def warn_skipped(self, number: int) -> None:
        """Warn that a line, or a part of it, is not read although it may belong to a case."""
        if self.skipped[-1:] != [number]:
            self.skipped.append(number)

    def note_extras(self, names: Sequence[str], extras: Sequence[str]) -> bool:
        """Look for answers in a row's extra cells. False once no later row can change a warning."""
        for name, cell in zip(names, extras, strict=True):
            if self.only_answers.get(name, True) and cell.strip():
                is_word = cells.is_answer(cell) and not cells.answer_word(cell).isdigit()
                self.only_answers[name] = is_word
        return not self.has_answers and any(self.only_answers.get(name, True) for name in names)

    def warnings(self, all_moves: bool = False, length: bool = False) -> Iterator[str]:
        """What the user should know before trusting the results of a run with these options."""
        given = {"--all-moves": all_moves, "--length": length, None: False}
        for name, option in _ANSWERS_OF_RESULTS.items():
            if name in self.result_columns and not given[option]:
                how = f"checked in full only with {option}" if option else "not checked"
                yield f"the column {name} is {how}"
        if self.guessed_encoding:
            yield (
                f"read as {self.guessed_encoding}, which is a guess; "
                "if the text looks wrong, save the file as UTF-8"
            )
        if self.titles:
            yield f"read as a title, not as a case: {_listed(self.titles)}"
        if self.skipped:
            yield f"passed over text that looks like part of a case: {_listed(self.skipped)}"
        if self.unchecked:
            yield (
                "an expected answer is not true, false, win, loss, draw, W or L, "
                f"and was not checked: {_listed(self.unchecked)}"
            )
        for name, only_answers in self.only_answers.items():
            if only_answers and not self.has_answers:
                yield (
                    f"the column {name!r} holds only answers such as true and false, "
                    "but nothing was checked; name it 'expected' to have it checked"
                )

    def summary(self) -> str:
        """One line that gives the shape, the number of cases and the number of other lines."""
        answers = " or ".join(map(repr, self.answer_columns))
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.passed_over.items())
        lines = counted(self.passed_over.total(), "line")
        return (
            f"{self.name}: {counted(self.cases, 'case')} read as {self.shape}"
            + (f", with the answers in {answers}" if answers else "")
            + f"; {lines} passed over"
            + (f" ({kinds})" if kinds else "")
        )


def _listed(numbers: list[int]) -> str:
    more = len(numbers) - _MOST_LISTED
    first = ", ".join(map(str, sorted(numbers)[:_MOST_LISTED]))
    return f"{'line' if len(numbers) == 1 else 'lines'} {first}" + (
        f" and {more:,} more" if more > 0 else ""
    )
