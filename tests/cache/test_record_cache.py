import json
import os
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from itertools import combinations
from types import SimpleNamespace

import diskcache
import platformdirs
import pytest

from parallel_solver import Cache, CacheWarning, Solver
from parallel_solver.cache import faults, location, others, record_cache, records
from parallel_solver.cache.location import cache_directory
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.cache.store import Store
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from parallel_solver.solver import _later_positions
from tests.support import (
    FAST,
    PACKAGE,
    ROOT,
    answers,
    assert_known,
    plan_of,
    python,
    reference,
    replaces_open_files,
    run,
    started,
    wait_for,
)

KEY = b"reach 20 152 0x0"


def solve(*arguments, **options):
    with Solver() as solver:
        return solver.solve(*arguments, **options)


def execute(cache_dir, statement, *values):
    with closing(sqlite3.connect(cache_dir / "states-v1/cache.db")) as database, database:
        return database.execute(statement, values).fetchall()


def test_a_new_process_answers_the_position_and_its_children():
    n, total = (32, 400) if FAST else (26, 240)
    assert json.loads(run("solve", n, total, "--json").stdout)["source"] == "blocks"
    for used in "", "9", str(n - 1):
        stored = json.loads(run("solve", n, total, "--used", used, "--json").stdout)
        assert (stored["source"], stored["outcome"]) == ("cache", "win" if used else "loss")


@pytest.mark.parametrize("engine", ["blocks", "search", "reference"])
def test_everything_stored_is_true(engine, cache_dir, monkeypatch):
    monkeypatch.setattr("parallel_solver.solver.SECONDS_FOR_DEPTH", (0, 0))
    with Solver(engine=engine) as solver:
        solver.solve(9, 30)
        solver.solve([1, 2, 2, 3, 5, 5, 8], 15, rule="exact", all_moves=True)
        solver.solve(8, 11, rule="misere")
    stored = execute(cache_dir, "SELECT key, value FROM Cache")
    assert any(records.position_of(key).mask.bit_count() == 2 for key, _ in stored)
    for key, value in stored:
        at, moves = records.position_of(key), records.decode(key, value)
        wins = set(reference(at.numbers, at.remaining, rule=at.rule, all_moves=True).winning_moves)
        assert moves == {move: move in wins for move in moves}


def test_a_sweep_record_settles_the_children_that_lose():
    with Solver() as solver:
        (result,) = solver.sweep([18], [79])
        child = solver.solve(18, 79, [result.winning_move], all_moves=True)
    assert (child.source, child.winning_moves) == ("cache", ())


def test_solve_and_solve_many_find_the_same_in_the_cache():
    with Solver() as solver:
        (result,) = solver.sweep([12], [49])
        case = (12, 49, [result.winning_move])
        assert [r.source for r in solver.solve_many([case])] == ["cache"]
        assert solver.solve(*case).source == "cache"


def test_variants_have_records_of_their_own():
    assert solve(12, 41).source == "blocks"
    assert solve(range(1, 13), 41).source == "cache"
    assert solve(13, 54, [13]).source == "cache"
    assert solve(12, 41, rule="exact").source == solve(12, 41, rule="misere").source == "blocks"
    assert solve([*range(1, 12), 13], 41).source == solve([12] * 12, 41).source == "blocks"


@pytest.mark.parametrize(("total", "outcome"), [(140, "win"), (134, "loss")])
def test_an_interrupted_solve_keeps_its_first_moves(total, outcome, cache_dir):
    position = Position.of(make_question(19, total))
    command = "solve", 19, total, "--all-moves", "--engine", "reference", "--jobs", 2
    with closing(RecordCache(cache_dir)) as cache:
        with started(*command) as process:
            wait_for(lambda: cache.load([position])[0])
            process.kill()
        assert len(cache.load([position])[0]) < 19
    assert assert_known([solve(19, total, all_moves=True)], all_moves=True)[0].outcome == outcome


def test_settled_first_moves_are_skipped(cache_dir):
    # No engine could refute the moves 1 to 59 in time, so only skipping them gives an answer.
    pool = [*range(1, 60), 10**9]
    position = Position.of(make_question(pool, 900, rule="misere"))
    with closing(RecordCache(cache_dir)) as cache:
        cache.save(position, dict.fromkeys(range(1, 60), False))
    with Solver(timeout=20) as solver:
        assert solver.solve(pool, 900, rule="misere").outcome == "loss"


def test_many_processes_share_one_cache():
    with ExitStack() as stack:
        sweeps = [stack.enter_context(started("sweep", "--n", "1-17", "--quiet")) for _ in range(8)]
        outputs = [process.communicate(timeout=120) for process in sweeps]
    assert all(answers(out) == answers(outputs[0][0]) and "warn" not in err for out, err in outputs)
    with Solver() as solver:
        assert {r.source for r in assert_known(solver.sweep(range(1, 18)))} == {"rule", "cache"}


def test_any_flipped_byte_is_noticed():
    value = records.encode(KEY, {1: False, 3: True, 20: False})
    assert records.decode(KEY, value)
    assert records.decode(b"reach 20 153 0x0", value) is None
    for at in range(len(value)):
        for flip in range(1, 256):
            assert not records.decode(KEY, value[:at] + bytes([value[at] ^ flip]) + value[at + 1 :])


def test_a_damaged_record_is_a_miss_and_is_mended(cache_dir):
    solve(20, 152)
    ((value,),) = execute(cache_dir, "SELECT value FROM Cache WHERE key = ?", KEY)
    execute(cache_dir, "UPDATE Cache SET value = ? WHERE key = ?", b"1" + value[1:], KEY)
    with pytest.warns(CacheWarning, match="damaged record"):
        assert assert_known([solve(20, 152)])[0].source == "blocks"
    assert solve(20, 152).source == "cache"


DAMAGE = {
    "truncated": lambda data: data[:5000],
    "junk": lambda data: b"junk" * 999,
    "schema that is not UTF-8": lambda data: data.replace(b"AFTER INSERT", b"AFTER INSE\xd2T"),
    "renamed column that is read": lambda data: data.replace(b"filename TEXT", b"filenome TEXT"),
    "renamed column that is written": lambda data: data.replace(b"tag BLOB", b"tog BLOB"),
    "version that cannot be written": lambda data: data[:18] + b"\3" + data[19:],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_corrupt_database_is_set_aside(damage, cache_dir):
    solve(20, 151)
    database = cache_dir / "states-v1/cache.db"
    database.write_bytes(broken := damage(database.read_bytes()))
    with pytest.warns(CacheWarning, match="corrupt"):
        assert_known([solve(20, 152)])
    (kept,) = [path.read_bytes() for path in cache_dir.glob("*.damaged-*/cache.db")]
    assert kept == broken or b"tog BLOB" in kept  # there, diskcache first rewrites its settings
    assert solve(20, 152).source == "cache"


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_planted_pickle_or_file_name_is_never_followed(cache_dir, tmp_path):
    solve(20, 152)
    with diskcache.Cache(cache_dir / "states-v1") as plain:
        assert records.decode(KEY, plain[KEY])  # the records are diskcache's own
        assert plain.eviction_policy == "none"
        plain[KEY] = plain[(1, Bomb(tmp_path / "key"))] = Bomb(tmp_path / "value")
    victim = tmp_path / "victim"
    victim.write_text("mine")
    execute(cache_dir, "UPDATE Cache SET filename = ? WHERE key != ?", str(victim), KEY)
    run("cache", "verify", code=1)
    run("cache", "export", tmp_path / "export")
    with pytest.warns(CacheWarning, match="damaged record"):
        assert_known([solve(20, 152)])
    run("cache", "clear", "--yes")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "export", "victim"]


def test_a_newer_format_is_left_untouched(cache_dir):
    (cache_dir / "states-v2").mkdir(parents=True)
    (cache_dir / "states-v2/cache.db").write_text("from the future")
    with pytest.warns(CacheWarning, match="has format 2 and this release reads format 1"):
        assert_known([solve(20, 152)])
    run("cache", "clear", "--yes")
    assert (cache_dir / "states-v2/cache.db").read_text() == "from the future"


def test_a_directory_that_cannot_be_made_is_a_warning(cache_dir):
    cache_dir.write_text("a file")
    with pytest.warns(CacheWarning, match="not saving"):
        assert_known([solve(20, 152)])


def test_where_the_cache_lives(cache_dir, monkeypatch, tmp_path):
    assert cache_directory(tmp_path) == tmp_path
    assert cache_directory() == cache_dir
    monkeypatch.delenv("PARALLEL_SOLVER_CACHE")
    assert (cache_directory() == ROOT / "cache") == (PACKAGE.parent == ROOT)  # only in a clone


def test_a_stock_diskcache_gets_the_same_bytes(cache_dir):
    with Solver() as solver:
        list(solver.sweep(range(8, 13)))
    with closing(Store(cache_dir)) as store, diskcache.Cache(store.own.folder) as stock:
        theirs = {key: stock[key] for key in stock}
        assert len(theirs) > 100
        assert dict(store.rows()) == store.own.get(list(theirs)) == theirs


def test_every_position_that_solve_is_asked_is_stored():
    cases = [(14, 90, used) for used in combinations(range(1, 15), 3)]
    with Solver() as solver:
        asked = [solver.solve(*case, all_moves=True) for case in cases]
    assert sum(result.source == "table" for result in asked) > 200
    with Solver(cached_only=True) as solver:
        stored = list(solver.solve_many(cases, all_moves=True))
    assert [r.winning_moves for r in stored] == [r.winning_moves for r in asked]


def test_a_solver_that_is_never_closed_loses_no_record():
    script = "import parallel_solver as p; s = p.Solver(); print(s.solve(20, 100, (3, 4)).source)"
    assert [python(script).stdout for _ in range(2)] == ["blocks\n", "cache\n"]


@replaces_open_files
def test_two_solvers_that_meet_one_corrupt_database_both_save(cache_dir):
    with Solver() as first, Solver() as second:
        first.solve(12, 49), second.solve(12, 50)
        execute(cache_dir, "ALTER TABLE Cache RENAME COLUMN tag TO tog")
        with pytest.warns(CacheWarning, match="corrupt"):
            first.solve(12, 51)
        second.solve(12, 53)
    assert [solve(12, total).source for total in (51, 53)] == ["cache", "cache"]


def test_first_moves_that_come_together_are_saved_while_the_next_takes_long(cache_dir):
    # After either large number, any reply passes the total. No engine could settle a small one.
    pool, total = [*range(3, 60), 10**9 - 1, 10**9], 10**9 + 1
    position, text = Position.of(make_question(pool, total, rule="exact")), ",".join(map(str, pool))
    options = ["--rule", "exact", "--all-moves", "--engine", "reference", "--jobs", 1]
    with started("solve", text, total, *options), closing(RecordCache(cache_dir)) as cache:
        wait_for(lambda: len(cache.load([position])[0]) == 2, seconds=30)


def test_records_that_keep_coming_are_written_without_a_flush(cache_dir):
    with closing(RecordCache(cache_dir)) as cache:
        position = Position.of(make_question(10, 40))
        wait_for(lambda: cache.save(position, {1: False}) or Cache().info()["records"], 10)
        assert Cache().info()["records"] == 1


@pytest.fixture
def set_clock(monkeypatch):
    """Stops the cache's clock, and sets it to so many seconds."""

    def set_clock(seconds):
        for module in record_cache, faults, others:
            clock = SimpleNamespace(monotonic=lambda: 1000 + seconds, sleep=time.sleep)
            monkeypatch.setattr(module, "time", clock)

    set_clock(0)
    return set_clock


def test_records_are_written_four_times_a_second(set_clock, cache_dir):
    with closing(RecordCache(cache_dir)) as cache:
        for total, seconds in (40, 0), (41, 0.2), (42, 0.26):
            set_clock(seconds)
            cache.save(Position.of(make_question(10, total)), {1: False})
        assert Cache().info()["records"] >= 2


def test_a_database_that_has_failed_is_tried_again_after_ten_seconds(set_clock, cache_dir):
    cache_dir.write_text("a file")
    with Solver() as solver:
        with pytest.warns(CacheWarning, match="not saving"):
            solver.solve(12, 49)
        cache_dir.unlink()
        for total, seconds in (50, 9.9), (51, 10.1):
            set_clock(seconds)
            solver.solve(12, total)
            assert cache_dir.exists() == (seconds > 10)


def test_another_machines_records_are_noticed_within_a_second(set_clock, cache_dir, tmp_path):
    with Solver(cache_dir=tmp_path / "other") as other:
        other.solve(12, 49)
    with Solver() as solver:
        solver.solve(12, 50)
        assert solver.lookup(12, 49) is None
        (tmp_path / "other/states-v1").rename(cache_dir / "states-v1@other")
        set_clock(1)
        assert solver.lookup(12, 49).source == "cache"


@pytest.mark.parametrize(
    ("timeout", "ending", "seconds"),
    [
        (None, None, 30),
        (99, None, 30),
        (5, None, 5),
        (None, KeyboardInterrupt, 0.5),
        (None, ValueError, 0.5),
    ],
)
def test_how_long_closing_waits_for_a_lock(timeout, ending, seconds, monkeypatch):
    waits, patiently = [], record_cache.patiently
    with suppress(KeyboardInterrupt, ValueError), Solver(timeout=timeout) as solver:
        solver.solve(12, 49)
        monkeypatch.setattr(
            record_cache, "patiently", lambda use, wait: waits.append(wait) or patiently(use, wait)
        )
        if ending:
            raise ending
    assert max(waits) == seconds


@pytest.mark.parametrize(("seconds", "depth"), [(0.049, 0), (0.05, 1), (0.99, 1), (1, 2), (999, 2)])
def test_a_longer_solve_saves_later_positions(seconds, depth, make_solver):
    plan = plan_of(make_solver(engine="search"), 20, 152)
    later = _later_positions(plan.position, plan, seconds)
    assert max((position.mask.bit_count() for position in later), default=0) == depth


def test_closed_forms_games_with_reuse_and_unknowns_are_not_stored():
    cases = [(10, 11, "reach"), (5, 50, "reach"), ([2, 3, 7], 40, "reuse"), (99, 2000, "reach")]
    with Solver(n_jobs=1) as solver:
        for length in False, True:
            list(solver.solve_many([(n, t, (), rule) for n, t, rule in cases], length=length))
            sources = [solver.solve(n, t, rule=rule, length=length).source for n, t, rule in cases]
    assert (sources, Cache().info()["records"]) == (["rule", "rule", "search", "rule"], 0)


def test_an_installed_solver_uses_the_users_cache_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("PARALLEL_SOLVER_CACHE")
    monkeypatch.setattr(location, "__file__", str(tmp_path / "parallel_solver/cache/location.py"))
    assert cache_directory() == platformdirs.user_cache_path("parallel-solver")


def test_a_cache_of_format_1_is_kept_beside_a_newer_one(cache_dir):
    (cache_dir / "states-v2").mkdir(parents=True)
    with pytest.warns(CacheWarning, match="format 2"):
        solve(12, 49)
    assert solve(12, 49).source == "cache"
    assert sorted(path.name for path in cache_dir.iterdir()) == ["states-v1", "states-v2"]
