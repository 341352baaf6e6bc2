"""What traced code calls in place of modules, and of the functions that no mode can see."""

import functools
import inspect
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import BuiltinMethodType, FunctionType, SimpleNamespace
from typing import Any

import torch

from primir._base.errors import UnsupportedError
from primir._torch.conversions import LEGACY_CLASSES, legacy_tensor
from primir._torch.rules import RANDOM_HINT, RULES, Rule
from primir._torch.sizes import Shape
from primir._torch.stand_in import StandIn
from primir._torch.tensors import unobserved
from primir._torch.user_rules import USER_RULES
from primir._torchlike.operands import defaults
from primir._tracing import statements, trees
from primir._tracing.calls import prepared
from primir._tracing.control import cond, holds
from primir._tracing.counted import Counted
from primir._tracing.frames import declare, owner_of
from primir._tracing.rewrite import rewritten
from primir._tracing.size import Symbolic, Test, maximum, minimum, negation
from primir._tracing.trace import LayerCall, current

_TORCH = os.path.dirname(torch.__file__) + os.sep
declare(_TORCH, "library")
declare(os.path.join(_TORCH, "nn", ""), "api")

_FUNCTION_CLASS = type(torch.autograd.Function)
_DECORATORS = os.path.join(_TORCH, "utils", "_contextlib.py")
_ENTERED = re.compile(r"nn/|functional\.py|_tensor\.py|_jit_internal\.py|jit/_trace\.py:_script_if")
"""The files of PyTorch's whose functions may branch on sizes, or call the user's."""
_NEVER_BRANCHING = re.compile(
    r"nn/modules/(linear|normalization|sparse|dropout|pooling|batchnorm|flatten|module|padding|upsampling)\.py"
    r"|nn/modules/conv\.py:Conv\dd\.|nn/modules/activation\.py:(?!Multihead)"
)


def run_module(module: Any, /, *args: Any, **kwargs: Any) -> Any:
    trace = current.trace
    assert trace is not None
    if isinstance(module, torch.jit.ScriptModule):
        raise UnsupportedError("a TorchScript module cannot be traced\ngive the module that it was made from")
    frontend: Any = trace.frontend
    flags = [x for x in (*args, *kwargs.values()) if isinstance(x, Test)] if frontend.plan.splits_at_flags else []
    if flags:

        def given(truth: bool) -> Any:
            named = {name: truth if x is flags[0] else x for name, x in kwargs.items()}
            return run_module(module, *(truth if x is flags[0] else x for x in args), **named)

        return cond(flags[0], functools.partial(given, True), functools.partial(given, False))
    call = LayerCall(module, trace.path_of(module), len(trace.open_calls), [])
    trace.calls.append(call)
    trace.open_calls.append(call)
    try:
        result = _with_hooks(module, args, kwargs)
    finally:
        trace.open_calls.pop()
    call.results.extend(x._value._node or x._value for x in trees.leaves(result) if type(x) is StandIn)
    return result


def _with_hooks(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    everywhere = torch.nn.modules.module
    for key, hook in [*everywhere._global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()]:
        if key in module._forward_pre_hooks_with_kwargs:
            args, kwargs = prepared(hook)(module, args, kwargs) or (args, kwargs)
        elif (changed := prepared(hook)(module, args)) is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
    result = prepared(module._modules.get("_orig_mod", module.forward))(*args, **kwargs)
    for key, hook in [*everywhere._global_forward_hooks.items(), *module._forward_hooks.items()]:
        takes_kwargs = key in module._forward_hooks_with_kwargs or key in everywhere._global_forward_hooks_with_kwargs
        if (changed := prepared(hook)(module, args, *[kwargs] * takes_kwargs, result)) is not None:
            result = changed
    return result


class ModuleCalls:
    """Brings the calls of modules to `run_module` where the caller has no source to rewrite, or is a generator.

    It stands where PyTorch looks for a compiled form of a module, and answers None outside our traces, as before.
    """

    def __init__(self) -> None:
        self._lock, self._traces = threading.Lock(), 0

    def __get__(self, module: Any, kind: type | None = None) -> Callable[..., Any] | None:
        is_traced = module is not None and current.trace is not None and current.trace.substitute is substitute
        return (
            functools.partial(run_module, module) if is_traced and torch._C._is_torch_function_mode_enabled() else None
        )

    @contextmanager
    def caught(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock:
            self._traces += change
            torch.nn.Module._compiled_call_impl = self if self._traces else None


MODULE_CALLS = ModuleCalls()


def _ignore(*args: object, **kwargs: object) -> None:
    pass


def _apply_function(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Of a `torch.autograd.Function`, only `forward` counts."""
    if kind.setup_context is not torch.autograd.Function.setup_context:
        return prepared(kind.forward)(*args, **kwargs)
    notes = ("save_for_backward", "save_for_forward", "mark_dirty", "mark_non_differentiable", "set_materialize_grads")
    context = SimpleNamespace(**dict.fromkeys(notes, _ignore), needs_input_grad=(False,) * len(args))
    return prepared(kind.forward)(context, *args, **kwargs)


def _checkpoint(function: Any, *args: Any, **kwargs: Any) -> Any:
    own = ("use_reentrant", "context_fn", "determinism_check", "debug", "preserve_rng_state", "early_stop")
    return prepared(function)(*args, **{name: x for name, x in kwargs.items() if name not in own})


def _check_with(kind: type[Exception], condition: Any, message: Any = None) -> None:
    if not holds(condition):
        error = kind((message() if callable(message) else message) or "the condition is false")
        vars(error)["_refuses_path"] = True
        raise error


def _uncached(cached: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A cache must keep nothing of the trace."""
    if any(isinstance(x, Symbolic | torch.Tensor | torch.nn.Module) for x in trees.leaves((args, kwargs))):
        return prepared(cached.__wrapped__)(*args, **kwargs)
    with unobserved():
        return cached(*args, **kwargs)


def _in_context(decorated: FunctionType) -> Callable[..., Any]:
    """For a function under `@torch.no_grad()` or the like."""
    held = inspect.getclosurevars(decorated).nonlocals

    def call(*args: Any, **kwargs: Any) -> Any:
        with held["ctx_factory"]():
            return prepared(held["func"])(*args, **kwargs)

    return call


def _refuse_transform(*args: object, **kwargs: object) -> None:
    raise UnsupportedError("vmap and the other transforms of torch.func are not supported")


def _refuse_seed(seed: object) -> None:
    raise UnsupportedError(f"the numbers that follow a seed cannot be reproduced\n{RANDOM_HINT}")


def _type(*args: Any) -> Any:
    stands_in = len(args) == 1 and isinstance(args[0], StandIn | Shape | Symbolic | Counted)
    return args[0].__class__ if stands_in else type(*args)


def _false(*args: object) -> bool:
    return False


_REPLACEMENTS: list[tuple[Any, Callable[..., Any]]] = [
    (torch.nn.Module.__call__, run_module),
    (torch.Size, Shape),
    (torch.Tensor, Rule("Tensor", lambda *given: legacy_tensor(defaults.float_type, *given))),
    *(
        (getattr(torch, f"{name}Tensor"), Rule(f"{name}Tensor", functools.partial(legacy_tensor, dtype)))
        for name, dtype in LEGACY_CLASSES.items()
    ),
    (type, _type),
    (torch.manual_seed, Rule("manual_seed", _refuse_seed)),
    (torch._assert, functools.partial(_check_with, AssertionError)),
    (torch._assert_async, functools.partial(_check_with, RuntimeError)),
    (torch._check, functools.partial(_check_with, RuntimeError)),
    (torch._check_with, _check_with),
    (torch._check_tensor_all_with, lambda kind, tensor, message=None: _check_with(kind, tensor.all(), message)),
    (torch.cond, lambda test, yes, no, operands=(): cond(test, yes, no, *operands)),
    (torch.sym_max, maximum),
    (torch.sym_min, minimum),
    (torch.sym_not, negation),
    (torch.sym_int, math.trunc),
    (torch.sym_float, lambda number: number * 1.0),
    (torch.backends.mha.get_fastpath_enabled, _false),
    # The functions that ask this have been entered on purpose.
    (torch.overrides.has_torch_function, _false),
    (torch.overrides.has_torch_function_unary, _false),
    (torch.overrides.has_torch_function_variadic, _false),
]
_BY_ID = RULES | {id(theirs): ours for theirs, ours in _REPLACEMENTS}


def _always_builds_masks(function: FunctionType) -> Callable[..., Any]:
    """Unless it is told of a trace, transformers reads a mask to see whether it can do without."""

    def is_tracing(*args: Any, **kwargs: Any) -> Any:
        return sys._getframe(1).f_globals["__name__"] == "transformers.masking_utils" or function(*args, **kwargs)

    return is_tracing


@functools.cache
def _treatment(file: str, name: str) -> str:
    if not file.startswith(_TORCH):
        return ""
    inner = f"{file.removeprefix(_TORCH).replace(os.sep, '/')}:{name}"
    if _ENTERED.match(inner) or inner.endswith("decorate_autocast"):
        return "" if _NEVER_BRANCHING.match(inner) else "enter"
    return "checkpoint" if inner == "utils/checkpoint.py:checkpoint" else inner.partition("/")[0]


def substitute(function: Any) -> Callable[..., Any] | None:
    """None leaves it to the tracer."""
    key, kind = id(function), type(function)
    if key in USER_RULES:
        return prepared(USER_RULES[key][1])
    if key in _BY_ID:
        return _BY_ID[key]
    if kind is FunctionType:
        code = function.__code__
        if code.co_qualname == "Function.apply" and code.co_filename.startswith(_TORCH):
            return _apply_function
        if code.co_filename == _DECORATORS and set(code.co_freevars) == {"ctx_factory", "func"}:
            return function if inspect.isgeneratorfunction(function) else _in_context(function)
        if owner_of(code.co_filename) == "user":
            frontend: Any = current.trace.frontend  # type: ignore[union-attr]
            frontend.shared.keep_for(function)
        treatment = _treatment(code.co_filename, code.co_qualname)
        if treatment == "enter":
            return rewritten(function, statements)
        if treatment in ("_dynamo", "_compile.py:_disable_dynamo.<locals>.inner") and hasattr(function, "__wrapped__"):
            return prepared(function.__wrapped__)
        if code.co_name in ("is_tracing", "is_torchdynamo_exporting") and function.__module__.startswith(
            "transformers."
        ):
            return _always_builds_masks(function)
        return {"checkpoint": _checkpoint, "_functorch": _refuse_transform}.get(treatment)
    if kind is BuiltinMethodType and function.__name__ == "apply" and type(function.__self__) is _FUNCTION_CLASS:
        return functools.partial(_apply_function, function.__self__)
    if kind is functools._lru_cache_wrapper:
        return functools.partial(_uncached, function)
    if kind is torch.jit.ScriptFunction and hasattr(function, "_torchdynamo_inline"):
        return prepared(function._torchdynamo_inline)
    return None
