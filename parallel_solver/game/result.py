"""What the solver says about a question."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from itertools import compress
from typing import Any, NamedTuple, NoReturn, cast

from parallel_solver.game.pool import Pool
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Question
from parallel_solver.game.rule import RuleName
from parallel_solver.game.values import case_name, format_seconds, listed


class Outcome(StrEnum):
    """How the game ends for the player to move, when both play perfectly.

    DRAW means that the pool sums to less than the total, and UNKNOWN that a limit was hit. Each
    equals its name in lower case, so `result.outcome == "win"` works.
    """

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


def move_length(move: int, signed_plies: int) -> MoveLength:
    """From a length that is positive if the move wins, and negative if it loses."""
    return MoveLength(move, Outcome.WIN if signed_plies > 0 else Outcome.LOSS, abs(signed_plies))


@dataclass(frozen=True, slots=True)
class Result:
    """A question and its answer. It has no truth value, so compare its `outcome`.

    Attributes:
        n, pool, total, rule, used: The question. `n` is the pool's size, and `pool` its notation.
        outcome: For the player to move.
        reason: For the outcome `unknown`, the limit that was hit.
        winning_move: One move that wins, or None. With a length, it begins `best_line`.
        winning_moves: All moves that win, ascending, if `all_moves` was asked for.
        source: "rule" for a closed form, "cache", "table", or the name of the engine.
        workers, seconds: How many worker processes were used, and the time that it took.
        plies, best_line: With `length`: how many moves are left under best play, and such a game.
        move_lengths: With `length` and `all_moves`: a MoveLength for every move.
        explanation, replies: With `explain`: why the outcome holds, and a `(move, reply)` for each
            losing move that does not end the game.
    """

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
    rule: RuleName
    plies: int | None = None
    best_line: tuple[int, ...] | None = None
    move_lengths: tuple[MoveLength, ...] | None = None
    reason: str | None = None
    explanation: str | None = None
    replies: tuple[tuple[int, int], ...] | None = None

    def describe(self) -> str:
        """The text that the command `solve` prints: who wins and how, and then the length and the
        explanation if the result has them."""
        pool = Pool.parse(self.pool)
        case = case_name(pool, self.total, self.rule, self.used).capitalize()
        lines = [f"{case}: {_verdict(pool, self)} ({_origin(self)}).", *_length(self)]
        return "\n".join([*lines, "", self.explanation] if self.explanation else lines)

    def to_dict(self) -> dict[str, Any]:
        """What the command `solve --json` prints, as the json module would read it."""
        record = {name: getattr(self, name) for name in USUAL_FIELDS}
        record["outcome"] = str(self.outcome)
        record["seconds"] = round(self.seconds, 6)
        for name in "used", "winning_moves", "best_line":
            if record[name] is not None:
                record[name] = list(record[name])
        if self.move_lengths is not None:
            record["move_lengths"] = [
                {"move": move, "outcome": str(outcome), "plies": plies}
                for move, outcome, plies in self.move_lengths
            ]
        if self.explanation is not None:
            record["explanation"] = self.explanation
            record["replies"] = None if self.replies is None else list(map(list, self.replies))
        return record

    def __str__(self) -> str:
        return self.describe()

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
        has_all_moves = question.all_moves and self.reason is None
        winning_move = (self.best_line or self.wins)[0] if self.wins else None
        return Result(
            pool.size,
            total,
            question.used,
            self.outcome,
            winning_move,
            self.wins if has_all_moves else None,
            self.source,
            self.workers,
            seconds,
            pool.text,
            cast(RuleName, str(rule)),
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
    steps: Mapping[Position, "Answer | Miss"] = {}  # for a length: those that were looked up


# A result in words

_SOURCES = {"rule": "by a closed form", "cache": "from the cache", "table": "from a table"}


def _verdict(pool: Pool, result: Result) -> str:
    player = "the player to move" if result.used else "the first player"
    if result.outcome is Outcome.UNKNOWN:
        return f"unknown, because {result.reason}"
    if result.outcome is Outcome.DRAW:
        return f"a draw, because the whole pool sums to only {pool.sum}"
    if result.outcome is Outcome.LOSS:
        return f"{player} loses, whatever they pick"
    if result.winning_moves is None:
        return f"{player} wins by picking {result.winning_move}"
    only = "only " if len(result.winning_moves) == 1 else ""
    return f"{player} wins, {only}by picking {listed(result.winning_moves, 'or')}"


def _origin(result: Result) -> str:
    workers = f" on {result.workers} workers" if result.workers else ""
    source = _SOURCES.get(result.source, f"solved by {result.source}{workers}")
    if result.outcome is Outcome.UNKNOWN:
        source = "gave up"
    return f"{source} in {format_seconds(result.seconds)}"


def _length(result: Result) -> Iterator[str]:
    if result.plies is None:
        return
    line = f", for example {' '.join(map(str, result.best_line))}" if result.best_line else ""
    plies = "1 ply" if result.plies == 1 else f"{result.plies:,} plies"
    yield f"With best play it is a {result.outcome} in {plies}{line}."
    if result.move_lengths:
        width = max(len("move"), len(str(result.move_lengths[-1].move)))
        yield f"\n{'move':>{width}}  outcome  plies"
        for move, outcome, length in result.move_lengths:
            yield f"{move:>{width}}  {outcome:<7}  {length:>5}"
