import csv
import io
import json
import os
import re

import pytest

from parallel_solver import Pool
from parallel_solver.files.batch import SECTION_CASES
from tests.support import DATA, in_shell, needs_unix, rows, run, started, terminal


def test_other_columns_stay_text(tmp_path):
    found = rows(run("batch", DATA / "inputs/spreadsheet.csv").stdout)
    assert [row["outcome"] for row in found] == ["loss", "win", "win", "loss", "draw"]
    assert [row["Note"] for row in found] == ["first", "'=1+1", "café", "", ""]
    run("batch", "-", "--out", tmp_path / "r.jsonl", stdin="n,total,id,=x\n4,5,007,@a\n")
    record = json.loads((tmp_path / "r.jsonl").read_text())
    assert (record["id"], record["=x"]) == ("007", "@a")
    assert rows(run("batch", tmp_path / "r.jsonl").stdout)[0]["'=x"] == "'@a"


def test_wrong_expectations_are_reported_by_line():
    done = run("batch", DATA / "inputs/wrong-expected.csv", "--quiet", code=1)
    assert re.findall(r"line (\d+)", done.stderr) == ["2", "3", "4", "5"]
    assert len(rows(done.stdout)) == 6
    assert "6 expected answers checked, 4 wrong" in done.stderr
    unchecked = run("batch", "-", "--expected=none", stdin="n,total,guess\n10,11,true\n").stderr
    assert "0 expected answers checked, 0 wrong; columns carried through: guess" in unchecked
    wrong_moves = "n,total,winning_moves\n20,39,9 18\n20,39,18\n"
    assert "line 3" in run("batch", "-", "--all-moves", stdin=wrong_moves, code=1).stderr


def test_a_broken_line_stops_it_before_any_solving(cache_dir, tmp_path):
    (tmp_path / "r.csv").write_text("old")
    done = run("batch", "-", "--out", tmp_path / "r.csv", stdin="20 152\n20 x\n", code=2)
    assert "standard input: line 2" in done.stderr
    assert (tmp_path / "r.csv").read_text() == "old"
    assert not cache_dir.exists()
    assert "cannot read" in run("batch", tmp_path / "missing", code=2).stderr


def test_the_summary_says_how_the_file_was_read():
    done = run("batch", "-", stdin="My cases\n# easy\nn;total;want\n9;10;true\n", code=1)
    assert (
        "standard input: 1 case read as a table separated by semicolons, with the answers in "
        "'want'; 2 lines passed over (1 title, 1 comment)"
    ) in done.stderr
    assert "\nline 4: pool 1-9, total 10: expected win, but it is a loss" in done.stderr


def test_several_files_give_one_output(tmp_path, cache_dir):
    first, second = tmp_path / "a.csv", tmp_path / "b.jsonl"
    first.write_text("n,total,id\n20,152,a\n")
    second.write_text('{"n": 6, "total": 8, "want": false, "id": "b"}\n')
    assert "standard input: line 1" in run("batch", first, "-", stdin="4 x\n", code=2).stderr
    assert "only once" in run("batch", "-", "-", code=2).stderr
    assert not cache_dir.exists()
    done = run("batch", first, second, "-", stdin="4 5\n", code=1)
    found = [(row["n"], row["id"], row["want"]) for row in rows(done.stdout)]
    assert found == [("20", "a", ""), ("6", "b", "false"), ("4", "", "")]
    assert f"{second}: line 1: pool 1-6, total 8: expected loss or draw" in done.stderr


def test_a_markdown_table_may_have_bold_answers_and_padded_text():
    table = "| n | total | expected | note |\n|--|--|--|--|\n| `9` | 10 | **true** | *a*  |\n"
    done = run("batch", "-", stdin=table, code=1)
    assert "expected win, but it is a loss" in done.stderr
    assert rows(done.stdout)[0]["note"] == "*a*"


def test_equal_rows_each_keep_their_line_their_cells_and_their_count():
    cases = [("10", "11", "true"), ("18", "79", "true"), ("5", "50", "")] * 3000
    given = "".join(f"{at},{','.join(case)}\n" for at, case in enumerate(cases))
    done = run("batch", "-", stdin=f"id,n,total,expected\n{given}", code=1)
    found = rows(done.stdout)
    assert [row["id"] for row in found] == [str(at) for at in range(9000)]
    assert [row["outcome"] for row in found] == ["loss", "win", "draw"] * 3000
    assert re.findall(r"line (\d+)", done.stderr) == [str(line) for line in range(2, 9002, 3)]
    assert "9,000 cases: 3,000 wins, 3,000 losses, 3,000 draws" in done.stderr
    assert "6,000 expected answers checked, 3,000 wrong" in done.stderr


@pytest.mark.slow
def test_more_distinct_cases_than_a_section_holds():
    totals = [*range(SECTION_CASES + 10), 0, 1, 2]
    done = run("batch", "-", "--no-cache", stdin="".join(f"1 {total}\n" for total in totals))
    expected = [(str(total), "win" if total <= 1 else "draw") for total in totals]
    assert [(row["total"], row["outcome"]) for row in rows(done.stdout)] == expected


def test_extra_cells_are_quoted_where_they_need_it():
    notes = ["a,b", 'say "x"', "a\nb", "a-b c", "-3", "-x", " =1", ""]
    given = io.StringIO()
    csv.writer(given, lineterminator="\n").writerows(
        [("n", "total", "note"), *((4, 5, note) for note in notes)]
    )
    found = csv.DictReader(io.StringIO(run("batch", "-", stdin=given.getvalue()).stdout))
    assert [row["note"] for row in found] == [*notes[:5], "'-x", "' =1", ""]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("two_languages.md", 2),
        ("gbk.txt", 2),
        ("dataset_record.json", 2),
        ("api_record.json", 1),
        ("explanation_note.txt", 1),
    ],
)
def test_statements_as_they_are_published(name, count):
    done = run("batch", DATA / "inputs/reported" / name)
    found = [(row["n"], row["total"], row["outcome"]) for row in rows(done.stdout)]
    assert found == [("4", "5", "loss"), ("4", "6", "win")][:count]
    assert re.search(f"\n{count} expected answers? checked, 0 wrong", done.stderr)
    assert done.stderr.count("note:") == done.stderr.count("is a guess") == (name == "gbk.txt")


def test_a_broken_record_is_not_replaced_by_a_statement_in_its_strings():
    record = json.dumps({"n": "x", "total": 3, "note": "Input: n = 4, total = 5"})
    assert "line 1: n must be" in run("batch", "-", stdin=record, code=2).stderr


@pytest.mark.slow
def test_a_result_with_very_many_moves_is_read_back(tmp_path):
    run("sweep", "--n", 30000, "--total", 5, "--all-moves", "--out", tmp_path / "r.csv")
    assert (
        "1 expected answer checked, 0 wrong"
        in run("batch", tmp_path / "r.csv", "--all-moves").stderr
    )
    run("plot", tmp_path / "r.csv", "--out", tmp_path / "map.png")


def test_a_judges_file_takes_its_rule_from_the_option_and_may_say_w_and_l():
    pairs = "# total n\n2\n12 3\n9 3\n"
    found = rows(run("batch", "-", "--rule", "reuse-misere", stdin=pairs).stdout)
    assert [(r["rule"], r["outcome"]) for r in found] == [
        ("reuse-misere", o) for o in ("win", "loss")
    ]
    table = 'pool,total,rule,expected\n"1,4",2,,L\n"1,4",3, ,w\n"1,4",2,reach,W\n5,50,reach,L\n'
    errors = run("batch", "-", "--rule", "reuse-exact", stdin=table, code=1).stderr
    assert "4 expected answers checked, 1 wrong" in errors
    assert "line 5: pool 1-5, total 50: expected loss, but it is a draw" in errors


@pytest.mark.parametrize("empty", ["NA", "NaN", "None"])
def test_a_result_file_whose_empty_cells_another_program_filled(empty):
    header = "n,total,outcome,winning_move,winning_moves,source,seconds,plies"
    said = run("batch", "-", stdin=f"{header}\n10,11,loss,{empty},,rule,0,{empty}\n").stderr
    assert "1 expected answer checked, 0 wrong" in said


def test_verbose_lists_tell_of_the_whole_run_and_not_of_each_case():
    cases = "".join(f"14 {total}\n" for total in range(40, 80))
    assert len(run("batch", "-", "--verbose", stdin=cases).stderr.splitlines()) < 20


def test_a_case_that_is_nested_beside_a_statement_is_read_too():
    record = {"text": "Input: n = 10, total = 11", "more": [{"deep": {"n": 18, "total": 79}}]}
    assert [row["n"] for row in rows(run("batch", "-", stdin=json.dumps(record)).stdout)] == [
        "10",
        "18",
    ]


@pytest.mark.parametrize("way", ["same name", "link", "standard input"])
@needs_unix
def test_the_output_may_not_be_an_input(way, tmp_path):
    mine, link = tmp_path / "mine.csv", tmp_path / "link.csv"
    mine.write_text("10 11\n")
    link.hardlink_to(mine)
    arguments = {"same name": [mine, mine], "link": [mine, link], "standard input": ["-", mine]}
    given, out = arguments[way]
    done = run("batch", given, "--out", out, prefix=in_shell(f'"$@" < {mine}'), code=2)
    assert ("would replace an input" in done.stderr, mine.read_text()) == (True, "10 11\n")


@pytest.mark.parametrize("command", [["batch", "-"], ["sweep", "--n", 3]])
def test_a_workbook_is_not_replaced_by_csv(command, tmp_path):
    (tmp_path / "book.XLSX").write_text("mine")
    run(*command, "--out", tmp_path / "book.XLSX", stdin="10 11\n", code=2)
    assert (tmp_path / "book.XLSX").read_text() == "mine"


@needs_unix
def test_names_reach_the_terminal_without_their_escape_sequences(tmp_path):
    path = tmp_path / "a\x1b[2J.jsonl"
    path.write_text(json.dumps({"n": 10, "total": 11, "x\x1b[2J": "\x1b[2J"}))
    master, slave = terminal()
    with started("batch", path, stdout=slave) as process:
        said = process.stderr.read() + os.read(master, 9999).decode()
    assert ("\x1b" in said, said.count("\\x1b[2J")) == (False, 4)


def test_pools_are_written_so_that_no_spreadsheet_changes_them():
    given = 'pool,total\n"5,10",12\n2-9,20\n[7],3\n[1-4],3\n'
    written = run("batch", "-", stdin=given).stdout
    pools = ["[5,10]", "[2-9]", "[7x1]", "4"]
    assert [row["pool"] for row in rows(written)] == pools
    assert [row["pool"] for row in rows(run("batch", "-", stdin=written).stdout)] == pools
    assert [Pool.parse(pool).size for pool in pools] == [2, 8, 1, 4]


def test_every_column_of_a_result_file():
    given = "pool,total,used,rule\n10,40,3 7,\n1-3x2,12,,exact\n99,2000,,\n"
    found = rows(run("batch", "-", "--all-moves", "--length", stdin=given, code=3).stdout)
    assert all(float(row.pop("seconds")) >= 0 for row in found)
    assert "too long" in found[2].pop("reason")
    assert [list(row.values()) for row in found] == [
        ["10", "40", "win", "6", "blocks", "6", "3 7", "10", "reach", "", "7", "6 1 5 2 4 8 9"],
        ["6", "12", "loss", "", "rule", "", "", "[1-3x2]", "exact", "", "6", "1 1 2 2 3 3"],
        ["99", "2000", "unknown", "", "rule", "", "", "99", "reach", "", ""],
    ]


def test_an_unknown_is_neither_checked_nor_wrong():
    done = run("batch", "-", stdin="99 2000 true\n99 2000 false\n10 11 false\n", code=3)
    assert "1 expected answer checked, 0 wrong" in done.stderr


@needs_unix
@pytest.mark.slow
def test_odd_paths_for_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.txt").write_text("10 11\n")
    assert (
        "replace an input" in run("batch", "cases.txt", "--out", "no/../cases.txt", code=2).stderr
    )
    (tmp_path / "link").symlink_to("cases.txt")
    assert "replace an input" in run("batch", "link", "--out", "cases.txt", code=2).stderr
    assert "cannot write" in run("batch", "cases.txt", "--out", "~nobody-here/x.csv", code=2).stderr
    assert "would not hold .xlsx" in run("table", 10, 40, "--out", "t.xlsx", code=2).stderr


def test_all_text_that_a_spreadsheet_would_run_gets_a_quote():
    notes = ["=A1", "+A1", "-A1", "@A1", "\tA1", "-1+A1"]
    given = "\n".join(json.dumps({"n": 4, "total": 5, "note": note}) for note in notes)
    found = rows(run("batch", "-", stdin=given).stdout)
    assert [row["note"] for row in found] == [f"'{note}" for note in notes]


def test_a_column_with_the_name_of_a_field_of_a_result_gets_a_prefix(tmp_path):
    own = {"source": "a", "seconds": "b", "workers": "c", "reason": "d"}
    run("batch", "-", "--out", tmp_path / "r.jsonl", stdin=json.dumps({"n": 4, "total": 5} | own))
    record = json.loads((tmp_path / "r.jsonl").read_text())
    assert {name: record[f"input_{name}"] for name in own} == own
    assert record["source"] == "rule"


def test_a_false_claim_outweighs_an_undecided_one():
    run("batch", "-", stdin="99 2000 true\n10 11 true\n", code=1)
    run("batch", "-", stdin="n,total,winning_move\n5000,7000,3\n10,11,3\n", code=1)


@pytest.mark.parametrize(("claim", "code"), [("false", 0), ("", 0), ("true", 1), ("perhaps", 2)])
def test_the_exit_code_for_a_claim_about_a_loss_and_a_draw(claim, code):
    given = f"n,total,expected\n10,11,{claim}\n5,50,{claim}\n"
    said = run("batch", "-", stdin=given, code=code).stderr
    assert ("line 2" in said, "line 3" in said) == (code > 0, code == 1)


@pytest.mark.parametrize("to_file", [False, True])
def test_a_guessed_encoding_is_named_and_only_a_file_keeps_it(to_file, tmp_path):
    note, out = "первый игрок проигрывает", tmp_path / "r.csv"
    (tmp_path / "cases").write_text("n,total,note\n" + f"10,11,{note}\n" * 3, "cp1251")
    env = {"PYTHONIOENCODING": "cp1251", "LC_ALL": "C", "PYTHONUTF8": "0"}
    done = run("batch", tmp_path / "cases", "--out", out if to_file else "-", env=env)
    assert re.search("note: .*1251", done.stderr)
    assert rows(out.read_text("cp1251") if to_file else done.stdout)[0]["note"] == note
