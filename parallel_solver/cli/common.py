"""What the commands share: exit codes, options, and the solver that the options describe."""

import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import click

from parallel_solver.cache.location import cache_directory
from parallel_solver.cache.store import Store
from parallel_solver.engines.kernels import kernel_name
from parallel_solver.game.question import Rule
from parallel_solver.settings import ENGINES, Settings
from parallel_solver.solver import Core

FAILED, BAD_INPUT, UNKNOWN, INTERRUPTED = 1, 2, 3, 130

F = TypeVar("F", bound=Callable[..., Any])

rule_option = click.option(
    "--rule",
    type=click.Choice([rule.value for rule in Rule]),
    default="reach",
    help="How the game ends. Default: reach.",
)
all_moves_option = click.option("--all-moves", is_flag=True, help="Find every winning move.")
cache_dir_option = click.option("--cache-dir", metavar="DIR", help="Where the cache lives.")
_SOLVING = (
    click.option("--jobs", type=int, metavar="J", help="Worker processes; -1 is every core."),
    click.option("--engine", type=click.Choice(ENGINES), default="auto", help="Default: auto."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Time limit for each case."),
    click.option("--memory", metavar="SIZE", help="Budget for all processes, such as 8G."),
    cache_dir_option,
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option("--quiet", is_flag=True, help="Show no progress, notes or summary."),
)


def solving_options(command: F) -> F:
    """Add the options of every solving command. They arrive as the arguments of open_core()."""
    for option in reversed(_SOLVING):
        command = option(command)
    return command


def open_core(
    jobs: int | None,
    engine: str,
    timeout: float | None,
    memory: str | None,
    cache_dir: str | None,
    no_cache: bool,
    quiet: bool,
) -> closing[Core]:
    """The solver for a command, to be used in a `with` statement."""
    settings = Settings.of(engine, jobs, timeout, memory)
    if kernel_name() == "python" and not quiet:
        say("note: using the slow Python kernel; install with a C compiler to get the fast one")
    store = None if no_cache else Store(cache_directory(cache_dir))
    return closing(Core(settings, store, progress=not quiet))


def say(message: str) -> None:
    """Print a message for people. Standard output is for results alone."""
    print(message, file=sys.stderr)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 case` or `4,960 cases`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
