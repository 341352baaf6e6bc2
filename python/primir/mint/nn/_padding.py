"""Padding. One width counts for all sides, and a sequence starts with the two of the last axis."""

from collections.abc import Sequence

from primir._base.errors import ShapeError
from primir._tensors.tensor import Tensor
from primir._torchlike.operands import Ints
from primir.mint.nn import functional
from primir.nn.cell import Cell

__all__ = [
    "ConstantPad1d", "ConstantPad2d", "ConstantPad3d", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d",
    "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d", "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
]  # fmt: skip


class _Pad(Cell):
    _axes: int
    _mode = "constant"
    value: float | None = None

    def __init__(self, padding: Ints) -> None:
        super().__init__()
        self.padding = tuple(padding) if isinstance(padding, Sequence) else (padding,) * (2 * self._axes)
        if len(self.padding) != 2 * self._axes:
            raise ShapeError(f"padding must be one number or {2 * self._axes}, but is {padding}")

    def construct(self, input: Tensor) -> Tensor:
        return functional.pad(input, self.padding, self._mode, self.value)


class _ConstantPad(_Pad):
    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value


class ZeroPad1d(_Pad):
    """Pads the last axis with zeros."""

    _axes = 1


class ZeroPad2d(_Pad):
    """Pads the last two axes with zeros."""

    _axes = 2


class ZeroPad3d(_Pad):
    """Pads the last three axes with zeros."""

    _axes = 3


class ConstantPad1d(_ConstantPad):
    """Pads the last axis with `value`."""

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """Pads the last two axes with `value`."""

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """Pads the last three axes with `value`."""

    _axes = 3


class ReflectionPad1d(_Pad):
    """Pads the last axis with a mirror image."""

    _axes, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Pads the last two axes with a mirror image."""

    _axes, _mode = 2, "reflect"


class ReflectionPad3d(_Pad):
    """Pads the last three axes with a mirror image."""

    _axes, _mode = 3, "reflect"


class ReplicationPad1d(_Pad):
    """Pads the last axis with the elements at the edge."""

    _axes, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Pads the last two axes with the elements at the edge."""

    _axes, _mode = 2, "replicate"


class ReplicationPad3d(_Pad):
    """Pads the last three axes with the elements at the edge."""

    _axes, _mode = 3, "replicate"
