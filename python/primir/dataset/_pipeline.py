"""A dataset, and the stages that make a new one of it."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from primir._base.errors import UnsupportedError, UsageError
from primir.dataset._batches import BatchSize, Padding, grouped, padded, stacked
from primir.dataset._iterator import RowIterator, first_epoch
from primir.dataset._rows import Epoch, Names, Replacement, Row, chained, item_of, names_of, positions_of
from primir.nn._checks import positive

_HINTS = ("num_parallel_workers", "python_multiprocessing", "max_rowsize", "cache", "offload")
"""Settings of MindSpore's workers, which change no row."""


def _refuse_others(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name not in _HINTS and value is not None:
            raise UnsupportedError(f"primir's datasets have no option {name}")


def _absolute_sizes(sizes: Sequence[float], total: int) -> list[int]:
    are_counts = all(isinstance(size, int) for size in sizes)
    counts = [round(size if are_counts else size * total) for size in sizes]
    if min(counts) < 1 or abs(sum(sizes) - (total if are_counts else 1)) > 1e-5:
        raise UsageError(f"sizes must be counts that add up to {total} or shares that add up to 1, and none empty")
    rest = total - sum(counts)
    counts[next(i for i, count in enumerate(counts) if count + rest > 0)] += rest
    return counts


class Dataset:
    """Rows with named columns. Each method that changes them gives a new dataset, and reads nothing yet."""

    def __init__(
        self, columns: list[str], rows: Callable[[Epoch], Iterator[Row]], size: Callable[[], int] | None = None
    ) -> None:
        """Without `size`, the rows are counted by making them."""
        self._columns, self._rows = columns, rows
        self._size = functools.cache(size or (lambda: sum(1 for _ in rows(first_epoch()))))
        self._is_sized = size is not None
        self._batch_size = self._repeat_count = 1

    def _stage(
        self,
        kind: "type[Dataset]",
        rows: Callable[[Epoch], Iterator[Row]],
        size: Callable[[], int] | None,
        columns: list[str] | None = None,
    ) -> "Dataset":
        stage = kind(columns or self._columns, rows, size)
        stage._batch_size, stage._repeat_count = self._batch_size, self._repeat_count
        stage._is_sized &= self._is_sized
        return stage

    def _by_row(self, kind: "type[Dataset]", function: Callable[[Row], Row], columns: list[str]) -> "Dataset":
        # Unlike the built-in map, a generator does not take a StopIteration in the function for the end of the rows.
        return self._stage(kind, lambda epoch: (function(row) for row in self._rows(epoch)), self._size, columns)

    # Columns.

    def map(
        self,
        operations: Callable[..., Any] | Sequence[Callable[..., Any]],
        input_columns: Names = None,
        output_columns: Names = None,
        num_parallel_workers: int | None = None,
        **kwargs: object,
    ) -> "Dataset":
        """Passes columns, by default the first, through functions. Each takes arrays, and gives one or a tuple."""
        _refuse_others(kwargs)
        functions = list(operations) if isinstance(operations, Sequence) else [operations]
        if wrong := [function for function in functions if isinstance(function, type) or not callable(function)]:
            raise UsageError(f"an operation must be a function or a transform object, not {wrong[0]!r}")
        change = Replacement(self._columns, names_of(input_columns) or self._columns[:1], names_of(output_columns))
        return self._by_row(
            MapDataset,
            lambda row: change.merged(row, [item_of(x) for x in chained(functions, change.taken(row))]),
            change.columns,
        )

    def project(self, columns: Names) -> "Dataset":
        """Only these columns, in this order."""
        positions = positions_of(names_of(columns), self._columns)
        return self._by_row(ProjectDataset, lambda row: tuple(row[i] for i in positions), names_of(columns))

    def rename(self, input_columns: Names, output_columns: Names) -> "Dataset":
        """The same rows under other names."""
        old, new = names_of(input_columns), names_of(output_columns)
        if len(old) != len(new):
            raise UsageError(f"there are {len(new)} new names for {len(old)} columns")
        return self._stage(RenameDataset, self._rows, self._size, Replacement(self._columns, old, new).columns)

    def zip(self, datasets: "Dataset | Sequence[Dataset]") -> "Dataset":
        """The columns of all side by side, for as many rows as the shortest has."""
        parts = [self, *([datasets] if isinstance(datasets, Dataset) else datasets)]
        return self._stage(
            ZipDataset,
            lambda epoch: (sum(rows, ()) for rows in zip(*(x._rows(epoch) for x in parts), strict=False)),
            lambda: min(map(len, parts)),
            names_of([name for part in parts for name in part._columns]),
        )

    # Rows.

    def shuffle(self, buffer_size: int) -> "Dataset":
        """Draws each row at random from the next `buffer_size`, anew in each epoch."""
        positive("buffer_size", buffer_size)

        def rows(epoch: Epoch) -> Iterator[Row]:
            source = self._rows(epoch)
            buffer = list(itertools.islice(source, buffer_size))
            while buffer:
                position = int(epoch.random.integers(len(buffer)))
                buffer[position], buffer[-1] = buffer[-1], buffer[position]
                yield buffer.pop()
                buffer += itertools.islice(source, 1)

        return self._stage(ShuffleDataset, rows, self._size)

    def filter(
        self, predicate: Callable[..., Any], input_columns: Names = None, num_parallel_workers: int | None = None
    ) -> "Dataset":
        """The rows for whose columns, by default all, the predicate holds."""
        positions = positions_of(names_of(input_columns) or self._columns, self._columns)
        return self._stage(
            FilterDataset,
            lambda epoch: (row for row in self._rows(epoch) if predicate(*(item_of(row[i]) for i in positions))),
            None,
        )

    def repeat(self, count: int | None = None) -> "Dataset":
        """All rows `count` times in each epoch, or for None and -1 without end."""
        times = None if count is None or count == -1 else positive("count", count)

        def rows(epoch: Epoch) -> Iterator[Row]:
            for _ in itertools.count() if times is None else range(times):
                source = self._rows(epoch)
                if (first := next(source, None)) is None:
                    return
                yield from itertools.chain([first], source)

        def size() -> int:
            if times is None:
                raise UsageError("a dataset that repeats without end has no size: take some of its rows")
            return times * len(self)

        stage = self._stage(RepeatDataset, rows, size)
        stage._repeat_count, stage._is_sized = times or -1, self._is_sized and times is not None
        return stage

    def skip(self, count: int) -> "Dataset":
        """All but the first `count` rows."""
        if count < 0:
            raise UsageError(f"count must be 0 or more, but is {count}")
        return self._stage(
            SkipDataset,
            lambda epoch: itertools.islice(self._rows(epoch), count, None),
            lambda: max(len(self) - count, 0),
        )

    def take(self, count: int = -1) -> "Dataset":
        """The first `count` rows, or for -1 all."""
        if count == -1:
            return self
        positive("count", count)
        # Counting may take long, or have no end.
        size = (lambda: min(len(self), count)) if self._is_sized else None
        return self._stage(TakeDataset, lambda epoch: itertools.islice(self._rows(epoch), count), size)

    def concat(self, datasets: "Dataset | Sequence[Dataset]") -> "Dataset":
        """The rows of all in turn. They need the same columns."""
        parts = [self, *([datasets] if isinstance(datasets, Dataset) else datasets)]
        if others := [part._columns for part in parts if part._columns != self._columns]:
            raise UsageError(f"the datasets need the same columns, but have {self._columns} and {others[0]}")
        return self._stage(
            ConcatDataset, lambda epoch: (row for x in parts for row in x._rows(epoch)), lambda: sum(map(len, parts))
        )

    __add__ = concat

    def split(self, sizes: Sequence[float], randomize: bool = True) -> "tuple[Dataset, ...]":
        """Parts with these numbers or shares of the rows. Each row stays in its one part, in every epoch."""
        counts, random = _absolute_sizes(sizes, len(self)), first_epoch().random
        owners = np.repeat(range(len(counts)), counts)
        if randomize:
            random.shuffle(owners)
        seed = random.integers(2**32)

        def rows(part: int, epoch: Epoch) -> Iterator[Row]:
            # Shuffles before the split repeat themselves, or else the parts would overlap.
            source = self._rows(Epoch(epoch.number, np.random.default_rng(seed)))
            return (row for row, owner in zip(source, owners, strict=False) if owner == part)

        return tuple(
            self._stage(TakeDataset, functools.partial(rows, i), functools.partial(int, x))
            for i, x in enumerate(counts)
        )

    def apply(self, apply_func: "Callable[[Dataset], Dataset]") -> "Dataset":
        """`apply_func(self)`."""
        return apply_func(self)

    # Batches.

    def batch(
        self,
        batch_size: BatchSize,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        *,
        per_batch_map: Callable[..., Any] | None = None,
        input_columns: Names = None,
        output_columns: Names = None,
        **kwargs: object,
    ) -> "Dataset":
        """Stacks rows. `batch_size` may be a function of a `BatchInfo`.

        Args:
            per_batch_map: Takes a list for each of `input_columns`, by default all, and a `BatchInfo`. It gives a list
                for each of `output_columns`.
        """
        _refuse_others(kwargs)
        if per_batch_map is None and (input_columns or output_columns):
            raise UsageError("input_columns and output_columns are those of per_batch_map, which is not given")
        change = Replacement(self._columns, names_of(input_columns) or self._columns, names_of(output_columns))

        def joined(columns: Sequence[Any], info: object) -> Row:
            if per_batch_map is not None:
                columns = change.merged(columns, chained([per_batch_map], (*change.taken(columns), info)))
            return tuple(map(stacked, change.columns, columns))

        return self._batched(BatchDataset, joined, batch_size, drop_remainder, change.columns)

    def padded_batch(
        self,
        batch_size: BatchSize,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: Mapping[str, Padding] | None = None,
    ) -> "Dataset":
        """`batch` that pads the columns in `pad_info`, each to a shape with a value. An empty dict pads all with 0."""
        paddings = {} if pad_info is None else pad_info or dict.fromkeys(self._columns)
        positions_of(list(paddings), self._columns)

        def joined(columns: Sequence[Any], info: object) -> Row:
            pairs = zip(self._columns, columns, strict=True)
            return tuple(padded(name, x, paddings[name]) if name in paddings else stacked(name, x) for name, x in pairs)

        return self._batched(PaddedBatchDataset, joined, batch_size, drop_remainder, self._columns)

    def _batched(
        self, kind: "type[Dataset]", joined: Callable[..., Row], size: BatchSize, drops: bool, columns: list[str]
    ) -> "Dataset":
        count = -1 if callable(size) else positive("batch_size", size)
        stage = self._stage(
            kind,
            lambda epoch: (joined(*group) for group in grouped(self._rows(epoch), size, drops, epoch)),
            None if callable(size) else lambda: (len(self) + (0 if drops else count - 1)) // count,
            columns,
        )
        stage._batch_size = count
        return stage

    # Reading.

    def create_tuple_iterator(
        self, columns: Names = None, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> RowIterator:
        """Gives each row as a list of tensors, or of arrays. Texts stay arrays."""
        return RowIterator((self.project(columns) if columns else self)._rows, None, num_epochs, output_numpy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> RowIterator:
        """Gives each row as a dict of tensors, or of arrays."""
        return RowIterator(self._rows, self._columns, num_epochs, output_numpy)

    def __iter__(self) -> RowIterator:
        return self.create_tuple_iterator(num_epochs=1)

    def get_dataset_size(self) -> int:
        """The rows of one epoch, which after `batch` are batches."""
        return self._size()

    def __len__(self) -> int:
        return self._size()

    def get_col_names(self) -> list[str]:
        return list(self._columns)

    def get_batch_size(self) -> int:
        """That of the last `batch`, 1 without any, or -1 for a function."""
        return self._batch_size

    def get_repeat_count(self) -> int:
        """That of the last `repeat`."""
        return self._repeat_count

    def output_shapes(self) -> list[list[int]]:
        """Those of the first row."""
        return [list(np.shape(item)) for item in next(self._rows(first_epoch()), ())]

    def output_types(self) -> list[np.dtype[Any]]:
        """Those of the first row."""
        return [np.asarray(item).dtype for item in next(self._rows(first_epoch()), ())]

    def reset(self) -> None:
        """Does nothing: each iterator has a state of its own."""


def zip_datasets(datasets: Sequence[Dataset]) -> Dataset:
    """The columns of all side by side, for as many rows as the shortest has."""
    if not isinstance(datasets, tuple | list) or len(datasets) < 2 or not all(isinstance(x, Dataset) for x in datasets):
        raise UsageError("zip takes a tuple of two datasets or more")
    return Dataset.zip(datasets[0], datasets[1:])


class MapDataset(Dataset):
    """What `map` gives."""


class ProjectDataset(Dataset):
    """What `project` gives."""


class RenameDataset(Dataset):
    """What `rename` gives."""


class ZipDataset(Dataset):
    """What `zip` gives."""


class ShuffleDataset(Dataset):
    """What `shuffle` gives."""


class FilterDataset(Dataset):
    """What `filter` gives."""


class RepeatDataset(Dataset):
    """What `repeat` gives."""


class SkipDataset(Dataset):
    """What `skip` gives."""


class TakeDataset(Dataset):
    """What `take` gives."""


class ConcatDataset(Dataset):
    """What `concat` gives."""


class BatchDataset(Dataset):
    """What `batch` gives."""


class PaddedBatchDataset(Dataset):
    """What `padded_batch` gives."""
