"""PyTorch's promotion of dtypes, and the checks of arguments that its functions share."""

import operator
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import Real, proves, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer

Operand: TypeAlias = Tensor | float
Dims: TypeAlias = int | Sequence[int] | None
Ints: TypeAlias = int | Sequence[int]

_KIND_RANKS = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}


class _Defaults(threading.local):
    float_type: Type = dtypes.float32


defaults = _Defaults()


def number_type(number: object) -> Type:
    if isinstance(number, bool | np.bool_):
        return dtypes.bool_
    if isinstance(number, int | np.integer):
        return dtypes.int64
    if isinstance(number, float | np.floating):
        return defaults.float_type
    raise DTypeError(f"a tensor or a real number is needed, not {type(number).__name__}")


def _on_other_path(x: object) -> object:
    if isinstance(x, Tensor):
        return x if x._number_instead is None else x._number_instead
    return 0 if isinstance(x, Real) and x.may_be_int else x


def result_type(*operands: object, is_inexact: bool = False) -> Type:
    """It must be the same on every path that leads here."""

    def of(values: Sequence[object]) -> Type:
        return inexact(_result_type(values)) if is_inexact else _result_type(values)

    dtype, others = of(operands), list(map(_on_other_path, operands))
    may_differ = any(map(operator.is_not, operands, others)) and any(isinstance(x, Tensor) for x in others)
    if may_differ and of(others) is not dtype:
        raise DTypeError(
            f"the result is {dtype.name} on one path and {of(others).name} on another, where an operand is a Python "
            "number of another kind\ngive that operand one type on all paths"
        )
    return dtype


def _result_type(operands: Sequence[object]) -> Type:
    """A tensor of rank 0 counts only if it is of a higher kind than the larger ones, and a number likewise."""
    groups: tuple[list[Type], ...] = [], [], []
    for x in operands:
        if isinstance(x, Tensor):
            groups[x._sizes() == ()].append(x.dtype)
        else:
            groups[2].append(number_type(x))
    result, *weaker = (dtypes.common_type(group) for group in groups if group)
    for dtype in weaker:
        if _KIND_RANKS[dtype.kind] > _KIND_RANKS[result.kind]:
            result = dtype
    return result


def inexact(dtype: Type) -> Type:
    return dtype if _KIND_RANKS[dtype.kind] >= 2 else defaults.float_type


def can_cast(source: Type, target: Type) -> bool:
    return _KIND_RANKS[source.kind] <= _KIND_RANKS[target.kind]


def promoted(*operands: object) -> list[Tensor]:
    dtype = result_type(*operands)
    return [as_tensor(x, dtype) for x in operands]


def floats(*operands: object) -> list[Tensor]:
    dtype = result_type(*operands, is_inexact=True)
    return [as_tensor(x, dtype) for x in operands]


def floating(x: Tensor) -> Tensor:
    return as_tensor(x, inexact(x.dtype))


def widened(x: Tensor) -> Tensor:
    """In a dtype that every reduction takes, and that loses nothing."""
    if x.dtype.is_floating_point:
        return as_tensor(x, dtypes.float32) if x.dtype.itemsize < 4 else x
    return x if x.dtype is dtypes.int32 else as_tensor(x, dtypes.int64)


def needs_float(x: Tensor) -> Tensor:
    if not x.dtype.is_floating_point:
        raise DTypeError(f"the input must be of a floating dtype, but is {x._type_text()}")
    return x


def needs_one_dtype(*tensors: Tensor | None) -> None:
    given = [x for x in tensors if x is not None]
    if any(x.dtype is not given[0].dtype for x in given):
        raise DTypeError(f"the operands must have one dtype, but are {', '.join(x._type_text() for x in given)}")


def needs_rank(x: Tensor, *ranks: int, name: str = "the input") -> None:
    if x.ndim not in ranks:
        raise ShapeError(f"{name} must have rank {' or '.join(map(str, ranks))}, but is {x._type_text()}")


def needs_shape(x: Tensor, shape: Sequence[int], name: str) -> None:
    sizes = x.shape
    if not same_shape(sizes, shape):
        message = f"{name} must have the shape {list(shape)}, but is {x._type_text()}"
        require(len(sizes) == len(shape), message)
        for own, wanted in zip(sizes, shape, strict=True):
            require(own == wanted, message)


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """False means only that it is not proved."""
    return len(a) == len(b) and all(proves(x == y) for x, y in zip(a, b, strict=True))


def position(dim: int, rank: int) -> int:
    """Counted from the front. A tensor of rank 0 takes 0 and -1."""
    dim, count = int(as_integer(dim)), rank or 1
    if not -count <= dim < count:
        raise ShapeError(f"dim must be from {-count} to {count - 1} for rank {rank}, but is {dim}")
    return dim % count


def positions(dims: Ints, rank: int) -> list[int]:
    axes = [position(dim, rank) for dim in (dims if isinstance(dims, Sequence) else (dims,))]
    if len(set(axes)) < len(axes):
        raise ShapeError(f"each dim may be named once, but they are {dims}")
    return axes


def sizes_of(given: Sequence[Any]) -> tuple[int, ...]:
    """For `f(2, 3)` and `f((2, 3))` alike."""
    if len(given) == 1 and isinstance(given[0], Sequence):
        given = given[0]
    return tuple(map(as_integer, given))


def each_axis(name: str, value: Ints, count: int) -> tuple[int, ...]:
    values = sizes_of([value])
    if len(values) not in (1, count):
        raise ShapeError(f"{name} must be one number or {count}, but is {value}")
    return values * count if len(values) == 1 else values


def copy_of(x: Tensor) -> Tensor:
    """The same elements in a tensor that shares nothing with `x`."""
    trace = current.trace
    return apply("Identity", x) if trace is None else Tensor._of_node(trace.scope, x._node_in(trace))


def converted(x: Tensor, dtype: Type | None) -> Tensor:
    """Always another tensor."""
    return copy_of(x) if dtype in (None, x.dtype) else as_tensor(x, dtype)


def assign(target: Tensor, result: Tensor) -> Tensor:
    """What makes a function one that works in place."""
    if not can_cast(result.dtype, target.dtype):
        raise DTypeError(f"a result of {result.dtype.name} cannot be stored in {target._type_text()}")
    if target._sizes() != result._sizes():
        needs_shape(result, target.shape, "a result that is stored in place")
    target[...] = result
    return target
