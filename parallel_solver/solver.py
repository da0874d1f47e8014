"""The one path that every question takes, whether it comes from `solve`, a sweep or `play`."""

import time
from contextlib import closing
from functools import partial
from typing import NamedTuple

from parallel_solver.cache.store import Store
from parallel_solver.engines import auto
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.engine import AnyPlan, Check, Memo, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position, Verdicts
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Result
from parallel_solver.length import with_length
from parallel_solver.parallel.budget import Budget
from parallel_solver.parallel.clock import Clock
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.split import Split
from parallel_solver.settings import Settings
from parallel_solver.tables.shelf import Shelf

# A solve that takes the first of these times also saves the positions one move later, and one
# that takes the second also saves those two moves later.
SECONDS_FOR_DEPTH = (0.05, 1.0)
MOST_RECALLS = (128**2, 64**3)  # for each of those depths; a wide pool has too many positions
BULK = 100  # answers from one held table

NOT_CACHED = Answer.unknown("it is not in the cache, and solving was not asked for", "cache")


class Options(NamedTuple):
    """How to go about one question."""

    cached_only: bool = False  # give NOT_CACHED rather than solve
    read_only: bool = False  # do not even save an answer from a held table
    clock: Clock = Clock()
    display: Display | None = None
    uses: int = 1  # how many cases will use the same memory
    family_plan: AnyPlan | None = None  # a larger case's plan, whose memo solves this case too


LOOK_UP = Options(cached_only=True)
READ_ONLY = Options(cached_only=True, read_only=True)


class Core:
    """Answers validated questions. `Solver`, in api.py, is its public face."""

    def __init__(self, settings: Settings, cache: Store) -> None:
        self.settings, self.cache, self.runner = settings, cache, Runner(settings)
        self.tables = Shelf(settings, self.runner, cache.directory)

    def solve(self, question: Question, options: Options) -> Answer:
        """Answer a question, by these steps:

        closed form? -> cache or table? -> plan -> joblib task for each first move
        -> stop at the first win -> save
        """
        # Closed form?
        if answer := closed_form(question, self.settings.engine):
            return answer
        if question.length:  # a length takes several solves, each of which comes back here
            return with_length(question, partial(self.solve, options=options), options.clock)

        # Cache or table?
        position, all_moves = Position.of(question), question.all_moves
        remaining = question.remaining  # as position.remaining, which takes longer to work out
        if from_table := self.tables.read(position, remaining):
            if self.cache.enabled and not options.read_only:
                self._after_table(position, from_table)
            return Answer.of(from_table, "table")
        verdicts = self.cache.load(position)
        if position.is_answered_by(verdicts, all_moves):
            return Answer.of(verdicts, "cache")
        if options.cached_only:
            return NOT_CACHED

        # Plan. If a plan runs out of time, the next one takes the first moves that are left.
        for plan in self._plans_to_run(question, options):
            clock, started = options.clock.within(plan.time_limit), time.monotonic()
            with self.runner.split(plan, resume=plan is options.family_plan) as split:
                # A joblib task for each unsettled first move. parallel/workers.py calls joblib;
                # a case that is too small for workers runs the same tasks in this process.
                moves = split.memo.order(position, position.moves - verdicts.keys())
                tasks = {
                    move: partial(solve_first_move, position, remaining, move) for move in moves
                }
                with closing(split.run(tasks, clock, options.display)) as results:
                    for move, wins in results:
                        # Save each first move, so that an interrupted solve can skip it.
                        verdicts[move] = wins
                        self.cache.save(position, {move: wins})
                        # Stop at the first win. Leaving the loop stops all workers.
                        if wins and not all_moves:
                            break
                self._after_solving(position, split, time.monotonic() - started)
            if position.is_answered_by(verdicts, all_moves):
                return Answer.of(verdicts, plan.engine.name, split.workers)
            if options.clock.expired:
                break
        return Answer.unknown(self._out_of_time(plan), plan.engine.name, split.workers)

    def look_up(self, question: Question, options: Options = LOOK_UP) -> Result | None:
        """The result if it takes no solving, or if the solver may not solve."""
        started = time.perf_counter()
        answer = self._solve_or_give_up(question, options)
        if answer is NOT_CACHED and not self.settings.cached_only:
            return None
        return answer.to_result(question, time.perf_counter() - started)

    def result(self, question: Question, options: Options) -> Result:
        """Solve a question. One thread solves at a time; waiting does not use up the timeout."""
        if not self.runner.lock.acquire(blocking=False):
            if (known := self.look_up(question)) is not None:
                return known
            self.runner.lock.acquire()
        try:
            started = time.perf_counter()
            if question.used:
                game = question.game
                self.tables.hold_if_cheaper(
                    game,
                    options.clock,
                    options.display,
                    needed=lambda: self.look_up(question) is None,
                )
            if self.settings.timeout:
                options = options._replace(clock=options.clock.within(self.settings.timeout))
            answer = self._solve_or_give_up(question, options)
        finally:
            self.runner.lock.release()
        return answer.to_result(question, time.perf_counter() - started)

    def plans(self, question: Question, budget: Budget, uses: int = 1) -> list[AnyPlan]:
        """The plans to try in turn. Raises LimitError if no engine can take the question."""
        settings, position = self.settings, Position.of(question)
        resources = Resources(
            settings.kernel,
            budget.afford,
            question.all_moves,
            budget.held,
            uses,
            settings.block_numbers,
        )
        return auto.choose(position, settings.engine, resources, settings.timeout)

    def close(self) -> None:
        """Let go of workers, memory and files. They come back when they are needed."""
        self.runner.close()
        self.tables.close()
        self.cache.close()

    def _solve_or_give_up(self, question: Question, options: Options) -> Answer:
        try:
            return self.solve(question, READ_ONLY if self.settings.cached_only else options)
        except LimitError as limit:
            engine = self.settings.engine
            return Answer.unknown(limit, "rule" if engine == "auto" else engine)

    def _plans_to_run(self, question: Question, options: Options) -> list[AnyPlan]:
        if options.family_plan and not question.deadline:
            return [options.family_plan]
        plans = self.plans(question, self.runner.budget(), options.uses)
        if plans[-1].notice and self.tables.drop_held():  # their memory may make a better plan fit
            plans = self.plans(question, self.runner.budget(), options.uses)
        if plans[-1].notice and options.display:
            seconds = plans[-1].time_limit
            options.display.say(f"note: {plans[-1].notice}; trying search for up to {seconds:g} s")
        return plans

    def _after_table(self, position: Position, verdicts: Verdicts) -> None:
        """A held table does not outlast the solver, so save its answers. But in bulk, cheap
        positions take longer to write and read than to get from a new table."""
        game = position.game
        answers = self.tables.count_answer(game)
        if not answers:  # the table is a kept one, which does outlast the solver
            return
        if answers == BULK:  # this has turned out to be bulk work
            self.cache.drop_cheap(game)
        if answers < BULK or not position.is_cheap:
            self.cache.save(position, verdicts)

    def _after_solving(self, position: Position, split: Split, seconds: float) -> None:
        """Count the time towards the game's table. After a slow solve, also save what the memo
        knows about the next move or two."""
        if position.mask and not position.deadline:
            self.tables.charge(position.game, seconds)
        if split.plan.engine.predictable:  # leave out the time to start workers and open files
            seconds = min(seconds, split.plan.seconds)
        depth = sum(seconds >= least for least in SECONDS_FOR_DEPTH)
        if not depth or position.deadline or not self.cache.stores(position):
            return
        while depth and len(position.moves) ** (depth + 1) > MOST_RECALLS[depth - 1]:
            depth -= 1
        level = {position}
        for _ in range(depth):
            later = {at.after(move) for at in level for move in at.moves if move < at.remaining}
            for at in later | level:
                self.cache.save(at, split.memo.known(at))
            level = later

    def _out_of_time(self, plan: AnyPlan) -> str:
        seconds = self.settings.timeout or plan.time_limit
        reason = (
            f"{plan.engine.name} found no answer within {seconds:g} s, and needs a longer timeout"
        )
        return f"{reason}; {plan.notice}" if plan.notice else reason


def solve_first_move(
    position: Position, remaining: int, move: int, memo: Memo, check: Check
) -> bool:
    """One task of the split: whether a first move wins, by the memoized search of its subgame."""
    verdict = position.rule.verdict(move, remaining)
    return memo.child_loses(position, move, check) if verdict is None else verdict
