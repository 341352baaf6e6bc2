"""The element types of tensors."""

from primir._base.dtype import *  # noqa: F403
from primir._base.dtype import __all__ as __all__
from primir._base.dtype import bool as bool
