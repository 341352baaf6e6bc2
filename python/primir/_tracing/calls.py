"""What a traced program calls in place of the function that it names."""

import builtins
import functools
import math
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any, TypeVar

import numpy as np

from primir._tracing import arrays, trees
from primir._tracing.contracts import with_contract, without_checkers
from primir._tracing.counted import Counted
from primir._tracing.frames import owner_of
from primir._tracing.rewrite import rewritten
from primir._tracing.size import Real, Size, Symbolic, Test, all_of, any_of, as_real, maximum, minimum, require
from primir._tracing.trace import current
from primir._tracing.value import value_of

T = TypeVar("T")


def _number(number: Any) -> Any:
    return number if (value := value_of(number)) is None else value.item()


def _int(value: Any) -> Any:
    value = _number(value)
    return value.as_size() if isinstance(value, Test) else math.trunc(value)


def _float(value: Any) -> Any:
    value = _number(value)
    return as_real(value) if isinstance(value, Symbolic) else float(value)


def _bool(condition: Any) -> Any:
    if isinstance(condition, Counted):
        return condition.known_length() != 0
    if (value := value_of(condition)) is not None:
        return value._truth()
    return condition if isinstance(condition, Test) else condition != 0


def _len(items: Any) -> Any:
    if isinstance(items, Counted):
        return items.known_length()
    return len(items) if (value := value_of(items)) is None else value._length()


def _sqrt(value: Any) -> Any:
    if isinstance(value, Size) and (root := value.root()) is not None:
        return as_real(root)
    value = _float(value)
    return as_real(value).map("Sqrt") if isinstance(value, Symbolic) else math.sqrt(value)


def _log(value: Any, base: Any = None) -> Any:
    value = _float(value)
    natural = as_real(value).map("Log") if isinstance(value, Symbolic) else math.log(value)
    return natural if base is None else natural / _log(base)


def _isqrt(value: Any) -> Any:
    require(value >= 0, f"{value} has no square root")
    return math.floor(_sqrt(value))


def _log2(value: Any) -> Any:
    """Exact for powers of two, since the result is usually rounded up or down."""
    estimate = _log(value, 2)
    if not isinstance(estimate, Real):
        return math.log2(_float(value))
    whole = estimate.map("Round")
    return whole + _log(_float(value) / 2.0**whole, 2)


def _as_sequence(kind: type) -> Callable[..., Any]:
    def convert(*args: Any) -> Any:
        return args[0].converted(kind) if len(args) == 1 and isinstance(args[0], Counted) else kind(*args)

    return convert


def _elementwise(function: Callable[[Any], Any], op: str) -> Callable[[Any], Any]:
    return lambda value: as_real(value).map(op) if isinstance(value, Symbolic) else function(value)


def _product(values: Any, *args: Any, **kwargs: Any) -> Any:
    is_plain = isinstance(values, tuple | list) and not (args or kwargs)
    return math.prod(values) if is_plain else np.prod(values, *args, **kwargs)


def _extreme(builtin: Callable[..., Any], of_two: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Iterator):
            args = (list(args[0]),)
        items = args[0] if len(args) == 1 else args
        if (
            kwargs
            or not (isinstance(items, tuple | list) and _is_symbolic(items))
            or not all(isinstance(x, int | float) for x in items)
        ):
            return builtin(*args, **kwargs)
        if len({isinstance(x, float) for x in items}) > 1 and len(items) == 2 and current.trace is not None:
            test = items[1] > items[0] if builtin is max else items[1] < items[0]
            if not isinstance(test, Test):
                return items[test]
            if not test.depends_on_data:
                current.trace.doubts["kind"] = test.relations()
        return functools.reduce(of_two, items)

    return choose


def _filled(function: Callable[..., Any], value: int) -> Callable[..., Any]:
    def fill(shape: Any, dtype: Any = None) -> Any:
        if not any(isinstance(size, Size) for size in trees.leaves(shape)):
            return function(shape, dtype)
        return arrays.filled(trees.leaves(shape), value, dtype)

    return fill


def _is_symbolic(argument: object) -> bool:
    if isinstance(argument, Counted):
        return True
    if isinstance(argument, tuple | list):
        return any(isinstance(item, Symbolic) for item in argument)
    return isinstance(argument, Symbolic) or ((value := value_of(argument)) is not None and value._is_traced())


def _where_symbolic(original: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return (symbolic if any(map(_is_symbolic, args)) else original)(*args, **kwargs)

    return call


_SYMBOLIC_FORMS: dict[Any, Callable[..., Any]] = {
    int: _int,
    float: _float,
    bool: _bool,
    len: _len,
    math.sqrt: _sqrt,
    math.isqrt: _isqrt,
    math.log2: _log2,
    math.exp: lambda value: _elementwise(math.exp, "Exp")(_float(value)),
    np.sqrt: lambda value: _sqrt(value) if isinstance(value, Symbolic) else np.sqrt(value),
    math.log: _log,
    math.pow: lambda base, exponent: _float(base) ** exponent,
    np.log: _elementwise(np.log, "Log"),
    np.ceil: _elementwise(np.ceil, "Ceil"),
    np.floor: _elementwise(np.floor, "Floor"),
    np.prod: _product,
    type: lambda value: value.__class__,
    np.zeros: _filled(np.zeros, 0),
    np.ones: _filled(np.ones, 1),
    np.arange: arrays.arange,
}
# These must give a plain number, or test one, so no method of a symbolic number can serve them.
_STAND_INS = {id(function): _where_symbolic(function, form) for function, form in _SYMBOLIC_FORMS.items()}


def _truths(items: Any) -> Any:
    return (_bool(item) if isinstance(item, Symbolic) or value_of(item) is not None else item for item in items)


_STAND_INS |= {id(min): _extreme(min, minimum), id(max): _extreme(max, maximum)}
_STAND_INS |= {id(kind): _as_sequence(kind) for kind in (list, tuple)}
_STAND_INS[id(builtins.all)] = lambda items: all_of(_truths(items))
_STAND_INS[id(builtins.any)] = lambda items: any_of(_truths(items))


def prepared(function: Callable[..., T]) -> Callable[..., T]:
    """While a model is traced, a function of the user's with its control flow rewritten."""
    kind = type(function)
    if (statements := current.statements) is None:
        return function
    trace = current.trace
    if kind is MethodType:
        method: Any = function
        if trace and trace.frontend.is_layer(method.__self__) and method.__name__ != "__init__":
            trace.path_of(method.__self__)
        inner = prepared(method.__func__)
        return function if inner is method.__func__ else MethodType(inner, method.__self__)
    if trace and trace.substitute and (other := trace.substitute(function)) is not None:
        return other
    if kind is FunctionType and owner_of(function.__code__.co_filename) == "user":
        plain = without_checkers(function)
        for watch in list(trace.watches) if trace and trace.watches else ():
            watch.include(plain)
        return with_contract(trace, plain, rewritten(plain, statements)) if trace else rewritten(plain, statements)
    if kind is functools.partial:
        partial: Any = function
        return functools.partial(prepared(partial.func), *partial.args, **partial.keywords)
    call = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    if type(call) is FunctionType and (inner := prepared(call)) is not call:
        return MethodType(inner, function)
    return _STAND_INS.get(id(function), function)
