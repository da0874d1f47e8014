"""The registry of engines. To add one, write a module as engine.py describes, and list it here."""

from typing import Any, Literal

from parallel_solver.engines.blocks import Blocks
from parallel_solver.engines.engine import AUTO, Engine
from parallel_solver.engines.gpu import Gpu
from parallel_solver.engines.reference import Reference
from parallel_solver.engines.reuse import Reuse
from parallel_solver.engines.search import Search

ENGINES: tuple[Engine[Any], ...] = (Blocks(), Search(), Reuse(), Reference(), Gpu())

ENGINE_NAMES = (AUTO, *dict.fromkeys(engine.name for engine in ENGINES))
EngineName = Literal["auto", "blocks", "search", "reference", "gpu"]  # for type checkers
