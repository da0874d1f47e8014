"""Everything that the package raises or warns about."""


class SolverError(Exception):
    """The base class of every error."""


class InputError(SolverError, ValueError):
    """An argument or an input file is not acceptable."""


class LimitError(SolverError):
    """A case needs more time or memory than it may have."""


class WorkerError(SolverError):
    """Workers keep dying, or a cluster cannot be reached."""


class CacheError(SolverError):
    """An operation on the whole cache, such as an import, has failed."""


class TableError(CacheError):
    """A table file is damaged, is not a table, or cannot be read or written."""


class CacheWarning(UserWarning):
    """The cache is damaged or unusable. Answers are still right."""
