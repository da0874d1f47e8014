"""Finds what a window of questions needs no engine for: closed forms, the cache and tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from parallel_solver.game.question import Game, Question
from parallel_solver.game.result import Result
from parallel_solver.parallel.clock import Clock
from parallel_solver.solver import Core

WINDOW = 16_384  # questions in hand at once; every total up to n=45 fits in one
LEAST_POSITIONS = 4  # of one game in a window, for its table to be considered
SECONDS_PER_LOOK_UP = 3e-5  # of a mid-game position in the cache
SECONDS_PER_SOLVE = 1.5e-4  # of a mid-game position, outside the kernel

Found = list[Result | None]
Known = dict[Question, Result]  # results that are remembered, in order to answer duplicates


def windows(questions: Iterable[Question]) -> Iterator[list[Question]]:
    """The questions a window at a time, so that memory does not grow with their number."""
    remaining = iter(questions)
    while window := list(islice(remaining, WINDOW)):
        yield window


def look_up_all(core: Core, window: list[Question], known: Known) -> Found:
    """The results that take no solving. Those read from the cache are added to `known`."""
    found = []
    for question in window:
        result = known.get(as_case(question)) if known else None
        if result is None:
            result = core.look_up(question)
            if result is not None and result.source == "cache":
                known[as_case(question)] = result
        found.append(result)
    return found


def look_up_with_tables(core: Core, window: list[Question], known: Known, clock: Clock) -> Found:
    """The same, but where many questions are about one game, build its table if that is cheaper."""
    for game, places in _mid_game(window, range(len(window))):
        core.tables.hold_if_cheaper(game, clock, None, len(places) * SECONDS_PER_LOOK_UP)
    found = look_up_all(core, window, known)
    for game, places in _mid_game(window, (i for i, result in enumerate(found) if result is None)):
        cases = {as_case(window[place]) for place in places}
        share, ahead = sum(0.5 ** len(case.used) for case in cases), len(cases) * SECONDS_PER_SOLVE
        if core.tables.hold_if_cheaper(game, clock, None, ahead, share):
            for place in places:
                found[place] = core.look_up(window[place])
        else:
            core.tables.charge(game, ahead)  # so that a later window may build it
    core.cache.flush()
    return found


def unsolved(window: list[Question], found: Found) -> Iterable[Question]:
    """The cases that were not found, each once."""
    return {as_case(q): None for q, result in zip(window, found, strict=True) if result is None}


def as_case(question: Question) -> Question:
    """Questions that differ only in the order of their used numbers are one case."""
    used = question.used
    return question._replace(used=tuple(sorted(used))) if len(used) > 1 else question


def _mid_game(window: list[Question], places: Iterable[int]) -> list[tuple[Game, list[int]]]:
    """The games with several mid-game questions, each with the places of those in the window."""
    games = defaultdict(list)
    for place in places:
        question = window[place]
        if question.used and not question.length:
            games[question.pool, question.rule, question.total].append(place)
    return [(Game(*game), at) for game, at in games.items() if len(at) >= LEAST_POSITIONS]
