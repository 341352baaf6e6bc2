"""Lets an eager gradient pass through a call that can only run as a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from primir._base.errors import UnsupportedError
from primir._jit.backward import differentiate
from primir._jit.compiled import CompiledCalls, Declared
from primir._tensors.own_gradient import with_own_gradient
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.trace import current


class DifferentiableGraph:
    """`function` takes tensors, and reads `weights`. Its backward pass is a graph that runs it again."""

    def __init__(self, function: Callable[..., Any], weights: Sequence[Parameter], dynamic: bool = False) -> None:
        self._function, self._weights = function, weights
        self._calls = CompiledCalls(function, dynamic)
        self._backward: dict[int, DifferentiableGraph] = {}

    def __call__(self, tensors: Sequence[Tensor], declared: Declared = None) -> Any:
        def pull(result: Any, dout: Any) -> Any:
            again, gradients = self._backward_for(len(tensors))([*tensors, *trees.leaves(dout)])
            for first, second in zip(trees.leaves(result), trees.leaves(again), strict=True):
                if first.shape != second.shape or not _is_close(first._values(), second._values()):
                    raise UnsupportedError(
                        "the graph gave other results when its gradient ran it again\ndifferentiate it under jit"
                    )
            return gradients

        sources = [*tensors, *self._weights]
        return with_own_gradient(lambda: self._calls.call(tensors, {}, declared), sources, pull)

    def _backward_for(self, count: int) -> "DifferentiableGraph":
        def backward(*tensors: Tensor) -> Any:
            assert current.trace is not None
            result, of_inputs, of_weights = differentiate(
                current.trace,
                self._function,
                tensors[:count],
                {},
                positions=range(count),
                weights=self._weights,
                has_aux=False,
                seeds=tensors[count:],
                keeps_effects=False,
            )
            return result, [*of_inputs, *of_weights]

        if count not in self._backward:
            self._backward[count] = DifferentiableGraph(backward, self._weights, dynamic=True)
        return self._backward[count]


def _is_close(a: Any, b: Any) -> bool:
    """Fusion may round the two runs differently."""
    a, b = (np.nan_to_num(x.astype(np.float64)) for x in (a, b))
    return bool(np.abs(a - b).max(initial=0) <= 0.02 * np.abs(a).max(initial=0))
