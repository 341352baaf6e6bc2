"""The mathematical methods of Tensor. Where MindSpore takes `dim` and `keepdim` too, so do these."""

from typing import Any

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.modes import in_graph_mode
from primir._tensors.tensor import Tensor
from primir.ops import _names as ops
from primir.ops._extremes import extreme_of_method
from primir.ops._operands import Axes


def either(axis: Any, dim: Any, default: int | None = None) -> Any:
    """The axes that a call gives under one of their two names."""
    if axis is not None and dim is not None:
        raise UsageError(f"axis and dim mean the same, so only one may be given, but they are {axis} and {dim}")
    return axis if axis is not None else dim if dim is not None else default


def _gives_indices(positional: Axes, dim: Axes, names_keepdim: bool) -> bool:
    """In graph mode, an axis that has no name is NumPy's `axis`, unless `keepdim` shows otherwise."""
    return isinstance(dim, int) or (isinstance(positional, int) and (names_keepdim or not in_graph_mode()))


def _mask(where: Tensor | bool) -> Tensor | None:
    return None if where is True else as_tensor(where)


class MathMethods(Tensor):
    abs = ops.abs
    absolute = ops.abs
    acos = ops.acos
    acosh = ops.acosh
    addcdiv = ops.addcdiv
    addcmul = ops.addcmul
    addmm = ops.addmm
    amax = ops.amax
    amin = ops.amin
    arccos = ops.acos
    arcsin = ops.asin
    arctan = ops.atan
    asin = ops.asin
    asinh = ops.asinh
    atan = ops.atan
    atan2 = ops.atan2
    atanh = ops.atanh
    baddbmm = ops.baddbmm
    bitwise_and = ops.bitwise_and
    bitwise_not = ops.bitwise_not
    bitwise_or = ops.bitwise_or
    bitwise_xor = ops.bitwise_xor
    bmm = ops.bmm
    ceil = ops.ceil
    clamp = ops.clamp
    clip = ops.clamp
    cos = ops.cos
    cosh = ops.cosh
    count_nonzero = ops.count_nonzero
    cumprod = ops.cumprod
    div = ops.div
    divide = ops.div
    dot = ops.dot
    eq = ops.equal
    equal = ops.equal
    erf = ops.erf
    erfc = ops.erfc
    exp = ops.exp
    expm1 = ops.expm1
    floor = ops.floor
    floor_divide = ops.floor_divide
    fmod = ops.fmod
    frac = ops.frac
    ge = ops.greater_equal
    greater = ops.greater
    greater_equal = ops.greater_equal
    gt = ops.greater
    isclose = ops.isclose
    isfinite = ops.isfinite
    isinf = ops.isinf
    isnan = ops.isnan
    le = ops.less_equal
    lerp = ops.lerp
    less = ops.less
    less_equal = ops.less_equal
    log = ops.log
    log10 = ops.log10
    log1p = ops.log1p
    log2 = ops.log2
    log_softmax = ops.log_softmax
    logaddexp = ops.logaddexp
    logical_and = ops.logical_and
    logical_not = ops.logical_not
    logical_or = ops.logical_or
    logical_xor = ops.logical_xor
    logsumexp = ops.logsumexp
    lt = ops.less
    matmul = ops.matmul
    maximum = ops.maximum
    minimum = ops.minimum
    mm = ops.mm
    mul = ops.mul
    nan_to_num = ops.nan_to_num
    ne = ops.not_equal
    neg = ops.neg
    negative = ops.neg
    norm = ops.norm
    not_equal = ops.not_equal
    outer = ops.outer
    pow = ops.pow
    reciprocal = ops.reciprocal
    remainder = ops.remainder
    round = ops.round
    rsqrt = ops.rsqrt
    sigmoid = ops.sigmoid
    sign = ops.sign
    sin = ops.sin
    sinh = ops.sinh
    sqrt = ops.sqrt
    square = ops.square
    subtract = ops.subtract
    tan = ops.tan
    tanh = ops.tanh
    true_divide = ops.true_divide
    trunc = ops.trunc
    xlogy = ops.xlogy

    def add(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self + alpha * other`."""
        return ops.add(self, other if type(alpha) is int and alpha == 1 else other * alpha)

    def sub(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self - alpha * other`."""
        return ops.subtract(self, other, alpha=alpha)

    def multiply(self, value: Tensor | float) -> Tensor:
        """`self * value`."""
        return ops.mul(self, value)

    def softmax(self, axis: int | None = None, dtype: Type | None = None, *, dim: int | None = None) -> Tensor:
        """Exponentials that add up to 1 along an axis, by default the last."""
        return ops.softmax(self, either(axis, dim, -1), dtype=dtype)

    def sum(
        self,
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
            return ops.sum(self, either(axis, dim), dtype)
        total = ops.sum(self, either(axis, dim), keepdims or keepdim, dtype=dtype)
        return total if initial is None else (total + initial).astype(total.dtype)

    def mean(
        self,
        axis: Axes = None,
        keep_dims: bool = False,
        *,
        dim: Axes = None,
        keepdim: bool = False,
        dtype: Type | None = None,
    ) -> Tensor:
        """The mean along axes, by default all."""
        return ops.mean(self.astype(dtype) if dtype else self, either(axis, dim), keep_dims or keepdim)

    def prod(
        self,
        axis: Axes = None,
        keep_dims: bool = False,
        dtype: Type | None = None,
        *,
        dim: Axes = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The product along axes, by default all. Integers and bools give int64."""
        dtype = dtype or (None if self.dtype.kind in ("float", "complex") else dtypes.int64)
        return ops.prod(self, either(axis, dim), keep_dims or keepdim, dtype)

    def all(self, axis: Axes = None, keep_dims: bool = False, *, dim: Axes = None, keepdim: bool = False) -> Tensor:
        """Whether no element along the axes is zero."""
        return ops.all(self, either(axis, dim), keep_dims or keepdim)

    def any(self, axis: Axes = None, keep_dims: bool = False, *, dim: Axes = None, keepdim: bool = False) -> Tensor:
        """Whether some element along the axes is not zero."""
        return ops.any(self, either(axis, dim), keep_dims or keepdim)

    def var(
        self,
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
        return ops.var(self, either(axis, dim), correction, keepdims or keepdim)

    def std(
        self,
        axis: Axes = None,
        ddof: int = 0,
        keepdims: bool = False,
        *,
        dim: Axes = None,
        correction: int | None = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The standard deviation. It is biased by default."""
        return ops.std(self, either(axis, dim), ddof if correction is None else correction, keepdims or keepdim)

    def max(
        self,
        axes: Axes = None,
        keep: bool = False,
        /,
        *,
        dim: Axes = None,
        keepdim: bool | None = None,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: Tensor | bool = True,
        return_indices: bool = False,
    ) -> Any:
        """The largest elements. With one `dim`, or with `return_indices`, a pair of them and their indices."""
        is_pair = _gives_indices(axes, dim, keepdim is not None) or return_indices
        chosen, keep, mask = either(axis, either(axes, dim)), bool(keep or keepdims or keepdim), _mask(where)
        if is_pair:
            return ops.max(self, chosen, keep, initial=initial, where=mask)
        return extreme_of_method("Max", self, chosen, keep, initial, mask)

    def min(
        self,
        axes: Axes = None,
        keep: bool = False,
        /,
        *,
        dim: Axes = None,
        keepdim: bool | None = None,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: Tensor | bool = True,
        return_indices: bool = False,
    ) -> Any:
        """The smallest elements. With one `dim`, or with `return_indices`, a pair of them and their indices."""
        is_pair = _gives_indices(axes, dim, keepdim is not None) or return_indices
        chosen, keep, mask = either(axis, either(axes, dim)), bool(keep or keepdims or keepdim), _mask(where)
        if is_pair:
            return ops.min(self, chosen, keep, initial=initial, where=mask)
        return extreme_of_method("Min", self, chosen, keep, initial, mask)

    def argmax(self, axis: Any = ..., keepdims: bool = False, *, dim: Any = ..., keepdim: bool = False) -> Tensor:
        """The index of the largest element along an axis, or in the flattened tensor.

        In graph mode the axis is the last, unless it is given.
        """
        given = [None if each is ... else each for each in (axis, dim)]
        default = -1 if axis is ... and dim is ... and in_graph_mode() else None
        return ops.argmax(self, either(given[0], given[1], default), keepdims or keepdim)

    def argmin(
        self, axis: int | None = None, keepdims: bool = False, *, dim: int | None = None, keepdim: bool = False
    ) -> Tensor:
        """The index of the smallest element along an axis, or in the flattened tensor."""
        return ops.argmin(self, either(axis, dim), keepdims or keepdim)

    def cumsum(self, axis: int | None = None, dtype: Type | None = None, *, dim: int | None = None) -> Tensor:
        """Running sums along an axis, or of the flattened tensor. Bools and narrow integers give int32."""
        axis = either(axis, dim)
        if dtype is None and not self.dtype.is_floating_point and self.dtype.itemsize < 4:
            dtype = dtypes.int32
        x = self.ravel() if axis is None else self
        if dtype is not None and x.dtype.is_floating_point and not dtype.is_floating_point:
            return ops.cumsum(x, axis or 0).astype(dtype)  # MindSpore converts the sums, and not the terms.
        return ops.cumsum(x, axis or 0, dtype)

    def sort(
        self, axis: int | None = None, descending: bool = False, stable: bool = False, *, dim: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """The elements in order along an axis, by default the last, and their indices. It is always stable."""
        return ops.sort(self, either(axis, dim, -1), descending)

    def argsort(
        self, axis: int | None = None, descending: bool = False, stable: bool = False, *, dim: int | None = None
    ) -> Tensor:
        """The indices that `sort` gives."""
        return ops.argsort(self, either(axis, dim, -1), descending)
