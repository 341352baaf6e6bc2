"""Random tensors and dropout. An op with a seed has a stream of its own, and the others share that of `set_seed`."""

import functools
import inspect
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numpy as np

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.modes import changed_modes, modes
from primir._tensors.seed import Stream, stream_of
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir._tracing.trace import current
from primir.ops._arithmetic import add, clamp, div, mul, sub
from primir.ops._operands import Operand, floating, fraction
from primir.ops._windows import Ints, with_spatial_axes
from primir.ops.primitive import Primitive

__all__ = [
    "Dropout",
    "Dropout2D",
    "StandardNormal",
    "UniformInt",
    "UniformReal",
    "bernoulli",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "normal",
    "rand",
    "rand_like",
    "randint",
    "randn",
    "randn_like",
    "standard_normal",
    "uniform",
]


F = TypeVar("F", bound=Callable[..., Any])

_WITH_SEED = {"UniformReal": "onnx.RandomUniformLike", "StandardNormal": "onnx.RandomNormalLike"}


def _seeded(function: F) -> F:
    """Makes the draws of a function follow its argument `seed`."""
    parameter = inspect.signature(function).parameters["seed"]
    is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    position = list(inspect.signature(function).parameters).index("seed")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        seed = args[position] if is_positional and position < len(args) else kwargs.get("seed")
        if not seed:
            return function(*args, **kwargs)
        with changed_modes(stream=stream_of(function.__name__, seed)):
            return function(*args, **kwargs)

    return cast(F, call)


_streams: "weakref.WeakKeyDictionary[Primitive, Stream]" = weakref.WeakKeyDictionary()
"""Kept apart from the primitives, whose changes would make a graph be compiled again."""


def _own_stream(primitive: Primitive, *seeds: int) -> AbstractContextManager[None]:
    stream = _streams.setdefault(primitive, Stream(primitive.name, *seeds)) if any(seeds) else None
    return changed_modes(stream=stream)


def _draw(op: str, shape: Any, dtype: Type | None = None) -> Tensor:
    if dtype is not None and not dtype.is_floating_point:
        raise DTypeError(f"dtype must be a floating one, but is {dtype.name}")
    if current.trace is not None:
        current.trace.random_draws += 1
    sizes, stream = shape if isinstance(shape, tuple | list | Tensor) else (shape,), modes.stream

    def draw() -> Tensor:
        # MindIR has no form for an op with a seed.
        if stream is None or (current.trace is not None and not modes.compiles_call):
            return apply(op, sizes)
        return apply(_WITH_SEED[op], apply("onnx.ConstantOfShape", sizes), seed=stream.next_seed())

    values: Tensor = draw() if modes.redraw is None else modes.redraw(draw)
    if op == "UniformReal" and dtype is not None and dtype.itemsize < 4:
        # Rounding could give 1.
        values = clamp(values, max=np.nextafter(*np.array([1, 0], dtype.numpy_dtype)).item())
    return as_tensor(values, dtype)


def _shape(size: tuple[Any, ...]) -> Any:
    return size[0] if len(size) == 1 else size


@_seeded
def rand(*size: Ints, dtype: Type | None = None, seed: int | None = None) -> Tensor:
    """Uniform numbers from 0 to below 1."""
    return _draw("UniformReal", _shape(size), dtype)


@_seeded
def randn(*size: Ints, dtype: Type | None = None, seed: int | None = None) -> Tensor:
    """Normal numbers with mean 0 and variance 1."""
    return _draw("StandardNormal", _shape(size), dtype)


@_seeded
def rand_like(input: Tensor, seed: int | None = None, *, dtype: Type | None = None) -> Tensor:
    """`rand` with the shape of `input`, and by default its dtype."""
    return rand(input.shape, dtype=dtype or input.dtype)


@_seeded
def randn_like(input: Tensor, seed: int | None = None, *, dtype: Type | None = None) -> Tensor:
    """`randn` with the shape of `input`, and by default its dtype."""
    return randn(input.shape, dtype=dtype or input.dtype)


@_seeded
def standard_normal(shape: Ints, seed: int | None = None) -> Tensor:
    """`randn` in float32."""
    return randn(shape)


@_seeded
def normal(shape: Ints, mean: Operand, stddev: Operand, seed: int | None = None) -> Tensor:
    """Normal numbers. The mean and the deviation broadcast against `shape`."""
    spread = apply("onnx.Expand", sub(mean, stddev), shape)
    return add(mul(randn(spread.shape), stddev), mean)


def _integers(low: Operand, high: Operand, shape: Ints, dtype: Type) -> Tensor:
    # One float32 has too few bits for a wide range.
    coarse, fine = (rand(shape, dtype=dtypes.float64) for _ in range(2))
    share = add(coarse, mul(fine, 2.0**-24))
    span = sub(as_tensor(high, dtypes.int64), low)
    return as_tensor(add(clamp(as_tensor(mul(share, span), dtypes.int64), max=sub(span, 1)), low), dtype)


@_seeded
def randint(low: int, high: int, size: Ints, seed: int | None = None, *, dtype: Type | None = None) -> Tensor:
    """Uniform integers from `low` to below `high`, by default int64."""
    require(low < high, f"low must be below high, but they are {low} and {high}")
    return _integers(low, high, size, dtype or dtypes.int64)


@_seeded
def uniform(
    shape: Ints, minval: Operand, maxval: Operand, seed: int | None = None, dtype: Type = dtypes.float32
) -> Tensor:
    """Uniform numbers from `minval` to below `maxval`."""
    if dtype.is_integer:
        return _integers(minval, maxval, shape, dtype)
    return as_tensor(add(mul(rand(shape), sub(maxval, minval)), minval), dtype)


@_seeded
def bernoulli(input: Tensor, p: Operand = 0.5, seed: int | None = None) -> Tensor:
    """A tensor of the type of `input` that holds 1 with probability `p`, and otherwise 0."""
    return as_tensor(apply("Less", *promote(rand(input.shape), p)), input.dtype)


def _drop(x: Tensor, p: float, shared_axes: int = 0) -> tuple[Tensor, Tensor]:
    """The result, and which elements are kept. The last `shared_axes` are kept or dropped together."""
    x = floating(x)
    draws = rand(x.shape[: x.ndim - shared_axes] + (1,) * shared_axes)
    kept = apply("GreaterEqual", *promote(draws, p))
    return apply("Where", kept, div(x, 1 - p) if p < 1 else x, as_tensor(0, x.dtype)), kept


@_seeded
def dropout(input: Tensor, p: float = 0.5, training: bool = True, seed: int | None = None) -> Tensor:
    """In training, zeroes each element with probability `p`, and divides the others by `1 - p`."""
    if fraction("p", p) == 0 or not training:
        return input
    return _drop(input, p)[0]


def _drop_channels(x: Tensor, count: int, p: float, training: bool) -> Tensor:
    if as_tensor(x).ndim not in (count + 1, count + 2):
        raise ShapeError(f"the input must have rank {count + 1} or {count + 2}, but is {x._type_text()}")
    return _drop(x, p, count)[0] if fraction("p", p) and training else x


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """`dropout` of whole channels with one spatial axis."""
    return _drop_channels(input, 1, p, training)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """`dropout` of whole channels with two spatial axes."""
    return _drop_channels(input, 2, p, training)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """`dropout` of whole channels with three spatial axes."""
    return _drop_channels(input, 3, p, training)


class Dropout(Primitive):
    """Always drops. It gives the result, and a mask in the same dtype that is 1 where an element is kept."""

    def __init__(self, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0) -> None:  # noqa: N803
        self.keep_prob = fraction("keep_prob", keep_prob)
        self.Seed0, self.Seed1 = Seed0, Seed1

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        with _own_stream(self, self.Seed0, self.Seed1):
            y, kept = _drop(x, 1 - self.keep_prob)
        return y, as_tensor(kept, y.dtype)


class _Generator(Primitive):
    def __init__(self, seed: int = 0, seed2: int = 0) -> None:
        self.seed, self.seed2 = seed, seed2


class UniformReal(_Generator):
    """`rand` as a primitive."""

    def __call__(self, shape: Ints) -> Tensor:
        with _own_stream(self, self.seed, self.seed2):
            return rand(shape)


class StandardNormal(_Generator):
    """`randn` as a primitive."""

    def __call__(self, shape: Ints) -> Tensor:
        with _own_stream(self, self.seed, self.seed2):
            return randn(shape)


class UniformInt(_Generator):
    """`randint` in int32."""

    def __call__(self, shape: Ints, minval: Operand, maxval: Operand) -> Tensor:
        with _own_stream(self, self.seed, self.seed2):
            return _integers(minval, maxval, shape, dtypes.int32)


class Dropout2D(Primitive):
    """Always drops whole channels of images. It gives the result, and which elements are kept."""

    def __init__(self, keep_prob: float = 0.5) -> None:
        self.keep_prob = fraction("keep_prob", keep_prob)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y, kept = _drop(with_spatial_axes(x, 2), 1 - self.keep_prob, 2)
        return y, apply("onnx.Expand", kept, y.shape)
