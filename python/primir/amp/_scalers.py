"""Loss scales for a step that is written as a function."""

import abc
from typing import Any

from primir import ops
from primir._base.dtype import bool_, float32, int32
from primir._base.errors import UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn._checks import positive
from primir.nn._settings import at_least_zero
from primir.nn.loss_scale import scaled, unscaled


def checked_scale(name: str, value: float) -> float:
    if at_least_zero(name, value) < 1:
        raise UsageError(f"{name} must be 1 or more, but is {value}")
    return value


class LossScaler(abc.ABC):
    """Scales a loss, unscales it and its gradients, and adjusts the scale by whether those were finite."""

    @abc.abstractmethod
    def scale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def unscale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def adjust(self, grads_finite: Tensor) -> bool: ...


class _ByParameter(LossScaler):
    def __init__(self, scale_value: float) -> None:
        self.scale_value = Parameter(Tensor(checked_scale("scale_value", scale_value), float32), "scale_value")

    def scale(self, inputs: Any) -> Any:
        return scaled(inputs, self.scale_value)

    def unscale(self, inputs: Any) -> Any:
        return unscaled(inputs, self.scale_value)


class StaticLossScaler(_ByParameter):
    """A scale that stays as it is."""

    def adjust(self, grads_finite: Tensor) -> bool:
        return False


class DynamicLossScaler(_ByParameter):
    """Divides the scale by `scale_factor` after an overflow, and multiplies it after `scale_window` steps without."""

    def __init__(self, scale_value: float, scale_factor: int, scale_window: int) -> None:
        super().__init__(scale_value)
        self.scale_factor = positive("scale_factor", scale_factor)
        self.scale_window = positive("scale_window", scale_window)
        self.counter = Parameter(Tensor(0, int32), "counter")

    def adjust(self, grads_finite: Tensor) -> bool:
        finite, scale = as_tensor(grads_finite, bool_), self.scale_value
        raised, lowered = scale * self.scale_factor, ops.maximum(scale / self.scale_factor, 1.0)
        is_due = ops.logical_and(self.counter == self.scale_window - 1, ops.isfinite(raised))
        ops.assign(scale, ops.where(finite, ops.where(is_due, raised, scale), lowered))
        ops.assign(self.counter, ops.where(finite, (self.counter + 1) % self.scale_window, 0))
        return True
