"""Holds a traced function to the annotations of its arguments and its result, for all sizes at once.

An annotation counts as an assertion: sizes for which it may fail become a requirement.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from primir._base.errors import DTypeError, ModelError, ShapeError
from primir._tracing.frames import Site
from primir._tracing.hints import Axis, Hint, SequenceHint, TensorHint, hint_of
from primir._tracing.size import Test, any_of, demand, maximum, minimum
from primir._tracing.trace import Trace
from primir._tracing.value import Value, value_of

_CHECKERS = re.compile(r"[/\\](jaxtyping|beartype|typeguard)[/\\]|<@beartype")
_hints: WeakKeyDictionary[FunctionType, dict[str, Hint]] = WeakKeyDictionary()


def hints_of(function: Any) -> dict[str, Hint]:
    """By the names of the arguments, and `return`."""
    if type(function) is not FunctionType or not function.__annotations__:
        return {}
    if function not in _hints:
        found = {name: hint_of(x, function.__globals__) for name, x in function.__annotations__.items()}
        _hints[function] = {name: hint for name, hint in found.items() if hint}
    return _hints[function]


def without_checkers(function: Any) -> Any:
    """Those of run-time type checkers need plain numbers for the sizes, and we check the same."""
    while (
        type(function) is FunctionType
        and "__wrapped__" in vars(function)
        and _CHECKERS.search(function.__code__.co_filename)
    ):
        function = vars(function)["__wrapped__"]
    return function


def _tensors(name: str, hint: Hint, given: object) -> Iterator[tuple[str, TensorHint, Value]]:
    if isinstance(hint, TensorHint) and (value := value_of(given)) is not None:
        yield name, hint, value
    if isinstance(hint, SequenceHint) and isinstance(given, tuple | list):
        for i, (item, part) in enumerate(zip(hint.items * (len(given) if hint.repeats else 1), given, strict=False)):
            yield from _tensors(f"{name}[{i}]", item, part)


class _Call:
    """The sizes that the names stand for in one call."""

    def __init__(self, trace: Trace, code: CodeType, arguments: Mapping[str, object]) -> None:
        self._trace, self._arguments = trace, arguments
        self._name, self._site = code.co_qualname, Site(code.co_filename, code.co_firstlineno)
        self._sizes: dict[str, Any] = {}

    def check(self, tensors: list[tuple[str, TensorHint, Value]]) -> None:
        comparisons = []
        for name, hint, value in tensors:
            subject = f"{name} of {self._name} is {value._type_text()}, but its annotation says {hint.text}"
            if value.dtype.name not in hint.dtypes:
                self._fail(DTypeError(subject))
            if value._sizes() is not None:
                comparisons += [(subject, *pair) for pair in self._paired(subject, hint.axes, value.shape)]
        # An expression may use a name of a later argument, and an axis that may be 1 says less than another.
        for subject, axis, size in sorted(comparisons, key=lambda x: (x[1].may_be_one, not x[1].size.isidentifier())):
            self._compare(subject, axis, size)

    def _paired(self, subject: str, axes: tuple[Axis, ...], shape: tuple[int, ...]) -> list[tuple[Axis, Any]]:
        split = next((i for i, axis in enumerate(axes) if axis.is_variadic), None)
        if len(shape) != len(axes) if split is None else len(shape) < len(axes) - 1:
            self._fail(ShapeError(subject))
        if split is None:
            return list(zip(axes, shape, strict=True))
        end = len(shape) - (len(axes) - split - 1)
        return list(zip(axes, (*shape[:split], shape[split:end], *shape[end:]), strict=True))

    def _compare(self, subject: str, axis: Axis, size: Any) -> None:
        key = "*" * axis.is_variadic + axis.size
        if not axis.size:
            return
        if axis.size.isidentifier() and key not in self._sizes:
            self._sizes |= {} if axis.may_be_one else {key: size}
            return
        if (wanted := self._sizes[key] if key in self._sizes else self._evaluated(axis.size)) is None:
            return
        message = subject if axis.size.isdecimal() else f"{subject}, where {key} is {wanted}"
        if axis.is_variadic and len(size) != len(wanted) and not axis.may_be_one:
            self._fail(ShapeError(message))
        for own, other in zip(size[::-1], wanted[::-1], strict=False) if axis.is_variadic else [(size, wanted)]:
            test = any_of([own == other, axis.may_be_one and own == 1])
            place = self._trace.place_at("annotation", "", self._site)
            if not (demand(test, message, place=place) if isinstance(test, Test) else test):
                self._fail(ShapeError(message))

    def _evaluated(self, expression: str) -> Any:
        """None if a name in it stands for nothing. Braces hold an expression of the arguments."""
        names = dict(self._sizes)

        def named(part: re.Match[str]) -> str:
            names[name := f"_{len(names)}"] = eval(part[1], {}, self._arguments)
            return name

        try:
            return eval(re.sub(r"{(.*?)}", named, expression), {"min": minimum, "max": maximum}, names)
        except (NameError, AttributeError, SyntaxError):
            return None

    def _fail(self, error: ModelError) -> None:
        vars(error)["_site"] = self._site
        raise error


def with_contract(trace: Trace, original: FunctionType, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` is what runs in place of `original`."""
    if not (hints := hints_of(original)):
        return function

    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = inspect.signature(original, follow_wrapped=False).bind(*args, **kwargs)
        except TypeError:
            return function(*args, **kwargs)  # Python words it better.
        bound.apply_defaults()
        call = _Call(trace, original.__code__, bound.arguments)
        call.check([x for name, given in bound.arguments.items() for x in _tensors(name, hints.get(name), given)])
        result = function(*args, **kwargs)
        call.check(list(_tensors("the result", hints.get("return"), result)))
        return result

    return checked
