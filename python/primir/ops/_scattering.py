"""Writing at computed positions. A write gives a new tensor, unless it says otherwise."""

from collections.abc import Sequence

from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir.ops._creation import fill, zeros
from primir.ops._gathering import as_indices
from primir.ops._operands import Operand, choice, operand
from primir.ops._reshaping import expand_dims, moveaxis
from primir.ops.primitive import Primitive

__all__ = [
    "IndexAdd",
    "ScatterAdd",
    "ScatterNd",
    "ScatterNdUpdate",
    "ScatterUpdate",
    "TensorScatterAdd",
    "TensorScatterElements",
    "TensorScatterUpdate",
    "index_add",
    "scatter",
    "scatter_add",
    "scatter_nd",
    "scatter_nd_update",
    "scatter_update",
    "tensor_scatter_add",
    "tensor_scatter_elements",
    "tensor_scatter_sub",
    "tensor_scatter_update",
]


def scatter_rows(x: Tensor, indices: Tensor, updates: Tensor, reduction: str) -> Tensor:
    return apply("onnx.ScatterND", as_tensor(x), as_indices(indices), as_tensor(updates), reduction=reduction)


def tensor_scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Puts `updates` where `gather_nd` would read."""
    return scatter_rows(input_x, indices, updates, "none")


def tensor_scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Adds `updates` where `gather_nd` would read."""
    return scatter_rows(input_x, indices, updates, "add")


def scatter_nd_update(input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False) -> Tensor:
    """`tensor_scatter_update` in place, which on a parameter is an update. It gives the new value."""
    return input_x.copy_(tensor_scatter_update(input_x.copy(), indices, as_tensor(updates, input_x.dtype))).copy()


def scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Replaces slices along the first axis in place. It gives the new value."""
    return scatter_nd_update(input_x, expand_dims(indices, -1), updates)


def scatter_nd(indices: Tensor, updates: Tensor, shape: Sequence[int]) -> Tensor:
    """Adds `updates` to zeros of `shape`, where `gather_nd` would read."""
    return tensor_scatter_add(zeros(shape, operand(updates).dtype), indices, updates)


def tensor_scatter_elements(
    input_x: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> Tensor:
    """Puts `updates`, or with 'add' adds them, where `gather_elements` would read."""
    operands = as_tensor(input_x), as_indices(indices), as_tensor(updates)
    return apply(
        "onnx.ScatterElements", *operands, axis=axis, reduction=choice("reduction", reduction, ("none", "add"))
    )


def scatter(input: Tensor, axis: int, index: Tensor, src: Operand) -> Tensor:
    """Puts `src` where `gather_elements` would read."""
    updates = src if isinstance(src, Tensor) else fill(operand(input).dtype, index.shape, src)
    return tensor_scatter_elements(input, index, updates, axis)


def tensor_scatter_sub(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Subtracts `updates` where `gather_nd` would read."""
    return tensor_scatter_add(input_x, indices, -updates)


def scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Adds to slices along the first axis in place. It gives the new value."""
    added = tensor_scatter_add(input_x.copy(), expand_dims(indices, -1), as_tensor(updates, input_x.dtype).copy())
    return input_x.copy_(added).copy()


def index_add(
    x: Tensor, indices: Tensor, y: Tensor, axis: int, use_lock: bool = True, check_index_bound: bool = True
) -> Tensor:
    """Adds the slices of `y` along `axis` to those of `x` that `indices` names, in place. It gives the new value."""
    if as_indices(indices).ndim != 1:
        raise ShapeError(f"the indices must be a vector, but are {indices._type_text()}")
    added = scatter_add(moveaxis(x.copy(), axis, 0), indices, moveaxis(y, axis, 0))
    return x.copy_(moveaxis(added, 0, axis)).copy()


class ScatterNd(Primitive):
    """`scatter_nd` as a primitive."""

    def __call__(self, indices: Tensor, updates: Tensor, shape: Sequence[int]) -> Tensor:
        return scatter_nd(indices, updates, shape)


class TensorScatterUpdate(Primitive):
    """`tensor_scatter_update` as a primitive."""

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return tensor_scatter_update(input_x, indices, updates)


class TensorScatterAdd(Primitive):
    """`tensor_scatter_add` as a primitive."""

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return tensor_scatter_add(input_x, indices, updates)


class ScatterUpdate(Primitive):
    """`scatter_update` as a primitive."""

    def __init__(self, use_locking: bool = True) -> None:
        self.use_locking = use_locking

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return scatter_update(input_x, indices, updates)


class ScatterNdUpdate(Primitive):
    """`scatter_nd_update` as a primitive."""

    def __init__(self, use_locking: bool = True) -> None:
        self.use_locking = use_locking

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return scatter_nd_update(input_x, indices, updates)


class ScatterAdd(Primitive):
    """`scatter_add` as a primitive."""

    def __init__(self, use_locking: bool = False) -> None:
        self.use_locking = use_locking

    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return scatter_add(input_x, indices, updates)


class IndexAdd(Primitive):
    """`index_add` as a primitive."""

    def __init__(self, axis: int, use_lock: bool = True, check_index_bound: bool = True) -> None:
        self.axis, self.use_lock, self.check_index_bound = axis, use_lock, check_index_bound

    def __call__(self, x: Tensor, indices: Tensor, y: Tensor) -> Tensor:
        return index_add(x, indices, y, self.axis)


class TensorScatterElements(Primitive):
    """`tensor_scatter_elements` as a primitive."""

    def __init__(self, axis: int = 0, reduction: str = "none") -> None:
        self.axis, self.reduction = axis, reduction

    def __call__(self, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return tensor_scatter_elements(data, indices, updates, self.axis, self.reduction)
