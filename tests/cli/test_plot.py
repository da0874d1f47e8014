import sys

import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from parallel_solver.files.plotting import OUTCOMES
from tests.support import DATA, run


def test_the_map_shows_wins_and_losses_in_proportion(tmp_path):
    run("sweep", "--n", "4", "--out", tmp_path / "r.csv")
    run("plot", tmp_path / "r.csv", "--out", tmp_path / "map.png")
    pixels = matplotlib.image.imread(tmp_path / "map.png")[..., :3]
    win, loss = (
        np.isclose(pixels, to_rgb(OUTCOMES[o][1]), atol=0.01).all(-1).sum() for o in ("win", "loss")
    )
    assert loss / (win + loss) == pytest.approx(0.3, abs=0.01)


def test_all_moves_add_the_openings(tmp_path):
    run("sweep", "--n", "5-9", "--all-moves", "--rule", "misere", "--out", tmp_path / "r.jsonl")
    run("plot", tmp_path / "r.jsonl", "--out", tmp_path / "map.svg", "--openings", 8)
    svg = (tmp_path / "map.svg").read_text()
    assert "under the rule misere" in svg
    assert "Winning openings: pool 1-8" in svg


def test_mixed_games_are_named(tmp_path):
    run("plot", DATA / "formats/results-v1.csv", "--out", tmp_path / "map.svg")
    assert "pool 1-10 after 3,7, reach" in (tmp_path / "map.svg").read_text()


def test_refusals(tmp_path):
    cases, results = DATA / "inputs/plain.csv", DATA / "formats/results-v1.csv"
    assert "no outcomes" in run("plot", cases, "--out", tmp_path / "a.png", code=2).stderr
    assert ".png or .svg" in run("plot", results, "--out", tmp_path / "a.gif", code=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("matplotlib", ["plot", "r.csv", "--out", "a.png"], "plot"),
        ("distributed", ["sweep", "--n", "3", "--scheduler", "tcp://127.0.0.1:1"], "dask"),
    ],
)
def test_a_missing_extra_is_named(module, arguments, extra):
    script = (
        f"import sys; sys.modules[{module!r}] = None; import parallel_solver.cli as c; c.main()"
    )
    done = run(*arguments, command=[sys.executable, "-c", script], code=1)
    assert f'pip install ".[{extra}]"' in done.stderr
