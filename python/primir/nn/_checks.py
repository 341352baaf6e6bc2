"""Checks of arguments and inputs, and default weights, that layers share."""

import math
import operator
from collections.abc import Mapping, Sequence

from primir._base.dtype import Type
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._tensors.initializer import HeUniform, Init, Uniform, initializer
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing.size import require

SPATIAL_AXES = {1: "length", 2: "height, width", 3: "depth, height, width"}


def positive(name: str, value: object) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        hint = "\ndivide with // instead of /" if isinstance(value, float) and value.is_integer() else ""
        raise DTypeError(f"{name} must be an integer, but is {value!r}{hint}")
    if (number := operator.index(value)) < 1:
        raise UsageError(f"{name} must be positive, but is {number}")
    return number


def require_divides(name: str, parts: int, whole_name: str, whole: int) -> None:
    if whole % parts:
        raise ShapeError(f"{name} must divide {whole_name}, but {parts} does not divide {whole}")


def tensor_input(x: object, name: str = "the input") -> Tensor:
    if not isinstance(x, Tensor):
        hint = "\nconvert it with Tensor(...)" if hasattr(x, "__array__") else ""
        raise DTypeError(f"{name} must be a Tensor, not {type(x).__name__}{hint}")
    return x


def require_layout(x: Tensor, layouts: Mapping[int, str], name: str = "the input") -> None:
    """`layouts` names the axes for each rank that is allowed."""
    if tensor_input(x, name).ndim not in layouts:
        allowed = " or ".join(f"[{axes}]" for axes in layouts.values())
        raise ShapeError(f"{name} must be {allowed}, but is {x._type_text()}, of rank {x.ndim}")


def require_shape(name: str, x: Tensor, axes: str, sizes: Sequence[int]) -> None:
    """For a layer made of several ops, whose own errors would speak of tensors that the user has never seen."""
    message = f"{name} must be [{axes}] = [{', '.join(map(str, sizes))}], but is {tensor_input(x, name)._type_text()}"
    require(x.ndim == len(sizes), message)
    for found, size in zip(x.shape, sizes, strict=True):
        require(found == size, message)


def parameter(name: str, init: Init, shape: Sequence[int], dtype: Type, trainable: bool = True) -> Parameter:
    return Parameter(initializer(init, shape, dtype), name, trainable)


def weight_or_default(init: Init | None) -> Init:
    return HeUniform(math.sqrt(5)) if init is None else init


def bias_or_default(init: Init | None, weight_shape: Sequence[int]) -> Init:
    return Uniform(math.prod(weight_shape[1:]) ** -0.5) if init is None else init
