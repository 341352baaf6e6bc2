"""Lists with a learning rate for each step. All but `piecewise_constant_lr` change only between epochs."""

import math
from collections.abc import Sequence

from primir._base.errors import UsageError
from primir.nn._checks import positive
from primir.nn._settings import above_zero, at_least_zero, require_ordered

__all__ = [
    "cosine_decay_lr",
    "exponential_decay_lr",
    "inverse_decay_lr",
    "natural_exp_decay_lr",
    "piecewise_constant_lr",
    "polynomial_decay_lr",
    "warmup_lr",
]


def _periods(total_step: int, step_per_epoch: int, period: int, is_stair: bool = False) -> list[float]:
    """For each step, the whole epochs before it in units of `period`."""
    positive("step_per_epoch", step_per_epoch)
    positive("the number of epochs", period)
    epochs = (step // step_per_epoch for step in range(positive("total_step", total_step)))
    return [epoch // period if is_stair else epoch / period for epoch in epochs]


def piecewise_constant_lr(milestone: Sequence[int], learning_rates: Sequence[float]) -> list[float]:
    """Each rate serves the steps up to its milestone."""
    if len(milestone) != len(learning_rates) or sorted(milestone) != list(milestone):
        raise UsageError("the milestones must rise, and each needs a learning rate")
    rates: list[float] = []
    for end, rate in zip(milestone, learning_rates, strict=True):
        rates += [rate] * (positive("a milestone", end) - len(rates))
    return rates


def exponential_decay_lr(
    learning_rate: float,
    decay_rate: float,
    total_step: int,
    step_per_epoch: int,
    decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:
    """`learning_rate * decay_rate ** (epoch / decay_epoch)`. `is_stair` rounds the quotient down."""
    start, decay = above_zero("learning_rate", learning_rate), above_zero("decay_rate", decay_rate)
    return [start * decay**periods for periods in _periods(total_step, step_per_epoch, decay_epoch, is_stair)]


def natural_exp_decay_lr(
    learning_rate: float,
    decay_rate: float,
    total_step: int,
    step_per_epoch: int,
    decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:
    """`learning_rate * exp(-decay_rate * epoch)`. `is_stair` rounds the epoch down to a multiple of `decay_epoch`."""
    start, decay = above_zero("learning_rate", learning_rate), above_zero("decay_rate", decay_rate) * decay_epoch
    return [start * math.exp(-decay * x) for x in _periods(total_step, step_per_epoch, decay_epoch, is_stair)]


def inverse_decay_lr(
    learning_rate: float,
    decay_rate: float,
    total_step: int,
    step_per_epoch: int,
    decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:
    """`learning_rate / (1 + decay_rate * epoch / decay_epoch)`. `is_stair` rounds the quotient of the epochs down."""
    start, decay = above_zero("learning_rate", learning_rate), above_zero("decay_rate", decay_rate)
    return [start / (1 + decay * periods) for periods in _periods(total_step, step_per_epoch, decay_epoch, is_stair)]


def cosine_decay_lr(
    min_lr: float, max_lr: float, total_step: int, step_per_epoch: int, decay_epoch: int
) -> list[float]:
    """Falls from `max_lr` to `min_lr` along half a cosine, and stays there."""
    require_ordered("min_lr", at_least_zero("min_lr", min_lr), "max_lr", max_lr)
    waves = (math.cos(math.pi * min(periods, 1)) for periods in _periods(total_step, step_per_epoch, decay_epoch))
    return [min_lr + (max_lr - min_lr) / 2 * (1 + wave) for wave in waves]


def polynomial_decay_lr(
    learning_rate: float,
    end_learning_rate: float,
    total_step: int,
    step_per_epoch: int,
    decay_epoch: int,
    power: float,
    update_decay_epoch: bool = False,
) -> list[float]:
    """Falls to `end_learning_rate` as `(1 - epoch / decay_epoch) ** power`.

    With `update_decay_epoch`, the end moves on by `decay_epoch` whenever it is passed.
    """
    span = above_zero("learning_rate", learning_rate) - at_least_zero("end_learning_rate", end_learning_rate)
    above_zero("power", power)
    periods = _periods(total_step, step_per_epoch, decay_epoch)
    progress = (x / max(math.ceil(x), 1) if update_decay_epoch else min(x, 1) for x in periods)
    return [end_learning_rate + span * (1 - x) ** power for x in progress]


def warmup_lr(learning_rate: float, total_step: int, step_per_epoch: int, warmup_epoch: int) -> list[float]:
    """Rises evenly from 0 to `learning_rate`, and stays there."""
    end = at_least_zero("learning_rate", learning_rate)
    return [end * min(periods, 1) for periods in _periods(total_step, step_per_epoch, warmup_epoch)]
