"""Says how a file was read, and what was passed over."""

from collections import Counter
from collections.abc import Iterator

from parallel_solver.files.reading.lines import may_hold_case

_MOST_LISTED = 10  # line numbers in one message


class Report:
    """The reader of a file fills this in. Blank lines and the rules of a table are not counted."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.shape = ""
        self.cases = 0
        self.extra_columns: dict[str, None] = {}  # in order
        self.answer_columns: dict[str, None] = {}
        self.has_answers = False
        self.only_answers: dict[str, bool] = {}  # for each extra column that is not empty
        self.passed_over = Counter[str]()
        self.titles: list[int] = []
        self.doubtful: list[int] = []
        self.unchecked: list[int] = []  # lines whose answer column holds some other text

    def pass_over(self, number: int, line: str, kind: str) -> None:
        """Count a line that is not read. `kind` is "title", "comment", "prose" or the like."""
        self.passed_over[kind] += 1
        if kind == "title":
            self.titles.append(number)
        elif may_hold_case(line):
            self.doubt(number)

    def doubt(self, number: int) -> None:
        """Warn that a line, or a part of it, is not read although it may belong to a case."""
        if self.doubtful[-1:] != [number]:
            self.doubtful.append(number)

    def warnings(self) -> Iterator[str]:
        """What the user should know before trusting the results."""
        if self.titles:
            yield f"read as a title, not as a case: {_listed(self.titles)}"
        if self.doubtful:
            yield f"passed over text that looks like part of a case: {_listed(self.doubtful)}"
        if self.unchecked:
            yield (
                "an expected answer is not true, false, win, loss or draw, "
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
        lines = _counted(self.passed_over.total(), "line")
        return (
            f"{self.name}: {_counted(self.cases, 'case')} read as {self.shape}"
            + (f", with the answers in {answers}" if answers else "")
            + f"; {lines} passed over"
            + (f" ({kinds})" if kinds else "")
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(numbers: list[int]) -> str:
    more = len(numbers) - _MOST_LISTED
    first = ", ".join(map(str, sorted(numbers)[:_MOST_LISTED]))
    return f"line {first}" + (f" and {more:,} more" if more > 0 else "")
