"""Builds checked entries from named cells. The reader of every shape hands its cases to this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.cells import LENIENT_ANSWER_NAMES, QUESTION_FIELDS, locate, spelling
from parallel_solver.files.reading import answers
from parallel_solver.files.reading.report import Report
from parallel_solver.files.spool import Spool
from parallel_solver.files.text import at_line
from parallel_solver.game.question import Question
from parallel_solver.game.result import USUAL_FIELDS, Outcome, Result

MAX_ENTRIES = 10_000_000

_RESULT_FIELDS = set(USUAL_FIELDS)
_ONLY_IN_RESULT_FILES = {"outcome", "winning_moves", "source", "seconds"}
_READ = (*QUESTION_FIELDS, "expected", "moves")


class Entry(NamedTuple):
    """One case of a file."""

    file: str
    line: int
    question: Question
    expected: answers.Expected
    expected_moves: tuple[int, ...]
    extras: tuple[tuple[str, str], ...]

    def checks(self, result: Result) -> bool:
        """Whether the file expects an answer, and the solver has found one to compare it with."""
        return bool(self.expected or self.expected_moves) and result.outcome is not Outcome.UNKNOWN

    def mismatch(self, result: Result) -> str | None:
        """How a known result differs from what the file expects, if it does."""
        if self.expected and result.outcome not in self.expected:
            wanted = " or ".join(o for o in Outcome if o in self.expected)
            return f"expected {wanted}, but it is a {result.outcome}"
        listed, wins = self.expected_moves, result.winning_moves
        if listed and (listed != wins if wins is not None else result.winning_move not in listed):
            found = " ".join(map(str, wins or filter(None, [result.winning_move]))) or "none"
            return f"expected the winning moves {' '.join(map(str, listed))}, but found {found}"
        return None


# An entry as plain tuples, which pickle several times faster than named ones. A Meaning holds the
# question's fields, the expected answer and the expected moves. Equal rows share one Meaning.
Meaning = tuple[tuple[Any, ...], answers.Expected, tuple[int, ...]]
PackedEntry = tuple[str, int, Meaning, tuple[tuple[str, str], ...]]


def unpacked(entries: Iterable[PackedEntry]) -> Iterator[Entry]:
    """Turn packed entries into Entry objects."""
    for file, line, (question, expected, moves), extras in entries:
        yield Entry(file, line, Question(*question), expected, moves, extras)


class Columns(NamedTuple):
    """What a header says about the rows below it."""

    pick: Callable[[list[str]], tuple[str, ...]]  # gives a row's cell for each field of _READ
    answer: str  # the name of the column that is checked, if there is one
    is_lenient: bool  # whether that column may also hold text that is no answer
    carried: tuple[tuple[str, int], ...]  # the name in the output and the index of other columns
    width: int


class CaseFile:
    """Checks the cases of one file, and adds them to the entries of the batch."""

    def __init__(self, entries: Spool[PackedEntry], report: Report, all_moves: bool) -> None:
        self.report = report
        self.has_header = False  # true for a table and for JSON, which may have no cases
        self._entries, self._all_moves = entries, all_moves
        self._columns: dict[tuple[str, ...], Columns] = {}

    def columns(self, line: int, names: Sequence[str]) -> Columns:
        """Interpret a header."""
        key = tuple(names)
        if key not in self._columns:
            try:
                self._columns[key] = columns = _columns([name.strip() for name in names])
            except InputError as error:
                raise at_line(line, error) from None
            self.report.extra_columns |= dict.fromkeys(name for name, _ in columns.carried)
            if self.has_header and columns.answer:
                self.report.answer_columns[columns.answer] = None
        return self._columns[key]

    def add(self, line: int, columns: Columns, row: list[str]) -> None:
        """Check a row, and keep it."""
        report = self.report
        try:
            if len(row) != columns.width:
                row = _fitted(row, columns.width)
            if report.cases == MAX_ENTRIES:
                raise InputError(f"there are more than {MAX_ENTRIES:,} cases, which is the limit")
            *question, answer, listed_moves = columns.pick([*row, ""])
            if columns.is_lenient and answer.strip() and not answers.is_answer(answer):
                report.unchecked.append(line)
                answer = ""
            meaning = _interpret(self._all_moves, *question, answer, listed_moves)
        except InputError as error:
            raise at_line(line, error) from None
        extras = tuple([(name, row[at]) for name, at in columns.carried]) if columns.carried else ()
        self._entries.append((report.name, line, meaning, extras))
        report.cases += 1
        _, expected, moves = meaning
        if expected or moves:
            report.has_answers = True
        elif extras and not report.has_answers:
            for name, cell in extras:
                if report.only_answers.get(name, True) and cell.strip():
                    report.only_answers[name] = _is_answer_word(cell)

    def add_named(self, line: int, case: dict[str, str]) -> None:
        """Check and keep a case that names its own values."""
        self.add(line, self.columns(line, list(case)), list(case.values()))


def _is_answer_word(cell: str) -> bool:
    return answers.is_answer(cell) and not answers.word(cell).isdigit()


def _fitted(row: list[str], width: int) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise InputError(f"it has {len(row)} values, but there are {width} columns")
    return row + [""] * (width - len(row))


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
    pick = itemgetter(*(-1 if at is None else at for at in read))  # `add` puts "" at -1
    answer_at = read[_READ.index("expected")]
    answer = "" if answer_at is None else names[answer_at]
    is_lenient = spelling(answer) in LENIENT_ANSWER_NAMES
    return Columns(pick, answer, is_lenient, tuple(carried.items()), len(names))


@lru_cache(maxsize=1 << 15)
def _interpret(
    all_moves: bool, n: str, pool: str, total: str, used: str, rule: str, expected: str, moves: str
) -> Meaning:
    question = tuple(cells.question(n, pool, total, used, rule, all_moves))
    return question, answers.expected(expected), tuple(sorted(cells.numbers(moves, "each move")))
