"""Loss scales for `Model` and `build_train_network`."""

from primir import nn
from primir.amp._scalers import checked_scale
from primir.nn._checks import positive
from primir.nn._settings import above_zero

_MAX_OVERFLOWS = 1000
"""In a row. By then the scale is 1, and the fault lies elsewhere."""


class LossScaleManager:
    """The base of managers."""

    def get_loss_scale(self) -> float | None:
        """The present scale."""
        return None

    def update_loss_scale(self, overflow: bool) -> None:
        """Follows a step."""

    def get_drop_overflow_update(self) -> bool:
        """Whether a step whose gradients are not finite is left out."""
        return self.get_update_cell() is not None

    def get_update_cell(self) -> nn.Cell | None:
        """What updates the scale within the step."""
        return None


class FixedLossScaleManager(LossScaleManager):
    """Without `drop_overflow_update` the gradients stay scaled, and the optimizer needs the same `loss_scale`."""

    def __init__(self, loss_scale: float = 128.0, drop_overflow_update: bool = True) -> None:
        self._loss_scale, self._drops = checked_scale("loss_scale", loss_scale), drop_overflow_update

    def get_loss_scale(self) -> float:
        return self._loss_scale

    def get_drop_overflow_update(self) -> bool:
        return self._drops

    def get_update_cell(self) -> nn.Cell | None:
        return nn.FixedLossScaleUpdateCell(self._loss_scale) if self._drops else None


class DynamicLossScaleManager(LossScaleManager):
    """Divides the scale by `scale_factor` after an overflow, and multiplies it after `scale_window` steps without."""

    def __init__(self, init_loss_scale: float = 2**24, scale_factor: float = 2, scale_window: int = 2000) -> None:
        self.loss_scale = checked_scale("init_loss_scale", init_loss_scale)
        self.scale_factor = above_zero("scale_factor", scale_factor)
        self.scale_window = positive("scale_window", scale_window)
        self._clean_steps = self._overflows = 0

    def get_loss_scale(self) -> float:
        return self.loss_scale

    def update_loss_scale(self, overflow: bool) -> None:
        self._clean_steps, self._overflows = (0, self._overflows + 1) if overflow else (self._clean_steps + 1, 0)
        if self._overflows > _MAX_OVERFLOWS:
            raise RuntimeError(f"the gradients have not been finite for {self._overflows} steps")
        if overflow:
            self.loss_scale = max(self.loss_scale / self.scale_factor, 1)
        elif self._clean_steps % self.scale_window == 0:
            self.loss_scale *= self.scale_factor

    def get_drop_overflow_update(self) -> bool:
        return True

    def get_update_cell(self) -> nn.Cell:
        return nn.DynamicLossScaleUpdateCell(self.loss_scale, self.scale_factor, self.scale_window)
