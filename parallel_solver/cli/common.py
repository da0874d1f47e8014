"""What the commands share: exit codes, options, the solver, messages, and a run of many cases."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any, TextIO, TypeVar

import click

from parallel_solver import (
    ENGINE_NAMES,
    EngineName,
    Outcome,
    Pool,
    Result,
    Rule,
    Solver,
    dask_cluster,
    format_seconds,
)
from parallel_solver.cli import INTERRUPTED
from parallel_solver.game.values import case_name, counted, printable

FAILED = 1
BAD_INPUT = 2
UNKNOWN = 3

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(readable=False)  # it checks nothing, and lets the shell complete file names
RULES = click.Choice([rule.value for rule in Rule])
RULES_HELP = (
    "How the game ends. reach (the default): reaching or passing the total wins. misere: that "
    "loses. exact: hitting the total wins, and passing it loses. reuse, reuse-misere and "
    "reuse-exact: the same, but a number may be picked again."
)
rule_option = click.option("--rule", type=RULES, default="reach", metavar="RULE", help=RULES_HELP)
all_moves_option = click.option("--all-moves", is_flag=True, help="Find every winning move.")
length_option = click.option(
    "--length", is_flag=True, help="Find the game's length and a best line."
)
explain_option = click.option(
    "--explain", is_flag=True, help="Say why, with a reply to each losing move."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
used_option = click.option(
    "--used", multiple=True, metavar="3,7", help="Numbers that are picked already."
)
cached_only_option = click.option(
    "--cached-only", is_flag=True, help="Solve nothing: what is not known already is unknown."
)
cache_dir_option = click.option(
    "--cache-dir", metavar="DIR", type=PATH, help="Where the cache lives."
)
out_option = click.option(
    "-o",
    "--out",
    metavar="FILE",
    type=PATH,
    help="Write CSV here, or what the name says: .tsv, .json, .jsonl or .ndjson.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://host:8786."
)
max_time_option = click.option(
    "--max-time",
    type=float,
    metavar="SECONDS",
    help="Solve the cheapest cases first, for this long.",
)
_SOLVING = (
    click.option("-j", "--jobs", type=int, metavar="J", help="Worker processes; -1 is every core."),
    click.option(
        "--engine",
        type=click.Choice(ENGINE_NAMES),
        default="auto",
        metavar="NAME",
        help="auto (the default) chooses. blocks, search, reference or gpu solves afresh.",
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="Time limit for each case."),
    click.option("--memory", metavar="SIZE", help="Budget for all processes, such as 8G."),
    cache_dir_option,
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress, notes or summary."),
    click.option("-v", "--verbose", is_flag=True, help="Say what is decided, and why."),
)


def examples(*lines: str) -> str:
    """The end of a help page. `\\b` keeps click from wrapping the lines."""
    return "\n".join(["\b\nExamples:", *(f"  {line}" for line in lines)])


def solving_options(command: F) -> F:
    """Add the options of every solving command. They arrive as the arguments of open_solver()."""
    for option in reversed(_SOLVING):
        command = option(command)
    return command


def open_solver(
    jobs: int | None,
    engine: EngineName,
    timeout: float | None,
    memory: str | None,
    cache_dir: str | None,
    no_cache: bool,
    quiet: bool,
    verbose: bool,
    cached_only: bool = False,
    many_cases: bool = False,
) -> Solver:
    """The solver that a command's options describe."""
    if verbose:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("[%(relativeCreated)6.0f ms] %(message)s"))
        logger = logging.getLogger("parallel_solver")
        logger.addHandler(handler)
        # The costs that are weighed for each single case would drown out a sweep's own decisions.
        logger.setLevel(logging.INFO if many_cases else logging.DEBUG)
    progress = not quiet
    return Solver(
        cache_dir,
        not no_cache,
        jobs,
        engine,
        timeout,
        memory,
        progress,
        cached_only=cached_only,
        fork=True,
    )


def say(message: str) -> None:
    """Print a message for people. Standard output is for results alone."""
    print(printable(message), file=sys.stderr)


def describe_case(result: Result) -> str:
    """A result's case, as a message names it."""
    return case_name(Pool.parse(result.pool), result.total, result.rule, result.used)


class Run:
    """Solves the cases of a sweep or a batch in its `with` block, and counts rows for a summary."""

    def __init__(self, solver: Solver, scheduler: str | None, max_time: float | None) -> None:
        self._solver = solver
        self._scheduler = scheduler
        self._max_time = max_time
        self._quiet = not solver.progress
        self._started = time.perf_counter()
        self._solving_since: float | None = None
        self._open = ExitStack()
        self._outcomes = Counter[Outcome]()
        self._cached = self._from_tables = 0
        self._first_unknown: Result | None = None

    def __enter__(self) -> None:
        if self._scheduler is not None:
            self._open.enter_context(dask_cluster(self._scheduler))

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._open.close()
        if kind is KeyboardInterrupt:
            context = click.get_current_context()
            if context.params["no_cache"]:
                say("interrupted; nothing is saved, because of --no-cache")
            else:
                saved = counted(self._solver.saved_cases, "case is", "cases are")
                resumes = "same command resumes"
                if context.params["engine"] != "auto":
                    resumes += " without --engine"
                say(f"interrupted; {saved} saved in the cache, and the {resumes}")
            context.exit(INTERRUPTED)

    def results(
        self,
        cases: Iterable[Any],
        rows_to: TextIO | None = None,
        all_moves: bool = False,
        length: bool = False,
    ) -> Iterator[Result]:
        """The results in order. Rows that go to the terminal take the place of the progress bar."""
        if rows_to and rows_to.isatty() and not self._max_time:
            self._solver.progress = False
        results = self._solver.solve_many(
            cases,
            all_moves=all_moves,
            length=length,
            on_wait=rows_to.flush if rows_to else None,
            max_time=self._time_left(),
        )
        return self._open.enter_context(closing(results))

    def _time_left(self) -> float | None:
        """--max-time is for all calls together. Once it is spent, they only look cases up."""
        if self._max_time is None or self._solving_since is None:
            self._solving_since = time.perf_counter()
            return self._max_time
        return max(self._solving_since + self._max_time - time.perf_counter(), sys.float_info.min)

    def count(self, result: Result, rows: int = 1) -> None:
        """Count the rows that have this result."""
        self._outcomes[result.outcome] += rows
        if result.source == "cache" and not result.reason:
            self._cached += rows
        elif result.source == "table":
            self._from_tables += rows
        if result.reason and self._first_unknown is None:
            self._first_unknown = result

    def finish(self) -> int:
        """Print the summary, and give the exit code."""
        sys.stdout.flush()
        outcomes = self._outcomes
        unknown = self._first_unknown
        if not self._quiet:
            tables = f", {self._from_tables:,} from tables" if self._from_tables else ""
            say(
                f"{counted(outcomes.total(), 'case')}: {counted(outcomes[Outcome.WIN], 'win')}, "
                f"{counted(outcomes[Outcome.LOSS], 'loss', 'losses')}, "
                f"{counted(outcomes[Outcome.DRAW], 'draw')}, "
                f"{outcomes[Outcome.UNKNOWN]:,} unknown; {self._cached:,} from cache{tables}; "
                f"{format_seconds(time.perf_counter() - self._started)}"
            )
            if unknown is not None:
                say(f"The first unknown is {describe_case(unknown)}: {unknown.reason}")
        return 0 if unknown is None else UNKNOWN
