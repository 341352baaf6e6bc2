"""The mathematical methods of Tensor. Where MindSpore takes `dim` and `keepdim` too, so do these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import primir
from primir._errors import UsageError
from primir._tracing.tensor_base import TensorBase
from primir.common import dtype as dtypes
from primir.common._borrowed import Borrowed
from primir.common.dtype import Type

if TYPE_CHECKING:
    from primir.common.tensor import Tensor

Axes: TypeAlias = int | Sequence[int] | None


def either(axis: Any, dim: Any, default: int | None = None) -> Any:
    """The axes that a call gives under one of their two names."""
    if axis is not None and dim is not None:
        raise UsageError(f"axis and dim mean the same, so only one may be given, but they are {axis} and {dim}")
    return axis if axis is not None else dim if dim is not None else default


def _mask(where: Tensor | bool) -> Tensor | None:
    return None if where is True else primir.numpy.asarray(where)


class MathMethods(TensorBase):
    abs = Borrowed(lambda: primir.ops.abs)
    absolute = Borrowed(lambda: primir.ops.abs)
    acos = Borrowed(lambda: primir.ops.acos)
    acosh = Borrowed(lambda: primir.ops.acosh)
    addcdiv = Borrowed(lambda: primir.ops.addcdiv)
    addcmul = Borrowed(lambda: primir.ops.addcmul)
    addmm = Borrowed(lambda: primir.ops.addmm)
    amax = Borrowed(lambda: primir.ops.amax)
    amin = Borrowed(lambda: primir.ops.amin)
    arccos = Borrowed(lambda: primir.ops.acos)
    arcsin = Borrowed(lambda: primir.ops.asin)
    arctan = Borrowed(lambda: primir.ops.atan)
    asin = Borrowed(lambda: primir.ops.asin)
    asinh = Borrowed(lambda: primir.ops.asinh)
    atan = Borrowed(lambda: primir.ops.atan)
    atan2 = Borrowed(lambda: primir.ops.atan2)
    atanh = Borrowed(lambda: primir.ops.atanh)
    baddbmm = Borrowed(lambda: primir.ops.baddbmm)
    bitwise_and = Borrowed(lambda: primir.ops.bitwise_and)
    bitwise_not = Borrowed(lambda: primir.ops.bitwise_not)
    bitwise_or = Borrowed(lambda: primir.ops.bitwise_or)
    bitwise_xor = Borrowed(lambda: primir.ops.bitwise_xor)
    bmm = Borrowed(lambda: primir.ops.bmm)
    ceil = Borrowed(lambda: primir.ops.ceil)
    clamp = Borrowed(lambda: primir.ops.clamp)
    clip = Borrowed(lambda: primir.ops.clamp)
    cos = Borrowed(lambda: primir.ops.cos)
    cosh = Borrowed(lambda: primir.ops.cosh)
    count_nonzero = Borrowed(lambda: primir.ops.count_nonzero)
    cumprod = Borrowed(lambda: primir.ops.cumprod)
    div = Borrowed(lambda: primir.ops.div)
    divide = Borrowed(lambda: primir.ops.div)
    dot = Borrowed(lambda: primir.ops.dot)
    eq = Borrowed(lambda: primir.ops.equal)
    equal = Borrowed(lambda: primir.ops.equal)
    erf = Borrowed(lambda: primir.ops.erf)
    erfc = Borrowed(lambda: primir.ops.erfc)
    exp = Borrowed(lambda: primir.ops.exp)
    expm1 = Borrowed(lambda: primir.ops.expm1)
    floor = Borrowed(lambda: primir.ops.floor)
    floor_divide = Borrowed(lambda: primir.ops.floor_divide)
    fmod = Borrowed(lambda: primir.ops.fmod)
    frac = Borrowed(lambda: primir.ops.frac)
    ge = Borrowed(lambda: primir.ops.greater_equal)
    greater = Borrowed(lambda: primir.ops.greater)
    greater_equal = Borrowed(lambda: primir.ops.greater_equal)
    gt = Borrowed(lambda: primir.ops.greater)
    isclose = Borrowed(lambda: primir.ops.isclose)
    isfinite = Borrowed(lambda: primir.ops.isfinite)
    isinf = Borrowed(lambda: primir.ops.isinf)
    isnan = Borrowed(lambda: primir.ops.isnan)
    le = Borrowed(lambda: primir.ops.less_equal)
    lerp = Borrowed(lambda: primir.ops.lerp)
    less = Borrowed(lambda: primir.ops.less)
    less_equal = Borrowed(lambda: primir.ops.less_equal)
    log = Borrowed(lambda: primir.ops.log)
    log10 = Borrowed(lambda: primir.ops.log10)
    log1p = Borrowed(lambda: primir.ops.log1p)
    log2 = Borrowed(lambda: primir.ops.log2)
    log_softmax = Borrowed(lambda: primir.ops.log_softmax)
    logaddexp = Borrowed(lambda: primir.ops.logaddexp)
    logical_and = Borrowed(lambda: primir.ops.logical_and)
    logical_not = Borrowed(lambda: primir.ops.logical_not)
    logical_or = Borrowed(lambda: primir.ops.logical_or)
    logical_xor = Borrowed(lambda: primir.ops.logical_xor)
    logsumexp = Borrowed(lambda: primir.ops.logsumexp)
    lt = Borrowed(lambda: primir.ops.less)
    matmul = Borrowed(lambda: primir.ops.matmul)
    maximum = Borrowed(lambda: primir.ops.maximum)
    minimum = Borrowed(lambda: primir.ops.minimum)
    mm = Borrowed(lambda: primir.ops.mm)
    mul = Borrowed(lambda: primir.ops.mul)
    nan_to_num = Borrowed(lambda: primir.ops.nan_to_num)
    ne = Borrowed(lambda: primir.ops.not_equal)
    neg = Borrowed(lambda: primir.ops.neg)
    negative = Borrowed(lambda: primir.ops.neg)
    norm = Borrowed(lambda: primir.ops.norm)
    not_equal = Borrowed(lambda: primir.ops.not_equal)
    outer = Borrowed(lambda: primir.ops.outer)
    pow = Borrowed(lambda: primir.ops.pow)
    reciprocal = Borrowed(lambda: primir.ops.reciprocal)
    remainder = Borrowed(lambda: primir.ops.remainder)
    round = Borrowed(lambda: primir.ops.round)
    rsqrt = Borrowed(lambda: primir.ops.rsqrt)
    sigmoid = Borrowed(lambda: primir.ops.sigmoid)
    sign = Borrowed(lambda: primir.ops.sign)
    sin = Borrowed(lambda: primir.ops.sin)
    sinh = Borrowed(lambda: primir.ops.sinh)
    sqrt = Borrowed(lambda: primir.ops.sqrt)
    square = Borrowed(lambda: primir.ops.square)
    subtract = Borrowed(lambda: primir.ops.subtract)
    tan = Borrowed(lambda: primir.ops.tan)
    tanh = Borrowed(lambda: primir.ops.tanh)
    true_divide = Borrowed(lambda: primir.ops.true_divide)
    trunc = Borrowed(lambda: primir.ops.trunc)
    xlogy = Borrowed(lambda: primir.ops.xlogy)

    def add(self: Any, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self + alpha * other`."""
        return primir.ops.add(self, other if type(alpha) is int and alpha == 1 else other * alpha)

    def sub(self: Any, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self - alpha * other`."""
        return primir.ops.subtract(self, other, alpha=alpha)

    def multiply(self: Any, value: Tensor | float) -> Tensor:
        """`self * value`."""
        return primir.ops.mul(self, value)

    def softmax(self: Any, axis: int | None = None, dtype: Type | None = None, *, dim: int | None = None) -> Tensor:
        """Exponentials that add up to 1 along an axis, by default the last."""
        return primir.ops.softmax(self, either(axis, dim, -1), dtype=dtype)

    def sum(
        self: Any,
        axis: Axes = None,
        dtype: Type | bool | None = None,
        keepdims: bool = False,
        initial: float | None = None,
        *,
        dim: Axes = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The sum along axes, by default all. A bool in the place of `dtype` is `keepdim`."""
        if isinstance(dtype, bool):
            return primir.ops.sum(self, either(axis, dim), dtype)
        total = primir.ops.sum(self, either(axis, dim), keepdims or keepdim, dtype=dtype)
        return total if initial is None else (total + initial).astype(total.dtype)

    def mean(
        self: Any,
        axis: Axes = None,
        keep_dims: bool = False,
        *,
        dim: Axes = None,
        keepdim: bool = False,
        dtype: Type | None = None,
    ) -> Tensor:
        """The mean along axes, by default all."""
        return primir.ops.mean(self.astype(dtype) if dtype else self, either(axis, dim), keep_dims or keepdim)

    def prod(
        self: Any,
        axis: Axes = None,
        keep_dims: bool = False,
        dtype: Type | None = None,
        *,
        dim: Axes = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The product along axes, by default all. Integers and bools give int64."""
        dtype = dtype or (None if self.dtype.kind in ("float", "complex") else dtypes.int64)
        return primir.ops.prod(self, either(axis, dim), keep_dims or keepdim, dtype)

    def all(
        self: Any, axis: Axes = None, keep_dims: bool = False, *, dim: Axes = None, keepdim: bool = False
    ) -> Tensor:
        """Whether no element along the axes is zero."""
        return primir.ops.all(self, either(axis, dim), keep_dims or keepdim)

    def any(
        self: Any, axis: Axes = None, keep_dims: bool = False, *, dim: Axes = None, keepdim: bool = False
    ) -> Tensor:
        """Whether some element along the axes is not zero."""
        return primir.ops.any(self, either(axis, dim), keep_dims or keepdim)

    def var(
        self: Any,
        axis: Axes = None,
        ddof: int = 0,
        keepdims: bool = False,
        *,
        dim: Axes = None,
        correction: int | None = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The variance. It is biased by default, but unbiased where `dim` or `keepdim` is used."""
        if correction is None:
            correction = ddof if dim is None and not keepdim else 1
        return primir.ops.var(self, either(axis, dim), correction, keepdims or keepdim)

    def std(
        self: Any,
        axis: Axes = None,
        ddof: int = 0,
        keepdims: bool = False,
        *,
        dim: Axes = None,
        correction: int | None = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The standard deviation. It is biased by default."""
        return primir.ops.std(self, either(axis, dim), ddof if correction is None else correction, keepdims or keepdim)

    def max(
        self: Any,
        dim: Axes = None,
        keepdim: bool = False,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: Tensor | bool = True,
        return_indices: bool = False,
    ) -> Any:
        """The largest elements. With one `dim`, or with `return_indices`, a pair of them and their indices."""
        axes, keep, mask = either(axis, dim), keepdims or keepdim, _mask(where)
        if return_indices or isinstance(dim, int):
            return primir.ops.max(self, axes, keep, initial=initial, where=mask)
        return primir.ops.amax(self, axes, keep, initial=initial, where=mask)

    def min(
        self: Any,
        dim: Axes = None,
        keepdim: bool = False,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: Tensor | bool = True,
        return_indices: bool = False,
    ) -> Any:
        """The smallest elements. With one `dim`, or with `return_indices`, a pair of them and their indices."""
        axes, keep, mask = either(axis, dim), keepdims or keepdim, _mask(where)
        if return_indices or isinstance(dim, int):
            return primir.ops.min(self, axes, keep, initial=initial, where=mask)
        return primir.ops.amin(self, axes, keep, initial=initial, where=mask)

    def argmax(
        self: Any, axis: int | None = None, keepdims: bool = False, *, dim: int | None = None, keepdim: bool = False
    ) -> Tensor:
        """The index of the largest element along an axis, or in the flattened tensor."""
        return primir.ops.argmax(self, either(axis, dim), keepdims or keepdim)

    def argmin(
        self: Any, axis: int | None = None, keepdims: bool = False, *, dim: int | None = None, keepdim: bool = False
    ) -> Tensor:
        """The index of the smallest element along an axis, or in the flattened tensor."""
        return primir.ops.argmin(self, either(axis, dim), keepdims or keepdim)

    def cumsum(self: Any, axis: int | None = None, dtype: Type | None = None, *, dim: int | None = None) -> Tensor:
        """Running sums along an axis, or of the flattened tensor. Bools and narrow integers give int32."""
        axis = either(axis, dim)
        if dtype is None and not self.dtype.is_floating_point and self.dtype.itemsize < 4:
            dtype = dtypes.int32
        return primir.ops.cumsum(self.ravel() if axis is None else self, axis or 0, dtype)

    def sort(
        self: Any, axis: int | None = None, descending: bool = False, stable: bool = False, *, dim: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """The elements in order along an axis, by default the last, and their indices. It is always stable."""
        return primir.ops.sort(self, either(axis, dim, -1), descending)

    def argsort(
        self: Any, axis: int | None = None, descending: bool = False, stable: bool = False, *, dim: int | None = None
    ) -> Tensor:
        """The indices that `sort` gives."""
        return primir.ops.argsort(self, either(axis, dim, -1), descending)
