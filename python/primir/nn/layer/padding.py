"""Padding layers. All but `Pad` list their pairs from the last axis backwards: (left, right, top, bottom, ...)."""

from collections.abc import Sequence
from typing import ClassVar

from primir import ops
from primir._base.errors import UsageError
from primir._tensors.tensor import Tensor
from primir.nn.cell import Cell
from primir.ops._operands import choice
from primir.ops._windows import Ints

__all__ = [
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "Pad",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad2d",
]


class Pad(Cell):
    """Pads by one (before, after) pair for each axis, from the first.

    Args:
        mode: 'CONSTANT' adds zeros. 'REFLECT' mirrors at the edge element, and 'SYMMETRIC' repeats it too.
    """

    def __init__(self, paddings: Sequence[Sequence[int]], mode: str = "CONSTANT") -> None:
        super().__init__()
        if not isinstance(paddings, Sequence) or not all(isinstance(x, Sequence) and len(x) == 2 for x in paddings):
            raise UsageError(f"paddings must hold a (before, after) pair for each axis, but is {paddings!r}")
        self.paddings, self.mode = paddings, choice("mode", mode, ("CONSTANT", "REFLECT", "SYMMETRIC"))

    def construct(self, x: Tensor) -> Tensor:
        if self.mode == "CONSTANT":
            return ops.Pad(self.paddings)(x)
        return ops.MirrorPad(self.mode)(x, self.paddings)


class _PadLastAxes(Cell):
    _axes: ClassVar[int]
    _mode: ClassVar[str] = "constant"
    value: float | None = None

    def __init__(self, padding: Ints) -> None:
        super().__init__()
        self.padding = tuple(padding) if isinstance(padding, Sequence) else (padding,) * 2 * self._axes
        if len(self.padding) % 2 or not 0 < len(self.padding) <= 2 * self._axes:
            raise UsageError(f"padding must be one integer, or two for each of {self._axes} axes, but is {padding}")

    def construct(self, x: Tensor) -> Tensor:
        return ops.pad(x, self.padding, self._mode, self.value)

    def extend_repr(self) -> str:
        return f"padding={self.padding}"


class _ConstantPad(_PadLastAxes):
    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value


class ZeroPad2d(_PadLastAxes):
    """Pads the last two axes with zeros. Negative padding crops."""

    _axes = 2


class ConstantPad1d(_ConstantPad):
    """Pads the last axis with `value`. Negative padding crops."""

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """Pads the last two axes with `value`. Negative padding crops."""

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """Pads the last three axes with `value`. Negative padding crops."""

    _axes = 3


class ReflectionPad1d(_PadLastAxes):
    """Pads the last axis by mirroring at the edge element."""

    _axes = 1
    _mode = "reflect"


class ReflectionPad2d(_PadLastAxes):
    """Pads the last two axes by mirroring at the edge element."""

    _axes = 2
    _mode = "reflect"


class ReflectionPad3d(_PadLastAxes):
    """Pads the last three axes by mirroring at the edge element."""

    _axes = 3
    _mode = "reflect"


class ReplicationPad1d(_PadLastAxes):
    """Pads the last axis by repeating the edge element."""

    _axes = 1
    _mode = "replicate"


class ReplicationPad2d(_PadLastAxes):
    """Pads the last two axes by repeating the edge element."""

    _axes = 2
    _mode = "replicate"


class ReplicationPad3d(_PadLastAxes):
    """Pads the last three axes by repeating the edge element."""

    _axes = 3
    _mode = "replicate"
