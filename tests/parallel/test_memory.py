"""The memory budget that a solver's threads share."""

import pytest

from parallel_solver.parallel.call import Call
from parallel_solver.parallel.memory import SMALL_BYTES, Budget
from parallel_solver.settings import Settings
from parallel_solver.system.memory import Region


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


def test_memory_that_is_reserved_for_workers_is_not_planned_with(budget):
    with budget.reserve(budget.total() - SMALL_BYTES, Call()):
        assert not budget.fits(SMALL_BYTES)
    assert budget.fits(SMALL_BYTES)
