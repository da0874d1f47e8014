"""The bytes of a record. docs/development/formats.md describes it.

key      reach 32 400 0x100          rule, pool (n for 1..n), total, mask
value    3,8;1,2,4 0c9e4f1a          winning moves; losing moves, checksum

key      reach 10 12 0x0 length      the same position's length
value    1,2,9;1:3,2:-2 5b1f0c77     a best line; moves with their plies, negative if they lose
"""

import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from parallel_solver.game.pool import Pool
from parallel_solver.game.position import MAX_IN_PLAY, Position, Verdicts
from parallel_solver.game.question import Game, MoveLimit
from parallel_solver.game.result import Answer, MoveLength, Outcome, move_length
from parallel_solver.game.rule import Rule

FORMAT = 1
LENGTH = b" length"  # ends the key of a length


class Length(NamedTuple):
    """The record of a position's length."""

    line: tuple[int, ...]  # a best line
    plies: dict[int, int]  # for its first move or for all, and negative if the move loses


Record = Verdicts | Length  # what is known under one key; no verdicts stand for nothing

_CRC_START = zlib.crc32(b"%d\n" % FORMAT)


def key_of(position: Position) -> bytes:
    """A position's key.

    Once n is used, the pool 1..n is the same game as the pool 1..n-1 with the total lowered by n.
    Both get the key of the smaller pool.
    """
    (pool, rule, total), mask, move_limit = position
    name = pool.text
    if mask and pool.standard:
        n = (~mask & ((1 << pool.size) - 1)).bit_length()
        total -= pool.sum - n * (n + 1) // 2
        name = str(n)
        mask = mask & ((1 << n) - 1)
    key = f"{rule!s} {name} {total} {mask:#x}"
    if move_limit:
        key += f" {'mover' if move_limit.mover_hurries else 'opponent'} {move_limit.plies}"
    return key.encode()


def length_key_of(position: Position) -> bytes:
    """The key of a position's length."""
    return key_of(position) + LENGTH


def position_of(key: bytes) -> Position:
    """The position of either kind of key. Raises ValueError for anything that is no key."""
    rule, pool, total, mask, *limit = key.removesuffix(LENGTH).decode().split(" ")
    move_limit = MoveLimit(int(limit[-1]), limit[0] == "mover") if limit else None
    position = Position(Game(_pool(pool), Rule.of(rule), int(total)), int(mask, 16), move_limit)
    if (
        position.rule.reuses
        or position.mask >> position.pool.size
        or not 0 < position.pool.size - position.mask.bit_count() <= MAX_IN_PLAY
        or min(position.spare, position.remaining) < 0
        or key not in (key_of(position), length_key_of(position._replace(move_limit=None)))
    ):
        raise ValueError("not a position")
    return position


_pool = lru_cache(maxsize=128)(Pool.parse)


def length_record(answer: Answer) -> Length:
    """The record of an answer that has a length."""
    assert answer.best_line
    best = MoveLength(answer.best_line[0], answer.outcome, len(answer.best_line))
    plies = {
        move: plies if outcome is Outcome.WIN else -plies
        for move, outcome, plies in answer.move_lengths or [best]
    }
    return Length(answer.best_line, plies)


def length_answer(record: Length, all_moves: bool) -> Answer:
    """The reverse of length_record()."""
    line, plies = record
    moves = sorted(plies) if all_moves else line[:1]
    wins = tuple([move for move in moves if plies[move] > 0])
    lengths = tuple([move_length(move, plies[move]) for move in moves]) if all_moves else None
    return Answer(Outcome.of(wins), wins, "cache", 0, len(line), line, lengths)


def by_move(record: Record) -> Mapping[int, int]:
    """What a record says of each move that it knows."""
    return record.plies if isinstance(record, Length) else record


def join(older: Record, newer: Record) -> Record:
    """All that two records of one key say. Where they differ, the newer one counts."""
    if isinstance(newer, Length):
        return Length(newer.line, {**by_move(older), **newer.plies})
    return older if isinstance(older, Length) else older | newer


def contradict(first: Record, second: Record) -> bool:
    """Whether they say different things of one move, or have different lines."""
    if isinstance(first, Length) and isinstance(second, Length) and first.line != second.line:
        return True
    others = by_move(second)
    return any(others.get(move, said) != said for move, said in by_move(first).items())


def parse(key: bytes, text: bytes) -> Record:
    """The record in a value without its checksum. Raises ValueError for anything else."""
    return _parse_length(text) if key.endswith(LENGTH) else _parse_verdicts(text)


def encode(key: bytes, record: Record) -> bytes:
    """The value to store under a key."""
    text = _format_length(record) if isinstance(record, Length) else _format_verdicts(record)
    return text + _checksum(key, text)


def decode(key: bytes, value: bytes) -> Record | None:
    """The record in a stored value, or None if it is damaged or belongs to another key."""
    try:
        return parse(key, value[:-9]) if is_intact(key, value) else None
    except ValueError:
        return None


def checked(key: bytes, value: bytes) -> tuple[Position, Record] | None:
    """A row's position and record, or None if it is damaged."""
    record = decode(key, value)
    try:
        return None if record is None else (position_of(key), record)
    except ValueError:
        return None


def is_intact(key: bytes, value: bytes) -> bool:
    """Whether a record's checksum is right."""
    return value[-9:] == _checksum(key, value[:-9])


def joined(key: bytes, values: Sequence[bytes]) -> bytes:
    """The value that holds all that these do. If they disagree, no checksum accepts it."""
    record: Record = {}
    for value in values:
        more = decode(key, value)
        if more is None or contradict(record, more):
            return b""
        record = join(record, more)
    return encode(key, record)


def merge(cache: Any, key: bytes, record: Record, elsewhere: Sequence[bytes] = ()) -> bool:
    """Add a record to the one in a diskcache.Cache, and say whether any of it was new.

    `elsewhere` holds the key's values in other databases. Raises ValueError if the record
    contradicts one that is stored. A damaged record is replaced.
    """
    value = cache.get(key)
    stored = (value and decode(key, value)) or {}
    new = set(by_move(record))
    for known in [stored, *(decode(key, other) or {} for other in elsewhere)]:
        if contradict(known, record):
            raise ValueError("the records contradict each other")
        new -= by_move(known).keys()
    if not by_move(record).keys() <= by_move(stored).keys():
        cache.set(key, encode(key, join(stored, record)))
    return bool(new)


def _format_verdicts(verdicts: Verdicts) -> bytes:
    moves = sorted(verdicts)
    wins = ",".join([str(move) for move in moves if verdicts[move]])
    losses = ",".join([str(move) for move in moves if not verdicts[move]])
    return f"{wins};{losses}".encode()


def _parse_verdicts(text: bytes) -> Verdicts:
    wins, losses = (part.split(b",") if part else [] for part in text.split(b";"))
    verdicts = dict.fromkeys(map(int, losses), False) | dict.fromkeys(map(int, wins), True)
    if len(verdicts) < len(wins) + len(losses):
        raise ValueError("a move is listed twice")
    return verdicts


def _format_length(record: Length) -> bytes:
    line = ",".join(map(str, record.line))
    lengths = ",".join([f"{move}:{plies}" for move, plies in sorted(record.plies.items())])
    return f"{line};{lengths}".encode()


def _parse_length(text: bytes) -> Length:
    moves, lengths = text.split(b";")
    line = tuple(map(int, moves.split(b",")))
    numbers = list(map(int, lengths.replace(b":", b",").split(b",")))
    plies = dict(zip(numbers[::2], numbers[1::2], strict=True))
    if abs(plies.get(line[0], 0)) != len(line):
        raise ValueError("the line is not as long as its first move says")
    return Length(line, plies)


def _checksum(key: bytes, text: bytes) -> bytes:
    """The last nine bytes of a value: a space and eight hexadecimal digits."""
    return b" %08x" % zlib.crc32(key + b"\n" + text, _CRC_START)
