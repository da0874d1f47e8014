"""Totals that depend on the pool, such as 2n+1 or sum-40..sum. The text is parsed, never run."""

import re
from typing import NamedTuple, Self

from parallel_solver.errors import InputError
from parallel_solver.game.pool import Pool
from parallel_solver.game.values import RANGE, parse_whole, quoted
from parallel_solver.sweep.ranges import Numbers, parse_range, split_list

FORMS = (
    "write 20, 100-300:10 or all; or, with n for the pool's size and sum for its sum, "
    "a linear term such as 2n+1 or 3*sum/4, or a range of terms such as 2n..4n, 2n..4n:2 or "
    "sum-40..sum"
)
_SUMMAND = re.compile(r"([+-]?)(?:(?:([0-9]+)\*?)?(n|sum)(?://?([0-9]+))?|([0-9]+))")
_PLAIN = re.compile(RANGE)


class Term(NamedTuple):
    """A linear function of a pool's size and sum."""

    constant: int = 0
    n: int = 0
    sum: int = 0
    n_divisor: int = 1
    sum_divisor: int = 1

    def of(self, pool: Pool) -> int:
        """Its value for a pool. Each quotient is rounded down before it is added or subtracted."""
        summands = (self.n * pool.size, self.n_divisor), (self.sum * pool.sum, self.sum_divisor)
        quotients = (top // by if top >= 0 else -(-top // by) for top, by in summands)
        return self.constant + sum(quotients)


class Totals:
    """A function from a pool to its totals, as `--total` describes them.

    >>> list(Totals.parse("2n+1", "sum-2..sum,5")(Pool(10)))
    [5, 21, 53, 54, 55]
    """

    def __init__(self, fixed: list[range], terms: list[tuple[Term, Term, int]]) -> None:
        self._fixed = fixed
        self._terms = terms

    @classmethod
    def parse(cls, *texts: str) -> Self | Numbers | None:
        """Read values of `--total`, for the argument `totals` of a sweep.

        Plain numbers give a Numbers, and `all` alone gives None. Raises InputError.
        """
        parts = [part.lower() for text in texts for part in split_list(text)]
        if set(parts) <= {"all"}:
            return None
        fixed = [parse_range(part, "total", 0) for part in parts if _PLAIN.fullmatch(part)]
        terms = [_parse_terms(part) for part in parts if not _PLAIN.fullmatch(part)]
        return cls(fixed, terms) if terms else Numbers(fixed, "total")

    def __call__(self, pool: Pool) -> Numbers:
        spans = (range(a.of(pool), b.of(pool) + 1, step) for a, b, step in self._terms)
        return Numbers([*self._fixed, *map(positive, spans)], "total")


def positive(totals: range) -> range:
    """The totals of at least 1, ascending."""
    ascending = totals if totals.step > 0 else totals[::-1]
    return ascending[max(-((ascending.start - 1) // ascending.step), 0) :]


def _parse_terms(part: str) -> tuple[Term, Term, int]:
    if part == "all":
        return Term(1), Term(sum=1), 1
    span, colon, step = part.partition(":")
    first, dots, last = span.partition("..")
    if colon and not dots:
        raise _unreadable(part)
    ends = _parse_term(first, part), _parse_term(last if dots else first, part)
    return *ends, parse_whole(step if colon else "1", f"the step in {quoted(part)}", 1)


def _parse_term(text: str, part: str) -> Term:
    text = re.sub(r" *([-+*/]) *", r"\1", text.strip()[:1000])
    at = 0
    factors: dict[str, int] = {}
    while at < len(text) or not factors:
        match = _SUMMAND.match(text, at)
        if not match or (at and not match[1]):
            raise _unreadable(part)
        name = match[3] or "constant"
        # 2n-4n and 1-sum are most likely meant as ranges, which would be a silent misreading.
        if name in factors or (match[1] == "-" and list(factors) == ["constant"]):
            raise InputError(
                f"the total {quoted(part)} could be a range or a difference; write a range with "
                "two dots, as in 2n..4n, and a difference with each name once, as in -2n+100"
            )
        size = parse_whole(match[2] or match[5] or "1", f"each number in {quoted(part)}", 0)
        factors[name] = -size if match[1] == "-" else size
        if match[4]:
            factors[f"{name}_divisor"] = parse_whole(match[4], f"each divisor in {quoted(part)}", 1)
        at = match.end()
    return Term(**factors)


def _unreadable(part: str) -> InputError:
    return InputError(f"cannot read {quoted(part)} as a total; {FORMS}")
