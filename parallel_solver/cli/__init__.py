"""The command line: a module for each command.

It solves through the public library, and reads and writes files through `files/`.
"""

import sys

INTERRUPTED = 130


def main() -> None:
    """The program's entry point. It imports the rest itself, so that it can catch any Ctrl-C."""
    try:
        from parallel_solver.cli.app import run

        code = run()
    except KeyboardInterrupt:
        code = INTERRUPTED
    sys.exit(code)
