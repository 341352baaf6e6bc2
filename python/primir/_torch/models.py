"""A PyTorch model as a whole: building it, its inputs, its results and its checkpoint."""

import dataclasses
import functools
import inspect
import re
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

import torch

from primir._base.errors import CheckpointError, FileError, ModelError
from primir._base.report import counted
from primir._torch.frontend import TorchFrontend
from primir._torch.tensors import our_dtype
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.conditions import test_for
from primir._tracing.control import cond
from primir._tracing.frames import owner_of
from primir._tracing.program import entry_point, title_of
from primir._tracing.size import negation
from primir._tracing.trace import current

_MAX_DEPTH = 8
_WRAPPERS = re.compile(r"^((module|_orig_mod)\.)+")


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


def _is_certain(error: Exception) -> bool:
    """Whether Python raises it with real tensors too, as after a loop without a trip."""
    if type(error) is IndexError:
        return "list index" in str(error) or "tuple index" in str(error)
    if type(error) is ValueError:
        return "values to unpack" in str(error)
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_users = owner_of(frame.f_code.co_filename) == "user"
    return is_users and type(error) in (TypeError, AttributeError) and "'NoneType'" in str(error)


def _finished(result: Any, frontend: TorchFrontend) -> Any:
    """A buffer that has been replaced is assigned to, so that the next run sees it."""
    if pairs := frontend.new_buffers():
        result = trees.mapped(lambda x: x.clone() if isinstance(x, torch.Tensor) else x, result)
        for old, new in [(old, new.clone()) for old, new in pairs]:
            old.copy_(new)
    frontend.refuse_shared_memory()
    return result


def traceable(model: Callable[..., Any], frontend: TorchFrontend) -> Callable[..., Any]:
    """A function with the model's name and signature, whose result holds only containers that the tracer knows."""
    cases = frontend.plan.cases

    def run(*args: Any, **kwargs: Any) -> Any:
        frontend.saved.keep((args, kwargs))
        errors = []

        def in_case(position: int) -> Any:
            if position < len(cases) and current.trace is not None:
                inner = functools.partial(in_case, position + 1)
                test = test_for(cases[position], current.trace)
                return cond(negation(test) if "==" in cases[position] else test, inner, inner)
            try:
                return _finished(plain_result(prepared(model)(*args, **kwargs)), frontend)
            except Exception as error:
                errors.append(error)
                if _is_certain(error):
                    vars(error)["_refuses_path"] = True
                raise
            finally:
                frontend.restore()

        try:
            return in_case(0)
        except Exception as error:
            if cases and isinstance(error, ModelError) and error not in errors:
                error.args = (f"{error}\nthe paths differ in whether {' and whether '.join(cases)}",)
            if error not in errors[1:] or not vars(error).get("_refuses_path"):
                raise
        raise errors[0]  # No case is possible, and the first is the most general.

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
    return state


def _own_part(state: Mapping[str, Any], names: Set[str], path: str) -> Mapping[str, Any]:
    """Training saves a `state_dict` beside other things, and wrappers put their names in front of its keys."""

    def unwrapped(part: Mapping[Any, Any]) -> Mapping[str, Any]:
        return part if names & part.keys() else {_WRAPPERS.sub("", str(key)): x for key, x in part.items()}

    if names & (whole := unwrapped(state)).keys():
        return whole
    inner = {key: unwrapped(part) for key, part in state.items() if isinstance(part, Mapping)}
    fitting = [key for key, part in inner.items() if names & part.keys()]
    if len(fitting) > 1 and "state_dict" not in fitting:
        raise CheckpointError(
            f"{path!r} holds several sets of weights: {', '.join(fitting)}\nsave the one to use alone"
        )
    return inner["state_dict" if "state_dict" in fitting else fitting[0]] if fitting else state


def load_state(model: Any, state: Mapping[str, Any], path: str) -> None:
    """Of weights that are tied, the file needs only one."""
    if not isinstance(model, torch.nn.Module):
        raise CheckpointError("only a module takes a checkpoint")
    own = model.state_dict(keep_vars=True)
    try:
        absent, unused = model.load_state_dict(_own_part(state, own.keys(), path), strict=False)
    except RuntimeError as error:
        raise CheckpointError(str(error).replace("\n\t", "\n").strip()) from None
    loaded = {id(tensor) for name, tensor in own.items() if name not in absent}
    if missing := [name for name in absent if id(own.get(name)) not in loaded]:
        raise CheckpointError("\n".join([f"{path!r} has no values for {counted(len(missing), 'parameter')}", *missing]))
    computed = {name for name, _ in model.named_buffers(remove_duplicate=False)}  # Older versions have saved some.
    if extra := [name for name in unused if name not in computed]:
        raise CheckpointError(
            "\n".join([f"the model has no place for {counted(len(extra), 'tensor')} of {path!r}", *extra])
        )
