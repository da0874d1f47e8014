"""The path of one question: rule? -> cache? -> engine -> split by first move -> store."""

import time
from contextlib import ExitStack
from functools import cache

from parallel_solver.cache.journal import journal
from parallel_solver.cache.store import Store
from parallel_solver.engines import closed_forms, reuse
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Moves, Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Outcome, Result
from parallel_solver.length import with_length
from parallel_solver.parallel.attempt import Case
from parallel_solver.parallel.progress import Bar
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.watch import OutOfTimeError, moment, watch
from parallel_solver.settings import Settings


class Core:
    """Answers validated questions. `Solver` is its public face."""

    def __init__(self, settings: Settings, store: Store | None, progress: bool) -> None:
        self.settings, self.store, self.progress = settings, store, progress
        self.runner = Runner(settings)

    def answer(self, question: Question) -> Result:
        """Answer one question. A limit gives the outcome `unknown`."""
        started = time.perf_counter()
        answer = self.shortcut(question)
        if isinstance(answer, Position):
            with ExitStack() as turn:
                answer = self._solve(question, answer, turn)
        return answer.to(question, time.perf_counter() - started)

    def shortcut(self, question: Question) -> Answer | Position:
        """The answer if it takes no cache and no engine, or else the position to solve."""
        engine, timeout = self.settings.engine, self.settings.timeout
        try:
            if question.rule.reuses:
                return reuse.solve(question, engine, watch(moment(timeout)))
            answer = closed_forms.draw(question) or (
                engine == "auto" and closed_forms.proven(question)
            )
            return answer or Position.of(question)
        except OutOfTimeError:
            reason = f"search found no answer within {timeout:g} s, and needs a longer timeout"
            return Answer(Outcome.UNKNOWN, source="search", reason=reason)
        except LimitError as limit:
            return Answer(Outcome.UNKNOWN, reason=str(limit))

    def close(self) -> None:
        """Let go of workers, memory and files. They come back when they are needed."""
        self.runner.close()
        if self.store:
            self.store.close()

    def _solve(self, question: Question, position: Position, turn: ExitStack) -> Answer:
        cases: list[Case] = []

        @cache
        def take_turn() -> float:
            """Wait for other threads' solves. The timeout runs from then."""
            turn.enter_context(self.runner.lock)
            return moment(self.settings.timeout)

        def solve(position: Position, all_moves: bool = True) -> Moves:
            case = Case(position, all_moves, self.store.load(position) if self.store else Moves())
            cases.append(case)
            if not case.answered:
                until = take_turn()
                with journal(self.store) as learn, Bar("solving") as bar:
                    self.runner.settle(case, until, learn, bar if self.progress else None)
            if case.reason:
                raise LimitError(case.reason)
            return case.known

        try:
            answer = Answer.of(solve(position, question.all_moves), "cache")
            if question.length:
                answer = with_length(answer, position, question.all_moves, solve)
        except LimitError:
            return answer_of(cases[-1])
        source = next((case.engine for case in cases if case.engine != "cache"), "cache")
        return answer._replace(source=source, workers=max(case.workers for case in cases))


def answer_of(case: Case) -> Answer:
    """What a case comes to, once the runner is through with it."""
    if case.reason:
        return Answer(Outcome.UNKNOWN, (), case.engine, case.workers, reason=case.reason)
    return Answer.of(case.known, case.engine, case.workers)
