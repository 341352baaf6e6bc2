"""Rows, and how a function replaces some of their columns."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from primir._base.errors import DTypeError, UsageError
from primir._tensors.tensor import Tensor

T = TypeVar("T")
Row = tuple[Any, ...]
Names = str | Sequence[str] | None


class Epoch(NamedTuple):
    """One pass of an iterator over a pipeline."""

    number: int
    random: np.random.Generator


def item_of(value: Any) -> Any:
    """A dict, or an array of its own: a source may reuse its memory, and a transform may write to its input."""
    if isinstance(value, dict):
        return dict(value)
    try:
        array = np.array(value.asnumpy() if isinstance(value, Tensor) else value)
    except ValueError as error:
        raise DTypeError(f"each column of a row must be one rectangular array: {error}") from None
    if array.dtype.kind == "O":
        raise DTypeError(f"a column holds numbers, texts or a dict, not {type(value).__name__}")
    return array


def names_of(given: Names) -> list[str]:
    names = [given] if isinstance(given, str) else list(given or ())
    if len(set(names)) < len(names):
        raise UsageError(f"the columns need different names, but have {', '.join(names)}")
    return names


def positions_of(wanted: Sequence[str], columns: Sequence[str]) -> list[int]:
    if unknown := [name for name in wanted if name not in columns]:
        raise UsageError(f"there is no column {unknown[0]!r}, only {', '.join(columns)}")
    return [columns.index(name) for name in wanted]


def chained(functions: Sequence[Callable[..., Any]], inputs: Row) -> Row:
    """Each function takes the results of the one before. A tuple is several results."""
    for function in functions:
        result = function(*inputs)
        inputs = result if isinstance(result, tuple) else (result,)
    return inputs


class Replacement:
    """As many results as inputs take their places. Any other number goes before the remaining columns."""

    def __init__(self, columns: list[str], inputs: list[str], outputs: list[str]) -> None:
        self.positions, self.outputs = positions_of(inputs, columns), outputs or inputs
        self.columns = names_of(self.merged(columns, self.outputs))

    def taken(self, row: Sequence[T]) -> tuple[T, ...]:
        return tuple(row[i] for i in self.positions)

    def merged(self, row: Sequence[T], results: Sequence[T]) -> tuple[T, ...]:
        if len(results) != len(self.outputs):
            raise UsageError(f"the function gives {len(results)} results, for the columns {', '.join(self.outputs)}")
        if len(results) != len(self.positions):
            return (*results, *(item for i, item in enumerate(row) if i not in self.positions))
        new = dict(zip(self.positions, results, strict=True))
        return tuple(new.get(i, item) for i, item in enumerate(row))
