"""One run of training or evaluation: its batches, its callbacks and its progress bar."""

import contextlib
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np
from tqdm import tqdm

from primir._base.errors import DTypeError, UsageError
from primir._tensors.tensor import Tensor
from primir.train.callback._callback import Callback, InternalCallbackParam, RunContext

Callbacks = Callback | Iterable[Callback] | None


def listed(callbacks: Callbacks) -> list[Callback]:
    given: list[Any] = list(callbacks) if isinstance(callbacks, Iterable) else [] if callbacks is None else [callbacks]
    for callback in given:
        if not isinstance(callback, Callback):
            raise DTypeError(f"a callback must be a Callback object, not {callback!r}")
    return given


def _inputs(batch: Any) -> list[Any]:
    parts = batch.values() if isinstance(batch, Mapping) else batch if isinstance(batch, tuple | list) else [batch]
    is_numeric = (isinstance(x, np.ndarray | np.generic) and x.dtype.kind not in "OSU" for x in parts)
    return [Tensor(x) if converts else x for x, converts in zip(parts, is_numeric, strict=True)]


class Batches:
    """A dataset or any other iterable, epoch by epoch."""

    def __init__(self, data: Any) -> None:
        # One iterator serves all epochs, so that a seeded shuffle differs between them.
        self._source = data.create_tuple_iterator() if hasattr(data, "create_tuple_iterator") else data
        if not (isinstance(self._source, Iterable) or hasattr(self._source, "__getitem__")):
            raise DTypeError(f"the data must be a dataset or an iterable of batches, not {type(data).__name__}")
        self.count = len(data) if isinstance(data, Sized) else None

    def __iter__(self) -> Iterator[list[Any]]:
        count = 0
        for count, batch in enumerate(self._source, 1):  # noqa: B007
            yield _inputs(batch)
        if not count:
            raise UsageError("the data gives no batch\na generator serves one epoch only: pass a list or a dataset")
        self.count = count if self.count is None else self.count


class Run(contextlib.ExitStack):
    """Enters the callbacks, and tells them of each event."""

    def __init__(self, mode: str, state: InternalCallbackParam, callbacks: list[Callback]) -> None:
        super().__init__()
        self.mode, self.state, self.context, self.callbacks = mode, state, RunContext(state), callbacks

    def __enter__(self) -> "Run":
        with contextlib.ExitStack() as stack:
            entered = [(x, stack.enter_context(x)) for x in self.callbacks]
            self.callbacks = [target if isinstance(target, Callback) else x for x, target in entered]
            self.push(stack.pop_all())
        return self

    def tell(self, event: str) -> None:
        for callback in self.callbacks:
            getattr(callback, f"on_{self.mode}_{event}")(self.context)

    def steps(self, batches: Batches, label: str) -> Generator[list[Any], None, None]:
        """The inputs of each step, between its callbacks. The caller sets `net_outputs`. A terminal shows a bar."""
        is_open = all(stream and not getattr(stream, "closed", False) for stream in (sys.stdout, sys.stderr))
        with tqdm(desc=label, total=batches.count, unit="step", leave=False, disable=None if is_open else True) as bar:
            for inputs in batches:
                self.state.cur_step_num += 1
                self.state[f"{self.mode}_dataset_element"] = inputs
                self._tell_beside(bar, "step_begin")
                yield inputs
                bar.update()
                self._tell_beside(bar, "step_end")
                if self.context.get_stop_requested():
                    break
        self.state.batch_num = self.state.batch_num or batches.count

    def _tell_beside(self, bar: Any, event: str) -> None:
        """Callbacks may print, so the bar leaves its line meanwhile."""
        if self.callbacks:
            bar.clear()
            self.tell(event)
            bar.refresh()
