"""Ways to fill a parameter. The values are made when they are first needed."""

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.choice import choice
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._tensors.seed import next_seed
from primir._tensors.tensor import Tensor
from primir._tracing.frames import declare

__all__ = [
    "Constant",
    "Dirac",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Initializer",
    "Normal",
    "One",
    "Orthogonal",
    "Sparse",
    "TruncatedNormal",
    "Uniform",
    "VarianceScaling",
    "XavierNormal",
    "XavierUniform",
    "Zero",
    "initializer",
]

declare(__file__, "api")

_Array: TypeAlias = NDArray[Any]
_LINEAR = ("linear", "sigmoid", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1.0), "tanh": 5 / 3, "relu": math.sqrt(2)}
_DEVIATION_WITHIN_TWO_SIGMAS = 0.8796256610342398


class Initializer:
    """A way to fill a tensor. A subclass defines `_initialize(self, arr)`, which writes into a NumPy array."""

    def __init__(self, **kwargs: object) -> None:
        self._kwargs = kwargs

    def _initialize(self, arr: _Array) -> None:
        raise UsageError(f"{type(self).__name__} must define _initialize(self, arr)")

    def __call__(self, arr: _Array) -> None:
        self._initialize(arr)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({settings})"

    def _check_shape(self, shape: Sequence[int]) -> None:
        """Refuses a shape at once, since the values may never be made."""

    def _deferred(self) -> Callable[[_Array], None]:
        """Fills a zeroed array later, with the same values however often and whenever it is called."""
        return functools.partial(self._fill, next_seed())

    def _fill(self, seed: int, arr: _Array) -> None:
        # A user's `_initialize` draws from NumPy's global generator.
        state = np.random.get_state()
        np.random.seed(seed % 2**32)
        try:
            self._initialize(arr)
        finally:
            np.random.set_state(state)


class _Random(Initializer):
    def _draw(self, generator: Generator, out: _Array) -> None:
        """Fills a contiguous float32 array."""
        raise NotImplementedError

    def _initialize(self, arr: _Array) -> None:
        self._draw_into(int(np.random.randint(2**63, dtype=np.int64)), arr)

    def _fill(self, seed: int, arr: _Array) -> None:
        is_overridden = type(self)._initialize is not _Random._initialize
        (super()._fill if is_overridden else self._draw_into)(seed, arr)

    def _draw_into(self, seed: int, arr: _Array) -> None:
        self._check_shape(arr.shape)
        if arr.size == 0:
            return
        out = arr if arr.dtype == np.float32 and arr.flags.c_contiguous else np.empty(arr.shape, np.float32)
        self._draw(Generator(np.random.SFC64(seed)), out)
        if out is not arr:
            arr[...] = out


def _uniform(generator: Generator, out: _Array, bound: float) -> None:
    generator.random(dtype=np.float32, out=out)
    out -= 0.5
    out *= 2 * bound


def _normal(generator: Generator, out: _Array, sigma: float, mean: float = 0.0) -> None:
    generator.standard_normal(dtype=np.float32, out=out)
    out *= sigma
    if mean:
        out += mean


def _truncated_normal(generator: Generator, out: _Array, sigma: float, mean: float, low: float, high: float) -> None:
    _normal(generator, out, sigma, mean)
    if sigma and (out.min() < low or out.max() > high):
        outside = (out < low) | (out > high)
        out[outside] = mean + sigma * _normal_between(
            generator, int(outside.sum()), (low - mean) / sigma, (high - mean) / sigma
        )
    np.clip(out, low, high, out=out)


def _normal_between(generator: Generator, count: int, low: float, high: float) -> _Array:
    """Rejection sampling, with proposals that stay likely however narrow or far out the interval is (Robert, 1995)."""
    if high < 0:
        return -_normal_between(generator, count, -high, -low)
    nearest = max(low, 0.0)
    kept = np.empty(0)
    while (missing := count - kept.size) > 0:
        if (high - low) * max(nearest, 1) < 2:
            draws = generator.uniform(low, high, missing)
            odds = np.exp((nearest**2 - draws**2) / 2)
        elif low > 0:
            rate = (low + math.sqrt(low**2 + 4)) / 2
            draws = low + generator.exponential(1 / rate, missing)
            odds = np.exp(-((draws - rate) ** 2) / 2)
        else:
            draws, odds = generator.standard_normal(missing), np.ones(missing)
        kept = np.concatenate([kept, draws[(generator.random(missing) < odds) & (draws >= low) & (draws <= high)]])
    return kept


def _sigma(sigma: float) -> float:
    if sigma < 0:
        raise UsageError(f"sigma must not be negative, but is {sigma}")
    return sigma


def _require_rank(init: Initializer, shape: Sequence[int], holds: bool, ranks: str) -> None:
    if not holds:
        raise ShapeError(f"{type(init).__name__} fills a tensor of rank {ranks}, but the shape is {tuple(shape)}")


def _calculate_fan_in_and_fan_out(shape: Sequence[int]) -> tuple[int, int]:
    """For a weight `[out, in, *kernel]`. Model files import it, and `_calculate_gain`, under MindSpore's names."""
    if len(shape) < 2:
        raise ShapeError(f"fan-in and fan-out need a shape of rank 2 or more, but it is {tuple(shape)}")
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _calculate_correct_fan(shape: Sequence[int], mode: str) -> int:
    return _calculate_fan_in_and_fan_out(shape)[choice("mode", mode.lower(), ("fan_in", "fan_out")) == "fan_out"]


def _calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    return _GAINS[choice("nonlinearity", nonlinearity, (*_GAINS, "leaky_relu"))]


class Constant(Initializer):
    """Fills with one number."""

    def __init__(self, value: float) -> None:
        self.value = value

    def _initialize(self, arr: _Array) -> None:
        arr[...] = self.value

    def _deferred(self) -> Callable[[_Array], None]:
        return self._initialize if type(self)._initialize is Constant._initialize else super()._deferred()


class Zero(Constant):
    """Fills with 0."""

    def __init__(self) -> None:
        super().__init__(0)


class One(Constant):
    """Fills with 1."""

    def __init__(self) -> None:
        super().__init__(1)


class Uniform(_Random):
    """Draws evenly from `-scale` to `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        self.scale = scale

    def _draw(self, generator: Generator, out: _Array) -> None:
        _uniform(generator, out, self.scale)


class Normal(_Random):
    """Draws from a normal distribution. The deviation comes first."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        self.sigma, self.mean = _sigma(sigma), mean

    def _draw(self, generator: Generator, out: _Array) -> None:
        _normal(generator, out, self.sigma, self.mean)


class TruncatedNormal(_Random):
    """Draws from the part of a normal distribution between `a` and `b`, which are not multiples of `sigma`."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0, a: float = -2.0, b: float = 2.0) -> None:
        if not a <= b:
            raise UsageError(f"the bound a must not exceed b, but they are {a} and {b}")
        self.sigma, self.mean, self.a, self.b = _sigma(sigma), mean, a, b

    def _draw(self, generator: Generator, out: _Array) -> None:
        _truncated_normal(generator, out, self.sigma, self.mean, self.a, self.b)


class _OfWeights(_Random):
    def _check_shape(self, shape: Sequence[int]) -> None:
        _require_rank(self, shape, len(shape) >= 2, "2 or more")


class _Xavier(_OfWeights):
    def __init__(self, gain: float = 1) -> None:
        self.gain = gain

    def _deviation(self, shape: Sequence[int]) -> float:
        return self.gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(shape)))


class XavierUniform(_Xavier):
    """Draws evenly, with the variance `gain**2 * 2 / (fan_in + fan_out)`."""

    def _draw(self, generator: Generator, out: _Array) -> None:
        _uniform(generator, out, math.sqrt(3) * self._deviation(out.shape))


class XavierNormal(_Xavier):
    """Draws from a normal distribution of the variance `gain**2 * 2 / (fan_in + fan_out)`."""

    def _draw(self, generator: Generator, out: _Array) -> None:
        _normal(generator, out, self._deviation(out.shape))


class _He(_OfWeights):
    def __init__(self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
        choice("mode", mode.lower(), ("fan_in", "fan_out"))
        _calculate_gain(nonlinearity)
        self.negative_slope, self.mode, self.nonlinearity = negative_slope, mode, nonlinearity

    def _deviation(self, shape: Sequence[int]) -> float:
        gain = _calculate_gain(self.nonlinearity, self.negative_slope)
        return gain / math.sqrt(_calculate_correct_fan(shape, self.mode))


class HeUniform(_He):
    """Draws evenly, with the variance `gain**2 / fan`, for the gain of the activation that follows."""

    def _draw(self, generator: Generator, out: _Array) -> None:
        _uniform(generator, out, math.sqrt(3) * self._deviation(out.shape))


class HeNormal(_He):
    """Draws from a normal distribution of the variance `gain**2 / fan`, for the gain of the activation that follows."""

    def _draw(self, generator: Generator, out: _Array) -> None:
        _normal(generator, out, self._deviation(out.shape))


class VarianceScaling(_OfWeights):
    """Draws with the variance `scale / fan`."""

    def __init__(self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal") -> None:
        if scale <= 0:
            raise UsageError(f"scale must be positive, but is {scale}")
        self.scale = scale
        self.mode = choice("mode", mode, ("fan_in", "fan_out", "fan_avg"))
        self.distribution = choice("distribution", distribution, ("uniform", "truncated_normal", "untruncated_normal"))

    def _draw(self, generator: Generator, out: _Array) -> None:
        fan_in, fan_out = _calculate_fan_in_and_fan_out(out.shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        deviation = math.sqrt(self.scale / fan)
        if self.distribution == "uniform":
            _uniform(generator, out, math.sqrt(3) * deviation)
        elif self.distribution == "untruncated_normal":
            _normal(generator, out, deviation)
        else:
            sigma = deviation / _DEVIATION_WITHIN_TWO_SIGMAS
            _truncated_normal(generator, out, sigma, 0.0, -2 * sigma, 2 * sigma)


class Orthogonal(_OfWeights):
    """Draws a matrix with orthonormal rows or columns, times `gain`. The axes after the first count as one."""

    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain

    def _draw(self, generator: Generator, out: _Array) -> None:
        matrix = out.reshape(len(out), -1)
        tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
        q, r = np.linalg.qr(generator.standard_normal(tall.shape, dtype=np.float32))
        tall[...] = q * np.copysign(1, np.diag(r)) * self.gain


class Sparse(_Random):
    """Draws a normal matrix, and zeroes the fraction `sparsity` of each column."""

    def __init__(self, sparsity: float, sigma: float = 0.01) -> None:
        self.sparsity, self.sigma = sparsity, _sigma(sigma)

    def _check_shape(self, shape: Sequence[int]) -> None:
        _require_rank(self, shape, len(shape) == 2, "2")

    def _draw(self, generator: Generator, out: _Array) -> None:
        _normal(generator, out, self.sigma)
        out[: math.ceil(self.sparsity * len(out))] = 0
        generator.permuted(out, axis=0, out=out)


class Identity(Initializer):
    """Fills a matrix with 1 on the diagonal and 0 elsewhere."""

    def _check_shape(self, shape: Sequence[int]) -> None:
        _require_rank(self, shape, len(shape) == 2, "2")

    def _initialize(self, arr: _Array) -> None:
        self._check_shape(arr.shape)
        arr[...] = 0
        np.fill_diagonal(arr, 1)


class Dirac(Initializer):
    """Fills a convolution's weight so that each group passes its input channels through."""

    def __init__(self, groups: int = 1) -> None:
        self.groups = groups

    def _check_shape(self, shape: Sequence[int]) -> None:
        _require_rank(self, shape, 3 <= len(shape) <= 5, "3, 4 or 5")
        if self.groups < 1 or shape[0] % self.groups:
            raise ShapeError(f"groups ({self.groups}) must divide the first size of the shape {tuple(shape)}")

    def _initialize(self, arr: _Array) -> None:
        self._check_shape(arr.shape)
        arr[...] = 0
        for group in np.split(arr, self.groups):
            np.fill_diagonal(group[:, :, *(size // 2 for size in arr.shape[2:])], 1)


_NAMED: dict[str, Callable[[], Initializer]] = {
    "zeros": Zero,
    "ones": One,
    "he_normal": HeNormal,
    "he_uniform": HeUniform,
    "xavier_normal": XavierNormal,
    "xavier_uniform": XavierUniform,
    **{kind.__name__.lower(): kind for kind in (Zero, One, HeNormal, HeUniform, XavierNormal, XavierUniform, Dirac)},
    **{kind.__name__.lower(): kind for kind in (Normal, TruncatedNormal, Uniform, Identity, Orthogonal)},
    "variancescaling": VarianceScaling,
}

Init: TypeAlias = Initializer | Tensor | str | float
"""What `initializer` takes."""


def initializer(init: Init, shape: Sequence[int] | int | None = None, dtype: dtypes.Type = dtypes.float32) -> Tensor:
    """A tensor that takes no memory until its values are needed.

    Args:
        init: An `Initializer`, its name in any letter case (`"zeros"`, `"he_uniform"`, `"TruncatedNormal"`), a number,
            or a tensor of this shape, which is returned as it is.
    """
    sizes = None if shape is None else tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if isinstance(init, Tensor):
        if sizes is not None and init.shape != sizes:
            raise ShapeError(f"the initial values must have the shape {sizes}, but have {init.shape}")
        return init
    if sizes is None or not all(hasattr(size, "__index__") and size > 0 for size in sizes):
        raise ShapeError(f"an initializer needs a shape of positive integers, not {shape}")
    if isinstance(init, str):
        init = _NAMED[choice("an initializer's name", init.lower(), list(_NAMED))]()
    elif not isinstance(init, Initializer):
        if not isinstance(init, numbers.Number):
            raise DTypeError(f"initial values come from an Initializer, a name, a number or a Tensor, not {init!r}")
        init = Constant(init)
    init._check_shape(sizes)
    return Tensor(dtype=dtype, shape=sizes, init=init)
