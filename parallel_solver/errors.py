"""Everything that the package raises or warns about."""

from typing import Literal


class SolverError(Exception):
    """The base class of every error."""


class InputError(SolverError, ValueError):
    """An argument or an input file is not acceptable."""


class GameOverError(InputError):
    """The numbers that are used have ended the game already.

    `winner` is "first" for the player who picked the first of them, "second" for the other one, and
    None for a draw.
    """

    def __init__(self, message: str, winner: Literal["first", "second"] | None = None) -> None:
        super().__init__(message)
        self.winner = winner


class LimitError(SolverError):
    """A case needs more time or memory than it may have."""


class WorkerError(SolverError):
    """Workers keep dying, or a cluster cannot be reached."""


class DeviceError(SolverError):
    """The engine `gpu` has no device, or its device has failed."""


class CacheError(SolverError):
    """An operation on the whole cache, such as an import, has failed."""


class TableError(CacheError):
    """A table file is damaged, is not a table, or cannot be read or written."""


class CacheWarning(UserWarning):
    """The cache is damaged or unusable. Answers are still right."""


def missing_package(user: str, package: str) -> SolverError:
    """The error for a feature whose optional package is not installed."""
    return SolverError(
        f"{user} needs the package {package}, beside parallel-solver: run `pip install {package}` "
        f"or `pipx inject parallel-solver {package}`, or give uv the option `--with {package}`"
    )
