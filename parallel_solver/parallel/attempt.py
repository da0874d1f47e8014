"""One plan at work: settles first moves, here or on workers, until the question is answered."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from typing import Protocol

from parallel_solver.engines.memo import Memo, Plan
from parallel_solver.game.position import Facts, Moves, Position
from parallel_solver.parallel.progress import DELAY, ticking

DEEP_SECONDS = 1.0  # after a solve this long, positions two moves deep are worth keeping

Learn = Callable[[Facts], None]
Verdicts = Callable[[Position, list[int], float], Generator[tuple[int, bool], None, None]]


class Display(Protocol):
    """Where progress and notices go."""

    def show(self, share: float | None, detail: str) -> None: ...

    def say(self, message: str) -> None: ...


class Case:
    """A position being solved, and all that has come of it so far."""

    __slots__ = ("all_moves", "engine", "known", "position", "reason", "seconds", "workers")

    def __init__(self, position: Position, all_moves: bool, known: Moves) -> None:
        self.position, self.all_moves, self.known = position, all_moves, known
        self.engine = "cache"  # until an engine has a go
        self.workers = 0
        self.seconds = 0.0
        self.reason: str | None = None  # the limit that was hit

    @property
    def answered(self) -> bool:
        """Whether enough is known."""
        return self.known.answers(self.position, self.all_moves)

    @property
    def finished(self) -> bool:
        """Whether it is answered or has hit a limit."""
        return self.reason is not None or self.answered


class Attempt:
    """An open memo, and the means to get verdicts out of it."""

    def __init__(self, plan: Plan, memo: Memo, workers: int, verdicts: Verdicts) -> None:
        self._plan, self._memo, self._workers, self._verdicts = plan, memo, workers, verdicts

    def settle(
        self,
        case: Case,
        until: float,
        learn: Learn | None,
        display: Display | None,
    ) -> None:
        """Add to what the case knows. `learn` is told of each subgame as it is settled."""
        position, started = case.position, time.monotonic()
        case.engine, case.workers = self._plan.engine, self._workers
        left = (1 << len(position.numbers)) - 1
        moves = self._memo.order(position.moves - case.known.wins - case.known.losses)
        found: list[tuple[int, bool]] = []

        def report() -> None:
            assert display
            settled = len(position.moves) - len(moves) + len(found)
            display.show(self._memo.progress(), f"{settled}/{len(position.moves)} first moves")

        ticker = ticking(report) if display and self._plan.seconds > DELAY / 2 else nullcontext()
        try:
            with ticker, closing(self._verdicts(position, moves, until)) as verdicts:
                for move, wins in verdicts:
                    found.append((move, wins))
                    if learn:
                        learn(self._subgame(position, left, move, wins))
                    if wins and not case.all_moves:
                        break  # closing the generator stops the other workers
        finally:
            case.known = case.known.merged(Moves.of(found))
        if learn and not position.deadline:
            depth = 2 if time.monotonic() - started >= DEEP_SECONDS else 1
            learn(self._harvest(position, left, depth))

    def _subgame(self, position: Position, left: int, move: int, wins: bool) -> Facts:
        facts = {position: Moves.of([(move, wins)])}
        if move < position.remaining and not position.deadline:
            child = position.after(move)
            replies = self._memo.known(self._memo.after(left, move), child)
            facts[child] = Moves(losses=child.moves) if wins else replies
        return facts

    def _harvest(self, position: Position, left: int, depth: int) -> Facts:
        """What the memo knows of the position, and of those up to `depth` moves below it."""
        facts: Facts = {}
        level = {position: left}
        for deeper in range(depth, -1, -1):
            facts |= {at: self._memo.known(mask, at) for at, mask in level.items()}
            level = {
                at.after(move): self._memo.after(mask, move)
                for at, mask in level.items()
                for move in (at.moves if deeper else ())
                if move < at.remaining
            }
        return facts
