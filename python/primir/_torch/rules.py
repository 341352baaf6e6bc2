"""Which of our functions stands for each of PyTorch's, and how it is called."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch

from primir._base.errors import Error, ShapeError, TraceError, UnsupportedError
from primir._tensors.tensor import Tensor
from primir._torch import conversions, rebinding
from primir._torch.sizes import Shape
from primir._torch.stand_in import StandIn
from primir._torch.tensors import TORCH_DTYPES, our_dtype
from primir._torch.user_rules import USER_RULES
from primir._torchlike import functional, functions, indexing, layers, layout, methods, products, recurrent, reductions
from primir._torchlike.operands import assign, result_type
from primir._tracing.calls import prepared
from primir._tracing.counted import Counted
from primir._tracing.frames import declare, written_name
from primir._tracing.trace import Trace, current

declare(__file__, "api")

_IGNORED = {"device", "requires_grad", "pin_memory", "non_blocking", "generator", "layout", "memory_format", "out"}
RANDOM_HINT = "draw them outside forward, and keep them in a buffer or pass them as an input"
_SYNONYMS = {"axis": "dim", "keepdims": "keepdim"}
_ALWAYS_CONTIGUOUS = {"linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "embedding", "contiguous", "layer_norm"}
_ALWAYS_CONTIGUOUS |= {"__matmul__", "softmax", "log_softmax", "repeat", "new_zeros", "new_ones", "new_full"}
_OPERANDS = (torch.Tensor, int, float, np.number, np.bool_, np.ndarray)


def _ours(value: Any, frontend: Any, tensors: list[Tensor]) -> Any:
    kind = type(value)
    if kind is int or kind is float or value is None:
        return value
    if kind is StandIn or isinstance(value, torch.Tensor):
        tensors.append(frontend.unwrap(value))
        return tensors[-1]
    if kind is tuple or kind is list:
        return kind([_ours(item, frontend, tensors) for item in value])
    return our_dtype(value) if kind is torch.dtype else value


def _theirs(result: Any, frontend: Any, is_reordered: bool) -> Any:
    if type(result) is Counted:
        return Counted(result.length, Rule("indexing", result.item), result.kind, result.span)
    if isinstance(result, Tensor):
        if is_reordered and result._view is None and "_users" not in vars(result) and not layout.is_marked(result):
            layout.note_unknown(result)
        return frontend.users_tensor(result)
    if isinstance(result, tuple | list) and type(result) is not Shape:
        parts = [_theirs(part, frontend, is_reordered) for part in result]
        return result._make(parts) if hasattr(result, "_make") else type(result)(parts)
    return result


def _may_reorder(name: str, tensors: list[Tensor]) -> bool:
    """Whether the result may take another order of axes in memory from its operands."""
    if name in _ALWAYS_CONTIGUOUS or (name == "pad" and tensors[0].ndim < 4):  # Only images have a format to keep.
        return False
    return any(map(layout.may_be_reordered, tensors[:1] if name in ("to", "type_as") else tensors))


def _stored(frontend: Any, out: Any, result: Any) -> Any:
    if isinstance(result, Tensor):
        return rebinding.stored(frontend.unwrap(out), result)
    parts = [_stored(frontend, *pair) for pair in zip(out, result, strict=True)]
    return result._make(parts) if hasattr(result, "_make") else tuple(parts)


class Rule:
    """Is called as the function of PyTorch's that it stands for."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._written_name, self._function = written_name(name), function
        self._name = name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trace = current.trace
        if trace is None:
            raise TraceError("a tensor has escaped from a trace that is over or on another thread, and has no value")
        frontend: Any = trace.frontend
        outer = frontend.is_in_rule, trace.handlers, trace.attempts
        frontend.is_in_rule = True
        if trace.handlers:  # Which class of exception PyTorch would raise is not known, so none may be caught.
            trace.handlers, trace.attempts = [lambda: Exception], 0
        try:
            return self._applied(trace, args, kwargs)
        except Exception as error:
            if outer[1] or not isinstance(error, Error):
                trace.failure = trace.failure or error
            vars(error)["_refuses_path"] = isinstance(error, ShapeError) and not outer[1]
            raise
        finally:
            frontend.is_in_rule, trace.handlers, trace.attempts = outer

    def _applied(self, trace: Trace, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch.is_autocast_enabled("cpu"):
            raise UnsupportedError("autocast is not supported\nconvert the model and its inputs instead")
        frontend = trace.frontend
        tensors: list[Tensor] = []
        given = _ours(args, frontend, tensors)
        named = {_SYNONYMS.get(k, k): _ours(x, frontend, tensors) for k, x in kwargs.items() if k not in _IGNORED}
        if isinstance(named.get("dtype"), type):
            named["dtype"] = our_dtype(named["dtype"])
        result = self._function(*given, **named)
        if kwargs:
            if kwargs.get("generator") is not None:
                raise UnsupportedError(f"a generator's numbers cannot be reproduced\n{RANDOM_HINT}")
            if kwargs.get("layout") not in (None, torch.strided):
                raise UnsupportedError(f"the layout {kwargs['layout']} is not supported")
            if kwargs.get("memory_format") is not None:
                result = conversions.with_memory_format(result, next(iter(given), None), kwargs["memory_format"])
            if kwargs.get("out") is not None:
                result = _stored(frontend, kwargs["out"], result)
        return _theirs(result, frontend, _may_reorder(self._name, tensors))


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *args, **kwargs: assign(x, function(x, *args, **kwargs))


def _swapped(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, other: function(other, x)


def _of_arrays_too(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *pair: function(*(Tensor(x) if isinstance(x, np.ndarray) else x for x in pair))


def _public(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return {name: x for name, x in vars(module).items() if callable(x) and not name.startswith("_")}


_FUNCTIONS = _public(functions)
_FUNCTIONAL = _public(functional)
_OPERATORS = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "div": "div", "floordiv": "floor_divide",
    "mod": "remainder", "pow": "pow", "matmul": "matmul", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift",
}  # fmt: skip
_BINARY = {f"__{name}__": _FUNCTIONS[name] for name in ("eq", "ne", "lt", "le", "gt", "ge")}
for _sign, _name in _OPERATORS.items():
    _BINARY |= {f"__{_sign}__": _FUNCTIONS[_name], f"__r{_sign}__": _swapped(_FUNCTIONS[_name])}
    _BINARY[f"__i{_sign}__"] = _in_place(_FUNCTIONS[_name])

_CHANGING_SHAPE = {"squeeze", "unsqueeze", "transpose", "t", "swapaxes", "swapdims", "detach"}
_IN_PLACE = {f"{name}_": _in_place(x) for name, x in _FUNCTIONS.items() if name not in _CHANGING_SHAPE}
_METHODS = {
    **_FUNCTIONS,
    **_IN_PLACE,
    **{name: _of_arrays_too(function) for name, function in _BINARY.items()},
    **{name: getattr(methods, name) for name in methods.__all__},
    **{f"{name}_": rebinding.reshaping(_FUNCTIONS[name]) for name in _CHANGING_SHAPE},
    **conversions.METHODS,
    "__neg__": functions.neg,
    "__pos__": functions.positive,
    "__abs__": functions.abs,
    "__invert__": functions.bitwise_not,
    "__getitem__": indexing.getitem,
    "__setitem__": indexing.setitem,
}
_SAME_IN_TORCH = (
    "prelu",
    "celu",
    "selu",
    "threshold",
    "cosine_similarity",
    "rms_norm",
    "pixel_shuffle",
    "bilinear",
    "pairwise_distance",
)
_SAME_IN_SPECIAL = ("erf", "erfc", "exp2", "expm1", "log1p", "log_softmax", "logit", "logsumexp", "softmax", "xlogy")
_SPACES: list[tuple[Any, dict[str, Callable[..., Any]]]] = [
    (torch, _FUNCTIONS | _IN_PLACE | {name: _FUNCTIONAL[name] for name in _SAME_IN_TORCH}),
    (torch, {name: getattr(recurrent, name) for name in recurrent.__all__}),
    (
        torch,
        {
            "_weight_norm": layers.weight_norm,
            "_grouped_mm": products.grouped_mm,
            "_has_compatible_shallow_copy_type": lambda x, other: True,
            "ravel": conversions.ravel,
            "from_numpy": conversions.from_numpy,
            "result_type": lambda *operands: TORCH_DTYPES[result_type(*operands)],
            "as_strided": methods.as_strided,
            "is_complex": conversions.METHODS["is_complex"],
            "broadcast_shapes": lambda *shapes: Shape(functions.broadcast_shapes(*shapes)),
            "layer_norm": lambda *args, cudnn_enable=True, **kwargs: functional.layer_norm(*args[:5], **kwargs),
            "dropout": lambda x, p, train: functional.dropout(x, p, train),
            "_shape_as_tensor": lambda x: functions.tensor(list(x.shape), dtype=our_dtype(int)),
        },
    ),
    (torch.nn.functional, _FUNCTIONAL | {f"{name}_": _in_place(x) for name, x in _FUNCTIONAL.items()}),
    (torch.linalg, {"norm": reductions.linalg_norm, "vector_norm": reductions.vector_norm, "matmul": functions.matmul}),
    (torch.linalg, {"cross": lambda input, other, *, dim=-1: functions.cross(input, other, dim)}),
    (torch.special, {name: _FUNCTIONS[name] for name in _SAME_IN_SPECIAL}),
    (torch.special, {"expit": functions.sigmoid}),
    (torch.Tensor, _METHODS),
]

_THEIR_FUNCTIONS = [
    (theirs, Rule(name, function))
    for space, table in _SPACES
    for name, function in table.items()
    if (theirs := getattr(space, name, None)) is not None
]
RULES = {id(theirs): rule for theirs, rule in _THEIR_FUNCTIONS}
"""By the id of PyTorch's function."""
PROPERTIES = {name: Rule(name, getter) for name, getter in conversions.PROPERTIES.items()}
SETTERS = {"data": Rule("an assignment to data", rebinding.set_data)}


def _method(name: str, theirs: object) -> Callable[..., Any]:
    """It spares the way through PyTorch's parser of arguments, which would refuse some symbolic ones."""
    rule, is_operator = RULES[id(theirs)], name in _BINARY

    def _call(*args: Any, **kwargs: Any) -> Any:
        if is_operator and not isinstance(args[1], _OPERANDS):
            return NotImplemented
        if USER_RULES and id(theirs) in USER_RULES:
            return prepared(theirs)(*args, **kwargs)  # type: ignore[arg-type]
        return rule(*args, **kwargs)

    return _call


for _name in _METHODS:
    if hasattr(torch.Tensor, _name) and _name != "__len__":
        setattr(StandIn, _name, _method(_name, getattr(torch.Tensor, _name)))
for _name, _rule in PROPERTIES.items():
    setattr(StandIn, _name, property(_rule, SETTERS.get(_name)))
