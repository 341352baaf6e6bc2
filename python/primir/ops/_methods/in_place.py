"""The element-wise methods of Tensor that keep their result in the tensor itself."""

from typing import Any, Self

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import TraceError
from primir._tensors.tensor import Tensor
from primir._tracing.trace import current


class InPlaceMethods(Tensor):
    def exp_(self) -> Self:
        """`exp` in place."""
        return self._updated("exp")

    def floor_(self) -> Self:
        """`floor` in place."""
        return self._updated("floor")

    def log_(self) -> Self:
        """`log` in place."""
        return self._updated("log")

    def sigmoid_(self) -> Self:
        """`sigmoid` in place."""
        return self._updated("sigmoid")

    def sign_(self) -> Self:
        """`sign` in place."""
        return self._updated("sign")

    def tanh_(self) -> Self:
        """`tanh` in place."""
        return self._updated("tanh")

    def floor_divide_(self, other: Tensor | float) -> Self:
        """`floor_divide` in place."""
        return self._updated("floor_divide", other)

    def remainder_(self, other: Tensor | float) -> Self:
        """`remainder` in place."""
        return self._updated("remainder", other)

    def set_dtype(self, dtype: Type) -> Any:
        """Converts the values, and gives the dtype."""
        if (dtype := dtypes.pytype_to_dtype(dtype)) is not self.dtype:
            if current.trace is not None:
                raise TraceError("a tensor keeps its dtype in a graph\nuse astype, which gives a new tensor")
            self._set_array(self.astype(dtype).asnumpy())
        return dtype
