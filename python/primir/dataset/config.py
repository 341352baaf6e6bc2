"""The seed of shuffles."""

from primir._base.errors import UsageError
from primir._tensors import seed as global_seed

__all__ = ["get_seed", "set_enable_shared_mem", "set_num_parallel_workers", "set_prefetch_size", "set_seed"]

_UNSET = 5489
"""What MindSpore reports then."""

_seed: int | None = None
_overridden: int | None = None
"""The global seed when this one was set. The later of the two counts."""


def set_seed(seed: int) -> None:
    """Makes each new iterator shuffle alike, as `primir.set_seed` does too."""
    global _seed, _overridden
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise UsageError(f"a seed must be an integer from 0 to 2**32 - 1, not {seed!r}")
    _seed, _overridden = seed, global_seed.get_seed()


def _seed_in_force() -> int | None:
    return _seed if global_seed.get_seed() == _overridden else global_seed.get_seed()


def get_seed() -> int:
    """The seed of shuffles."""
    return _UNSET if (seed := _seed_in_force()) is None else seed


def set_num_parallel_workers(num: int) -> None:
    """Changes nothing: a pipeline has no workers."""


def set_prefetch_size(size: int) -> None:
    """Changes nothing: a pipeline makes each row when it is asked for."""


def set_enable_shared_mem(enable: bool) -> None:
    """Changes nothing: a pipeline runs in one process."""
