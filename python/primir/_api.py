"""The names of the model API that stand at the top of the package."""

from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.seed import get_seed, set_seed
from primir._tensors.tensor import Tensor
from primir._tracing.control import cond, require, while_loop
from primir._tracing.symbol import Symbol
from primir.common import dtype
from primir.common.api import _no_grad as _no_grad
from primir.common.api import jit, ms_function
from primir.context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context, set_device
from primir.nn._saving.checkpoints import load_checkpoint, load_param_into_net, save_checkpoint
from primir.nn._saving.graph import Graph, load
from primir.ops._gradients import get_grad, grad, recompute, value_and_grad, vjp

from_numpy = Tensor.from_numpy
no_grad = _no_grad
tensor = Tensor

__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "Graph",
    "Parameter",
    "ParameterTuple",
    "Symbol",
    "Tensor",
    "cond",
    "dtype",
    "from_numpy",
    "get_context",
    "get_grad",
    "get_seed",
    "grad",
    "jit",
    "load",
    "load_checkpoint",
    "load_param_into_net",
    "ms_function",
    "no_grad",
    "recompute",
    "require",
    "save_checkpoint",
    "set_context",
    "set_device",
    "set_seed",
    "tensor",
    "value_and_grad",
    "vjp",
    "while_loop",
]
