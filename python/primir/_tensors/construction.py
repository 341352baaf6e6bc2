"""How a tensor is made from data, from an initializer, or as a placeholder."""

import weakref
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.arrays import readable
from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import DTypeError, ShapeError, TraceError, UnsupportedError, UsageError
from primir._native import Node
from primir._tensors.discrete import is_discrete
from primir._tensors.modes import modes
from primir._tensors.tape import Hook, Slot, keep_old_values
from primir._tensors.twins import followed_cast
from primir._tensors.views import is_called_by_user
from primir._tracing.size import Real, Symbolic
from primir._tracing.symbol import Symbol
from primir._tracing.trace import Trace, current
from primir._tracing.value import Fill, Value
from primir._tracing.views import View
from primir._tracing.weight import Weight

_NARROWED: dict[object, Type] = {np.dtype("float64"): dtypes.float32, np.dtype("complex128"): dtypes.complex64}
_RELATIONS = ("_owner", "_hooks", "_base", "_unmade_whole", "_namesakes", "_has_views")
"""What a copy does not inherit."""


class Fills(Protocol):
    """An initializer."""

    def _deferred(self) -> Fill: ...


def _holds_traced(data: object) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_holds_traced, data))
    return isinstance(data, Symbolic) or (isinstance(data, Value) and data._is_traced())


class Constructed(Value):
    _hooks: list[Hook] | None = None
    """They see its gradient."""
    _base: "Constructed | None" = None
    """For a view, the tensor whose gradient it shares. That is its owner, unless a view in between is detached."""
    _unmade_whole: Any = None
    """The parameter that this is the `data` of, until its initializer has run."""
    _has_views = False
    _is_mutable = False
    _namesakes: "tuple[weakref.ref[Constructed], ...]" = ()
    """Owners whose memory would be this one's too in MindSpore, and that are equal only until one changes."""

    def __init__(
        self,
        input_data: object = None,
        dtype: Type | None = None,
        shape: Sequence[int | Symbol | None] | int | None = None,
        init: Fills | None = None,
    ) -> None:
        """A tensor of `input_data`, or one of `dtype` and `shape` that `init` fills on first use.

        An array is copied and keeps its dtype, Python floats give float32 and ints int64. A tensor gives a view, and
        a parameter one that passes no gradient. With None or a `Symbol` in `shape`, or with a dtype alone, it is a
        placeholder that declares an input.
        """
        self._note_trace()
        if input_data is None:
            self._declare(dtype, shape, init)
        elif init is not None:
            raise UsageError("a Tensor takes either data or an initializer, not both")
        elif (
            isinstance(input_data, Constructed)
            and dtype in (None, input_data._dtype)
            and not input_data._is_placeholder()
            and (modes.makes_views or (not current.rebinds and is_called_by_user()))
        ):
            self._share(input_data, is_detached=isinstance(input_data, Weight) and not modes.makes_views)
        elif current.trace is not None and _holds_traced(input_data):
            node = self._node_of_data(current.trace, input_data, dtype and pytype_to_dtype(dtype))
            if modes.twins is not None and isinstance(input_data, Value):
                source = input_data._node_in(current.trace)
                node = node if node is source else followed_cast(source, node, is_called_by_user())
            self._set_node(current.trace.scope, node)
        elif isinstance(input_data, Value) and (fill := input_data._fill) and dtype in (None, input_data._dtype):
            self._dtype, self._shape, self._fill = input_data._dtype, input_data._shape, fill
        else:
            self._set_array(self._array_of_data(input_data, dtype))
            if isinstance(input_data, Constructed):
                self._follow(input_data, truncates=modes.tape is not None and is_called_by_user())

    def _share(self, other: "Constructed", is_detached: bool = False) -> None:
        if other._unmade_whole is not None and current.trace is None:
            other._unmade_whole._lend(self)
        elif other._fill is not None and type(other) is type(self) and current.trace is None:
            self.__dict__ = other.__dict__  # Both get the one array, whenever it is made.
        elif (trace := current.trace) is None:
            self._set_array(other._values())
            self._lie_in(other, is_detached)
            if not is_detached:
                self._follow(other)
        else:

            def read(whole: Node) -> Node:
                return trace.apply("StopGradient", [whole]) if is_detached else whole

            self._set_node(trace.scope, read(other._node_in(trace)))
            self._take_from(View(trace, other, read, lambda _, part: part, list))

    def _filled(self) -> NDArray[Any]:
        return super()._filled() if self._unmade_whole is None else self._unmade_whole._stored()

    def _store(self, array: NDArray[Any]) -> None:
        if self._unmade_whole is not None:
            self._values()
        super()._store(array)

    def _refill(self, fill: Fill | None) -> None:
        """Changes what the elements will be when they are made."""
        if self._unmade_whole is not None:
            self._unmade_whole._refill(fill)
        self._fill = fill

    def _note_view(self, view: Value) -> None:
        self._has_views = True

    def _leave_namesakes(self) -> None:
        for other in self._living_namesakes():
            other._namesakes = tuple(x for x in other._namesakes if x() is not self)
        self._namesakes = ()

    def _living_namesakes(self) -> "list[Constructed]":
        return [other for reference in self._namesakes if (other := reference()) is not None]

    def _set_data(self, value: "Constructed") -> None:
        """`self.data = value`: shares the memory of `value`, and keeps its own gradient."""
        array, owner = value._values(), value._memory()
        if owner is not self:
            keep_old_values(self._memory())
            owner._version = max(owner._version, self._memory()._version) + 1
            self._owner, self._base, self._fill, self._unmade_whole = None, None, None, None
            self._lie_in(value, is_detached=True)
        else:
            self._version += 1
        self._set_array(array)

    def _lie_in(self, other: "Constructed", is_detached: bool = False) -> None:
        """Notes that this tensor's array is a view of the other's."""
        self._owner = other._memory()
        self._owner._note_view(self)
        if not is_detached:
            self._base = other if other._base is None else other._base

    def _follow(self, other: "Constructed", truncates: bool = False) -> None:
        """Lets an eager gradient pass from this copy to its source."""
        if modes.tape is None or modes.stops_gradients or (slot := other._slot()) is None:
            return
        operands = [other, self._dtype.name]
        modes.tape.record("Cast", {}, operands, [other._values(), self._dtype.name], [slot, None], [self], truncates)

    def _slot(self) -> Slot | None:
        """What stands for its present value on the running tape. None if no gradient reaches it."""
        tape, base = modes.tape, self._base
        held = tape.slots.get(id(self))
        if base is None or tape.assignments.get(id(base), 0) <= (held[2] if held else 0):
            return held and held[1]  # type: ignore[no-any-return]
        flat, taken, places = map(type(self)._of_array, (base._values().reshape(-1), self._values(), self._places()))
        flat._owner = taken._owner = self._owner
        tape.record("Reshape", {}, [base, None], [base._values(), (-1,)], [base._slot(), None], [flat])
        tape.record(
            "Gather", {}, [flat, places, 0], [flat._array, places._array, 0], [flat._slot(), None, None], [taken]
        )
        return tape.hold(self, taken._slot())  # type: ignore[no-any-return]

    def _places(self) -> NDArray[np.int64]:
        """Where each element lies among those of the base."""
        assert self._base is not None
        array, whole = self._values(), self._base._values()
        if array.size and not np.may_share_memory(array, whole):
            raise UnsupportedError("no gradient passes a view of a tensor that has since been given other data")
        if not whole.flags.c_contiguous:
            raise UnsupportedError(
                "no gradient passes an assignment to a part of a detached, strided view\ndetach a copy"
            )
        numbers = np.arange(whole.size)[(array.ctypes.data - whole.ctypes.data) // array.itemsize :]
        strides = [stride // array.itemsize * numbers.itemsize for stride in array.strides]
        return np.lib.stride_tricks.as_strided(numbers, array.shape, strides).copy()

    def _stand_alone(self) -> None:
        super()._stand_alone()
        self._base = None

    def _become(self, value: Value) -> None:
        if modes.twins is not None and (trace := current.trace) is not None and is_discrete(self._dtype.name):
            modes.twins.lose_track_of(self._node_in(trace), value._node_in(trace))
        super()._become(value)

    def _will_change(self) -> None:
        if self._namesakes and self._living_namesakes():
            raise UnsupportedError(
                "this changes a tensor that was assigned to a parameter's data, or that parameter, and not the other\n"
                "assign a copy to the data, made with .copy()"
            )
        keep_old_values(self)
        super()._will_change()

    def __deepcopy__(self, memo: object) -> Self:
        copy = super().__deepcopy__(memo)
        for name in _RELATIONS:
            vars(copy).pop(name, None)
        if copy._array is not None:
            copy._follow(self)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        self._memory()._refresh()
        return {name: value for name, value in vars(self).items() if name not in _RELATIONS}

    def _declare(self, dtype: Type | None, shape: Any, init: Fills | None) -> None:
        if dtype is None:
            raise UsageError("a Tensor needs data, or else a dtype and a shape")
        self._dtype = pytype_to_dtype(dtype)
        sizes = None if shape is None else tuple(shape) if isinstance(shape, Sequence) else (shape,)
        if sizes is None or any(size is None or isinstance(size, Symbol) for size in sizes):
            if init is not None:
                raise UsageError(f"an initializer needs a shape of numbers, not {shape}")
            self._declared = sizes
            return
        if not all(hasattr(size, "__index__") and size >= 0 for size in sizes):
            raise ShapeError(f"the sizes of a tensor must be integers from 0 on, but are {sizes}")
        self._shape = tuple(map(int, sizes))
        self._fill = init._deferred() if init is not None else _leave_zero

    @staticmethod
    def _array_of_data(data: Any, dtype: Type | None) -> NDArray[Any]:
        try:
            array = np.array(data, order="C")
        except ValueError as error:
            if isinstance(error, TraceError):
                raise
            raise ShapeError(f"the data of a Tensor must be rectangular: {error}") from None
        if array.dtype.kind in "OUS":
            raise DTypeError(f"the data of a Tensor must be numbers, not {type(data).__name__} of {array.dtype.name}")
        if dtype is None and not isinstance(data, np.ndarray | np.generic | Value):
            dtype = _NARROWED.get(array.dtype)
        with np.errstate(all="ignore"):
            return readable("data", array if dtype is None else array.astype(pytype_to_dtype(dtype).numpy_dtype))

    @classmethod
    def _node_of_data(cls, trace: Trace, data: Any, dtype: Type | None) -> Node:
        if isinstance(data, list | tuple) and _holds_traced(data):
            items = [cls._node_of_data(trace, item, dtype) for item in data]
            common = dtypes.common_type([pytype_to_dtype(item.dtype) for item in items]).name
            rows = [trace.apply("onnx.Unsqueeze", [trace.apply("Cast", [item, common]), (0,)]) for item in items]
            return trace.apply("Concat", rows)
        if isinstance(data, Symbolic):
            node, dtype = data._as_scalar(), dtype or (dtypes.float32 if isinstance(data, Real) else None)
        elif isinstance(data, Value):
            node = data._node_in(trace)
        else:
            return Node.constant(cls._array_of_data(data, dtype))
        return node if dtype is None or dtype.name == node.dtype else trace.apply("Cast", [node, dtype.name])


def _leave_zero(array: NDArray[Any]) -> None:
    pass
