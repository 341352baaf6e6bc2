"""What a tensor holds: an array, a recipe for one, or a node of a trace."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import AllocationError, DTypeError, TraceError, UsageError
from primir._base.locks import ProcessLock
from primir._native import Formula, Node
from primir._tracing.size import Dim, Real, Size, Test, require, size_of, test_of
from primir._tracing.symbol import Symbol
from primir._tracing.trace import Scope, Trace, current, for_want_of
from primir._tracing.views import View, owner_after_write, present

Fill = Callable[[NDArray[Any]], None]
first_use = ProcessLock()
"""Held while the elements of any tensor are made. One lock serves all, since initializers share NumPy's generator."""


class Value:
    """The state of a tensor. A front end adds its constructor and its arithmetic."""

    __array_priority__ = 1000

    _dtype: Type
    _shape: tuple[int, ...] | None = None
    """None while the tensor is a node, or a placeholder with open sizes."""
    _array: NDArray[Any] | None = None
    _fill: Fill | None = None
    """Makes the elements when they are first needed."""
    _node: Node | None = None
    _scope: Scope
    _declared: tuple[int | Symbol | None, ...] | None = None
    """The sizes of a placeholder. None if it has no rank either."""
    _made_in = 0
    """The serial number of the trace that was running, for one that is no node."""
    _view: View | None = None
    """For a node that shares the elements of another value."""
    _owner: "Value | None" = None
    """For an array that lies in the memory of another value, which has no owner itself."""
    _number_instead: object = None
    """The Python number that the program has in its place on some path."""
    _version = 0
    """Counts the assignments to an owner's memory."""
    _is_exposed = False
    """Whether an owner's memory has been given to NumPy, through which it may change unnoticed."""

    def _note_trace(self) -> None:
        if current.trace is not None:
            self._made_in = current.trace.serial

    def _set_array(self, array: NDArray[Any]) -> None:
        self._array, self._shape, self._dtype = array, array.shape, pytype_to_dtype(array.dtype)

    def _set_node(self, scope: Scope, node: Node) -> None:
        self._scope, self._node, self._dtype = scope, node, pytype_to_dtype(node.dtype)

    @classmethod
    def _of_array(cls, array: NDArray[Any]) -> Self:
        """Takes over a contiguous array."""
        tensor = cls.__new__(cls)
        tensor._set_array(array)
        tensor._note_trace()
        return tensor

    @classmethod
    def _of_node(cls, scope: Scope, node: Node) -> Self:
        tensor = cls.__new__(cls)
        tensor._set_node(scope, node)
        return tensor

    def _is_placeholder(self) -> bool:
        return self._shape is None and self._node is None

    def _is_traced(self) -> bool:
        """Whether its value, just now, is a node."""
        trace = current.trace
        if trace is not None and self._node is None:
            trace.aliases.check_read(self)
        return self._node is not None or (trace is not None and id(self) in trace.scope.changes)

    def _filled(self) -> NDArray[Any]:
        assert self._fill is not None and self._shape is not None
        try:
            array = np.zeros(self._shape, self._dtype.numpy_dtype)
        except (MemoryError, ValueError) as error:
            raise AllocationError(f"cannot allocate {self._type_text()}: {error}") from None
        self._fill(array)
        return array

    def _values(self) -> NDArray[Any]:
        """The elements, for reading."""
        if self._is_traced():
            return self._constant_value()
        if self._owner is not None:
            self._owner._refresh()
        elif self._array is None:
            with first_use():
                if self._fill is not None:
                    self._array, self._fill = self._filled(), None
        if self._array is None:
            raise UsageError("a placeholder only declares a type, and has no values: give it to set_inputs or check")
        return self._array

    def _note_view(self, view: "Value") -> None:
        """Is called when a view is taken from this value."""

    def _stand_alone(self) -> None:
        """Gives an eager view memory of its own."""
        self._array, self._owner = self._values().copy(), None

    def _take_from(self, view: View | None) -> None:
        self._view = view
        if view is not None:
            view.parent._note_view(self)

    def _refresh(self) -> None:
        """Is called before a view reads this owner's memory."""

    def _will_change(self) -> None:
        """Is called before anything writes to this owner's memory."""
        self._version += 1

    def _constant_value(self) -> NDArray[Any]:
        trace = current.trace
        if self._node is not None and not (self._scope.is_open and self._scope.trace is trace):
            # Models cache tables that they compute on the first call.
            if (value := self._unchanged_constant()) is not None:
                self._set_array(value)
                self._node, self._view = None, None
                return value
            self._scope.check_usable("a tensor", self._node)
        assert trace is not None
        value = trace.scope.draft.constant_value(self._node_in(trace))
        if value is None:
            raise TraceError(
                f"the values of {self._type_text()} are not known until the model runs\n"
                "compute with ops and Tensor methods instead of NumPy or Python, or return the tensor"
            )
        return value

    def _unchanged_constant(self) -> NDArray[Any] | None:
        assert self._node is not None
        changes, part = self._scope.changes, self
        while part._view is not None:
            if id(part := part._view.parent) in changes:
                return None
        return self._scope.draft.constant_value(changes.get(id(self), (self, self._node))[1])

    def _node_in(self, trace: Trace) -> Node:
        if self._view is not None and trace.scope.changes and self._scope.is_open and self._scope.trace is trace:
            return present(self, trace)
        return self._own_node(trace)

    def _own_node(self, trace: Trace) -> Node:
        trace.aliases.check_read(self)
        if (changed := trace.scope.changes.get(id(self))) is not None:
            return changed[1]
        if self._node is not None and self._scope.is_open and self._scope.trace is trace:
            return self._node
        return self._leaf_in(trace)

    def _leaf_in(self, trace: Trace) -> Node:
        if self._owner is not None and id(self._owner) in trace.scope.changes:
            raise TraceError(
                "this view was taken outside the model's run, so a graph cannot follow the assignment to its whole\n"
                f"take it in {trace.frontend.entry_name}"
            )
        known = trace.constants.get(id(self))
        if known is None or (self._memory()._is_exposed and not self._equals(trace, known[1])):
            known = trace.constants[id(self)] = self, Node.constant(self._values())
        return known[1]

    def _equals(self, trace: Trace, constant: Node) -> bool:
        return np.asarray(trace.scope.draft.constant_value(constant)).tobytes() == self._values().tobytes()

    def _become(self, value: "Value") -> None:
        """Takes the elements of a tensor of the same type."""
        if (trace := current.trace) is None:
            self._store(value._values())
            return
        owner, node = owner_after_write(self, value._node_in(trace), trace)
        for origin in trace.aliases.origins(owner).values():
            origin._check_assignable(trace, directly=origin is owner)
        trace.scope.changes[id(owner)] = owner, node
        trace.aliases.write(owner)

    def _check_assignable(self, trace: Trace, directly: bool) -> None:
        if self._made_in != trace.serial and (self._node is None or self._scope.trace is not trace):
            raise TraceError(
                "this changes a tensor that was made outside the model's run, which a graph holds as a constant\n"
                f"make it {trace.frontend.words.state}, or assign to a copy, made with {trace.frontend.words.copy}"
            )

    def _store(self, array: NDArray[Any]) -> None:
        self._memory()._will_change()
        if self._array is None:
            self._array, self._fill = array.copy(), None
        else:
            self._array[...] = array

    def _memory(self) -> "Value":
        """The value that owns this one's array."""
        return self if self._owner is None else self._owner

    def _sizes(self) -> Sequence[object] | None:
        return self._node.shape if self._node is not None else self._declared if self._shape is None else self._shape

    def _type_text(self) -> str:
        sizes = self._sizes()
        return f"{self._dtype.name}[{'...' if sizes is None else ', '.join(map(str, sizes))}]"

    @property
    def dtype(self) -> Type:
        return self._dtype

    @property
    def shape(self) -> tuple[Dim, ...]:
        """The sizes. While a model is traced, one that is no number does arithmetic and comparisons as an int does."""
        if self._shape is not None:
            return self._shape
        if self._node is None:
            return (-2,) if self._declared is None else tuple(x if type(x) is int else -1 for x in self._declared)
        trace = current.trace
        if trace is None or not self._scope.is_open or self._scope.trace is not trace:
            return self._values().shape
        sizes = trace.scope.draft.shape(self._node)
        if sizes is None:
            self._refuse_unknown_rank()
        return tuple(
            cast(int, Size(trace.scope, size, ("onnx.Shape", [self._node], {"start": axis, "end": axis + 1})))
            if isinstance(size, Formula)
            else size
            for axis, size in enumerate(sizes or ())
        )

    def _refuse_unknown_rank(self) -> None:
        assert self._node is not None
        source = f"{self._node.op} at {self._node.where}" if self._node.op else f"the input '{self._node.name}'"
        error = TraceError(
            f"the rank of this tensor, which comes from {source}, is not known until the model runs\n"
            "name the axes to squeeze, give both branches the same rank, or declare the input's rank"
        )
        raise for_want_of(self._scope.trace.doubts.get("rank", []), error)

    @property
    def ndim(self) -> int:
        sizes = self._sizes()
        return len(self.shape if sizes is None else sizes)

    @property
    def size(self) -> Dim:
        """The number of elements."""
        return math.prod(self.shape)

    def asnumpy(self) -> NDArray[Any]:
        """The elements as an array, which shares this tensor's memory."""
        array, trace = self._values(), current.trace
        if trace is not None and self._is_traced():
            if self._view is not None or id(self) in trace.scope.changes or self._scope is not trace.scope:
                array.flags.writeable = False  # The graph would not see an assignment.
                return array
            self._set_array(array)
            self._node, self._made_in = None, trace.serial
        return self._memory()._exposed(array)

    def _exposed(self, array: NDArray[Any]) -> NDArray[Any]:
        """What NumPy gets for `array`, which lies in this owner's memory."""
        if not self._is_exposed:
            self._is_exposed, self._version = True, self._version + 1
        return array

    def _require_one_element(self, use: str) -> None:
        if (sizes := self._sizes()) is not None and sizes != ():
            message = f"{use} needs one element, but the tensor is {self._type_text()}"
            for size in self.shape:
                require(size == 1, message)

    def _truth(self) -> Any:
        """A bool, or a `Test` if it is not known."""
        self._require_one_element("a truth value")
        trace = current.trace
        return bool(self._values()) if trace is None or self._is_fixed() else test_of(self._node_in(trace))

    def _is_fixed(self) -> bool:
        """Whether a trace may rely on the elements as they are now."""
        return not self._is_traced()

    def item(self) -> Any:
        """The only element as a Python number. While a model is traced, it may be a symbolic one."""
        self._require_one_element("a number")
        trace = current.trace
        if trace is None or self._is_fixed():
            return self._values().item()
        node = self._node_in(trace)
        if (known := trace.scope.draft.constant_value(node)) is not None:
            return known.item()
        if self._dtype.is_floating_point:
            node = trace.apply("StopGradient", [node]) if trace.gradient_depth else node
            return Real(trace.scope, trace.apply("Reshape", [trace.apply("Cast", [node, "float64"]), (1,)]))
        return size_of(node) if self._dtype.is_integer else test_of(node)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._values().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values(), dtype) if copy else np.asarray(self.asnumpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self._truth())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self._dtype.is_floating_point:
            raise DTypeError(f"an index must be an integer, but is {self._type_text()}")
        return int(self.item())

    def _length(self) -> Dim:
        if self.ndim == 0:
            raise DTypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __len__(self) -> int:
        return self._length()

    def __str__(self) -> str:
        return repr(self) if self._is_placeholder() or not self._is_fixed() else str(self._values())

    def __repr__(self) -> str:
        if self._is_placeholder() or not self._is_fixed():
            return f"Tensor({self._type_text()})"
        values = np.array2string(self._values(), separator=", ")
        gap = "\n" if "\n" in values else " "
        return f"Tensor(shape={list(self.shape)}, dtype={self._dtype}, value={gap}{values})"

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec else str(self)

    def __deepcopy__(self, memo: object) -> Self:
        copy = type(self).__new__(type(self))
        if current.trace is not None and self._is_traced():
            copy._set_node(current.trace.scope, self._node_in(current.trace))
        else:
            self._memory()._refresh()
            copy.__dict__.update(self.__dict__, _array=None if self._array is None else self._array.copy())
            copy._owner, copy._is_exposed = None, False
            copy._note_trace()
        return copy

    def __copy__(self) -> Self:
        return self.__deepcopy__(None)


def value_of(tensor: object) -> Value | None:
    """None for what is no tensor."""
    if isinstance(tensor, Value):
        return tensor
    trace = current.trace
    return None if trace is None else trace.frontend.unwrap(tensor)


def as_integer(number: Any) -> Any:
    """An int or a `Size`, from anything that stands for one."""
    if type(number) is int:
        return number
    if (value := value_of(number)) is not None and value.dtype.is_integer:
        number, value = value.item(), None
    if isinstance(number, Size):
        return number
    if isinstance(number, Test):
        return number.as_size()
    if value is not None or isinstance(number, float) or not hasattr(number, "__index__"):
        raise DTypeError(f"a size, an axis or an index must be an integer, but is {number!r}")
    return operator.index(number)
