"""Schedulers, each of whose steps sets the learning rates of an optimizer's groups.

Most compute a rate from the one before, so that several of them can act on one optimizer.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any

from primir import ops
from primir._base.choice import choice
from primir._base.dtype import float32
from primir._base.errors import DTypeError, TraceError, UsageError
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing.calls import prepared
from primir._tracing.control import cond
from primir._tracing.trace import current
from primir.experimental.optim.optimizer import Optimizer
from primir.nn._checks import positive

__all__ = [
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

_Function = Callable[[Tensor], Any]


def _for_each_group(optimizer: Optimizer, name: str, given: Any) -> list[Any]:
    count = len(optimizer.param_groups)
    if isinstance(given, list | tuple) and len(given) != count:
        raise UsageError(f"the optimizer has {count} groups, but {name} has {len(given)} entries")
    return list(given) if isinstance(given, list | tuple) else [given] * count


class _Scheduler:
    def __init__(self, optimizer: Optimizer, last_epoch: int) -> None:
        if not isinstance(optimizer, Optimizer):
            raise DTypeError(f"a scheduler takes an optimizer of experimental.optim, not {type(optimizer).__name__}")
        self.optimizer, self._last_lr = optimizer, optimizer.lrs
        self.last_epoch = Parameter(Tensor(last_epoch, float32), f"last_epoch_{type(self).__name__}")

    def get_last_lr(self) -> list[Tensor]:
        """The present rate of each group."""
        return [rate.value() for rate in self._last_lr]

    def _set(self, rates: Sequence[Any]) -> None:
        for parameter, rate in zip(self._last_lr, rates, strict=True):
            ops.assign(parameter, rate)

    def _refuse_trace(self) -> None:
        if current.trace is not None:
            raise TraceError(f"{type(self).__name__} decides in Python, so call its step outside the compiled function")


class LRScheduler(_Scheduler):
    """The base of schedulers. A subclass defines `get_lr`, from `last_epoch` and `base_lrs` or `get_last_lr()`.

    Args:
        last_epoch: To resume, the last epoch that was run. Each group then needs its `initial_lr`.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        super().__init__(optimizer, last_epoch)
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise UsageError("to resume a schedule, each group of the optimizer needs an 'initial_lr'")
            group.setdefault("initial_lr", group["lr"].value())
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self.step()

    def get_lr(self) -> list[Any]:
        """The rates for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} defines no method get_lr")

    def _get_closed_form_lr(self) -> list[Any]:
        return self.get_lr()

    def step(self, epoch: float | None = None) -> bool:
        """Goes to the next epoch, or to `epoch`."""
        ops.assign(self.last_epoch, self.last_epoch + 1 if epoch is None else epoch)
        self._set(prepared(self.get_lr if epoch is None else self._get_closed_form_lr)())
        return True


class _ByFactors(LRScheduler):
    _change: _Function
    """Of the rate, from the epoch before to this one."""
    _total: _Function
    """The product of the changes so far."""

    def get_lr(self) -> list[Any]:
        return [rate * self._change(self.last_epoch) for rate in self._last_lr]

    def _get_closed_form_lr(self) -> list[Any]:
        return [rate * self._total(self.last_epoch) for rate in self.base_lrs]


class StepLR(_ByFactors):
    """Multiplies by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = positive("step_size", step_size), gamma
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: Tensor) -> Tensor:
        return ops.where(ops.logical_and(epoch > 0, epoch % self.step_size == 0), self.gamma, 1.0)

    def _total(self, epoch: Tensor) -> Tensor:
        return self.gamma ** (epoch // self.step_size)


class ExponentialLR(StepLR):
    """Multiplies by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        super().__init__(optimizer, 1, gamma, last_epoch)

    def _total(self, epoch: Tensor) -> Tensor:
        return self.gamma**epoch


class MultiStepLR(_ByFactors):
    """Multiplies by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Sequence[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _change(self, epoch: Tensor) -> Tensor:
        return self.gamma ** ops.equal(Tensor(self.milestones, float32), epoch).astype(float32).sum()

    def _total(self, epoch: Tensor) -> Tensor:
        return self.gamma ** (Tensor(self.milestones, float32) <= epoch).astype(float32).sum()


class _Ramp(_ByFactors):
    """Follows `_total` until `total_iters`."""

    total_iters: int

    def _change(self, epoch: Tensor) -> Tensor:
        before = ops.where(epoch == 0, 1.0, self._total(epoch - 1))
        return ops.where(epoch > self.total_iters, 1.0, self._total(epoch) / before)

    def _progress(self, epoch: Tensor) -> Tensor:
        return ops.minimum(epoch, self.total_iters) / self.total_iters


class ConstantLR(_Ramp):
    """Holds the rate at `factor` times its own for `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        if not 0 < factor <= 1:
            raise UsageError(f"factor must be above 0 and at most 1, but is {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: Tensor) -> Tensor:
        return ops.where(epoch < self.total_iters, self.factor, 1.0)


class LinearLR(_Ramp):
    """Moves a factor of the rate evenly from `start_factor` to `end_factor`."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise UsageError(
                f"the factors must be at most 1, and the first above 0, not {start_factor} and {end_factor}"
            )
        self.start_factor, self.end_factor = start_factor, end_factor
        self.total_iters = positive("total_iters", total_iters)
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: Tensor) -> Tensor:
        return self.start_factor + (self.end_factor - self.start_factor) * self._progress(epoch)


class PolynomialLR(_Ramp):
    """Falls to 0 as `(1 - epoch / total_iters) ** power`."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = positive("total_iters", total_iters), power
        super().__init__(optimizer, last_epoch)

    def _total(self, epoch: Tensor) -> Tensor:
        return (1 - self._progress(epoch)) ** self.power


class _ByFunctions(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: _Function | Sequence[_Function], last_epoch: int = -1) -> None:
        self.lr_lambdas = _for_each_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def _times(self, rates: Sequence[Any]) -> list[Any]:
        return [rate * prepared(f)(self.last_epoch.value()) for rate, f in zip(rates, self.lr_lambdas, strict=True)]


class LambdaLR(_ByFunctions):
    """The first rate times `lr_lambda(epoch)`. The epoch is a tensor."""

    def get_lr(self) -> list[Any]:
        return self._times(self.base_lrs)


class MultiplicativeLR(_ByFunctions):
    """Multiplies by `lr_lambda(epoch)` in each epoch but the first. The epoch is a tensor."""

    def get_lr(self) -> list[Any]:
        return cond(self.last_epoch > 0, lambda: self._times(self._last_lr), self.get_last_lr)


def _half_wave(progress: Any) -> Tensor:
    """From 1 down to 0. As a square it keeps its precision near 0, where `CosineAnnealingLR` divides by it."""
    return ops.square(ops.sin(math.pi / 2 * (1 - progress)))


class CosineAnnealingLR(LRScheduler):
    """Falls to `eta_min` along half a cosine in `T_max` epochs, and then rises again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:  # noqa: N803
        self.T_max, self.eta_min = positive("T_max", T_max), eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        epoch, low = self.last_epoch, self.eta_min
        now, before = (_half_wave(x % (2 * self.T_max) / self.T_max) for x in (epoch, epoch - 1))
        return [
            ops.where(
                epoch == 0, rate, ops.where(before == 0, rate + (base - low) * now, low + (rate - low) * now / before)
            )
            for rate, base in zip(self._last_lr, self.base_lrs, strict=True)
        ]

    def _get_closed_form_lr(self) -> list[Any]:
        return [self.eta_min + (x - self.eta_min) * _half_wave(self.last_epoch / self.T_max) for x in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls to `eta_min` along half a cosine and starts again. Each period is `T_mult` times the one before."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,  # noqa: N803
        T_mult: int = 1,  # noqa: N803
        eta_min: float = 0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = positive("T_0", T_0), positive("T_mult", T_mult), eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        position, period = self.last_epoch % self.T_0, self.T_0
        if self.T_mult > 1:
            self._refuse_trace()
            position = self.last_epoch.value()
            while position >= period:
                position, period = position - period, period * self.T_mult
        return [self.eta_min + (base - self.eta_min) * _half_wave(position / period) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> bool:
        super().step(epoch)
        ops.assign(self.last_epoch, ops.floor(self.last_epoch))
        return True


class CyclicLR(LRScheduler):
    """Rises evenly from `base_lr` to `max_lr` and falls again, over and over.

    Args:
        mode: The height stays ("triangular"), halves with each cycle ("triangular2"), or shrinks by `gamma` with
            each step ("exp_range").
        scale_fn: In place of `mode`, gives the height from the "cycle" or the "iterations", as `scale_mode` says.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: _Function | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
    ) -> None:
        lows, highs = _for_each_group(optimizer, "base_lr", base_lr), _for_each_group(optimizer, "max_lr", max_lr)
        self._bounds = list(zip(lows, highs, strict=True))
        self._up, self._down = step_size_up, step_size_up if step_size_down is None else step_size_down
        if scale_fn is None:
            base = {"triangular": 1.0, "triangular2": 0.5, "exp_range": gamma}
            ratio, by_cycle = base[choice("mode", mode, list(base))], mode != "exp_range"
            scale_fn, scale_mode = lambda x: ratio ** (x - 1 if by_cycle else x), "cycle" if by_cycle else "iterations"
        self.scale_fn, self.scale_mode = scale_fn, choice("scale_mode", scale_mode, ("cycle", "iterations"))
        if last_epoch == -1:
            for group, low in zip(optimizer.param_groups, lows, strict=True):
                group["lr"] = low
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        epoch, length = self.last_epoch.value(), self._up + self._down
        position = epoch % length
        share = ops.where(position <= self._up, position / self._up, (length - position) / self._down)
        height = share * prepared(self.scale_fn)(epoch // length + 1 if self.scale_mode == "cycle" else epoch)
        return [low + (high - low) * height for low, high in self._bounds]


class SequentialLR(_Scheduler):
    """Lets each scheduler take over, from its own epoch 0, at its milestone."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(optimizer, last_epoch + 1)
        if len(milestones) != len(schedulers) - 1 or any(x.optimizer is not optimizer for x in schedulers):
            raise UsageError("the schedulers must all belong to the optimizer, with a milestone between each two")
        self._schedulers, self.milestones = schedulers, milestones
        # Building each scheduler has taken its first step.
        self._set([group["initial_lr"] for group in optimizer.param_groups])
        for scheduler in schedulers:
            ops.assign_sub(scheduler.last_epoch, 1)
        schedulers[0].step()

    def step(self) -> None:
        """Goes to the next epoch."""
        self._refuse_trace()
        epoch = int(ops.assign_add(self.last_epoch, 1))
        scheduler = self._schedulers[bisect.bisect_right(self.milestones, epoch)]
        if epoch in self.milestones:
            scheduler.step(0)
        else:
            scheduler.step()


class ReduceLROnPlateau(_Scheduler):
    """Multiplies by `factor` once more than `patience` steps have not beaten the best value by `threshold`."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        super().__init__(optimizer, 0)
        if factor >= 1:
            raise UsageError(f"factor must be below 1, but is {factor}")
        self.mode = choice("mode", mode, ("min", "max"))
        self.threshold_mode = choice("threshold_mode", threshold_mode, ("rel", "abs"))
        self.factor, self.patience, self.threshold, self.cooldown, self.eps = factor, patience, threshold, cooldown, eps
        self.min_lrs = _for_each_group(optimizer, "min_lr", min_lr)
        self.best, self.wait, self.cooldown_counter = math.inf if mode == "min" else -math.inf, 0, 0

    def in_cooldown(self) -> bool:
        """Whether steps do not count, so soon after a reduction."""
        return self.cooldown_counter > 0

    def step(self, metrics: Tensor | float) -> bool:
        """Takes this epoch's value."""
        self._refuse_trace()
        ops.assign_add(self.last_epoch, 1)
        value, sign = float(metrics), -1 if self.mode == "min" else 1
        margin = sign * self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        self.best, self.wait = (value, 0) if sign * value > sign * bar else (self.best, self.wait + 1)
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self.wait > self.patience:
            self.cooldown_counter, self.wait = self.cooldown, 0
            for rate, least in zip(self._last_lr, self.min_lrs, strict=True):
                if float(rate) > (lowered := max(float(rate) * self.factor, least)) + self.eps:
                    ops.assign(rate, lowered)
        return True
