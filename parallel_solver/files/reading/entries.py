"""Builds checked entries out of named cells, which is what every shape of file comes down to."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.files.reading import cells
from parallel_solver.files.reading.text import at_line
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, ask
from parallel_solver.game.result import Outcome, Result
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import shown

MAX_ENTRIES = 10_000_000

_RESULT_FIELDS = {field.name for field in dataclasses.fields(Result)}
_RESULT_MARKS = {"outcome", "winning_moves", "source", "seconds"}
_READ = ("n", "pool", "total", "used", "rule", "expected", "moves")


class Entry(NamedTuple):
    """One case of a file."""

    line: int
    question: Question
    expected: frozenset[Outcome] | None
    expected_moves: tuple[int, ...]
    extras: tuple[tuple[str, str], ...]

    def checks(self, result: Result) -> bool:
        """Whether the file expects something that the result can be held to."""
        expects = self.expected not in (None, cells.ANYTHING) or bool(self.expected_moves)
        return expects and result.outcome is not Outcome.UNKNOWN

    def mismatch(self, result: Result) -> str | None:
        """How a result differs from what the file expects, if it does."""
        if not self.checks(result):
            return None
        if self.expected and result.outcome not in self.expected:
            wanted = " or ".join(o for o in Outcome if o in self.expected)
            return f"expected {wanted}, but it is a {result.outcome}"
        listed, wins = self.expected_moves, result.winning_moves
        if listed and (listed != wins if wins is not None else result.winning_move not in listed):
            found = " ".join(map(str, wins or filter(None, [result.winning_move]))) or "none"
            return f"expected the winning moves {' '.join(map(str, listed))}, but found {found}"
        return None


class Columns(NamedTuple):
    """Where each field stands in a row, and which cells are carried through under what name."""

    read: tuple[int | None, ...]  # in the order of _READ
    carried: tuple[tuple[str, int], ...]
    width: int


def is_header(names: Sequence[str]) -> bool:
    """Whether these names are enough to read a case by."""
    fields = set(map(cells.field_of, names))
    return "total" in fields and bool(fields & {"n", "pool"})


class CaseFile:
    """The entries of a file, as its reader adds them."""

    def __init__(self, all_moves: bool, results: bool) -> None:
        self.entries: list[Entry] = []
        self.extra_columns: dict[str, None] = {}  # in order
        self.titles: list[int] = []  # lines that were passed over as such
        self.has_header = False
        self._all_moves, self._results = all_moves, results
        self._columns: dict[tuple[str, ...], Columns] = {}

    def columns(self, line: int, names: Sequence[str]) -> Columns:
        """Interpret a header."""
        key = tuple(names)
        if key not in self._columns:
            try:
                self._columns[key] = _columns([name.strip() for name in names], self._results)
            except InputError as error:
                raise at_line(line, error) from None
            self.extra_columns |= dict.fromkeys(name for name, _ in self._columns[key].carried)
        return self._columns[key]

    def add(self, line: int, columns: Columns, row: list[str]) -> None:
        """Check a row, and keep it."""
        try:
            if len(row) > columns.width and any(cell.strip() for cell in row[columns.width :]):
                raise InputError(f"it has {len(row)} values, but there are {columns.width} columns")
            if len(self.entries) == MAX_ENTRIES:
                raise InputError(f"there are more than {MAX_ENTRIES:,} cases, which is the limit")
            row = row + [""] * (columns.width - len(row))
            texts = ["" if at is None else row[at] for at in columns.read]
            extras = tuple([(name, row[at]) for name, at in columns.carried])
            self.entries.append(Entry(line, *_interpret(self._all_moves, *texts), extras))
        except InputError as error:
            raise at_line(line, error) from None


def _columns(names: list[str], results: bool) -> Columns:
    if not is_header(names):
        raise InputError(f"a case needs n (or pool) and total, but this has {shown(names)}")
    spellings = [cells.spelling(name) for name in names]
    answers = ("outcome",) if results else cells.NAMES["expected"]
    first_answer = next((spelling for spelling in answers if spelling in spellings), None)
    read: dict[str, int] = {}
    for at, spelling in enumerate(spellings):
        field = cells.FIELDS.get(spelling)
        if field and (field != "expected" or spelling == first_answer):
            if field in read:
                raise InputError(f"both {names[read[field]]!r} and {names[at]!r} give the {field}")
            read[field] = at
    # The solver's own columns are written afresh. A user's column of the same name is kept.
    fresh = _RESULT_FIELDS if set(names) >= _RESULT_MARKS else set()
    question = {at for field, at in read.items() if field not in ("expected", "moves")}
    carried: dict[str, int] = {}
    for at, name in enumerate(names):
        if at not in question and name not in fresh:
            name = name or f"column_{at + 1}"
            while name in carried or name in _RESULT_FIELDS:
                name = f"input_{name}"
            carried[name] = at
    return Columns(tuple(map(read.get, _READ)), tuple(carried.items()), len(names))


@lru_cache(maxsize=1 << 16)
def _interpret(
    all_moves: bool, n: str, pool: str, total: str, used: str, rule: str, expected: str, moves: str
) -> tuple[Question, frozenset[Outcome] | None, tuple[int, ...]]:
    question = ask(
        _pool(n, pool),
        cells.number(total, "total", 0),
        cells.numbers(used, "each used number"),
        cells.tidy(rule).lower().replace("è", "e") or Rule.REACH,
        all_moves,
    )
    return question, cells.answer(expected), tuple(sorted(cells.numbers(moves, "each move")))


@lru_cache(maxsize=1024)
def _pool(n: str, cell: str) -> Pool:
    text = cells.tidy(cell)
    if not text:
        return Pool(cells.number(n, "n", 1))
    if text.startswith("[") or " " in text:
        parts = text.strip("[]").replace(",", " ").split()
        pool = Pool.parse(",".join(parts) + ("x1" if text.strip("[] ").isdigit() else ""))
    elif text.endswith((".0", ".00")):
        pool = Pool(cells.number(text, "pool", 1))
    else:
        pool = Pool.parse(text)
    if cells.tidy(n) and cells.number(n, "n", 1) != pool.size:
        raise InputError(f"n is {cells.tidy(n)}, but the pool {pool} has {pool.size} numbers")
    return pool
