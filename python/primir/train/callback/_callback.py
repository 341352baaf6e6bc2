"""The base of callbacks, and what they are given."""

from collections.abc import Callable
from typing import Any, Self

from primir._tensors.tensor import Tensor


class InternalCallbackParam(dict[str, Any]):
    """The state of a run. Its items are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the run has no {name} at this point") from None

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value


class RunContext:
    """Lets a callback read the state of a run, and stop it."""

    def __init__(self, original_args: dict[str, Any]) -> None:
        self._original_args, self._stop_requested = original_args, False

    def original_args(self) -> Any:
        """The state, with `cur_epoch_num`, `cur_step_num`, `batch_num`, `net_outputs`, `optimizer` and more."""
        return self._original_args

    def request_stop(self) -> None:
        """Ends the run after this step. The callbacks for the end of the epoch and of the run still follow."""
        self._stop_requested = True

    def get_stop_requested(self) -> bool:
        return self._stop_requested


def step_in_epoch(state: Any) -> int:
    """From 1. The length of an epoch may be unknown during the first."""
    return int((state.cur_step_num - 1) % state.batch_num + 1 if state.batch_num else state.cur_step_num)


def _handle_loss(loss: Any) -> Any:
    """The mean of a step's one result, or the first of several."""
    if isinstance(loss, tuple | list) and isinstance(loss[0], Tensor):
        return loss[0]
    return float(loss.asnumpy().mean()) if isinstance(loss, Tensor) else loss


class Callback:
    """The base of callbacks. Unless it is overridden, each method `on_train_X` or `on_eval_X` calls the method `X`.

    A callback is also entered as a context manager around the run.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *err: object) -> None:
        pass

    def begin(self, run_context: RunContext) -> None:
        """Before a run."""

    def epoch_begin(self, run_context: RunContext) -> None:
        """Before each epoch."""

    def step_begin(self, run_context: RunContext) -> None:
        """Before each step."""

    def step_end(self, run_context: RunContext) -> None:
        """After each step."""

    def epoch_end(self, run_context: RunContext) -> None:
        """After each epoch."""

    def end(self, run_context: RunContext) -> None:
        """After a run."""

    def on_train_begin(self, run_context: RunContext) -> None:
        self.begin(run_context)

    def on_train_epoch_begin(self, run_context: RunContext) -> None:
        self.epoch_begin(run_context)

    def on_train_step_begin(self, run_context: RunContext) -> None:
        self.step_begin(run_context)

    def on_train_step_end(self, run_context: RunContext) -> None:
        self.step_end(run_context)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        self.epoch_end(run_context)

    def on_train_end(self, run_context: RunContext) -> None:
        self.end(run_context)

    def on_eval_begin(self, run_context: RunContext) -> None:
        self.begin(run_context)

    def on_eval_epoch_begin(self, run_context: RunContext) -> None:
        self.epoch_begin(run_context)

    def on_eval_step_begin(self, run_context: RunContext) -> None:
        self.step_begin(run_context)

    def on_eval_step_end(self, run_context: RunContext) -> None:
        self.step_end(run_context)

    def on_eval_epoch_end(self, run_context: RunContext) -> None:
        self.epoch_end(run_context)

    def on_eval_end(self, run_context: RunContext) -> None:
        self.end(run_context)


_Handler = Callable[[RunContext], object] | None


class LambdaCallback(Callback):
    """A callback made of functions, each of which takes the `RunContext`."""

    def __init__(
        self,
        on_train_epoch_begin: _Handler = None,
        on_train_epoch_end: _Handler = None,
        on_train_step_begin: _Handler = None,
        on_train_step_end: _Handler = None,
        on_train_begin: _Handler = None,
        on_train_end: _Handler = None,
        on_eval_epoch_begin: _Handler = None,
        on_eval_epoch_end: _Handler = None,
        on_eval_step_begin: _Handler = None,
        on_eval_step_end: _Handler = None,
        on_eval_begin: _Handler = None,
        on_eval_end: _Handler = None,
    ) -> None:
        vars(self).update({name: handler for name, handler in locals().items() if name != "self" and handler})
