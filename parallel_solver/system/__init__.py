"""Every call that differs between operating systems.

Each job has a fast way for Linux and a portable way for all other systems. Setting the variable
PARALLEL_SOLVER_PORTABLE forces the portable way, which is how it is tested on Linux.
"""

import os
import sys

SWITCH = "PARALLEL_SOLVER_PORTABLE"


def use_linux_calls() -> bool:
    """Whether to take the ways that only Linux has."""
    return sys.platform == "linux" and not os.environ.get(SWITCH)
