import json
import runpy
import shutil
import sys
from collections import Counter

import numpy as np
import pytest

from parallel_solver import Solver, __version__
from tests.support import FAST, ROOT, known, needs_unix, reference, rows, run, script


def test_second_player_share(tmp_path):
    (tmp_path / "share.csv").write_text("mine")
    done = script("second_player_share.py", "--max-n", 10, "--out", tmp_path / "share.png")
    assert (tmp_path / "share.csv").read_text() == "mine"
    assert (tmp_path / "share.png").read_bytes().startswith(b"\x89PNG")
    losses = Counter(n for (n, _), (outcome, _) in known().items() if outcome == "loss")
    found = rows(done.stdout)
    assert [int(row["second_player_wins"]) for row in found] == [losses[n] for n in range(1, 11)]
    record = json.loads((tmp_path / "share.run.json").read_text())
    assert (record["version"], record["arguments"]["max_n"]) == (__version__, 10)
    assert record["machine"]["cores"]


def test_conjecture(tmp_path):
    out = tmp_path / "c.csv"
    script("conjecture.py", "--limit", 5, "--out", out, code=1)
    wrong = [(n, t) for (n, t), (o, _) in known().items() if (o == "loss") != (t % (n + 1) == 0)]
    assert [(int(row["n"]), int(row["total"])) for row in rows(out.read_text())] == wrong[:5]
    assert "holds up to n=3" in script("conjecture.py", "--max-n", 3, "--out", out).stdout
    assert (
        "cannot evaluate"
        in script("conjecture.py", "--loses-when", "x", "--out", out, code=2).stderr
    )


@pytest.fixture
def conjecture(monkeypatch, tmp_path, capsys):
    """Runs the script in this process, and gives its exit code and all that it printed."""
    monkeypatch.syspath_prepend(ROOT / "scripts")

    def run_it(expression, *options):
        line = ["--max-n", "6", "--out", str(tmp_path / "c.csv"), "--holds", expression, *options]
        monkeypatch.setattr(sys, "argv", ["conjecture.py", *line])
        with pytest.raises(SystemExit) as end:
            runpy.run_path(str(ROOT / "scripts/conjecture.py"), run_name="__main__")
        return end.value.code, "".join(capsys.readouterr())

    return run_it


@pytest.mark.parametrize(
    ("expression", "code", "said"),
    [
        ('outcome != "lose"', 2, "'lose' is no outcome"),
        ('n < 9 or outcome in {"win", "Loss"}', 2, "'Loss' is no outcome"),
        ("solve(n, total).outcome != False", 2, "False is no outcome"),
        ("n < 9 or totl", 2, "totl is none of"),
        ("not solve(n, total)", 2, "no truth value"),
        ("winning_moves != 1", 2, "never equal"),
        ('plies != "1"', 2, "never equal"),
        ('outcome != ("loss", "draw")', 2, "never equal"),
        ("pool != 4", 2, "never equal"),
        ('outcome is not "loss"', 2, "== or !="),
        ('outcome == "win" or "draw"', 2, "neither true nor false"),
        ('outcome == "win", n > 0', 2, "joined by a comma"),
        ("(n > 99 for k in [1])", 2, "neither true nor false"),
        ("n.bit_length", 2, "neither true nor false"),
        ('outcome in "win loss" and winning_moves != None and n in pool.numbers', 0, "It holds"),
        ("winning_moves != [2, 1]", 1, "n=2, total=1"),
        ("winning_moves != [1]", 1, "n=1, total=1 is a win, winning_moves=(1,)"),
        ("winning_moves != {1}", 1, "n=1, total=1"),
        ("winning_moves == tuple(m for m in range(n + 1) if m in winning_moves)", 0, "It holds"),
        ('(grundy == 0) == (outcome == "loss") and math.isqrt(n * n) == n', 0, "It holds"),
        ("grundy < 2", 1, "n=3, total=3 is a win, grundy=2"),
        ('total < 2 or solve(n, total - 1) == solve(n, total, rule="misere")', 1, "False"),
        ('outcome == solve(n, total, rule="misere")', 1, "n=1, total=1"),
        ("solve(n + 2, total).plies == plies", 1, "False"),
    ],
)
def test_what_an_expression_may_say(expression, code, said, conjecture):
    found, printed = conjecture(expression)
    assert (found, said in printed) == (code, True), printed


def test_a_second_conjecture_does_not_replace_the_first(conjecture):
    code, printed = conjecture("sum != 3", "--holds", "n > 0")
    assert (code, "one conjecture at a time" in printed) == (2, True)


def test_a_conjecture_about_pools_and_its_own_rule(conjecture, tmp_path):
    options = "--pool", "1-3x2", "--pool", "2,3,7", "--rule", "reuse-misere"
    code, printed = conjecture("solve(pool, total).grundy == grundy", *options)
    assert (code, "It holds in all 24 cases" in printed) == (0, True)
    assert conjecture("total < sum", *options)[0] == 1
    assert {row["pool"] for row in rows((tmp_path / "c.csv").read_text())} == {"[1-3x2]", "[2,3,7]"}
    assert (tmp_path / "c.run.json").exists()


def test_a_data_set_of_one_part_without_its_short_games(tmp_path):
    out = tmp_path / "a.npz"
    game = "--n", 16, "--total", 90, "--count", 500, "--out", out
    script("make_dataset.py", *game, "--part", "test", "--min-plies", 3)
    data = np.load(out)
    assert (len(set(data["masks"])), data["plies"].min()) == (500, 3)
    train = Solver(cache=False).table(16, 90).sample(30_000, part="train")
    assert not set(train) & set(data["masks"])
    assert "last 30 plies" in script("make_dataset.py", *game, "--min-plies", 30, code=2).stderr


def test_a_generated_test_set_is_balanced_and_passes_batch(tmp_path):
    out = tmp_path / "set.csv"
    script("make_test_set.py", "--max-n", 14, "--count", 40, "--out", out)
    cases = rows(out.read_text())
    assert Counter(case["expected"] for case in cases) == {"true": 20, "false": 20}
    assert {case["expected"] for case in cases if case["kind"] == "hard"} == {"true", "false"}
    assert len(rows(run("batch", out, "--no-cache").stdout)) == 40


@pytest.mark.slow
@pytest.mark.skipif(not FAST or not shutil.which("cc"), reason="needs a C compiler")
@needs_unix
def test_the_benchmark_runs_and_writes_its_table(tmp_path):
    script("benchmark.py", "--only", "leetcode", "--out", tmp_path)
    assert "| all 6,020 LeetCode inputs" in (tmp_path / "benchmark.md").read_text()


def test_a_data_set_has_distinct_positions_with_right_labels(tmp_path):
    out = tmp_path / "positions.csv"
    script("make_dataset.py", "--n", 10, "--total", 40, "--count", 200, "--out", out)
    found = rows(out.read_text())
    assert len({tuple(row.values()) for row in found}) == 200
    for row in found:
        used = [number for number in range(1, 11) if row[f"used_{number}"] == "1"]
        assert int(row["remaining"]) == 40 - sum(used)
        assert (reference(10, 40, used).outcome == "win") == (row["wins"] == "1")
    assert (
        "lower the count"
        in script("make_dataset.py", "--n", 3, "--out", out, "--count", 8, code=2).stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["exact", "misere"])
def test_a_data_set_of_any_pool_has_every_label(rule, tmp_path):
    game = "--pool", "1-4x3", "--total", 19, "--rule", rule, "--count", 60
    for name in "a.csv", "a.npz":
        script("make_dataset.py", *game, "--out", tmp_path / name)
    data, found = np.load(tmp_path / "a.npz"), rows((tmp_path / "a.csv").read_text())
    positions = [tuple(data["numbers"][used].tolist()) for used in data["used"]]
    assert len(set(positions)) == 60
    for at, used in enumerate(positions):
        result = reference("1-4x3", 19, used, rule=rule, all_moves=True, length=True)
        assert set(data["numbers"][data["winning"][at]]) == set(result.winning_moves)
        assert (data["wins"][at], data["plies"][at]) == (result.outcome == "win", result.plies)
        assert int(found[at]["plies"]) == result.plies
        assert found[at]["winning_4_3"] == str(int(4 in result.winning_moves))


def test_answered_totals():
    assert "| 9 | 45 | 45 | 45 |" in script("answered_totals.py", 9).stdout


def test_a_data_set_of_draws_gets_a_warning(tmp_path):
    options = "--n", 10, "--total", 100, "--count", 5, "--out", tmp_path / "x.jsonl"
    said = script("make_dataset.py", *options).stderr
    assert "every position is a draw" in said
    assert json.loads((tmp_path / "x.jsonl").read_text().splitlines()[0])["wins"] == 0


def test_outputs_that_differ_only_in_their_suffix_each_keep_their_record(tmp_path):
    for name in "a.npz", "a.csv", "a.npz":
        options = "--n", "10-20", "--total", 100, "--count", 5, "--out", tmp_path / name
        assert "one pool of 11 numbers" in script("make_dataset.py", *options).stderr
    outs = {
        p.name: json.loads(p.read_text())["arguments"]["out"][-5:] for p in tmp_path.glob("*.json")
    }
    assert outs == {"a.run.json": "a.npz", "a.csv.run.json": "a.csv"}


@pytest.mark.slow
def test_a_conjecture_computes_only_what_it_uses(tmp_path):
    def said(*options, code=0):
        return script("conjecture.py", "--max-n", 9, *options, "--out", tmp_path / "c", code=code)

    assert "It holds" in said("--holds", "spare == sum - total == n*(n+1)//2 - total").stdout
    assert "It holds" in said("--loses-when", "not winning_moves").stdout
    assert "length" not in run("cache", "export", "-").stdout
    assert "It holds" in said("--holds", "(outcome == 'win') == (plies % 2 == 1)").stdout
    assert (
        "n=1, total=1 is a loss, plies=1"
        in said("--holds", "plies > 1", "--rule", "misere", code=1).stdout
    )
    assert "cannot evaluate" in said("--holds", "n ==", code=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        pytest.param("second_player_share.py --max-n 3", marks=pytest.mark.slow),
        "make_test_set.py --max-n 5 --count 4",
        "conjecture.py --max-n 3",
        "make_dataset.py --n 5 --total 12 --count 3",
    ],
)
def test_by_default_an_output_and_its_record_go_to_one_folder(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script(*line.split())
    (record,) = (tmp_path / "experiment-results").glob("*.run.json")
    (out,) = set(record.parent.iterdir()) - {record}
    assert record.name == f"{out.stem}.run.json"


@pytest.mark.slow
def test_the_share_is_that_of_the_second_players_wins(tmp_path):
    done = script("second_player_share.py", "--max-n", 4, "--out", tmp_path / "share.png")
    assert [float(cell) for cell in rows(done.stdout)[-1].values()] == [4, 10, 3, 0.3]


def test_a_data_set_draws_every_depth_equally_often(tmp_path):
    out = tmp_path / "a.npz"
    script("make_dataset.py", "--n", 20, "--total", 210, "--count", 2000, "--out", out)
    counts = np.bincount(np.load(out)["used"].sum(axis=1), minlength=20)
    middle = counts[3:18]  # the other depths have too few positions
    assert middle.max() < 1.6 * middle.min()
    assert counts[1:].all()


def test_the_arrays_and_the_columns_of_a_data_set_hold_the_same(tmp_path):
    for name in "a.csv", "a.npz":
        game = "--pool", "1-3x2", "--total", 9, "--count", 12
        script("make_dataset.py", *game, "--out", tmp_path / name)
    data, found = np.load(tmp_path / "a.npz"), rows((tmp_path / "a.csv").read_text())
    assert data["numbers"].tolist() == [1, 1, 2, 2, 3, 3]
    assert (data["used"] @ 2 ** np.arange(6)).tolist() == data["masks"].tolist()
    assert (data["remaining"] == 9 - data["used"] @ data["numbers"]).all()
    columns = {name: data[name] for name in ("remaining", "wins", "plies")}
    for at, number in enumerate(["1", "1_2", "2", "2_2", "3", "3_2"]):
        columns |= {f"{name}_{number}": data[name][:, at] for name in ("used", "winning")}
    assert {name: [int(row[name]) for row in found] for name in found[0]} == {
        name: values.tolist() for name, values in columns.items()
    }


def test_a_conjecture_finds_all_moves_only_if_it_uses_them(tmp_path):
    case = "--min-n", 18, "--max-n", 18, "--total", 79, "--out", tmp_path / "c.csv"
    for expression, has_all_moves in ("outcome == 'win'", False), ("winning_moves", True):
        assert "It holds" in script("conjecture.py", *case, "--holds", expression).stdout
        with Solver() as solver:
            assert (solver.lookup(18, 79, all_moves=True) is not None) == has_all_moves
