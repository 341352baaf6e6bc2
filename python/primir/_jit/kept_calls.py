"""After `set_grad`, a cell's call serves the gradient that follows it, so that its effects happen once."""

from collections.abc import Sequence
from typing import Any

from primir._jit.backward import tensor_positions
from primir._jit.eager_gradients import Run
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.trace import current

_KEY = "the last call"


class KeptCall:
    """Under a trace there is no `run`, and the gradient computes the forward pass again without its effects."""

    def __init__(self, cell: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        weights: list[Parameter] = list(cell.get_parameters())
        self._arguments = trees.leaves((args, kwargs))
        self._trace_serial = current.trace and current.trace.serial
        self.run = None if current.trace else Run(cell, args, kwargs, tensor_positions(args), weights)
        self._versions = [(x, x._memory()._version) for x in (*self._arguments, *weights) if isinstance(x, Tensor)]
        vars(cell).setdefault("_compiled", {})[_KEY] = self

    def is_of(self, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
        arguments = trees.leaves((args, kwargs))
        return (
            self._trace_serial == (current.trace and current.trace.serial)
            and len(arguments) == len(self._arguments)
            and all(a is b for a, b in zip(arguments, self._arguments, strict=True))
            and all(x._memory()._version == version for x, version in self._versions)
        )


def take_call(function: object, args: Sequence[Any], kwargs: dict[str, Any]) -> KeptCall | None:
    kept: KeptCall | None = getattr(function, "__dict__", {}).get("_compiled", {}).pop(_KEY, None)
    return kept if kept is not None and kept.is_of(args, kwargs) else None
