"""Makes initializers and random ops repeatable."""

from primir._tensors.seed import get_seed, set_seed

__all__ = ["get_seed", "set_seed"]
