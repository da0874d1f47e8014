"""The path that every question takes. Start reading here.

known(questions)    closed form? -> table? -> cache?
compute(miss)       plan -> joblib task for each first move -> stop at the first win -> save
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from weakref import WeakValueDictionary

from parallel_solver.analysis import length
from parallel_solver.cache.record_cache import LOCK_WAIT, Patience, RecordCache, Records
from parallel_solver.engines import costs, gpu
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.engine import AUTO, AnyPlan, Check, Memo
from parallel_solver.errors import DeviceError, LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.lease import Lease, out_of_time
from parallel_solver.parallel.machine import Machine
from parallel_solver.parallel.split import with_ticks
from parallel_solver.settings import Settings
from parallel_solver.tables.cache import TableCache

# A solve that takes the first of these times also saves the positions one move later, and one
# that takes the second also saves those two moves later.
SECONDS_FOR_DEPTH = (0.05, 1.0)
MOST_SAVED_MOVES = (128**2, 64**3)  # for each of those depths; a wide pool has too many
MANY_POSITIONS = 100  # so many take longer to save than to read from a new table

NOT_CACHED = Answer.unknown("it is not in the cache, and solving was not asked for", "cache")


def compute(
    miss: Miss, attempts: Sequence[Attempt], lease: Lease, cache: Records | None, call: Call
) -> Answer:
    """Solve a question, by the given attempts or else by new ones. A limit makes it `unknown`."""
    try:
        if miss.position.rule.reuses:
            return _solve_with_reuse(miss, attempts, lease, call)
        if miss.question.length:
            first_moves = partial(_solve_first_moves, lease=lease, cache=cache, call=call)
            answer = length.LengthSolver(miss, attempts, first_moves, lease, call).solve()
            if cache and answer.best_line:
                cache.save_length(miss.position, answer)
            return answer
        return _solve_first_moves(miss, attempts, lease, cache, call)
    except LimitError as limit:
        return _refused(limit, lease.machine.settings)
    except DeviceError as error:
        lease.machine.give_up_device(error)
        return compute(miss, (), lease, cache, call)


def _solve_first_moves(
    miss: Miss, attempts: Sequence[Attempt], lease: Lease, cache: Records | None, call: Call
) -> Answer:
    """Split a position by first move, solve the subgames on one shared memo, and save the verdicts.

    It skips the moves that the cache has settled, and stops at the first win unless all moves are
    wanted. If an attempt runs out of time, the next one takes the moves that are left.
    """
    position = miss.position
    all_moves = miss.question.all_moves
    verdicts = position.ending_moves() | miss.verdicts

    def tick(done: int) -> None:
        call.display.show(lease.progress(), f"{done}/{len(moves)} first moves")
        if cache:
            cache.flush_if_due()

    for attempt in _admitted(miss, attempts, lease, call):
        plan = attempt.plan
        started = time.monotonic()
        try:
            memo = lease.open(attempt, call)
        except OutOfTimeError:
            return out_of_time(attempt, call)
        # A joblib task for each unsettled first move. parallel/workers.py calls joblib; a case
        # that is too small for workers runs the same tasks in this process.
        moves = memo.order(position, position.moves_to_solve(verdicts, all_moves))
        tasks = lease.run(partial(_first_move_wins, position), moves, call)
        with closing(with_ticks(tasks, attempt.seconds, tick)) as results:
            for move, wins in results:
                # A long solve saves each first move, so that it can resume after a kill.
                verdicts[move] = wins
                if cache and attempt.seconds > costs.QUICK_SOLVE:
                    cache.save(position, {move: wins})
                # Stop at the first win. Leaving the loop stops all workers.
                if wins and not all_moves:
                    break
        if cache:
            cache.save(position, verdicts)
            for later in _later_positions(position, plan, time.monotonic() - started):
                cache.save(later, lease.known(later))
        if position.is_answered_by(verdicts, all_moves):
            return Answer.of(verdicts, plan.engine.name, lease.workers)
        if call.expired:
            break
    return out_of_time(attempt, call)._replace(workers=lease.workers)


def _first_move_wins(position: Position, memo: Memo, check: Check, move: int) -> bool:
    """One task of the split: the memoized depth-first search of one first move's subgame."""
    return memo.child_loses(position, move, check)


def _solve_with_reuse(miss: Miss, attempts: Sequence[Attempt], lease: Lease, call: Call) -> Answer:
    """One pass over the totals answers them all, so there is nothing to split or to save."""
    attempt = next(_admitted(miss, attempts, lease, call))
    try:
        wins = lease.open(attempt, call).winning_moves(miss.position, call.check)
        verdicts = dict.fromkeys(wins if miss.question.all_moves else islice(wins, 1), True)
    except OutOfTimeError:
        return out_of_time(attempt, call)
    answer = Answer.of(verdicts, attempt.plan.engine.name)
    if miss.question.length:
        return length.with_length_by_reuse(miss, answer, call.check)
    return answer


class Pipeline:
    """A solver's cache, tables and machine. `Solver`, in api.py, is its public face."""

    def __init__(self, settings: Settings, directory: Path | None) -> None:
        self.settings = settings
        self.machine = Machine(settings)
        self.cache = RecordCache(directory) if directory else None
        self.tables = TableCache(self.machine, directory)
        self.grundy_lock = threading.RLock()
        self._being_solved = WeakValueDictionary[Question, "threading.RLock"]()
        self._solves = 0  # how many have ended

    def solve(self, question: Question, call: Call) -> Answer:
        """What is known, or else what is computed and saved. `call` is for this one case."""
        solves_before = self._solves
        (found,) = self.look_up_or_build_tables([question], call)
        if isinstance(found, Answer):
            return found
        with self._one_thread_at_a_time(question, call):
            if self._solves != solves_before:  # another thread may have answered it meanwhile
                (found,) = self.known([question], call)
            return found if isinstance(found, Answer) else self._compute(found, call)

    def known(self, questions: Sequence[Question], call: Call) -> list[Answer | Miss]:
        """For each question, its answer if that needs no solving, or if none is allowed."""
        if self.settings.solves_afresh:
            return [self._closed_form_or_miss(question) for question in questions]
        found = self.stored(questions, call)
        if self.settings.cached_only:
            absent = self._not_cached(with_length=any(question.length for question in questions))
            return [absent if isinstance(entry, Miss) else entry for entry in found]
        return found

    def stored(self, questions: Sequence[Question], call: Call) -> list[Answer | Miss]:
        """What a closed form, a table or the cache gives for each question. It never writes."""
        found = [self._closed_form_or_miss(question) for question in questions]
        _fill_in(found, self.tables.read)
        if self.cache:
            wait = min(call.seconds_left, call.timeout or math.inf) / 4
            _fill_in(found, partial(self.cache.read, wait=Patience(wait, call.case_ends_at)))
        if any(question.length for question in questions):
            _fill_in(found, partial(length.look_up_steps, stored=partial(self.stored, call=call)))
        return found

    def look_up_or_build_tables(
        self, questions: Sequence[Question], call: Call
    ) -> list[Answer | Miss]:
        """What is known, or is cheaper to read from a new table. Only the rest is left to solve."""
        found = self.known(questions, call)
        _fill_in(found, partial(self.tables.build_where_cheaper, call=call))
        if self.cache and self.tables.held:
            self._save_held_answers(self.cache, questions, found)
        return found

    def close(self, lock_wait: float = 0) -> None:
        """Let go of workers, memory and files. They come back when they are needed."""
        self.machine.close()
        self.tables.close()
        if self.cache:
            self.cache.close(lock_wait)

    def _compute(self, miss: Miss, call: Call) -> Answer:
        started = time.monotonic() - call.waited
        try:
            with Lease(self.machine) as lease:
                answer = compute(miss, (), lease, self.cache, call)
        finally:
            self._solves += 1
            if self.cache:  # the call may need its time for further solves
                self.cache.flush(min(LOCK_WAIT, call.seconds_left / 10))
        self.tables.add_time(miss, time.monotonic() - call.waited - started)
        return answer

    @contextmanager
    def _one_thread_at_a_time(self, question: Question, call: Call) -> Iterator[None]:
        """Threads that ask the same question take turns, and so find it in the cache."""
        lock = threading.RLock()
        if self.cache and not self.settings.solves_afresh:
            lock = self._being_solved.setdefault(question, lock)
        with ExitStack() as stack:
            with suppress(OutOfTimeError):  # the solve then ends at once, and says why
                stack.enter_context(call.holding(lock))
            yield

    def _not_cached(self, with_length: bool) -> Answer:
        if self.cache and not self.cache.directory.is_dir():
            missing = f"the cache folder {self.cache.directory} does not exist"
            return Answer.unknown(f"{missing}, and solving was not asked for", "cache")
        if with_length:
            hint = "a table gives lengths only if it was made with them"
            return Answer.unknown(f"{NOT_CACHED.reason}; {hint}", "cache")
        return NOT_CACHED

    def _closed_form_or_miss(self, question: Question) -> Answer | Miss:
        try:
            answer = closed_form(question, self.settings.engine)
            return answer or Miss(question, Position.of(question))
        except LimitError as limit:
            return _refused(limit, self.settings)

    def _save_held_answers(
        self, cache: RecordCache, questions: Sequence[Question], found: list[Answer | Miss]
    ) -> None:
        """A held table ends with its solver. So the cache gets every length that it gave, and its
        other answers unless they are many."""
        held = [
            (question, answer)
            for question, answer in zip(questions, found, strict=True)
            if isinstance(answer, Answer)
            and answer.source == "table"
            and self.tables.held.get(question.game)
        ]
        for question, answer in held:
            if not question.length and len(held) >= MANY_POSITIONS:
                continue
            position = Position.of(question)
            if question.length:
                cache.save_length(position, answer)
            # The outcome beside a length may come from elsewhere, and list only one winning move.
            is_complete = question.all_moves or not (question.length and answer.wins)
            settled = position.moves if is_complete else answer.wins
            cache.save(position, {move: move in answer.wins for move in settled})


def _fill_in(found: list[Answer | Miss], read: Callable[[list[Miss]], list[Answer | Miss]]) -> None:
    """Replace the misses by what `read` gives for them."""
    misses = {at: miss for at, miss in enumerate(found) if isinstance(miss, Miss)}
    if misses:
        for at, better in zip(misses, read(list(misses.values())), strict=True):
            found[at] = better


def _admitted(
    miss: Miss, attempts: Sequence[Attempt], lease: Lease, call: Call, are_final: bool = False
) -> Iterator[Attempt]:
    """The attempts to make in turn, each once it may run. Raises LimitError if there are none.

    Memory may have gone elsewhere since a plan was made, and a long attempt starts the device, if
    there is one. In both cases new attempts take its place.
    """
    position = miss.position
    attempts = attempts or lease.attempts(position, miss.question.all_moves, call)
    for attempt in attempts:
        with suppress(OutOfTimeError):  # opening its memo will find that out too
            lease.wait_for_turn(attempt.seconds, call)
        at_stake = attempt.seconds_at_stake if gpu.is_in_reach(position) else 0
        has_new_device = lease.machine.start_device_for(at_stake, call)
        if (not lease.make_room(attempt.plan) or has_new_device) and not are_final:
            yield from _admitted(miss, (), lease, call, are_final=True)
            return
        if attempt is attempts[-1] and attempt.notice:
            trial = f"trying search for up to {attempt.time_limit:g} s"
            call.display.say_of_case(f"note: {attempt.notice}; {trial}")
        yield attempt


def _later_positions(position: Position, plan: AnyPlan, seconds: float) -> set[Position]:
    """The positions that are worth saving from the memo after a solve that took so long."""
    if plan.engine.predictable:  # leave out the time to start workers and open files
        seconds = min(seconds, plan.seconds)
    found: set[Position] = set()
    for depth, least_seconds in enumerate(SECONDS_FOR_DEPTH):
        too_wide = len(position.moves) ** (depth + 2) > MOST_SAVED_MOVES[depth]
        if seconds < least_seconds or too_wide or position.move_limit:
            break
        found.add(position)
        found |= {at.after(move) for at in found for move in at.moves if move < at.remaining}
    return found


def _refused(limit: LimitError, settings: Settings) -> Answer:
    return Answer.unknown(limit, "rule" if settings.engine == AUTO else settings.engine)
