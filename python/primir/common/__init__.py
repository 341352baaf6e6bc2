"""Tensors, parameters, dtypes and initializers, where MindSpore has them."""

from primir import ops as _ops  # noqa: F401  It gives Tensor its methods.
from primir._tensors.own_gradient import Function
from primir.common import dtype as dtype
from primir.common import initializer as initializer
from primir.common.api import *  # noqa: F403
from primir.common.dtype import *  # noqa: F403
from primir.common.parameter import *  # noqa: F403
from primir.common.seed import *  # noqa: F403
from primir.common.symbol import *  # noqa: F403
from primir.common.tensor import *  # noqa: F403

_Function = Function
