"""The tensor that a model is given while it is traced."""

import sys
from collections.abc import Iterator
from typing import Any

import torch

from primir._base.errors import UnsupportedError
from primir._tensors.tensor import Tensor
from primir._torch.sizes import Shape
from primir._torch.tensors import TORCH_DTYPES
from primir._tracing.counted import Counted
from primir._tracing.trace import Scope, current

_CPU = torch.device("cpu")


class StandIn(torch.Tensor):  # type: ignore[misc]
    """To PyTorch's C++ it has rank 0, so that it passes for a number too. rules.py adds its methods."""

    _value: Tensor
    _scope: Scope | None
    """The one in which it was made."""
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def of(value: Tensor) -> "StandIn":
        made: StandIn = torch.Tensor._make_wrapper_subclass(StandIn, (), dtype=TORCH_DTYPES[value.dtype], device=_CPU)
        made._value, made._scope = value, current.trace.scope if current.trace else None
        return made

    @classmethod
    def __torch_dispatch__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise UnsupportedError(f"{function} is called from compiled code or another thread, which cannot be traced")

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return torch.Tensor

    @property
    def shape(self) -> Shape:
        return Shape(self._value.shape)

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def dtype(self) -> Any:
        return TORCH_DTYPES[self._value.dtype]

    @property
    def device(self) -> Any:
        return _CPU

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Any]:
        rows = self.unbind(0)
        return rows.items_for(sys._getframe(1)) if isinstance(rows, Counted) else iter(rows)

    def __hash__(self) -> int:
        return id(self)

    def __deepcopy__(self, memo: object) -> Any:
        return self.clone()

    def __repr__(self) -> str:
        return f"tensor({self._value._type_text()})"

    def __format__(self, format_spec: str) -> str:
        return repr(self)


StandIn.__name__ = "Tensor"  # For Python's own messages.
