import json
import re

from tests.support import DATA, rows, run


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
    unchecked = run("batch", "-", stdin="n,total,guess\n10,11,true\n").stderr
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
