"""The methods of Tensor that describe, copy and convert it."""

import builtins
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError
from primir._tensors.modes import changed_modes, modes
from primir._tensors.own_gradient import is_differentiating, with_changed_gradients
from primir._tensors.parameter import check_new_data
from primir._tensors.tensor import Tensor
from primir._tensors.views import gives_views, is_called_by_user, with_views
from primir._tracing.trace import current
from primir._tracing.views import is_dense
from primir._tracing.weight import Weight
from primir.ops import _names as ops


class _HookHandle:
    def __init__(self, hooks: list[Any], hook: object) -> None:
        self._hooks, self._hook = hooks, hook

    def remove(self) -> None:
        if self._hook in self._hooks:
            self._hooks.remove(self._hook)


class BasicMethods(Tensor):
    @classmethod
    def from_numpy(cls, array: NDArray[Any]) -> Tensor:
        """A tensor that shares the memory of `array`. One that is strided or read-only is copied."""
        if not isinstance(array, np.ndarray):
            raise DTypeError(f"from_numpy takes a NumPy array, not {type(array).__name__}")
        flags = array.flags
        if (
            not (flags.c_contiguous and flags.aligned and flags.writeable and array.dtype.isnative)
            or array.dtype.kind in "OUS"
        ):
            return Tensor(array)
        tensor = Tensor._of_array(np.asarray(array).view())
        tensor._is_exposed = True
        return tensor

    def numpy(self) -> NDArray[Any]:
        """The same as `asnumpy`."""
        return self.asnumpy()

    @property
    def itemsize(self) -> builtins.int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> builtins.int:
        """The bytes of all the elements."""
        return self.size * self.itemsize

    @property
    def device(self) -> str:
        """Where the elements lie."""
        return "CPU"

    def dim(self) -> builtins.int:
        """The number of axes."""
        return self.ndim

    ndimension = dim

    def is_floating_point(self) -> builtins.bool:
        """Whether the elements are real floats."""
        return self.dtype.is_floating_point

    def copy(self) -> Tensor:
        """A tensor with the same elements, which changes to this one leave alone."""
        return Tensor(self)

    clone = value = copy

    @gives_views
    def detach(self) -> Tensor:
        """A view that no gradient flows through."""
        return ops.stop_gradient(self)  # type: ignore[no-any-return]

    @property
    def data(self) -> Tensor:
        """A view that no gradient flows through."""
        return with_views(ops.stop_gradient, self)  # type: ignore[no-any-return]

    @data.setter
    def data(self, value: Tensor) -> None:
        check_new_data(value)
        if self._base is not None:  # As in MindSpore, the whole gets these values too.
            with changed_modes(stops_gradients=True):
                self[...] = value
        self._set_data(value)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> _HookHandle:
        """`hook(gradient)` sees this tensor's gradient, and may give another."""
        hooks = self._hooks = [] if self._hooks is None else self._hooks
        if (trace := current.trace) is not None and not isinstance(self, Weight):
            if is_differentiating():
                trace.scope.changes[id(self)] = self, with_changed_gradients(self, hook)._node_in(trace)
            return _HookHandle([hook], hook)
        hooks.append(hook)
        if modes.tape is not None and (slot := self._slot()) is not None:
            slot.hooks = hooks
        return _HookHandle(hooks, hook)

    def requires_grad_(self, requires_grad: builtins.bool = True) -> Self:
        """Sets `requires_grad`, which matters for a parameter alone: `grad` says what else has a gradient."""
        vars(self)["requires_grad"] = requires_grad
        return self

    def is_contiguous(self) -> builtins.bool:
        """Whether the elements lie in order, without gaps."""
        return is_dense(self) is True

    def contiguous(self) -> Tensor:
        """This tensor, or a copy if it is a view whose elements do not lie in order."""
        if (dense := is_dense(self)) is True:
            return self
        copy = Tensor(self)
        if dense is None and current.trace is not None:  # The sizes decide which it is.
            current.trace.aliases.join(copy, [self])
        return copy

    def init_data(self) -> Self:
        """This tensor: an initializer runs when the values are first needed."""
        return self

    def astype(self, dtype: Type | str | builtins.type, copy: builtins.bool = True) -> Tensor:
        """The elements in another dtype, which may be given by name or as NumPy's. In its own, it is this tensor."""
        dtype = dtypes.pytype_to_dtype(dtype)
        is_same = dtype is self.dtype and (
            not copy or modes.makes_views or (is_called_by_user() and not current.rebinds)
        )
        return self if is_same else ops.cast(self, dtype)

    @gives_views
    def to(self, dtype: Type) -> Tensor:
        """The elements in another dtype."""
        return self.astype(dtype)

    @gives_views
    def type_as(self, other: Tensor) -> Tensor:
        """The elements in the dtype of `other`."""
        return self.astype(other.dtype)

    def type(self, dtype: Type | None = None) -> Any:
        """The elements in another dtype, or without one the name of the present dtype."""
        return str(self.dtype) if dtype is None else self.astype(dtype)

    @gives_views
    def bool(self) -> Tensor:
        """The elements as bool."""
        return self.astype(dtypes.bool_)

    @gives_views
    def byte(self) -> Tensor:
        """The elements as uint8."""
        return self.astype(dtypes.uint8)

    @gives_views
    def int(self) -> Tensor:
        """The elements as int32."""
        return self.astype(dtypes.int32)

    @gives_views
    def long(self) -> Tensor:
        """The elements as int64."""
        return self.astype(dtypes.int64)

    @gives_views
    def half(self) -> Tensor:
        """The elements as float16."""
        return self.astype(dtypes.float16)

    @gives_views
    def bfloat16(self) -> Tensor:
        """The elements as bfloat16."""
        return self.astype(dtypes.bfloat16)

    @gives_views
    def float(self) -> Tensor:
        """The elements as float32."""
        return self.astype(dtypes.float32)

    @gives_views
    def double(self) -> Tensor:
        """The elements as float64."""
        return self.astype(dtypes.float64)
