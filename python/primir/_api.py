"""The names of the model API that stand at the top of the package."""

from primir._tensors.parameter import Parameter, ParameterTuple
from primir._tensors.seed import get_seed, set_seed
from primir._tensors.tensor import Tensor
from primir._tracing.control import cond, require, while_loop
from primir._tracing.symbol import Symbol
from primir.common import dtype
from primir.common.api import _no_grad as _no_grad
from primir.common.api import jit, ms_function
from primir.common.dtype import bool, float, int
from primir.context import (
    GRAPH_MODE,
    PYNATIVE_MODE,
    ParallelMode,
    get_auto_parallel_context,
    get_context,
    get_current_device,
    reset_auto_parallel_context,
    set_auto_parallel_context,
    set_context,
    set_device,
)
from primir.nn._saving.checkpoints import load_checkpoint, load_param_into_net, save_checkpoint
from primir.nn._saving.graph import Graph, load
from primir.ops._gradients import get_grad, grad, recompute, value_and_grad, vjp
from primir.ops._names import constexpr, is_tensor, vmap

from_numpy = Tensor.from_numpy
no_grad = _no_grad
tensor = Tensor

__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "Graph",
    "ParallelMode",
    "Parameter",
    "ParameterTuple",
    "Symbol",
    "Tensor",
    "bool",
    "cond",
    "constexpr",
    "dtype",
    "float",
    "from_numpy",
    "get_auto_parallel_context",
    "get_context",
    "get_current_device",
    "get_grad",
    "get_seed",
    "grad",
    "int",
    "is_tensor",
    "jit",
    "load",
    "load_checkpoint",
    "load_param_into_net",
    "ms_function",
    "no_grad",
    "recompute",
    "require",
    "reset_auto_parallel_context",
    "save_checkpoint",
    "set_auto_parallel_context",
    "set_context",
    "set_device",
    "set_seed",
    "tensor",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]
