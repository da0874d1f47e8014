import os

import pytest
from hypothesis import HealthCheck, settings

from parallel_solver import DeviceError, Solver, devices

pytest.register_assert_rewrite("tests.support")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    """Every test, and every process it starts, has an empty cache of its own."""
    for name in [name for name in os.environ if name.startswith("PARALLEL_SOLVER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PARALLEL_SOLVER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PARALLEL_SOLVER_DEVICE", "none")  # a card must not change other tests
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def device_number():
    """The GPU that would be used, or else the first device, which in CI is PoCL's."""
    try:
        found = devices()
    except DeviceError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return next((device.number for device in found if device.chosen), 0)


@pytest.fixture
def device(device_number, cache_dir, monkeypatch):
    """Solvers and commands use a real OpenCL device."""
    monkeypatch.setenv("PARALLEL_SOLVER_DEVICE", str(device_number))


@pytest.fixture
def make_solver(monkeypatch):
    """Makes solvers, without a cache unless asked, and closes them afterwards."""
    solvers = []

    def make(kernel="", block_numbers="", **options):
        monkeypatch.setenv("PARALLEL_SOLVER_KERNEL", kernel)
        monkeypatch.setenv("PARALLEL_SOLVER_BLOCK_NUMBERS", str(block_numbers))
        solvers.append(Solver(**{"cache": False} | options))
        return solvers[-1]

    yield make
    for solver in solvers:
        solver.close()
