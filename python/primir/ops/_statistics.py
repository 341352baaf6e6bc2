"""Variances, norms and distances."""

import math
from collections.abc import Callable, Sequence

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.own_gradient import is_differentiating
from primir._tensors.tensor import Tensor
from primir._tracing import size as sizes
from primir._tracing.size import require
from primir.ops._arithmetic import add, clamp, div, maximum, mul, pow, sub
from primir.ops._extremes import first_extreme
from primir.ops._operands import Axes, axis_of, floating
from primir.ops._reduce import _reduced, count_nonzero, mean
from primir.ops._unary import sqrt
from primir.ops.primitive import Primitive

__all__ = [
    "L2Normalize",
    "LpNorm",
    "ReduceStd",
    "cdist",
    "clip_by_global_norm",
    "cosine_similarity",
    "norm",
    "std",
    "std_mean",
    "var",
    "var_mean",
    "vector_norm",
]


def _listed(x: Tensor, axis: Axes) -> list[int]:
    axes = () if axis is None else axis if isinstance(axis, Sequence) else (axis,)
    return [axis_of(x, each) for each in axes] or list(range(x.ndim))


def _flat_at_zero(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """For a root, which is 0 at 0. Its infinite slope there would turn the gradient into NaN."""
    if not is_differentiating():
        return function(x)
    zero = as_tensor(0, x.dtype)
    is_zero = apply("Equal", x, zero)
    return apply("Where", is_zero, zero, function(apply("Where", is_zero, as_tensor(1, x.dtype), x)))


def _power(x: Tensor, exponent: float) -> Tensor:
    return _flat_at_zero(lambda base: pow(base, exponent), x) if 0 < exponent < 1 else pow(x, exponent)


def var(input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The sum of squared deviations, divided by their number less `ddof`."""
    x = floating(input)
    squares = pow(sub(x, mean(x, axis, True)), 2)
    variance = mean(squares, axis, keepdims)
    if not ddof:
        return variance
    shape = x.shape
    count = math.prod(shape[each] for each in _listed(x, axis))
    # The count may be beyond float16.
    correction = div(as_tensor(count, dtypes.float64), sizes.maximum(count - int(ddof), 0))
    return mul(variance, as_tensor(correction, x.dtype))


def std(input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""
    return _flat_at_zero(sqrt, var(input, axis, ddof, keepdims))


def var_mean(input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The variance and the mean."""
    return var(input, axis, ddof, keepdims), mean(floating(input), axis, keepdims)


def std_mean(input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The standard deviation and the mean."""
    return std(input, axis, ddof, keepdims), mean(floating(input), axis, keepdims)


def vector_norm(
    x: Tensor, ord: float = 2, axis: Axes = None, keepdims: bool = False, *, dtype: Type | None = None
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`. Order 0 counts what is not zero, and an infinite one takes an extreme."""
    x = floating(as_tensor(x, dtype))
    if not isinstance(ord, int | float):
        raise UsageError(f"the order of a vector norm must be a number, but is {ord!r}")
    if ord == 0:
        return count_nonzero(x, axis, keepdims, x.dtype)
    if ord in (1, 2):
        return _reduced(f"ReduceL{int(ord)}", x, axis, keepdims)
    if math.isinf(ord):
        return first_extreme("Max" if ord > 0 else "Min", apply("Abs", x), axis, keepdims)
    return _power(_reduced("ReduceSum", _power(apply("Abs", x), ord), axis, keepdims), 1 / ord)


def norm(
    A: Tensor,  # noqa: N803
    ord: float | str | None = None,
    dim: Axes = None,
    keepdim: bool = False,
    *,
    dtype: Type | None = None,
) -> Tensor:
    """A vector norm over one axis, or a matrix norm over two. By default, the Euclidean norm of all elements."""
    x = floating(as_tensor(A, dtype))
    axes = _listed(x, dim)
    if ord is None or (ord == "fro" and len(axes) == 2):
        return vector_norm(x, 2, dim, keepdim)
    if len(axes) != 2:
        return vector_norm(x, ord, dim, keepdim)  # type: ignore[arg-type]
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise UsageError(
            f"the order of a matrix norm must be 'fro', 1, -1, inf or -inf, but is {ord!r}\n"
            "norms of singular values are not supported; ops.vector_norm takes the elements as one vector"
        )
    sums = _reduced("ReduceL1", x, axes[0] if abs(ord) == 1 else axes[1], True)
    extreme = first_extreme("Max" if ord > 0 else "Min", sums, axes[1] if abs(ord) == 1 else axes[0], True)
    return extreme if keepdim else apply("onnx.Squeeze", extreme, tuple(axes))


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The dot products along `dim`, divided by the product of the norms or by `eps` if that is larger."""
    lengths = mul(vector_norm(x1, 2, dim), vector_norm(x2, 2, dim))
    return div(_reduced("ReduceSum", mul(x1, x2), dim, False), maximum(lengths, eps))


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The distance of each row of `x1` from each row of `x2`."""
    rows, columns = apply("onnx.Unsqueeze", x1, (-2,)), apply("onnx.Unsqueeze", x2, (-3,))
    require(x1.shape[-1] == x2.shape[-1], f"the rows of {x1._type_text()} and {x2._type_text()} must have one length")
    differences = sub(rows, columns)
    if p != math.inf or not is_differentiating():
        return vector_norm(differences, p, -1)
    # Each of equal largest differences gets the whole gradient.
    gaps = apply("Abs", floating(differences))
    fixed, zero = apply("StopGradient", gaps), as_tensor(0, gaps.dtype)
    largest = _reduced("ReduceMax", fixed, -1, True)
    counts = apply("Equal", sub(fixed, largest), zero)
    return add(
        apply("onnx.Squeeze", largest, (-1,)),
        _reduced("ReduceSum", apply("Where", counts, sub(gaps, fixed), zero), -1, False),
    )


def clip_by_global_norm(x: Sequence[Tensor], clip_norm: float = 1.0, use_norm: None = None) -> tuple[Tensor, ...]:
    """Scales tensors alike, so that the Euclidean norm of all their elements is at most `clip_norm`."""
    if use_norm is not None or not clip_norm > 0:
        raise UsageError(f"clip_norm must be positive and use_norm None, but they are {clip_norm} and {use_norm}")
    squares = [_reduced("ReduceSumSquare", as_tensor(item, dtypes.float32), None, False) for item in x]
    scale = div(clip_norm, clamp(_flat_at_zero(sqrt, apply("onnx.Sum", *squares)), clip_norm))
    return tuple(mul(item, scale) for item in x)


class ReduceStd(Primitive):
    """`std_mean` as a primitive, which by default is unbiased."""

    def __init__(self, axis: Axes = (), unbiased: bool = True, keep_dims: bool = False) -> None:
        self.axis, self.unbiased, self.keep_dims = axis, unbiased, keep_dims

    def __call__(self, input_x: Tensor) -> tuple[Tensor, Tensor]:
        return std_mean(input_x, self.axis, int(self.unbiased), self.keep_dims)


class LpNorm(Primitive):
    """The `p`-norm along `axis`, or `epsilon` if that is larger."""

    def __init__(self, axis: Axes, p: int = 2, keep_dims: bool = False, epsilon: float = 1e-12) -> None:
        self.axis, self.p, self.keep_dims, self.epsilon = axis, p, keep_dims, epsilon

    def __call__(self, x: Tensor) -> Tensor:
        return maximum(vector_norm(x, self.p, self.axis, self.keep_dims), self.epsilon)


class L2Normalize(Primitive):
    """`x / sqrt(max(sum(x * x), epsilon))` along `axis`."""

    def __init__(self, axis: Axes = 0, epsilon: float = 1e-4) -> None:
        self.axis, self.epsilon = axis, epsilon

    def __call__(self, x: Tensor) -> Tensor:
        return div(x, apply("Sqrt", maximum(_reduced("ReduceSumSquare", x, self.axis, True), self.epsilon)))
