"""Finds the command, runs it, and turns whatever ends it into a message and an exit code.

It also makes the standard streams safe to use, whatever state the caller left them in.
"""

import errno
import io
import os
import re
import signal
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from parallel_solver import CacheWarning, InputError, SolverError, __version__, kernel_name
from parallel_solver.cli import INTERRUPTED
from parallel_solver.cli.common import BAD_INPUT, FAILED, examples, say
from parallel_solver.files.output import Output, ReaderGoneError

TIDYING_SECONDS = 2.0
COMMANDS = (
    *("solve", "query", "sweep", "batch", "plot"),
    *("play", "review", "table", "cache", "devices"),
)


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
        if args[0] not in COMMANDS and not ctx.resilient_parsing:  # click knows no lazy command
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx)
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _warn_of_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
            return code
        except BrokenPipeError as error:  # not the output's; click would exit without a word
            raise SolverError(f"a pipe to another process broke: {error.strerror}") from None


def _warn_of_repeats(command: click.Command, arguments: list[str]) -> None:
    """Click takes the last value of an option that is given twice, and says nothing."""
    subcommands = command.commands.values() if isinstance(command, click.Group) else ()
    options = {
        tuple(option.opts)
        for option in [*command.params, *(p for sub in subcommands for p in sub.params)]
        if isinstance(option, click.Option) and not option.is_flag and not option.multiple
    }
    words = [
        word for text in arguments for word in (text.split("=", 1) if text[:2] == "--" else [text])
    ]
    for names in sorted(options):
        values = [value for word, value in pairwise(words) if word in names]
        if len(set(values)) > 1:
            say(f"warning: {names[-1]} is given as {' and '.join(values)}; using {values[-1]}")


def _print_version(ctx: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        kernel = "python, the slow one" if kernel_name() == "python" else f"C, {kernel_name()}"
        click.echo(f"parallel-solver {__version__} (kernel: {kernel})")
        ctx.exit()


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples("parallel-solver solve 18 79", "parallel-solver solve --help"),
)
@click.option(
    "-V",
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
    reopen_closed()
    _heed_only_the_first_of_several_interrupts()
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
    except ReaderGoneError:
        code = 0
    except (SolverError, OSError, MemoryError) as error:
        plain = isinstance(error, OSError) and not error.filename and error.strerror
        say(f"error: {plain or str(error) or 'out of memory'}")
        code = BAD_INPUT if isinstance(error, InputError) else FAILED
    try:
        sys.stdout.flush()
    except (ReaderGoneError, SolverError):
        discard_output()
    return code


def _heed_only_the_first_of_several_interrupts() -> None:
    """Ctrl-C and SIGTERM both save what is solved, and end the command.

    `timeout` and impatient users send several. The later ones would cut the tidying up short.
    """
    deaf_until = 0.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + TIDYING_SECONDS
            raise KeyboardInterrupt

    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)


# The standard streams


class _Messages(io.RawIOBase):
    """Standard error. Trouble there must never change the work or the exit code."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def isatty(self) -> bool:
        return os.isatty(2)

    def write(self, data: Any) -> int:
        rest = bytes(data)
        with suppress(OSError):
            while rest:
                rest = rest[os.write(2, rest) :]
        return len(data)


class _ClosedOutput(io.RawIOBase):
    """Stands in for a standard output that was closed. Only writing to it is an error."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        raise OSError(errno.EBADF, "standard output is closed, so the result has nowhere to go")


def reopen_closed() -> None:
    """Give each closed standard stream a stand-in. Make standard output tell its own failures
    from others, and standard error ignore its failures.

    Call this before opening any file, which would otherwise take a closed stream's place.
    """
    for descriptor in 0, 1, 2:
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)  # takes the lowest free number
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    if not sys.stdout:
        sys.stdout = io.TextIOWrapper(_ClosedOutput(), write_through=True)
    elif not sys.stdout.isatty():
        output = io.BufferedWriter(Output(1, "standard output"))
        sys.stdout = io.TextIOWrapper(output, sys.stdout.encoding)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack some characters
        sys.stdout.reconfigure(errors="backslashreplace")
    if not (sys.stderr and sys.stderr.isatty()):  # a terminal keeps its own way of writing text
        encoding = sys.stderr.encoding if sys.stderr else None
        sys.stderr = io.TextIOWrapper(_Messages(), encoding, "backslashreplace", write_through=True)


def discard_output() -> None:
    """Drop what could not be written, so that Python does not try again when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
