"""Tables with lengths, and the labels for arrays of positions."""

import dataclasses
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings

from parallel_solver import Cache, InputError, LimitError, Solver, Table, TableError
from tests.support import DATA, KERNELS, needs_c, positions, run, script

FIXTURE = DATA / "formats/table-v2.table"
RULES = ["reach", "exact", "misere"]


def labels(table, masks):
    methods = table.finished, table.wins, table.winning_masks, table.plies
    return list(zip(*(method(masks).tolist() for method in methods), strict=True))


def labels_by(solver, table, masks):
    pool, total, found = table.pool.numbers, table.total, []
    for mask in masks:
        used = [number for bit, number in enumerate(pool) if mask >> bit & 1]
        if used and (sum(used) >= total or len(used) == len(pool)):
            found.append((True, False, 0, 0))
            continue
        result = solver.solve(pool, total, used, rule=table.rule, all_moves=True, length=True)
        winning = sum(1 << bit for bit, number in enumerate(pool) if number in result.winning_moves)
        found.append((False, result.outcome == "win", winning & ~mask, result.plies))
    return found


def check_every_position(*tables):
    masks = range(1 << tables[0].pool.size)
    with Solver(cache=False, engine="reference", n_jobs=1) as reference:
        expected = labels_by(reference, tables[0], masks)
    for table in tables:
        assert labels(table, masks) == expected


@pytest.mark.parametrize("block_numbers", ["", 2])
@pytest.mark.parametrize("kernel", [KERNELS[0], "python"])
def test_every_label_matches_the_reference(kernel, block_numbers, make_solver, tmp_path):
    solver = make_solver(kernel, block_numbers)

    @settings(max_examples=25)
    @given(positions(most=7, rules=RULES))
    def agrees(position):
        pool, total, _, rule = position
        held = solver.table(pool, total, rule, length=True)
        solver.close()
        with solver.table(pool, total, rule, out=tmp_path / "t", length=True) as in_file:
            check_every_position(held, in_file)

    agrees()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("total", [0, 1, 9, 15, 16, 10**30])
def test_the_ends_of_the_range_of_totals(total, rule):
    with Solver(cache=False) as solver:
        check_every_position(solver.table("1,2x2,4,6", total, rule, length=True))


@pytest.mark.slow
@needs_c
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("pool", "total"), [("20", 140), ("1-6x4", 31), ("64", 70)])
def test_large_tables_on_workers_and_read_by_pages(pool, total, rule, tmp_path, monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_BLOCK_NUMBERS", "14")
    total = 30 if pool == "64" and rule != "reach" else total
    with Solver(cache=False, n_jobs=2) as solver:
        table = solver.table(pool, total, rule, out=tmp_path / "t", length=True)
    chance, size = random.Random(1), table.pool.size
    depths = range(1, 4 if pool == "64" else 14)
    masks = [sum(1 << b for b in chance.sample(range(size), k)) for k in list(depths) * 4]
    with table, Solver(cache=False, engine="search", n_jobs=1) as search:
        assert labels(table, masks) == labels_by(search, table, masks)


def test_shapes_and_types():
    table = Solver(cache=False).table(6, 12, length=True)
    for method, kind in (table.finished, bool), (table.winning_masks, "u8"), (table.plies, "i8"):
        assert (method(np.zeros((2, 3), int)).shape, method(5).shape) == ((2, 3), ())
        assert method([]).dtype == kind
        with pytest.raises(InputError, match="outside the pool"):
            method([64])


def test_lengths_come_only_when_asked_for(tmp_path):
    with Solver() as solver:
        solver.table(9, 30, out=tmp_path / "before").close()
        assert solver.table(9, 30, length=True).has_lengths
        plain = solver.table(9, 30)
        solver.table(9, 30, out=tmp_path / "after").close()
    for table in plain, pickle.loads(pickle.dumps(plain)):
        with pytest.raises(InputError, match="pass length=True"):
            table.plies([0])
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    assert plain.bytes == (tmp_path / "after").stat().st_size


@pytest.mark.parametrize("rule", RULES)
def test_a_kept_table_answers_lengths_without_solving(rule):
    cases = [(12, 50, used, rule) for used in [(), (3,), (12, 1), (2, 5, 9, 11), (12, 11, 10, 9)]]
    with Solver(cache=False) as solver:
        expected = list(solver.solve_many(cases, length=True, all_moves=True))
    run("table", 12, 50, "--rule", rule)
    assert "with their lengths" in run("table", 12, 50, "--rule", rule, "--length").stdout
    assert "with lengths" in run("cache", "info").stdout
    with Solver(cached_only=True) as solver:
        found = list(solver.solve_many(cases, length=True, all_moves=True))
    assert found[0].source == "table"
    same = {"source": "", "seconds": 0, "workers": 0}
    assert [dataclasses.replace(r, **same) for r in found] == [
        dataclasses.replace(r, **same) for r in expected
    ]
    moves = "hint\n" + "".join(f"{number}\n" for number in range(1, 13))
    played = run("play", 12, 50, "--rule", rule, "--cached-only", stdin=moves).stdout
    assert played.rstrip().endswith(" win.")
    assert not Cache().info()["records"]


def test_the_fixture_opens_and_is_made_again(tmp_path):
    with Table.open(FIXTURE) as table, Solver(cache=False) as solver:
        check_every_position(table, pickle.loads(pickle.dumps(table)))
        table.save(tmp_path / "saved")
        solver.table("1-4x2", 13, "exact", length=True).save(tmp_path / "made")
    assert (tmp_path / "saved").read_bytes() == FIXTURE.read_bytes()
    assert (tmp_path / "made").read_bytes() == FIXTURE.read_bytes()
    assert "The table is right" in script("check_table.py", FIXTURE).stdout


def test_damage_to_the_lengths_is_found(tmp_path):
    data = bytearray(FIXTURE.read_bytes())
    data[4096 + 40] ^= 1  # the block has 32 bytes, and its first plane follows
    (tmp_path / "t").write_bytes(data)
    with Table.open(tmp_path / "t") as table:
        for read in table.verify, lambda: table.plies([0]):
            with pytest.raises(TableError, match="damaged"):
                read()


def test_the_budget_counts_the_lengths():
    with Solver(cache=False, memory="16M") as solver:
        solver.table(24, 200)
        with pytest.raises(LimitError, match="needs 10 MiB of memory"):
            solver.table(24, 200, length=True)
