"""Puts the error of an op into the terms of the layer that applied it. The op still decides what is an error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from primir._base.errors import DTypeError, Error, ShapeError
from primir._tensors.tensor import Tensor
from primir._tracing.size import proves

_WEIGHTED = "x", "weight", "bias"


def _reworded(error: Error, message: str, names: Sequence[str]) -> Error:
    """It keeps the operands, from which the notes on each size are made."""
    reworded = type(error)(message)
    if (conflict := vars(error).get("_conflict")) is not None:
        operands, sizes = conflict
        vars(reworded)["_conflict"] = [(name, node) for name, (_, node) in zip(names, operands, strict=False)], sizes
    return reworded


def _layout_hint(x: Tensor, axis: int, size: int) -> str:
    if x.ndim > 2 and axis == 1 and proves(x.shape[-1] == size):
        order = (0, x.ndim - 1, *range(1, x.ndim - 1))
        return f"\nthe channels belong on axis 1: if they are last, use x.transpose{order}"
    if x.ndim > 2 and axis == -1 and proves(x.shape[1] == size):
        order = (0, *range(2, x.ndim), 1)
        return f"\nthis layer works on the last axis: if axis 1 is meant, use x.transpose{order}"
    return ""


@contextmanager
def explaining(x: Tensor, axis: int, setting: str, size: int, names: Sequence[str] = _WEIGHTED) -> Iterator[None]:
    """For an op that needs `size`, the layer's `setting`, on axis 1 or -1 of `x`. `names` are for its operands."""
    try:
        yield
    except ShapeError as error:
        if x.ndim <= max(axis, 0) or not proves(x.shape[axis] != size):
            raise
        found = f"{x.shape[axis]} channels" if axis == 1 else f"{x.shape[axis]} on its last axis"
        message = f"x has {found}, but {setting} is {size}{_layout_hint(x, axis, size)}"
        raise _reworded(error, message, names) from None


@contextmanager
def explaining_dtypes(x: Tensor, weight: Tensor) -> Iterator[None]:
    """For an op of `x`, a weight and a bias, which needs them in one dtype."""
    try:
        yield
    except DTypeError as error:
        if x.dtype is weight.dtype:
            raise
        own = weight.dtype
        message = f"x is {x.dtype.name}, but the weight is {own.name}\nconvert it with x.astype({own!r})"
        raise _reworded(error, message, _WEIGHTED) from None
