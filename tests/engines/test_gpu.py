"""The engine gpu gives the answers of the other engines, on a real OpenCL driver."""

import logging
import random
import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_solver import Cache, Pool, Sweep
from parallel_solver.engines import auto
from parallel_solver.engines.engine import DeviceSpec, Place, Resources
from parallel_solver.engines.gpu import Gpu
from parallel_solver.engines.gpu.cells import Pass, Ring, largest_n
from parallel_solver.engines.gpu.choice import DeviceInfo, NoDeviceError, choose
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import MoveLimit, make_question
from parallel_solver.game.result import Miss
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.lease import Lease
from parallel_solver.parallel.machine import Machine
from parallel_solver.settings import Settings
from parallel_solver.solver import compute
from tests.support import ROOT, answers, assert_known, needs_c, rows, run

RULES = ["reach", "exact", "misere"]
GIB = 1 << 30


def position_of(*question):
    return Position.of(make_question(*question))


def passes(caplog):
    return sum(record.message.startswith("a pass on") for record in caplog.records)


@st.composite
def misses(draw):
    chance = random.Random(draw(st.integers(0, 2**32)))
    size = chance.randint(11, 19)
    largest = chance.choice([None, None, 5, 40, 10**9])
    pool = [chance.randint(1, largest) if largest else n for n in range(1, size + 1)]
    used = chance.sample(pool, chance.randint(0, min(2, size - 11)))
    rest = list(Pool(pool).unused(tuple(used)))
    remaining = sum(chance.sample(rest, chance.randint(1, len(rest)))) + chance.randint(-1, 0)
    question = make_question(pool, sum(used) + max(remaining, 1), used, chance.choice(RULES), True)
    lengths = Position.of(question).winning_lengths
    limits = [MoveLimit(plies, side) for side in (True, False) for plies in lengths(side)]
    question = question._replace(move_limit=chance.choice([None, chance.choice(limits)]))
    return Miss(question, Position.of(question))


def test_it_agrees_with_reference_and_blocks_in_a_ring_that_wraps(device):
    wrapped = []

    def solve(miss, attempts, machine):
        with Lease(machine) as lease:
            return compute(miss, attempts, lease, None, Call())

    @settings(max_examples=200)
    @given(misses(), st.sampled_from([None, 1, 2, 7]))
    def agrees(miss, lead):
        ((plan, *_),) = machine.attempts(miss.position, True, Call())
        plan = plan._replace(layout=plan.layout._replace(lead=lead))
        wrapped.append(plan.layout.ring.slots < plan.layout.cells)
        answer = solve(miss, [auto.Attempt(plan)], machine)
        assert answer.source == "gpu"
        for engine in ["blocks", "reference"] if len(miss.position.numbers) < 15 else ["blocks"]:
            assert answer.wins == solve(miss, (), Machine(Settings.of(engine, 1))).wins

    with closing(Machine(Settings.of("gpu", 1))) as machine:
        agrees()
    assert sum(wrapped) > 50


def test_a_sweep_makes_one_pass_for_each_spare(device, make_solver, caplog):
    caplog.set_level(logging.DEBUG, "parallel_solver")
    results = assert_known(make_solver(engine="gpu").sweep(range(1, 23), all_moves=True), True)
    assert {(r.n > 10, r.source == "gpu") for r in results} == {(True, True), (False, False)}
    assert passes(caplog) == Pool(22).sum


@pytest.mark.parametrize("rule", RULES)
def test_lengths_are_those_of_blocks_and_a_family_shares_their_passes(
    rule, device, make_solver, caplog
):
    def lengths(engine, ns):
        caplog.clear()
        cases = Sweep(ns, lambda pool: range(pool.sum - 60, pool.sum, 7), rule=rule)
        results = make_solver(engine=engine).solve_many(cases, all_moves=True, length=True)
        return [(r.outcome, r.plies, r.best_line, r.move_lengths) for r in results]

    caplog.set_level(logging.DEBUG, "parallel_solver")
    found = lengths("gpu", range(12, 18))
    assert 0 < passes(caplog) < 2 * len(found)
    assert found == lengths("blocks", range(12, 18))


@needs_c
def test_what_a_long_pass_saves_is_right(device, make_solver, cache_dir, monkeypatch):
    monkeypatch.setattr("parallel_solver.solver.SECONDS_FOR_DEPTH", (0, 0))
    with make_solver(engine="gpu", cache=True) as solver:
        solver.solve(20, 152)
    cached = make_solver(cache=True, cached_only=True)
    blocks = make_solver(engine="blocks")
    for used in [], [20], [3], [19, 2], [20, 19], [11, 12]:
        result = cached.solve(20, 152, used, all_moves=True)
        assert result.winning_moves == blocks.solve(20, 152, used, all_moves=True).winning_moves
    monkeypatch.setenv("PARALLEL_SOLVER_DEVICE", "no such device")
    verification = Cache(cache_dir).verify()
    assert (verification.problems, verification.confirmed["gpu"]) == ([], 0)


def test_another_engine_stands_in_under_11_numbers_and_with_reuse(make_solver):
    solver = make_solver(engine="gpu")  # and without a device
    assert solver.solve(10, 40).source == solver.solve(11, 40, [3]).source == "blocks"
    assert solver.solve(20, 400, rule="reuse").source == "search"


def test_every_command_takes_it(device, tmp_path):
    gpu = ["--engine", "gpu"]
    assert "9 or 18 (solved by gpu" in run("solve", 20, 39, "--all-moves", *gpu).stdout
    assert '"source": "gpu"' in run("query", *gpu, stdin='{"n": 18, "total": 79}\n').stdout
    assert rows(run("batch", "-", *gpu, stdin="18 79\n").stdout)[0]["source"] == "gpu"
    sweep = ["sweep", "--n", "9-16", "--all-moves"]
    expected = answers(run(*sweep, "--engine", "blocks", "--no-cache").stdout)
    assert answers(run(*sweep, *gpu, "--max-time", 100, "--no-cache").stdout) == expected
    shards = [run(*sweep, *gpu, "--shard", f"{part}/2", "--jobs", 2).stdout for part in (1, 2)]
    assert sorted(answers(shards[0]) + answers(shards[1])) == sorted(expected)
    assert answers(run(*sweep, "--cached-only").stdout) == expected


def test_a_forecast_knows_the_speed_and_the_reach_of_the_device(device, make_solver):
    solver = make_solver(engine="gpu")
    small, large = (solver.forecast([(n, n * n * 3 // 8)]) for n in (28, 34))
    assert large.seconds > 3 * small.seconds
    beyond = solver.forecast(Sweep([30, 44, 45], lambda pool: pool.sum - 200))
    assert (large.out_of_reach, beyond.out_of_reach) == (0, 2)


def test_a_case_out_of_reach_does_not_cost_its_family_their_answers(device, make_solver):
    solver = make_solver(engine="gpu", n_jobs=2)
    small, large, huge = solver.sweep([20, 44, 45], lambda pool: pool.sum - 100)
    assert_known([small])
    assert "gpu would need about" in large.reason
    assert "at most 44 numbers" in huge.reason


# Plans, for a card that need not be there.


def with_card(memory=76 * GIB, seconds_per_work=1e-11, shares_memory=False, cores=16, room=GIB):
    card = DeviceSpec("the card", memory, shares_memory, seconds_per_work)
    return Resources("avx2", lambda wanted: min(wanted, room), cores=cores, device=lambda: card)


def test_80_gb_hold_n_42_and_n_43_is_refused_with_what_it_needs():
    assert largest_n(76 * GIB) == 42
    assert Gpu().plan(position_of(42, 680), with_card()).layout.ring.size < 58 * GIB
    with pytest.raises(LimitError, match="112 GiB of memory, and the card offers 76 GiB"):
        Gpu().plan(position_of(43, 710), with_card())


def test_the_memory_in_the_manual():
    page = (ROOT / "docs/gpu.md").read_text()
    ns, sizes = (row.split("|") for row in re.findall(r"(?:long game|the device) \|(.*)\|", page))
    for n, size in zip(ns, sizes, strict=True):
        assert Ring.of(int(n)).size / GIB == pytest.approx(float(size), rel=0.02, abs=0.05)


def test_a_short_game_needs_little_memory():
    short = position_of(44, 110)
    assert Pass(short.numbers, short.ending()).ring.size < GIB


def test_memory_that_is_shared_with_the_host_counts_against_the_budget():
    assert Gpu().plan(position_of(38, 550), with_card()).device_size == 0
    with pytest.raises(LimitError, match="the budget leaves 1 GiB"):
        Gpu().plan(position_of(38, 550), with_card(shares_memory=True))


@needs_c
@pytest.mark.parametrize(("gain", "place"), [(1.9, Place.SPLIT), (2.1, Place.DEVICE)])
def test_auto_takes_a_device_that_is_twice_as_fast_as_all_cores(gain, place):
    position = position_of(38, 550)
    resources = with_card(room=100 * GIB)
    on_all_cores = auto.choose(position, "blocks", resources, None)[-1].seconds / resources.cores
    per_work = on_all_cores / gain / Pass(position.numbers, position.ending()).work
    resources = with_card(seconds_per_work=per_work, room=100 * GIB)
    assert auto.choose(position, "auto", resources, None)[-1].plan.place is place


def test_the_gpu_with_the_most_memory_is_chosen_unless_another_device_is_named():
    cpu = DeviceInfo(0, "Some Xeon", "CPU", 99 * GIB, 42)
    small = DeviceInfo(1, "Card 4090", "GPU", 8 * GIB, 39)
    large = DeviceInfo(2, "Card H100", "GPU", 76 * GIB, 42)
    for switch, chosen in {"": large, "1": small, "4090": small, "xeon": cpu, "0": cpu}.items():
        assert choose([cpu, small, large], switch) is chosen
    with pytest.raises(NoDeviceError, match="no device has that number"):
        choose([cpu, small, large], "4")
    for switch in "", "card":
        with pytest.raises(NoDeviceError, match="found: 0, Some Xeon"):
            choose([cpu], switch)
