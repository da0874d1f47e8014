import dataclasses
import gc
import inspect
import json
import pickle
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import parallel_solver
from parallel_solver import (
    InputError,
    LimitError,
    Outcome,
    Solution,
    Solver,
    SolverError,
    can_i_win,
)
from tests.support import (
    WINDOWS,
    assert_known,
    known,
    needs_c,
    needs_linux,
    python,
    run,
)

WINS = [(10, 0), (5, 5), (5, 12), (7, 16), (12, 49), (19, 190), (20, 39)]
LOSSES = [(10, 11), (10, 40), (10, 54), (20, 152), (20, 189), (20, 209), (20, 210)]
DRAWS = [(1, 2), (5, 50), (18, 300)]


@pytest.mark.parametrize(("cases", "outcome"), [(WINS, "win"), (LOSSES, "loss"), (DRAWS, "draw")])
def test_cases_that_published_solutions_get_wrong(cases, outcome, make_solver):
    for n, total in cases:
        assert make_solver().solve(n, total).outcome == outcome
        assert can_i_win(n, total) is (outcome == "win")
        assert Solution().canIWin(maxChoosableInteger=n, desiredTotal=total) is (outcome == "win")


def test_every_leetcode_input_and_no_file_is_left(cache_dir):
    for n in range(1, 21):
        for total in range(1, 301):
            assert can_i_win(n, total) is (known().get((n, total), ["draw"])[0] == "win")
    assert not cache_dir.exists()


def test_can_i_win_raises_rather_than_guess():
    with pytest.raises(LimitError, match="too long for search"):
        can_i_win(100, 2000)


@pytest.mark.parametrize("engine", ["auto", "blocks", "search", "reference"])
def test_total_zero_is_won_by_every_move(engine, make_solver):
    assert make_solver(engine=engine).solve(4, 0, all_moves=True).winning_moves == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((10.0, 11), "n must be a whole number of at least 1, not 10.0"),
        ((True, 11), "not True"),
        ((np.True_, 11), "True"),
        (("ten", 11), "cannot read 'ten'"),
        ((None, 11), "not None"),
        ((0, 11), "at least 1, not 0"),
        ((10, -1), "total must be a whole number of at least 0, not -1"),
        ((10, 1.5), "not 1.5"),
        ((10, False), "not False"),
        ((10, 10**5000), "more than 100 digits"),
        (([], 1), "empty"),
        (([1, 2.0], 1), "not 2.0"),
        ((10, 40, [11]), "11 is not in the pool 1-10"),
        ((10, 40, [3, 3]), "3 is used 2 times"),
        ((10, 40, "37"), "not '37'"),
        ((10, 40, 3), "not 3"),
        ((10, 15, [7, 8]), "already over"),
        ((10, 0, [1]), "already over"),
        ((2, 9, [1, 2]), "already over"),
    ],
)
def test_bad_questions_name_the_value(arguments, named):
    with pytest.raises(InputError, match=named) as caught:
        Solver().solve(*arguments)
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, SolverError)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"engine": "fast"}, "auto, blocks, search, reference, gpu, not 'fast'"),
        ({"n_jobs": 0}, "not 0"),
        ({"n_jobs": 1.5}, "not 1.5"),
        ({"timeout": 0}, "not 0"),
        ({"timeout": float("nan")}, "not nan"),
        ({"timeout": True}, "not True"),
        ({"memory": "lots"}, "not 'lots'"),
        ({"memory": -1}, "not -1"),
        ({"cache": "false"}, "not 'false'"),
        ({"cache_dir": 3}, "not 3"),
    ],
)
def test_bad_settings_name_the_value(options, named):
    with pytest.raises(InputError, match=named):
        Solver(**options)


def test_numpy_integers_are_accepted_and_come_back_plain(make_solver):
    solver = make_solver(cache=True, n_jobs=np.int8(1))
    result = solver.solve(np.int64(10), np.uint8(40), np.array([3, 7]))
    assert (result.winning_move, type(result.n), type(result.used[0])) == (6, int, int)
    assert solver.solve(np.arange(1, 11), 40, (7, 3)).source == "cache"
    assert_known(solver.sweep(np.arange(8, 10), np.arange(1, 30)))
    assert_known(
        [solver.solve(np.array(10), np.array(40)), *solver.sweep(np.array(9), np.array(9))]
    )
    assert_known(solver.solve_many(np.array([[10, 11], [18, 79]])))


def test_a_result_is_frozen_pickles_and_has_no_truth_value(make_solver):
    result = make_solver().solve(10, 40, (3, 7), all_moves=True, length=True)
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.outcome = Outcome.LOSS
    with pytest.raises(TypeError, match="no truth value"):
        bool(result)


def test_results_make_a_data_frame(make_solver):
    frame = pd.DataFrame(make_solver().sweep([4]))
    assert list(frame[frame.outcome == "loss"].total) == [5, 9, 10]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_solver_serves_several_threads(jobs, make_solver):
    solver = make_solver(cache=True, n_jobs=jobs)

    def work(n):
        singles = [solver.solve(n, total, all_moves=True) for total in range(50, 60)]
        return singles + list(solver.sweep([n], all_moves=True))

    with ThreadPoolExecutor(4) as threads:
        for results in threads.map(work, [14, 15, 16, 17, 14, 15]):
            assert_known(results, all_moves=True)


@pytest.mark.slow
@needs_c
@needs_linux
def test_threads_that_need_much_memory_take_turns():
    """Each table takes over half of the budget's room, so any two at once would be too many."""
    script = """
        import re
        from concurrent.futures import ThreadPoolExecutor
        from parallel_solver import Solver

        def peak():
            return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) << 10

        def outcomes(by_sweep):
            totals = 399, 400
            many = (next(solver.sweep(32, t)) if by_sweep else solver.solve(32, t) for t in totals)
            return " ".join(result.outcome for result in many)

        solver, before = Solver(n_jobs=1, cache=False, memory="200M"), peak()
        with ThreadPoolExecutor(4) as threads:
            print(*set(threads.map(outcomes, [True, False] * 2)), (peak() - before) >> 20)
    """
    *outcomes, megabytes = python(script).stdout.split()
    assert outcomes == ["loss", "loss"]
    assert 60 < int(megabytes) < 150


def test_a_sweep_that_outlives_its_solver_closes_the_cache():
    """SQLite's log lies beside the database for as long as a connection is open."""
    script = """
        import gc, os
        from parallel_solver import Solver

        gc.disable()  # which would close a forgotten connection, sooner or later
        list(Solver(n_jobs=1, engine="blocks").sweep(9))
        print(*os.listdir(os.path.join(os.environ["PARALLEL_SOLVER_CACHE"], "states-v1")))
    """
    assert python(script).stdout == "cache.db\n"


def test_a_script_may_end_with_a_sweep_unread():
    script = (
        "import parallel_solver as p; s = p.Solver(n_jobs=2, engine='search');"
        "rows = s.solve_many([(12, 49), (50, 700), (50, 701)]); print(next(rows).outcome)"
    )
    done = run("-c", script, command=[sys.executable])
    assert (done.stdout, done.stderr) == ("win\n", "")


@pytest.mark.slow
def test_the_library_is_silent_and_leaves_signals_alone(make_solver):
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    make_solver(n_jobs=2).solve(20, 152)
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before
    assert WINDOWS or not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    # The solver is never closed, and the script has no guard around its main code.
    script = (
        "import parallel_solver as p; s = p.Solver(n_jobs=2, timeout=0.5, memory='64M');"
        "s.solve(50, 700); rows = s.sweep(range(1, 22)); [next(rows) for _ in range(500)]"
    )
    done = run("-c", script, command=[sys.executable])
    assert done.stdout + done.stderr == ""


def test_a_closed_solver_holds_no_descriptor():
    process = psutil.Process()

    def cycle(n):
        with Solver(n_jobs=2) as solver:
            assert solver.solve(n, 79, length=True).workers == 2
            assert max(result.workers for result in assert_known(solver.sweep([n - 5]))) == 1
        gc.collect()  # joblib's objects refer to each other, and hold a closed pool's last pipes
        return process.num_handles() if WINDOWS else process.num_fds()

    assert cycle(17) >= cycle(18)


def test_every_public_name_can_be_imported():
    assert all(getattr(parallel_solver, name) for name in parallel_solver.__all__)
    assert not hasattr(parallel_solver, "Pipeline")
    for_type_checkers = re.findall(r"import \w+ as (\w+)", inspect.getsource(parallel_solver))
    assert {*for_type_checkers, "__version__"} == set(dir(parallel_solver))


def test_the_logger_says_what_was_decided(make_solver, caplog):
    caplog.set_level("DEBUG", "parallel_solver")
    solver = make_solver(cache=True, n_jobs=2)
    solver.solve(20, 152)
    for words in "running blocks", "depth first", "KiB of memory", "on 2 workers":
        assert words in caplog.text
    caplog.clear()
    solver.solve(20, 152)
    assert "source cache" in caplog.text


@pytest.mark.parametrize("pool", [12, [5], [2, 3, 5, 7], "1..9", "1-9:2", "1-3x2"])
def test_a_result_can_be_asked_again(pool, make_solver):
    solver = make_solver()
    first = solver.solve(pool, 5, all_moves=True)
    again = [
        solver.solve(first.pool, first.total, all_moves=True),
        *solver.sweep([first.pool], first.total, all_moves=True),
        *solver.solve_many([(first.pool, first.total)], all_moves=True),
    ]
    assert [(r.pool, r.winning_moves) for r in again] == [(first.pool, first.winning_moves)] * 3


@needs_c
def test_threads_that_ask_one_long_question_solve_it_once(make_solver):
    solver = make_solver("portable", cache=True, n_jobs=1)
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda _: solver.solve(32, 400), range(3)))
    assert sorted((r.source, r.outcome) for r in results) == [
        ("blocks", "loss"),
        *[("cache", "loss")] * 2,
    ]


def test_seconds_is_the_time_of_the_call(make_solver):
    solver, started = make_solver(cache=True), time.perf_counter()
    results = solver.solve(12, 49), solver.lookup(12, 49), *solver.solve_many([(13, 49)])
    assert all(0 <= result.seconds <= time.perf_counter() - started for result in results)


def test_each_source_is_named(make_solver):
    solver = make_solver(cache=True)
    assert solver.lookup(10, 40) is None
    assert solver.solve(10, 40).source == "blocks"
    solver.table(12, 50, keep=True).close()
    cases = (10, 11), (10, 40), (12, 50, [3])
    assert [solver.lookup(*case).source for case in cases] == ["rule", "cache", "table"]
    assert [result.source for result in solver.solve_many(cases)] == ["rule", "cache", "table"]
    assert [solver.solve(n, 99, rule="reuse").source for n in (10, "2,3")] == ["rule", "search"]


@pytest.mark.parametrize("engine", ["blocks", "search", "reference"])
def test_a_named_engine_solves_what_is_stored_and_saves_what_is_not(engine, make_solver):
    auto = make_solver(cache=True)
    auto.solve(10, 40)
    auto.table(12, 50, keep=True).close()
    named = make_solver(cache=True, engine=engine)
    cases = (10, 11), (10, 40), (12, 50, [3]), (11, 41)
    assert [named.solve(*case).source for case in cases] == [engine] * 4
    assert [result.source for result in named.solve_many(cases)] == [engine] * 4
    assert named.lookup(12, 50, [4]).source == "table"
    assert auto.solve(11, 41).source == "cache"
    assert make_solver(cache=True, engine=engine, cached_only=True).solve(10, 40).source == "cache"


def test_the_timeout_of_a_call_replaces_the_solvers(make_solver):
    solver = make_solver(n_jobs=1, memory="100M", timeout=1e-9)
    assert solver.solve(18, 79, timeout=300).outcome == "win"
    assert solver.solve(50, 700, timeout=0.01).outcome == "unknown"
    with pytest.raises(InputError):
        solver.solve(18, 79, timeout=0)


def test_a_notebook_shows_a_result_as_its_description(make_solver):
    result = make_solver().solve(20, 39, all_moves=True)
    assert "9 or 18" in result.describe()
    assert result._repr_mimebundle_() == {"text/plain": result.describe()}


def test_sizes_and_times_as_text():
    assert [parallel_solver.format_bytes(size) for size in (999, 3 << 29)] == ["999 B", "1.5 GiB"]
    times = [parallel_solver.format_seconds(seconds) for seconds in (0.0012, 0.25, 3, 600, 9000)]
    assert times == ["1.2 ms", "250 ms", "3.0 s", "10 min", "2.5 h"]


def test_a_result_as_a_dict_and_as_text_is_what_the_command_prints(make_solver):
    result = make_solver().solve(10, 40, [3, 7], all_moves=True, length=True, explain=True)
    options = "--used", "3,7", "--all-moves", "--length", "--explain", "--json"
    printed = json.loads(run("solve", 10, 40, *options).stdout)
    may_vary = dict.fromkeys(["seconds", "explanation", "replies"])  # a reply is any that wins
    assert repr(result.to_dict() | may_vary) == repr(printed | may_vary)
    assert result.to_dict()["replies"] == [list(pair) for pair in result.replies]
    assert str(result) == result.describe()


def test_lookup_gives_a_length_only_once_it_is_known(make_solver):
    solver = make_solver(cache=True)
    solver.solve(10, 40)
    assert solver.lookup(10, 40, length=True) is None
    solver.solve(10, 40, length=True)
    assert solver.lookup(10, 40, length=True).plies == 8


def test_a_pickled_solver_has_the_same_options(tmp_path):
    options = {"n_jobs": 1, "engine": "search", "timeout": 5, "memory": "1G", "cached_only": True}
    for solver in Solver(tmp_path, progress=True, **options), Solver(cache=False, fork=True):
        copy = pickle.loads(pickle.dumps(solver))
        for name in "_settings", "_timeout", "_directory", "progress":
            assert getattr(copy, name) == getattr(solver, name)


@pytest.mark.slow
def test_a_solvers_methods_go_to_joblibs_workers():
    script = """
        import joblib, parallel_solver
        with parallel_solver.Solver() as solver:
            found = joblib.Parallel(2)(joblib.delayed(solver.solve)(10, t) for t in (39, 40))
            print(found[1].outcome, solver.lookup(10, 40).source)
    """
    assert python(script).stdout == "loss cache\n"


def test_a_pool_cannot_be_changed():
    with pytest.raises(AttributeError):
        parallel_solver.Pool.of(10).sum = 3


@pytest.mark.slow
def test_a_type_checker_knows_the_rules_and_the_engines(tmp_path):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "user.py").write_text(
        "from parallel_solver import Solver, Sweep\n"
        "Solver(engine='block')\n"
        "Solver().solve(10, 40, rule='misre')\n"
        "Sweep(1.5)\n"
        + "".join(f"Solver(engine='{name}')\n" for name in parallel_solver.ENGINE_NAMES)
        + "".join(f"Sweep(range(9), rule='{rule}')\n" for rule in parallel_solver.Rule)
    )
    options = ["--strict", "--follow-imports=silent", "--config-file=", f"--cache-dir={tmp_path}"]
    said, *_ = api.run([*options, str(tmp_path / "user.py")])
    assert re.findall(r"user.py:(\d+): error", said) == ["2", "3", "4"]


def test_memory_is_in_powers_of_1024():
    assert Solver(memory="1.5G")._settings.memory == 3 << 29


@pytest.mark.parametrize(
    "ask",
    [
        lambda solver: solver.solve(10, 15, [8, 7]),
        lambda solver: solver.lookup(10, 15, [8, 7]),
        lambda solver: solver.review(10, 15, [1], used=[8, 7]),
        lambda solver: solver.forecast([(10, 15, [8, 7])]),
        lambda solver: list(solver.solve_many([{"n": 10, "total": 15, "used": "8 7"}])),
    ],
    ids=["solve", "lookup", "review", "forecast", "solve_many"],
)
def test_every_method_names_the_winner_of_a_finished_game(ask, make_solver):
    with pytest.raises(parallel_solver.GameOverError) as end:
        ask(make_solver())
    assert end.value.winner == "second"


@pytest.mark.parametrize("engine", ["blocks", "search", "reference"])
def test_a_named_engine_leaves_a_draw_to_the_closed_form(engine, make_solver):
    result = make_solver(engine=engine).solve(5, 16)
    assert (result.outcome, result.source) == ("draw", "rule")


def test_lookup_heeds_each_argument(make_solver):
    solver = make_solver(cache=True)
    solver.solve(20, 39)
    assert solver.lookup(20, 39).outcome == "win"
    assert solver.lookup(20, 39, all_moves=True) is None
    assert solver.lookup(20, 39, rule="misere") is None
    assert solver.lookup(10, 15, [9]).winning_move in (6, 7, 8, 10)
    assert solver.lookup(5000, 10**6) is None  # `solve` would say `unknown`


def test_a_result_has_only_the_fields_that_were_asked_for(make_solver):
    def given(**options):
        record = make_solver().solve(10, 40, [7, 3], **options).to_dict()
        assert record["used"] == [7, 3]
        return {name for name, value in record.items() if value is not None}

    plain = given()
    assert "reason" not in plain
    assert given(all_moves=True) - plain == {"winning_moves"}
    assert given(length=True) - plain == {"plies", "best_line"}
    assert "move_lengths" in given(all_moves=True, length=True) - plain
    assert given(explain=True) - plain == {"explanation", "replies"}


def test_the_winning_move_begins_the_best_line(make_solver):
    results = make_solver().sweep(8, all_moves=True, length=True)
    wins = [result for result in results if result.outcome == "win"]
    assert all(result.winning_move == result.best_line[0] for result in wins)
    assert any(result.winning_move != result.winning_moves[0] for result in wins)


def test_bare_text_that_could_be_several_n_is_refused(make_solver):
    with pytest.raises(InputError, match="one pool or several n"):
        make_solver().sweep("1-4")
    assert {result.pool for result in make_solver().sweep(["1-4"])} == {"4"}


def test_on_wait_is_called_only_when_the_next_result_is_not_ready(make_solver):
    solver, events = make_solver(n_jobs=1), []
    for result in solver.solve_many([(10, 11), (10, 40)], on_wait=lambda: events.append("wait")):
        events.append(result.total)
    assert events == [11, "wait", 40]


def test_saved_cases_counts_only_what_is_in_the_cache(make_solver):
    cases = [(10, 40), (10, 11), ("2,3", 40, (), "reuse"), (5000, 10**6), (11, 41)]
    with_cache, without, later = make_solver(cache=True), make_solver(), make_solver(cache=True)
    for solver in with_cache, without, later:
        solver.solve(12, 49)
        list(solver.solve_many(cases))
    assert [solver.saved_cases for solver in (with_cache, without, later)] == [2, 0, 2]


@needs_c
def test_the_engine_that_runs_is_info_and_its_estimate_is_debug(make_solver, caplog):
    caplog.set_level("DEBUG", "parallel_solver")
    make_solver(n_jobs=1, engine="reference", timeout=0.05).solve(30, 300)
    for words, level in ("running reference", "INFO"), ("reference would take", "DEBUG"):
        assert {r.levelname for r in caplog.records if words in r.getMessage()} == {level}


@pytest.mark.parametrize("progress", [False, True])
def test_only_progress_makes_the_library_print(progress, make_solver, capfd, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr("parallel_solver.parallel.progress.DELAY", 0)
    solver = make_solver(n_jobs=1, engine="reference", timeout=0.3, progress=progress)
    for work in lambda: solver.solve(30, 300), lambda: list(solver.sweep(9)):
        work()
        printed, said = capfd.readouterr()
        assert (printed, bool(said)) == ("", progress)


def test_the_default_budget_is_95_percent_of_what_is_available(make_solver, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=100_000_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert make_solver()._pipeline().machine.budget.total() == 95_000_000


@needs_c
def test_close_frees_the_memory(make_solver):
    solver = make_solver(n_jobs=1, engine="blocks")
    solver.solve(24, 200)
    budget = solver._pipeline().machine.budget
    assert budget.warm_bytes > 0
    solver.close()
    assert budget.warm_bytes == 0


def test_numbers_are_read_as_the_command_line_reads_them():
    assert list(parallel_solver.Numbers.parse("8,20-22", "n", 1)) == [8, 20, 21, 22]
    assert parallel_solver.parse_whole("3", "size", 3) == 3
    for parse in parallel_solver.Numbers.parse, parallel_solver.parse_whole:
        for text in "2", "3.0":
            with pytest.raises(InputError, match="size"):
                parse(text, "size", 3)


def test_the_solvers_timeout_holds_for_a_best_move(make_solver):
    solver = make_solver(timeout=1e-9, engine="reference")  # it outlasts a tick of Windows' clock
    with pytest.raises(LimitError):
        solver.best_move(18, 79)
    assert solver.best_move(18, 79, timeout=300) in known()[18, 79][1]


@pytest.mark.slow
def test_plot_takes_the_path_of_a_result_file(tmp_path):
    run("sweep", "--n", "1-5", "--out", tmp_path / "r.csv")
    for path in tmp_path / "r.csv", str(tmp_path / "r.csv"):
        assert parallel_solver.plot(path).axes
