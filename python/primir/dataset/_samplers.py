"""Choose the rows of a source with random access, and their order."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from primir._base.errors import DTypeError, UnsupportedError, UsageError


class BuiltinSampler:
    """`num_samples` is the most rows of an epoch. None and 0 set no limit."""

    def __init__(self, num_samples: int | None = None) -> None:
        if not isinstance(num_samples, int | None) or (num_samples or 0) < 0:
            raise UsageError(f"num_samples must be an integer from 0 on, or None, not {num_samples!r}")
        self.num_samples = num_samples

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        """Those of one epoch, for a source with that many rows."""
        raise NotImplementedError

    def _limited(self, count: int) -> int:
        return min(count, self.num_samples or count)

    def get_num_samples(self) -> int | None:
        return self.num_samples

    def add_child(self, sampler: object) -> None:
        raise UnsupportedError("primir's samplers cannot be chained: give one of them the indices that the other picks")


class Sampler(BuiltinSampler):
    """The base of your own samplers, whose `__iter__` gives the indices. It may read `dataset_size`."""

    dataset_size = 0
    num_samples = None

    def __iter__(self) -> Iterator[int]:
        raise NotImplementedError(f"{type(self).__name__} defines no method __iter__")

    def reset(self) -> None:
        """Is called after the indices of each epoch have been taken."""

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        self.dataset_size = rows
        indices = list(itertools.islice(self, self.num_samples or None))
        self.reset()
        return indices


class SequentialSampler(BuiltinSampler):
    """The rows in their order, from `start_index` on."""

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = start_index

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        if (start := self.start_index or 0) not in range(max(rows, 1)):
            raise UsageError(f"start_index must be from 0 to below {rows}, the number of rows, but is {start}")
        return range(start, rows)[: self.num_samples or None]


class RandomSampler(BuiltinSampler):
    """The rows in another order in each epoch. Even with `replacement`, there are no more than the source has."""

    def __init__(self, replacement: bool = False, num_samples: int | None = None) -> None:
        if not isinstance(replacement, bool):
            raise DTypeError(f"replacement must be True or False, not {replacement!r}")
        super().__init__(num_samples)
        self.replacement = replacement

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        return [*map(int, random.choice(rows, self._limited(rows), self.replacement))]


class SubsetSampler(BuiltinSampler):
    """The rows with these indices, in this order."""

    def __init__(self, indices: Iterable[int] | int, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.indices = list(itertools.islice(indices, num_samples)) if isinstance(indices, Iterable) else [indices]
        if wrong := [index for index in self.indices if not isinstance(index, int | np.integer)]:
            raise DTypeError(f"the indices must be integers, but one is {wrong[0]!r}")

    def get_num_samples(self) -> int:
        return len(self.indices)

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        if wrong := [index for index in self.indices if not 0 <= index < rows]:
            raise UsageError(f"the indices must be from 0 to below {rows}, the number of rows, but one is {wrong[0]}")
        return self.indices


class SubsetRandomSampler(SubsetSampler):
    """The rows with these indices, in another order in each epoch. As in MindSpore, `num_samples` keeps the first."""

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        return [*map(int, random.permutation(super()._indices(rows, random)))]


class WeightedRandomSampler(BuiltinSampler):
    """Draws each row with a chance in proportion to its weight. The rows after the last weight have none."""

    def __init__(self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True) -> None:
        super().__init__(num_samples)
        self.weights, self.replacement = weights, replacement
        given = np.atleast_1d(np.asarray(weights, np.float64))
        if given.ndim > 1 or not (np.isfinite(given).all() and (given >= 0).all() and given.any()):
            raise UsageError("the weights must be a list of numbers from 0 on, and not all 0")
        self._chances = given / given.sum()

    def _indices(self, rows: int, random: np.random.Generator) -> Sequence[int]:
        count, possible = self._limited(rows), np.count_nonzero(self._chances)
        if len(self._chances) > rows:
            raise UsageError(f"there are {len(self._chances)} weights for {rows} rows")
        if not self.replacement and count > possible:
            raise UsageError(
                f"without replacement, {count} rows need as many weights above 0, but there are {possible}"
            )
        return [*map(int, random.choice(len(self._chances), count, self.replacement, self._chances))]
