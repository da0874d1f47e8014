"""Everything that may happen to a cache, at once. mixed_use.py is the program that does it."""

import json
import os
import sys

import pytest

from tests.support import ROOT, needs_c, started

KILLS = int(os.environ.get("MIXED_USE_KILLS", "80"))
SEED = int(os.environ.get("MIXED_USE_SEED", "1"))


@pytest.mark.slow
@pytest.mark.timeout(400 + KILLS)
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@needs_c
def test_what_was_saved_survives_any_mix_of_uses(tmp_path):
    command = [sys.executable, "-m", "tests.cache.mixed_use"]
    with started(tmp_path, KILLS, SEED, command=command, cwd=ROOT) as process:
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    faults, counts = json.loads(output)
    print(counts)
    assert not faults, "\n".join([*faults[:10], errors])
    assert not errors
    assert counts["kills"] >= KILLS
    for name in "interrupts", "forks", "threads", "clears", "imports", "tables", "records":
        assert counts.get(name), f"the run had no {name}"
