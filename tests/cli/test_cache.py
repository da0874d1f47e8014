import json
import re
import shutil
import signal
import sqlite3
from contextlib import closing
from subprocess import PIPE

import pytest

from parallel_solver import Cache, InputError
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from parallel_solver.parallel.call import Call
from tests.support import DATA, needs_unix, rows, run, started

EXPORT = (DATA / "formats/export-v2.txt").read_text()


def store_a_lie(directory):
    cache = RecordCache(directory)
    cache.save(Position.of(make_question(10, 40)), {1: True})
    cache.close()


def test_info(cache_dir):
    assert json.loads(run("cache", "info", "--json").stdout)["records"] == 0
    assert not cache_dir.exists()
    run("sweep", "--n", "9-10")
    facts = json.loads(run("cache", "info", "--json").stdout)
    assert (facts["path"], facts["format"]) == (str(cache_dir), 1)
    assert facts["coverage"] == {"9": 13, "10": 24}
    run("solve", 11, 41)
    run("solve", 11, 41, "--used", 1, "--all-moves")
    text = run("cache", "--cache-dir", cache_dir, "info").stdout
    assert "n=9-10     100 of 100, complete\n" in text
    assert re.search(r"n=11 +\d+ of 66\n", text)
    assert "of openings, 1 mid-game" in text


def test_verify_finds_a_wrong_answer_under_a_right_checksum(cache_dir):
    run("solve", 12, 49, "--length")
    assert " 0 problems" in run("cache", "verify").stdout
    store_a_lie(cache_dir)
    report = run("cache", "verify", "--sample", 1000, code=1).stdout
    assert "'reach 10 40 0x0' is wrong, according to reference" in report


def test_verify_reports_a_corrupt_database_and_leaves_it(cache_dir):
    (cache_dir / "states-v1").mkdir(parents=True)
    (cache_dir / "states-v1/cache.db").write_text("junk" * 999)
    assert "is corrupt" in run("cache", "verify", code=1).stderr
    assert (cache_dir / "states-v1/cache.db").read_text() == "junk" * 999


@pytest.mark.slow
def test_shards_merge_by_export_and_import(tmp_path):
    for part in 1, 2:
        run("sweep", "--n", "1-14", "--shard", f"{part}/2", "--cache-dir", tmp_path / str(part))
        run("cache", "export", tmp_path / f"{part}.txt", "--cache-dir", tmp_path / str(part))
    run("cache", "import", tmp_path / "1.txt", tmp_path / "2.txt")
    assert {row["source"] for row in rows(run("sweep", "--n", "1-14").stdout)} == {"rule", "cache"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_survives_windows(encoding, tmp_path):
    (tmp_path / "x").write_text(EXPORT + "\n", encoding, newline="\r\n")
    run("cache", "import", tmp_path / "x")
    assert run("cache", "export", "-").stdout == EXPORT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (EXPORT[: EXPORT.index("end ")], "truncated"),
        (EXPORT[:200], "truncated"),
        (EXPORT.replace("1,2,5;3,", "1,2,3,5;"), "checksum"),
        (EXPORT.replace("format 2", "format 3"), "format 3, and this release reads up to 2"),
        (EXPORT * 2, "after its end"),
        ("n,total\n", "not a cache export"),
    ],
    ids=range(6),
)
def test_import_is_all_or_nothing(content, cause, cache_dir, tmp_path):
    (tmp_path / "bad").write_text(content)
    done = run("cache", "import", DATA / "formats/export-v1.txt", tmp_path / "bad", code=2)
    assert cause in done.stderr
    assert Cache(cache_dir).info()["records"] == 0


def test_import_refuses_a_contradiction(cache_dir):
    store_a_lie(cache_dir)
    done = run("cache", "import", DATA / "formats/export-v1.txt", code=2)
    assert "'reach 10 40 0x0' contradicts the stored answer" in done.stderr
    assert Cache(cache_dir).info()["records"] == 1


def test_clear_asks_and_removes_only_what_is_ours(cache_dir):
    run("solve", 12, 49)
    (cache_dir / "cache.db").write_text("somebody else's")
    for answer in "", "n\n":
        run("cache", "clear", stdin=answer, code=1)
        assert Cache(cache_dir).info()["records"]
    run("cache", "clear", stdin="y\n")
    assert [path.name for path in cache_dir.iterdir()] == ["cache.db"]


def test_a_mistyped_cache_folder_does_not_empty_an_export(tmp_path):
    run("solve", 12, 49)
    good, empty, typo = tmp_path / "good.txt", tmp_path / "empty.txt", tmp_path / "typo"
    run("cache", "export", good)
    before = good.read_text()
    assert "no cache at" in run("cache", "export", good, "--cache-dir", typo, code=2).stderr
    assert good.read_text() == before
    for command in ["export", empty], ["export", empty]:
        assert "warning: there is no cache" in run("cache", *command, "--cache-dir", typo).stderr
    assert "no cache at" in run("cache", "verify", "--cache-dir", typo, code=2).stderr


def test_tables_are_shipped_as_files_under_their_own_names(cache_dir, tmp_path):
    assert "note:" not in run("cache", "export", "-").stderr
    run("table", 10, 40)
    assert "leaves out 1 kept table" in run("cache", "export", "-").stderr
    run("table", 10, 41, "--out", cache_dir / "tables-v1/mine.table")
    assert "must be named reach_10_41.table" in run("cache", "info").stdout


def test_one_export_may_be_given_without_a_list():
    path = DATA / "formats/export-v1.txt"
    assert (Cache().import_files(str(path)), Cache().import_files(path)) == ((23, 23), (23, 0))
    with pytest.raises(InputError, match="must be a path"):
        Cache().import_files([3])


def test_records_count_openings_and_later_positions(make_solver):
    solver = make_solver(cache=True, engine="blocks")
    for used in (), (3,), (3, 7):
        solver.solve(11, 41, used)
    facts = Cache().info()
    assert (facts["records"], facts["mid_game"]) == (3, 2)


def test_verify_fails_on_a_file_that_is_no_table(cache_dir):
    (cache_dir / "tables-v1").mkdir(parents=True)
    (cache_dir / "tables-v1/reach_10_40.table").write_text("not a table")
    assert "not a table file" in run("cache", "verify", code=1).stdout


def test_an_opening_that_is_half_solved_does_not_count_as_covered(cache_dir):
    cache = RecordCache(cache_dir)
    cache.save(Position.of(make_question(10, 40)), {1: False})
    cache.close()
    assert Cache().info()["coverage"] == {}


def test_info_counts_the_closed_forms_as_known_but_not_as_covered(make_solver, cache_dir):
    with make_solver(cache=True) as solver:
        solver.solve(10, 40)
    facts = json.loads(run("cache", "info", "--json").stdout)
    assert (facts["coverage"], facts["known"]) == ({"10": 1}, {"10": 32})
    assert facts["bytes"] >= (cache_dir / "states-v1/cache.db").stat().st_size > 0


@pytest.mark.parametrize("n", [10, 15])
def test_verify_gives_two_engines_a_quarter_of_a_second_each(n, make_solver, monkeypatch):
    make_solver(cache=True, engine="blocks").solve(n, 40)
    limits = []
    monkeypatch.setattr(Call, "within", lambda call, seconds: limits.append(seconds) or call)
    assert list(Cache().verify().confirmed.values()) == [1, 1]
    assert limits.count(0.25) == 2


def test_verify_solves_as_many_records_as_the_sample_says(make_solver):
    list(make_solver(cache=True).sweep(10))
    assert "sample of 20," in run("cache", "verify").stdout
    assert "sample of 3," in run("cache", "verify", "--sample", 3).stdout


def test_a_damaged_record_is_found_without_a_sample_and_is_not_exported(make_solver, cache_dir):
    list(make_solver(cache=True).sweep(10))
    sound = run("cache", "export", "-").stdout.splitlines()[1:-1]
    with closing(sqlite3.connect(cache_dir / "states-v1/cache.db")) as database, database:
        damage = "UPDATE Cache SET value = CAST('1' || value AS BLOB) WHERE key = ?"
        database.execute(damage, [b"reach 10 40 0x0"])
    assert "reach 10 40 0x0" in run("cache", "verify", "--sample", 0, code=1).stdout
    exported = run("cache", "export", "-").stdout.splitlines()[1:-1]
    assert exported == [line for line in sound if not line.startswith("reach 10 40 ")] != sound


def test_an_empty_export_of_a_cleared_cache_leaves_a_file_of_one_record(make_solver, tmp_path):
    with make_solver(cache=True) as solver:
        solver.solve(10, 40)
    path = tmp_path / "states.txt"
    assert Cache().export(path) == (1, 0)
    before = path.read_text()
    Cache().clear()
    with pytest.raises(InputError, match="no records"):
        Cache().export(path)
    assert path.read_text() == before


def test_a_copy_of_the_folder_of_tables_serves_another_cache(make_solver, cache_dir, tmp_path):
    make_solver(cache=True).table(10, 40, keep=True).close()
    shutil.copytree(cache_dir / "tables-v1", tmp_path / "other/tables-v1")
    assert make_solver(cache=True, cache_dir=tmp_path / "other").solve(10, 40).source == "table"


def test_an_export_of_only_damaged_records_replaces_no_backup(cache_dir, tmp_path):
    store_a_lie(cache_dir)
    Cache().export(backup := tmp_path / "backup")
    before = backup.read_text()
    with closing(sqlite3.connect(cache_dir / "states-v1/cache.db")) as database, database:
        database.execute("UPDATE Cache SET value = x'00'")
    with pytest.raises(InputError, match="left as it is"):
        Cache().export(backup)
    assert backup.read_text() == before


@needs_unix
def test_ctrl_c_at_the_question_of_clear_gives_130():
    with started("cache", "clear", stdin=PIPE) as process:
        assert process.stderr.read(6) == "Remove"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
