"""Reads the checker's formulas and conditions, and bounds them over ranges of sizes."""

import ast
import functools
import itertools
import operator
from collections.abc import Callable, Mapping
from typing import TypeAlias

Tree: TypeAlias = "int | str | tuple[str, *tuple[Tree, ...]]"
"""A number, a symbol, or an operator and its arguments."""
Range: TypeAlias = tuple[int, int]
"""Both ends are included. For a condition, 0 is false and 1 is true."""

_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.GtE: ">=",
    ast.LtE: "<=",
}
_ANYTHING = -(2**256), 2**256


def syntax_of(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def _tree(node: ast.expr) -> Tree:
    match node:
        case ast.Constant(int(leaf)) | ast.Name(leaf):
            return leaf
        case ast.UnaryOp(ast.USub(), operand):
            return "-", 0, _tree(operand)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return _SIGNS[type(op)], _tree(left), _tree(right)
        case ast.BoolOp(ast.Or(), parts):
            return "or", *map(_tree, parts)
        case ast.Call(ast.Name(function), arguments):
            return function, *map(_tree, arguments)
    raise ValueError(f"{ast.unparse(node)} is no formula")


@functools.lru_cache(maxsize=4096)
def tree_of(formula: str) -> Tree:
    return _tree(syntax_of(formula))


@functools.lru_cache(maxsize=4096)
def symbols_in(formula: str) -> tuple[str, ...]:
    def walk(tree: Tree) -> list[str]:
        if isinstance(tree, tuple):
            return [symbol for argument in tree[1:] for symbol in walk(argument)]
        return [tree] if isinstance(tree, str) else []

    return tuple(dict.fromkeys(walk(tree_of(formula))))


def forget_formulas() -> None:
    """A process that checks many models would else keep megabytes of them."""
    tree_of.cache_clear()
    symbols_in.cache_clear()


def _corners(function: Callable[[int, int], int], a: Range, b: Range) -> Range:
    values = list(itertools.starmap(function, itertools.product(a, b)))
    return min(values), max(values)


def _quotient(a: Range, b: Range) -> Range:
    return _ANYTHING if b[0] <= 0 <= b[1] else _corners(operator.floordiv, a, b)


def _remainder(a: Range, b: Range) -> Range:
    if b[0] <= 0:
        return _ANYTHING
    return (a[0] % b[0], a[1] % b[0]) if b[0] == b[1] and a[0] // b[0] == a[1] // b[0] else (0, b[1] - 1)


def _broadcast(a: Range, b: Range) -> Range:
    if a == (1, 1) or not a[0] <= 1 <= a[1]:
        return b if a == (1, 1) else a
    return min(a[0], b[0]), max(a[1], b[1])


def _equal(a: Range, b: Range) -> Range:
    return int(a == b and a[0] == a[1]), int(a[0] <= b[1] and b[0] <= a[1])


_BOUNDS: dict[str, Callable[[Range, Range], Range]] = {
    "+": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "-": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "*": functools.partial(_corners, operator.mul),
    "//": _quotient,
    "%": _remainder,
    "min": functools.partial(_corners, min),
    "max": functools.partial(_corners, max),
    "or": functools.partial(_corners, max),
    "broadcast": _broadcast,
    "==": _equal,
    "!=": lambda a, b: (1 - _equal(a, b)[1], 1 - _equal(a, b)[0]),
    ">=": functools.partial(_corners, operator.ge),
    "<=": functools.partial(_corners, operator.le),
}


def bounds(formula: str, ranges: Mapping[str, Range]) -> Range:
    """A range that holds every value of `formula`. It is one number if each symbol's is, and no divisor is zero."""

    def walk(tree: Tree) -> Range:
        if isinstance(tree, tuple):
            return functools.reduce(_BOUNDS[tree[0]], map(walk, tree[1:]))
        return ranges.get(tree, _ANYTHING) if isinstance(tree, str) else (tree, tree)

    return walk(tree_of(formula))
