"""Starting processes, and noticing that one has ended."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from parallel_solver.system import use_linux_calls

if TYPE_CHECKING:  # a small solve starts sooner without these
    from multiprocessing.connection import Connection
    from subprocess import Popen

Pipe: TypeAlias = "Connection[Any, Any]"

THREAD_EXIT_SECONDS = 0.1
INTERRUPTS = (signal.SIGINT, signal.SIGTERM)  # Ctrl-C, and a scheduler's or a service's stop


class Owner:
    """The process that made an object. A forked child has a copy of that object, and must leave
    the workers, memory and files behind it alone."""

    def __init__(self) -> None:
        self._pid = os.getpid()

    @property
    def is_this_process(self) -> bool:
        """False in a forked child."""
        return os.getpid() == self._pid


def can_fork() -> bool:
    """Forking is safe only on Linux, and only while the process has a single thread."""
    return use_linux_calls() and len(os.listdir("/proc/self/task")) == 1


@contextmanager
def interrupts_blocked(spawning: bool) -> Iterator[None]:
    """Processes that are started meanwhile get no interrupt until they call heed_interrupts()."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    if spawning:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # now, because starting it later would unblock signals
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def heed_interrupts() -> None:
    """In a worker: leave Ctrl-C to the parent, and end at SIGTERM without the parent's handler."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)


def run_to_its_end(action: Callable[[], object]) -> None:
    """Call an action that an interrupt must not cut short, and leave the signal handlers alone.

    Python runs those handlers only in the main thread, so the action runs in another. If an
    interrupt ends the wait for it, it goes on by itself.
    """
    if threading.current_thread() is not threading.main_thread():
        action()
        return
    errors: list[BaseException] = []
    running = threading.Lock()  # a join that is interrupted takes the thread for ended
    running.acquire()

    def run() -> None:
        try:
            action()
        except BaseException as error:
            errors.append(error)
        finally:
            running.release()

    thread = threading.Thread(target=run)
    try:
        thread.start()
    except RuntimeError:  # the system allows no more threads, or Python is exiting
        run()
    else:
        running.acquire()
        _wait_until_gone(thread)
    if errors:
        raise errors[0]


def _wait_until_gone(thread: threading.Thread) -> None:
    """Linux lists a thread for a moment after it is joined, and `can_fork` would count it."""
    thread.join()
    given_up = time.monotonic() + THREAD_EXIT_SECONDS
    while os.path.exists(f"/proc/self/task/{thread.native_id}") and time.monotonic() < given_up:
        time.sleep(THREAD_EXIT_SECONDS / 1000)


def start_module(name: str, environment: dict[str, str]) -> tuple["Popen[bytes]", Pipe]:
    """Run a module in a new Python, and return it with a pipe to it. Its arguments are this
    process's id, and the handle for `pipe_to_parent`. It prints nothing, and gets no Ctrl-C.

    Unlike multiprocessing, this works in a daemonic process too, such as a worker of Dask.
    """
    import multiprocessing
    import subprocess

    ours, theirs = multiprocessing.Pipe()
    handle = theirs.fileno()
    options: dict[str, Any] = {"pass_fds": [handle], "start_new_session": True}
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        options = {"startupinfo": inherited, "creationflags": subprocess.CREATE_NO_WINDOW}
    with theirs:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", name, str(os.getpid()), str(handle)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            **options,
        )
    return child, ours


def pipe_to_parent(handle: int) -> Pipe:
    """The other end of the pipe that `start_module` returns."""
    from multiprocessing import connection

    if sys.platform == "win32":
        return connection.PipeConnection(handle)
    return connection.Connection(handle)


def wait_for_exit(parent: int) -> None:
    """Return when the parent of this process has ended."""
    if sys.platform == "win32":  # there getppid() goes on naming a dead parent
        import psutil

        with suppress(psutil.Error):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
