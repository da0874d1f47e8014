"""Uses one cache from many processes at random: python -m tests.cache.mixed_use FOLDER KILLS SEED

In each round, actors are forked from this process, and are killed or interrupted as they work.
They note in a journal what they were told. When all are gone, the journal is compared with the
cache. The seed fixes what each actor tries to do; the timing is the machine's.

Prints the faults and the counts as JSON. It stops after the first round that has a fault.
"""

import ctypes
import faulthandler
import gc
import json
import os
import select
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random

from parallel_solver import ENGINE_NAMES, Cache, Solver, SolverError, api
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.game.question import make_question
from tests.support import assert_known, known

ACTORS = 3  # at a time
KILLS_PER_ROUND = 8  # few enough that most cases are still new when a round ends
HANG_SECONDS = 20
CASES = [(n, total) for n, total in known() if 8 <= n <= 21 and total > n]
CASES = [
    case for case in CASES if not closed_form(make_question(*case))
]  # the others are not saved
FOLDER = Path(sys.argv[1])
JOURNAL = FOLDER / "journal"
EXPORTS = {FOLDER / f"export-{at}": CASES[at::100] for at in range(8)}

now = time.monotonic  # the same clock in every process
interrupts = []  # those that this process has had


def note(kind, *details):
    """One write for each line, so that lines neither mix nor wait in a buffer."""
    os.write(journal, f"\n{json.dumps([kind, now(), os.getpgrp(), *details])}".encode())


def new_solver(**options):
    return Solver(n_jobs=1, **options)


def note_result(result, all_moves, began):
    assert_known([result], all_moves)
    note("answers")
    if result.source in ENGINE_NAMES:
        note("missed", began, result.n, result.total, all_moves)
        note("saved", began, result.n, result.total, all_moves)


# What an actor does


def solve(solver, chance):
    all_moves, began = chance.random() < 0.5, now()
    note_result(solver.solve(*chance.choice(CASES), all_moves=all_moves), all_moves, began)


def sweep(solver, chance):
    (n, total), all_moves, began = chance.choice(CASES), chance.random() < 0.5, now()
    totals = [t for t in range(total, total + 6) if (n, t) in known()]
    for result in solver.sweep(n, totals, all_moves=all_moves):
        note_result(result, all_moves, began)


def read(solver, chance):
    for case in chance.sample(CASES, 10):
        began = now()
        if (result := solver.lookup(*case)) is not None:
            note_result(result, False, began)
        else:
            note("missed", began, *case, False)


def keep_table(solver, chance):
    n, total = chance.choice([case for case in CASES if case[0] <= 14])
    began = now()
    with solver.table(n, total, keep=True) as table:
        note("tables", began, str(table.path))
    note_result(solver.solve(n, total, all_moves=True), True, began)


def import_file(solver, chance):
    path, began = chance.choice(list(EXPORTS)), now()
    Cache().import_files([path])
    note("imports")
    for case in EXPORTS[path]:
        note("saved", began, *case, True)


def clear(solver, chance):
    only_tables, began = chance.random() < 0.3, now()
    note("clears", began, only_tables)
    Cache().clear(only_tables)
    note("cleared", began)


def close(solver, chance):
    solver.close()


def fork(solver, chance):
    """The child goes on beside its parent, with the parent's solver or with a new one."""
    note("forks")
    inherits, own = chance.random() < 0.5, Random(chance.random())
    spawn(lambda: work(solver if inherits else new_solver(), own, 12, PLAIN))


def thread(solver, chance):
    note("threads")
    shares, own = chance.random() < 0.5, Random(chance.random())
    job = (use, solver) if shares else (work, new_solver())
    actions = [action for action in PLAIN if not (shares and action is close)]
    threading.Thread(target=noting_faults, args=(*job, own, 6, actions)).start()


def request(solver, chance):
    """A thread that ends as soon as its one job is done, as in a web server."""
    note("short threads")
    short = threading.Thread(
        target=noting_faults, args=(chance.choice([solve, fork]), solver, chance)
    )
    short.start()
    short.join()


PLAIN = [solve] * 8 + [sweep] * 3 + [read, keep_table, import_file, close]


def use(solver, chance, steps, actions):
    for _ in range(steps):
        action = clear if chance.random() < clear_rate else chance.choice(actions)
        if action is close and threading.active_count() > 1:
            continue  # it would stop another thread's sweep, as documented
        action(solver, chance)
        time.sleep(chance.random() * 0.01)


def work(solver, chance, steps, actions):
    with solver:
        try:
            use(solver, chance, steps, actions)
        finally:
            if thread in actions:
                for other in set(threading.enumerate()) - {threading.current_thread()}:
                    if other.is_alive():
                        other.join()


def actor(chance):
    if chance.random() < 0.85:
        work(new_solver(), chance, 40, PLAIN + [fork, thread, request, request] * 2)
        return
    note("read-only mounts" if mount_read_only(Cache().directory) else "plain readers")
    with new_solver(cached_only=True) as solver:
        for _ in range(40):
            read(solver, chance)
            time.sleep(0.005)


def mount_read_only(folder):
    """Take from this process the right to write to the folder, if the system allows that."""
    libc, path = ctypes.CDLL(None), bytes(folder)
    new_user_and_mounts, bind, remount_read_only = 0x10020000, 0x1000, 0x102F
    return (
        sys.platform == "linux"
        and libc.unshare(new_user_and_mounts) == 0
        and libc.mount(path, path, None, ctypes.c_ulong(bind), None) == 0
        and libc.mount(None, path, None, ctypes.c_ulong(remount_read_only), None) == 0
    )


def noting_faults(job, *arguments):
    try:
        job(*arguments)
    except Exception as error:
        # As documented, Ctrl-C that ends a `with` block also ends the solves of other threads.
        if not (interrupts and isinstance(error, SolverError) and "interrupted" in str(error)):
            note("fault", traceback.format_exc())


def spawn(job):
    """Run the job in a forked child. One that hangs prints its stacks and ends."""
    if pid := os.fork():
        return pid
    try:
        signal.alarm(HANG_SECONDS)
        noting_faults(job)
    finally:
        os._exit(0)


# The parent


def start_actor(seed):
    """Its process group, and a pipe that ends when it and all its children are gone."""

    def job():
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        actor(Random(seed))

    ours, theirs = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    pid = spawn(job)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    os.setpgid(pid, pid)
    os.close(theirs)
    return pid, ours


def play_round(chance):
    """Start actors and stop them, until enough of them have died of a kill."""
    pipes, working, kills = {}, [], 0

    def reap(seconds):
        for pipe in select.select(list(pipes), [], [], seconds)[0]:
            pid = pipes.pop(pipe)
            os.close(pipe)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            note("gone", pid)
            if code == -signal.SIGKILL:
                note("kills")
            elif code:
                note("fault", f"an actor ended with {code}")
            if pid in working:
                working.remove(pid)

    try:
        while kills < KILLS_PER_ROUND:
            while len(working) < ACTORS:
                pid, pipe = start_actor(chance.random())
                pipes[pipe] = pid
                working.append(pid)
            time.sleep(chance.random() * 0.1)
            pid = working.pop(chance.randrange(ACTORS))
            if chance.random() < 0.25:
                note("interrupts")
                os.kill(pid, signal.SIGINT)
            else:
                kills += 1
                chance.choice([os.kill, os.killpg])(pid, signal.SIGKILL)
            reap(0)
        for pid in working:
            note("interrupts")
            os.kill(pid, signal.SIGINT)
        give_up = now() + HANG_SECONDS + 5
        while pipes and now() < give_up:
            reap(1)
        if pipes:
            note("fault", "an actor hangs")
    finally:
        for pid in pipes.values():
            os.killpg(pid, signal.SIGKILL)


def read_journal():
    entries = defaultdict(list)
    for line in JOURNAL.read_text().splitlines():
        with suppress(ValueError):  # a kill can cut a line short
            kind, *entry = json.loads(line)
            entries[kind].append(entry)
    return entries


def check_round(counts):
    """The faults of a round. Nothing else uses the cache meanwhile."""
    entries = read_journal()
    counts.update({kind: len(entries[kind]) for kind in entries})
    faults = [text for _, _, text in entries["fault"]]
    gone = {pid: at for at, _, pid in entries["gone"]}
    cleared = {began: at for at, _, began in entries["cleared"]}
    clears = [
        (began, cleared.get(began) or gone.get(group, now()), only_tables)
        for _, group, began, only_tables in entries["clears"]
    ]

    def may_be_cleared(since, until, is_table=False):
        return any(a < until and b > since and (is_table or not only) for a, b, only in clears)

    # A record that is lost may be solved again, so a miss during the round counts too.
    saved = defaultdict(list)
    for at, _, began, n, total, all_moves in entries["saved"]:
        saved[n, total].append((began, at, all_moves))
    for at, _, began, n, total, all_moves in entries["missed"]:
        for since, told, has_all_moves in saved.get((n, total), ()):
            if told < began and has_all_moves >= all_moves and not may_be_cleared(since, at):
                faults.append(f"{n, total} was saved, and {began - told:.3f} s later was missed")

    cache = Cache()
    faults += cache.verify(sample=2).problems
    faults += [f"set aside: {path}" for path in cache.info()["set_aside"]]
    for _, _, began, path in entries["tables"]:
        if not may_be_cleared(began, now(), is_table=True) and not os.path.exists(path):
            faults.append(f"the kept table {path} is lost")
    cache.clear(only_tables=True)  # they would answer for lost records
    with new_solver(cached_only=True) as solver:
        for case, times in saved.items():
            for all_moves in {a for began, _, a in times if not may_be_cleared(began, now())}:
                counts["records"] += 1
                if (result := solver.lookup(*case, all_moves=all_moves)) is not None:
                    assert_known([result], all_moves)
                else:
                    faults.append(f"{case} was saved, and is lost")
    return faults


def prepare():
    """Write the exports, and load all that an actor needs, so that it starts at once.

    Besides, Python cannot finish an import that another thread had begun before a fork.
    """
    for path, cases in EXPORTS.items():
        with new_solver() as solver, open(path, "w") as file:
            assert_known(solver.solve_many(cases, all_moves=True), all_moves=True)
            Cache().export(file)
        Cache().clear()
    for action in dict.fromkeys(PLAIN):
        work(new_solver(), Random(0), 3, [action])
    gc.freeze()


def interrupt(number, frame):
    """Spare `logging`. In any program, Ctrl-C inside its fork hook leaves its lock held."""
    if frame.f_globals.get("__name__") != "logging":
        interrupts.append(number)
        raise KeyboardInterrupt


def wait_longer_for_locks():
    """Half a second can pass on a busy machine, and records then stay unsaved, as documented."""
    api.LOCK_WAIT = HANG_SECONDS  # on closing after Ctrl-C
    flush = RecordCache.flush
    RecordCache.flush = lambda cache, lock_wait=1: flush(cache, HANG_SECONDS if lock_wait else 0)


def report_unraisable(event):
    """Python drops an interrupt that comes inside a finalizer or a fork's hook."""
    if event.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(event)


if __name__ == "__main__":
    journal = os.open(JOURNAL, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    warnings.simplefilter("always", Warning)
    warnings.filterwarnings("ignore", category=ResourceWarning)  # an interrupt can leave a file
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    warnings.showwarning = lambda message, *_: note("fault", f"warning: {message}")
    sys.unraisablehook = report_unraisable
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.signal(signal.SIGINT, interrupt)
    wait_longer_for_locks()
    clear_rate, counts, faults = 0, Counter(), []
    prepare()
    while counts["kills"] < int(sys.argv[2]) and not faults:
        Cache().clear()
        os.ftruncate(journal, 0)
        clear_rate = (0, 0.02, 0, 0.1)[counts["rounds"] % 4]
        play_round(Random(f"{sys.argv[3]} {counts['rounds']}"))
        try:
            faults = check_round(counts)
        except Exception:
            faults = [traceback.format_exc()]
        counts["rounds"] += 1
    print(json.dumps([faults, counts]))
