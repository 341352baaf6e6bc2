"""Makes initializers and random ops repeatable."""

import zlib

import numpy as np

from primir import _native
from primir._base.errors import UsageError

__all__ = ["get_seed", "set_seed"]

_seed: int | None = None


def set_seed(seed: int) -> None:
    """Seeds the initializers, the random ops and, as in MindSpore, `numpy.random`."""
    global _seed
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise UsageError(f"a seed must be an integer from 0 to 2**32 - 1, not {seed!r}")
    _seed = seed
    _streams.clear()
    np.random.seed(seed)
    _native.seed_random_ops(seed)


def get_seed() -> int | None:
    """What `set_seed` was last given."""
    return _seed


class Stream:
    """Gives a seed for each draw of an op that has its own. The same `key` gives the same ones in each process."""

    def __init__(self, *key: object) -> None:
        self._next = zlib.crc32(repr((_seed, key)).encode())

    def next_seed(self) -> float:
        self._next += 1
        return float(self._next % 2**24)  # The op keeps it as a float32.


_streams: dict[tuple[str, int], Stream] = {}


def stream_of(function: str, seed: int) -> Stream:
    """As in MindSpore, the calls of a function with one seed continue each other."""
    return _streams.get((function, seed)) or _streams.setdefault((function, seed), Stream(function, seed))


def next_seed() -> int:
    """For one initializer. It comes from `numpy.random`, so seeding that alone makes a model repeatable too."""
    return int(np.random.random() * 2**53)
