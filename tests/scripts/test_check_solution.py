import importlib
import os

import pytest

from tests.support import DATA, ROOT, script

SOLUTION = """
class Solution:
    def canIWin(self, maxChoosableInteger: int, desiredTotal: int) -> bool:
        n, memo = maxChoosableInteger, defaultdict(bool)
        if n * (n + 1) // 2 < desiredTotal: return False
        def wins(left: Tuple[int], need):
            key = left
            if key not in memo:
                memo[key] = any(x >= need or not wins(left - {x}, need - x) for x in left)
            return memo[key]
        print("debugging")
        return wins(frozenset(range(1, n + 1)), desiredTotal)
"""


@pytest.fixture
def check(tmp_path):
    def check(source, *options, code, function=""):
        (tmp_path / "s.py").write_text(source)
        done = script("check_solution.py", f"{tmp_path}/s.py{function}", *options, code=code)
        return done.stdout + done.stderr

    return check


def test_a_right_solution(check):
    assert (
        check(SOLUTION, "--max-n", 8, code=0)
        == "The solution is right in all 152 cases up to n=8.\n"
    )


def test_one_that_forgets_the_draw(check):
    report = check(SOLUTION.replace("< desiredTotal", "< 0"), code=1)
    assert report.startswith("For n=1, total=2 the solution returns True. The answer is False.")
    assert "nobody can reach 2" in report


def test_one_that_keys_its_memo_on_the_sum(check):
    report = check(SOLUTION.replace("key = left", "key = need"), code=1)
    assert report.startswith("For n=4, total=9 the solution returns True.")


def test_one_that_uses_the_remainder(check):
    source = (
        "def f(n, total): return total == 0 or (2 * total <= n * n + n and total % (n + 1) > 0)"
    )
    report = check(source, code=1, function=":f")
    assert report.startswith("For n=4, total=9 the solution returns True.")
    assert "the numbers left sum to 1 or less" in report


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ("1 / 0", "raises ZeroDivisionError: division by zero (line 1)"),
        ("__import__('time').sleep(99)", "gives no answer within 1 s"),
        ("__import__('os')._exit(0)", "crashes"),
        ("'yes'", "returns 'yes', not True or False"),
        ("None", "returns None. The answer is True"),
    ],
)
def test_failures_are_reported_with_their_case(failure, words, check):
    source = f"def f(n, total): return {failure} if total else True"
    assert f"For n=1, total=1 the solution {words}" in check(
        source, "--timeout", 1, code=1, function=":f"
    )


def test_a_file_that_cannot_be_loaded(check):
    assert "SyntaxError" in check("def (", code=2)
    assert "defines no class Solution" in check("x = 1", code=2)
    assert "defines no g" in check("x = 1", code=2, function=":g")


def test_solutions_as_people_publish_them_get_a_verdict_each(tmp_path):
    files = [tmp_path / sample.stem for sample in sorted((DATA / "solutions").iterdir())]
    for file in files:
        file.write_bytes((DATA / f"solutions/{file.name}.txt").read_bytes())
    done = script("check_solution.py", *files, "--max-n", 6, code=2)
    said = dict(
        part.split(": ", 1)
        for part in (done.stdout + done.stderr).split(f"{tmp_path}{os.sep}")[1:]
        if ": " in part[:25]
    )
    right = "The solution is right in all 80 cases up to n=6.\n"
    assert [said[f"{name}.py"] for name in ("snake_method", "bare_function", "bisect_module")] == [
        right
    ] * 3
    assert said["none_for_false.py"].startswith(f"{right}Note: it sometimes returns None")
    assert said["two_classes.py"].startswith(f"{right}Note: there are several classes")
    assert (done.stderr.count("looks like Python 2"), done.stderr.count("is a notebook")) == (2, 1)


def test_by_default_some_larger_cases_are_tried(check):
    cheat = SOLUTION.replace("        def wins", "        if n > 12: return True\n        def wins")
    assert check(cheat, code=1).startswith("For n=13, total=14 the solution returns True.")


@pytest.mark.parametrize("guess", [True, False])
def test_by_default_a_guess_for_long_games_is_found_out(guess, check):
    cheat = f"        if desiredTotal > 100: return {guess}\n        def wins"
    assert "The answer is" in check(SOLUTION.replace("        def wins", cheat), code=1)


@pytest.mark.slow
def test_a_plain_solution_finishes_the_default_cases(check):
    assert check(SOLUTION, code=0).endswith("some to n=20.\n")


def test_the_defaults(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    checker, given = importlib.import_module("check_solution"), []
    monkeypatch.setattr("sys.argv", ["check_solution.py", "s.py"])
    monkeypatch.setattr(checker, "check", lambda *arguments: given.extend(arguments) or (0, ""))
    checker.main()
    options = given[-1]
    cases = set(checker.cases(options.max_n))
    complete = [
        n for n in range(1, 21) if all((n, t) in cases for t in range(n * (n + 1) // 2 + 2))
    ]
    long_games = {n for n, total in cases if n * (n + 1) // 4 < total < n * (n + 1) // 2}
    assert (complete, max(long_games), max(cases)[0]) == ([*range(1, 13)], 18, 20)
    assert options.timeout == 10
