"""Compare somebody's solution of "Can I Win" with the solver, and show the smallest counterexample.

FILE.py must define LeetCode's class Solution with the method canIWin or can_i_win, or a function of
that name. FILE.py:function names another function of (n, total). The code is run, so check only
code that you trust.
"""

import argparse
import contextlib
import multiprocessing
import os
import re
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
NAMES = ["canIWin", "can_i_win"]
UNREACHABLE = 3  # totals beyond each pool's sum
EVERY_TOTAL = 12  # by default, the largest n of which every total is tried
LEETCODE = 20  # and the largest n of which a few are
# For these n, every so many totals. A plain memoized search takes up to a second for each.
LONG_GAMES = {13: 5, 14: 7, 15: 9, 16: 11, 17: 23, 18: 31}
PYTHON_2 = re.compile(r"parentheses in call|'(xrange|has_key|iteritems|maxint|unicode|long)'")
RIGHT, WRONG, UNUSABLE = range(3)

Reply = bool | str | None


def split(target: str) -> tuple[str, str]:
    """The file, and the function's name if one is given."""
    path, _, name = target.rpartition(":")
    return (path, name) if path and name.isidentifier() else (target, "")


def load(target: str) -> Callable[[int, int], object]:
    """The function to check. Like LeetCode, it makes a new Solution for each case."""
    path, name = split(target)
    names: dict[str, Any] = {}
    for module in map(__import__, PRELUDE):
        names |= {k: v for k, v in vars(module).items() if k[0] != "_" and k != "pow"}
    names |= {module: __import__(module) for module in PRELUDE}
    if "bisect." not in Path(path).read_text(errors="replace"):  # the name is also a function's
        names["bisect"] = names["bisect"].bisect
    sys.path.insert(0, str(Path(path).parent))
    defined = runpy.run_path(path, names)
    for wanted in [name] if name else NAMES:
        if not name and hasattr(defined.get("Solution"), wanted):
            return lambda n, total: getattr(defined["Solution"](), wanted)(n, total)
        if wanted in defined:
            return defined[wanted]  # type: ignore[no-any-return]
    raise LookupError(f"it defines no {name or 'class Solution with a method canIWin'}")


def serve(target: str, parent: Connection) -> None:
    """In a process of its own, so that it can be stopped: send the answer or what went wrong."""
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        try:
            function = load(target)
            parent.send(True)
            while True:
                value = function(*parent.recv())
                if value is not None:
                    is_answer = value in (True, False)
                    value = bool(value) if is_answer else f"returns {value!r}, not True or False"
                parent.send(value)
        except (KeyboardInterrupt, EOFError):
            return
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f" (line {f.lineno})" for f in frames if target.startswith(f.filename)]
            parent.send(f"raises {type(error).__name__}: {error}{''.join(lines[-1:])}")


@contextlib.contextmanager
def running(target: str, seconds: float) -> Iterator[Callable[[tuple[int, int] | None], Reply]]:
    """A function that sends a case, if there is one, and gives the solution's next reply."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(target, theirs), daemon=True)
    process.start()
    theirs.close()

    def ask(case: tuple[int, int] | None) -> Reply:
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


def cases(max_n: int | None) -> Iterator[tuple[int, int]]:
    """Every total up to `max_n`. By default also short games up to n=20, and some long ones."""
    for n in range(1, (max_n or EVERY_TOTAL) + 1):
        yield from ((n, total) for total in range(n * (n + 1) // 2 + UNREACHABLE + 1))
    for n in () if max_n else range(EVERY_TOTAL + 1, LEETCODE + 1):
        yield from ((n, total) for total in (n, n + 1, n + 2, 2 * n + 1, 2 * n + 2, n * n))
        if n in LONG_GAMES:
            yield from ((n, total) for total in range(n * (n + 1) // 2, 3 * n, -LONG_GAMES[n]))


def check(target: str, solver: Solver, args: argparse.Namespace) -> tuple[int, str]:
    """The exit code and the verdict for one file."""
    path = Path(split(target)[0])
    notes = dict[str, None]()
    source = path.read_text(errors="replace") if path.is_file() else ""
    if source.lstrip().startswith("{") and '"cells"' in source:
        return UNUSABLE, f"error: {path} is a notebook; save its code as a .py file"
    if len(re.findall(r"^class Solution\b", source, re.MULTILINE)) > 1:
        notes["\nNote: there are several classes Solution, and only the last was checked."] = None
    with running(target, args.timeout) as ask:
        if (loaded := ask(None)) is not True:
            return UNUSABLE, python_2(path, loaded) or f"error: loading {target} {loaded}"
        for n, total in (tried := list(cases(args.max_n))):
            answer = ask((n, total))
            right = solver.solve(n, total).outcome is Outcome.WIN
            if answer is None:
                notes["\nNote: it sometimes returns None, which was counted as False."] = None
            if complaint := python_2(path, answer):
                return UNUSABLE, complaint
            if isinstance(answer, str) or bool(answer) != right:
                what = answer if isinstance(answer, str) else f"returns {answer}"
                why = solver.solve(n, total, explain=True).explanation
                case = f"For n={n}, total={total} the solution {what}. The answer is {right}."
                return WRONG, f"{case}\n{why}{''.join(notes)}"
    which = f"up to n={n}" if args.max_n else f"tried: all up to n={EVERY_TOTAL}, and some to n={n}"
    return RIGHT, f"The solution is right in all {len(tried):,} cases {which}.{''.join(notes)}"


def python_2(path: Path, reply: Reply) -> str | None:
    """The complaint, if what went wrong shows that the code is for Python 2."""
    if isinstance(reply, str) and PYTHON_2.search(reply):
        return f"error: {path} looks like Python 2, and only Python 3 is run: it {reply}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", metavar="FILE.py[:function]")
    parser.add_argument(
        "--max-n", type=experiment.positive, help="default: 12, and a few cases up to 20"
    )
    parser.add_argument("--timeout", type=experiment.positive, default=10, help="seconds a case")
    args = parser.parse_args()
    worst = RIGHT
    with Solver(cache=False) as solver:
        for target in args.targets:
            code, verdict = check(target, solver, args)
            name = f"{target}: " if len(args.targets) > 1 else ""
            print(name + verdict, file=sys.stderr if code == UNUSABLE else sys.stdout, flush=True)
            worst = max(worst, code)
    return worst


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
