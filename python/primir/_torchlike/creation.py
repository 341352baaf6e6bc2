"""New tensors: filled, evenly spaced and random ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import ShapeError, UnsupportedError, UsageError
from primir._tensors import apply as applying
from primir._tensors.apply import apply
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import add, div, mul, pow
from primir._torchlike.comparison import lt
from primir._torchlike.operands import (
    Operand,
    converted,
    defaults,
    needs_float,
    needs_rank,
    number_type,
    result_type,
    sizes_of,
)
from primir._tracing import trees
from primir._tracing.size import any_of, maximum, proves, require
from primir.ops import _names as ops
from primir.ops._creation import evenly_spaced

__all__ = [
    "arange", "as_tensor", "bernoulli", "empty", "empty_like", "eye", "full", "full_like", "linspace", "logspace",
    "multinomial", "normal", "ones", "ones_like", "rand", "rand_like", "randint", "randint_like", "randn",
    "randn_like", "randperm", "scalar_tensor", "tensor", "zeros", "zeros_like",
]  # fmt: skip


def tensor(data: Any, *, dtype: Type | None = None) -> Tensor:
    if isinstance(data, Tensor):
        return apply("StopGradient", converted(data, dtype))
    data = list(data) if isinstance(data, range) else data
    if dtype is None:
        kinds = [
            dtypes.pytype_to_dtype(x.dtype) if isinstance(x, Tensor | np.ndarray | np.generic) else number_type(x)
            for x in trees.leaves(data)
        ]
        dtype = dtypes.common_type(kinds) if kinds else defaults.float_type
    return Tensor(data, dtype)


def as_tensor(data: Any, dtype: Type | None = None) -> Tensor:
    return applying.as_tensor(data, dtype) if isinstance(data, Tensor) else tensor(data, dtype=dtype)


def scalar_tensor(value: Operand, *, dtype: Type | None = None) -> Tensor:
    return tensor(value, dtype=dtype or defaults.float_type)


def full(size: Sequence[int], fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    return ops.fill(dtype or result_type(fill_value), sizes_of([size]), fill_value)


def zeros(*sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return full(sizes_of(sizes) if size is None else size, 0.0, dtype=dtype)


def ones(*sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return full(sizes_of(sizes) if size is None else size, 1.0, dtype=dtype)


def full_like(input: Tensor, fill_value: Operand, *, dtype: Type | None = None) -> Tensor:
    return full(input.shape, fill_value, dtype=dtype or input.dtype)


def zeros_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    return full_like(input, 0, dtype=dtype)


def ones_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    return full_like(input, 1, dtype=dtype)


empty, empty_like = zeros, zeros_like


def arange(
    start: Operand | None = None, end: Operand | None = None, step: Operand = 1, *, dtype: Type | None = None
) -> Tensor:
    given: tuple[Any, ...] = (0, start, step) if end is None else (0 if start is None else start, end, step)
    first, last, stride = (x.item() if isinstance(x, Tensor | np.generic) else x for x in given)
    dtype = dtype or dtypes.common_type([dtypes.int64, *map(number_type, (first, last, stride))])
    fractions = (x for x in (first, last, stride) if isinstance(x, float) and not (type(x) is float and x.is_integer()))
    if dtype.is_integer and next(fractions, None) is not None:
        raise UnsupportedError(f"a range of {dtype.name} is supported only for whole numbers")
    span: Any = last - first
    if isinstance(span, int) or type(span) is float:
        is_ordered = span >= 0 if proves(stride == 1) else span * stride >= 0
        require(is_ordered, f"a step of {stride} does not lead from {first} to {last}")
    return ops.arange(first, last, stride, dtype=dtype)


def linspace(start: Operand, end: Operand, steps: int, *, dtype: Type | None = None) -> Tensor:
    dtype = dtype or defaults.float_type
    if not dtype.is_floating_point:
        raise UnsupportedError(f"linspace of {dtype.name} is not supported\nconvert its result")
    return evenly_spaced(start, end, steps, steps - 1, dtype)


def logspace(start: Operand, end: Operand, steps: int, base: float = 10.0, *, dtype: Type | None = None) -> Tensor:
    return as_tensor(pow(base, linspace(start, end, steps, dtype=dtypes.float64)), dtype or defaults.float_type)


def eye(n: int, m: int | None = None, *, dtype: Type | None = None) -> Tensor:
    ones_at = ops.equal(ops.expand_dims(arange(n), 1), arange(n if m is None else m))
    return as_tensor(ones_at, dtype or defaults.float_type)


def rand(*sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return ops.rand(sizes_of(sizes if size is None else size), dtype=dtype or defaults.float_type)


def randn(*sizes: Any, size: Sequence[int] | None = None, dtype: Type | None = None) -> Tensor:
    return ops.randn(sizes_of(sizes if size is None else size), dtype=dtype or defaults.float_type)


def rand_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    return rand(input.shape, dtype=dtype or input.dtype)


def randn_like(input: Tensor, *, dtype: Type | None = None) -> Tensor:
    return randn(input.shape, dtype=dtype or input.dtype)


def randint(low: Any = None, high: Any = None, size: Any = None, *, dtype: Type | None = None) -> Tensor:
    """`randint(high, size)` starts at 0."""
    given = [x for x in (low, high, size) if x is not None]
    if len(given) < 2:
        raise UsageError("randint needs high and size")
    low, high, size = [0, *given][-3:]
    return as_tensor(ops.randint(low, high, sizes_of([size])), dtype)


def randint_like(
    input: Tensor, low: int | None = None, high: int | None = None, *, dtype: Type | None = None
) -> Tensor:
    return randint(low, high, input.shape, dtype=dtype or input.dtype)


def randperm(n: int, *, dtype: Type | None = None) -> Tensor:
    return as_tensor(ops.argsort(rand(n)), dtype or dtypes.int64)


def normal(
    mean: Operand = 0.0, std: Operand = 1.0, size: Sequence[int] | None = None, *, dtype: Type | None = None
) -> Tensor:
    noise = randn_like(add(mean, std)) if size is None else randn(size, dtype=dtype)
    return add(mul(noise, std), mean)


def bernoulli(input: Tensor, p: Operand | None = None) -> Tensor:
    return as_tensor(lt(rand(input.shape), needs_float(input) if p is None else p), input.dtype)


def multinomial(input: Tensor, num_samples: int, replacement: bool = False) -> Tensor:
    """The winner of a race of exponential times, each divided by its weight, is a sample."""
    needs_rank(needs_float(input), 1, 2)
    *rows, classes = input.shape
    if proves(num_samples < 1):
        raise ShapeError(f"num_samples must be positive, but is {num_samples}")
    require(any_of([replacement, num_samples <= classes]), f"{num_samples} samples need as many classes, not {classes}")
    weights = ops.expand_dims(input, -2) if replacement else input
    times = apply("Neg", apply("Log", rand(*rows, *[maximum(num_samples, 1)] * replacement, classes)))
    scores = div(weights, times)
    if replacement:
        return apply("onnx.ArgMax", scores, axis=-1, keepdims=False)
    return as_tensor(ops.topk(scores, num_samples)[1], dtypes.int64)
