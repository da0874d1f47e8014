"""The memory budget that a solver's threads share."""

from types import SimpleNamespace

import psutil
import pytest

from parallel_solver import LimitError
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.machine import Machine
from parallel_solver.parallel.memory import SMALL_BYTES, Budget
from parallel_solver.settings import Settings
from parallel_solver.system import memory as system_memory
from parallel_solver.system.memory import Region
from tests.support import needs_linux


@pytest.fixture
def budget():
    return Budget(Settings.of("auto", jobs=1, memory="200M"))


def test_only_a_small_memo_fits_beside_one_that_has_all_the_room(budget):
    def lend(size):
        return budget.lend(size, zeroed=0, kind=Region, call=Call())

    large = lend(budget.room())
    assert lend(2 * SMALL_BYTES) is None
    assert lend(SMALL_BYTES // 2) is not None
    budget.give_back(large, keep_warm=False)
    assert lend(2 * SMALL_BYTES) is not None


def test_not_even_the_first_loan_may_exceed_the_budget(budget):
    with pytest.raises(LimitError, match="the budget is 200 MiB"):
        budget.lend(1 << 30, zeroed=0, kind=Region, call=Call())


def test_memory_that_is_reserved_for_workers_is_not_planned_with(budget):
    with budget.reserve(budget.total() - SMALL_BYTES, Call()):
        assert not budget.fits(SMALL_BYTES)
    assert budget.fits(SMALL_BYTES)


@pytest.fixture
def set_free(monkeypatch):
    """Sets the MiB that the system has available, and those that control groups leave."""

    def set_free(system, groups=()):
        free = SimpleNamespace(available=system << 20, total=system << 20)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
        monkeypatch.setattr(system_memory, "cgroup_rooms", lambda root: [g << 20 for g in groups])

    return set_free


@needs_linux
@pytest.mark.parametrize(
    ("memory", "groups", "total"),
    [(None, [], 950), ("2G", [], 950), ("900M", [], 900), (None, [2000, 200], 190)],
)
def test_the_budget_is_at_most_95_percent_of_what_is_available(memory, groups, total, set_free):
    set_free(1000, groups)
    assert Budget(Settings.of("auto", 1, memory)).total() == pytest.approx(total << 20)


@pytest.mark.parametrize(
    ("jobs", "memory", "room"),
    [(None, 1000, 760), (2, 1000, 760), (16, 1000, 760), (1, 1000, 920), (2, 300, 150)],
)
def test_80_mib_are_set_aside_for_each_of_three_processes(jobs, memory, room, set_free):
    set_free(4000)
    assert Budget(Settings.of("auto", jobs, memory << 20)).room() == room << 20


@pytest.mark.parametrize(("memo", "workers"), [(0, 8), (520, 5), (521, 4), (760, 2)])
def test_further_workers_start_only_if_they_fit_beside_the_memo(memo, workers, set_free):
    set_free(4000)
    machine = Machine(Settings.of("auto", 8, "1000M"))
    assert machine.jobs(seconds=100, startup_seconds=1, tasks=30, size=memo << 20) == workers
