"""If `batch` exits with 0, every claim in the file is true."""

import csv
import io
import json
import random
import re

import pandas as pd
import pytest

from parallel_solver import Solver
from parallel_solver.files import checks
from tests.support import (
    RULES,
    best,
    in_shell,
    left_after,
    move_values,
    needs_unix,
    rows,
    run,
)

ANSWERS = ["outcome", "winning_move", "winning_moves", "plies", "best_line", "move_lengths"]


def wrong_lines(text, *options, code=1):
    said = run("batch", "-", *options, stdin=text, code=code).stderr
    return [int(line) for line in re.findall(r"^line (\d+): ", said, re.MULTILINE)]


def is_best_line(line, numbers, remaining, rule):
    """By plain minimax."""
    for at, move in enumerate(line):
        if not numbers or remaining <= 0:
            return False
        values = move_values(numbers, remaining, rule)
        if values.get(move) != best(values) or values[move][1] != len(line) - at:
            return False
        numbers = left_after(numbers, [move], rule)
        remaining -= move
    return bool(line)


def is_true(name, value, numbers, remaining, rule):
    values = move_values(numbers, remaining, rule)
    wins = sorted(move for move in values if values[move][0] == "win")
    if name == "best_line":
        return is_best_line(value, numbers, remaining, rule)
    if name == "move_lengths":
        return {row["move"]: (row["outcome"], row["plies"]) for row in value} == values
    if name == "winning_move":
        return value in wins
    return value == {"outcome": best(values)[0], "plies": best(values)[1]}.get(name, wins)


def changed(name, record, numbers, chance):
    """Another value for a cell. It is never empty, and is often still true."""
    moves = [*numbers, numbers[-1] + 1]
    if name == "outcome":
        return chance.choice(["win", "loss", "draw"])
    if name == "plies":
        return record["plies"] + chance.choice([-2, -1, 1, 2]) * (record["plies"] > 2) or 1
    if name == "winning_move":
        return chance.choice(moves)
    if name == "winning_moves":
        return sorted(set(record[name]) ^ {chance.choice(moves)}) or moves[-1:]
    value = json.loads(json.dumps(record[name]))
    at = chance.randrange(len(value))
    if name == "move_lengths":
        key, new = chance.choice([("plies", 3), ("outcome", "win"), ("move", moves[-1] + 1)])
        value[at][key] = new
    elif chance.random() < 0.5:
        other = chance.randrange(len(value))
        value[at], value[other] = value[other], value[at]
    else:
        value[at : at + chance.randint(0, 1)] = [chance.choice(moves)]
    return value


def as_csv(records):
    def cell(value):
        is_moves = isinstance(value, list) and not any(isinstance(item, dict) for item in value)
        return " ".join(map(str, value)) if is_moves else value

    file = io.StringIO()
    writer = csv.DictWriter(file, ["pool", "total", "used", "rule", *ANSWERS], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in record.items()} for record in records)
    return file.getvalue()


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_changed_cell_passes_only_if_it_is_true_as_well(form, tmp_path):
    chance, cases = random.Random(form), []
    for _ in range(300):
        pool = chance.choice([[*range(1, chance.randint(3, 9))], chance.choices(range(1, 8), k=6)])
        used = chance.sample(pool, chance.randint(0, 1))
        total = sum(used) + chance.randint(1, sum(pool) - sum(used) + 1)
        cases.append({"pool": pool, "total": total, "used": used, "rule": chance.choice(RULES)})
    given, flags = "\n".join(map(json.dumps, cases)), ["--all-moves", "--length", "--no-cache"]
    run("batch", "-", *flags, "--out", tmp_path / "true.jsonl", stdin=given)
    run("batch", tmp_path / "true.jsonl")
    records, false = [], []
    for case, line in zip(cases, (tmp_path / "true.jsonl").read_text().splitlines(), strict=True):
        true, numbers = json.loads(line), left_after(case["pool"], case["used"], case["rule"])
        for name in ANSWERS:
            kept = {other: true[other] for other in ANSWERS if chance.random() < 0.4}
            value = changed(name, true, numbers, chance)
            records.append(case | kept | {"pool": true["pool"], name: value})
            remaining = case["total"] - sum(case["used"])
            if not is_true(name, value, numbers, remaining, case["rule"]):
                false.append(len(records) + (form == "csv"))
    assert len(records) / 2 < len(false) < len(records) * 0.9
    text = as_csv(records) if form == "csv" else "\n".join(map(json.dumps, records))
    assert wrong_lines(text, "--no-cache") == false


def test_every_answer_column_is_checked():
    written = run("batch", "-", stdin="n,total,expected,outcome\n10,11,false,loss\n").stdout
    assert wrong_lines(written, code=0) == []
    assert wrong_lines(written.replace("10,11,loss", "10,11,win")) == [2]
    assert wrong_lines(written.replace("false,loss", "false,win")) == [2]
    assert wrong_lines("n,total,output,expected\n9,10,true,false\n") == [2]


def test_checked_lengths_and_moves_are_added_to_the_output():
    (row,) = rows(run("batch", "-", stdin="n,total,winning_moves,plies\n20,39,18 9,3\n").stdout)
    assert (row["winning_moves"], row["plies"], row["best_line"][:3]) == ("9 18", "3", "18 ")


def test_an_empty_list_and_a_zero_claim_that_no_move_wins():
    given = (
        '{{"n": 10, "total": {}, "winning_moves": []}}\n{{"n": 10, "total": {}, "winning_move": 0}}'
    )
    assert wrong_lines(given.format(11, 11), code=0) == []
    assert wrong_lines(given.format(12, 12)) == [1, 2]


def test_a_lone_winning_move_of_a_huge_game_is_checked_by_the_position_after_it():
    given = "n,total,winning_move\n1000000000,7,{}\n1000000000,1500000000,499999999\n"
    assert wrong_lines(given.format(8), code=0) == []
    assert wrong_lines(given.format(6)) == [2]


def test_a_claim_that_cannot_be_decided_gives_3():
    assert wrong_lines("n,total,winning_move\n5000,7000,3\n", code=3) == [2]
    run("batch", "-", "--cached-only", stdin="n,total,plies\n12,41,7\n", code=3)


def test_a_line_that_leaves_the_solvers_too_often_is_undecided(monkeypatch, make_solver):
    monkeypatch.setattr(checks, "MOST_DETOURS", 2)
    solver, checker = make_solver(), checks.Checker()
    claims = checks.read_claims((("best_line", "5 4 3 2 1"),))
    checker.start("key", claims, solver.solve(5, 15, length=True))
    checker.finish(solver.solve_many)
    assert not checker.findings["key"].is_false


def test_the_replies_of_an_explanation_are_checked():
    record = json.loads(run("solve", 10, 40, "--explain", "--json").stdout)
    assert wrong_lines(json.dumps(record), code=0) == []
    assert wrong_lines(json.dumps(record | {"replies": [[3, 7]]})) == [1]


def test_results_that_pandas_has_written_are_checked():
    with Solver() as solver:
        text = pd.DataFrame(solver.sweep(6, all_moves=True, length=True)).to_csv(index=False)
    assert wrong_lines(text, code=0) == []
    assert wrong_lines(text.replace("plies=1)", "plies=2)", 1)) == [2]


@needs_unix
def test_a_reader_that_leaves_does_not_cut_the_check_short():
    given = "".join(f"5 {total} false\n" for total in range(100, 20_000)) + "10 11 true\n"
    prefix = in_shell('("$@"; echo "exit $?" >&2) | head -2')
    assert "exit 1" in run("batch", "-", "--quiet", stdin=given, prefix=prefix).stderr


@pytest.mark.parametrize("stored_in", ["cache", "table"])
def test_a_named_engine_gives_a_second_opinion(stored_in):
    run("solve" if stored_in == "cache" else "table", 10, 40)
    reference = ["batch", "-", "--engine", "reference"]
    assert rows(run(*reference, stdin="10 40\n10 41\n").stdout)[0]["source"] == "reference"
    found = rows(run(*reference, "--cached-only", stdin="10 40\n10 41\n").stdout)
    assert [row["source"] for row in found] == [stored_in, "cache"]
    assert Solver(engine="search").lookup(10, 40).source == stored_in


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [("winning_moves", "1", "none"), ("winning_move", "None", "none"), ("expected_plies", 3, 5)],
)
def test_other_ways_to_write_a_claim(name, true, false):
    assert wrong_lines(f"n,total,{name}\n10,12,{true}\n10,12,{false}\n") == [3]
