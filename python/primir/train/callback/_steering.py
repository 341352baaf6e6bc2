"""Callbacks that change the learning rate, or end a run."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from primir import ops
from primir._base.choice import choice
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.parameter import Parameter
from primir.nn._settings import fraction
from primir.train.callback._callback import Callback, RunContext, _handle_loss

_ERRORS = (
    "eval_loss",
    "hausdorff_distance",
    "loss",
    "mae",
    "mean_surface_distance",
    "mse",
    "perplexity",
    "root_mean_square_distance",
)
"""The names of which less is better."""


def _learning_rate(state: Any) -> tuple[Parameter, float]:
    rate = getattr(state.get("optimizer"), "learning_rate", None)
    if not isinstance(rate, Parameter):
        raise UsageError("to change the learning rate, the Model needs an optimizer with one fixed rate for all groups")
    # The shortest digits, so that 0.1 comes back as 0.1.
    return rate, float(str(rate.asnumpy()[()]))


class LearningRateScheduler(Callback):
    """After each step, sets the learning rate to `learning_rate_function(rate, steps so far)`."""

    def __init__(self, learning_rate_function: Callable[[float, int], float]) -> None:
        self.learning_rate_function = learning_rate_function

    def step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        parameter, rate = _learning_rate(state)
        ops.assign(parameter, self.learning_rate_function(rate, state.cur_step_num))


class _Watcher(Callback):
    """Counts in `wait` the epochs since a value last improved by more than `min_delta`."""

    def __init__(self, monitor: str, min_delta: float, patience: int, verbose: bool, mode: str) -> None:
        self.monitor, self.min_delta, self.patience, self.verbose = monitor, abs(min_delta), patience, verbose
        self.mode = choice("mode", mode, ("auto", "min", "max"))
        self._sign = -1 if mode == "min" or (mode == "auto" and monitor in _ERRORS) else 1
        self._restart()

    def _restart(self) -> None:
        self.best, self.wait = -self._sign * math.inf, 0

    def on_train_begin(self, run_context: RunContext) -> None:
        self._restart()

    def _value(self, state: Any) -> float | None:
        """None for an epoch that does not count. As in MindSpore, that includes one whose value is exactly 0."""
        results = {**state.get("eval_results", {}), "loss": _handle_loss(state.get("net_outputs"))}
        if (value := results.get(self.monitor)) is None:
            known = ", ".join(results)
            warnings.warn(
                f"{type(self).__name__} watches {self.monitor}, but this epoch has only {known}", stacklevel=2
            )
            return None
        if np.size(np.asarray(value)) != 1:
            raise UsageError(f"{type(self).__name__} needs one number, but {self.monitor} is {value}")
        return float(np.asarray(value).item()) or None

    def _improves(self, value: float) -> bool:
        if improved := self._sign * value > self._sign * self.best + self.min_delta:
            self.best, self.wait = value, 0
        return improved


class EarlyStopping(_Watcher):
    """Ends training once `patience` epochs have brought no improvement, and so for 0 after the first epoch.

    Args:
        monitor: "loss", or under `Model.fit` "eval_loss" or the name of a metric.
        mode: Whether less ("min") or more ("max") is better. "auto" goes by the name.
        restore_best_weights: On stopping, gives all parameters their values of the best epoch.
    """

    def __init__(
        self,
        monitor: str = "eval_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: bool = False,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        if baseline:
            raise UnsupportedError("primir takes no baseline: MindSpore documents one, but compares with min_delta")
        super().__init__(monitor, min_delta, patience, verbose, mode)
        self.restore_best_weights = restore_best_weights

    def _restart(self) -> None:
        super()._restart()
        self.stopped_epoch = 0
        self.best_weights_param_dict: dict[str, Parameter] | None = None

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if (value := self._value(state)) is None:
            return
        self.wait += 1
        parameters = state.train_network.parameters_dict()
        if (self._improves(value) or self.best_weights_param_dict is None) and self.restore_best_weights:
            self.best_weights_param_dict = {name: parameter.clone() for name, parameter in parameters.items()}
        if self.wait >= self.patience:
            self.stopped_epoch = state.cur_epoch_num
            run_context.request_stop()
            for name, best in (self.best_weights_param_dict or {}).items():
                parameters[name].set_data(best)

    def on_train_end(self, run_context: RunContext) -> None:
        if self.stopped_epoch and self.verbose:
            restored = ", with the weights of the best epoch" if self.restore_best_weights else ""
            print(f"Epoch {self.stopped_epoch:05}: early stopping{restored}")


class ReduceLROnPlateau(_Watcher):
    """Multiplies the learning rate by `factor` once `patience` epochs have brought no improvement.

    Args:
        monitor, mode: As for `EarlyStopping`.
        cooldown: The epochs after a reduction before the count goes on.
    """

    def __init__(
        self,
        monitor: str = "eval_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        self.factor, self.cooldown, self.min_lr = fraction("factor", factor), cooldown, min_lr

    def _restart(self) -> None:
        super()._restart()
        self.cooldown_counter = 0

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        parameter, rate = _learning_rate(state)
        if (value := self._value(state)) is None:
            return
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._improves(value) or self.cooldown_counter:
            return
        self.wait += 1
        if self.wait < self.patience:
            return
        self.wait, self.cooldown_counter = 0, self.cooldown
        if rate > self.min_lr:
            ops.assign(parameter, rate := max(rate * self.factor, self.min_lr))
            if self.verbose:
                print(f"Epoch {state.cur_epoch_num:05}: the learning rate falls to {rate:.6g}")
