"""Datasets of the program's own objects."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from types import GeneratorType
from typing import Any

import numpy as np

from primir._base.dtype import Type
from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir._tensors.tensor import Tensor
from primir.dataset._iterator import first_epoch
from primir.dataset._pipeline import Dataset, _absolute_sizes
from primir.dataset._rows import Epoch, Names, Row, item_of, names_of
from primir.dataset._samplers import BuiltinSampler
from primir.dataset.config import get_seed
from primir.nn._checks import positive

_ONE_COLUMN = (int, float, str, bytes, dict, np.ndarray, np.generic, Tensor)


class _Part:
    """Some rows of a source with random access."""

    def __init__(self, source: Any, indices: Sequence[int]) -> None:
        self._source, self._indices = source, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Any:
        return self._source[self._indices[index]]


class GeneratorDataset(Dataset):
    """The rows of a Python object. A row is a tuple with an item for each column, or one array or number.

    Args:
        source: An object with `__getitem__` and `__len__`, an iterable, or a function that gives an iterator.
        num_samples: The most rows of an epoch. As in MindSpore, shuffled ones are then drawn with replacement.
        shuffle: By default, a source with `__getitem__` is shuffled in each epoch. Any other keeps its order.
        sampler: A sampler, or the indices to read, as an iterable.
        num_shards, shard_id: Reads every `num_shards`-th row. The first rows fill up the shards that fall short.
        num_parallel_workers, python_multiprocessing, max_rowsize: They change nothing here.
    """

    def __init__(
        self,
        source: Any,
        column_names: Names = None,
        column_types: Sequence[Type] | None = None,
        schema: None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: BuiltinSampler | Iterable[int] | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
        batch_sampler: None = None,
        collate_fn: None = None,
    ) -> None:
        if any(option is not None for option in (schema, batch_sampler, collate_fn)):
            raise UnsupportedError("primir's datasets take no schema, batch_sampler or collate_fn: use batch")
        if not isinstance(shuffle, bool | None):
            raise UnsupportedError(f"shuffle must be True, False or None, not {shuffle!r}")
        if not (columns := names_of(column_names)):
            raise UsageError("a GeneratorDataset needs column_names")
        self.source = list(source) if isinstance(source, zip) else source
        self._has_indices = hasattr(self.source, "__getitem__")
        if not (
            isinstance(self.source, Sized) if self._has_indices else isinstance(source, Iterable) or callable(source)
        ):
            raise DTypeError("the source needs __getitem__ and __len__, or must be an iterable or a function")
        if (sampler is not None or num_shards is not None) and not self._has_indices:
            raise UsageError("a sampler and shards need a source with __getitem__")
        if sampler is not None and (num_shards is not None or shuffle):
            raise UsageError("a sampler decides the order by itself, without shuffle or shards")
        if isinstance(sampler, BuiltinSampler) and (num_samples, shuffle) != (None, None):
            raise UsageError("a sampler decides the order and the number of rows, without shuffle or num_samples")
        if (num_shards, shard_id) != (None, None) and shard_id not in range(num_shards or 0):
            raise UsageError(f"shard_id must lie from 0 to below num_shards, but they are {shard_id} and {num_shards}")
        self._types, self._sampler, self._shuffles = column_types, sampler, shuffle is not False
        self._limit = positive("num_samples", num_samples) if num_samples else None
        self._num_shards, self._shard_id = num_shards, shard_id
        # A generator object runs only once, so its rows are kept for the later epochs.
        self._replay = itertools.tee(map(self._row, source), 1)[0] if isinstance(source, GeneratorType) else None
        is_sized = isinstance(self.source if sampler is None else sampler, Sized | BuiltinSampler)
        super().__init__(columns, self._read, self._count if is_sized else None)

    def _count(self) -> int:
        indexed: Any = self.source if self._sampler is None else self._sampler
        if isinstance(indexed, BuiltinSampler):  # Counting must not use up an epoch of one that keeps a state.
            return len(copy.deepcopy(indexed)._indices(len(self.source), first_epoch().random))
        count = -(-len(indexed) // (self._num_shards or 1))
        return min(count, self._limit or count)

    def _indices(self, epoch: Epoch) -> Iterable[int]:
        if isinstance(self._sampler, BuiltinSampler):
            return self._sampler._indices(len(self.source), epoch.random)
        if self._sampler is not None:
            return self._sampler
        count = len(self.source)
        if self._shuffles and self._limit and not self._num_shards:
            return epoch.random.integers(count, size=self._count()).tolist()  # type: ignore[no-any-return]
        if not self._num_shards:
            return epoch.random.permutation(count).tolist() if self._shuffles else range(count)
        # All shards must shuffle alike, also without a seed.
        order = np.random.default_rng([get_seed(), epoch.number]).permutation(count) if self._shuffles else range(count)
        return [int(order[(i * self._num_shards + (self._shard_id or 0)) % count]) for i in range(self._count())]

    def _read(self, epoch: Epoch) -> Iterator[Row]:
        if self._replay is not None:
            given: Iterable[Any] = copy.copy(self._replay)
        elif self._has_indices:
            given = (self.source[index] for index in self._indices(epoch))
        else:
            given = self.source if isinstance(self.source, Iterable) else self.source()
        return (self._row(row) for row in itertools.islice(given, self._limit))

    def _row(self, given: Any) -> Row:
        row = tuple(map(item_of, [given] if isinstance(given, _ONE_COLUMN) else given))
        if len(row) != len(self._columns):
            raise UsageError(f"the source gives a row of {len(row)} items, for the columns {', '.join(self._columns)}")
        for name, item, dtype in zip(self._columns, row, self._types or (), strict=False):
            if item.dtype != dtype.numpy_dtype:
                raise DTypeError(f"the column {name!r} is declared as {dtype.name}, but the source gives {item.dtype}")
        return row

    def split(self, sizes: Sequence[float], randomize: bool = True) -> tuple[Dataset, ...]:
        if self._num_shards:
            raise UsageError("a dataset cannot be split once it is sharded")
        if not self._has_indices:
            return super().split(sizes, randomize)
        counts, epoch = _absolute_sizes(sizes, len(self)), first_epoch()
        indices = list(itertools.islice(self._indices(epoch), self._limit))
        if randomize:
            epoch.random.shuffle(indices)
        ends = itertools.accumulate(counts)
        parts = (_Part(self.source, indices[end - count : end]) for count, end in zip(counts, ends, strict=True))
        shuffles = randomize and self._shuffles
        return tuple(GeneratorDataset(part, self._columns, self._types, shuffle=shuffles) for part in parts)


class _Slices:
    def __init__(self, columns: Sequence[Any]) -> None:
        self._columns = columns
        if len(lengths := {len(column) for column in columns}) != 1:
            raise UsageError(f"the columns need one length, but have {sorted(lengths)}")

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, index: int) -> Row:
        return tuple(column[index] for column in self._columns)


class NumpySlicesDataset(GeneratorDataset):
    """The rows along the first axis of an array or a list, or of each in a tuple or a dict. See `GeneratorDataset`."""

    def __init__(
        self,
        data: Any,
        column_names: Names = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: BuiltinSampler | Iterable[int] | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        if isinstance(data, Mapping):
            # A pandas series would be indexed by its labels.
            column_names, data = column_names or list(data), tuple(getattr(x, "values", x) for x in data.values())
        columns = data if isinstance(data, tuple) else (data,)
        names = column_names or [f"column_{i}" for i in range(len(columns))]
        super().__init__(
            _Slices(columns),
            names,
            num_samples=num_samples,
            shuffle=shuffle,
            sampler=sampler,
            num_shards=num_shards,
            shard_id=shard_id,
        )
