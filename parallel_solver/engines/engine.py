"""What an engine must provide.

An `Engine` says whether it applies to a position, makes a `Plan` that states the cost in time
and memory, and opens the plan's `Memo`. The memo solves the subgame after each first move.

Plans are pickled and sent to workers, where the memo is opened anew for every task. So all that
tasks should share must be in its `MemoBuffer`. An engine must heed a position's `move_limit`, which
`Position.ending()` does for it, or else say that it does not apply.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, Final, Generic, NamedTuple, Protocol, TypeVar

from parallel_solver.engines import costs
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import MoveLimit

AUTO: Final = "auto"  # in place of an engine's name: the solver chooses

Check = Callable[[], None]  # a memo calls it every few milliseconds; it raises to end the work

Layout = TypeVar("Layout")  # each engine has its own type for how its memo is laid out


class DeviceSpec(NamedTuple):
    """An OpenCL device that has passed its trial."""

    name: str
    memory: int  # the bytes that a pass may take
    shares_memory: bool  # whether those are the host's, as with a CPU or a built-in GPU
    seconds_per_work: float  # as `Pass.work` counts it


class Resources(NamedTuple):
    """What an engine may plan with."""

    kernel: str
    allowance: Callable[[int], int]  # given the bytes wanted, how many of them may be used
    all_moves: bool = False  # if not, the first winning move ends the work
    warm: int = 0  # bytes of memory that were written before, and so cost nothing to touch
    case_count: int = 1  # the cases that will use the memory, and share the cost of fresh pages
    block_numbers: int | None = None  # forces the size of a block, for tests and tuning
    cores: int = 1  # that a device has to beat
    device: Callable[[], DeviceSpec | None] = lambda: None  # it may have to start the device

    def fits(self, size: int) -> bool:
        """Whether that many bytes may be used."""
        return self.allowance(size) == size

    def seconds_to_touch(self, size: int) -> float:
        """One case's share of the time that the fresh pages among `size` bytes take."""
        return max(size - self.warm, 0) * costs.PER_FRESH_BYTE / self.case_count


class Place(Enum):
    """Where a plan runs."""

    SPLIT = auto()  # by first move across the workers, if the work repays starting them
    ONE_PROCESS = auto()
    DEVICE = auto()  # the device fills the memo in one pass, and the calling process reads it


class Plan(NamedTuple, Generic[Layout]):
    """One way to solve a position, and its cost. Every worker opens the same memo from it."""

    engine: "Engine[Layout]"
    position: Position
    layout: Layout  # what the engine needs to open the memo
    seconds: float  # an estimate, for one core or for the device
    size: int = 0  # bytes of memory that the processes share
    zeroed: int = 0  # how many of those bytes, from the start, must be zero at first
    place: Place = Place.SPLIT
    device_size: int = 0  # further bytes of the host's memory, which the device takes
    reusable: bool = False  # its memo can go on to another position, with all that is in it
    solves_family: bool = False  # it also solves the smaller cases of the position's family
    suits_any_limit: bool = False  # its layout holds under every move limit, for any later position

    def under(self, move_limit: MoveLimit | None) -> "Plan[Layout]":
        """The same plan, for its position under another move limit."""
        return self._replace(position=self.position._replace(move_limit=move_limit))


AnyPlan = Plan[Any]


class MemoBuffer(NamedTuple):
    """The bytes of a memo."""

    view: memoryview
    prepare: Callable[[int, int], None]  # call with (start, size) before first writing a stretch
    processes: int  # how many work on the memo
    check: Check  # for a memo that takes long to open


class Engine(Protocol[Layout]):
    """One method of solving positions."""

    name: str  # selects it as `engine=`, and is the `source` of its results
    automatic: bool  # whether `auto` may choose it
    predictable: bool  # whether a plan's seconds can be relied on, or are only a guess

    def applies(self, position: Position) -> bool:
        """Whether the engine is meant for this kind of game."""

    def plan(self, position: Position, resources: Resources) -> Plan[Layout]:
        """What solving the position would cost. Raises LimitError if it cannot be afforded."""

    def open(self, plan: Plan[Layout], memory: MemoBuffer) -> "Memo":
        """The plan's memo, over memory that other processes may be filling too."""


class Memo(ABC):
    """Solves subgames of one plan's position, and remembers what it can."""

    @abstractmethod
    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        """Solve the subgame after a move that does not end the game. True if the opponent loses."""

    def winning_moves(self, position: Position, check: Check) -> Iterator[int]:
        """The moves that win, as they are found, for a position that is not split."""
        for move in reversed(position.numbers):
            wins = position.rule.verdict(move, position.remaining)
            if self.child_loses(position, move, check) if wins is None else wins:
                yield move

    def recall(self, position: Position, move: int) -> bool | None:
        """The same as child_loses() if any process has solved it already, and otherwise None."""
        return None

    def order(self, position: Position, moves: Iterable[int]) -> list[int]:
        """First moves, in the order in which to try them."""
        return sorted(moves, reverse=True)

    def progress(self) -> float | None:
        """The share of the work that is done, if the engine can tell."""
        return None

    def __str__(self) -> str:
        """What `--verbose` should say about the method, if anything."""
        return ""

    def known(self, position: Position) -> Verdicts:
        """Every verdict for a position that needs no more work."""
        verdicts = position.ending_moves()
        for move in position.moves - verdicts.keys():
            if (wins := self.recall(position, move)) is not None:
                verdicts[move] = wins
        return verdicts
