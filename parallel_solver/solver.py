"""The path that every question takes. Start reading here.

known(questions)    closed form? -> table? -> cache?
compute(miss)       plan -> joblib task for each first move -> stop at the first win -> save
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from parallel_solver.analysis.length import with_length
from parallel_solver.cache.store import Store
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.engine import AnyPlan, Check, Memo
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss
from parallel_solver.parallel.clock import Clock, OutOfTimeError
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.split import Machine, Split
from parallel_solver.settings import Settings
from parallel_solver.tables.cache import TableCache

# A solve that takes the first of these times also saves the positions one move later, and one
# that takes the second also saves those two moves later.
SECONDS_FOR_DEPTH = (0.05, 1.0)
MOST_RECALLS = (128**2, 64**3)  # for each of those depths; a wide pool has too many positions
MANY_POSITIONS = 100  # so many take longer to save than to read from a new table

NOT_CACHED = Answer.unknown("it is not in the cache, and solving was not asked for", "cache")

Save = Callable[[Position, Verdicts], None]


def compute(miss: Miss, split: Split, save: Save | None, plans: Sequence[AnyPlan] = ()) -> Answer:
    """Solve a question, by the given plans or else by new ones. A limit makes it `unknown`."""
    split.start_case()
    try:
        if miss.question.length:
            return with_length(miss.question, partial(_step, miss, split, save), split.check)
        return _solve_first_moves(miss, split, save, plans)
    except LimitError as limit:
        return _refused(limit, split.machine.settings)


def _solve_first_moves(
    miss: Miss, split: Split, save: Save | None, plans: Sequence[AnyPlan] = ()
) -> Answer:
    position, all_moves = miss.position, miss.question.all_moves
    verdicts = position.ending_moves() | miss.verdicts
    save = None if position.rule.reuses else save  # with reuse, solving is as quick as reading
    if save:
        save(position, position.ending_moves())
    # If a plan runs out of time, the next one takes the first moves that are left.
    for plan in split.each_plan(position, all_moves, plans):
        started = time.monotonic()
        try:
            memo = split.open(plan)
        except OutOfTimeError:
            break
        # A joblib task for each unsettled first move. parallel/workers.py calls joblib; a case
        # that is too small for workers runs the same tasks in this process.
        moves = memo.order(position, position.moves_to_solve(verdicts, all_moves))
        with closing(split.run(partial(_first_move_wins, position), moves)) as results:
            for move, wins in results:
                # Save each first move, so that an interrupted solve can skip it.
                verdicts[move] = wins
                if save:
                    save(position, {move: wins})
                # Stop at the first win. Leaving the loop stops all workers.
                if wins and not all_moves:
                    break
        if save and not position.deadline:
            _save_later_positions(position, plan, split.memo, time.monotonic() - started, save)
        if position.is_answered_by(verdicts, all_moves):
            return Answer.of(verdicts, plan.engine.name, split.workers)
        if split.clock.expired:
            break
    return Answer.unknown(_out_of_time(plan, split.timeout), plan.engine.name, split.workers)


def _first_move_wins(position: Position, memo: Memo, check: Check, move: int) -> bool:
    """One task of the split: the memoized depth-first search of one first move's subgame."""
    return memo.child_loses(position, move, check)


class Core:
    """A solver's cache, tables and machine. `Solver`, in api.py, is its public face."""

    def __init__(self, settings: Settings, directory: Path | None) -> None:
        self.settings, self.machine = settings, Machine(settings)
        self.store = Store(directory) if directory else None
        self.tables = TableCache(self.machine, directory)

    def solve(
        self, question: Question, clock: Clock, timeout: float | None, display: Display | None
    ) -> Answer:
        """What is known, or else what is computed and saved."""
        (found,) = self.known_or_tabulated([question], clock, display)
        if isinstance(found, Answer):
            return found
        if self.settings.cached_only:
            return NOT_CACHED
        started = time.monotonic()
        try:
            with self.split(clock, timeout, display) as split:
                return compute(found, split, self.store.save if self.store else None)
        finally:
            self.tables.add_time(found.position, time.monotonic() - started)
            if self.store:
                self.store.flush()

    def known(self, questions: Sequence[Question]) -> list[Answer | Miss]:
        """For each question, its answer if that needs no solving. It never writes."""
        found = [self._by_closed_form(question) for question in questions]
        _fill_in(found, self.tables.read)
        if self.store:
            _fill_in(found, self.store.read)
        return found

    def known_or_tabulated(
        self, questions: Sequence[Question], clock: Clock, display: Display | None
    ) -> list[Answer | Miss]:
        """The same, but where a game's table is cheaper than its misses, build and read it."""
        found = self.known(questions)
        if self.settings.cached_only:
            return found
        misses = [m.position for m in found if isinstance(m, Miss) and not m.question.length]
        if misses and self.tables.build_where_cheaper(misses, clock, display):
            _fill_in(found, self.tables.read)
        if self.store:
            self._save_held_answers(self.store, questions, found)
        return found

    def split(self, clock: Clock, timeout: float | None, display: Display | None) -> Split:
        """A split during which the records that are saved keep reaching the disk."""
        flush = self.store.flush_if_due if self.store else None
        return Split(self.machine, clock, timeout, display, on_tick=flush)

    def close(self, lock_wait: float = 0) -> None:
        """Let go of workers, memory and files. They come back when they are needed."""
        self.machine.close()
        self.tables.close()
        if self.store:
            self.store.close(lock_wait)

    def _by_closed_form(self, question: Question) -> Answer | Miss:
        try:
            if answer := closed_form(question, self.settings.engine):
                return answer
            miss = Miss(question, Position.of(question))
            return self._known_length(miss) if question.length else miss
        except LimitError as limit:
            return _refused(limit, self.settings)

    def _known_length(self, miss: Miss) -> Answer | Miss:
        """A length takes several steps, each of them a question. It is known if they all are."""
        steps: dict[Question, Answer | Miss] = {}

        def look_up(step: Question) -> Answer:
            (found,) = self.known([step])
            steps[step] = found
            return NOT_CACHED if isinstance(found, Miss) else found

        answer = with_length(miss.question, look_up, Clock().check)
        return miss._replace(steps=steps) if answer is NOT_CACHED else answer

    def _save_held_answers(
        self, store: Store, questions: Sequence[Question], found: list[Answer | Miss]
    ) -> None:
        """A held table ends with its solver, so the cache gets its answers unless they are many."""
        from_tables = {
            at: answer
            for at, answer in enumerate(found)
            if isinstance(answer, Answer) and answer.source == "table"
        }
        for at, answer in from_tables.items() if len(from_tables) < MANY_POSITIONS else ():
            question = questions[at]
            if self.machine.budget.held(question.game):
                position = Position.of(question)
                store.save(position, {move: move in answer.wins for move in position.moves})


def _fill_in(found: list[Answer | Miss], read: Callable[[list[Miss]], list[Answer | Miss]]) -> None:
    """Replace the misses by what `read` gives for them. A length is never read, only its steps."""
    misses = {at: m for at, m in enumerate(found) if isinstance(m, Miss) and not m.question.length}
    if misses:
        for at, better in zip(misses, read(list(misses.values())), strict=True):
            found[at] = better


def _step(length: Miss, split: Split, save: Save | None, step: Question) -> Answer:
    """Answer one of the questions that a length is found by."""
    found = length.steps.get(step) or Miss(step, Position.of(step))
    return found if isinstance(found, Answer) else _solve_first_moves(found, split, save)


def _save_later_positions(
    position: Position, plan: AnyPlan, memo: Memo, seconds: float, save: Save
) -> None:
    """After a slow solve, also save what the memo knows about the next move or two."""
    if plan.engine.predictable:  # leave out the time to start workers and open files
        seconds = min(seconds, plan.seconds)
    depth = sum(seconds >= least for least in SECONDS_FOR_DEPTH)
    while depth and len(position.moves) ** (depth + 1) > MOST_RECALLS[depth - 1]:
        depth -= 1
    level = {position}
    for _ in range(depth):
        later = {at.after(move) for at in level for move in at.moves if move < at.remaining}
        for at in later | level:
            save(at, memo.known(at))
        level = later


def _refused(limit: LimitError, settings: Settings) -> Answer:
    return Answer.unknown(limit, "rule" if settings.engine == "auto" else settings.engine)


def _out_of_time(plan: AnyPlan, timeout: float | None) -> str:
    seconds = timeout or plan.time_limit
    reason = f"{plan.engine.name} found no answer within {seconds:g} s, and needs a longer timeout"
    return f"{reason}; {plan.notice}" if plan.notice else reason
