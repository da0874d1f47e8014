"""Reads the cases of one file, in three steps: its shape, its columns' roles, and its leftovers."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.leftovers import Leftovers
from parallel_solver.files.names import CLAIM_FIELDS, field_of, input_among
from parallel_solver.files.pairs import pairs_shape
from parallel_solver.files.records import is_json, json_shape, named_values
from parallel_solver.files.roles import NO_COLUMN, OUTCOME_FIELDS, Roles, Suspects, fits
from parallel_solver.files.shape import Block, NamedRow, PassOver, Shape, blocks_of
from parallel_solver.files.statement import is_statement, statement_rows
from parallel_solver.files.table import find_header, table_shape
from parallel_solver.files.text import (
    HEAD,
    at_line,
    bare_lines,
    is_source_code,
    name_of,
    on_line,
    read_text,
)
from parallel_solver.game.values import counted, quoted

MAX_CASES = 10_000_000  # in one file

# Numbers, or one with a typo such as `1O`. A date is none, and nor is the `(2` of `(2 rows)`.
_NUMBERS = re.compile(r"[-+]?[0-9.,\s]++|[\[(][0-9.,\s]++[\])]|[0-9]*+[A-Za-z][0-9]*+")
_SIMPLEST = "The simplest shape that works is one case on each line, as in `10 11 false`"
# Text without one of these needs no closer look.
_SIGNS_OF_A_RULE = ("miser", "misèr", "reuse-", "rule")


def shape_of(text: str, pass_over: PassOver) -> Shape:
    """Step 1. A file with a header is a table, whatever its cells hold."""
    if is_json(text):
        return json_shape(text, pass_over)
    header = find_header(text)
    if not (header and header.has_row_below) and is_statement(text):
        return Shape("a problem statement", blocks_of(statement_rows(text, pass_over)))
    return table_shape(text, header, pass_over) if header else pairs_shape(text, pass_over)


class CaseFile:
    """One file. `blocks` reads it, and `summary` then says how. Both need `text.in_file`."""

    def __init__(self, path: str, rule: str = "reach", expected: str | None = None) -> None:
        """`rule` is for the cases that name none, and `expected` is that option of `batch`."""
        self.name = name_of(path)
        self.text = read_text(path)
        self.cases = 0
        self.is_blank = not self.text.content or self.text.content.isspace()
        self.leftovers = Leftovers(rule)
        self._expected = expected
        self._roles: dict[tuple[str, ...], Roles] = {}
        self._shape = Shape("nothing", iter([]))

    def blocks(self) -> Iterator[tuple[Roles, Block]]:
        """The rows that are cases, as wide as their names. Raises InputError, even at the end."""
        content = self.text.content
        self.text = self.text._replace(content="")
        self._shape = shape_of(content, self.leftovers.pass_over)
        suspects = Suspects(seeks_answers=self._expected is None)
        all_name_a_rule = all_have_a_claim = True
        for block in self._with_inputs_read(self._shape.blocks):
            roles = self._roles_of(block)
            block = self._cases_in(block, roles)
            suspects.watch(roles, block)
            self._look_into_own_cells(block, roles)
            all_name_a_rule &= "rule" in roles.question
            all_have_a_claim &= self._expected == NO_COLUMN or self._look_beside(block, roles)
            if self.cases + len(block.rows) > MAX_CASES:
                cause = f"there are more than {MAX_CASES:,} cases, which is the limit"
                raise at_line(block.lines[MAX_CASES - self.cases], cause)
            self.cases += len(block.rows)
            yield roles, block
        if not (self._roles or self.is_blank or content.strip() == "[]"):
            is_code = any(map(is_source_code, islice(bare_lines(content), HEAD)))
            hint = " This looks like source code, which is not read." if is_code else ""
            raise InputError(f"there are no cases in it.{hint} {_SIMPLEST}")
        suspects.finish()
        self.leftovers.finish(all_name_a_rule, all_have_a_claim)
        if self._expected not in (None, NO_COLUMN) and self.cases and not self._has_answers():
            raise InputError(f"it has no column {quoted(self._expected)}, which --expected names")

    def summary(self) -> str:
        """One line that gives the shape, the number of cases and the number of other lines."""
        text = f"{self.name}: {counted(self.cases, 'case')} read as {self._shape.name}"
        claims = {roles.names[at]: 0 for roles in self._roles.values() for _, at in roles.claims}
        if claims and self._shape.has_header:
            text += f", with the answers in {' and '.join(map(repr, claims))}"
        counts = self.leftovers.counts
        text += f"; {counted(counts.total(), 'line')} passed over"
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        return f"{text} ({kinds})" if kinds else text

    def _has_answers(self) -> bool:
        return any(roles.has_answers for roles in self._roles.values())

    def _roles_of(self, block: Block) -> Roles:
        """Step 2, by the names and by the first rows that have them."""
        if block.names not in self._roles:
            with on_line(block.line):
                roles = Roles.of(block.names, partial(_column, block), self._expected)
            self._roles[block.names] = roles
            for name in roles.names:
                self.leftovers.note_rules(block.line, name)
        return self._roles[block.names]

    def _with_inputs_read(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """In a table, a column `input` gives way to the columns of the cases in it."""
        for block in blocks:
            if (name := input_among(block.names)) is None:
                yield block
            else:
                yield from blocks_of(self._input_rows(block, block.names.index(name)))

    def _input_rows(self, block: Block, place: int) -> Iterator[NamedRow]:
        claims = [(field, at) for at, name in enumerate(block.names) if (field := field_of(name))]
        names = [name or f"column_{at + 1}" for at, name in enumerate(block.names)]
        if len(set(names)) < len(names):
            raise at_line(block.line, "two columns have the same name")
        is_unused = [not (name or _column(block, at)) for at, name in enumerate(block.names)]
        for line, row in zip(block.lines, block.rows, strict=True):
            if _is_case(row, [place], claims, least_digits=1):
                with on_line(line):
                    cells_by_name = zip(names, _fitted(row, len(names)), is_unused, strict=True)
                    named = {name: cell for name, cell, unused in cells_by_name if not unused}
                    named = named_values(named)
                yield line, named
            else:
                self._pass_over_row(line, row)

    def _cases_in(self, block: Block, roles: Roles) -> Block:
        """Step 3, for the rows that are headings, footers or notes."""
        if block.values is not block.rows:  # each of these rows has named its own values
            return block
        width = len(block.names)
        totals = map(itemgetter(roles.question["total"]), block.rows)
        if set(map(len, block.rows)) == {width} and all(map(str.isdigit, totals)):
            return block
        lines, rows = [], []
        for line, row in zip(block.lines, block.rows, strict=True):
            if _is_case(row, list(roles.question.values()), roles.claims, least_digits=2):
                with on_line(line):
                    rows.append(_fitted(row, width))
                lines.append(line)
            else:
                self._pass_over_row(line, row)
        return block._replace(lines=lines, rows=rows, values=rows)

    def _pass_over_row(self, line: int, row: list[str]) -> None:
        if said := [cell for cell in row if not cells.is_empty(cell)]:
            joint = " " if self._shape.name.endswith("spaces") else " | "
            self.leftovers.pass_over(line, joint.join(said), "title")

    def _look_beside(self, block: Block, roles: Roles) -> bool:
        """Whether every row has an answer. Beside one that has none, no note may give it."""
        answers = [at for field, at in roles.claims if field in OUTCOME_FIELDS]
        if any(not any(map(cells.is_empty, {row[at] for row in block.rows})) for at in answers):
            return True
        for at in roles.own:
            if "player" in "\n".join(map(itemgetter(at), block.rows)).lower():
                for line, row in zip(block.lines, block.rows, strict=True):
                    if all(cells.is_empty(row[a]) for a in answers) and cells.says_who_wins(
                        row[at]
                    ):
                        self.leftovers.pass_over(line, row[at], "remark", lacks_claim=True)
        return False

    def _look_into_own_cells(self, block: Block, roles: Roles) -> None:
        """They are copied, but may not name another rule, nor hide a claim in a JSON object."""
        for at in roles.own:
            column = list(map(itemgetter(at), block.rows))
            text = "\n".join(column).lower()
            if "rule" not in roles.question and any(sign in text for sign in _SIGNS_OF_A_RULE):
                for line, cell in zip(block.lines, column, strict=True):
                    self.leftovers.note_rules(line, cell)
            if "{" in text and block.values is not block.rows:
                for line, values in zip(block.lines, block.values, strict=True):
                    if key := _hidden_key(values[at], self._expected is None):
                        where = f"{quoted(key)} in {quoted(roles.names[at])}"
                        raise at_line(line, f"{where} is not read; put it beside n and total")


def _column(block: Block, at: int) -> list[str]:
    return [row[at] for row in block.rows if at < len(row) and not cells.is_empty(row[at])]


def _is_case(
    row: list[str], question: list[int], claims: list[tuple[str, int]], least_digits: int
) -> bool:
    """Whether a row has a number in its question, or digits in enough of its cells, or a claim."""
    given = [row[at] for at in question if at < len(row)]
    with_digits = [cell for cell in given if re.search("[0-9]", cell)]
    has_number = any(_NUMBERS.fullmatch(cells.tidy(cell)) for cell in with_digits)
    said = [(field, row[at]) for field, at in claims if at < len(row)]
    has_claim = any(not cells.is_empty(cell) and fits(field, cell) for field, cell in said)
    return has_number or len(with_digits) >= least_digits or has_claim


def _fitted(row: list[str], width: int) -> list[str]:
    """A row with exactly `width` cells. Only blank cells may be cut off."""
    if any(cell.strip() for cell in row[width:]):
        raise InputError(f"it has {len(row)} values, but there are {width} columns")
    return row[:width] + [""] * (width - len(row))


def _hidden_key(value: Any, seeks_answers: bool) -> str | None:
    """A key at any depth of a JSON value that gives a claim, or the used numbers."""
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            for key, inner in part.items():
                field = field_of(key)
                if field == "used" or (field in CLAIM_FIELDS and seeks_answers):
                    cell = cells.as_cell(inner)
                    if not cells.is_empty(cell) and fits(field, cell):
                        return str(key)
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part
    return None
