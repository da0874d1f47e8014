import json

import pytest

from parallel_solver import InputError
from parallel_solver.files.results import read_results
from tests.support import DATA

CSV = "".join((DATA / "formats/results-v1.csv").read_text().splitlines(True)[:4])
JSON_LINES = "".join((DATA / "formats/results-v1.jsonl").read_text().splitlines(True)[:3])
STORED = [
    ("20", 39, (), "win", (9, 18)),
    ("10", 40, (3, 7), "win", (6,)),
    ("5", 50, (), "draw", ()),
]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        (tmp_path / "results").write_bytes(content.encode(encoding))
        found = read_results(str(tmp_path / "results"))
        return [(q.pool.text, q.total, q.used, outcome, moves) for q, outcome, moves, _ in found]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        CSV,
        JSON_LINES,
        json.dumps([json.loads(line) for line in JSON_LINES.splitlines()], indent=2),
        "sep=;\r\n" + CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;;\r\n",
        CSV.replace(",", "\t"),
        f"```csv\n{CSV}```\n",
        f"# {CSV}",
        f"// first run\n{JSON_LINES}",
        CSV.replace("reason,note", "reason,best_line"),
        CSV.replace("reason,note", "reason,Outcome"),
    ],
    ids=range(10),
)
def test_results_however_they_were_saved(content, encoding, read):
    assert read(content, encoding) == STORED


def test_joined_files(read):
    assert read(CSV + "total,n,outcome\n11,10,loss\n") == [*STORED, ("10", 11, (), "loss", ())]
    assert read(CSV + "total,n,outcome\n" + CSV) == STORED * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("10 11\n", "no outcomes"),
        ("n,total,note\n", "no outcomes"),
        ('{"n": 10, "total": 11}', "line 1: it has no outcomes"),
        ("n,total,outcome\n10,11,false\n", "line 2: outcome must be"),
        ("n,total,outcome\n10,11,loss\n10,1\n", "line 3: outcome must be"),
        ("n,total,outcome\n10,11,loss,3\n", "line 2: it has 4 values"),
        ("n,total,outcome,total\n10,11,loss,3\n", "line 1: both 'total' and 'total'"),
        (JSON_LINES[:-20], "line 3: this is not valid JSON"),
    ],
    ids=range(8),
)
def test_a_broken_line_is_named(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_joined_files_whose_headers_are_commented_out(read):
    joined = "# n,total,outcome\n4,5,loss\n# total,n,outcome\n6,4,win\n"
    assert [row[:2] for row in read(joined)] == [("4", 5), ("4", 6)]
