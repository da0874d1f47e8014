"""Checks what a file claims about its cases.

Most claims are compared with their case's result. But a winning move or a best line may be right
without being the solver's own. So a check is a generator: it may yield a question about a later
position, and is sent the result. It returns what is wrong, or None.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any, NamedTuple

from parallel_solver.errors import InputError, LimitError
from parallel_solver.files import cells
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, make_question
from parallel_solver.game.result import MoveLength, Outcome, Result
from parallel_solver.game.values import case_name, quoted

MOST_DETOURS = 4096  # moves of a best line that are not the solver's own

ClaimCheck = Generator[Question, Result, str | None]


class Claims(NamedTuple):
    """What a row says about its answer. A field has a value for each of its columns."""

    expected: tuple[cells.Expected, ...] = ()
    winning_move: tuple[int, ...] = ()  # 0 says that there is none
    best_move: tuple[int, ...] = ()  # 0 says that no move wins
    winning_moves: tuple[tuple[int, ...], ...] = ()
    plies: tuple[int, ...] = ()
    best_line: tuple[tuple[int, ...], ...] = ()
    move_lengths: tuple[tuple[MoveLength, ...], ...] = ()
    replies: tuple[tuple[tuple[int, int], ...], ...] = ()

    @property
    def need_all_moves(self) -> bool:
        """Whether checking them takes a result with all moves."""
        return any(self.winning_moves) or bool(self.move_lengths)

    @property
    def need_length(self) -> bool:
        """Whether checking them takes a result with its length."""
        return bool(self.plies or any(self.best_move) or self.best_line or self.move_lengths)


NO_CLAIMS = Claims()


@lru_cache(maxsize=256)  # most rows of a file have the same, and then share one object
def read_claims(given: tuple[tuple[str, str], ...], second_moves: bool = False) -> Claims:
    """The claims in some cells, each with its field. Raises InputError if one cannot be read."""
    values = defaultdict[str, tuple[Any, ...]](tuple)
    for field, cell in given:
        if cells.is_empty(cell):
            continue
        if field not in _OUTCOME_READERS:
            values[field] += (_READERS[field](cell),)
        elif cells.answer_word(cell) != Outcome.UNKNOWN:
            values["expected"] += (_OUTCOME_READERS[field](cell, second_moves),)
    return Claims(**values)


def _read_move(name: str, cell: str) -> int:
    return 0 if cells.tidy(cell).lower() == "none" else cells.number(cell, name, 0)


def _read_winning_moves(cell: str) -> tuple[int, ...]:
    if cells.tidy(cell).lower() == "none":
        return ()
    return tuple(sorted(cells.numbers(cell, "each winning move")))


def _read_move_lengths(cell: str) -> tuple[MoveLength, ...]:
    """A list of (move, outcome, plies), with or without those names, as JSON or Python has it."""
    entry = re.compile(r"[(\[{][^()\[\]{}]*\w[^()\[\]{}]*[)\]}]")
    found = []
    for text in entry.findall(cell):
        bare = re.sub(r"<Outcome\.\w+:", "", cells.tidy(text))  # from the repr of an Outcome
        words = re.findall(r"\b(?:[0-9][0-9.]*|[a-z]+)\b|-", bare.lower())
        named = dict(zip(words[::2], words[1::2], strict=False))
        if len(words) == 6 and named.keys() == set(MoveLength._fields):
            words = [named[name] for name in MoveLength._fields]
        if len(words) != 3 or words[1] not in tuple(Outcome):
            raise InputError(f"{quoted(text)} in move_lengths is not a move, outcome and plies")
        move = cells.number(words[0], "each move", 1)
        found.append(MoveLength(move, Outcome(words[1]), cells.number(words[2], "plies", 0)))
    if re.search(r"\w", entry.sub("", cell).replace("MoveLength", "")):
        raise InputError(f"move_lengths must list each move, outcome and plies, not {quoted(cell)}")
    return tuple(sorted(found))


def _read_replies(cell: str) -> tuple[tuple[int, int], ...]:
    numbers = cells.numbers(re.sub(r"[\[\]()]", " ", cell), "each move of a reply")
    if len(numbers) % 2:
        raise InputError(f"replies must be pairs of moves, not {quoted(cell)}")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


_OUTCOME_READERS = {"expected": cells.expected_outcomes, "winner": cells.winner_outcomes}
_READERS: dict[str, Callable[[str], object]] = {
    "winning_move": partial(_read_move, "winning_move"),
    "best_move": partial(_read_move, "best_move"),
    "winning_moves": _read_winning_moves,
    "plies": lambda cell: cells.number(cell, "plies", 0),
    "best_line": lambda cell: cells.numbers(cell, "each move of best_line"),
    "move_lengths": _read_move_lengths,
    "replies": _read_replies,
}


class Finding(NamedTuple):
    """A case whose claims are false, or else could not be decided."""

    is_false: bool
    message: str


class _Waiting(NamedTuple):
    key: Hashable
    result: Result
    check: ClaimCheck
    question: Question


class Checker:
    """Takes each case's claims with its result, and then the results that its checks ask for."""

    def __init__(self) -> None:
        self.findings: dict[Hashable, Finding] = {}
        self._waiting: list[_Waiting] = []

    def start(self, key: Hashable, claims: Claims, result: Result) -> None:
        """Check a case whose outcome is known. Any finding goes under `key`."""
        check = _check(claims, result)
        self._advance(key, result, check, check.__next__)

    def finish(self, solve_many: Callable[[list[Question]], Iterable[Result]]) -> None:
        """Complete the checks that need further results, in rounds."""
        while waiting := self._waiting:
            self._waiting = []
            further = solve_many([entry.question for entry in waiting])
            for (key, result, check, _), later in zip(waiting, further, strict=True):
                self._advance(key, result, check, partial(_resume, check, later))

    def _advance(
        self, key: Hashable, result: Result, check: ClaimCheck, step: Callable[[], Question]
    ) -> None:
        try:
            self._waiting.append(_Waiting(key, result, check, step()))
        except StopIteration as end:
            if end.value:
                self.findings[key] = Finding(True, f"{_name(result)}: {end.value}")
        except LimitError as limit:
            self.findings[key] = Finding(False, f"{_name(result)}: not checked, because {limit}")


def _resume(check: ClaimCheck, later: Result) -> Question:
    if later.outcome is Outcome.UNKNOWN:
        raise LimitError(f"a later position is unknown: {later.reason}")
    return check.send(later)


def _name(result: Result) -> str:
    return case_name(Pool.parse(result.pool), result.total, result.rule, result.used)


def _check(claims: Claims, result: Result) -> ClaimCheck:
    if fault := next(_differences(claims, result), None):
        return fault
    for move in filter(None, claims.winning_move):
        if fault := (yield from _check_winning_move(move, result)):
            return fault
    for move in filter(None, claims.best_move):
        played = yield from _play(_question(result)._replace(length=True), move)
        if (played.outcome, played.plies) != (result.outcome, result.plies):
            return f"expected {move} to be a best move, but it is not"
    for line in claims.best_line:
        if fault := (yield from _check_line(line, result)):
            return fault
    for replies in claims.replies:
        for move, reply in replies:
            if fault := (yield from _check_reply(move, reply, result)):
                return fault
    return None


def _differences(claims: Claims, result: Result) -> Iterator[str]:
    """What is wrong with the claims that have only one right value."""
    for expected in claims.expected:
        if result.outcome not in expected:
            wanted = " or ".join(outcome for outcome in Outcome if outcome in expected)
            yield f"expected {wanted}, but it is a {result.outcome}"
    if result.winning_move and (
        0 in claims.winning_move + claims.best_move or () in claims.winning_moves
    ):
        yield f"expected no winning move, but {result.winning_move} wins"
    for moves in filter(None, claims.winning_moves):
        if moves != result.winning_moves:
            found = _spaced(result.winning_moves or ()) or "none"
            yield f"expected the winning moves {_spaced(moves)}, but found {found}"
    for plies in claims.plies:
        if plies != result.plies:
            yield f"expected {plies} plies, but the game has {result.plies}"
    for lengths in claims.move_lengths:
        for claimed, true in zip_longest(lengths, result.move_lengths or ()):
            if claimed != true:
                yield f"expected {_entry(claimed)} in move_lengths, but found {_entry(true)}"


def _check_winning_move(move: int, result: Result) -> ClaimCheck:
    if result.winning_moves is not None or result.outcome is not Outcome.WIN:
        wins = move in (result.winning_moves or ())
    elif move == result.winning_move:
        wins = True
    else:
        played = yield from _play(_question(result), move)
        wins = played.outcome is Outcome.WIN
    return None if wins else f"expected {move} to win, but it does not"


def _check_line(line: tuple[int, ...], result: Result) -> ClaimCheck:
    """A line is right if each of its moves keeps the outcome and the length of best play."""
    if len(line) != result.plies:
        return f"expected a best line of {len(line)} plies, but the game has {result.plies}"
    outcome = result.outcome  # for the player to move
    known_best = iter(result.best_line or ())  # a best line from the present position
    detours = 0
    for at, move in enumerate(line):
        if move != next(known_best, None):
            detours += 1
            if detours > MOST_DETOURS:
                raise LimitError(f"its line leaves the solver's more than {MOST_DETOURS:,} times")
            played = yield from _play(_question(result, line[:at])._replace(length=True), move)
            if (played.outcome, played.plies) != (outcome, len(line) - at):
                return f"expected {move} to be a best move at ply {at + 1}, but it is not"
            known_best = iter(played.line)
        outcome = cells.FOR_THE_OPPONENT.get(outcome, outcome)
    return None


def _check_reply(move: int, reply: int, result: Result) -> ClaimCheck:
    question = _question(result)
    if question.allows(move) and move < question.remaining:
        played = yield from _play(_question(result, (move,)), reply)
        if played.outcome is Outcome.WIN:
            return None
    return f"expected {reply} to beat {move}, but it does not"


class _Played(NamedTuple):
    """What a move leads to, for the player who makes it. An illegal move has no outcome."""

    outcome: Outcome | None
    plies: int = 1
    line: tuple[int, ...] = ()  # best play after the move


def _play(question: Question, move: int) -> Generator[Question, Result, _Played]:
    if not question.allows(move):
        return _Played(None)
    if move >= question.remaining:
        return _Played(Outcome.of(question.rule.verdict(move, question.remaining)))
    after = question._replace(used=(*question.used, move))
    if len(after.used) == after.pool.size and not after.rule.reuses:
        return _Played(Outcome.DRAW)
    later = yield after
    outcome = cells.FOR_THE_OPPONENT.get(later.outcome, later.outcome)
    return _Played(outcome, 1 + (later.plies or 0), later.best_line or ())


def _question(result: Result, moves: tuple[int, ...] = ()) -> Question:
    """The result's position, or that after some legal moves. It may have no move left."""
    opening = make_question(result.pool, result.total, (), result.rule)
    return opening._replace(used=result.used + moves)


def _spaced(moves: Iterable[int]) -> str:
    return " ".join(map(str, moves))


def _entry(entry: MoveLength | None) -> str:
    return f"a {entry.outcome} in {entry.plies} for {entry.move}" if entry else "nothing more"
