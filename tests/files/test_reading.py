import pytest

from parallel_solver import InputError
from parallel_solver.files.reading import entries, read_cases, text
from tests.support import DATA

FIVE = [(10, 11), (10, 0), (18, 79), (20, 152), (5, 50)]
SAMPLES = sorted(p for p in (DATA / "inputs").iterdir() if p.name != "wrong-expected.csv")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "cases"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_cases(str(path))

    return read


def pairs(cases):
    return [(entry.question.pool.size, entry.question.total) for entry in cases.entries]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_every_sample_however_it_was_saved(sample, encoding, end, read):
    assert pairs(read(sample.read_text("utf-8-sig").replace("\n", end).encode(encoding))) == FIVE


@pytest.mark.parametrize(
    "content",
    [
        "Desired Total\tMax_Choosable_Integer\n11\t10\n79\t18",
        'sep=;\n"n";"total"\n"10";"11,0"\n18;7,9E+01\n',
        "n and total for round two\n\nn total\n10   11\n18\t79\n",
        "| n | total |\n|---|---:|\n| 10 | 11 |\n| 18 | 79 |\n",
        ',n,total,\n,10.0,11.00,\n,,,\n,n,total,\n,\'18,="79",\n',
        'n,total\n# a "remark\n10,11\n# 4,4\n18,79\n',
        "id,n,total\n#1,10,11\n#2,18,79\n",
        "# total n\n11 10\n79 18\n",
        "My cases for today\n(10, 11),\n(18, 79)  # hard\n",
        "# total, n (note the order)\n11 10\n79 18\n",
        "Test cases\n10 11\n18 79\n",
        "Cases by n and total\n10 11\n18 79\n",
        "Results for n = 10 and 18, 2026-12-25\nn,total\n10,11\n18,79\n",
        "maxChoosableInteger =\n10\ndesiredTotal =\n11\nn = 18, total = 79",
        "10,11,false\n18,79,true",
        "10\n11\nfalse\n\n18\n79\ntrue\n",
        "```csv\nn,total\n10,11\n18,79\n```",
        "[[10, 11], [18, 79]]",
        "[10, 11]\n[18, 79.0]\n",
        '[\n {"n": 10,\n  "total": 11},\n {"N": "18", "total": 79}\n]',
        '{"cases": [{"input": {"n": 10, "total": 11}}, {"input": [18, 79], "output": true}]}',
        "Example 1:\n\nInput: maxChoosableInteger = 10, desiredTotal = 11\nOutput: false\n"
        "Explanation:\nNo matter which.\n\nExample 2:\nInput: n = 18, total = 79\nOutput:\ntrue\n",
    ],
)
def test_other_shapes(content, read):
    assert pairs(read(content)) == [(10, 11), (18, 79)]


def test_positions_variants_and_other_columns(read):
    cases = read(
        'pool,total,used,Rule,source,\n1-6x4,31,"1, 1",Exact,"a\nb",x\n10,"1,000,000",,,,\n'
    )
    first, second = cases.entries
    assert (first.question.pool.text, *first.question[1:4]) == ("1-6x4", 31, (1, 1), "exact")
    assert first.extras == (("input_source", "a\nb"), ("column_6", "x"))
    assert (second.line, second.question.total) == (4, 10**6)
    (entry,) = read('{"pool": [5], "total": 3, "used": [], "tags": ["x"]}').entries
    assert (entry.question.pool.text, entry.extras) == ("5x1", (("tags", '["x"]'),))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no cases"),
        (b"PK\x03\x04....", "workbook"),
        (b"n,total\n1,\x002", "not a text file"),
        ("n,total\n10,11\n10,x\n", "line 3: total must be a whole number of at least 0, not 'x'"),
        ("n,total\n10,11.5\n", "line 2: .* not '11.5'"),
        ("n;total\n50;1.000\n", "line 2: total '1.000' is ambiguous"),
        ("n,total\n10,1.23457E+11\n", "line 2: .* looks rounded"),
        ("n,total\n#DIV/0!,11\n", "line 2: n must be"),
        ("#N/A,11\n18,79\n", "line 1"),
        ("n,total\n10,\n", "line 2: total is missing"),
        ("n,total\n18,79,0\n", "line 2: it has 3 values"),
        ("10,11\nn,total\n18,79\n", "line 1|line 2"),
        ('n,total,note\n10,11,"open\n18,79,x\n', "line 2: a quoted value"),
        ("n,total,N\n1,2,3\n", "line 1: both 'n' and 'N'"),
        ("n,total,expected\n1,2,maybe\n", "line 2: the expected answer 'maybe'"),
        ("n,total,used\n10,40,3 3\n", "line 2: 3 is used 2 times"),
        ("n,total,pool\n10,40,1-6x4\n", "line 2: n is 10, but"),
        ("n,total,rule\n10,40,nim\n", "line 2: rule must be"),
        ("size,sum\n10,11\n", "line 1: .* known header"),
        ("ten 11\n18 79\n", "line 1"),
        ("10 11\n18 79 3\n", "line 2: expected n and total"),
        ("10,11,true\nn,total,expected\n18,79,true\n", "line 1: this looks like a case"),
        ("a,10,11,b\nid,n,total,note\n", "line 1: this looks like a case"),
        ("l0 11 false\n18 79 true\n", "line 1"),
        ("[(10, 11), (18, 79)]", "line 1"),
        ("n  total  used  expected\n10  40        1\n", "line 2: a value is missing"),
        ("Input: n = 10, totl = 11\nn = 18, total = 79\n", "line 1"),
        ("n = 10, total = 11\nExplanation: so.\n\nn = 18, totl = 79\n", "line 4"),
        ("n = 10, total = 11\nExplanation: so.\n18 79\n", "line 3"),
        ("10 11\nend of list\n", "line 2"),
        ("10\n11\n18\n", "line 3: .* no total follows"),
        ("10\n1x\n", "line 2: total must be"),
        ("10\n18 79\n", "line 2: it has 2 values"),
        ('{"n": 10, "total": 11}\n{"n": 10\n', "line 3: this is not valid JSON"),
        ("[[10, 11],\n[18, 79]", "line 2: .* ends too soon"),
        ('{"n": 1, "total": 1}\n{"n": 10}', "line 2: a case needs"),
        ('{"n": true, "total": 1}', "line 1: n must be"),
        ('{"n": 1, "n": 2, "total": 1}', "same key twice"),
        ("[" * 100_000, "line 1"),
        ("n = 10\nn = 11, total = 3\n", "line 1: a case needs"),
        ("n = 10, total = 3\nwhat now\n", "line 2: expected n and total as"),
        ("n,total\n" + "1" * 200_000, "line 2: it is longer than"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_line_is_named(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_limits(read, monkeypatch, tmp_path):
    monkeypatch.setattr(entries, "MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="line 3: there are more than 2 cases"):
        read("1 1\n" * 3)
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GiB"):
        read_cases(file.name)
