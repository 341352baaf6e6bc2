"""Adding elements at the ends of axes."""

from collections.abc import Sequence
from typing import Any

from primir._base.errors import ShapeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import proves, require
from primir.ops._casting import identity, sizes_in
from primir.ops._operands import Operand, choice, operand
from primir.ops.primitive import Primitive

__all__ = ["MirrorPad", "Pad", "PadV3", "pad"]

Pairs = Sequence[Sequence[int]] | Tensor
_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _mirrored(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    """Pads with the reflection that repeats the edge."""
    size = x.shape[axis]
    backwards = apply("onnx.Slice", x, (-1,), (-size - 1,), (axis,), (-1,))
    head = apply("onnx.Slice", backwards, (size - before,), (size,), (axis,))
    tail = apply("onnx.Slice", backwards, (0,), (after,), (axis,))
    return apply("Concat", head, x, tail, axis=axis)


def pad_axes(x: Tensor, pairs: Pairs, mode: str = "constant", value: Operand | None = None) -> Tensor:
    """Pads every axis by its (before, after). The modes are NumPy's: constant, reflect, symmetric, edge and wrap."""
    x, widths = operand(x), [sizes_in(pair) for pair in pairs]
    if len(widths) != x.ndim or any(len(pair) != 2 for pair in widths):
        raise ShapeError(f"{x._type_text()} needs a (before, after) for each axis, but the paddings are {widths}")
    padded = [(axis, pair) for axis, pair in enumerate(widths) if not all(proves(width == 0) for width in pair)]
    for axis, pair in padded if mode in ("reflect", "symmetric") else ():
        most = x.shape[axis] - (mode == "reflect")
        for width in pair:
            require(width <= most, f"axis {axis} can be mirrored by at most {most}, but the padding is {width}")
            require(mode == "reflect" or width >= 0, f"a symmetric padding must not be negative, but is {width}")
        if mode == "symmetric":
            x = _mirrored(x, axis, *pair)
    if mode == "symmetric" or not padded:
        return identity(x)
    pads = [pair[side] for side in (0, 1) for pair in widths]
    return apply("onnx.Pad", x, pads, None if value is None else as_tensor(value, x.dtype), mode=mode)


def pad(
    input_x: Tensor,
    padding: Sequence[int] | Tensor = (),
    mode: str = "constant",
    value: Operand | None = None,
    *,
    paddings: Pairs | None = None,
) -> Tensor:
    """Pads by (before, after) of the last axis, then of the one before it, and so on. A negative width removes.

    `mode` is 'constant', 'reflect', 'replicate' or 'circular'. MindSpore 1 took `paddings`, a pair for every axis from
    the first, and models written for it still do.
    """
    pairs_given: Any = padding if paddings is None else paddings
    if isinstance(pairs_given, tuple | list) and any(isinstance(pair, tuple | list) for pair in pairs_given):
        return pad_axes(input_x, pairs_given, _MODES[choice("mode", mode, tuple(_MODES))], value)
    x, widths = as_tensor(input_x), sizes_in(padding)
    if len(widths) % 2 or len(widths) > 2 * x.ndim:
        raise ShapeError(f"the padding must be at most {x.ndim} pairs for {x._type_text()}, but is {widths}")
    if choice("mode", mode, tuple(_MODES)) != "constant" and value is not None and not proves(value == 0):
        raise UsageError(f"only the mode 'constant' takes a value, but the mode is {mode!r}")
    pairs = [widths[i : i + 2] for i in range(0, len(widths), 2)]
    return pad_axes(x, [*[(0, 0)] * (x.ndim - len(pairs)), *pairs[::-1]], _MODES[mode], value)


class MirrorPad(Primitive):
    """Pads every axis with its reflection, which under 'SYMMETRIC' repeats the edge and under 'REFLECT' does not."""

    def __init__(self, mode: str = "REFLECT") -> None:
        self.mode = choice("mode", mode, ("REFLECT", "SYMMETRIC"))

    def __call__(self, input_x: Tensor, paddings: Pairs) -> Tensor:
        return pad_axes(input_x, paddings, self.mode.lower())


class PadV3(Primitive):
    """`pad` as a primitive. Without `paddings_contiguous`, all the leading widths come first."""

    def __init__(self, mode: str = "constant", paddings_contiguous: bool = True) -> None:
        self.mode = choice("mode", mode, ("constant", "reflect", "edge", "circular"))
        self.paddings_contiguous = paddings_contiguous

    def __call__(self, x: Tensor, paddings: Sequence[int] | Tensor, constant_value: Operand | None = None) -> Tensor:
        widths = sizes_in(paddings)
        half = len(widths) // 2
        if not self.paddings_contiguous and len(widths) % 2 == 0:
            widths = tuple(width for i in range(half) for width in widths[i::half])
        return pad(x, widths, "replicate" if self.mode == "edge" else self.mode, constant_value)


class Pad(Primitive):
    """Pads with zeros, by a (before, after) for every axis from the first."""

    def __init__(self, paddings: Pairs) -> None:
        self.paddings = paddings

    def __call__(self, x: Tensor) -> Tensor:
        return pad_axes(x, self.paddings)
