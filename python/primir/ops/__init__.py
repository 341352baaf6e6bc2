"""Functions and primitives."""

from primir.ops import _methods as _methods
from primir.ops import composite as composite
from primir.ops import functional as functional
from primir.ops import operations as operations
from primir.ops._names import *  # noqa: F403
