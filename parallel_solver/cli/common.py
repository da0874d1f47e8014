"""What the commands share: exit codes, options, and the solver that the options describe."""

import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from parallel_solver import ENGINE_NAMES, Rule, Solver, kernel_name, parse_whole

FAILED, BAD_INPUT, UNKNOWN = 1, 2, 3

F = TypeVar("F", bound=Callable[..., Any])

RULES = click.Choice([rule.value for rule in Rule])
rule_option = click.option(
    "--rule",
    type=RULES,
    default="reach",
    help="How the game ends. Default: reach.",
)
all_moves_option = click.option("--all-moves", is_flag=True, help="Find every winning move.")
length_option = click.option(
    "--length", is_flag=True, help="Find the game's length and a best line."
)
used_option = click.option(
    "--used", multiple=True, metavar="3,7", help="Numbers that are picked already."
)
cached_only_option = click.option(
    "--cached-only", is_flag=True, help="Solve nothing: what is not known already is unknown."
)
cache_dir_option = click.option("--cache-dir", metavar="DIR", help="Where the cache lives.")
_SOLVING = (
    click.option("--jobs", type=int, metavar="J", help="Worker processes; -1 is every core."),
    click.option(
        "--engine", type=click.Choice(ENGINE_NAMES), default="auto", help="Default: auto."
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="Time limit for each case."),
    click.option("--memory", metavar="SIZE", help="Budget for all processes, such as 8G."),
    cache_dir_option,
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option("--quiet", is_flag=True, help="Show no progress, notes or summary."),
    click.option("--verbose", is_flag=True, help="Say what is decided, and why."),
)


def solving_options(command: F) -> F:
    """Add the options of every solving command. They arrive as the arguments of open_solver()."""
    for option in reversed(_SOLVING):
        command = option(command)
    return command


def open_solver(
    jobs: int | None,
    engine: str,
    timeout: float | None,
    memory: str | None,
    cache_dir: str | None,
    no_cache: bool,
    quiet: bool,
    verbose: bool,
    cached_only: bool = False,
    log_level: int = logging.DEBUG,
) -> Solver:
    """The solver that a command's options describe."""
    if verbose:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("[%(relativeCreated)6.0f ms] %(message)s"))
        logger = logging.getLogger("parallel_solver")
        logger.addHandler(handler)
        logger.setLevel(log_level)
    progress = not quiet
    solver = Solver(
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
    if kernel_name() == "python" and not quiet:
        say("note: using the slow Python kernel; install with a C compiler to get the fast one")
    return solver


def parse_used(texts: tuple[str, ...]) -> list[int]:
    """The numbers that `--used` lists."""
    parts = " ".join(texts).replace(",", " ").split()
    return [parse_whole(part, "each used number", 1) for part in parts]


def say(message: str) -> None:
    """Print a message for people. Standard output is for results alone."""
    print(message, file=sys.stderr)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 case` or `4,960 cases`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
