"""The methods of Tensor that describe, copy and convert it."""

import builtins
from typing import Any, Self

from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._tensors.tensor import Tensor
from primir.ops import _names as ops


class BasicMethods(Tensor):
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
        return Tensor(ops.stop_gradient(self))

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
        return self if dtype is self.dtype and not copy else ops.cast(self, dtype)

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
