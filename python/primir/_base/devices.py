"""The names of devices, NVIDIA's libraries, and tensors that lie on a GPU."""

import contextlib
import functools
import re
import warnings
from typing import Any

from primir._base.errors import UsageError

_DLPACK_CUDA = 2
_DEFAULT_STREAM = 1


@functools.cache
def _load_wheels() -> None:
    """The runtime opens the libraries by name, and the system does not look where pip puts them."""
    # The runtime says which one is missing, if it comes to need that.
    with contextlib.suppress(ImportError):
        from cuda import pathfinder

        for library in ("nvrtc", "cublasLt", "cudnn"):
            with contextlib.suppress(pathfinder.DynamicLibNotFoundError):
                pathfinder.load_nvidia_dynamic_lib(library)


@functools.cache
def _warn() -> None:
    warnings.warn("primir's CUDA back end has been tested only on a stand-in, and never on a GPU", stacklevel=5)


def opened(device: object) -> str:
    """The runtime's name for a device, which may be a `torch.device`. Raises if it cannot be had."""
    name = str(device)
    if name == "cpu":
        return ""
    if not re.fullmatch(r"cuda(:[0-9]{1,4})?", name):
        raise UsageError(f"the device must be 'cpu', 'cuda' or like 'cuda:1', not {device!r}")
    from primir._runtime import require_device

    _load_wheels()
    require_device(name)
    _warn()
    return name


def is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _DLPACK_CUDA


def borrowed(name: str, value: Any) -> object:
    """A tensor on a GPU as the runtime takes it, without a copy."""
    from primir._runtime import DeviceArray

    if isinstance(value, DeviceArray):
        return value
    try:
        # Its library makes the default stream wait for it, and a run comes after that stream.
        return DeviceArray(value.__dlpack__(stream=_DEFAULT_STREAM))
    except (BufferError, RuntimeError, TypeError, UsageError) as error:
        raise UsageError(f"the input {name!r} cannot be read as an array: {error}") from error
