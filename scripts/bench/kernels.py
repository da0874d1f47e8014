"""The kernels against release 1.1 and a wheel: one core, no cache, medians of alternating runs."""

import random
from collections.abc import Iterator
from itertools import islice

from bench.harness import Bench, Row, ratio
from bench.releases import NO_SLOWER, Command, Side, Snippet, against, on_both
from parallel_solver import kernel_name


def _library(timed: str, warm_up: str) -> Snippet:
    """The warm-up is a similar case, so that the solver has its memory already."""
    solver = "solver = Solver(cache=False, n_jobs=1, engine='blocks')"
    return Snippet(f"results = list({timed})", setup=f"{solver}; list({warm_up})")


def _all_moves(pool: object, total: int, options: str = "", times: int = 1) -> Snippet:
    solves = "solver.solve({}, {}, all_moves=True{}) for _ in range({})".format
    return _library(solves(pool, total, options, times), solves(pool, total + 1, options, 1))


def _works() -> Iterator[tuple[str, Snippet | Command, float, float, int]]:
    """Each with its name, its targets with and without AVX-512, and its number of rounds."""
    every = "Solver(cache=False, n_jobs=1).sweep({})".format
    yield "n=24, every total", _library(every(24), every(23)), 1.8, NO_SLOWER, 9
    yield "n=28, total 304, all moves", _all_moves(28, 304, times=10), 2, 1.25, 5
    yield "n=32, total 397, all moves", _all_moves(32, 397), 1.4, 1.25, 3
    yield "n=35, total 472, all moves", _all_moves(35, 472), 1.4, 1.25, 3
    yield "`sweep --n 1-30`, two workers", Command("sweep --n 1-30 --jobs 2"), 1.4, 1.15, 3
    pool = random.Random(28).sample(range(1, 10**9), 28)
    for rule in "reach", "exact", "misere":
        work = _all_moves(pool, sum(pool) * 300 // 406, f", rule={rule!r}", times=5)
        yield f"28 arbitrary numbers, `{rule}`", work, NO_SLOWER, NO_SLOWER, 3
    yield "n=28, total 300, lengths", _all_moves(28, 300, ", length=True"), NO_SLOWER, NO_SLOWER, 3
    short = "solver.solve(40, total) for total in range({})".format
    yield (
        "short games of n=40",
        _library(short("90, 130"), short("89, 90")),
        NO_SLOWER,
        NO_SLOWER,
        3,
    )


def block_kernel(bench: Bench) -> Iterator[Row]:
    """The kernel that this processor runs, and with AVX-512 also `avx2`."""
    for kernel in ["avx512", "avx2"] if kernel_name() == "avx512" else [kernel_name()]:
        for name, work, with_avx512, without, rounds in _works():
            yield from against(
                bench,
                "1.1",
                f"{name}, `{kernel}`",
                work,
                least=with_avx512 if kernel == "avx512" else without,
                rounds=rounds,
                our_env={"PARALLEL_SOLVER_KERNEL": kernel},
            )


def wheel(bench: Bench) -> Iterator[Row]:
    """A wheel, which zig compiled, against the build of this machine's compiler."""
    if "wheel" not in bench.releases:
        return
    search = (
        "results = [Solver(cache=False, n_jobs=1, engine='search').solve(24, 180, all_moves=True)]"
    )
    sides = Side(bench.new_folder(), bench.releases["wheel"]), Side(bench.new_folder())
    for name, work, rounds in [
        *((name, work, rounds) for name, work, _, _, rounds in islice(_works(), 3)),
        ("n=24, total 180, all moves, by `search`", Snippet(search), 5),
    ]:
        yield ratio(f"{name}: wheel / native build", *on_both(sides, name, work, rounds), most=1.15)
