import csv
import io
import json
from collections import namedtuple

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from parallel_solver import InputError
from parallel_solver.files import batch, text
from parallel_solver.files.batch import Batch
from parallel_solver.game.question import make_question
from tests.support import DATA

FIVE = [(10, 11), (10, 0), (18, 79), (20, 152), (5, 50)]
SAMPLES = sorted(p for p in (DATA / "inputs").glob("*.*") if p.name != "wrong-expected.csv")
PASTED = sorted((DATA / "inputs/pasted").iterdir())
FALSE, TRUE = {"loss", "draw"}, {"win"}


Entry = namedtuple("Entry", "line question expected extras")


class Entries(list):
    """A batch as a list with one entry for each row."""

    def __init__(self, found):
        self.files = found.files
        for section in found.sections:
            questions = section.questions.unpack()
            claims, names = section.cases.unpack()
            for rows in section.row_lists:
                for line, index, cells in zip(*rows.unpack(), strict=True):
                    (expected,) = claims[index].expected or [set()]
                    named = zip(names[index], cells, strict=True)
                    extras = tuple(pair for pair in named if pair[0] in found.copied_columns)
                    self.append(Entry(line, questions[index], expected, extras))


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "cases"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Entries(Batch([str(path)]))

    return read


def pairs(cases):
    return [(entry.question.pool.size, entry.question.total) for entry in cases]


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
        "# Format: total n\n11 10\n79 18\n",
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


@pytest.mark.parametrize("rows_above", [0, 40_000])
@pytest.mark.parametrize(
    ("note", "encoding"),
    [
        *((note, "cp1252") for note in ("café", "Größe", "5 €", "“it\u2019s”", "élève")),
        *(("é€中", encoding) for encoding in ("utf-8", "utf-16", "utf-16-le", "utf-32")),
        ("a\x81", "latin-1"),
    ],
)
def test_text_is_decoded_wherever_it_stands(note, encoding, rows_above, read):
    content = "n,total,note\n" + "10,11,plain\n" * rows_above + f"18,79,{note}\n\x1a"
    *_, last = read(content.encode(encoding))
    assert last.extras == (("note", note),)


@pytest.mark.parametrize("rows_above", [0, 5000])
@pytest.mark.parametrize(
    ("note", "is_a_guess"),
    [
        *((words.encode(name), True) for words, name in [("测试测试", "gbk"), ("тест", "cp1251")]),
        *(("日本語".encode(name), True) for name in ("shift-jis", "big5")),
        ("café".encode() + b" \xe9 x", True),
        ("café".encode(), False),
        (b"plain", False),
    ],
)
def test_a_note_says_when_the_encoding_is_a_guess(note, is_a_guess, rows_above, read):
    (file,) = read(b"n,total,note\n" + b"10,11,x\n" * rows_above + b"18,79," + note).files
    assert file.text.is_guess == is_a_guess


@pytest.mark.parametrize(
    ("note", "encoding"),
    [
        ("первый игрок проигрывает", "cp1251"),
        ("先手が負ける例です", "cp932"),
        ("첫 번째 선수가 진다", "cp949"),
        ("先手必敗的測試資料", "big5"),
    ],
)
def test_notes_in_the_encodings_of_other_scripts(note, encoding, read):
    cases = read(("n,total,note\n" + f"10,11,{note}\n" * 3).encode(encoding))
    assert cases[0].extras == (("note", note),)


def test_chinese_as_notepad_saves_it(read):
    cases = read((DATA / "inputs/pasted/chinese.txt").read_text("utf-8").encode("gbk"))
    assert pairs(cases) == [(9, 10), (6, 8)]
    assert [entry.expected for entry in cases] == [FALSE, TRUE]


def test_positions_variants_and_other_columns(read):
    cases = read(
        'pool,total,used,Rule,source,\n1-6x4,31,"1, 1",Exact,"a\nb",x\n10,"1,000,000",,,,\n'
    )
    first, second = cases
    assert first.question == make_question("1-6x4", 31, (1, 1), "exact")
    assert first.extras == (("input_source", "a\nb"), ("column_6", "x"))
    assert (second.line, second.question.total) == (4, 10**6)
    (entry,) = read('{"pool": [5], "total": 3, "used": [], "tags": ["x"]}')
    assert (entry.question.pool.text, entry.extras) == ("5x1", (("tags", ["x"]),))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no cases"),
        (b"PK\x03\x04....", "not a text file"),
        (b"n,total\n1,\x002", "not a text file"),
        ("n,total\n1,2\n".encode("utf-16")[:-1], "cut short"),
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
        ("10,11,true\nn,total,expected\n18,79,true\n", "line 1: .* seems to hold a case"),
        ("a,10,11,b\nid,n,total,note\n", "line 1: .* seems to hold a case"),
        ("l0 11 false\n18 79 true\n", "line 1"),
        ("[(10, 11), (18, 79)]", "line 1"),
        ("n  total  used  expected\n10  40        1\n", "line 2: a value is missing"),
        ("Input: n = 10, totl = 11\nn = 18, total = 79\n", "line 1: 'totl'.*'total'"),
        ("n = 10, total = 11\nExplanation: so.\n\nn = 18, totl = 79\n", "line 4"),
        ("n = 10, total = 11\nExplanation: so.\n18 79\n", "line 3"),
        ("10 11\nl8 79 true\n", "line 2"),
        ("10\n11\n18\n", "line 3: .* no total follows"),
        ("10\n1x\n", "line 2: total must be"),
        ("10\n11\n18 79\n", "line 3: it has 2 values"),
        ('{"n": 10, "total": 11}\n{"n": 10\n', "line 2: this is not valid JSON"),
        ("[[10, 11],\n[18, 79]", "line 2: .* ends too soon"),
        ('{"n": 1, "total": 1}\n{"n": 10}', "line 2: a case needs"),
        ('{"n": true, "total": 1}', "line 1: n must be"),
        ('{"n": 1, "n": 2, "total": 1}', "same key twice"),
        ("[" * 100_000, "line 1"),
        ("n = 10\nn = 11, total = 3\n", "line 1: a case needs"),
        ("n = 10, total = 3\nInput: a = 4, b = 5\n", "line 2: .* seems to hold a case"),
        ("n = 10, total = 3\nInput: 4 5 6\n", "line 2: .* seems to hold a case"),
        ("n = 10, total = 3\nOutput: maybe\n", "line 2: the expected answer 'maybe'"),
        ("n = 10, total = 5*11\n", r"line 1: total must .* '5\*11'"),
        ("n = 10, total = 10<sup>9</sup>\n", "line 1: total must"),
        ("n = 10, 11, total = 5\n", "line 1: n must"),
        ("n = 10, total = 40, used = three\n", "line 1: each used number"),
        ("n = 10, total = 40, rule = nim\n", "line 1: rule must"),
        ("n|total\n--|--\n10|11\n\nMore:\n\n18 79\n", "line 7"),
        ("n,total\n" + "1" * 200_000, "line 2: it is longer than"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_line_is_named(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_limits(read, monkeypatch, tmp_path):
    monkeypatch.setattr("parallel_solver.files.read.MAX_CASES", 2)
    with pytest.raises(InputError, match="line 3: there are more than 2 cases"):
        read("1 1\n" * 3)
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GiB"):
        Batch([file.name])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("sample", PASTED, ids=lambda path: path.name)
def test_pasted_files(sample, end, encoding, read):
    cases = read(sample.read_text("utf-8").replace("\n", end).encode(encoding))
    assert pairs(cases) == [(9, 10), (6, 8)]
    has_answers = sample.name not in ("count-line.txt", "quoted-hash.csv")
    assert [e.expected for e in cases] == ([FALSE, TRUE] if has_answers else [set(), set()])
    if sample.name == "quoted-hash.csv":
        notes = [f'first{end}# say "second"', f"{end}# third"]
        assert [dict(entry.extras)["note"] for entry in cases] == notes


@pytest.mark.parametrize(
    "content",
    [
        "[464. Can I Win](can-i-win.md)\n\nGiven two integers n and total, return true if so.\n"
        "Input: n = 9, total = 10\nOutput: false\nExplanation:\nThe second player gets a\n"
        "total = 10, which is >= desiredTotal.\nInput: n = 6, total = 8\nOutput: true\n",
        "Eingabe: n = 9, total = 10\nAusgabe: false\nErklärung: Mit n = 9 und total = 10 nicht.\n"
        "Eingabe: n = 6, total = 8\nAusgabe\ntrue\n",
        "/*\n * Input: n = 9, total = 10\n * Output: false\n *\n * Input: n = 6, total = 8\n"
        " * Output: true\n */\nclass Solution {\n  int total = 0;\n  result = false;\n}\n",
        "// Input: n = 9, total = 10\n// Output: false\n// Input: n = 6, total = 8\n"
        "// Output: true\nfunc canIWin(n int, total int) bool {\n  return false\n}\n",
        "<p>Input: n = 9, total = 10<br>Output: false</p><p>Input: n&#61;6, total=8<br/>true</p>",
        "Input: n = 9, total = 10 Output: false Input: n = 6, total = 8 Output: true",
        "1. With $n = 9$ and $total = 10$ -> false\n2. `n=6`, `total=8` → **true**\n",
        "### Input\n```\nn = 9\ntotal = 10\n```\n### Output\n```\nfalse\n```\n"
        "> **Input**: n = 6, desired total = 8\n> **Expected output**: yes\n",
        "{'n': 9, 'total': 10, 'want': False}\n{'want': True, 'n': 6, 'total': 8}\n",
        'input,output\n"n = 9, total = 10",false\n"n = 6, total = 8",true\n',
        "Input: 9, 10\nOutput: 0\nInput: 6 8\nOutput: 1\n",
        '[{"input": "9\\n10", "ans": false}, "n = 6, total = 8 -> true"]',
        "2\n9 10 false\n6 8 true\n",
        "n = 9, total = 10\nOutput: false\ncanIWin(6, 8) -> true\n",
        "n = 9, total = 10, no\nn = 6, total = 8 -> win\n",
        "n = 9, total = 10 -> 0\nn = 6, total = 8\n=> win\n",
        "n = 9, total = 10 -> false\nExplanation: it differs from n = 6, total = 8 -> true\n",
        "assert Solution().canIWin(9, 10) == False\nassert can_i_win(6, 8) is True\n",
        "n = 9, total = 10 -> false\nn = 6, total = 8 -> true\ndef f():\n  g(1, 2) == False\n",
        'n,total,ans,note\n9,10,false,"n = 1, total = 2"\n6,8,true,\n',
    ],
    ids=lambda value: repr(value)[:40],
)
def test_each_case_gets_its_own_answer(content, read):
    cases = read(content)
    assert pairs(cases) == [(9, 10), (6, 8)]
    assert [entry.expected for entry in cases] == [FALSE, TRUE]


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ("3\n9 10\n6 8\n", "line 1: '3' is either an n without a total, or a wrong count"),
        ("2\n9\n10\n6\n8\n", "no total follows it; or else line 1 is the number of cases"),
        ("n = 9, total = 10\n输出\ntrue\n预期\nfalse\n", "true on line 3 and false on line 5"),
        ("Output: true\nn = 6, total = 8\nOutput: true\nn = 5, total = 2\n", "two expected"),
        ("n = 9, total = 10, total = 11\n", "two values for total: 10 and 11"),
        ("n = 9, n = 6, total = 8\n", "either value may belong"),
        ("n = 9\ntotal = 10\n\nrule = exact\nn = 6\ntotal = 8\n", "on line 1 or .* on line 5"),
        ('{"input": {"n": 9, "total": 10}, "n": 6}', "9 in `input` and 6 beside it"),
    ],
)
def test_an_ambiguous_file_is_refused_with_both_readings(content, readings, read):
    with pytest.raises(InputError, match=readings):
        read(content)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("n,total\n# 4,4\n9,10\n", 2),
        ("9 10\n# 4 4\n", 2),
        ('{"n": 9, "total": 10}\n// {"n": 4, "total": 4}\n', 2),
        ("n = 9, total = 10\n# n = 4, total = 4\n", 2),
        ("n = 9, total = 10\nAlso try canIWin(4, 4).\n", 2),
        ("n = 9, total = 10\nExplanation: it differs from n = 4, total = 4.\n", 2),
        ("|n|total|\n|--|--|\n|9|10|\n\nAlso try n = 4 with total = 4.\n", 5),
    ],
)
def test_comments_and_prose_are_passed_over_and_counted(content, line, read):
    cases = read(content)
    assert pairs(cases) == [(9, 10)]
    assert cases.files[0].leftovers.counts.total() == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("n,total,usd\n10,40,3 7\n", "'usd' .* 'used'"),
        ("n,total,uesd\n10,40,3 7\n", "'uesd' .* 'used'"),
        ("n,total,moves\n10,40,3 7\n", "'moves'"),
        ("n,total,expcted\n10,11,true\n", "'expcted' .* 'expected'"),
        ("n,total,variant\n10,11,\n10,11,Misère\n", "'variant' holds only names of rules"),
        ('{"n": 10, "total": 11, "mode": "exact"}', "'mode' holds only names of rules"),
        ("n,total,want\n10,11,ture\n", "'ture'"),
        ("n,total,ans\n10,11,see below\n", "'see below'"),
        ("n,total,plies\n10,11,x7\n", "plies .* 'x7'"),
        ("n,total,move_lengths\n10,11,many\n", "move_lengths"),
        ("n = 9, total = 10, usd = 3\n", "'usd'"),
        ("n = 9, total = 10, misre\n", "'misre'"),
        ("n = 9, total = 10 in misere play\n", "misere play"),
        ("n = 9, total = 10 -> ture\n", "'ture'"),
        ("n = 9, total = 10\nPlay this one with rule = misere please\n", "line 2"),
        ("n = 9, total = 10\nf(18, 79) -> false\n", "line 2"),
        ("|n|total|\n|--|--|\n|9|10|\n\ncanIWin(18, 79) -> false\n", "line 5"),
        ("# sorted by total, then by n\n79 18\n", "total comes first"),
        ("Cases by total and then n\n79 18\n", "total comes first"),
    ],
)
def test_what_may_be_meant_for_the_solver_is_refused_by_name(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_ordinary_columns_are_copied(read):
    names = [
        "id",
        "note",
        "user",
        "name",
        "difficulty",
        "token",
        "role",
        "unit",
        "date",
        "label",
        "solved",
        "total_time",
    ]
    rows = [f"9,10{f',{value}' * 12}" for value in ("exact", "true", "other")]
    first, second, _ = read("\n".join([f"n,total,{','.join(names)}", *rows]))
    assert (list(dict(first.extras)), second.expected) == (names, set())
    (entry,) = read("n = 9, total = 10, id = 7\n")
    assert entry.extras == (("id", "7"),)


@pytest.mark.parametrize("rule", [", misere", " (misère)", "\nMisere", ", misere -> win"])
def test_a_statement_may_name_its_rule_without_a_label(rule, read):
    (entry,) = read(f"n = 10, total = 11{rule}\n")
    assert entry.question.rule == "misere"


@pytest.mark.parametrize(
    "content",
    [
        "package main\n\nfunc TestWin(t *testing.T) {\n\tif f(10, 11) == false {}\n}\n",
        "class Solution:\n    def canIWin(self, n, total):\n        return True\n",
    ],
)
def test_source_code_without_a_call_of_caniwin_is_refused_with_an_example(content, read):
    with pytest.raises(InputError, match="`10 11 false`"):
        read(content)


TRICKY = st.sampled_from([*'\n\r"#,;|\t -=/`1', "\r\n", "# ", "\ufeff", "\x1a", "n = 3", "total"])
NOTES = st.lists(TRICKY | st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)


@pytest.mark.slow
@settings(max_examples=500)
@example(
    [(10, 11, "a\n# b", ""), (10, 12, '\n# "c', " x")],
    ["n", "total", "a", "b"],
    ",",
    csv.QUOTE_MINIMAL,
)
@example([(4, 123, "#\r\ntotal", " n")], ["b", "a", "n", "total"], "|", csv.QUOTE_NONNUMERIC)
@example([(4, 123, "\ufeffx", "")], ["a", "b", "n", "total"], ",", csv.QUOTE_MINIMAL)
@given(
    st.lists(
        st.tuples(st.integers(1, 30), st.integers(0, 500), NOTES.map("".join), NOTES.map("".join)),
        max_size=5,
    ),
    st.permutations(["n", "total", "a", "b"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_whatever_the_csv_module_writes_is_read_back(read, rows, order, separator, quoting):
    file = io.StringIO(newline="")
    writer = csv.DictWriter(file, order, delimiter=separator, quoting=quoting)
    file.write("# a short file with control characters is taken for binary" * 100 + "\r\n")
    writer.writeheader()
    writer.writerows(dict(zip(["n", "total", "a", "b"], row, strict=True)) for row in rows)
    cases = read(file.getvalue())
    assert pairs(cases) == [row[:2] for row in rows]
    assert [dict(entry.extras) for entry in cases] == [{"a": a, "b": b} for *_, a, b in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    "template",
    ["n,total\n10,{}x\n", "n,total\n{}x\n1\n", "{}x\nn,total\n1,x\n", "n,total,pool\n,1,1{}y\n",
     "n = 10, total = 3\n{}x\nn = 1\n", "n = 10, total = 1{}x, n = 1\n", "10 {}x y z\n",
     '{{"n": 1, "total": "{}x"}}'],
)  # fmt: skip
def test_long_lines_are_refused_without_hanging(template, read):
    for unit in [*"0 -(<*_'&#a,", "1,", "a ", "a:", "true ", "rule:"]:
        with pytest.raises(InputError, match="line"):
            read(template.format(unit * (90_000 // len(unit))))


@pytest.mark.parametrize("shape", ["csv", "json lines", "indented json"])
def test_a_file_of_many_sections(shape, read, monkeypatch):
    monkeypatch.setattr(batch, "LIST_ROWS", 64)
    monkeypatch.setattr(batch, "SECTION_CASES", 200)
    cases = [{"n": 9, "total": total, "note": "é€"} for total in range(1500)]
    content, lines = {
        "csv": (
            "n,total,note\r\r\n" + "".join(f"9,{total},é€\r\r\n" for total in range(1500)),
            range(2, 1502),
        ),
        "json lines": ("\n".join(map(json.dumps, cases)), range(1, 1501)),
        "indented json": (json.dumps(cases, indent=1), range(2, 7500, 5)),
    }[shape]
    found = [(entry.line, entry.question.total, entry.extras) for entry in read(content)]
    assert found == [(line, total, (("note", "é€"),)) for total, line in enumerate(lines)]


def test_the_solver_is_asked_each_distinct_case_once(tmp_path):
    (tmp_path / "cases").write_text("id,n,total\n" + "a,10,11\nb,18,79\nc,10,11\n" * 5000)
    found = Batch([str(tmp_path / "cases")])
    assert (len(found), list(found)) == (2, [make_question(10, 11), make_question(18, 79)])
    assert found.files[0].cases == 15_000


@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_a_charset_that_cannot_decode_the_page_is_ignored(charset, tmp_path):
    page = f'<meta charset="{charset}"><p>Un élève très sérieux</p>n = 9, total = 10'
    (tmp_path / "page").write_bytes(page.encode("cp1252"))
    assert text.read_text(str(tmp_path / "page"))[0] == page


def test_a_chinese_page_that_is_mostly_markup(read):
    page = (DATA / "inputs/reported/gbk.txt").read_bytes().replace(b"\n", b"<br>\n")
    cases = read(b'<meta charset="gbk">\n' + b'<div class="menu"></div>\n' * 500 + page)
    assert [entry.expected for entry in cases] == [FALSE, TRUE]


@pytest.mark.parametrize(
    "header",
    [
        "n,total,used,expected",
        "maxChoosableInteger,desiredTotal,taken,output",
        "max,target,picked,answer",
        "pool,goal,used,result",
        "n,total,used,outcome",
        "n,total,used,want",
        "n,total,used,ans",
    ],
)
def test_every_documented_name_of_a_column(header, read):
    (entry,) = read(f"{header}\n10,40,3 7,true\n")
    assert (entry.question, entry.expected) == (make_question(10, 40, (3, 7)), TRUE)


@pytest.mark.parametrize(
    ("words", "outcomes"),
    [
        ("true T yes Y 1 win W", TRUE),
        ("false F no N 0", FALSE),
        ("loss L", {"loss"}),
        ("draw", {"draw"}),
    ],
)
def test_every_documented_word_for_an_answer(words, outcomes, read):
    cases = read("n,total,expected\n" + "".join(f"10,11,{word}\n" for word in words.split()))
    assert [entry.expected for entry in cases] == [outcomes] * len(words.split())


@pytest.mark.parametrize(
    "content",
    [
        "Experiment,2026\nn,total\n10,11\n",
        "n,total\n# made in 2026\n10,11\n",
        'note,n,total\n# a remark,"in quotes"\n#3,10,11\n',
        'note,text,n,total\n#3,"a ""b""\nc",10,11\n',
        "n total\n# made in 2026\nn,total,note\n10,11,a\n",
        'note,text,n,total\n#3,"two\nlines",10,11\n',
    ],
)
def test_titles_and_comments_are_told_from_rows(content, read):
    assert pairs(read(content)) == [(10, 11)]


def test_a_line_of_separators_above_the_header_is_no_title(read):
    (file,) = read("sep=,\n,,\nMy cases,,\nn,total,note\n10,11,a\n").files
    assert file.leftovers.counts == {"title": 1}


def test_a_header_may_hold_an_equals_sign(read):
    assert pairs(read("n,total,won (yes=1)\n10,11,0\n18,79,1\n")) == [(10, 11), (18, 79)]


def test_a_padded_row_is_read_without_its_padding(read):
    (padded, plain) = read("n,total,note\n10, 11, a\n10,12, b\n")
    assert (padded.extras, plain.extras) == ((("note", "a"),), (("note", " b"),))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("n,total,misere\n10,11,true\n", "'misere'"),
        ("n,total,outcome,source,seconds,usd\n10,40,loss,me,1,3 7\n", "'usd'"),
        ("n = 10, total = 40, moves: 3 7\n", "'moves'"),
        ("n = 10, total = 40\nusd = [3, 7]\n", "'usd'"),
        ("n = 10, total = 11\nvariant: misere\n", "'variant: misere'"),
        ("n = 10, total = 11\nExpcted: win\n", "'Expcted'"),
        ("n = 10, total = 11 -> not false\n", "'not false'"),
        (
            "Rule: misere\n\nn = 10, total = 11\nn = 10, total = 12\n",
            "line 1: .* names the rule misere",
        ),
    ],
)
def test_a_part_of_a_question_or_a_claim_is_never_dropped(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("claim", [": the first player wins", "\nThe answer is true."])
def test_a_claim_in_words(claim, read):
    assert [entry.expected for entry in read(f"n = 10, total = 11{claim}\n")] == [TRUE]


@pytest.mark.parametrize(
    "content",
    [
        "n = 10, total = 11\ncanIWin(18, 79) is the slowest test\n",
        "n = 10, total = 11 // test reuse of memo\n",
        "n = 10, total = 11 (exact answer unknown)\n",
        "n = 10, total = 11 -> ?\n",
        "# Total of 2 cases, n up to 20\n10 11\n",
        "n,total,total_ms,expected_time,result_id,picked_by\n10,11,1,2,3,me\n",
    ],
)
def test_everyday_words_are_not_taken_for_fields(content, read):
    assert [(e.question, e.expected) for e in read(content)] == [(make_question(10, 11), set())]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_utf_16_and_utf_32_in_either_byte_order(encoding, mark, read):
    assert pairs(read(f"{mark}10 11".encode(encoding))) == [(10, 11)]
    assert pairs(read("\ufeff4 5".encode(encoding))) == [(4, 5)]


@pytest.mark.parametrize(
    "lines", ["Output: true\nExpected: false", "Expected: false\nOutput: true"]
)
def test_beside_expected_the_output_is_no_claim(lines, read):
    assert [entry.expected for entry in read(f"n = 10, total = 11\n{lines}\n")] == [FALSE]


@pytest.mark.parametrize("names", ["max,used", "goal,used", "taken,picked", "rule,Rule"])
def test_two_columns_for_one_part_of_the_question_are_refused(names, read):
    with pytest.raises(InputError, match="line 1: both"):
        read(f"n,total,{names}\n10,40,,\n")
