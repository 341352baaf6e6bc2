"""A cell that is read from a file."""

from collections.abc import Mapping
from typing import Any

from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._base.report import Value
from primir._jit.graph_gradients import DifferentiableGraph
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.size import require
from primir._tracing.trace import current
from primir.nn._saving.checkpoints import load_into
from primir.nn._saving.graph import Graph, parameters_of
from primir.nn.cell import Cell

__all__ = ["GraphCell"]


def _check_input(declared: Value, given: Tensor) -> None:
    message = f"the input '{declared.name}' must be {declared.type}, but is {given._type_text()}"
    if declared.dtype not in (None, given.dtype.name):
        raise DTypeError(message)
    if declared.shape is None:
        return
    require(len(declared.shape) == given.ndim, message)
    for wanted, size in zip(declared.shape, given.shape, strict=True):
        require(isinstance(wanted, str) or size == wanted, message)


class GraphCell(Cell):
    """Calls a graph from `primir.load`, on its own or as a part of another model.

    Its parameters are the graph's own weights, so two cells of one graph share them.

    Args:
        params_init: Other values for some of the weights, by name.
    """

    def __init__(self, graph: Graph, params_init: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise DTypeError(f"a GraphCell is made of what primir.load gives, not of {type(graph).__name__}")
        self.graph = graph
        self._weights = {}
        for parameter in parameters_of(graph._model):
            self.insert_param_to_cell(parameter.name, parameter, check_name_contain_dot=False)
            self._weights[parameter.name] = parameter._shared()
        if unknown := (params_init or {}).keys() - self._weights.keys():
            raise UsageError(f"the graph has no weight called '{min(unknown)}'")
        load_into(self.get_parameters(), params_init or {}, strict=True)

    def construct(self, *inputs: Tensor) -> Any:
        declared = self.graph.report.inputs
        if len(inputs) != len(declared):
            raise ShapeError(f"the graph takes ({', '.join(x.name for x in declared)}), but gets {len(inputs)} inputs")
        tensors = [as_tensor(x) for x in inputs]
        for wanted, given in zip(declared, tensors, strict=True):
            _check_input(wanted, given)
        if current.trace is not None:
            return self._call(*tensors)
        types = [
            Tensor(dtype=x.dtype, shape=[size if isinstance(size, int) else None for size in wanted.shape or x.shape])
            for wanted, x in zip(declared, tensors, strict=True)
        ]
        kept = self.__dict__.setdefault("_compiled", {})
        graph = kept.get("graph") or kept.setdefault("graph", DifferentiableGraph(self._call, [*self.get_parameters()]))
        return graph(tensors, (types, {}))

    def _call(self, *inputs: Tensor) -> Any:
        trace = current.trace
        assert trace is not None
        weights = [(storage, getattr(self, name)._node_in(trace)) for name, storage in self._weights.items()]
        nodes = [x._node_in(trace) for x in inputs]
        results = trace.scope.draft.call(self.graph._model, nodes, weights, trace.place("GraphCell"))
        tensors = tuple(Tensor._of_node(trace.scope, node) for node in results)
        return tensors[0] if len(tensors) == 1 else tensors
