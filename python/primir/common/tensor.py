"""The tensor class."""

from __future__ import annotations

import builtins
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

import primir
from primir._errors import TraceError
from primir._tracing.size import Size
from primir._tracing.trace import current
from primir.common import dtype as dtypes
from primir.common._tensor_arrays import ArrayMethods
from primir.common._tensor_math import MathMethods
from primir.common._tensor_operators import Operators
from primir.common._tensor_updates import UpdateMethods
from primir.common.dtype import Type

if TYPE_CHECKING:
    from primir.ops._indexing import Index

__all__ = ["Tensor"]


class Tensor(Operators, ArrayMethods, MathMethods, UpdateMethods):
    """An array of numbers. While a model is traced, it has a type but no values.

    Tensors are values: a change to one leaves those that were computed from it alone. The one exception is that an
    assignment to a part which was taken with integers and slices also reaches the whole, so `x[0][1] = v` changes `x`.
    """

    _part_of: tuple[Tensor, Index] | None = None
    _between: tuple[weakref.ref[Tensor], ...] = ()
    """The parts of the whole that this one was taken through. Holding them would keep every earlier slice."""

    def __getitem__(self, index: object) -> Tensor:
        parsed = primir.ops._indexing.parse(self, index)
        part = primir.ops._indexing.read(self, parsed)
        if not parsed.is_basic:
            return part
        if self._part_of is None or current.trace is not None:
            part._part_of = self, parsed
        elif part.size != 0:
            whole, place = self._part_of
            part._part_of = whole, primir.ops._indexing.within(whole.shape, place, parsed)
            part._between = (*(other for other in self._between if other() is not None), weakref.ref(self))
        return part

    def __setitem__(self, index: object, value: object) -> None:
        self._assign(primir.ops._indexing.parse(self, index), value)

    def _assign(self, index: Index, value: object) -> None:
        changed = primir.ops._indexing.written(self._present(), index, value)
        if self._part_of is not None:
            whole, place = self._part_of
            whole._assign(place, changed)
        for reference in self._between:
            if (other := reference()) is not None:
                other._become(other._present())
        self._become(changed)

    def _present(self) -> Tensor:
        """The value that an assignment starts from. The whole may have changed since a part was taken."""
        if self._part_of is None:
            return self
        whole, place = self._part_of
        return primir.ops._indexing.read(whole._present(), place)

    def __iter__(self) -> Iterator[Tensor]:
        length = self._length()
        if isinstance(length, Size):
            raise TraceError(
                f"iterating over a tensor needs its length, but that is the symbolic size {length}\n"
                "index the tensor in a while loop, compute on all of it at once, or give the size a number"
            )
        return (self[i] for i in range(length))

    def __deepcopy__(self, memo: object) -> Self:
        copy = super().__deepcopy__(memo)
        copy._part_of, copy._between = None, ()
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_part_of": None, "_between": ()}

    @classmethod
    def from_numpy(cls, array: NDArray[Any]) -> Tensor:
        """A tensor of a copy of `array`."""
        return Tensor(array)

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

    def detach(self) -> Tensor:
        """A copy that no gradient flows through."""
        return Tensor(primir.ops.stop_gradient(self))

    def is_contiguous(self) -> builtins.bool:
        """Always true."""
        return True

    def contiguous(self) -> Self:
        """This tensor: the elements of every tensor are contiguous."""
        return self

    def init_data(self) -> Self:
        """This tensor: an initializer runs when the values are first needed."""
        return self

    def astype(self, dtype: Type | str | builtins.type, copy: builtins.bool = True) -> Tensor:
        """The elements in another dtype, which may be given by name or as NumPy's."""
        dtype = dtypes.pytype_to_dtype(dtype)
        return self if dtype is self.dtype and not copy else primir.ops.cast(self, dtype)

    def to(self, dtype: Type) -> Tensor:
        """The elements in another dtype."""
        return self.astype(dtype)

    def type_as(self, other: Tensor) -> Tensor:
        """The elements in the dtype of `other`."""
        return self.astype(other.dtype)

    def type(self, dtype: Type | None = None) -> Any:
        """The elements in another dtype, or without one the name of the present dtype."""
        return str(self.dtype) if dtype is None else self.astype(dtype)

    def bool(self) -> Tensor:
        """The elements as bool."""
        return self.astype(dtypes.bool_)

    def byte(self) -> Tensor:
        """The elements as uint8."""
        return self.astype(dtypes.uint8)

    def int(self) -> Tensor:
        """The elements as int32."""
        return self.astype(dtypes.int32)

    def long(self) -> Tensor:
        """The elements as int64."""
        return self.astype(dtypes.int64)

    def half(self) -> Tensor:
        """The elements as float16."""
        return self.astype(dtypes.float16)

    def bfloat16(self) -> Tensor:
        """The elements as bfloat16."""
        return self.astype(dtypes.bfloat16)

    def float(self) -> Tensor:
        """The elements as float32."""
        return self.astype(dtypes.float32)

    def double(self) -> Tensor:
        """The elements as float64."""
        return self.astype(dtypes.float64)
