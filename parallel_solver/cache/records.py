"""The bytes of a record. docs/development/formats.md describes it.

key      reach 32 400 0x100          rule, pool (n for 1..n), total, mask
value    3,8;1,2,4 0c9e4f1a          winning moves; losing moves, checksum
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from parallel_solver.game.pool import Pool
from parallel_solver.game.position import MAX_IN_PLAY, Position, Verdicts
from parallel_solver.game.question import Game, MoveLimit
from parallel_solver.game.rule import Rule

FORMAT = 1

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


def position_of(key: bytes) -> Position:
    """The reverse of key_of(). Raises ValueError for a key that it would not have made."""
    rule, pool, total, mask, *limit = key.decode().split(" ")
    move_limit = MoveLimit(int(limit[-1]), limit[0] == "mover") if limit else None
    position = Position(Game(_pool(pool), Rule.of(rule), int(total)), int(mask, 16), move_limit)
    if (
        position.rule.reuses
        or position.mask >> position.pool.size
        or not 0 < position.pool.size - position.mask.bit_count() <= MAX_IN_PLAY
        or min(position.spare, position.remaining) < 0
        or key_of(position) != key
    ):
        raise ValueError("not a position")
    return position


_pool = lru_cache(maxsize=128)(Pool.parse)


def format_verdicts(verdicts: Verdicts) -> bytes:
    """The text of a value, without its checksum."""
    moves = sorted(verdicts)
    wins = ",".join([str(move) for move in moves if verdicts[move]])
    losses = ",".join([str(move) for move in moves if not verdicts[move]])
    return f"{wins};{losses}".encode()


def parse_verdicts(text: bytes) -> Verdicts:
    """The reverse of format_verdicts(). Raises ValueError for anything else."""
    wins, losses = (part.split(b",") if part else [] for part in text.split(b";"))
    verdicts = dict.fromkeys(map(int, losses), False) | dict.fromkeys(map(int, wins), True)
    if len(verdicts) < len(wins) + len(losses):
        raise ValueError("a move is listed twice")
    return verdicts


def encode(key: bytes, verdicts: Verdicts) -> bytes:
    """The value to store under a key."""
    text = format_verdicts(verdicts)
    return text + _checksum(key, text)


def decode(key: bytes, value: bytes) -> Verdicts | None:
    """The verdicts in a stored value, or None if it is damaged or belongs to another key."""
    try:
        return parse_verdicts(value[:-9]) if is_intact(key, value) else None
    except ValueError:
        return None


def checked(key: bytes, value: bytes) -> tuple[Position, Verdicts] | None:
    """A row's position and verdicts, or None if it is damaged."""
    verdicts = decode(key, value)
    try:
        return None if verdicts is None else (position_of(key), verdicts)
    except ValueError:
        return None


def is_intact(key: bytes, value: bytes) -> bool:
    """Whether a record's checksum is right."""
    return value[-9:] == _checksum(key, value[:-9])


def joined(key: bytes, values: Sequence[bytes]) -> bytes:
    """The value that holds all that these do. If they disagree, no checksum accepts it."""
    verdicts: Verdicts = {}
    for value in values:
        more = decode(key, value)
        if more is None or contradict(verdicts, more):
            return b""
        verdicts |= more
    return encode(key, verdicts)


def contradict(first: Verdicts, second: Verdicts) -> bool:
    """Whether a move wins in one and loses in the other."""
    return any(second.get(move, wins) != wins for move, wins in first.items())


def merge(cache: Any, key: bytes, verdicts: Verdicts, elsewhere: Sequence[bytes] = ()) -> bool:
    """Add verdicts to a record in a diskcache.Cache, and say whether any of them was new.

    `elsewhere` holds the key's values in other databases. Raises ValueError if a verdict
    contradicts one that is stored. A damaged record is replaced.
    """
    value = cache.get(key)
    stored = (value and decode(key, value)) or {}
    new = verdicts.keys() - stored.keys()
    for known in [stored, *(decode(key, other) or {} for other in elsewhere)]:
        if contradict(known, verdicts):
            raise ValueError("a move both wins and loses")
        new -= known.keys()
    if not verdicts.keys() <= stored.keys():
        cache.set(key, encode(key, stored | verdicts))
    return bool(new)


def _checksum(key: bytes, text: bytes) -> bytes:
    """The last nine bytes of a value: a space and eight hexadecimal digits."""
    return b" %08x" % zlib.crc32(key + b"\n" + text, _CRC_START)
