"""What is written is what its name says, and the user's own columns come back unchanged."""

import csv
import json

import pandas as pd
import pytest

from parallel_solver.files.output import format_for
from parallel_solver.files.results import read_results
from tests.support import in_mount_namespace, rows, run, script

READERS = {
    "csv": pd.read_csv,
    "part": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "json": pd.read_json,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "ndjson": lambda path: pd.read_json(path, lines=True),
}


@pytest.mark.parametrize("ending", READERS)
def test_each_format_is_read_by_pandas_by_batch_and_by_plot(ending, tmp_path):
    path, empty = tmp_path / f"r.{ending}", tmp_path / f"empty.{ending}"
    run("sweep", "--n", 5, "--all-moves", "--length", "--out", path)
    run("sweep", "--n", 1, "--shard", "2/2", "--out", empty)
    assert list(READERS[ending](path).total) == list(range(1, 16))
    assert "15 expected answers checked, 0 wrong" in run("batch", empty, path).stderr
    assert (len(read_results(str(path))), read_results(str(empty))) == (15, [])


def test_results_go_through_pandas_and_back(make_solver, tmp_path):
    cases = [(6, 12), (6, 7), ("2,3,5x2", 9, [3], "exact"), (4, 50), (10, 40, [3, 7])]
    frame = pd.DataFrame(make_solver().solve_many(cases, all_moves=True, length=True))
    frame.to_csv(tmp_path / "indexed.csv")
    run("batch", tmp_path / "indexed.csv", "--out", tmp_path / "ours")
    pd.read_csv(tmp_path / "ours").to_csv(tmp_path / "again.csv", index=False)
    pd.read_csv(tmp_path / "ours").to_json(tmp_path / "again.json")
    for orient in "columns", "records", "index", "split", "table":
        frame.to_json(tmp_path / f"{orient}.json", orient=orient)
    files = [*tmp_path.glob("*.csv"), *tmp_path.glob("*.json")]
    assert f"{5 * len(files)} expected answers checked, 0 wrong" in run("batch", *files).stderr
    frame.assign(plies=frame.plies + 2).to_json(tmp_path / "wrong")
    assert "5 wrong" in run("batch", tmp_path / "wrong", code=1).stderr


@pytest.mark.parametrize(
    "command",
    [
        ["sweep", "--n", 3, "--out", "x.parquet"],
        ["batch", "-", "--out", "x.csv.gz"],
        ["cache", "export", "book.xlsx"],
        ["table", 10, 40, "--out", "x.csv"],
        ["plot", "-", "--out", "x.jpg"],
        ["make_test_set.py", "--out", "x.parquet"],
        ["second_player_share.py", "--out", "x.csv"],
    ],
    ids=lambda command: command[0],
)
def test_a_name_that_promises_another_format_is_refused(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / command[-1]).write_text("mine")
    done = (script if command[0].endswith(".py") else run)(*command, code=2)
    assert ("would not hold" in done.stderr, (tmp_path / command[-1]).read_text()) == (True, "mine")


def test_any_other_name_holds_the_default():
    assert format_for("map.png.part", ["png", "svg"]) == format_for(None, ["png"]) == "png"


@pytest.mark.parametrize(
    ("note", "encoding"),
    [("déjà vu", "cp1252"), ("zażółć gęślą", "cp1250"), ("Müller", "utf-8-sig"), ("é中", "utf-16")],
)
def test_a_table_goes_back_in_its_inputs_encoding(note, encoding, tmp_path):
    (tmp_path / "in").write_text(f"n,total,note\n10,11,{note}\n", encoding)
    (tmp_path / "plain").write_text("18 79\n")
    run("batch", tmp_path / "in", tmp_path / "plain", "--out", tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_bytes()
    assert written.startswith("n,total".encode(encoding))
    assert rows(written.decode(encoding))[0]["note"] == note


def test_colour_codes_and_a_last_byte_of_26_are_text(tmp_path):
    notes = {"\x1b[31mred\x1b[0m": "utf-8", "多": "utf-16-be"}
    for at, (note, encoding) in enumerate(notes.items()):
        (tmp_path / f"in{at}").write_text(f"n,total,note\n10,11,{note}", encoding)
    assert [row["note"] for row in rows(run("batch", *sorted(tmp_path.glob("in*"))).stdout)] == [
        *notes
    ]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheet_that_splits_at_other_signs_finds_no_formula(separator):
    note = f"a{separator}=1+1"
    written = run("batch", "-", stdin=json.dumps({"n": 4, "total": 5, "note": note})).stdout
    assert written.endswith(f',"{note}"\n')
    assert list(csv.reader(written.splitlines()))[1][-1] == note


def test_json_values_keep_their_types_and_digits(tmp_path):
    own = '"a": 7, "b": true, "c": null, "d": 1.10, "e": [1.0, {"f": "7"}]'
    run(
        "batch",
        "-",
        "--out",
        tmp_path / "r.jsonl",
        stdin=f'{{"n": 4, "total": 5, "want": 0, {own}}}',
    )
    assert (tmp_path / "r.jsonl").read_text().endswith(f", {own}}}\n")


def test_the_users_text_in_the_reason_of_a_result_is_kept():
    written = run("batch", "-", stdin="10 11\n99 2000\n", code=3).stdout
    assert "input_reason" not in run("batch", "-", stdin=written, code=3).stdout
    noted = written.replace("reach,\n", "reach,my note\n")
    assert rows(run("batch", "-", stdin=noted, code=3).stdout)[0]["input_reason"] == "my note"


def test_a_file_that_is_mounted_by_itself_gets_the_result(tmp_path):
    for name in "outside", "inside.csv":
        (tmp_path / name).touch()
    mount = in_mount_namespace(f"mount --bind {tmp_path}/outside {tmp_path}/inside.csv")
    run("sweep", "--n", 3, "--no-cache", "--out", tmp_path / "inside.csv", prefix=mount)
    assert len(rows((tmp_path / "outside").read_text())) == 6
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inside.csv", "outside"]
