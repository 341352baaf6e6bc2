"""Reading images at computed coordinates."""

import math
from collections.abc import Sequence

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing import size as sizes
from primir._tracing.size import require
from primir.ops._casting import sizes_in
from primir.ops._creation import arange, meshgrid, ones
from primir.ops._joining import stack
from primir.ops._linear import matmul
from primir.ops._operands import choice, floating
from primir.ops._reshaping import reshape, swapaxes
from primir.ops._windows import with_spatial_axes
from primir.ops.primitive import Primitive

__all__ = ["GridSampler2D", "GridSampler3D", "affine_grid", "grid_sample"]

_MODES = ("bilinear", "nearest")
_PADDING_MODES = ("zeros", "border", "reflection")


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Reads `[batch, channels, *axes]` at the points `[batch, *sizes, (x, y)]`, or (x, y, z), which run from -1 to 1.

    Args:
        mode: 'bilinear' or 'nearest'.
        padding_mode: What lies outside: 'zeros', 'border' or 'reflection'.
        align_corners: Whether -1 and 1 are the centres of the corner elements, rather than their outer edges.
    """
    choice("mode", mode, _MODES)
    choice("padding_mode", padding_mode, _PADDING_MODES)
    x, grid = floating(input), floating(grid)
    if x.ndim not in (4, 5) or grid.ndim != x.ndim:
        raise ShapeError(f"input and grid must both have rank 4 or 5, but are {x._type_text()} and {grid._type_text()}")
    for size in x.shape[2:]:
        require(size >= 1, f"the sampled axes must not be empty, but the input is {x._type_text()}")
    grid = as_tensor(grid, dtypes.common_type([grid.dtype, dtypes.float32]))
    if (mode, padding_mode) == ("nearest", "reflection"):
        # The op rounds before it reflects, which would break ties the other way.
        grid, padding_mode = 1 - abs((grid + 1) % 4 - 2), "border"
    return apply(
        "onnx.GridSample",
        x,
        grid,
        mode=mode.removeprefix("bi"),
        padding_mode=padding_mode,
        align_corners=bool(align_corners),
    )


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool = False) -> Tensor:
    """The grid for `grid_sample` that gives a result of `size`, under maps `[batch, 2, 3]` or `[batch, 3, 4]`."""
    theta, shape = floating(theta), sizes_in(size)
    if len(shape) not in (4, 5) or theta.ndim != 3:
        raise ShapeError(f"size needs 4 or 5 entries and theta 3 axes, but they are {shape} and {theta._type_text()}")
    batch, _, *lengths = shape
    wanted = batch, len(lengths), len(lengths) + 1
    for own, needed in zip(theta.shape, wanted, strict=True):
        require(own == needed, f"theta must be {list(wanted)} for the size {shape}, but is {theta._type_text()}")
    ticks = [
        (2 * arange(n, dtype=theta.dtype) - (n - 1)) / (sizes.maximum(n - 1, 1) if align_corners else n)
        for n in lengths
    ]
    points = stack([*meshgrid(*ticks, indexing="ij")[::-1], ones(lengths, theta.dtype)], -1)
    rows = reshape(points, (math.prod(lengths), len(lengths) + 1))
    return reshape(matmul(rows, swapaxes(theta, 1, 2)), (batch, *lengths, len(lengths)))


class _GridSampler(Primitive):
    _axes: int

    def __init__(
        self, interpolation_mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = False
    ) -> None:
        self.interpolation_mode = choice("interpolation_mode", interpolation_mode, _MODES)
        self.padding_mode, self.align_corners = choice("padding_mode", padding_mode, _PADDING_MODES), align_corners

    def __call__(self, input_x: Tensor, grid: Tensor) -> Tensor:
        x = with_spatial_axes(input_x, self._axes)
        return grid_sample(x, grid, self.interpolation_mode, self.padding_mode, self.align_corners)


class GridSampler2D(_GridSampler):
    """`grid_sample` of images."""

    _axes = 2


class GridSampler3D(_GridSampler):
    """`grid_sample` of volumes."""

    _axes = 3
