"""Answers the tracer for a model that is written in PyTorch."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import torch

from primir._native import Node
from primir._tensors.frontend import MINDSPORE
from primir._tensors.tensor import Tensor
from primir._torch.calls import MODULE_CALLS, run_module, substitute
from primir._torch.mode import Mode
from primir._torch.saved import Saved
from primir._torch.sizes import NUMBER_CLASSES
from primir._torch.stand_in import StandIn
from primir._torch.tensors import our_dtype, unobserved, value_for
from primir._torchlike.operands import defaults
from primir._tracing.frontend import Parts, Words
from primir._tracing.trace import Scope, current

_BOOKKEEPING = set(vars(torch.nn.Module())) - {"training", "_buffers", "_parameters", "_modules"}
_MAX_CONSTANT_BUFFER = 1 << 16


def _is_table(buffer: Any) -> bool:
    """Positions and other indices count as constants, so that the checker follows their values."""
    return not (buffer.is_floating_point() or buffer.is_meta) and 1 < buffer.numel() <= _MAX_CONSTANT_BUFFER


class TorchFrontend:
    """It serves one trace."""

    entry_name = "forward"
    words = Words(state="a buffer", assignment="copy_", copy=".clone()")

    def __init__(self, for_inference: bool = False) -> None:
        self.is_in_rule = False
        """Rules compute with our tensors."""
        self.saved = Saved()
        self._for_inference = for_inference
        self._training: list[Any] = []
        self._values: dict[int, Tensor] = {}
        self._names: dict[int, tuple[Any, str]] = {}

    def wrap(self, scope: Scope, node: Node) -> Any:
        value = Tensor._of_node(scope, node)
        return value if self.is_in_rule else self.users_tensor(value)

    def users_tensor(self, value: Tensor) -> Any:
        """The same object for the same value, as `x.to(x.dtype) is x`."""
        if "_users" not in vars(value):
            vars(value)["_users"] = StandIn.of(value)
        return vars(value)["_users"]

    def unwrap(self, tensor: Any) -> Tensor | None:
        if type(tensor) is StandIn:
            return tensor._value
        if not isinstance(tensor, torch.Tensor):
            return None
        if id(tensor) not in self._values:
            unnamed = f"parameter{len(self._values)}" if isinstance(tensor, torch.nn.Parameter) else None
            value = self._values[id(tensor)] = value_for(tensor, self._names.get(id(tensor), (None, unnamed))[1])
            vars(value)["_users"] = tensor
        return self._values[id(tensor)]

    @contextmanager
    def tracing(self) -> Iterator[None]:
        trace, float_type = current.trace, defaults.float_type
        assert trace is not None
        trace.number_classes, trace.substitute, trace.joins_changes = NUMBER_CLASSES, substitute, True
        trace.watches = weakref.WeakSet()  # The classes of its libraries are too large to search.
        defaults.float_type = our_dtype(torch.get_default_dtype())
        try:
            with MINDSPORE.tracing(), MODULE_CALLS.caught(), torch.no_grad(), Mode():
                current.rebinds = False
                yield
        finally:
            defaults.float_type = float_type
            self.saved.restore()

    def restore(self) -> None:
        """Makes the modules ready for another call."""
        self.saved.restore()
        for module in self._training:
            vars(module)["training"] = False

    def is_layer(self, value: object) -> bool:
        return issubclass(type(value), torch.nn.Module)

    def layers_in(self, layer: Any, prefix: str) -> list[tuple[str, Any]]:
        """It is asked before any of them runs."""
        self.saved.keep(layer)
        found = list(layer.named_modules(prefix=prefix))
        with unobserved():
            for path, module in found:
                buffers = {name: x for name, x in module._buffers.items() if x is not None and not _is_table(x)}
                for name, tensor in (module._parameters | buffers).items():
                    self._names.setdefault(id(tensor), (tensor, f"{path}.{name}".lstrip(".")))
        for _, module in found:
            if self._for_inference and module.training:
                self._training.append(module)
                vars(module)["training"] = False
        return found

    def site_of(self, layer: Any) -> None:
        return None

    def state_of(self, layer: Any, is_users: bool) -> Parts:
        return [(name, x) for name, x in dict(vars(layer)).items() if name not in _BOOKKEEPING]

    def running_layer(self, frame: FrameType) -> Any:
        return frame.f_locals["module"] if frame.f_code is run_module.__code__ else None
