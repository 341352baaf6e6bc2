"""Padding, resizing and resampling of spatial axes."""

import math
from collections.abc import Sequence
from typing import Any

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError, UnsupportedError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.arithmetic import add, clamp, div, mul, sub
from primir._torchlike.operands import Ints, needs_float, needs_one_dtype, needs_rank, sizes_of
from primir._torchlike.unary import floor
from primir._torchlike.windows import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from primir._tracing.size import proves, require
from primir.ops import _names as ops

__all__ = ["affine_grid", "grid_sample", "interpolate", "pad", "pixel_shuffle", "pixel_unshuffle"]

_NEAREST = ("nearest", "nearest-exact")
_RANKS = {"linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}
_CUBIC = -0.75


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    widths = sizes_of([pad])
    if mode != "constant":
        needs_rank(input, len(widths) // 2 + 1, len(widths) // 2 + 2)
    if mode == "circular":
        for i, width in enumerate(widths):
            require(width <= input.shape[-1 - i // 2], f"a circular padding of {width} wraps around more than once")
    return ops.pad(input, widths, mode, value)


def _each_axis(name: str, value: Any, x: Tensor) -> list[Any]:
    values = list(value) if isinstance(value, Sequence) else [value] * (x.ndim - 2)
    if len(values) != x.ndim - 2:
        raise ShapeError(f"{name} needs an entry for each spatial axis of {x._type_text()}, but is {value}")
    return [entry.item() if isinstance(entry, Tensor) else entry for entry in values]


def _scaled(length: int, factor: Any) -> int:
    """A formula where floats compute it without rounding."""
    if type(factor) in (int, float) and (ratio := float(factor).as_integer_ratio())[1] <= 1024:
        return length * ratio[0] // ratio[1]
    return math.floor(length * factor)  # type: ignore[no-any-return]


def _nearest(x: Tensor, axis: int, size: int, factor: Any, mode: str) -> Tensor:
    """PyTorch finds the sources in float32."""
    length = x.shape[axis]
    if proves(size == length) and factor is None:
        return x
    step = div(length, size) if factor is None else as_tensor(1 / factor, dtypes.float32)
    places = ops.arange(size, dtype=dtypes.float32)
    sources = mul(places if mode == "nearest" else add(places, 0.5), as_tensor(step, dtypes.float32))
    return apply("Gather", x, clamp(as_tensor(sources, dtypes.int64), None, length - 1), axis)


def _cubic_weights(t: Tensor) -> list[Tensor]:
    def near(d: Tensor) -> Tensor:
        return add(mul(mul(sub(mul(d, _CUBIC + 2), _CUBIC + 3), d), d), 1)

    def far(d: Tensor) -> Tensor:
        return mul(sub(mul(add(mul(sub(d, 5), d), 8), d), 4), _CUBIC)

    return [far(add(t, 1)), near(t), near(sub(1, t)), far(sub(2, t))]


def _by_factor(x: Tensor, axis: int, size: int, factor: Any, is_cubic: bool) -> Tensor:
    """For samples that are `1 / factor` apart, which is not the ratio of the sizes."""
    places = sub(mul(add(ops.arange(size, dtype=dtypes.float32), 0.5), 1 / factor), 0.5)
    places = places if is_cubic else clamp(places, 0)
    t = sub(places, left := floor(places))
    weights = _cubic_weights(t) if is_cubic else [sub(1, t), t]
    terms = []
    for offset, weight in enumerate(weights, -is_cubic):
        sources = clamp(add(as_tensor(left, dtypes.int64), offset), 0, x.shape[axis] - 1)
        along = apply("Reshape", as_tensor(weight, x.dtype), (size, *[1] * (x.ndim - axis - 1)))
        terms.append(mul(apply("Gather", x, sources, axis), along))
    return ops.addn(terms)


def interpolate(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    if mode not in (*_RANKS, *_NEAREST, "area"):
        raise UnsupportedError(f"the mode {mode!r} is not supported")
    needs_rank(input, *_RANKS.get(mode, (3, 4, 5)))
    if (size is None) == (scale_factor is None):
        raise UsageError(f"exactly one of size and scale_factor is needed, but they are {size} and {scale_factor}")
    if (align_corners is not None and mode not in _RANKS) or (antialias and mode not in ("bilinear", "bicubic")):
        raise UsageError(f"the mode {mode!r} takes no {'antialias' if antialias else 'align_corners'}")
    lengths, axes = input.shape[2:], tuple(range(2, input.ndim))
    factors: list[Any] = [None] * len(axes)
    if size is None:
        given = _each_axis("scale_factor", scale_factor, input)
        sizes = list(map(_scaled, lengths, given))
        if not (recompute_scale_factor or align_corners or all(proves(factor % 1 == 0) for factor in given)):
            factors = given
    else:
        sizes = list(sizes_of(_each_axis("size", size, input)))
    for each in (*lengths, *sizes):
        require(each >= 1, f"no size may be 0, but {input._type_text()} is resized to {sizes}")
    if mode == "area":
        return (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)[len(axes) - 1](input, sizes)  # type: ignore[no-any-return]
    if mode in _NEAREST:
        if all(any(proves(new == old * k) for k in (1, 2, 4, 8)) for old, new in zip(lengths, sizes, strict=True)):
            grid = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return apply("onnx.Resize", input, None, None, sizes, axes=axes, **grid)
        for axis, each, factor in zip(axes, sizes, factors, strict=True):
            input = _nearest(input, axis, each, factor, mode)
        return input
    needs_float(input)
    if antialias and (align_corners or factors[0] is not None):
        raise UnsupportedError("antialias is supported only with a size, and without align_corners")
    if factors[0] is not None:
        for axis, each, factor in zip(axes, sizes, factors, strict=True):
            input = _by_factor(input, axis, each, factor, mode == "bicubic")
        return input
    sampling: dict[str, object] = {
        "mode": "cubic" if mode == "bicubic" else "linear",
        "coordinate_transformation_mode": "align_corners" if align_corners else "half_pixel",
    }
    if antialias:
        sampling |= {"antialias": True, "cubic_coeff_a": -0.5, "exclude_outside": True}
    return apply("onnx.Resize", input, None, None, sizes, axes=axes, **sampling)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    needs_one_dtype(input, grid)
    kind = {"bilinear": "linear", "bicubic": "cubic"}.get(mode, mode)
    return apply(
        "onnx.GridSample", input, grid, mode=kind, padding_mode=padding_mode, align_corners=bool(align_corners)
    )


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    return apply("onnx.AffineGrid", theta, sizes_of([size]), align_corners=bool(align_corners))


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    return ops.pixel_shuffle(input, upscale_factor)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    return ops.pixel_unshuffle(input, downscale_factor)
