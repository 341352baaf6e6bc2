"""The base of metrics."""

import abc
import functools
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import DTypeError, UsageError
from primir._tensors.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])
Array = NDArray[Any]


def rearrange_inputs(func: F) -> F:
    """Makes a metric's `update` take the inputs that `set_indexes` has chosen."""

    @functools.wraps(func)
    def update(self: "Metric", *inputs: Any) -> Any:
        return func(self, *([inputs[i] for i in self.indexes] if self.indexes else inputs))

    return update  # type: ignore[return-value]


class Metric(abc.ABC):
    """`clear` starts it afresh, `update` adds a batch, and `eval` gives the result. Calling it does all three."""

    _indexes: list[int] | None = None

    def __init__(self) -> None:
        self._indexes = None

    @property
    def indexes(self) -> list[int] | None:
        return self._indexes

    def set_indexes(self, indexes: list[int]) -> Self:
        """Chooses among the inputs of `update`, by position."""
        if not isinstance(indexes, list) or not all(isinstance(i, int) for i in indexes):
            raise UsageError(f"indexes must be a list of integers, not {indexes!r}")
        self._indexes = indexes
        return self

    def _convert_data(self, data: object) -> Array:
        if not isinstance(data, Tensor | list | np.ndarray):
            raise DTypeError(f"a metric takes Tensors, arrays or lists, not {type(data).__name__}")
        return data.asnumpy() if isinstance(data, Tensor) else np.asarray(data)

    def __call__(self, *inputs: Any) -> Any:
        self.clear()
        self.update(*inputs)
        return self.eval()

    @abc.abstractmethod
    def clear(self) -> None: ...

    @abc.abstractmethod
    def update(self, *inputs: Any) -> None: ...

    @abc.abstractmethod
    def eval(self) -> Any: ...


class Sums(Metric):
    """A metric that follows from the sums of what `_measure` gives for each batch."""

    _input_count = 2
    _measure: Callable[..., tuple[Any, ...]]

    def __init__(self) -> None:
        super().__init__()
        self.clear()

    def clear(self) -> None:
        self._sums: tuple[Any, ...] | None = None

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        if len(inputs) != self._input_count:
            raise UsageError(f"{type(self).__name__} takes {self._input_count} inputs, but gets {len(inputs)}")
        self._add(self._measure(*map(self._convert_data, inputs)))

    def _add(self, parts: tuple[Any, ...]) -> None:
        self._sums = parts if self._sums is None else tuple(a + b for a, b in zip(self._sums, parts, strict=True))

    def _totals(self) -> tuple[Any, ...]:
        if self._sums is None:
            raise RuntimeError(f"{type(self).__name__} has seen no data: call update before eval")
        return self._sums

    def eval(self) -> Any:
        total, count = self._totals()
        return total / count
