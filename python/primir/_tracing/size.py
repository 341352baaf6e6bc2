"""The Python numbers of a trace: integers, floats and truth values that depend on symbolic sizes or on data.

Each passes `isinstance` as the type that it stands for, so that model code takes the path that it takes with real
sizes. Code of ours tells them apart by testing for these classes first.
"""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self, SupportsIndex, TypeAlias

import numpy as np

from primir._base.errors import ShapeError, TraceError
from primir._native import Formula, Node, Place
from primir._tracing.trace import Scope, Trace, current, for_want_of

_MAX_CLAUSES = 64
_MAX_EXPONENT = 16
_STATIC_SIZE_HINT = "or give the size a number, in the input's type or with --dim"


class Symbolic:
    """A number that is known only when the graph runs."""

    __slots__ = ("_scope",)
    __array_priority__ = 100
    _scope: Scope

    def __new__(cls, scope: Scope, *parts: Any) -> Self:
        return object.__new__(scope.trace.number_classes.get(cls, cls))

    def _trace(self) -> Trace:
        self._scope.check_usable(f"the number {self}" if not self._scope.is_open else "a number")
        return self._scope.trace

    def _as_vector(self) -> Node:
        """It as a tensor of shape [1]."""
        raise NotImplementedError

    def _as_scalar(self) -> Node:
        return self._trace().apply("Reshape", [self._as_vector(), ()])

    def __deepcopy__(self, memo: object) -> "Symbolic":
        return self

    def __copy__(self) -> "Symbolic":
        return self

    def __format__(self, format_spec: str) -> str:
        return str(self)


def _arithmetic(op: str, combine: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Size", other: object) -> Any:
        return _combine(op, combine, self, other)

    def reflected(self: "Size", other: object) -> Any:
        return _combine(op, combine, other, self)

    return forward, reflected


def _real_arithmetic(op: str) -> tuple[Any, Any]:
    return (lambda self, other: _real(op, self, other)), (lambda self, other: _real(op, other, self))


def _comparison(op: str, sign: str, difference: Callable[[Any, Any], Any]) -> Any:
    def compare(self: Symbolic, other: object) -> Any:
        if _is_integer(self) and _is_integer(other):
            return relation(sign, difference(self, other))
        result = _real(op, self, other)
        if result is NotImplemented:
            return result
        test = test_of(result._node)
        return negation(test) if sign == "!=" else test

    return compare


class _Ordered(Symbolic):
    __slots__ = ()
    __eq__ = _comparison("Equal", "==", lambda a, b: a - b)
    __ne__ = _comparison("Equal", "!=", lambda a, b: a - b)
    __ge__ = _comparison("GreaterEqual", ">=", lambda a, b: a - b)
    __le__ = _comparison("LessEqual", ">=", lambda a, b: b - a)
    __gt__ = _comparison("Greater", ">=", lambda a, b: a - b - 1)
    __lt__ = _comparison("Less", ">=", lambda a, b: b - a - 1)
    __truediv__, __rtruediv__ = _real_arithmetic("onnx.Div")

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __pos__(self) -> Any:
        return self

    def __neg__(self: Any) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return maximum(self, -self)

    def __divmod__(self: Any, other: object) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self


class Size(_Ordered):
    """An integer that is a formula of the input sizes, or depends on data. A static size is a plain `int` instead.

    It becomes nodes only if an op needs its value, and then by the steps that the program took to compute it.
    """

    __slots__ = ("_formula", "_recipe")

    def __init__(self, scope: Scope, formula: Formula, recipe: tuple[str, list[Any], dict[str, object]]) -> None:
        self._scope, self._formula, self._recipe = scope, formula, recipe

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    __add__, __radd__ = _arithmetic("Add", Formula.add)
    __sub__, __rsub__ = _arithmetic("Sub", Formula.subtract)
    __mul__, __rmul__ = _arithmetic("Mul", Formula.multiply)
    __floordiv__, __rfloordiv__ = _arithmetic("FloorDiv", Formula.floor_divide)
    __mod__, __rmod__ = _arithmetic("onnx.Mod", Formula.modulo)

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and 0 <= exponent <= _MAX_EXPONENT:
            return math.prod([self] * exponent)
        if type(exponent) is float and exponent == 0.5 and (root := self.root()) is not None:
            return as_real(root)
        return _real("Pow", self, exponent)

    def root(self) -> "Size | None":
        """The size whose square the program has computed, as when it flattens a square image."""
        root: Size | None = self._trace().scope.roots.get(self._formula)
        return root if root is not None and proves(root >= 0) else None

    def __rpow__(self, base: Any) -> Any:
        if _is_integer(base):
            require(self >= 0, "an integer's exponent must not be negative")
            trace = self._trace()
            return size_of(trace.apply("Pow", [_vector(base), self._as_vector()]))
        return _real("Pow", base, self)

    def __lshift__(self, bits: int) -> Any:
        return self * (1 << bits)

    def __rlshift__(self, value: int) -> Any:
        return value * 2**self

    def __and__(self, mask: object) -> Any:
        return self % (mask + 1) if type(mask) is int and mask >= 0 and mask & (mask + 1) == 0 else NotImplemented

    __rand__ = __and__

    def __rshift__(self, bits: int) -> Any:
        return self // (1 << bits)

    def __floor__(self) -> "Size":
        return self

    __ceil__ = __trunc__ = __floor__

    def __round__(self, digits: int = 0) -> Any:
        return self if digits >= 0 else round(int(self), digits)

    def __index__(self) -> int:
        value = self._trace().simplify(self._formula)
        if isinstance(value, int):
            return value
        ops = self._scope.trace.frontend.words.functions
        error = TraceError(
            f"a plain int is needed here, but the size {self} is symbolic\n"
            f"compute with {ops} instead ({ops}.arange, {ops}.zeros, a while loop), {_STATIC_SIZE_HINT}"
        )
        raise for_want_of(self._scope.trace.chosen_by.get(self._formula, []), error)

    def __int__(self) -> int:
        return self.__index__()

    def __float__(self) -> float:
        return float(self.__index__())

    def __hash__(self) -> int:
        # By formula, a lookup in a set of numbers would quietly fail.
        return hash(self.__index__())

    def __repr__(self) -> str:
        return str(self._formula)

    def _as_vector(self) -> Node:
        trace = self._trace()
        made = trace.scope.size_nodes
        pending = [self]
        while pending:
            size = pending[-1]
            op, operands, attrs = size._recipe
            if size._formula in made:
                pending.pop()
            elif missing := [x for x in operands if isinstance(x, Size) and x._formula not in made]:
                pending += missing
            else:
                nodes = [made[x._formula] if isinstance(x, Size) else x for x in operands]
                made[size._formula] = trace.apply(op, nodes, attrs)
        return made[self._formula]


Dim: TypeAlias = int
"""A size in a signature: an `int`, or a `Size` that passes for one."""


class Real(_Ordered):
    """A float that is computed from symbolic sizes, such as `width ** -0.5`."""

    __slots__ = ("_node", "may_be_int")

    def __init__(self, scope: Scope, node: Node, may_be_int: bool = False) -> None:
        """`may_be_int` says that the program has an int instead on some path."""
        self._scope, self._node, self.may_be_int = scope, node, may_be_int

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float

    __add__, __radd__ = _real_arithmetic("Add")
    __sub__, __rsub__ = _real_arithmetic("Sub")
    __mul__, __rmul__ = _real_arithmetic("Mul")
    __mod__, __rmod__ = _real_arithmetic("onnx.Mod")
    __pow__, __rpow__ = _real_arithmetic("Pow")

    def __floordiv__(self, other: Any) -> Any:
        return _real_floor_divide(self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return _real_floor_divide(other, self)

    def map(self, op: str) -> "Real":
        trace = self._trace()
        return Real(trace.scope, trace.apply(op, [self._node]))

    def __trunc__(self) -> Any:
        return size_of(self._as_vector())

    def __floor__(self) -> Any:
        return math.trunc(self.map("Floor"))

    def __ceil__(self) -> Any:
        return math.trunc(self.map("Ceil"))

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            raise TraceError(f"a symbolic float can be rounded only to a whole number\n{_STATIC_SIZE_HINT}")
        return math.trunc(self.map("Round"))

    def __float__(self) -> float:
        value = self._trace().scope.draft.constant_value(self._node)
        if value is None:
            raise TraceError(
                "a plain number is needed here, but this one is computed from symbolic sizes\n"
                f"use operators, math.sqrt, math.floor or tensors, {_STATIC_SIZE_HINT}"
            )
        return float(value[0])

    def __int__(self) -> int:
        return operator.index(math.trunc(self))

    def __hash__(self) -> int:
        return hash(float(self))

    def __repr__(self) -> str:
        return "<symbolic float>"

    def _as_vector(self) -> Node:
        self._trace()
        return self._node


Relation: TypeAlias = tuple[str, Size]


class Test(Symbolic):
    """A truth value that no proof has decided: a relation of a size to zero, or `and` or `or` of other tests."""

    __slots__ = ("_node", "_parts", "_sign")

    def __init__(self, scope: Scope, sign: str, parts: Sequence[Any], node: Node | None = None) -> None:
        self._scope, self._sign, self._parts, self._node = scope, sign, parts, node

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return bool

    def __and__(self, other: object) -> Any:
        return all_of([self, other]) if isinstance(other, bool) else NotImplemented

    def __or__(self, other: object) -> Any:
        return any_of([self, other]) if isinstance(other, bool) else NotImplemented

    def __xor__(self, other: object) -> Any:
        if not isinstance(other, bool):
            return NotImplemented
        return any_of([all_of([self, negation(other)]), all_of([negation(self), other])])

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __add__, __radd__ = _arithmetic("Add", Formula.add)
    __sub__, __rsub__ = _arithmetic("Sub", Formula.subtract)
    __mul__, __rmul__ = _arithmetic("Mul", Formula.multiply)

    def __neg__(self) -> Any:
        return -self.as_size()

    def __eq__(self, other: object) -> Any:
        return negation(self ^ other) if isinstance(other, bool) else self.as_size() == other

    def __ne__(self, other: object) -> Any:
        return self ^ other if isinstance(other, bool) else self.as_size() != other

    def __hash__(self) -> int:
        return hash(bool(self))

    def __bool__(self) -> bool:
        truth = self.proved()
        if truth is None:
            self.refuse()
        return truth

    def refuse(self) -> NoReturn:
        subject = "a tensor's value" if self.depends_on_data else f"whether {self}"
        error = TraceError(
            f"{subject} is not known until the model runs, and this test cannot become a branch of the graph\n"
            "an if or a while can, unless it leaves a with, a try or a loop with an else, or has no source to be read\n"
            f"use primir.cond, primir.while_loop or {self._scope.trace.frontend.words.functions}.where"
            + ("" if self.depends_on_data else f", assert what holds, {_STATIC_SIZE_HINT}")
        )
        raise for_want_of(self.relations(), error)

    def relations(self) -> list[str]:
        """Those that decide it, as text."""
        if self._sign in ("and", "or"):
            return [text for part in self._parts for text in part.relations()]
        return [Formula.relation_text(self._sign, self._parts[0]._formula)]

    def __repr__(self) -> str:
        if self._sign not in ("and", "or"):
            return "a tensor's value" if self._node else Formula.relation_text(self._sign, self._parts[0]._formula)
        return f" {self._sign} ".join(f"({part})" if part._sign == "or" else str(part) for part in self._parts)

    @property
    def depends_on_data(self) -> bool:
        return any(x.depends_on_data if isinstance(x, Test) else x._formula.depends_on_data for x in self._parts)

    def as_size(self) -> Any:
        return size_of(self._as_vector())

    def clauses(self) -> list[tuple[Relation, ...]] | None:
        """Lists of alternatives that must all hold. None if there would be too many."""
        if self._sign not in ("and", "or"):
            return [((self._sign, self._parts[0]),)]
        parts = [part.clauses() for part in self._parts]
        if None in parts or (self._sign == "or" and math.prod(map(len, parts)) > _MAX_CLAUSES):
            return None
        if self._sign == "and":
            return [clause for part in parts for clause in part]
        return [sum(choice, ()) for choice in itertools.product(*parts)]

    def proved(self) -> bool | None:
        draft = self._trace().scope.draft
        clauses = self.clauses()
        truths = [draft.prove(_native_clause(clause)) for clause in clauses] if clauses else [None]
        return False if False in truths else None if None in truths else True

    def assume_in(self, scope: Scope) -> bool:
        """False if it cannot hold there."""
        return all(scope.draft.assume(_native_clause(clause)) for clause in self.clauses() or ())

    def _as_vector(self) -> Node:
        trace = self._trace()
        if self._node is not None:
            return self._node
        if self._sign in ("and", "or"):
            node, *others = (part._as_vector() for part in self._parts)
            for other in others:
                node = trace.apply("LogicalAnd" if self._sign == "and" else "LogicalOr", [node, other])
            return node  # type: ignore[no-any-return]
        node = trace.apply("GreaterEqual" if self._sign == ">=" else "Equal", [self._parts[0]._as_vector(), 0])
        return trace.apply("LogicalNot", [node]) if self._sign == "!=" else node


def _native_clause(clause: Iterable[Relation]) -> list[tuple[str, Formula | int]]:
    return [(sign, difference._formula) for sign, difference in clause]


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer)


def _vector(value: Any) -> Node | tuple[int]:
    return value._as_vector() if isinstance(value, Size) else (int(value),)


def _combine(op: str, combine: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if not (_is_integer(a) and _is_integer(b)):
        return _real_floor_divide(a, b) if op == "FloorDiv" else _real(op, a, b)
    operands = [x if isinstance(x, Size) else x.as_size() if isinstance(x, Test) else int(x) for x in (a, b)]
    trace = [x._trace() for x in (a, b) if isinstance(x, Symbolic)][0]  # noqa: RUF015  (each must be usable)
    if op in ("FloorDiv", "onnx.Mod"):
        require(operands[1] != 0, "a size is divided by zero")
    formula = trace.simplify(combine(*(x._formula if isinstance(x, Size) else x for x in operands)))
    if op == "Mul" and all(isinstance(x, Size) for x in (a, b)) and a._formula == b._formula:
        trace.scope.roots[formula] = a
    return formula if isinstance(formula, int) else Size(trace.scope, formula, (op, operands, {}))


def as_real(value: Symbolic) -> Real:
    trace = value._trace()
    return value if isinstance(value, Real) else Real(trace.scope, trace.apply("Cast", [value._as_vector(), "float64"]))


def _real(op: str, a: Any, b: Any) -> Any:
    if not all(isinstance(x, numbers.Real) for x in (a, b)):
        return NotImplemented
    trace = (a if isinstance(a, Symbolic) else b)._trace()
    if op in ("onnx.Div", "onnx.Mod") and not isinstance(b, Real):
        require(b != 0, "a size is divided by zero")
    nodes = [
        as_real(x)._as_vector() if isinstance(x, Symbolic) else Node.constant(np.array([float(x)])) for x in (a, b)
    ]
    is_float = [not (x.may_be_int if isinstance(x, Real) else _is_integer(x)) for x in (a, b)]
    is_choice = op in ("Minimum", "Maximum")
    may_be_int = not all(is_float) if is_choice else op not in ("onnx.Div", "Pow") and not any(is_float)
    return Real(trace.scope, trace.apply(op, nodes), may_be_int)


def _real_floor_divide(a: Any, b: Any) -> Any:
    """As Python does it, so that `1 // 0.1` is 9."""
    remainder = _real("onnx.Mod", a, b)
    return remainder if remainder is NotImplemented else ((a - remainder) / b).map("Round")


def size_of(node: Node) -> Any:
    """The one element of a traced tensor as an integer."""
    trace = current.trace
    assert trace is not None
    if node.dtype != "int64":
        node = trace.apply("Cast", [node, "int64"])
    draft = trace.scope.draft
    formula = draft.element(node)
    if isinstance(formula, int):
        return formula
    return Size(trace.scope, formula or draft.fresh(), ("Reshape", [node, (1,)], {}))


def test_of(node: Node) -> "bool | Test":
    """The truth of the one element of a traced tensor."""
    trace = current.trace
    assert trace is not None
    if node.dtype != "bool":
        node = trace.apply("Cast", [node, "bool"])
    if node.shape != (1,):
        node = trace.apply("Reshape", [node, (1,)])
    draft = trace.scope.draft
    if (known := draft.constant_value(node)) is not None:
        return bool(known[0])
    formula = draft.element(node)
    if isinstance(formula, int):
        return bool(formula)
    return Test(trace.scope, "!=", [Size(trace.scope, formula or draft.fresh(), ("Cast", [node, "int64"], {}))], node)


def list_of(trace: Trace, sizes: Sequence[SupportsIndex]) -> Node:
    """An int64 tensor of rank 1, for sizes of which some are symbolic."""
    key = tuple(x._formula if isinstance(x, Size) and x._trace() else x.__index__() for x in sizes)
    made = trace.scope.size_nodes
    if key not in made:
        pieces: list[Any] = []
        for symbolic, run in itertools.groupby(sizes, lambda x: isinstance(x, Size)):
            items = tuple(run)
            pieces += map(_vector, items) if symbolic else [items]
        made[key] = pieces[0] if len(pieces) == 1 else trace.apply("Concat", pieces)
    return made[key]


def relation(sign: str, difference: Any) -> "bool | Test":
    if not isinstance(difference, Size):
        return bool(difference == 0 if sign == "==" else difference != 0 if sign == "!=" else difference >= 0)
    test = Test(difference._trace().scope, sign, [difference])
    truth = test.proved()
    if truth is None and sign != ">=" and len(factors := _factors(difference)) > 1:
        return (any_of if sign == "==" else all_of)(relation(sign, x) for x in factors)  # type: ignore[no-any-return]
    if truth is None and sign == ">=" and (factors := _counted_factors(difference)):
        return all_of(relation(">=", x - 1) for x in factors)  # type: ignore[no-any-return]
    return test if truth is None else truth


def _counted_factors(difference: Size) -> list[Any]:
    """Those of `count` in `count - 1`, if it has several and none can be negative."""
    op, operands, _ = difference._recipe
    factors = _factors(operands[0]) if op == "Sub" and type(operands[1]) is int and operands[1] == 1 else []
    return factors if sum(isinstance(x, Size) for x in factors) > 1 and all(proves(x >= 0) for x in factors) else []


def _factors(size: Any) -> list[Any]:
    """A count of elements is 0 if one of its sizes is, which says more than the product does."""
    op, operands, _ = size._recipe if isinstance(size, Size) else ("", [], {})
    if op == "Sub" and type(operands[1]) is int and operands[1] == 0:
        return _factors(operands[0])
    return [factor for operand in operands for factor in _factors(operand)] if op == "Mul" else [size]


def negation(test: Any) -> Any:
    if not isinstance(test, Test):
        return not test
    trace = test._trace()
    if test._node is not None:
        return test_of(trace.apply("LogicalNot", [test._node]))
    if test._sign in ("and", "or"):
        return (any_of if test._sign == "and" else all_of)(map(negation, test._parts))
    if test._sign == ">=":
        return relation(">=", -1 - test._parts[0])
    return relation("!=" if test._sign == "==" else "==", test._parts[0])


def _junction(sign: str, decisive: bool, tests: Iterable[Any]) -> Any:
    undecided = []
    for test in tests:
        if isinstance(test, Test):
            undecided.append(test)
        elif bool(test) is decisive:
            return decisive
    if len(undecided) < 2:
        return undecided[0] if undecided else not decisive
    return Test(undecided[0]._trace().scope, sign, undecided)


def all_of(tests: Iterable[Any]) -> Any:
    return _junction("and", False, tests)


def any_of(tests: Iterable[Any]) -> Any:
    return _junction("or", True, tests)


def proves(test: object) -> bool:
    """Whether a comparison of sizes holds for certain. False means only that it is not proved."""
    return test.proved() is True if isinstance(test, Test) else bool(test)


def demand(test: Test, message: str, raises: type | None = ShapeError, place: Place | None = None) -> bool:
    """Makes `test` a requirement. False if it cannot hold."""
    trace = test._trace()
    if (truth := test.proved()) is not None:
        return truth
    if test.depends_on_data and raises is None and trace.handlers:
        test.refuse()
    for clause in test.clauses() or [(("!=", test.as_size()),)]:
        differences = [_vector(difference) for _, difference in clause]
        attrs = {"relations": [sign for sign, _ in clause], "message": message}
        try:
            trace.apply_at(place or trace.place("assert"), "Require", differences, attrs, raises)
        except ShapeError:
            return False
        # The rule has used symbols of its own for what depends on data.
        trace.scope.draft.assume(_native_clause(clause))
    return True


def require(test: object, message: str) -> None:
    """Raises ShapeError if a comparison of sizes is false. If it is undecided, it becomes a requirement."""
    if not (demand(test, message) if isinstance(test, Test) else test):
        raise ShapeError(message)


def _extreme(op: str, combine: Callable[[Any, Any], Any], choose: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return _combine(op, combine, a, b) if isinstance(a, Symbolic) or isinstance(b, Symbolic) else choose(a, b)


def minimum(a: Any, b: Any) -> Any:
    """`min` for sizes."""
    return _extreme("Minimum", Formula.minimum, min, a, b)


def maximum(a: Any, b: Any) -> Any:
    """`max` for sizes."""
    return _extreme("Maximum", Formula.maximum, max, a, b)
