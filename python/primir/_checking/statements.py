"""Reads the types and conditions that a user states for a model."""

import ast
import itertools
import math
import re
from dataclasses import dataclass

from primir import _native
from primir._base.errors import UsageError
from primir._base.report import Value, encodable
from primir._show.formulas import syntax_of

_CONTAINER = re.compile(r"(sequence|map|(empty )?optional)\(.*\)")
_ANY_SIZE = ("?", "-1", "None")
_SIGNS: dict[type[ast.cmpop], str] = {ast.Eq: "==", ast.NotEq: "!=", ast.LtE: "<=", ast.GtE: ">="}
_MAX_CONDITIONS = 64


@dataclass(frozen=True)
class StatedType:
    text: str
    """As a report would spell it."""
    tensor: Value | None
    """A size or a shape of None matches any. A container has no tensor, and only its text."""


def _is_formula(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value):
            return type(value) is int
        case ast.Name():
            return True
        case ast.UnaryOp(ast.USub(), operand):
            return _is_formula(operand)
        case ast.BinOp(_, ast.FloorDiv() | ast.Mod(), ast.Constant(0)):
            return False
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() | ast.Mod(), right):
            return _is_formula(left) and _is_formula(right)
        case ast.Call(ast.Name("min" | "max" | "broadcast"), [_, _, *_] as arguments, []):
            return all(map(_is_formula, arguments))
    return False


def is_formula(text: str) -> bool:
    try:
        return _is_formula(syntax_of(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _sizes_in(text: str) -> list[str]:
    """Splits at the commas outside parentheses."""
    sizes, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            sizes.append("")
        else:
            sizes[-1] += character
    return [size.strip() for size in sizes] if text.strip() else []


def stated_type(text: object) -> StatedType:
    if isinstance(text, str) and _CONTAINER.fullmatch(text.strip()):
        return StatedType(text.strip(), None)
    parts = re.fullmatch(r"\s*(\w+)\s*\[(.*)\]\s*", text) if isinstance(text, str) else None
    if not parts or "" in (sizes := _sizes_in(parts[2])):
        raise UsageError(f"a type is a string like 'f32[batch,3,H,W]', not {text!r}")
    dtype, _ = _native.parse_type(encodable(f"{parts[1]}[]"), len, int)
    shape = None if sizes == ["..."] else tuple(None if size in _ANY_SIZE else size for size in sizes)
    tensor = Value("", dtype, shape)
    return StatedType(tensor.type, tensor)


def _relation(left: ast.expr, sign: ast.cmpop, right: ast.expr) -> str:
    if not (is_formula(ast.unparse(left)) and is_formula(ast.unparse(right))):
        raise ValueError
    if isinstance(sign, ast.Lt | ast.Gt):
        step, sign = (-1, ast.LtE()) if isinstance(sign, ast.Lt) else (1, ast.GtE())
        match right:
            case ast.Constant(int(number)):
                right = ast.Constant(number + step)
            case _:
                right = ast.BinOp(right, ast.Add() if step > 0 else ast.Sub(), ast.Constant(1))
    if type(sign) not in _SIGNS:
        raise ValueError
    return f"{ast.unparse(left)} {_SIGNS[type(sign)]} {ast.unparse(right)}"


def _conditions(node: ast.expr) -> list[str]:
    match node:
        case ast.Compare(first, signs, others):
            return list(map(_relation, [first, *others], signs, others))
        case ast.BoolOp(ast.And(), parts):
            return [condition for part in parts for condition in _conditions(part)]
        case ast.BoolOp(ast.Or(), parts):
            choices = [_conditions(part) for part in parts]
            if math.prod(map(len, choices)) <= _MAX_CONDITIONS:
                return [" or ".join(chosen) for chosen in itertools.product(*choices)]
    raise ValueError


def stated_conditions(text: object) -> list[str]:
    """In the form of a report's: `1 <= n < 8` gives `1 <= n` and `n <= 7`."""
    try:
        if isinstance(text, str):
            return _conditions(syntax_of(text.strip()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    raise UsageError(f"a requirement is a condition like 'seq <= 512' or 'H % 32 == 0', not {text!r}")
