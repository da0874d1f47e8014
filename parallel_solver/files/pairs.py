"""The shape of bare numbers: n and the total on each line, or on a line each.

# total n           a line above them may name the columns
2                   and a first line may give their count, as programming contests do
11 10 -> false      what follows the values is read as it is in a statement
79, 18  # true
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter

from parallel_solver.errors import InputError
from parallel_solver.files import cells
from parallel_solver.files.names import field_of, names_a_case
from parallel_solver.files.phrases import one_verdict, phrases_of, plain
from parallel_solver.files.shape import BLOCK_ROWS, Block, PassOver, Shape
from parallel_solver.files.text import (
    at_line,
    bare_lines,
    is_comment,
    is_source_code,
    numbered,
    on_line,
)
from parallel_solver.game.values import quoted

USUAL_NAMES = ("n", "total")

_ANSWER_WORDS = set(filter(str.isalpha, cells.ANSWERS))
_HINT = "name the columns in a header, such as n,total,expected"
_USUAL_ROW = re.compile(r"([0-9]++)[ \t,]++([0-9]++)(?:[ \t,]++([A-Za-z]++))?")
_TAIL = re.compile(r" #| //|->|=>|→|[:=]")  # where the values end
_STARTS_WITH_NUMBER = re.compile(r"[-+]?[0-9]")
_COUNT_OF_SOMETHING = re.compile(r"\W*+[0-9]++ [^\W\d]{3}")  # as in the footer `2 tests passed`
# A bullet; or `1.`, `Case 1:` or `TestCase(`, if the pair is followed by more.
_LEAD = re.compile(
    r"""\s*+ (?: [-*•][ ]
               | (?:[0-9]++[.)]\ |[^\W\d][^:=,]{0,30}:|\W?\w++\()
                 (?=\W*+[0-9]++[ ,;]++[0-9]++\W++\w) )""",
    re.VERBOSE,
)


@dataclass(slots=True)
class _Row:
    line: int
    values: list[str]
    tail: str = ""  # the text after the values


def pairs_shape(text: str, pass_over: PassOver) -> Shape:
    """It looks at the first two rows to tell how the numbers are laid out."""
    names: list[str] = []
    rows = _rows(text, names, pass_over)
    first = list(islice(rows, 2))
    rows = chain(first, rows)
    order = " ".join(names or USUAL_NAMES)
    description = f"lines of `{order}`"
    if first and len(first[0].values) == 1:
        if len(first[-1].values) > 1:
            description += " below their count"
            rows = _counted(rows)
        else:
            description = f"`{order}` with one value on each line"
            rows = _paired(rows)
    return Shape(description, _blocks(rows, tuple(names), pass_over))


def _rows(text: str, names: list[str], pass_over: PassOver) -> Iterator[_Row]:
    """The lines that begin with a number. If a line above them names the columns, fill `names`."""
    has_begun = False
    for number, line in numbered(bare_lines(text)):
        if usual := _USUAL_ROW.fullmatch(line):
            has_begun = True
            yield _Row(number, list(filter(None, usual.groups())))
        elif not is_comment(line) and (row := _row(number, line, has_names=bool(names))):
            has_begun = True
            yield row
        elif has_begun and line.strip().isalpha() and cells.is_answer(line):
            yield _Row(number, [line.strip()])
        elif not (has_begun or is_source_code(line)) and (named := _named_columns(number, line)):
            names[:] = named
            pass_over(number, line, "remark")
        elif is_comment(line):
            pass_over(number, line, "comment")
        elif re.search(r"\w", line):
            _refuse_unknown_header(number, line)
            pass_over(number, line, "prose" if has_begun else "title")


def _row(number: int, line: str, has_names: bool) -> _Row | None:
    if lead := _LEAD.match(line):
        line = line[lead.end() :]
    end = tail.start() if (tail := _TAIL.search(line)) else len(line)
    values = _split(line[:end], at_spaces=not has_names)
    if not (values and _STARTS_WITH_NUMBER.match(cells.tidy(values[0]))):
        return None
    is_count = _COUNT_OF_SOMETHING.match(line) and not any(map(cells.is_answer, values[1:]))
    return None if is_count else _Row(number, values, line[end:])


def _split(line: str, at_spaces: bool) -> list[str]:
    """Semicolons, bars and tabs come first, as beside them a comma may begin the decimals."""
    text = line.strip(" \t,;|()[]{}")
    for separator in ";", r"\|", r"\t+", r" *,[ ]*| +" if at_spaces else ",", r"\s+":
        if re.search(separator, text):
            return [part.strip(' "()[]{}') for part in re.split(separator, text)]
    return [text.strip('"')] if text.strip('"') else []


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


def _refuse_unknown_header(number: int, line: str) -> None:
    """Two or three single words may name the columns, or be a case whose n is mistyped."""
    values = _split(line, at_spaces=False)
    if not (2 <= len(values) <= 3 and all(re.fullmatch(r"[\w#/]+", value) for value in values)):
        return
    in_words = " ".join(values) in line
    has_number = values[1].isdigit() and not (values[0].isalpha() and values[0][0].isupper())
    if not in_words or has_number or any(field_of(value) in USUAL_NAMES for value in values):
        raise at_line(number, f"{quoted(line)} is neither a case nor a known header; {_HINT}")


def _counted(rows: Iterator[_Row]) -> Iterator[_Row]:
    first = next(rows)
    (count,) = first.values
    found = 0
    for row in rows:
        found += 1
        yield row
    if cells.tidy(count) != str(found):
        raise at_line(
            first.line,
            f"{quoted(count)} is either an n without a total, "
            f"or a wrong count of the cases below it, which number {found:,}",
        )


def _paired(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Join lines of one value into cases: n, the total, and perhaps true or false."""
    case = first = next(rows)
    found = 0
    for row in rows:
        if len(row.values) > 1:
            cause = f"it has {len(row.values)} values, but line {first.line} has only one"
            raise at_line(row.line, cause)
        if len(case.values) == 1:
            with on_line(row.line):
                cells.number(row.values[0], "total", 0)
        elif len(case.values) > 2 or not row.values[0].isalpha():
            yield case
            found += 1
            case = _Row(row.line, [])
        case = _Row(case.line, case.values + row.values, case.tail + row.tail)
    if len(case.values) == 1:
        cause = f"n is {quoted(case.values[0])}, but no total follows it"
        if found and first.values[0] == str(found):
            cause += f"; or else line {first.line} is the number of cases, and must be removed"
        raise at_line(case.line, cause)
    yield case


def _blocks(rows: Iterator[_Row], names: tuple[str, ...], pass_over: PassOver) -> Iterator[Block]:
    columns = names or USUAL_NAMES

    def named(row: _Row) -> tuple[tuple[str, ...], int, list[str]]:
        line = row.line
        values = row.values
        if not row.tail and (len(values) == 2 or len(values) <= len(names)):
            return columns, line, values
        if not (row.tail or names) and len(values) == 3 and values[2].lower() in _ANSWER_WORDS:
            return (*USUAL_NAMES, "expected"), line, values
        given = values[: len(columns)]
        more = values[len(columns) :]
        if len(given) < 2 or (more and _STARTS_WITH_NUMBER.match(more[0])):
            wanted = " ".join(names) or "n and total"
            raise at_line(line, f"expected {wanted}, not {quoted(' '.join(values))}; or {_HINT}")
        try:
            said, rest = _read_tail(", ".join(more), row.tail)
        except InputError as error:
            raise at_line(line, error) from None
        if rest:
            pass_over(line, rest, "remark", "expected" not in said and len(given) == 2)
        return (*columns[: len(given)], *said), line, [*given, *said.values()]

    for key, alike in groupby(map(named, rows), itemgetter(0)):
        while some := list(islice(alike, BLOCK_ROWS)):
            _, lines, values = map(list, zip(*some, strict=True))
            yield Block(lines[0], key, lines, values, values)


@lru_cache(maxsize=256)
def _read_tail(more: str, tail: str) -> tuple[dict[str, str], str]:
    """The cells that follow a pair, and the text that is not read. A third value is an answer."""
    is_lone_value = more.isalpha() and not cells.is_rule(more)
    after = plain(
        f"; {'-> ' if is_lone_value else ''}{more} {tail.replace('=', '->', tail[:2] == '= ')}"
    )
    phrase, *others = phrases_of(f"n = 1, total = 1 {after}")
    said = {name: cell for name, cell in phrase.fields.items() if name not in USUAL_NAMES}
    rest = after if others else phrase.rest
    return one_verdict(phrase.verdicts) | said, rest if re.search(r"\w", rest) else ""
