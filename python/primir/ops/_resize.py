"""Resampling of the spatial axes."""

import math
from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import Symbolic, proves, require
from primir.ops._arithmetic import add, div, floor_divide, maximum, minimum, mul
from primir.ops._operands import choice
from primir.ops._pooling import _adaptive
from primir.ops._windows import Ints, with_spatial_axes
from primir.ops.primitive import Primitive

__all__ = [
    "ResizeBicubic",
    "ResizeBilinear",
    "ResizeBilinearV2",
    "ResizeNearestNeighbor",
    "ResizeNearestNeighborV2",
    "interpolate",
    "upsample",
]

_RANKS = {"nearest": (3, 4, 5), "nearest-exact": (3, 4, 5), "area": (3, 4, 5)}
_RANKS_WITH_CORNERS = {"linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}
_MAX_EXACT_DENOMINATOR = 1024


def _sampling(mode: str, align_corners: bool, half_pixel: bool) -> dict[str, object]:
    """The attributes of onnx.Resize for one of MindSpore's kernels."""
    if align_corners and half_pixel:
        raise UsageError("align_corners and half_pixel_centers cannot both be True")
    grid = "align_corners" if align_corners else "half_pixel" if half_pixel else "asymmetric"
    attrs: dict[str, object] = {"mode": mode, "coordinate_transformation_mode": grid}
    if mode == "nearest":
        attrs["nearest_mode"] = "floor" if grid == "asymmetric" else "round_prefer_ceil"
    if mode == "cubic" and half_pixel:
        attrs |= {"cubic_coeff_a": -0.5, "exclude_outside": True}
    return attrs


def _resize(x: Tensor, sizes: Sequence[int], sampling: dict[str, object]) -> Tensor:
    grid = sampling["coordinate_transformation_mode"]
    lengths = x.shape[2:]
    if sampling["mode"] != "nearest" or all(_is_exact(*pair, grid) for pair in zip(lengths, sizes, strict=True)):
        return apply("onnx.Resize", x, None, None, sizes, axes=tuple(range(2, x.ndim)), **sampling)
    for axis, (length, size) in enumerate(zip(lengths, sizes, strict=True), 2):
        if not proves(length == size):
            x = apply("Gather", x, _nearest_sources(length, size, grid), axis)
    return x


def _is_exact(length: int, size: int, grid: object) -> bool:
    """Whether float32 computes the positions of the samples without rounding."""
    factors = (1,) if grid == "align_corners" else (1, 2, 4, 8, 16, 32)
    return any(proves(size == length * factor) or proves(length == size * factor) for factor in factors)


def _nearest_sources(length: int, size: int, grid: object) -> Tensor:
    """MindSpore computes them in float32, which at a boundary may pick another element than onnx.Resize does."""
    require(length >= 1, f"the resized axes must not be empty, but one has size {length}")
    positions = as_tensor(apply("onnx.Range", 0, size, 1), dtypes.float32)
    if grid == "align_corners":
        positions = mul(positions, div(length - 1, maximum(size - 1, 1)))
        # Adding a half in float32 would round the number just below a half up.
        positions = floor_divide(add(as_tensor(add(positions, positions), dtypes.int64), 1), 2)
    else:
        positions = mul(add(positions, 0.5) if grid == "half_pixel" else positions, div(length, size))
    return minimum(as_tensor(positions, dtypes.int64), length - 1)


def _each_axis(name: str, value: Any, x: Tensor) -> list[Any]:
    values = (
        list(value)
        if isinstance(value, tuple | list) or (isinstance(value, Tensor) and value.ndim)
        else [value] * (x.ndim - 2)
    )
    if len(values) != x.ndim - 2:
        raise ShapeError(f"{name} must have one entry for each spatial axis of {x._type_text()}, but is {value}")
    values = [entry.item() if isinstance(entry, Tensor) else entry for entry in values]
    for entry in values:
        require(entry > 0, f"{name} must be positive, but is {value}")
    return values


def _scaled_size(size: int, factor: float) -> int:
    """`floor(size * factor)`, as a formula where floats compute it without rounding."""
    if not isinstance(factor, Symbolic):
        numerator, denominator = float(factor).as_integer_ratio()
        if denominator <= _MAX_EXACT_DENOMINATOR:
            return size * numerator // denominator
    return math.floor(size * factor)


def interpolate(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resamples the axes after the batch and the channels to `size`, or by `scale_factor`.

    Args:
        mode: 'nearest', 'nearest-exact', 'area', or by rank 'linear', 'bilinear', 'bicubic' or 'trilinear'.
        align_corners: Whether the centres of the corner elements coincide, rather than their outer edges.
        recompute_scale_factor: Whether to sample by the ratio of the sizes, rather than by `scale_factor` itself.
    """
    x, ranks = as_tensor(input), _RANKS | _RANKS_WITH_CORNERS
    if x.ndim not in ranks[choice("mode", mode, list(ranks))]:
        raise ShapeError(
            f"mode '{mode}' needs rank {' or '.join(map(str, ranks[mode]))}, but the input is {x._type_text()}"
        )
    if (size is None) == (scale_factor is None):
        raise UsageError(f"exactly one of size and scale_factor is needed, but they are {size} and {scale_factor}")
    if align_corners is not None and mode in _RANKS:
        raise UsageError(f"align_corners must be None for mode '{mode}', but is {align_corners}")
    kind = "cubic" if mode == "bicubic" else "linear" if mode.endswith("linear") else "nearest"
    sampling = _sampling(kind, bool(align_corners), half_pixel=not align_corners and mode != "nearest")
    if mode == "linear" and not align_corners:
        sampling["coordinate_transformation_mode"] = "pytorch_half_pixel"
    if size is not None:
        sizes = _each_axis("size", size, x)
    else:
        factors = _each_axis("scale_factor", scale_factor, x)
        by_sizes = recompute_scale_factor or align_corners or mode == "area"
        if not by_sizes and not all(proves(factor % 1 == 0) for factor in factors):
            scales = as_tensor(factors, dtypes.float32)
            return apply("onnx.Resize", x, None, scales, axes=tuple(range(2, x.ndim)), **sampling)
        sizes = [_scaled_size(*pair) for pair in zip(x.shape[2:], factors, strict=True)]
    if mode == "area":
        return as_tensor(_adaptive("AdaptiveAvgPool2D", x, len(sizes), sizes))
    return _resize(x, sizes, sampling)


upsample = interpolate


class _Resize(Primitive):
    _mode: str

    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        _sampling(self._mode, align_corners, half_pixel_centers)
        self.align_corners, self.half_pixel_centers = align_corners, half_pixel_centers

    def _to(self, x: Tensor, size: Sequence[int] | Tensor) -> Tensor:
        x = with_spatial_axes(x, 2)
        sizes = _each_axis("size", size, x)
        return _resize(x, sizes, _sampling(self._mode, self.align_corners, self.half_pixel_centers))


class _ToGivenSize(_Resize):
    def __call__(self, image: Tensor, size: Sequence[int] | Tensor) -> Tensor:
        return self._to(image, size)


class _ToOwnSize(_Resize):
    def __init__(self, size: Sequence[int], align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        super().__init__(align_corners, half_pixel_centers)
        self.size = size

    def __call__(self, input_x: Tensor) -> Tensor:
        return self._to(input_x, self.size)


class ResizeNearestNeighbor(_ToOwnSize):
    """Resizes images to `size` by repeating or skipping elements."""

    _mode = "nearest"


class ResizeNearestNeighborV2(_ToGivenSize):
    """`ResizeNearestNeighbor` that takes the size when it is called."""

    _mode = "nearest"


class ResizeBilinear(_ToOwnSize):
    """Resizes images to `size` linearly. By default, element `i` is read at `i * old size / new size`."""

    _mode = "linear"


class ResizeBilinearV2(_ToGivenSize):
    """`ResizeBilinear` that takes the size when it is called."""

    _mode = "linear"


class ResizeBicubic(_ToGivenSize):
    """`ResizeBilinearV2` with cubic interpolation."""

    _mode = "cubic"
