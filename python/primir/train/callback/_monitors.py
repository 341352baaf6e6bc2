"""Callbacks that report on a run."""

import math
import time
from typing import Any

from primir._base.errors import UsageError
from primir._tensors.tensor import Tensor
from primir.nn._settings import at_least_zero
from primir.train.callback._callback import Callback, RunContext, _handle_loss, step_in_epoch


class LossMonitor(Callback):
    """Prints the loss every `per_print_times` steps, or never for 0. A loss that is not finite ends the run."""

    def __init__(self, per_print_times: int = 1) -> None:
        at_least_zero("per_print_times", per_print_times)
        self._per_print_times = per_print_times

    def step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        loss, place = (
            _handle_loss(state.net_outputs),
            f"epoch: {state.get('cur_epoch_num', 1)} step: {step_in_epoch(state)}",
        )
        if isinstance(loss, float) and not math.isfinite(loss):
            raise UsageError(f"{place}, the loss is {loss}, so training ends")
        if self._per_print_times and state.cur_step_num % self._per_print_times == 0:
            print(f"{place}, loss is {loss}", flush=True)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if state.get("metrics"):
            print(f"Eval result: epoch {state.cur_epoch_num}, metrics: {state.metrics}")


class TimeMonitor(Callback):
    """Prints the time of each epoch and of its mean step, and with `data_time` how long a step waits for its data.

    Args:
        data_size: The steps of an epoch, if the run does not know them.
    """

    def __init__(self, data_size: int | None = None, data_time: bool = False) -> None:
        self.data_size, self.data_time = data_size, data_time
        self._started: dict[str, float] = {}  # By mode, since an evaluation runs within an epoch of training.
        self._waited = self._idle_since = 0.0

    def epoch_begin(self, run_context: RunContext) -> None:
        mode = run_context.original_args().get("mode", "")
        self._started[mode] = time.perf_counter()
        if mode != "eval":
            self._waited, self._idle_since = 0.0, self._started[mode]

    def on_train_step_begin(self, run_context: RunContext) -> None:
        self._waited += time.perf_counter() - self._idle_since

    def on_train_step_end(self, run_context: RunContext) -> None:
        self._idle_since = time.perf_counter()

    def epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        mode, steps = state.get("mode", ""), state.get("batch_num") or self.data_size or 1
        spent = 1000 * (time.perf_counter() - self._started[mode])
        data = f" (data time: {1000 * self._waited / steps:5.3f} ms)" if self.data_time and mode != "eval" else ""
        print(f"{mode.title()} epoch time: {spent:5.3f} ms, per step time: {spent / steps:5.3f} ms{data}", flush=True)


class History(Callback):
    """Keeps in `history` each epoch's last loss, as `net_output`, and its metrics. `epoch` lists the epochs."""

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: Any = None

    def begin(self, run_context: RunContext) -> None:
        self.epoch = {"epoch": []}

    def epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        self.epoch["epoch"].append(state.get("cur_epoch_num", 1))
        loss = _handle_loss(state.net_outputs)
        entries = {"net_output": _handle_loss(loss) if isinstance(loss, Tensor) else loss}
        for name, value in (entries | (state.get("metrics") or {})).items():
            self.history.setdefault(name, []).append(value)
