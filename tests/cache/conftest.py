import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from subprocess import DEVNULL

import pytest

from parallel_solver.system import files
from tests.support import run, started


@pytest.fixture
def become(monkeypatch):
    """Makes this process a machine of that name, to which the cache's folder is shared."""
    monkeypatch.setattr(files, "is_on_local_disk", lambda path: False)
    return lambda name: monkeypatch.setattr(files, "host_name", lambda: name)


class Machine:
    """Mounts of one folder share its files, but neither locks nor cached pages, as machines do.
    All have the same host name, as clones do."""

    def __init__(self, mount):
        self.env = os.environ | {"PARALLEL_SOLVER_CACHE": str(mount / "cache")}

    def run(self, *arguments, **options):
        return run(*arguments, env=self.env, **options)

    def start(self, *arguments):
        return started(*arguments, env=self.env, stdout=DEVNULL)

    def start_script(self, script, *arguments, **options):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        return started(*arguments, command=command, env=self.env, **options)

    def stored(self):
        return set(self.run("cache", "export", "-").stdout.splitlines()[1:-1])


@pytest.fixture
def machines(tmp_path):
    (tmp_path / "server").mkdir()
    with ExitStack() as stack:
        mounts = [tmp_path / name for name in "abcdefgh"]
        try:
            for mount in mounts:
                mount.mkdir()
                command = ["bindfs", tmp_path / "server", mount]
                subprocess.run(command, check=True, capture_output=True)
                stack.callback(subprocess.run, ["umount", "--lazy", mount], check=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs bindfs, and the right to mount")
        yield [Machine(mount) for mount in mounts]
