import os
import pickle
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given, settings

from parallel_solver import GameOverError, InputError, LimitError, Solver, Table, TableError
from parallel_solver.tables import pages
from tests.support import (
    DATA,
    KERNELS,
    best,
    known,
    left_after,
    move_values,
    needs_c,
    needs_linux,
    positions,
    python,
)

FIXTURE = DATA / "formats/table-v1.table"


def check_every_position(table, pool, total, rule):
    pool, wins, counts, losses = sorted(pool), [], Counter(), Counter()
    for mask in range(1 << len(pool)):
        used = [number for bit, number in enumerate(pool) if mask >> bit & 1]
        if used and (sum(used) >= total or len(used) == len(pool)):
            wins.append(False)
            continue
        values = move_values(left_after(pool, used, rule), total - sum(used), rule)
        assert table.outcome(used) == best(values)[0]
        assert table.winning_moves(used) == tuple(
            m for m in sorted(values) if values[m][0] == "win"
        )
        wins.append(best(values)[0] == "win")
        counts[len(used)] += 1
        losses[len(used)] += best(values)[0] == "loss"
    assert table.wins(np.arange(len(wins))).tolist() == wins
    assert table.count_by_depth() == [(counts[depth], losses[depth]) for depth in sorted(counts)]


@pytest.mark.parametrize("block_numbers", ["", 2, 6])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_position_matches_plain_minimax(kernel, block_numbers, make_solver, tmp_path):
    solver = make_solver(kernel, block_numbers)

    @settings(max_examples=25)
    @given(positions(most=8, rules=["reach", "exact", "misere"]))
    def agrees(position):
        pool, total, _, rule = position
        check_every_position(solver.table(pool, total, rule), pool, total, rule)
        solver.close()
        with solver.table(pool, total, rule, out=tmp_path / "t") as table:
            check_every_position(table, pool, total, rule)

    agrees()


@pytest.mark.parametrize("total", [0, 1, 10, 11])
@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_totals_at_the_edges(rule, total, make_solver):
    check_every_position(make_solver().table(4, total, rule), range(1, 5), total, rule)


@needs_c
def test_every_way_of_making_a_table_gives_the_same_file(make_solver, tmp_path):
    make_solver(block_numbers=14).table(23, 190).save(tmp_path / "held")
    for jobs, memory in (1, None), (2, None), (2, "600K"):  # the last is less than the table
        solver = make_solver(block_numbers=14, n_jobs=jobs, memory=memory)
        with solver.table(23, 190, out=tmp_path / "written") as table:
            assert table.winning_moves() == known()[23, 190][1]
        assert (tmp_path / "written").read_bytes() == (tmp_path / "held").read_bytes()


@needs_c
@pytest.mark.parametrize(("n", "total"), [(22, 180), (50, 90), (64, 100)])
def test_arrays_agree_with_single_probes(n, total, make_solver, tmp_path):
    table, chance = make_solver().table(n, total), random.Random(n)
    cases = [chance.sample(range(1, n + 1), chance.randint(0, 2 * total // n)) for _ in range(500)]
    masks = np.array([sum(1 << number - 1 for number in used) for used in cases], np.uint64)
    expected = [sum(used) < total and table.outcome(used) == "win" for used in cases]
    assert 0 < sum(expected) < len(expected)
    assert table.wins(masks.reshape(5, -1)).ravel().tolist() == expected
    table.save(tmp_path / "t")
    with Table.open(tmp_path / "t") as opened:
        assert opened.wins(masks).tolist() == expected


def test_refusals(make_solver, tmp_path):
    table = make_solver().table(10, 40)
    for call, cause in [
        (lambda: table.wins([3, 1024]), "the mask 1024 is outside the pool"),
        (lambda: table.wins([-1]), "the mask -1 is outside"),
        (lambda: table.wins([2**70]), f"the mask {2**70} is outside"),
        (lambda: table.wins([1.0]), "must be integers"),
        (lambda: table.wins([[1, 2], [3]]), "rows all have one length"),
        (lambda: table.wins(np.ma.array([1, 2], mask=[False, True])), "masked array"),
        (lambda: table.save("/dev/stdout"), "not an ordinary file"),
        (lambda: table.outcome([6, 7, 8, 9, 10]), "already over"),
        (lambda: table.winning_moves([11]), "not in the pool"),
        (lambda: table.save(3), "must be a path"),
        (lambda: Table.open(3), "must be a path"),
        (lambda: make_solver().table(10, 40, out=3), "out must be a path"),
        (lambda: table.save(tmp_path), "not an ordinary file"),
        (lambda: make_solver().table(10, 40, "reuse"), "no tables under reuse"),
        (lambda: make_solver().table(10, 40, keep=True), "without a cache"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    for n, memory, cause in (30, "100M", "of memory"), (60, None, "would need"), (99, None, "64"):
        with pytest.raises(LimitError, match=cause):
            make_solver(memory=memory).table(n, n * n // 3)
    with pytest.raises(LimitError, match="not finished within"):
        make_solver(timeout=1e-6).table(26, 240, out=tmp_path / "t")
    assert not list(tmp_path.iterdir())
    table.close()
    with pytest.raises(TableError, match="closed"):
        table.outcome()


@pytest.mark.parametrize("portable", ["", "1"])
def test_a_table_outlives_its_solver_and_can_be_shared(portable, tmp_path, monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_PORTABLE", portable)
    with Solver() as solver:
        held = solver.table(18, 120)
    held.save(tmp_path / "t")
    cases = [(a, b) for a in range(1, 10) for b in range(10, 19)]
    expected = [held.winning_moves(used) for used in cases]
    for table in held, Table.open(tmp_path / "t"):
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(table.winning_moves, cases)) == expected
        assert pickle.loads(pickle.dumps(table)).count_by_depth() == held.count_by_depth()
        with joblib.Parallel(2, idle_worker_timeout=1) as parallel:
            assert parallel(joblib.delayed(table.winning_moves)(c) for c in cases) == expected


def test_only_arrays_need_numpy():
    script = """
        import sys
        sys.modules["numpy"] = None
        from parallel_solver import Solver, SolverError
        table = Solver().table(10, 40, keep=True)
        print(table.winning_moves((3, 7)), table.count_by_depth()[0])
        for call in "table.wins([0])", "table.sample(1)", "Solver().grundy(3, 4)":
            try:
                eval(call)
            except SolverError as error:
                print(error)
    """
    first, *errors = python(script).stdout.splitlines()
    assert first == "(6,) (1, 1)"
    users = [error.partition(" needs the package numpy")[0] for error in errors]
    assert users == ["Table.wins", "Table.sample", "Solver.grundy"]


def test_format_1_still_opens():
    with Table.open(FIXTURE) as table:
        check_every_position(table, range(1, 11), 40, "reach")


def test_no_damage_gives_a_wrong_answer(tmp_path):
    whole = FIXTURE.read_bytes()
    places = [*range(200), *range(len(whole) - 400, len(whole))]
    flipped = [whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in places]
    for damaged in [*flipped, *(whole[:at] for at in places), whole + b"x"]:
        (tmp_path / "t").write_bytes(damaged)
        with (
            pytest.raises(TableError, match="cannot use the table"),
            Table.open(tmp_path / "t") as t,
        ):
            t.wins(np.arange(1024))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"n,total\n", "not a table file"),
        (lambda data: data.replace(b"format 1", b"format 3"), "has format 3"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data.replace(b'"total": 40', b'"total": 41'), "checksum does not match"),
    ],
)
def test_the_cause_is_named(change, cause, tmp_path):
    (tmp_path / "t").write_bytes(change(FIXTURE.read_bytes()))
    with pytest.raises(TableError, match=cause):
        Table.open(tmp_path / "t")


def test_a_file_that_is_cut_short_while_it_is_open(tmp_path):
    (tmp_path / "t").write_bytes(FIXTURE.read_bytes())
    with Table.open(tmp_path / "t") as table:
        (tmp_path / "t").write_bytes(b"")
        with pytest.raises(TableError, match="truncated"):
            table.outcome()


def test_a_pickled_table_does_not_become_another_game(make_solver, tmp_path):
    with make_solver().table(12, 50, out=tmp_path / "t") as table:
        pickled = pickle.dumps(table)
    make_solver().table(12, 51, out=tmp_path / "t")
    with pytest.raises(TableError, match="not of the pool 1-12, total 50"):
        pickle.loads(pickled)


@needs_c
def test_a_list_may_mix_small_masks_with_the_highest_bit(make_solver):
    table = make_solver().table(64, 70)
    expected = [table.outcome(used) == "win" for used in ([], [64])]
    assert table.wins([0, 1 << 63]).tolist() == expected


def bytes_read(work):
    def so_far():
        return int(re.search(r"rchar: (\d+)", Path("/proc/thread-self/io").read_text())[1])

    before = so_far()
    work()
    return so_far() - before


@needs_c
@needs_linux
def test_each_page_of_a_file_is_read_once_for_arrays_and_probes(make_solver, tmp_path):
    table = make_solver().table(27, 280, out=tmp_path / "t")
    masks = np.random.default_rng(0).integers(2**27, size=(20, 1024))
    assert bytes_read(partial(table.winning_moves, [3])) < 500_000
    assert bytes_read(lambda: list(map(table.winning_masks, masks))) < 1.1 * table.bytes
    assert bytes_read(lambda: (table.winning_masks(masks), table.winning_moves([3]))) < 1000


@pytest.mark.slow
@needs_c
@needs_linux
def test_threads_share_a_file_that_is_larger_than_their_memory(make_solver, tmp_path):
    held, masks = (
        make_solver().table(28, 300),
        np.random.default_rng(0).integers(2**28, size=(8, 200)),
    )
    table = make_solver(memory="24M").table(28, 300, out=tmp_path / "t")
    for _ in range(2):
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(table.winning_masks, masks))
        assert np.array_equal(found, held.winning_masks(masks))
    assert bytes_read(partial(table.winning_masks, masks)) > 10 << 20  # they were not all kept
    assert table.winning_moves([3, 17]) == held.winning_moves([3, 17])


@needs_c
def test_a_page_that_was_not_read_yet_is_still_verified(make_solver, tmp_path):
    with make_solver().table(22, 180, out=tmp_path / "t") as table:
        table.wins([0])
        os.truncate(tmp_path / "t", 5000)
        with pytest.raises(TableError, match="truncated"):
            table.wins(np.arange(2**22))


@needs_c
def test_all_files_share_one_allowance_for_their_pages(make_solver, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "FIRST_PAGES", 4)
    monkeypatch.setattr(pages, "available", lambda: (2 << 20) - in_use())
    solver, chance = make_solver(), random.Random(24)
    tables = [solver.table(24, total, out=tmp_path / str(total)) for total in range(226, 230)]

    def in_use():
        return sum(t._storage.pages.filled * t._storage.layout.page_bytes for t in tables)

    most = 0
    for table in tables * 300:
        table.outcome(chance.sample(range(1, 25), 9))
        most = max(most, in_use())
    for table in tables:
        table.close()
    assert 1 << 19 < most < 1.3 * (1 << 20)


def test_a_table_that_another_thread_closes_raises_table_error(make_solver, tmp_path):
    table = make_solver().table(12, 49, out=tmp_path / "table")
    table._storage.close()  # as a thread finds it that is in the middle of a read
    with pytest.raises(TableError, match="closed"):
        table.outcome()


@needs_c
def test_a_table_takes_a_bit_for_each_position_and_its_lengths_a_few_more(make_solver):
    plain, with_lengths = (make_solver().table(24, 290, length=x).bytes for x in (False, True))
    assert plain == pytest.approx(2 << 20, rel=0.01)
    assert 4 <= round(with_lengths / plain) <= 6


def test_65_numbers_are_too_many_however_short_the_game(make_solver):
    with pytest.raises(LimitError, match="up to 64 numbers"):
        make_solver().table(65, 3)


def test_a_finished_game_has_its_own_error(make_solver):
    table = make_solver().table(10, 40)
    for ask in table.outcome, table.winning_moves:
        with pytest.raises(GameOverError):
            ask([6, 7, 8, 9, 10])


def test_a_file_pickles_as_its_path_and_memory_as_a_copy(make_solver, tmp_path):
    held = make_solver().table(18, 120)
    held.save(tmp_path / "t")
    with Table.open(tmp_path / "t") as table, pickle.loads(pickle.dumps(table)) as copy:
        assert (copy.path, len(pickle.dumps(table)) < 2000) == (table.path, True)
    assert pickle.loads(pickle.dumps(held)).path is None


@needs_c
def test_damage_to_any_page_is_found_by_verify_and_not_by_opening(make_solver, tmp_path):
    with make_solver().table(20, 200, out=tmp_path / "t") as table:
        layout = table._storage.layout
    whole = (tmp_path / "t").read_bytes()
    assert layout.page_count > 2
    for page in range(layout.page_count):
        data = bytearray(whole)
        data[4096 + page * layout.page_bytes] ^= 1
        (tmp_path / "t").write_bytes(data)
        with Table.open(tmp_path / "t") as table, pytest.raises(TableError, match="damaged"):
            table.verify()


@needs_c
@pytest.mark.parametrize("kept", [False, True])
def test_the_pages_of_a_file_take_at_most_half_of_the_budget(kept, make_solver, tmp_path):
    where = {"keep": True} if kept else {"out": tmp_path / "t"}
    with make_solver(cache=True, memory="12M", n_jobs=1).table(27, 280, **where) as table:
        table.wins(np.arange(0, 2**27, 2**14))
        assert table._storage.pages.room * table._storage.layout.page_bytes <= 6 << 20 < table.bytes


@needs_c
def test_a_table_is_written_in_memory_of_about_a_fifth_of_its_size(make_solver, tmp_path):
    """The table has 32 MiB. Half of so small a budget is set aside, which leaves 8 MiB."""
    with make_solver(memory="16M", n_jobs=1).table(28, 390, out=tmp_path / "t") as table:
        assert table.bytes > 31 << 20
