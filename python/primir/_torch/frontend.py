"""Answers the tracer for a model that is written in PyTorch."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch

from primir._base.errors import UnsupportedError
from primir._native import Node
from primir._tensors.frontend import MINDSPORE
from primir._tensors.tensor import Tensor
from primir._torch.calls import MODULE_CALLS, run_module, substitute
from primir._torch.collector import without_collections
from primir._torch.mode import Mode
from primir._torch.saved import Saved, Shared
from primir._torch.sizes import NUMBER_CLASSES
from primir._torch.stand_in import StandIn
from primir._torch.tensors import our_dtype, unobserved, value_for
from primir._torchlike.operands import defaults, same_shape
from primir._tracing.frontend import Parts, Words
from primir._tracing.trace import Scope, current

_BOOKKEEPING = set(vars(torch.nn.Module())) - {"training", "_buffers", "_parameters", "_modules"}
_MAX_CONSTANT_BUFFER = 1 << 16


def _is_table(buffer: Any) -> bool:
    """Positions and other indices count as constants, so that the checker follows their values."""
    return not (buffer.is_floating_point() or buffer.is_meta) and 1 < buffer.numel() <= _MAX_CONSTANT_BUFFER


@dataclass(frozen=True)
class Plan:
    """What an earlier attempt has shown that a trace of the model needs."""

    cases: tuple[str, ...] = ()
    """The whole model is traced both ways for each of these conditions."""
    splits_at_flags: bool = False
    """Whether a module is traced both ways if it is given an undecided bool."""
    keeps_all_tensors: bool = False
    """Whether all that the modules hold are weights, which can be assigned to."""


class TorchFrontend:
    """It serves one trace."""

    entry_name = "forward"
    words = Words(state="a buffer", assignment="copy_", copy=".clone()", functions="torch", conversion=".to")

    def __init__(self, for_inference: bool, plan: Plan) -> None:
        self.plan = plan
        self.assigns_to_constant = False
        self.is_in_rule = False
        """Rules compute with our tensors."""
        self.saved, self.shared = Saved(), Shared()
        self._modules: list[Any] = []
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
            with without_collections(), MINDSPORE.tracing(), MODULE_CALLS.caught(), torch.no_grad(), Mode():
                current.rebinds = False
                yield
        finally:
            defaults.float_type = float_type
            self.saved.restore()
            self.shared.restore()
            self.shared.restore_variables()

    def restore(self) -> None:
        """Makes the modules ready for another call."""
        self.saved.restore()
        self.shared.restore()
        for module in self._training:
            vars(module)["training"] = False

    def is_layer(self, value: object) -> bool:
        return issubclass(type(value), torch.nn.Module)

    def layers_in(self, layer: Any, prefix: str) -> list[tuple[str, Any]]:
        """It is asked before any of them runs."""
        self.saved.keep(layer)
        found = list(layer.named_modules(prefix=prefix))
        self._modules += [module for _, module in found]
        self.shared.keep({type(module) for _, module in found})
        with unobserved():
            for path, module in found:
                for name, tensor in self._weights_of(module).items():
                    self._names.setdefault(id(tensor), (tensor, f"{path}.{name}".lstrip(".")))
        for _, module in found:
            if self._for_inference and module.training:
                self._training.append(module)
                vars(module)["training"] = False
        return found

    def _weights_of(self, module: Any) -> dict[str, Any]:
        if self.plan.keeps_all_tensors:
            held = vars(module) | module._parameters | module._buffers
            return {name: x for name, x in held.items() if isinstance(x, torch.Tensor)}
        buffers = {name: x for name, x in module._buffers.items() if x is not None and not _is_table(x)}
        return module._parameters | buffers  # type: ignore[no-any-return]

    def new_buffers(self) -> list[tuple[Any, Any]]:
        """Those that have been replaced by a tensor of their type, each with that tensor.

        None count if anything else has changed, since the next call could then behave in another way.
        """
        if not (changed := self.saved.changed()):
            return []
        tables = {id(module._buffers) for module in self._modules}
        modes = {id(vars(module)) for module in self._training}
        pairs = []
        for now, before in changed:
            if id(now) in modes and before and all(before.get(k) is x or k == "training" for k, x in now.items()):
                continue
            if id(now) not in tables or list(now) != list(before):
                return []
            pairs += [(before[name], x) for name, x in now.items() if x is not before[name]]
        for old, new in pairs:
            if old is None or new is None or old.dtype != new.dtype or not same_shape(old.shape, new.shape):
                return []
        return pairs

    def refuse_shared_memory(self) -> None:
        """A graph keeps each weight apart, so it would not see that an assignment to one changes another."""
        assert current.trace is not None
        changes = current.trace.scope.changes
        used = [(value, vars(value)["_users"]) for value in self._values.values()]
        for value, tensor in [pair for pair in used if id(pair[0]) in changes]:
            with unobserved():
                memory = tensor.untyped_storage()._cdata
                is_shared = any(other is not tensor and other.untyped_storage()._cdata == memory for _, other in used)
            if is_shared:
                raise UnsupportedError(
                    f"'{vars(value).get('name')}' is changed in place, and shares its memory with another tensor\n"
                    "keep one of them, and take the other from it in forward"
                )

    def site_of(self, layer: Any) -> None:
        return None

    def state_of(self, layer: Any, is_users: bool) -> Parts:
        return [(name, x) for name, x in dict(vars(layer)).items() if name not in _BOOKKEEPING]

    def running_layer(self, frame: FrameType) -> Any:
        return frame.f_locals["module"] if frame.f_code is run_module.__code__ else None
