"""The bytes of a record. docs/cache.md describes the format.

key      reach 32 400 0x100          rule, pool (n for 1..n), total, mask
value    3,8;1,2,4 0c9e4f1a          winning moves; losing moves, checksum
"""

import zlib
from functools import lru_cache

from parallel_solver.cache.location import FORMAT
from parallel_solver.game.pool import MAX_NUMBERS, Pool
from parallel_solver.game.position import Deadline, Moves, Position
from parallel_solver.game.question import Rule


def key_of(position: Position) -> bytes:
    """A position's key. The pool 1..n with n used is the pool 1..n-1 with n off the total."""
    pool, rule, total, mask, deadline = position
    name = pool.text
    if mask and pool.standard:
        n = (~mask & ((1 << pool.size) - 1)).bit_length()
        total -= pool.sum - n * (n + 1) // 2
        name, mask = str(n), mask & ((1 << n) - 1)
    key = f"{rule._value_} {name} {total} {mask:#x}"
    if deadline:
        key += f" {'mover' if deadline.mover_hurries else 'opponent'} {deadline.plies}"
    return key.encode()


def position_of(key: bytes) -> Position:
    """The reverse of key_of(). Raises ValueError for a key that it would not have made."""
    rule, pool, total, mask, *limit = key.decode().split(" ")
    deadline = Deadline(int(limit[-1]), limit[0] == "mover") if limit else None
    position = Position(_pool(pool), Rule.of(rule), int(total), int(mask, 16), deadline)
    if (
        position.rule.reuses
        or position.mask >> position.pool.size
        or not 0 < position.pool.size - position.mask.bit_count() <= MAX_NUMBERS
        or min(position.spare, position.remaining) < 0
        or key_of(position) != key
    ):
        raise ValueError("not a position")
    return position


_pool = lru_cache(maxsize=128)(Pool.parse)


@lru_cache(maxsize=4096)
def format_moves(moves: Moves) -> bytes:
    """The text of a value, without its checksum."""
    return ";".join(",".join(map(str, sorted(part))) for part in moves).encode()


@lru_cache(maxsize=4096)
def parse_moves(text: bytes) -> Moves:
    """The reverse of format_moves(). Raises ValueError for anything else."""
    wins, losses = (frozenset(map(int, p.split(b",") if p else ())) for p in text.split(b";"))
    if wins & losses:
        raise ValueError("a move both wins and loses")
    return Moves(wins, losses)


def encode(key: bytes, moves: Moves) -> bytes:
    """The value to store under a key."""
    return _sealed(key, format_moves(moves))


def decode(key: bytes, value: bytes) -> Moves | None:
    """The moves in a stored value, or None if it is damaged or belongs to another key."""
    text = value.partition(b" ")[0]
    try:
        return parse_moves(text) if value == _sealed(key, text) else None
    except ValueError:
        return None


def _sealed(key: bytes, text: bytes) -> bytes:
    return b"%s %08x" % (text, zlib.crc32(b"%d\n%s\n%s" % (FORMAT, key, text)))
