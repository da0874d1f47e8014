import io
import sys

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from parallel_solver import InputError, Solver, plot
from parallel_solver.files.plot import OUTCOMES, UNKNOWN_COLOUR, MapRow, show_map, x_of
from parallel_solver.game.question import make_question
from tests.support import DATA, known, run


def test_the_map_shows_wins_and_losses_in_proportion(tmp_path):
    run("sweep", "--n", "4", "--out", tmp_path / "r.csv")
    run("plot", tmp_path / "r.csv", "--out", tmp_path / "map.png")
    pixels = matplotlib.image.imread(tmp_path / "map.png")[..., :3]
    win, loss = (
        np.isclose(pixels, to_rgb(OUTCOMES[o][1]), atol=0.01).all(-1).sum() for o in ("win", "loss")
    )
    assert loss / (win + loss) == pytest.approx(0.3, abs=0.01)


@pytest.mark.slow
def test_all_moves_add_the_openings(tmp_path):
    run("sweep", "--n", "5-9", "--all-moves", "--rule", "misere", "--out", tmp_path / "r.jsonl")
    run("plot", tmp_path / "r.jsonl", "--out", tmp_path / "map.svg", "--openings", 8)
    svg = (tmp_path / "map.svg").read_text()
    assert "under the rule misere" in svg
    assert "Winning openings: pool 1-8" in svg


@pytest.mark.slow
def test_mixed_games_are_named(tmp_path):
    run("plot", DATA / "formats/results-v1.csv", "--out", tmp_path / "map.svg")
    assert "pool 1-10 after 3,7, reach" in (tmp_path / "map.svg").read_text()


def test_a_position_is_named_although_all_rules_are_the_same():
    axes = plot(Solver().solve_many([(10, 40), (10, 40, [3, 7])])).axes[0]
    assert any("after 3,7" in label.get_text() for label in axes.get_yticklabels())
    assert axes.get_ylabel() == "game"


def test_refusals(tmp_path):
    cases, results = DATA / "inputs/plain.csv", DATA / "formats/results-v1.csv"
    assert "no outcomes" in run("plot", cases, "--out", tmp_path / "a.png", code=2).stderr
    assert ".png, .svg or .pdf" in run("plot", results, "--out", tmp_path / "a.gif", code=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("matplotlib", ["plot", "r.csv", "--out", "a.png"]),
        ("distributed", ["sweep", "--n", "3", "--scheduler", "tcp://127.0.0.1:1"]),
    ],
)
def test_a_missing_extra_is_named(module, arguments):
    script = (
        f"import sys; sys.modules[{module!r}] = None; import parallel_solver.cli as c; c.main()"
    )
    done = run(*arguments, command=[sys.executable, "-c", script], code=1)
    assert f"pipx inject parallel-solver {module}" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("value", "x"), [("plies", "rounds"), ("openings", "spare")])
def test_several_files_and_other_values(value, x, tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.jsonl"]
    run("sweep", "--n", "5-8", "--length", "--all-moves", "--out", files[0])
    run("sweep", "--n", 9, "--length", "--all-moves", "--rule", "exact", "--out", files[1])
    run("plot", *files, "--value", value, "--x", x, "--out", tmp_path / "map.svg")
    svg = (tmp_path / "map.svg").read_text()
    assert ("under the rule reach" in svg, "for pool 1-9, exact" in svg) == (True, True)
    assert svg.count(f">{x} (the") == 2


@pytest.mark.slow
@pytest.mark.parametrize(("value", "option"), [("plies", "--length"), ("openings", "--all-moves")])
def test_a_value_that_the_results_lack(value, option, tmp_path):
    run("sweep", "--n", 6, "--out", tmp_path / "r.csv")
    done = run("plot", tmp_path / "r.csv", "--value", value, "--out", tmp_path / "a.png", code=2)
    assert f"make them with {option}" in done.stderr


@pytest.mark.parametrize(
    ("x", "total_of"),
    [
        ("total", lambda n: 7),
        ("spare", lambda n: n * (n + 1) // 2 - 3),
        ("rounds", lambda n: 2 * n + 2),
    ],
)
def test_each_axis_lines_up_its_own_pattern(x, total_of):
    def row(n):
        return MapRow(
            str(n), {make_question(n, t): t == total_of(n) for t in range(1, n * (n + 1) // 2)}
        )

    image = show_map(Figure().subplots(), [row(n) for n in (6, 9, 14)], x).get_array()
    assert (image == 1).filled(False).all(axis=0).any()


@pytest.mark.slow
@pytest.mark.parametrize("ns", [[9], [8, 9]])
@pytest.mark.parametrize("x", ["total", "rounds"])
@pytest.mark.parametrize("value", ["outcome", "plies", "openings"])
def test_the_library_plots_results_and_only_unknown_is_grey(value, x, ns):
    def grey_share(results):
        figure = plot(iter(results), value=value, x=x)
        assert isinstance(figure, Figure)
        pixels = matplotlib.image.imread(io.BytesIO(figure._repr_png_()))[..., :3]
        return np.isclose(pixels, to_rgb(UNKNOWN_COLOUR), atol=0.005).all(-1).mean()

    options = {"length": True, "all_moves": True}
    with Solver(cached_only=True) as reader, Solver() as solver:
        list(solver.sweep(ns, range(1, 24), **options))
        assert grey_share(list(reader.sweep(ns, **options))) > 0.01
        assert grey_share(list(solver.sweep(ns, **options))) < 0.002


@pytest.mark.parametrize("value", ["outcome", "plies", "openings"])
def test_the_library_plots_a_data_frame_as_it_does_results(value, tmp_path):
    results = list(Solver().sweep(range(4, 7), all_moves=True, length=True))
    run("sweep", "--n", "4-6", "--all-moves", "--length", "--out", tmp_path / "r.csv")
    given = results, pd.DataFrame(results), pd.read_csv(tmp_path / "r.csv")
    first, *others = (plot(each, value=value).axes[0].images[0].get_array() for each in given)
    assert [image.tolist() for image in others] == [first.tolist()] * 2


def test_the_library_names_a_bad_argument():
    results = list(Solver(cache=False).sweep(4))
    for cause, call in [
        ("no results", lambda: plot([])),
        ("must be a Result", lambda: plot([(4, 5)])),
        ("collection of Results", lambda: plot(results[0])),
        ("value must be one of", lambda: plot(results, value="wins")),
        ("x must be one of", lambda: plot(results, x=["total"])),
        ("no plies", lambda: plot(results, value="plies")),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def meanings(axes):
    """For each cell of a map, what the legend says that its colour means."""
    image, legend = axes.images[-1], axes.get_legend()
    keys = zip(legend.get_patches(), legend.get_texts(), strict=True)
    meaning = {to_hex(patch.get_facecolor()): text.get_text() for patch, text in keys}
    return [[meaning.get(to_hex(cell)) for cell in row] for row in image.to_rgba(image.get_array())]


def test_each_cell_has_the_colour_that_the_legend_gives_its_answer(tmp_path):
    run("sweep", "--n", 7, "--all-moves", "--out", tmp_path / "r.csv")
    answers = [known()[7, total] for total in range(1, 29)]
    outcomes, openings = plot(tmp_path / "r.csv").axes
    words = {"win": "player to move wins", "loss": "player to move loses"}
    assert meanings(outcomes) == [[words[outcome] for outcome, _ in answers]]
    assert meanings(openings) == [
        ["this move wins" if move in wins else "this move does not" for _, wins in answers]
        for move in range(1, 8)
    ]


def test_a_pdf(tmp_path):
    run("plot", DATA / "formats/results-v1.jsonl", "--out", tmp_path / "map.PDF")
    assert (tmp_path / "map.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match=r"missing\.csv: cannot read it"):
        plot("missing.csv")


def test_neighbouring_totals_touch_on_the_axis_of_rounds():
    def width(totals):
        (image,) = plot(Solver().sweep(9, totals), x="rounds").axes[0].images
        left, right, *_ = image.get_extent()
        return right - left

    assert [width([20]), width([20, 21]), width([20, 25])] == pytest.approx([0.1, 0.2, 1])


def test_the_command_draws_with_matplotlibs_defaults(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\naxes.facecolor: 123456\n")
    env = {"MATPLOTLIBRC": str(tmp_path), "MPLBACKEND": "inline"}
    run("plot", DATA / "formats/results-v1.csv", "-o", tmp_path / "map.svg", env=env)
    assert "#123456" not in (tmp_path / "map.svg").read_text()


def test_long_pools_get_different_labels():
    pools = [[*range(1, 40, 2), *range(101, 120, 2), middle] for middle in (50, 60)]
    axes = plot(Solver().solve_many((pool, 5) for pool in pools)).axes[0]
    assert len({label.get_text() for label in axes.get_yticklabels()}) == 2


def test_the_spare_is_the_sum_minus_the_total():
    axes = plot(Solver().sweep(4, [3, 10]), x="spare").axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "7"]


@pytest.mark.slow
@pytest.mark.parametrize("other", ["loss,,", "win,9,3", "win,9 18,5"])
def test_files_that_contradict_each_other_are_refused(other, tmp_path):
    files = {"a.csv": "win,9 18,3", "b.csv": other}
    for name, cells in files.items():
        (tmp_path / name).write_text(f"n,total,outcome,winning_moves,plies\n20,39,{cells}\n")
    paths = [tmp_path / name for name in files]
    assert "contradict" in run("plot", *paths, "--out", tmp_path / "a.png", code=2).stderr
    assert not (tmp_path / "a.png").exists()


def test_an_unknown_contradicts_no_answer_and_does_not_hide_it():
    results = [Solver(cache=False).solve(10, 40), Solver(cached_only=True).solve(10, 40)]
    assert meanings(plot(results).axes[0]) == [["player to move loses"]]


def test_a_plot_may_not_replace_its_input(tmp_path):
    (path := tmp_path / "r.svg").write_text(text := "n,total,outcome\n10,11,loss\n")
    assert "replace an input" in run("plot", path, "--out", path, code=2).stderr
    assert path.read_text() == text


def test_each_rule_has_a_map_and_the_openings_are_of_the_largest_n():
    results = list(Solver().sweep([4, 9, 10], rule=["reach", "exact"], all_moves=True))
    first, second, openings = (axes.get_title("left") for axes in plot(results).axes)
    assert {first.split()[-1], second.split()[-1]} == {"reach", "exact"}
    assert "openings: pool 1-10," in openings


@pytest.mark.parametrize("value", ["plies", "openings"])
def test_a_single_game_is_drawn_as_points_and_several_as_a_map_of_the_same_values(value):
    results = list(Solver().sweep([7, 8], range(1, 29), all_moves=True, length=True))
    values = [r.plies if value == "plies" else len(r.winning_moves) for r in results]
    assert plot(results, value=value).axes[0].images[-1].get_array().ravel().tolist() == values
    (axes,) = plot(results[:28], value=value).axes
    points = sorted(tuple(point) for dots in axes.collections for point in dots.get_offsets())
    assert (points, list(axes.images)) == (list(enumerate(values[:28], 1)), [])


def test_a_round_is_n_plus_1():
    assert x_of(make_question(9, 25), "rounds") == 2.5


@pytest.mark.slow
def test_the_command_draws_outcomes_by_total_unless_told_otherwise(tmp_path):
    run("sweep", "--n", "5-6", "--length", "--out", tmp_path / "r.csv")
    run("plot", tmp_path / "r.csv", "--out", tmp_path / "map.svg")
    svg = (tmp_path / "map.svg").read_text()
    assert (": outcomes" in svg, ">total<" in svg, "openings" in svg) == (True, True, False)
