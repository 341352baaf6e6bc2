"""Joins rows into batches."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from primir._base.errors import ShapeError
from primir.dataset._rows import Epoch, Row, item_of
from primir.nn._checks import positive

BatchSize = int | Callable[["BatchInfo"], int]
Padding = tuple[Sequence[int | None] | None, Any] | None


class BatchInfo:
    """Tells a function which batch it is called for."""

    def __init__(self, epoch: int, batch: int) -> None:
        self._epoch, self._batch = epoch, batch

    def get_epoch_num(self) -> int:
        """From 0."""
        return self._epoch

    def get_batch_num(self) -> int:
        """From 0, within the epoch."""
        return self._batch


def grouped(rows: Iterator[Row], size: BatchSize, drops: bool, epoch: Epoch) -> Iterator[tuple[list[Any], BatchInfo]]:
    """For each batch, the list of each column's items."""
    for number in itertools.count():
        info = BatchInfo(epoch.number, number)
        wanted = positive("batch_size", size(info)) if callable(size) else size
        group = list(itertools.islice(rows, wanted))
        if not group or (drops and len(group) < wanted):
            return
        yield [list(column) for column in zip(*group, strict=True)], info


def stacked(name: str, items: Sequence[Any]) -> Any:
    if len(items) and isinstance(items[0], dict):
        return {key: stacked(f"{name}.{key}", [item[key] for item in items]) for key in items[0]}
    arrays = [item if isinstance(item, np.ndarray) else item_of(item) for item in items]
    if len(shapes := dict.fromkeys(array.shape for array in arrays)) > 1:
        found = " and ".join(map(str, list(shapes)[:2]))
        raise ShapeError(f"the rows of a batch need one shape, but the column {name!r} has {found}\nuse padded_batch")
    return np.stack(arrays)


def padded(name: str, items: Sequence[Any], padding: Padding) -> Any:
    """A size that is not given is the batch's largest. A longer item is cut."""
    wanted, value = padding or (None, None)
    if len({item.ndim for item in items} | ({len(wanted)} if wanted else set())) > 1:
        raise ShapeError(f"to be padded, the rows of the column {name!r} and its shape in pad_info need one rank")
    largest = [max(sizes) for sizes in zip(*(item.shape for item in items), strict=True)]
    shape = [most if size in (None, -1) else size for size, most in zip(wanted or largest, largest, strict=True)]
    dtype = np.result_type(
        *{item.dtype for item in items}, *([np.array(value).dtype] if isinstance(value, str) else [])
    )
    batch = np.zeros((len(items), *shape), dtype)
    if value is not None:
        batch[...] = value
    for position, item in enumerate(items):
        place: tuple[Any, ...] = (position, *(slice(min(pair)) for pair in zip(item.shape, shape, strict=True)))
        batch[place] = item[place[1:]]
    return batch
