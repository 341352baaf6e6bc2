"""Tensors, parameters, dtypes and initializers, where MindSpore has them."""

from typing import TYPE_CHECKING

from primir._lazy import offer_lazily

if TYPE_CHECKING:
    from primir.common.dtype import *  # noqa: F403
    from primir.common.parameter import Parameter as Parameter
    from primir.common.parameter import ParameterTuple as ParameterTuple
    from primir.common.symbol import Symbol as Symbol
    from primir.common.tensor import Tensor as Tensor
else:
    offer_lazily(globals(), ["primir.common.dtype", "primir._api"], ["dtype", "initializer", "parameter", "tensor"])
