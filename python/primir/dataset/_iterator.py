"""Iterates over a pipeline, epoch after epoch."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from primir._tensors.tensor import Tensor
from primir.dataset._rows import Epoch, Row
from primir.dataset.config import _seed_in_force
from primir.nn._checks import positive


def first_epoch() -> Epoch:
    # Not numpy.random's own stream, from which the program may draw too.
    return Epoch(0, np.random.default_rng(_seed_in_force()))


def _as_tensor(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: _as_tensor(value) for key, value in item.items()}
    return Tensor(item) if isinstance(item, np.ndarray) and item.dtype.kind not in "SU" else item


class RowIterator:
    """It stops at the end of each epoch, and can then be iterated over again for the next."""

    def __init__(
        self, rows: Callable[[Epoch], Iterator[Row]], names: list[str] | None, num_epochs: int, output_numpy: bool
    ) -> None:
        self._rows, self._names, self._output_numpy = rows, names, output_numpy
        self._num_epochs = None if num_epochs == -1 else positive("num_epochs", num_epochs)
        self._epoch = first_epoch()
        self._running: Iterator[Row] | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._epoch.number == self._num_epochs:
            raise RuntimeError(f"the iterator was made for {self._num_epochs} epochs, and they are over")
        self._running = self._running or self._rows(self._epoch)
        if (row := next(self._running, None)) is None:
            self._running, self._epoch = None, Epoch(self._epoch.number + 1, self._epoch.random)
            raise StopIteration
        items = list(row if self._output_numpy else map(_as_tensor, row))
        return items if self._names is None else dict(zip(self._names, items, strict=True))
