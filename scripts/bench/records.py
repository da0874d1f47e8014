"""The cache's commands on a million records."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from itertools import islice

from bench.harness import Bench, Row, agree, race, ratio

RECORDS = 1_000_000


def _true_records() -> Iterator[str]:
    """Positions of the pool 1..24 in which 24 is unused and wins at once."""
    for mask in range(1 << 23):
        used = sum(bit + 1 for bit in range(23) if mask >> bit & 1)
        yield f"reach 24 {used + 24} {mask:#x}\t24;\n"


def many_records(bench: Bench) -> Iterator[Row]:
    """The memory of an import, and `info` against `export`."""
    lines = "".join(islice(_true_records(), RECORDS))
    end = f"end {RECORDS} {hashlib.sha256(lines.encode()).hexdigest()}\n"
    export = bench.folder / "records.txt"
    cache = bench.new_cache()
    export.write_text(f"parallel-solver cache export, format 1\n{lines}{end}")
    peak = bench.watched(f"cache import {export} {cache}").peak_bytes / 2**20
    yield Row("peak memory, `cache import` of 1,000,000 records, in MiB", "", peak)
    info, exported = race(
        partial(bench.command, f"cache info --json {cache}"),
        partial(bench.command, f"cache export {export} {cache}"),
        rounds=1,
    )
    agree("the number of records", json.loads(info.value)["records"], RECORDS)
    yield ratio("1,000,000 records: `cache info` / `cache export`", info, exported)
