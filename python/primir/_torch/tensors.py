"""Converts between PyTorch's tensors and ours."""

from types import FunctionType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import UnsupportedError, UsageError
from primir._tensors.tensor import Tensor
from primir._torchlike import layout
from primir._tracing.trace import Trace
from primir._tracing.weight import Weight

TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in (dtypes.bool_, *dtypes.int_type, *dtypes.float_type)}
TORCH_DTYPES[dtypes.uint8] = torch.uint8
_OUR_DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}
_OUR_DTYPES |= {bool: dtypes.bool_, int: dtypes.int64, float: dtypes.float64}

unobserved = torch._C.DisableTorchFunction
"""Inside it, PyTorch's functions run as they would without a trace."""


def our_dtype(dtype: object) -> Type:
    if dtype not in _OUR_DTYPES:
        raise UnsupportedError(f"the dtype {dtype} is not supported")
    return _OUR_DTYPES[dtype]


def array_of(tensor: torch.Tensor, name: str) -> NDArray[Any]:
    with unobserved():
        if tensor.is_meta:
            raise UsageError(f"{name} is on the meta device, and so has no values")
        plain = tensor.detach().cpu()
        kind = our_dtype(plain.dtype).numpy_dtype
        return np.asarray((plain.view(torch.int16) if plain.dtype is torch.bfloat16 else plain).numpy()).view(kind)


def torch_tensor(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(array.copy())


class TorchWeight(Weight, Tensor):
    """A parameter or a buffer. Its elements are copied when the model is compiled or exported."""

    _source: torch.Tensor

    def _filled(self) -> NDArray[Any]:
        """No copy, since the storage makes one."""
        return array_of(self._source, f"'{self.name}'")


class TorchConstant(Tensor):
    """Any other tensor that was made before the trace."""

    def _check_assignable(self, trace: Trace, directly: bool) -> None:
        frontend: Any = trace.frontend
        frontend.assigns_to_constant = True
        super()._check_assignable(trace, directly)


def _changes_functions(kind: Any) -> bool:
    """Whether a subclass of `Tensor` decides for itself what functions compute."""
    return any(
        isinstance(vars(base).get(name), classmethod | FunctionType)
        for base in kind.__mro__
        for name in ("__torch_function__", "__torch_dispatch__")
        if base is not torch.Tensor
    )


def value_for(tensor: torch.Tensor, weight_name: str | None) -> Tensor:
    """A weight of that name, or else a constant. Neither reads the elements yet."""
    value = Tensor.__new__(TorchConstant if weight_name is None else TorchWeight)
    described = "a tensor that the model keeps" if weight_name is None else f"'{weight_name}'"
    with unobserved():
        if torch.nn.parameter.is_lazy(tensor):
            raise UnsupportedError(
                f"{described} is not yet initialized\ncall the model once, or give the layer its sizes"
            )
        if tensor.layout is not torch.strided or tensor.is_nested:
            raise UnsupportedError(f"{described} is sparse or nested, which is not supported")
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) and _changes_functions(type(tensor)):
            raise UnsupportedError(f"{described} is a {type(tensor).__name__}, whose own functions cannot be traced")
        value._dtype, value._shape = our_dtype(tensor.dtype), tuple(tensor.shape)
        if not tensor.is_contiguous():
            layout.note_unknown(value)
        if isinstance(value, TorchWeight):
            value.name, value._source, value._has_values = str(weight_name), tensor, not tensor.is_meta
    value._fill = lambda array: np.copyto(array, array_of(tensor, described))
    return value
