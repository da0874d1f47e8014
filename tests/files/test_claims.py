"""No false claim passes, whatever the file's shape, and ordinary files are read."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_solver import InputError, Solver
from parallel_solver.files.batch import Batch
from parallel_solver.files.checks import Checker
from tests.support import DATA, known, rows, run

SOLVER = Solver(cache=False, n_jobs=1)


def check(path, *options):
    """The exit code of `batch`, and each row's case with whether it has an answer."""
    try:
        batch = Batch([str(path)], *options)
    except InputError as error:
        return 2, str(error)
    results, checker, found = SOLVER.solve_many(batch), Checker(), []
    for section in batch.sections:
        claims = section.cases.unpack().claims
        answered = [next(results) for _ in claims]
        for at, result in enumerate(answered):
            checker.start((id(section), at), claims[at], result)
        for at in (at for row_list in section.row_lists for at in row_list.unpack().indexes):
            found.append((answered[at].n, answered[at].total, bool(claims[at].expected)))
    checker.finish(SOLVER.solve_many)
    return int(bool(checker.findings)), found


@pytest.fixture
def check_text(tmp_path):
    def check_text(text, *options):
        (tmp_path / "cases").write_text(text, "utf-8")
        return check(tmp_path / "cases", *options)

    return check_text


def files_in(folder):
    return pytest.mark.parametrize("path", sorted((DATA / folder).iterdir()), ids=lambda p: p.name)


@files_in("inputs/claims")
def test_a_false_claim_is_reported_or_its_line_is_refused(path):
    code, found = check(path)
    assert code == 1 or (code == 2 and ": line " in found)


@files_in("inputs/ordinary")
def test_an_ordinary_file_reads_like_a_clean_one(path):
    assert check(path) == (0, [(10, 11, True), (18, 79, True)])


# Files in every shape


def table(separator, names=("n", "total", "expected"), ends=""):
    def write(cases, chance):
        order = chance.sample(range(4), 4)
        lines = [(*names, "id"), *((*case, f"c{at}") for at, case in enumerate(cases))]
        return [ends + separator.join(str(line[at]) for at in order) + ends for line in lines]

    return write


def lines(template, head=()):
    return lambda cases, chance: [*head, *(template.format(*case) for case in cases)]


def document(wrap, record=lambda n, t, a: {"n": n, "total": t, "expected": a}):
    return lambda cases, chance: [json.dumps(wrap([record(*case) for case in cases]), indent=1)]


def by_columns(records):
    return {name: {at: record[name] for at, record in enumerate(records)} for name in records[0]}


SHAPES = {
    **{f"table with {sign!r}": table(sign) for sign in ",;\t "},
    "markdown": table(" | ", ("Max", "Target", "Result"), "|"),
    "column of inputs": lines('x,"{}, {}",{}', ["id,input,output"]),
    "column of statements": lines('{2},"n = {0}, total = {1}"', ["Expected,Input"]),
    "pairs": lines("{} {} {}"),
    "pairs with arrows": lines("({}, {}) -> {}"),
    "pairs with remarks": lines("{} {} # {}"),
    "named pairs": lines("{1} {0} {2}", ["# total n expected"]),
    "one value on a line": lines("{}\n{}\n{}"),
    "statement": lines("Input: maxChoosableInteger = {}, desiredTotal = {}\nOutput: {}"),
    "yaml": lines("- n: {}\n  total: {}\n  expected: {}"),
    "calls": lines("canIWin({}, {}) -> {}"),
    "comparisons": lines("assert s.canIWin({}, {}) == {}"),
    "assertions": lambda cases, chance: [
        f"assert {'not ' * (not a)}f({n}, {t})" for n, t, a in cases
    ],
    "junit": lambda cases, chance: [f"assert{a}(s.canIWin({n}, {t}));" for n, t, a in cases],
    "sentences": lambda cases, chance: [
        f"For n = {n} and total = {t} the first player can{'not' * (not a)} win."
        for n, t, a in cases
    ],
    "winners": lambda cases, chance: table(",", ("n", "total", "winner"))(
        [(n, t, "first" if a else "second") for n, t, a in cases], chance
    ),
    "json lines": lambda cases, chance: [json.dumps(list(case)) for case in cases],
    "json array": document(list),
    "json arguments": document(list, lambda n, t, a: {"args": [n, t], "want": a}),
    "wrapped json": document(lambda records: {"problem": 464, "data": {"cases": records}}),
    "json columns": document(by_columns),
}
TITLES = ["Test cases", "Can I Win, round two", "LeetCode 464", "Checked on 2026-12-25"]
FOOTERS = ["Source: leetcode.com", "End of the list", "(2 rows)", "Last updated 12/03/2026"]
CASES = [(*case, outcome == "win") for case, (outcome, _) in known().items() if 2 < case[0] < 15]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_a_false_claim_never_passes_and_other_lines_change_nothing(shape, check_text, seed):
    chance = random.Random(seed)
    cases = chance.sample(CASES, chance.randint(1, 5))

    def text_of(cases, is_decorated):
        body = SHAPES[shape](cases, random.Random(seed))
        if is_decorated:
            mark = "// " if "json" in shape else chance.choice(["", "# "])
            empty_row = {"table with ','": ",,,", "table with ';'": ";;;"}.get(shape, "")
            body.insert(chance.randint(1, len(body)), empty_row)
            body = [mark + chance.choice(TITLES), *body, mark + chance.choice(FOOTERS)]
        return "\n".join(body) + "\n"

    for is_decorated in False, True:
        text = text_of(cases, is_decorated)
        assert check_text(text) == (0, [(n, total, True) for n, total, _ in cases]), text
        lie = chance.randrange(len(cases))
        lying = [(n, total, wins != (at == lie)) for at, (n, total, wins) in enumerate(cases)]
        assert check_text(text := text_of(lying, is_decorated))[0] == 1, text


# Roles and leftovers


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("n,total,winner\n10,11,second\n18,79,1\n5,50,draw\n", 0),
        ("n,total,used,winner\n10,40,3,second\n10,40,3 7,first\n", 0),
        ("n,total,used,winner\n10,40,3,first\n", 1),
        ("n,total,winner\n10,11,Alice\n", 2),
        ("n,total,best_move\n20,39,18\n10,11,4\n", 0),
        ("n,total,best_move\n20,39,9\n", 1),  # it wins, but later
        ("n,total,Total (ms),Result (ms)\n10,11,3,12\n", 0),
        ("N (pool),Total (sum),Expected (1=win)\n10,11,1\n", 1),
        ("n,total,expected,result\n10,11,false,PASS\n10,12,true,FAIL\n", 0),
        ("n,total,expected,result\n10,11,false,PASS\n10,12,true,false\n", 2),
        ("n,total,expected,result\n" + "10,11,false,PASS\n" * 5000 + "10,12,true,false\n", 2),
        ("n,total,solved\n10,11,true\n", 2),
        ("n,total,solved\n10,11,true\n10,40,?\n", 2),
        ("n,total,verdict\n10,11,won\n10,40,lose\n", 2),
        ("n,total,expectd\n10,11,true\n10,40,TBD\n", 2),
        ("n,total,Expected (true/false)\n10,11,true\n10,40,TBD\n", 2),
        ("n,total,Rule (optional)\n10,12,exact\n10,12,resue\n", 2),
        ("n,total,usd\n10,40,3 7\n10,41,none yet\n", 2),
        ("n,total,Picked (in order)\n10,40,3 7\n", 2),
        ("n total time\n10 40 3 ms\n12 50 5 ms\n", 2),
        ("n total expected\n3 10 11 False\n8 10 12 False\n", 1),
        ("n,total\n10,11\n1O,\n", 2),
        ("n,total,note\n10,12,misere variant\n", 2),
        ("# 10 40 true (too slow, skip)\n10 11 false\n", 0),
        ("Wins for n between 10 and 20, in 2023 and 2024\nn,total,expected\n10,11,false\n", 0),
        ('[{"n": 10, "total": 11, "expected": false, "meta": {"result": true}}]', 2),
        ("n,total,expected,n2,total2,expected2\n10,11,false,10,1,false\n", 2),
        ("n,total,usd\n10,40,five\n", 0),
        ("n,total,expected\n10,11,NA\n", 0),
        ("n,total,expected\n10,11,false\n,,true\n", 2),
        ("n,total,expected\n10,11,false\n10 40 true,,\n", 2),
        ("n,total,expected\n10,11,false\n# 10,40,true\n", 0),
        ("n,total,expected\n10,11,false\n\ntotal,n,expected\n40,10,true\n", 1),
        ("The exact answers, within reach\nn,total\n10,11\n", 0),
        ("Exact\nn,total\n10,11\n", 2),
        ("Misere results\nn,total,rule\n10,11,misere\n", 0),
        ("These should all be true:\n10 11\n", 2),
        ("n = 18, total = 79: the first player wins by picking 14\n", 1),
        ('id,Input,Reviewed\nTC1,"n = 10, total = 11",true\n', 2),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_what_is_a_claim(text, code, check_text):
    assert check_text(text)[0] == code


@pytest.mark.parametrize(
    "sentence",
    [
        "We return true immediately if the desired total is 0.",
        "Since n is at most 20, we return false if the total is 211 or more.",
        "In the original game, players choose between 1 and 10 and the first to reach 100 wins.",
        "Steps 1 and 2 handle the edge cases and return true or false.",
        "// memo holds 0, 1 or -1 for unknown, win and loss",
    ],
)
def test_the_prose_of_a_solution_is_passed_over(sentence, check_text):
    text = f"Input: n = 10, total = 11\nOutput: false\n\n## Solution\n\n{sentence}\n"
    assert check_text(text) == (0, [(10, 11, True)])


def test_a_call_without_an_answer_is_a_case(check_text):
    text = "canIWin(10, 11) -> false\ncanIWin(18, 79)\nassert canIWin(4, 6)\nprint(canIWin(4, 5))\n"
    assert check_text(text) == (0, [(10, 11, True), (18, 79, False), (4, 6, True), (4, 5, False)])


def test_a_title_may_name_the_rule_that_is_given(check_text):
    assert check_text("# rule: misere\n10 12 false\n", "misere")[0] == 0
    assert check_text("# rule: reach\n10 12 false\n", "misere")[0] == 2


@pytest.mark.parametrize(
    ("expected", "code"),
    [("right", 0), ("Right", 0), ("none", 0), ("result", 1), ("winner", 1), ("typo", 2), ("n", 2)],
)
def test_the_option_expected_names_the_only_column_of_outcomes(expected, code, check_text):
    text = "n,total,right,result,winner\n10,11,false,true,first\n"
    assert check_text(text, "reach", expected)[0] == code


def test_the_option_expected_on_the_command_line():
    text = 'id,Input,Reviewed,best_move\nTC1,"n = 18, total = 79",true,1\n'
    assert "--expected Reviewed" in run("batch", "-", stdin=text, code=2).stderr
    run("batch", "-", "--expected", "Reviewed", stdin=text, code=1)
    (row,) = rows(run("batch", "-", "--expected", "none", stdin=text).stdout)
    assert (row["id"], row["Reviewed"], row["best_move"]) == ("TC1", "true", "1")
    assert "only once" in run("batch", "-", "--expected=a", "--expected=b", code=2).stderr
