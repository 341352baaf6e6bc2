"""The largest and smallest elements, and where they are."""

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.own_gradient import is_differentiating
from primir._tensors.tensor import Tensor
from primir.ops._arithmetic import maximum, minimum
from primir.ops._operands import Axes, choice, operand
from primir.ops._reduce import _reduced
from primir.ops.primitive import Primitive

__all__ = [
    "ArgMaxWithValue",
    "ArgMinWithValue",
    "Argmax",
    "Argmin",
    "amax",
    "amin",
    "aminmax",
    "argmax",
    "argmin",
    "max",
    "min",
]


def first_extreme(side: str, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    """The 'Max' or the 'Min'. Along one axis, the first of equal extremes gets all the gradient."""
    if not (isinstance(axis, int) and x.ndim and x.dtype.is_floating_point and is_differentiating()):
        return _reduced(f"Reduce{side}", x, axis, keepdims)
    picked = apply("onnx.GatherElements", x, _position(side, x, axis, True), axis=axis)
    return picked if keepdims else apply("onnx.Squeeze", picked, (axis,))


def _extreme(
    side: str, x: Tensor, axis: Axes, keepdims: bool, initial: float | None, where: Tensor | None, shares: bool = True
) -> Tensor:
    def reduced(x: Tensor) -> Tensor:
        return _reduced(f"Reduce{side}", x, axis, keepdims) if shares else first_extreme(side, x, axis, keepdims)

    x = operand(x)
    if initial is None:
        if where is not None:
            raise UsageError("where needs an initial value, which stands for the elements that it leaves out")
        return reduced(x)
    start = as_tensor(initial, x.dtype)
    x = x if where is None else apply("Where", as_tensor(where, dtypes.bool_), x, start)
    return (maximum if side == "Max" else minimum)(reduced(x), start)


def extreme_of_method(
    side: str, x: Tensor, axis: Axes, keepdims: bool, initial: float | None, where: Tensor | None
) -> Tensor:
    """The values that `max` or `min` gives, for any axes."""
    return _extreme(side, x, axis, keepdims, initial, where, shares=False)


def _position(side: str, x: Tensor, axis: int | None, keepdims: bool, dtype: Type = dtypes.int64) -> Tensor:
    x = operand(x)
    if axis is None or x.ndim == 0:
        x, axis, keepdims = apply("Reshape", x, (x.size,)), axis or 0, False
    x = as_tensor(x, dtypes.int8) if x.dtype is dtypes.bool_ else x
    return as_tensor(apply(f"onnx.Arg{side}", x, axis=axis, keepdims=bool(keepdims)), dtype)


def _with_position(
    side: str, x: Tensor, axis: int | None, keepdims: bool, initial: float | None, where: Tensor | None
) -> tuple[Tensor, Tensor]:
    values = _extreme(side, x, axis, keepdims and axis is not None, initial, where, shares=False)
    if axis is None:
        return values, as_tensor(0)
    if initial is not None:
        start = as_tensor(initial, values.dtype)
        x = x if where is None else apply("Where", as_tensor(where, dtypes.bool_), x, start)
    return values, _position(side, x, axis, keepdims)


def amax(
    input: Tensor,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | None = None,
) -> Tensor:
    """The largest of `initial` and the elements that `where` selects."""
    return _extreme("Max", input, axis, keepdims, initial, where)


def amin(
    input: Tensor,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | None = None,
) -> Tensor:
    """The smallest of `initial` and the elements that `where` selects."""
    return _extreme("Min", input, axis, keepdims, initial, where)


def aminmax(input: Tensor, *, axis: int | None = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The smallest and the largest elements."""
    x = operand(input)
    return first_extreme("Min", x, axis, keepdims), first_extreme("Max", x, axis, keepdims)


def max(
    input: Tensor,
    axis: int | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The largest elements and their indices. Without an axis the index is always 0, as in MindSpore."""
    return _with_position("Max", input, axis, keepdims, initial, where)


def min(
    input: Tensor,
    axis: int | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The smallest elements and their indices. Without an axis the index is always 0, as in MindSpore."""
    return _with_position("Min", input, axis, keepdims, initial, where)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first largest element along `dim`, or in the flattened tensor."""
    return _position("Max", input, dim, keepdim)


def argmin(input: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first smallest element along `axis`, or in the flattened tensor."""
    return _position("Min", input, axis, keepdims, dtypes.int32)


class _Position(Primitive):
    def __init__(self, axis: int = -1, output_type: Type = dtypes.int32) -> None:
        self.axis, self.output_type = axis, choice("output_type", output_type, (dtypes.int32, dtypes.int64))


class Argmax(_Position):
    """The index of the first largest element along `axis`."""

    def __call__(self, input_x: Tensor) -> Tensor:
        return _position("Max", input_x, self.axis, False, self.output_type)


class Argmin(_Position):
    """The index of the first smallest element along `axis`."""

    def __call__(self, x: Tensor) -> Tensor:
        return _position("Min", x, self.axis, False, self.output_type)


class _WithValue(Primitive):
    def __init__(self, axis: int = 0, keep_dims: bool = False) -> None:
        self.axis, self.keep_dims = axis, keep_dims


class ArgMaxWithValue(_WithValue):
    """The indices of the largest elements along `axis`, and then those elements."""

    def __call__(self, input: Tensor) -> tuple[Tensor, Tensor]:
        return max(input, self.axis, self.keep_dims)[::-1]


class ArgMinWithValue(_WithValue):
    """The indices of the smallest elements along `axis`, and then those elements."""

    def __call__(self, input: Tensor) -> tuple[Tensor, Tensor]:
        return min(input, self.axis, self.keep_dims)[::-1]
