"""Where MindSpore treats arguments otherwise than PyTorch."""

from typing import Any, TypeVar, cast

from primir._base import dtype as dtypes
from primir._base.errors import UnsupportedError
from primir._tensors.apply import as_tensor, promote
from primir._tensors.tensor import Tensor
from primir.ops._operands import in_float_type

T = TypeVar("T")


def used(operand: T) -> T:
    """Under `Cell.to_float`, a parameter is converted before its dtype is looked at."""
    return cast(T, in_float_type(operand)) if isinstance(operand, Tensor) else operand


def alike(*operands: object) -> list[Any]:
    """The tensors among them in one dtype. Unlike in PyTorch, one of rank 0 counts like any other."""
    tensors = iter(promote(*(x for x in operands if isinstance(x, Tensor))))
    return [next(tensors) if isinstance(x, Tensor) else x for x in operands]


def as_classes(target: Tensor) -> Tensor:
    """They may be int32 too."""
    return as_tensor(target, dtypes.int64) if target.dtype is dtypes.int32 else target


def needs_no_generator(generator: object) -> None:
    if generator is not None:
        raise UnsupportedError("a generator is not supported\nthere is one stream of numbers, which set_seed seeds")
