"""What the solver says about a question."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from itertools import compress
from typing import NamedTuple, NoReturn

from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Question


class Outcome(StrEnum):
    """How the game ends for the player to move, when both play perfectly."""

    WIN = "win"
    LOSS = "loss"
    DRAW = "draw"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, wins: object) -> "Outcome":
        """WIN for anything true, and otherwise LOSS."""
        return cls.WIN if wins else cls.LOSS


class MoveLength(NamedTuple):
    """One move: its outcome for the player who makes it, and the game's length, itself included."""

    move: int
    outcome: Outcome
    plies: int


@dataclass(frozen=True, slots=True)
class Result:
    """A question and its answer. docs/library.md describes each field."""

    n: int
    total: int
    used: tuple[int, ...]
    outcome: Outcome
    winning_move: int | None
    winning_moves: tuple[int, ...] | None
    source: str
    workers: int
    seconds: float
    pool: str
    rule: str
    plies: int | None = None
    best_line: tuple[int, ...] | None = None
    move_lengths: tuple[MoveLength, ...] | None = None
    reason: str | None = None
    explanation: str | None = None
    replies: tuple[tuple[int, int], ...] | None = None

    def describe(self) -> str:
        """The text that the command `solve` prints."""
        from parallel_solver.game.description import describe  # it imports this module

        return describe(self)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """What a notebook shows."""
        return {"text/plain": self.describe()}

    def __bool__(self) -> NoReturn:
        raise TypeError("a Result has no truth value: compare its outcome with Outcome.WIN")


# The fields that every JSON result has. The others appear only when they are asked for.
USUAL_FIELDS = tuple(f.name for f in fields(Result) if f.name not in ("explanation", "replies"))


class Answer(NamedTuple):
    """The solver's half of a Result. `wins` is ascending, and complete if all moves were asked."""

    outcome: Outcome
    wins: tuple[int, ...] = ()
    source: str = "rule"
    workers: int = 0
    plies: int | None = None
    best_line: tuple[int, ...] | None = None
    move_lengths: tuple[MoveLength, ...] | None = None
    reason: str | None = None
    form: str | None = None  # which closed form gave it

    @classmethod
    def of(cls, verdicts: Verdicts, source: str, workers: int = 0) -> "Answer":
        """The answer that follows from enough settled moves."""
        wins = tuple(sorted(compress(verdicts, verdicts.values())))
        return cls(Outcome.WIN if wins else Outcome.LOSS, wins, source, workers)

    @classmethod
    def unknown(cls, reason: object, source: str = "rule", workers: int = 0) -> "Answer":
        """The answer when a limit was hit."""
        return cls(Outcome.UNKNOWN, (), source, workers, reason=str(reason))

    def to_result(self, question: Question, seconds: float) -> Result:
        """Join the answer with its question."""
        pool, rule, total = question.game
        listed = question.all_moves and self.reason is None
        return Result(
            pool.size,
            total,
            question.used,
            self.outcome,
            self.wins[0] if self.wins else None,
            self.wins if listed else None,
            self.source,
            self.workers,
            seconds,
            pool.text,
            str(rule),
            self.plies,
            self.best_line,
            self.move_lengths,
            self.reason,
        )


class Miss(NamedTuple):
    """A question that needs solving, and all that is known about it."""

    question: Question
    position: Position
    verdicts: Verdicts = {}  # noqa: RUF012 (it is never changed)
    steps: Mapping[Question, "Answer | Miss"] = {}  # for a length: those that were looked up
