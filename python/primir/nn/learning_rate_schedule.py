"""Cells that compute a learning rate from the count of steps."""

import math

from primir import ops
from primir._base.dtype import float32
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir.nn._checks import positive
from primir.nn._settings import above_zero, at_least_zero, require_ordered
from primir.nn.cell import Cell

__all__ = [
    "CosineDecayLR",
    "ExponentialDecayLR",
    "InverseDecayLR",
    "NaturalExpDecayLR",
    "PolynomialDecayLR",
    "WarmUpLR",
]


class LearningRateSchedule(Cell):
    """The base of schedules. A subclass defines `construct(global_step)`, which counts from 0."""

    def __init__(self) -> None:
        super().__init__()


class _Decay(LearningRateSchedule):
    def __init__(self, learning_rate: float, decay_rate: float, decay_steps: int, is_stair: bool = False) -> None:
        super().__init__()
        self.learning_rate = above_zero("learning_rate", learning_rate)
        self.decay_rate = above_zero("decay_rate", decay_rate)
        self.decay_steps, self.is_stair = positive("decay_steps", decay_steps), is_stair

    def _periods(self, global_step: Tensor) -> Tensor:
        periods = as_tensor(global_step, float32) / self.decay_steps
        return ops.floor(periods) if self.is_stair else periods


class ExponentialDecayLR(_Decay):
    """`learning_rate * decay_rate ** (step / decay_steps)`. `is_stair` rounds the quotient down."""

    def construct(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * self.decay_rate ** self._periods(global_step)


class NaturalExpDecayLR(_Decay):
    """`learning_rate * exp(-decay_rate * step)`. `is_stair` rounds the step down to a multiple of `decay_steps`."""

    def construct(self, global_step: Tensor) -> Tensor:
        step = self._periods(global_step) * self.decay_steps if self.is_stair else as_tensor(global_step, float32)
        return self.learning_rate * ops.exp(-self.decay_rate * step)


class InverseDecayLR(_Decay):
    """`learning_rate / (1 + decay_rate * step / decay_steps)`. `is_stair` rounds the quotient of the steps down."""

    def construct(self, global_step: Tensor) -> Tensor:
        return self.learning_rate / (1 + self.decay_rate * self._periods(global_step))


def _progress(global_step: Tensor, steps: int) -> Tensor:
    return ops.minimum(as_tensor(global_step, float32), steps) / steps


class CosineDecayLR(LearningRateSchedule):
    """Falls from `max_lr` to `min_lr` along half a cosine, and stays there."""

    def __init__(self, min_lr: float, max_lr: float, decay_steps: int) -> None:
        super().__init__()
        self.min_lr, self.max_lr = at_least_zero("min_lr", min_lr), above_zero("max_lr", max_lr)
        require_ordered("min_lr", min_lr, "max_lr", max_lr)
        self.decay_steps = positive("decay_steps", decay_steps)

    def construct(self, global_step: Tensor) -> Tensor:
        wave = ops.cos(math.pi * _progress(global_step, self.decay_steps))
        return self.min_lr + (self.max_lr - self.min_lr) / 2 * (1 + wave)


class PolynomialDecayLR(LearningRateSchedule):
    """Falls to `end_learning_rate` as `(1 - step / decay_steps) ** power`.

    With `update_decay_steps`, the end moves on by `decay_steps` whenever it is passed.
    """

    def __init__(
        self,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float,
        update_decay_steps: bool = False,
    ) -> None:
        super().__init__()
        self.start_learning_rate = above_zero("learning_rate", learning_rate)
        self.end_learning_rate = at_least_zero("end_learning_rate", end_learning_rate)
        self.decay_steps, self.power = positive("decay_steps", decay_steps), above_zero("power", power)
        self.update_decay_steps = update_decay_steps

    def construct(self, global_step: Tensor) -> Tensor:
        if self.update_decay_steps:
            step = as_tensor(global_step, float32)
            progress = step / (self.decay_steps * ops.maximum(ops.ceil(step / self.decay_steps), 1))
        else:
            progress = _progress(global_step, self.decay_steps)
        span = self.start_learning_rate - self.end_learning_rate
        return self.end_learning_rate + span * (1 - progress) ** self.power


class WarmUpLR(LearningRateSchedule):
    """Rises evenly from 0 to `learning_rate`, and stays there."""

    def __init__(self, learning_rate: float, warmup_steps: int) -> None:
        super().__init__()
        self.learning_rate = at_least_zero("learning_rate", learning_rate)
        self.warmup_steps = positive("warmup_steps", warmup_steps)

    def construct(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * _progress(global_step, self.warmup_steps)
