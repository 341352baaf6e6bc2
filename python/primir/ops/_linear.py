"""Matrix products."""

import math
from collections.abc import Sequence

from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor, promote
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir.ops._arithmetic import _scaled, add, mul
from primir.ops._operands import axis_of, choice
from primir.ops._reduce import _computed_in
from primir.ops.primitive import Primitive

__all__ = [
    "BatchMatMul",
    "BiasAdd",
    "Dense",
    "MatMul",
    "addmm",
    "baddbmm",
    "bias_add",
    "bmm",
    "dense",
    "dot",
    "inner",
    "matmul",
    "mm",
    "mv",
    "outer",
    "tensor_dot",
]

_NHWC = 1
"""In the C++ enum `Format`."""


def _product(op: str, *values: Tensor, **attrs: object) -> Tensor:
    tensors = promote(*values)
    dtype = tensors[0].dtype
    wide = _computed_in(dtype)
    return as_tensor(apply(op, *(as_tensor(x, wide) for x in tensors), **attrs), dtype)


def _of_rank(name: str, x: Tensor, least: int, exactly: bool = True) -> Tensor:
    x = as_tensor(x)
    if x.ndim < least or (exactly and x.ndim > least):
        raise ShapeError(f"{name} must have rank {least}{'' if exactly else ' or more'}, but is {x._type_text()}")
    return x


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`, as in NumPy."""
    return _product("onnx.MatMul", input, other)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    return _product("MatMul", input, mat2)


def bmm(input_x: Tensor, mat2: Tensor) -> Tensor:
    """The products of matrices, whose leading axes broadcast."""
    return BatchMatMul()(input_x, mat2)


def mv(mat: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    return matmul(_of_rank("mat", mat, 2), _of_rank("vec", vec, 1))


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The product of each element of one vector with each of another."""
    return mul(apply("onnx.Unsqueeze", _of_rank("input", input, 1), (1,)), _of_rank("vec2", vec2, 1))


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""
    return add(_scaled(input, beta), _scaled(mm(mat1, mat2), alpha))


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    return add(_scaled(input, beta), _scaled(bmm(batch1, batch2), alpha))


def dense(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, along the last axis of `input`."""
    if as_tensor(weight).ndim != 1:
        operands = (input, weight) if bias is None else (input, weight, bias)
        return _product("onnx.Gemm", *operands, transpose_b=True, any_rank=as_tensor(input).ndim != 2)
    y = matmul(input, weight)
    return y if bias is None else add(y, bias)


def bias_add(input_x: Tensor, bias: Tensor) -> Tensor:
    """Adds one entry of `bias` to each channel, which is axis 1."""
    return apply("BiasAdd", *promote(input_x, bias))


def tensor_dot(x1: Tensor, x2: Tensor, axes: int | Sequence[int | Sequence[int]]) -> Tensor:
    """Sums products over two lists of axes, or over the last `axes` of `x1` and the first of `x2`."""
    x1, x2 = promote(x1, x2)
    lists = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    lists = [each if isinstance(each, Sequence) else (each,) for each in lists]
    if len(lists) != 2 or len(lists[0]) != len(lists[1]):  # type: ignore[arg-type]
        raise UsageError(f"axes must be a number or two lists of one length, but is {axes}")
    left, right = ([axis_of(x, axis) for axis in each] for x, each in zip((x1, x2), lists, strict=True))  # type: ignore[union-attr]
    if len(set(left)) < len(left) or len(set(right)) < len(right):
        raise UsageError(f"the axes of one operand must differ, but are {axes}")
    for a, b in zip(left, right, strict=True):
        require(
            x1.shape[a] == x2.shape[b],
            f"axis {a} of {x1._type_text()} and axis {b} of {x2._type_text()} must have one size",
        )
    rows, columns = ([axis for axis in range(x.ndim) if axis not in each] for x, each in ((x1, left), (x2, right)))
    product = matmul(_grouped(x1, rows, left), _grouped(x2, right, columns))
    return apply("Reshape", product, [x1.shape[axis] for axis in rows] + [x2.shape[axis] for axis in columns])


def _grouped(x: Tensor, *groups: Sequence[int]) -> Tensor:
    """`x` with one axis for each list of its axes."""
    shape, order = x.shape, [axis for group in groups for axis in group]
    if order != sorted(order):
        x = apply("Transpose", x, order)
    if all(len(group) == 1 for group in groups):
        return x
    return apply("Reshape", x, [math.prod(shape[axis] for axis in group) for group in groups])


def dot(input: Tensor, other: Tensor) -> Tensor:
    """NumPy's `dot`: sums products over the last axis of `input` and the last but one of `other`."""
    return matmul(input, other) if as_tensor(other).ndim <= 2 else tensor_dot(input, other, (-1, -2))


def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sums products over the last axis of both."""
    return tensor_dot(input, other, (-1, -1))


class _Transposing(Primitive):
    def __init__(self, transpose_a: bool = False, transpose_b: bool = False) -> None:
        self.transpose_a, self.transpose_b = transpose_a, transpose_b


class MatMul(_Transposing):
    """The product of two matrices, each of which may be transposed first."""

    def __call__(self, input: Tensor, mat2: Tensor) -> Tensor:
        return _product("MatMul", input, mat2, transpose_a=self.transpose_a, transpose_b=self.transpose_b)


class BatchMatMul(_Transposing):
    """`MatMul` on the last two axes. The others broadcast."""

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        x, y = _of_rank("x", x, 2, exactly=False), _of_rank("y", y, 2, exactly=False)
        return matmul(x.mT if self.transpose_a else x, y.mT if self.transpose_b else y)


class Dense(Primitive):
    """`dense` as a primitive."""

    def __call__(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return dense(input, weight, bias)


class BiasAdd(Primitive):
    """Adds one entry of `bias` to each channel."""

    def __init__(self, data_format: str = "NCHW") -> None:
        self.data_format = choice("data_format", data_format, ("NCHW", "NHWC", "NCDHW"))

    def __call__(self, input_x: Tensor, bias: Tensor) -> Tensor:
        return apply("BiasAdd", *promote(input_x, bias), format=_NHWC if self.data_format == "NHWC" else None)
