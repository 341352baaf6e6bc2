"""The symbolic sizes and conditions that the rule of an ONNX operator computes with."""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn, SupportsIndex

from primir._base.errors import UsageError
from primir._native import Formula, RuleNode

running: ContextVar[RuleNode] = ContextVar("running")


def current_node() -> RuleNode:
    node = running.get(None)
    if node is None:
        raise UsageError("symbolic sizes can be used only while a rule runs")
    return node


class _OfOneNode:
    """Formulas belong to the model that is being checked, and must not reach another."""

    def __init__(self) -> None:
        self._node = current_node()

    def _check_owner(self) -> None:
        if self._node is not current_node():
            raise UsageError(f"{self} was kept from another call of a rule")


class Condition(_OfOneNode):
    """A comparison of symbolic sizes. `a | b` holds when either does."""

    def __init__(self, alternatives: list[tuple[str, Formula | int]]) -> None:
        super().__init__()
        self._alternatives = alternatives

    def _relations(self) -> list[tuple[str, Formula | int]]:
        self._check_owner()
        return self._alternatives

    def __or__(self, other: "Condition | bool") -> "Condition | bool":
        if isinstance(other, Condition):
            return Condition(self._relations() + other._relations())
        return other or self

    __ror__ = __or__

    def __bool__(self) -> bool:
        truth = current_node().prove(self._relations())
        if truth is None:
            raise UsageError(f"whether {self} depends on the input sizes; to demand it, pass it to require()")
        return truth

    def __repr__(self) -> str:
        return " or ".join(Formula.relation_text(*relation) for relation in self._alternatives)


def native(size: "Size | SupportsIndex") -> Formula | int:
    if not isinstance(size, Size):
        return operator.index(size)
    size._check_owner()
    return size._formula


def wrapped(size: Formula | int) -> Any:
    return size if isinstance(size, int) else Size(size)


def _arithmetic(combine: Callable[[Any, Any], Formula | int]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (lambda a, b: wrapped(combine(native(a), native(b)))), (lambda a, b: wrapped(combine(native(b), native(a))))


def _comparison(sign: str, margin: int = 0, flip: bool = False) -> Callable[..., Any]:
    def compare(a: "Size", b: Any) -> Any:
        if not isinstance(b, SupportsIndex):
            return NotImplemented
        return Condition([(sign, native((b - a if flip else a - b) - margin))])

    return compare


class Size(_OfOneNode):
    """A formula of the input sizes, with `+ - * // %` and comparisons. A size that is a number is an int instead."""

    def __init__(self, formula: Formula) -> None:
        super().__init__()
        self._formula = formula

    __add__, __radd__ = _arithmetic(Formula.add)
    __sub__, __rsub__ = _arithmetic(Formula.subtract)
    __mul__, __rmul__ = _arithmetic(Formula.multiply)
    __floordiv__, __rfloordiv__ = _arithmetic(Formula.floor_divide)
    __mod__, __rmod__ = _arithmetic(Formula.modulo)
    __eq__, __ne__ = _comparison("=="), _comparison("!=")
    __ge__, __gt__ = _comparison(">="), _comparison(">=", 1)
    __le__, __lt__ = _comparison(">=", flip=True), _comparison(">=", 1, flip=True)

    def __neg__(self) -> Any:
        return wrapped(Formula.subtract(0, native(self)))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> NoReturn:
        raise UsageError(f"the size {self} is no number until the model runs")

    def __repr__(self) -> str:
        return str(self._formula)
