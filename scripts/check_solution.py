"""Compare somebody's solution of "Can I Win" with the solver, and show the smallest counterexample.

FILE.py must define LeetCode's class Solution with the method canIWin. FILE.py:function names a
function of (n, total) instead. The code is run, so check only code that you trust.
"""

import argparse
import contextlib
import multiprocessing
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import experiment
from parallel_solver import Outcome, Solver

# LeetCode runs solutions with these imported already.
PRELUDE = ["typing", "collections", "functools", "itertools", "math", "bisect", "heapq"]
UNREACHABLE = 3  # totals beyond each pool's sum


def load(target: str) -> Callable[[int, int], object]:
    """The function to check. Like LeetCode, it makes a new Solution for each case."""
    path, name = (target, "") if target.endswith(".py") else target.rpartition(":")[::2]
    names: dict[str, Any] = {}
    for module in map(__import__, PRELUDE):
        names |= {k: v for k, v in vars(module).items() if k[0] != "_" and k != "pow"}
        names[module.__name__] = names.get(module.__name__, module)
    sys.path.insert(0, str(Path(path).parent))
    defined = runpy.run_path(path or target, names)
    if name in defined:
        return defined[name]  # type: ignore[no-any-return]
    if name or not hasattr(defined.get("Solution"), "canIWin"):
        raise LookupError(f"it defines no {name or 'class Solution with a method canIWin'}")
    return lambda n, total: defined["Solution"]().canIWin(n, total)


def serve(target: str, parent: Connection) -> None:
    """In a process of its own, so that it can be stopped: send True, False or what went wrong."""
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        try:
            function = load(target)
            parent.send(True)
            while True:
                value = function(*parent.recv())
                is_answer = value in (True, False)
                parent.send(bool(value) if is_answer else f"returns {value!r}, not True or False")
        except (KeyboardInterrupt, EOFError):
            return
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f" (line {f.lineno})" for f in frames if target.startswith(f.filename)]
            parent.send(f"raises {type(error).__name__}: {error}{''.join(lines[-1:])}")


@contextlib.contextmanager
def running(
    target: str, seconds: float
) -> Iterator[Callable[[tuple[int, int] | None], bool | str]]:
    """A function that sends a case, if there is one, and gives the solution's next reply."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(target, theirs), daemon=True)
    process.start()
    theirs.close()

    def ask(case: tuple[int, int] | None) -> bool | str:
        try:
            if case:
                ours.send(case)
            ready = ours.poll(seconds if case else max(seconds, 30))
            return ours.recv() if ready else f"gives no answer within {seconds:g} s"
        except (EOFError, OSError):
            return "crashes"

    try:
        yield ask
    finally:
        process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", metavar="FILE.py[:function]")
    parser.add_argument("--max-n", type=experiment.positive, default=12, help="default: 12")
    parser.add_argument("--timeout", type=experiment.positive, default=10, help="seconds a case")
    args, count = parser.parse_args(), 0
    with running(args.target, args.timeout) as ask, Solver(cache=False) as solver:
        if (loaded := ask(None)) is not True:
            parser.exit(2, f"error: loading {args.target} {loaded}\n")
        for n in range(1, args.max_n + 1):
            for total in range(n * (n + 1) // 2 + UNREACHABLE + 1):
                answer, right = ask((n, total)), solver.solve(n, total).outcome is Outcome.WIN
                if answer is not right:
                    what = answer if isinstance(answer, str) else f"returns {answer}"
                    print(f"For n={n}, total={total} the solution {what}. The answer is {right}.")
                    print(solver.solve(n, total, explain=True).explanation)
                    return 1
                count += 1
    print(f"The solution is right in all {count:,} cases up to n={args.max_n}.")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
