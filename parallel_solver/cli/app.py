"""Finds the command, runs it, and turns whatever ends it into a message and an exit code."""

import re
import sys
import warnings
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from parallel_solver import CacheWarning, InputError, SolverError, __version__, kernel_name
from parallel_solver.cli import INTERRUPTED, streams
from parallel_solver.cli.common import BAD_INPUT, FAILED, say

COMMANDS = ("solve", "sweep", "batch", "plot", "play", "table", "cache")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name}").command
        # Treat a negative number as an argument, so that the error says what is wrong with it.
        command.ignore_unknown_options = any(re.match(r"-[0-9.]", arg) for arg in sys.argv)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _warn_of_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
            return code
        except BrokenPipeError:  # whoever reads the output, such as `head`, wants no more
            streams.discard_output()
            return 0


def _warn_of_repeats(command: click.Command, arguments: list[str]) -> None:
    """Click takes the last value of an option that is given twice, and says nothing."""
    subcommands = command.commands.values() if isinstance(command, click.Group) else ()
    options = {
        option.opts[0]
        for option in [*command.params, *(p for sub in subcommands for p in sub.params)]
        if isinstance(option, click.Option) and not option.is_flag and not option.multiple
    }
    words = [
        word for text in arguments for word in (text.split("=", 1) if text[:2] == "--" else [text])
    ]
    for option in sorted(options):
        values = [value for word, value in pairwise(words) if word == option]
        if len(set(values)) > 1:
            say(f"warning: {option} is given as {' and '.join(values)}; using {values[-1]}")


def _print_version(ctx: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        kernel = "python, the slow one" if kernel_name() == "python" else f"C, {kernel_name()}"
        click.echo(f"parallel-solver {__version__} (kernel: {kernel})")
        ctx.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the kernel.",
)
def commands() -> None:
    """Solve the game "Can I Win": two players take turns to pick unused numbers from 1..n,
    and whoever brings the sum to the total or beyond wins."""


def run() -> int:
    """Run the command line, and return its exit code."""
    streams.secure()
    warnings.simplefilter("default", CacheWarning)
    warnings.showwarning = lambda message, *details, **more: say(f"warning: {message}")
    try:
        code: int = commands.main(prog_name="parallel-solver", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        say("interrupted")
        code = INTERRUPTED
    except (SolverError, OSError, MemoryError) as error:
        plain = isinstance(error, OSError) and not error.filename and error.strerror
        say(f"error: {plain or str(error) or 'out of memory'}")
        code = BAD_INPUT if isinstance(error, InputError) else FAILED
    try:
        sys.stdout.flush()
    except OSError:
        streams.discard_output()
    return code
