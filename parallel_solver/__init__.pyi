"""The public names."""

from .api import Solution as Solution
from .api import Solver as Solver
from .api import can_i_win as can_i_win
from .api import dask_cluster as dask_cluster
from .api import plot as plot
from .cache.admin import Cache as Cache
from .engines import ENGINE_NAMES as ENGINE_NAMES
from .engines.kernels import kernel_name as kernel_name
from .errors import CacheError as CacheError
from .errors import CacheWarning as CacheWarning
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import SolverError as SolverError
from .errors import TableError as TableError
from .errors import WorkerError as WorkerError
from .game.pool import Pool as Pool
from .game.result import MoveLength as MoveLength
from .game.result import Outcome as Outcome
from .game.result import Result as Result
from .game.rule import Rule as Rule
from .game.values import format_bytes as format_bytes
from .game.values import format_seconds as format_seconds
from .game.values import parse_whole as parse_whole
from .sweep.forecast import Forecast as Forecast
from .sweep.grid import Sweep as Sweep
from .sweep.ranges import Numbers as Numbers
from .sweep.totals import Totals as Totals
from .tables.table import Table as Table

__version__: str
