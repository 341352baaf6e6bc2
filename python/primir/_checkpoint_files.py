"""Reads and writes named tensors, in MindSpore's `.ckpt` format and as safetensors."""

import functools
import os
import secrets
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from primir._errors import DTypeError, FileError
from primir._native import Checkpoint, Storage
from primir._progress import progress_bar
from primir.common.dtype import pytype_to_dtype
from primir.common.parameter import Parameter
from primir.common.tensor import Tensor

Values = Mapping[str, Tensor | str]

_SAFETENSORS_DTYPES = {"BOOL": "bool", "BF16": "bfloat16", "C64": "complex64"} | {
    f"{letter}{bits}": f"{kind}{bits}"
    for letter, kind in {"F": "float", "I": "int", "U": "uint"}.items()
    for bits in (8, 16, 32, 64)
}


def _unread(name: str, dtype: str, shape: tuple[int, ...], read: Callable[[], NDArray[Any]]) -> Parameter:
    tensor = Tensor(dtype=pytype_to_dtype(dtype), shape=shape)
    tensor._fill = lambda array: np.copyto(array, read())
    return Parameter(tensor, name)


def _read_ckpt(path: str, verify: bool) -> Values:
    def read(i: int) -> NDArray[Any]:
        return file.value(i).read()  # type: ignore[union-attr]

    file = Checkpoint(path, verify)
    values: dict[str, Tensor | str] = {}
    for i in range(len(file)):
        name, value = file.name(i), file.value(i)
        if name in values:
            raise FileError(f"cannot read {path!r} as a checkpoint: it holds '{name}' twice")
        if isinstance(value, bytes):
            values[name] = value.decode("utf-32-le", errors="replace").rstrip("\0")
        else:
            values[name] = _unread(name, value.dtype, value.shape, functools.partial(read, i))
    return values


def _read_safetensors(path: str) -> Values:
    try:
        file: Any = safetensors.safe_open(path, "numpy")
        values: dict[str, Tensor | str] = {}
        for name in file.offset_keys():
            part = file.get_slice(name)
            dtype = _SAFETENSORS_DTYPES.get(part.get_dtype(), part.get_dtype())
            values[name] = _unread(name, dtype, tuple(part.get_shape()), functools.partial(file.get_tensor, name))
    except (safetensors.SafetensorError, OSError, DTypeError) as error:
        raise FileError(f"cannot read {path!r} as safetensors: {error}") from None
    return values


def read(path: str, as_safetensors: bool, verify: bool) -> Values:
    """Each tensor is read when its values are first needed."""
    return _read_safetensors(path) if as_safetensors else _read_ckpt(path, verify)


def _storage_of(tensor: Tensor) -> Storage:
    parameter = tensor if isinstance(tensor, Parameter) else Parameter(tensor)
    parameter._stored()
    return parameter._shared()


def write_ckpt(path: str, values: Values, with_checksum: bool) -> None:
    # MindSpore stores a text as NumPy holds it.
    entries = [(name, x.encode("utf-32-le") if isinstance(x, str) else _storage_of(x)) for name, x in values.items()]
    with progress_bar(os.path.basename(path)) as progress:
        Checkpoint.save(path, entries, with_checksum, progress)


def write_safetensors(path: str, values: Values) -> None:
    """Texts go into the file's metadata."""
    arrays = {name: value._values() for name, value in values.items() if isinstance(value, Tensor)}
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".primir-{secrets.token_hex(4)}.tmp")
    try:
        safetensors.numpy.save_file(arrays, draft, texts or None)
        os.replace(draft, target)
    except (safetensors.SafetensorError, OSError) as error:
        raise FileError(f"cannot write {path!r}: {error}") from None
    finally:
        if os.path.exists(draft):
            os.remove(draft)
