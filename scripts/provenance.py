"""What a script records beside its output, so that the run can be repeated."""

import argparse
import json
import os
import platform
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

import parallel_solver


def describe_run(args: argparse.Namespace) -> dict[str, Any]:
    """The version, the arguments and the machine."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "version": parallel_solver.__version__,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "arguments": json.loads(json.dumps(vars(args), default=str)),
        "machine": {
            "processor": model[1] if model else platform.machine(),
            "cores": os.cpu_count(),
            "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
            "system": f"{platform.system()} {platform.machine()}",
            "python": platform.python_version(),
            "kernel": parallel_solver.kernel_name(),
        },
    }
