"""The progress of a stream of cases, weighted by their cost."""

from parallel_solver.parallel.progress import Bar

SECONDS_PER_ROW = 1.5e-5
ROWS_PER_REDRAW = 256


class Meter:
    """Moves a sweep's bar. A case that runs alone reports its own progress here too."""

    def __init__(self, bar: Bar | None, count: int | None) -> None:
        self._bar, self._count = bar, count
        self._planned_cases = self._done_cases = 0
        self._planned = self._done = 0.0
        self.under_way = 0.0  # the cost of the family that is running alone

    def plan(self, cases: int, seconds: float) -> None:
        """Add a window of cases. Windows still to come are assumed to cost as much."""
        self._planned_cases += cases
        self._planned += seconds

    def advance(self, seconds: float) -> None:
        """Count work that is done."""
        self._done += seconds
        self.show(0, "")

    def count_row(self) -> None:
        """Count a result that is handed out."""
        self._done_cases += 1
        if self._done_cases % ROWS_PER_REDRAW == 0:
            self.show(0, "")

    def show(self, share: float | None, detail: str) -> None:
        """Redraw, with this share of the family under way done."""
        if self._bar and self._count:
            done = self._done + self.under_way * (share or 0)
            total = self._planned * self._count / self._planned_cases
            if total < self._count * SECONDS_PER_ROW:  # most of the time goes into the rows
                done, total = self._done_cases, self._count
            self._bar.show(done / total, f"{self._done_cases:,}/{self._count:,} rows")
        elif self._bar:
            self._bar.show(None, f"{self._done_cases:,} rows")

    def say(self, message: str) -> None:
        """Say nothing: a notice for each case would bury the bar, and the row gives the reason."""

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar:
            self._bar.close()
