"""Receives the calls that reach PyTorch, and hands each to its rule."""

from types import FunctionType, GetSetDescriptorType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, resolve_name

from primir._base.errors import UnsupportedError
from primir._torch.rules import PROPERTIES, RULES, SETTERS
from primir._torch.stand_in import StandIn
from primir._torch.user_rules import USER_RULES
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.trace import current

_AS_ON_THE_CPU = {"device": torch.device("cpu"), "is_cpu": True, "is_cuda": False, "is_meta": False}
_HARMLESS = {"__hash__", "__repr__", "__format__", "__dir__", "is_signed", "is_inference", "_is_view", "retain_grad"}
_WITHOUT_TENSORS = {"device", "_set_grad_enabled", "promote_types", "can_cast"}


def _noted(error: UnsupportedError) -> UnsupportedError:
    """No handler of the model's may hide it."""
    if current.trace is not None:
        current.trace.failure = current.trace.failure or error
    return error


def refusal(name: str) -> UnsupportedError:
    hint = f"write one with other functions of PyTorch, under @primir.torch_rule({name})"
    return _noted(UnsupportedError(f"primir has no rule for {name}\n{hint}"))


def _name_of(function: Any) -> str:
    if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return f"torch.ops.{function}"
    return resolve_name(function) or f"{getattr(function, '__module__', None) or 'torch'}.{function.__name__}"


def _property(name: str, getter: Any, tensor: Any) -> Any:
    if name in PROPERTIES:
        return PROPERTIES[name](tensor)
    if name in _AS_ON_THE_CPU:
        return _AS_ON_THE_CPU[name]
    if name == "imag":
        raise _noted(UnsupportedError("complex tensors are not supported"))
    return getter(tensor)


class Mode(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, key = kwargs or {}, id(function)
        if key in RULES and key not in USER_RULES:
            return RULES[key](*args, **kwargs)
        name = getattr(function, "__name__", "")
        if isinstance(owner := getattr(function, "__self__", None), GetSetDescriptorType | property):
            label = getattr(owner, "__name__", None) or owner.fget.__name__  # type: ignore[union-attr]
            if name == "__get__":
                return _property(label, function, args[0])
            if label == "requires_grad" and isinstance(args[0], StandIn):
                return None
            if name == "__set__" and label in SETTERS:
                return SETTERS[label](*args)
            raise _noted(UnsupportedError(f"an assignment to a tensor's {label} is not supported"))
        has_tensors = any(isinstance(x, torch.Tensor) for x in trees.leaves((args, kwargs)))
        if name in _HARMLESS or (name in _WITHOUT_TENSORS and not has_tensors):
            return function(*args, **kwargs)
        function = getattr(function, "overloadpacket", function) if key not in USER_RULES else function
        inner = prepared(function)
        if inner is function or not (type(function) is FunctionType or id(function) in USER_RULES):
            if has_tensors:
                raise refusal(_name_of(function))
            return _constant(function, args, kwargs)
        with self:
            return inner(*args, **kwargs)


def _constant(function: Any, args: Any, kwargs: Any) -> Any:
    """What is made from plain numbers alone, such as a window, is the same on every run."""
    state = torch.get_rng_state()
    if any(isinstance(x, torch.SymInt | torch.SymFloat) for x in trees.leaves((args, kwargs))):
        raise refusal(_name_of(function))
    result = function(*args, **kwargs)
    if not torch.equal(state, torch.get_rng_state()):
        torch.set_rng_state(state)
        raise refusal(_name_of(function))
    return result
