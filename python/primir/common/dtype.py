"""The element types of tensors."""

from primir._base.dtype import *  # noqa: F403
from primir._base.dtype import __all__ as __all__
from primir._base.dtype import bool as bool
from primir._base.dtype import float32, int32

# They are not in `__all__`, so that a star import leaves Python's own alone.
int = int32
float = float32
