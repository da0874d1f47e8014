"""A device that is missing, faulty, busy or interrupted costs no answer. The driver is real.

Beside the Python kernel even PoCL is fast, so with that kernel `auto` takes the device.
"""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from parallel_solver import Cache, DeviceError, devices
from parallel_solver.engines import costs
from parallel_solver.parallel import device as device_module
from tests.support import (
    alive,
    assert_known,
    needs_linux,
    needs_unix,
    python,
    run,
    started,
    wait_for,
)

PROGRAM = "parallel_solver.parallel.device_process"
LONG = 37, 530  # a pass of many seconds on a CPU, in 2 GiB
FAULTS = {
    "no driver": ({"OCL_ICD_VENDORS": os.devnull}, "no OpenCL driver"),
    "no such device": ({"PARALLEL_SOLVER_DEVICE": "Voodoo"}, "no device has that in its name"),
    "does not compile": ({"PYOPENCL_BUILD_OPTIONS": "-Dkernel=oops"}, "BUILD_PROGRAM_FAILURE"),
    "miscompiles": ({"PYOPENCL_BUILD_OPTIONS": "-Dcontinue=break"}, "wrong answers"),
}


@pytest.fixture
def eager(device, make_solver, monkeypatch):
    """Makes solvers under `auto` for which n=24 is worth starting the device."""
    monkeypatch.setattr(costs, "START_DEVICE", 0.01)
    monkeypatch.setitem(costs.KERNELS, "python", costs.KernelSpeed(1e-5, 1, 18))
    return lambda **options: make_solver("python", **{"n_jobs": 1} | options)


def device_process(parent=None):
    children = (parent or psutil.Process()).children()
    found = [c for c in children if alive(c) and PROGRAM in c.cmdline()]
    return found[0] if found else None


def when_busy(action):
    """Act on the device's process, which is running, once it is well into its next pass."""
    process = device_process()
    before = sum(process.cpu_times()[:2])

    def act():
        wait_for(lambda: sum(process.cpu_times()[:2]) > before + 0.3)
        action(process)

    threading.Thread(target=act, daemon=True).start()


def test_auto_starts_the_device_only_for_long_work(eager):
    solver = eager()
    assert solver.solve(11, 41).source == "blocks"
    assert not device_process()
    assert assert_known([solver.solve(24, 230, all_moves=True)], True)[0].source == "gpu"
    solver.close()
    assert not device_process()


@pytest.mark.parametrize("jobs", [1, 2])
def test_auto_gives_a_sweeps_long_families_to_the_device_and_the_rest_to_workers(jobs, eager):
    results = assert_known(eager(n_jobs=jobs).sweep(range(1, 19), all_moves=True), True)
    workers = {(result.source, result.workers) for result in results}
    assert {("gpu", 0), ("blocks", jobs - 1)} <= workers
    assert ("gpu", 1) not in workers


def test_none_keeps_all_work_on_the_cpu(eager, monkeypatch):
    monkeypatch.setenv("PARALLEL_SOLVER_DEVICE", "None")
    assert eager().solve(22, 190).source == "blocks"
    assert "PARALLEL_SOLVER_DEVICE is none" in run("solve", 22, 190, "--engine=gpu", code=1).stderr


def test_a_machine_without_a_driver_gets_no_warning(eager, monkeypatch):
    monkeypatch.delenv("PARALLEL_SOLVER_DEVICE")
    monkeypatch.setenv("OCL_ICD_VENDORS", os.devnull)
    with warnings.catch_warnings(action="error"):
        assert eager().solve(22, 190).source == "blocks"


def test_the_calling_process_imports_neither_pyopencl_nor_numpy(device):
    python("""
        import sys, threading
        from parallel_solver import Solver
        Solver().solve(20, 152)
        assert not {"pyopencl", "numpy", "subprocess", "multiprocessing"} & sys.modules.keys()
        assert Solver(engine="gpu", n_jobs=1).solve(20, 152).source == "gpu"
        assert not {"pyopencl", "numpy"} & sys.modules.keys()
        assert threading.active_count() == 1
    """)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_driver_is_one_warning_under_auto_and_else_an_error(
    fault, eager, monkeypatch, cache_dir
):
    environment, cause = FAULTS[fault]
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert cause in run("solve", 22, 190, "--engine", "gpu", code=1).stderr
    assert not cache_dir.exists()
    solver = eager(cache=True)
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        results = [solver.solve(22, 190), *solver.sweep(21, range(150, 153))]
    assert len(caught) == 1
    assert "gpu" not in {result.source for result in assert_known(results)}


@needs_unix
@pytest.mark.parametrize(("fault", "cause"), [("SIGKILL", "crashed"), ("SIGSTOP", "hangs")])
def test_the_cpu_finishes_a_sweep_whose_driver_crashes_or_hangs(
    fault, cause, eager, monkeypatch, cache_dir
):
    monkeypatch.setattr(device_module, "PASS_SECONDS", 1)
    with eager(cache=True) as solver:
        results = solver.sweep([19, 20], lambda pool: range(pool.sum - 80, pool.sum - 40))
        next(result for result in results if result.source == "gpu")
        process = device_process()
        process.send_signal(getattr(signal, fault))
        with pytest.warns(RuntimeWarning, match=cause) as caught:
            rest = assert_known([*results, solver.solve(22, 190)])
        assert (len(caught), rest[-1].source, alive(process)) == (1, "blocks", False)
    assert Cache(cache_dir).verify().problems == []


@needs_unix
def test_a_crash_in_a_pass_is_an_error_and_the_next_solve_starts_anew(device, make_solver):
    solver = make_solver(engine="gpu")
    solver.solve(20, 152)
    when_busy(psutil.Process.kill)
    with pytest.raises(DeviceError, match="crashed"):
        solver.solve(*LONG)
    assert_known([solver.solve(20, 153)])


@needs_linux
def test_a_device_whose_memory_is_gone_is_given_up(eager):
    solver = eager()
    assert solver.solve(22, 190).source == "gpu"
    if devices()[int(os.environ["PARALLEL_SOLVER_DEVICE"])].kind != "CPU":
        pytest.skip("only a CPU's memory can be taken away like this")
    process = device_process()
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + (8 << 20),) * 2)
    with pytest.warns(RuntimeWarning, match="solving on the CPU"):
        assert solver.solve(34, 450, timeout=2).source != "gpu"
    assert_known([solver.solve(22, 191)])


@needs_linux
def test_a_home_folder_that_cannot_be_written_costs_no_answer(eager, monkeypatch):
    monkeypatch.setenv("HOME", "/proc/nowhere")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_known([eager().solve(22, 190)])
    assert len(caught) <= 1


def test_a_timeout_ends_a_pass_and_leaves_the_device_ready(device, make_solver):
    solver = make_solver(engine="gpu", timeout=100)
    solver.solve(20, 152)
    process = device_process()
    if (result := solver.solve(*LONG, timeout=0.05)).outcome != "unknown":
        pytest.skip("the device is too fast")
    assert "needs a longer timeout" in result.reason
    assert_known([solver.solve(20, 153)])
    assert device_process() == process


def test_passes_that_time_out_one_after_another_do_not_block_the_device(device, make_solver):
    solver = make_solver(engine="gpu", timeout=3e-4, n_jobs=1)
    solver.solve(20, 152, timeout=100)
    results = [*solver.sweep(range(11, 21), all_moves=True), solver.solve(32, 397)]
    assert "unknown" in {result.outcome for result in results}
    assert_known([solver.solve(20, 152, timeout=100)])


def test_a_timeout_ends_the_wait_for_its_start(device, make_solver):
    solver = make_solver(engine="gpu")
    assert "did not start in time" in solver.solve(20, 152, timeout=0.01).reason
    assert_known([solver.solve(20, 152)])


@needs_unix
@pytest.mark.parametrize(("interrupt", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_devices_process_ends_with_its_parent(interrupt, code, device):
    with started("sweep", "--n", LONG[0], "--engine", "gpu") as command:
        assert "solving" in command.stderr.readline()
        process = wait_for(lambda: device_process(command))
        os.killpg(command.pid, getattr(signal, interrupt))
        assert command.wait(10) == code
        wait_for(lambda: not alive(process), 10)
        assert "Traceback" not in command.stderr.read()


def test_threads_share_one_device(device, make_solver):
    solver = make_solver(engine="gpu")
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(
            lambda total: solver.solve(22, total, all_moves=True), range(170, 200)
        )
        assert_known(results, all_moves=True)


@needs_unix
def test_a_forked_child_has_a_device_of_its_own(device):
    python("""
        import os, sys
        from parallel_solver import Solver
        solver = Solver(engine="gpu", cache=False)
        before = solver.solve(20, 39, all_moves=True).winning_moves
        if not os.fork():
            sys.exit(solver.solve(20, 39, all_moves=True).winning_moves != before)
        assert os.wait()[1] == 0
        assert solver.solve(20, 39, all_moves=True).winning_moves == before == (9, 18)
    """)


def test_an_idle_ring_in_the_hosts_memory_makes_way_for_a_memo(device, make_solver):
    solver = make_solver(engine="gpu", memory="200M", n_jobs=1)
    machine = solver._pipeline().machine
    solver.solve(31, 372)
    if not machine.device.spec.shares_memory:
        pytest.skip("the device has memory of its own")
    held = device_process().memory_info().rss
    assert machine.budget.reclaimable_bytes > 60 << 20
    assert machine.budget.make_room(100 << 20)
    wait_for(lambda: device_process().memory_info().rss < held - (30 << 20))
    assert "the budget leaves" in solver.solve(33, 420).reason


def test_devices_lists_each_and_says_which_is_used(device):
    number = int(os.environ["PARALLEL_SOLVER_DEVICE"])
    (chosen,) = [info for info in devices() if info.chosen]
    output = run("devices").stdout
    assert f"{number}: {chosen.name} ({chosen.kind}, " in output
    assert f"up to n={chosen.largest_n})" in output
    assert f"Device {number} would be used" in output
    assert "None would be used" in run("devices", env={"PARALLEL_SOLVER_DEVICE": "none"}).stdout


def test_devices_says_what_to_install(device):
    output = run("devices", env={"OCL_ICD_VENDORS": os.devnull}).stdout
    assert all(hint in output for hint in ("pocl-opencl-icd", "OCL_ICD_VENDORS", "WSL 2"))


def test_without_pyopencl_the_engine_says_what_to_install(monkeypatch):
    monkeypatch.delenv("PARALLEL_SOLVER_DEVICE")
    script = """
        import sys
        sys.modules["pyopencl"] = None
        from parallel_solver.cli import main
        main()
    """
    assert "pip install pyopencl" in python(script, "devices").stdout
    assert "pip install pyopencl" in python(script, "solve", 20, 152, "--engine=gpu", code=1).stderr
