"""Weights."""

import weakref
from collections.abc import Iterable
from typing import Any, Self

from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, TraceError, UsageError
from primir._native import Storage
from primir._tensors.apply import apply
from primir._tensors.assignment import assign_whole
from primir._tensors.initializer import Initializer, initializer
from primir._tensors.tensor import Tensor
from primir._tensors.views import is_called_by_user
from primir._tracing.frames import calling_site, declare
from primir._tracing.size import require
from primir._tracing.trace import current
from primir._tracing.value import Fill
from primir._tracing.weight import Weight

declare(__file__, "api")

UNNAMED = "Parameter"


def check_new_data(value: object) -> None:
    if not isinstance(value, Tensor):
        raise DTypeError(f"data must be a Tensor, not {type(value).__name__}")
    if current.trace is not None:
        raise TraceError("a tensor cannot get other data in a graph\nchange its elements, with ops.assign")


class Parameter(Weight, Tensor):
    """A tensor that a model keeps, and that compiled graphs read afresh on each run.

    One that is made from an initializer takes no memory until its values are needed.
    """

    __module__ = "primir.common.parameter"

    _unmade_parts: "weakref.WeakValueDictionary[int, Tensor] | None" = None

    def __init__(
        self,
        default_input: object,
        name: str | None = None,
        requires_grad: bool = True,
        layerwise_parallel: bool = False,
        parallel_optimizer: bool = True,
    ) -> None:
        self.name = name or UNNAMED
        self.requires_grad = requires_grad
        self.layerwise_parallel, self.parallel_optimizer = layerwise_parallel, parallel_optimizer
        self._site = calling_site()
        if not isinstance(default_input, Tensor):
            default_input = Tensor(default_input, dtypes.int32 if type(default_input) is int else None)
        self._dtype = default_input.dtype
        self._replace(default_input)
        if current.trace is not None:
            current.trace.built[id(self)] = self

    @staticmethod
    def _sharing(name: str, storage: Storage) -> "Parameter":
        parameter = Parameter(Tensor(dtype=dtypes.pytype_to_dtype(storage.dtype), shape=storage.shape), name)
        parameter._storage, parameter._fill = storage, None
        return parameter

    def _replace(self, data: Tensor) -> None:
        if data._is_placeholder():
            raise UsageError("a Parameter needs values or an initializer, not a placeholder")
        fill = data._fill
        deferred = fill is not None and not data._is_traced() and data.dtype is self._dtype
        values = None if deferred else data._values()
        shape = data.shape if values is None else values.shape
        if shape != self._shape:
            self._shape, self._storage, self._array = shape, None, None
        if values is not None:
            self._store(values)
            return
        self._refill(fill)
        if self._array is not None:
            self._store(self._filled())  # A compiled graph may be reading the storage.

    @property
    def data(self) -> Tensor:
        """A view that no gradient flows through."""
        view = Tensor.__new__(Tensor)
        view._note_trace()
        if self._fill is not None and current.trace is None:
            self._lend(view)  # Models initialise weights through it, which must allocate nothing.
        else:
            view._share(self, is_detached=True)
        return view

    @data.setter
    def data(self, value: Tensor) -> None:
        check_new_data(value)
        if value is self:
            return
        self._leave_views()
        if value.dtype is not self._dtype:
            self._dtype, self._storage, self._array = value.dtype, None, None
        self._replace(value)
        # Graphs read the storage, so it is the value that moves.
        owner: Any = value._memory() if value._unmade_whole is None else value._unmade_whole
        if owner is value and not (isinstance(value, Weight) or value._has_views or value._is_exposed):
            self._lend(value)
        else:
            self._namesakes, owner._namesakes = (weakref.ref(owner),), (*owner._namesakes, weakref.ref(self))

    def _lend(self, view: Tensor) -> None:
        """Makes it a view of all the elements, which need not have been made yet."""
        view._dtype, view._shape, view._fill = self._dtype, self._shape, self._fill
        view._unmade_whole = None if self._fill is None else self
        if self._fill is None:
            view._set_array(self._stored())
            view._lie_in(self, is_detached=True)
            return
        if self._unmade_parts is None:
            self._unmade_parts = weakref.WeakValueDictionary()
        self._unmade_parts[id(view)] = view

    def _waiting_views(self) -> list[Tensor]:
        return [x for x in (self._unmade_parts or {}).values() if x._unmade_whole is self]

    def _refill(self, fill: Fill | None) -> None:
        for tensor in (self, *self._waiting_views()):
            tensor._fill = fill

    def _store(self, array: NDArray[Any]) -> None:
        super()._store(array)
        for view in self._waiting_views() if self._unmade_parts else ():
            self._lend(view)

    def _leave_views(self) -> None:
        if current.trace is None:
            self._leave_namesakes()
            for view in self._waiting_views():
                view._unmade_whole = None
        super()._leave_views()

    def copy(self) -> Tensor:
        """A new parameter with these values. In graph mode it is the present value, which passes a gradient."""
        if current.rebinds or not is_called_by_user():
            return Tensor(self)
        return self.clone() if current.trace is None else apply("StopGradient", Tensor(self))

    def value(self) -> Tensor:
        """The present value, which later updates leave alone."""
        return Tensor(self)

    def set_data(self, data: Tensor | float, slice_shape: bool = False) -> Self:
        """Takes the values of `data`, converted to this parameter's dtype. Outside a trace, the shape may change.

        Views and arrays that were taken before keep the old values.
        """
        if not isinstance(data, Tensor | int | float):
            raise DTypeError(f"set_data takes a Tensor or a number, not {type(data).__name__}")
        value = data if isinstance(data, Tensor) else Tensor(data, self._dtype)
        self._leave_views()
        return self._take(value)

    def _take(self, value: Tensor) -> Self:
        trace = current.trace
        if trace is None or (id(self) in trace.built and id(self) not in trace.weights and not value._is_traced()):
            self._replace(value)
            return self
        message = f"the parameter '{self.name}' is {self._type_text()}, and cannot take {value._type_text()}"
        require(value.ndim == self.ndim, message)
        for given, own in zip(value.shape, self.shape, strict=True):
            require(given == own, message)
        assign_whole(self, value if value.dtype is self._dtype else apply("Cast", value, self._dtype))
        return self

    def set_dtype(self, dtype: dtypes.Type) -> Self:
        """Converts the values."""
        dtype = dtypes.pytype_to_dtype(dtype)
        values = None if self._fill is not None else self._values()
        self._leave_views()
        self._dtype, self._storage, self._array = dtype, None, None
        if values is not None:
            self._store(values)
        return self

    def init_data(self) -> Self:
        """Does nothing that can be seen: the values are made when they are first needed."""
        return self

    def clone(self, init: Initializer | str | float = "same") -> "Parameter":
        """A parameter of the same name and type, with these values or with those of `init`."""
        data = self if isinstance(init, str) and init == "same" else initializer(init, self.shape, self._dtype)
        copy = Parameter(data, self.name, self.requires_grad)
        copy._site = self._site
        return copy

    def __deepcopy__(self, memo: object) -> "Parameter":
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (self._values(), self.name, self.requires_grad)

    def __repr__(self) -> str:
        return (
            f"Parameter (name={self.name}, shape={self.shape}, dtype={self.dtype}, requires_grad={self.requires_grad})"
        )

    __str__ = __repr__


class ParameterTuple(tuple[Parameter, ...]):
    """Parameters that a cell registers under their own names."""

    __module__ = "primir.common.parameter"

    def __new__(cls, iterable: Iterable[Parameter]) -> Self:
        parameters = super().__new__(cls, iterable)
        for parameter in parameters:
            if not isinstance(parameter, Parameter):
                raise DTypeError(f"a ParameterTuple holds Parameters, not {type(parameter).__name__}")
        return parameters

    def clone(self, prefix: str, init: Initializer | str | float = "same") -> "ParameterTuple":
        """Clones each, with `prefix` and a dot before its name."""
        clones = ParameterTuple(parameter.clone(init) for parameter in self)
        for clone in clones:
            clone.name = f"{prefix}.{clone.name}"
        return clones
