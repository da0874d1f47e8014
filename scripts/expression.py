"""A conjecture's Python expression, which refuses the slips that would make it always true."""

import ast
import builtins
from collections.abc import Collection, Iterator
from numbers import Number
from typing import Any

from parallel_solver import InputError, Outcome, Pool

COLLECTIONS = tuple, list, set, frozenset
KINDS: dict[str, Any] = {"text": str, "a number": Number, "a list": COLLECTIONS, "a pool": Pool}


class Moves(tuple[int, ...]):
    """Winning moves, which equal any tuple, list or set of the same moves."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, COLLECTIONS) and list(self) == sorted(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class Expression:
    """Raises InputError for bad syntax, an unknown name, or a misspelt outcome.

    Attributes:
        names: The names and attributes that it uses.
    """

    def __init__(self, text: str, known_names: Collection[str]) -> None:
        try:
            tree = ast.parse(text, mode="eval")
            nodes = list(ast.walk(tree))
            _check_names(nodes, known_names)
            if isinstance(tree.body, ast.Tuple):
                raise ValueError("its parts are joined by a comma; write `and`")
            self.names = {node.id for node in nodes if isinstance(node, ast.Name)}
            self.names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
            for comparison in (node for node in nodes if isinstance(node, ast.Compare)):
                _check_outcomes(comparison)
                _make_strict(comparison)
            self._code = compile(ast.fix_missing_locations(tree), "conjecture", "eval")
        except (SyntaxError, ValueError) as error:
            raise InputError(f"cannot evaluate {text!r}: {error}") from None

    def is_true(self, values: dict[str, Any]) -> bool:
        """Raises whatever the expression raises, and TypeError for a slip."""
        value = eval(self._code, {**values, _Strict.__name__: _Strict})
        if isinstance(value, str | Iterator) or callable(value):
            raise TypeError(f"it gives {value!r}, which is neither true nor false")
        return bool(value)


class _Strict:
    """One side of == or !=."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.kind = next((kind for kind in KINDS if isinstance(value, KINDS[kind])), None)

    def __eq__(self, other: Any) -> bool:
        if self.kind and other.kind and self.kind != other.kind:
            raise TypeError(f"it compares {self.kind} with {other.kind}, which are never equal")
        return bool(self.value == other.value or other.value == self.value)


def _make_strict(comparison: ast.Compare) -> None:
    if all(isinstance(operator, ast.Eq | ast.NotEq) for operator in comparison.ops):
        strict = ast.Name(_Strict.__name__, ast.Load())
        sides = [
            ast.Call(strict, [side], []) for side in [comparison.left, *comparison.comparators]
        ]
        comparison.left = sides[0]
        comparison.comparators = list(sides[1:])


def _check_names(nodes: list[ast.AST], known_names: Collection[str]) -> None:
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    if unknown := {name.id for name in names} - {*known_names, *own, *dir(builtins)}:
        raise ValueError(f"{min(unknown)} is none of {', '.join(known_names)}")


def _check_outcomes(comparison: ast.Compare) -> None:
    """Refuse `outcome != "lose"` and `solve(n, 9) in {"lose"}`, even if no case reaches them."""
    waiting = [comparison.left, *comparison.comparators]
    if not any(map(_is_outcome, waiting)):
        return
    if any(isinstance(operator, ast.Is | ast.IsNot) for operator in comparison.ops):
        raise ValueError("compare outcomes with == or !=")
    while waiting:
        match waiting.pop():
            case ast.Constant(value) if not set(str(value).split()) <= set(Outcome):
                raise ValueError(f"{value!r} is no outcome; write 'win', 'loss' or 'draw'")
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                waiting += items
            case ast.IfExp(_, if_true, if_false):
                waiting += if_true, if_false


def _is_outcome(node: ast.expr) -> bool:
    match node:
        case ast.Name("outcome") | ast.Attribute(_, "outcome") | ast.Call(ast.Name("solve")):
            return True
        case ast.Call(ast.Name("str"), [inner]) | ast.Attribute(inner, "value"):
            return _is_outcome(inner)
    return False
