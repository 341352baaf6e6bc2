"""A PyTorch model as a whole: building it, its inputs, its results and its checkpoint."""

import dataclasses
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from primir._base.errors import CheckpointError, FileError
from primir._base.report import counted
from primir._torch.frontend import TorchFrontend
from primir._torch.tensors import our_dtype
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.conditions import test_for
from primir._tracing.control import cond
from primir._tracing.program import entry_point, title_of
from primir._tracing.trace import current

_MAX_DEPTH = 8


def type_of(spec: object) -> object:
    """A tensor stands for its type."""
    if isinstance(spec, torch.Tensor):
        return f"{our_dtype(spec.dtype).name}[{','.join(map(str, spec.shape))}]"
    return spec


def _holds_tensor(value: object) -> bool:
    return any(isinstance(leaf, torch.Tensor) for leaf in trees.leaves(value))


def plain_result(result: Any, depth: int = 0) -> Any:
    """With a dict for each dataclass, cache or other object that holds results."""
    if isinstance(result, Mapping):
        return {key: plain_result(part, depth) for key, part in result.items()}
    if isinstance(result, tuple | list):
        return [plain_result(part, depth) for part in result]
    if isinstance(result, torch.Tensor | torch.nn.Module | type) or inspect.isroutine(result) or depth > _MAX_DEPTH:
        return result
    if dataclasses.is_dataclass(result):
        return {
            field.name: plain_result(getattr(result, field.name), depth + 1) for field in dataclasses.fields(result)
        }
    parts = {name: plain_result(x, depth + 1) for name, x in getattr(result, "__dict__", {}).items()}
    return {name: part for name, part in parts.items() if _holds_tensor(part)} or (None if parts else result)


def traceable(model: Callable[..., Any], frontend: TorchFrontend, cases: Sequence[str] = ()) -> Callable[..., Any]:
    """A function with the model's name and signature, whose result holds only containers that the tracer knows.

    The whole model is traced both ways for each of the conditions in `cases`.
    """

    def run(*args: Any, **kwargs: Any) -> Any:
        frontend.saved.keep((args, kwargs))

        def in_case(position: int) -> Any:
            if position < len(cases) and current.trace is not None:
                inner = functools.partial(in_case, position + 1)
                return cond(test_for(cases[position], current.trace), inner, inner)
            try:
                return plain_result(prepared(model)(*args, **kwargs))
            finally:
                frontend.restore()

        return in_case(0)

    functools.update_wrapper(run, entry_point(model, frontend), assigned=(), updated=())
    run.__name__ = title_of(model)
    return run


@contextmanager
def _parameters_on_meta() -> Iterator[None]:
    """Buffers keep their values, on which sizes may depend."""
    thread = threading.get_ident()

    def moved(module: object, name: str, parameter: Any) -> Any:
        if threading.get_ident() != thread or type(parameter) is not torch.nn.Parameter or parameter.is_meta:
            return None
        return torch.nn.Parameter(parameter.detach().to("meta"), parameter.requires_grad)

    with torch.nn.modules.module.register_module_parameter_registration_hook(moved):
        yield


def built(build: Callable[[], Any], with_weights: bool) -> Any:
    """In inference mode. A model that needs its weights while it is built gets them."""
    model = None
    if not with_weights:
        try:
            with _parameters_on_meta():
                model = build()
        except Exception as error:
            if "meta" not in str(error).lower():  # A fault of the model's is not worth its memory.
                raise
    model = build() if model is None else model
    return model.eval() if isinstance(model, torch.nn.Module) else model


def read_state(path: str) -> Mapping[str, Any]:
    """A file that `torch.save` has written. No code in it is run."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise FileError(f"cannot read {path!r}: {str(error).strip().splitlines()[0]}") from None
    if not isinstance(state, Mapping):
        raise FileError(f"{path!r} holds no state_dict")
    return state.get("state_dict", state)  # type: ignore[no-any-return]


def load_state(model: Any, state: Mapping[str, Any], path: str) -> None:
    """Of weights that are tied, the file needs only one."""
    if not isinstance(model, torch.nn.Module):
        raise CheckpointError("only a module takes a checkpoint")
    try:
        absent = model.load_state_dict(state, strict=False).missing_keys
    except RuntimeError as error:
        raise CheckpointError(str(error)) from None
    own = model.state_dict(keep_vars=True)
    loaded = {id(tensor) for name, tensor in own.items() if name not in absent}
    if missing := [name for name in absent if id(own.get(name)) not in loaded]:
        raise CheckpointError("\n".join([f"{path!r} has no values for {counted(len(missing), 'parameter')}", *missing]))
