"""Reads batch files as people keep them: finds each file's shape, and reads its cases.

The shapes are a table, JSON, bare numbers, and a problem statement, which has its own module.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, takewhile, zip_longest
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.files import cells, fields, statement
from parallel_solver.files.batch import Batch, CaseFile, Report
from parallel_solver.files.fields import field_of, names_a_case
from parallel_solver.files.rows import (
    SEPARATORS,
    Header,
    Row,
    TableRows,
    as_cell,
    find_header,
    json_records,
)
from parallel_solver.files.text import (
    HEAD,
    MAX_LINE,
    MAX_LINE_OF_MOVES,
    at_line,
    bare_lines,
    exact_lines,
    in_file,
    is_comment,
    is_source_code,
    looks_like_case,
    name_of,
    numbered,
    read_text,
)
from parallel_solver.game.values import quoted

_SIMPLEST = "The simplest shape that works is one case on each line, as in `10 11 false`"
_HINT = "name the columns in a header, such as n,total,expected"


def read_batch(paths: Sequence[str], rule: str = "reach") -> Batch:
    """Read and check every case of the files. `-` is standard input. Raises InputError.

    `rule` is for the cases that name none.
    """
    if list(paths).count("-") > 1:
        raise InputError("standard input (-) can be given only once")
    batch = Batch()
    for path in paths:
        cases = CaseFile(name_of(path), rule)
        with in_file(path):
            text, cases.report.guessed_encoding = read_text(path)
            _read(text, cases)
            batch.add(cases)
    return batch


def _read(text: str, cases: CaseFile) -> None:
    try:
        _read_any_shape(text, cases)
        if not cases.report.cases and not cases.has_header:
            raise InputError(f"there are no cases in it. {_SIMPLEST}")
    except InputError as error:
        if cases.report.cases or cases.has_header:
            raise
        if not any(map(is_source_code, islice(bare_lines(text), HEAD))):
            raise
        cause = str(error).removesuffix(f". {_SIMPLEST}")
        raise InputError(
            f"{cause}. This looks like source code, which is not read. {_SIMPLEST}"
        ) from None


def _read_any_shape(text: str, cases: CaseFile) -> None:
    if _is_json(text):
        _read_json(text, cases)
        return
    header = find_header(exact_lines(text))
    if not (header and header.has_row_below) and statement.recognises(text):
        cases.report.shape = "a problem statement"
        statement.read(text, cases)
    elif header:
        _read_table(text, header, cases)
    else:
        _read_pairs(text, cases)


# A table under a header row


def _read_table(text: str, header: Header, cases: CaseFile) -> None:
    cases.report.shape = f"a table separated by {SEPARATORS[header.separator]}"
    _pass_over_titles(text, header, cases.report)
    cases.has_header = True
    empty = _empty_columns(text, header)
    names = [name for at, name in enumerate(header.names) if at not in empty]
    rows = _table_rows(text, header, cases.report)
    if empty:
        rows = ((line, [c for at, c in enumerate(row) if at not in empty]) for line, row in rows)
    if header.separator == "|" and header.padded:
        rows = _without_markdown(rows, names)
    if header.separator == " ":
        rows = _without_gaps(rows, len(names))
    cases.add(cases.columns(header.line, names), rows)


def _table_rows(text: str, header: Header, report: Report) -> Iterator[Row]:
    """The rows of a table, without the repeats of its header that joined files have."""
    first = header.names[0]
    names = list(filter(None, header.names))
    limit = (
        MAX_LINE_OF_MOVES
        if {"winning_moves", "best_line"} & set(map(field_of, names))
        else MAX_LINE
    )
    lines = numbered(exact_lines(text), limit)
    for line, row in TableRows(lines, header, lambda number, text, kind: report.pass_over(kind)):
        if row[0] == first and list(filter(None, row)) == names:
            report.pass_over("repeated header")
        else:
            yield line, row


def _without_markdown(rows: Iterator[Row], names: list[str]) -> Iterator[Row]:
    """Strip each cell's padding. A value that is read also loses its bold or code marks."""
    for line, row in rows:
        named = zip_longest(names, row, fillvalue="")
        yield line, [cell.strip(" *`" if field_of(name) else " ") for name, cell in named]


def _without_gaps(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Refuse a row of aligned columns in which a value could belong to several of them."""
    for line, row in rows:
        if 2 < len(row) < width:
            raise at_line(line, "a value is missing, and spaces do not show which; use commas")
        yield line, row


def _pass_over_titles(text: str, header: Header, report: Report) -> None:
    separator = header.separator
    for number, line in islice(numbered(bare_lines(text)), header.line - 1):
        numbers = sum(cell.strip(' "').isdigit() for cell in line.split(separator))
        if is_comment(line):
            report.pass_over("comment")
        elif looks_like_case(line) or (separator != " " and numbers > 1):
            raise at_line(
                number, f"this looks like a case, but the header is on line {header.line}"
            )
        elif line.strip("".join(SEPARATORS) + '"') and "sep=" not in line[:5]:
            report.pass_over("title")


def _empty_columns(text: str, header: Header) -> set[int]:
    """The columns with no name and no value, which separators at the ends of the lines make."""
    empty = {at for at, name in enumerate(header.names) if not name.strip()}
    for _, row in _table_rows(text, header, Report("")) if empty else ():
        empty -= {at for at in empty if at < len(row) and row[at].strip()}
        if not empty:
            break
    return empty


# JSON: an array of cases or one case after another, each an object or an [n, total] pair

# A statement may begin with a bracket too, as in `[464. Can I Win](...)`.
_JSON_START = re.compile(r'\s*+(\{\s*+(["}]|$)|\[\s*+([\[\]{"]|$|[-0-9.eE+]++\s*+(,|$|\]\s*+$)))')


def _is_json(text: str) -> bool:
    """Whether the file begins as JSON does."""
    lines = (
        line for line in islice(bare_lines(text), HEAD) if line.strip() and not is_comment(line)
    )
    return _JSON_START.match(next(lines, "")) is not None


def _read_json(text: str, cases: CaseFile) -> None:
    """Add each case, under the line on which its record begins. A record that holds no case of
    its own is read as the statements in its strings."""
    cases.report.shape = "JSON"
    cases.has_header = True
    for line, value in json_records(_without_comments(text, cases)):
        try:
            _add_record(line, value, cases)
        except InputError:
            keys = map(field_of, value) if isinstance(value, dict) else ()
            if {"n", "pool", "total"}.intersection(keys):
                raise
            parts = list(_parts(value))
            statements = [p for p in parts if isinstance(p, str) and statement.recognises(p)]
            if not statements:
                raise
            if any(isinstance(part, dict) and names_a_case(list(part)) for part in parts):
                raise at_line(line, "it has both a statement and a case that lies deeper") from None
            for string in statements:
                statement.read(string, cases, at=line)


def _add_record(line: int, value: Any, cases: CaseFile) -> None:
    named = dict(_named(line, value))
    if "input" in named and not names_a_case(named):
        inner = _named(line, named.pop("input"))
        for name in inner.keys() & named.keys():
            if inner[name] != named[name]:
                both = f"{quoted(inner[name])} in `input` and {quoted(named[name])} beside it"
                raise at_line(line, f"{name} is given twice: {both}")
        named = inner | named
    cases.add_named(line, {name: as_cell(cell) for name, cell in named.items()})


def _parts(value: Any) -> Iterator[Any]:
    """A JSON value and each value in it, however deep it lies."""
    waiting = [value]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, dict | list):
            waiting += reversed(part.values() if isinstance(part, dict) else part)


def _without_comments(text: str, cases: CaseFile) -> Iterator[str]:
    for line in bare_lines(text):
        if is_comment(line):
            cases.report.pass_over("comment")
            yield ""
        else:
            yield line


def _named(line: int, value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        found = statement.parse_phrases(line, f"input: {statement.plain(' '.join(value.split()))}")
        if len(found) == 1 and found[0].is_case:
            answers = statement.expected_of(found[0].answers, line)
            return found[0].fields | found[0].further | answers
    try:
        return fields.named_values(value)
    except InputError as error:
        raise at_line(line, error) from None


# Bare numbers: `n total` on each line, or n and total on a line each


def _read_pairs(text: str, cases: CaseFile) -> None:
    """Add each pair. A comment above the first may name the columns: `# total n`."""
    names: list[str] = []
    rows = _bare_rows(text, cases, names)
    first = list(islice(rows, 2))
    rows = chain(first, rows)
    order = " ".join(names or ["n", "total"])
    cases.report.shape = f"lines of `{order}`"
    if first and len(first[0][1]) == 1:
        if len(first[-1][1]) > 1:
            cases.report.shape += " below their count"
            rows = _counted(rows)
        else:
            cases.report.shape = f"`{order}` with one value on each line"
            rows = _paired(rows)
    if names and first:
        cases.add(cases.columns(first[0][0], names), rows)
    elif first:
        for width, alike in groupby(map(_unnamed, rows), lambda row: len(row[1])):
            cases.add(cases.columns(first[0][0], ("n", "total", "expected")[:width]), alike)


def _unnamed(row: Row) -> Row:
    """Check that a row's values need no names: they are n, the total, and perhaps an answer."""
    number, values = row
    if len(values) != 2 and not (len(values) == 3 and values[2].isalpha()):
        raise at_line(number, f"expected n and total, not {quoted(' '.join(values))}; or {_HINT}")
    return row


def _bare_rows(text: str, cases: CaseFile, names: list[str]) -> Iterator[Row]:
    """The values of each line. If a comment above them names the columns, fill in `names`."""
    started = False
    for number, line in numbered(bare_lines(text)):
        if is_comment(line):
            if not started and (named := _named_columns(number, line)):
                names[:] = named
            else:
                cases.report.pass_over("comment")
        elif row := _split(line.partition(" #")[0]):
            started = started or bool(re.match(r"[-+]?[0-9]", cells.tidy(row[0])))
            if started:
                yield number, row
            else:
                _check_title(number, line, row)
                names[:] = _named_columns(number, line) or names
                cases.report.pass_over("title")


def _named_columns(number: int, line: str) -> list[str]:
    """The columns that a line above bare numbers names, at its start or after a label.

    A sentence is not read. So it is refused if it suggests that the total comes first.
    """
    for part in line, line.partition(":")[2]:
        names = list(takewhile(field_of, re.findall(r"\w+", part)))
        if names_a_case(names):
            return names
    mentioned = [field_of(word) for word in re.findall(r"\w+", re.split("[0-9]", line)[0])]
    mentioned = [field for field in mentioned if field in ("n", "pool", "total")]
    if mentioned[:1] == ["total"] and set(mentioned) != {"total"}:
        raise at_line(number, f"{quoted(line)} may mean that the total comes first; {_HINT}")
    return []


def _split(line: str) -> list[str]:
    text = line.strip(" \t,;|()")
    if not text.strip('",;'):
        return []
    for separator in ";|\t,":
        if separator in text:
            parts = re.split(r"\t+", text) if separator == "\t" else text.split(separator)
            break
    else:
        parts = text.split()
    return [part.strip(' "') for part in parts]


def _check_title(number: int, line: str, row: list[str]) -> None:
    """Refuse a line above the cases that may be a header or a broken case, and so is no title."""
    in_words = row == line.split()
    named = len(row) <= 3 and any(w.isdigit() or field_of(w) for w in row)
    if looks_like_case(line) or (len(row) > 1 and (named or (len(row) <= 3 and not in_words))):
        raise at_line(number, f"{quoted(line)} is neither a case nor a known header; {_HINT}")


def _counted(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows below a first line that gives their number, as programming contests write it."""
    line, (count,) = next(rows)
    found = 0
    for row in rows:
        found += 1
        yield row
    if cells.tidy(count) != str(found):
        raise at_line(
            line,
            f"{quoted(count)} is either an n without a total, "
            f"or a wrong count of the cases below it, which number {found:,}",
        )


def _paired(rows: Iterator[Row]) -> Iterator[Row]:
    """Join lines of one value into cases: n, total, and perhaps true or false."""
    first_line, case = next(rows)
    start = first_line
    first_value = case[0]
    found = 0
    for number, row in rows:
        if len(row) > 1:
            raise at_line(number, f"it has {len(row)} values, but line {first_line} has only one")
        is_answer = len(case) == 2 and row[0].lower() in ("true", "false")
        if len(case) >= 2 and not is_answer:
            yield start, case
            case = []
            found = found + 1
        if len(case) == 1:
            try:
                cells.number(row[0], "total", 0)
            except InputError as error:
                raise at_line(number, error) from None
        start = start if case else number
        case = case + row
    if len(case) == 1:
        cause = f"n is {quoted(case[0])}, but no total follows it"
        if found and first_value == str(found):
            cause += f"; or else line {first_line} is the number of cases, and must be removed"
        raise at_line(start, cause)
    yield start, case
