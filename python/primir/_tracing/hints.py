"""Reads jaxtyping's annotations, such as `Float[Tensor, "batch seq 768"]`, without importing jaxtyping."""

import ast
import re
import types
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

_FLOATS = ("float32", "float16", "bfloat16", "float64")
_SIGNED = ("int64", "int32", "int16", "int8")
_UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
_COMPLEX = ("complex64", "complex128")
_ALL = (*_FLOATS, *_SIGNED, *_UNSIGNED, "bool", *_COMPLEX)
_FAMILIES = {
    **{name: (name,) for name in _ALL},
    "float": _FLOATS,
    "int": _SIGNED,
    "uint": _UNSIGNED,
    "integer": _SIGNED + _UNSIGNED,
    "complex": _COMPLEX,
    "inexact": _FLOATS + _COMPLEX,
    "real": _FLOATS + _SIGNED + _UNSIGNED,
    "num": _FLOATS + _SIGNED + _UNSIGNED + _COMPLEX,
    "shaped": _ALL,
}


class Axis(NamedTuple):
    size: str
    """A name, a number or an expression. Empty for any size."""
    is_variadic: bool
    may_be_one: bool


class TensorHint(NamedTuple):
    dtypes: tuple[str, ...]
    """The usual one comes first."""
    axes: tuple[Axis, ...]
    text: str


class SequenceHint(NamedTuple):
    items: "list[Hint]"
    repeats: bool


Hint: TypeAlias = TensorHint | SequenceHint | None


def _axis(word: str) -> Axis:
    if word == "...":
        return Axis("", True, False)
    match = re.fullmatch(r"([#*_?]*)(?:\w*=(?!=)([#*_?]*))?(.*)", word)
    assert match is not None
    marks = match[1] + (match[2] or "")
    return Axis("" if "_" in marks else match[3], "*" in marks, "#" in marks)


def _tensor_hint(family: str, dtypes: tuple[str, ...], sizes: str) -> TensorHint:
    return TensorHint(dtypes, tuple(map(_axis, sizes.split())), f'{family}[..., "{sizes}"]')


def _sequence_hint(items: list[Hint], repeats: bool) -> Hint:
    return SequenceHint(items, repeats) if any(items) else None


def _of_syntax(node: ast.expr, names: Mapping[str, object]) -> Hint:
    """For an annotation that is kept as text, whose names may be imported for type checkers alone."""
    if isinstance(node, ast.Name):
        return None if isinstance(value := names.get(node.id), str) else hint_of(value, names)
    if isinstance(node, ast.BinOp):
        sides = [side for side in (node.left, node.right) if ast.unparse(side) != "None"]
        return _of_syntax(sides[0], names) if len(sides) == 1 else None
    if not isinstance(node, ast.Subscript):
        return None
    head = ast.unparse(node.value).rpartition(".")[2]
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if head.lower() in _FAMILIES and len(parts) == 2 and isinstance(sizes := getattr(parts[1], "value", None), str):
        return _tensor_hint(head, _FAMILIES[head.lower()], sizes)
    if head == "Optional":
        return _of_syntax(parts[0], names)
    if head.lower() not in ("tuple", "list", "sequence"):
        return None
    repeats = head.lower() != "tuple" or ast.unparse(parts[-1]) == "..."
    return _sequence_hint([_of_syntax(part, names) for part in (parts[:1] if repeats else parts)], repeats)


def hint_of(annotation: Any, names: Mapping[str, object]) -> Hint:
    """None if it says nothing about tensors. `names` are the globals of its function."""
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        try:
            return _of_syntax(ast.parse(annotation, mode="eval").body, names)
        except SyntaxError:
            return None
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        members = [part for part in parts if part is not type(None)]
        return hint_of(members[0], names) if len(members) == 1 else None
    if getattr(origin, "__name__", "") in ("tuple", "list", "Sequence") and parts:
        repeats = origin is not tuple or parts[-1] is ...
        return _sequence_hint([hint_of(part, names) for part in (parts[:1] if repeats else parts)], repeats)
    fields = vars(annotation) if isinstance(annotation, type) else {}
    if not isinstance(fields.get("dim_str"), str):
        return None
    allowed = fields["dtypes"]
    dtypes = tuple(name for name in _ALL if not isinstance(allowed, tuple | list) or name in allowed)
    return _tensor_hint(annotation.__name__.partition("[")[0], dtypes, fields["dim_str"]) if dtypes else None


def type_text(hint: Hint) -> object:
    """What declares an input of this kind, such as `float32[batch, 768]`. None if its rank or length is open."""
    if isinstance(hint, SequenceHint):
        items = tuple(map(type_text, hint.items))
        return None if hint.repeats or None in items else items
    if hint is None or any(axis.is_variadic for axis in hint.axes):
        return None
    sizes = ("?" if axis.may_be_one or not re.fullmatch(r"\w+", axis.size) else axis.size for axis in hint.axes)
    return f"{hint.dtypes[0]}[{','.join(sizes)}]"
