"""The names of the model API that stand at the top of the package."""

from primir._checkpoints import load_checkpoint, load_param_into_net, save_checkpoint
from primir._graph import Graph, load
from primir._tracing.compiled import jit
from primir._tracing.control import cond, require, while_loop
from primir.common import dtype
from primir.common.parameter import Parameter, ParameterTuple
from primir.common.seed import get_seed, set_seed
from primir.common.symbol import Symbol
from primir.common.tensor import Tensor
from primir.context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context, set_device
from primir.ops._gradients import get_grad, grad, value_and_grad, vjp

ms_function = jit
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
    "get_context",
    "get_grad",
    "get_seed",
    "grad",
    "jit",
    "load",
    "load_checkpoint",
    "load_param_into_net",
    "ms_function",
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
