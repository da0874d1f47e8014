"""What the solver is held against: the published approaches, and the speed of memory."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class Baselines:
    """Compiles the C ones into `folder`."""

    def __init__(self, folder: Path) -> None:
        self._flat = _compiled("flat", folder).can_i_win
        self.move_block = _compiled("move", folder, "-march=native").move_block
        self._grundy = _compiled("grundy", folder, "-march=native").grundy

    def flat_c(self, n: int, total: int) -> bool:
        """A scalar search in C, with a byte array of 2^n as its memo."""
        answer: int = self._flat(n, total)
        if answer < 0:
            raise MemoryError
        return bool(answer)

    def plain_grundy(self, n: int, total: int) -> NDArray[np.uint8]:
        """Grundy values in plain C, compiled for this processor. The index is as the solver's."""
        values = np.empty(1 << n, np.uint8)
        self._grundy(n, total, ctypes.c_void_p(values.ctypes.data))
        return values[::-1]

    @staticmethod
    def classic_python(n: int, total: int) -> bool:
        """The recursion in Python, with a dict as its memo."""
        memo: dict[int, bool] = {}

        def wins(used: int, remaining: int) -> bool:
            if used not in memo:
                memo[used] = False
                for number in range(n, 0, -1):
                    bit = 1 << number
                    if not used & bit and (
                        number >= remaining or not wins(used | bit, remaining - number)
                    ):
                        memo[used] = True
                        break
            return memo[used]

        return n * (n + 1) // 2 >= total and wins(0, total)


def _compiled(name: str, folder: Path, *options: str) -> ctypes.CDLL:
    source = Path(__file__).with_name(f"{name}.c")
    library = folder / f"{name}.so"
    compiler = os.environ.get("CC", "cc")
    subprocess.run(
        [compiler, "-O3", "-shared", "-fPIC", *options, source, "-o", library], check=True
    )
    return ctypes.CDLL(str(library))
