"""Makes initializers and random ops repeatable."""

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
    np.random.seed(seed)
    _native.seed_random_ops(seed)


def get_seed() -> int | None:
    """What `set_seed` was last given."""
    return _seed


def next_seed() -> int:
    """For one initializer. It comes from `numpy.random`, so seeding that alone makes a model repeatable too."""
    return int(np.random.random() * 2**53)
