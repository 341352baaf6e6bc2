"""Reads and writes named tensors, in MindSpore's `.ckpt` format and as safetensors."""

import os
import tempfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from primir._base.arrays import dtype_named
from primir._base.errors import FileError, UsageError
from primir._base.progress import progress_bar
from primir._native import Checkpoint, Storage, copy_access
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor

Values = Mapping[str, Tensor | str]
Chooser = Callable[[str], bool]

_CHECKSUM = "crc_num"
_WRITERS_NOTES = {"format": {"ms", "pt", "tf", "flax", "np", "mlx"}, "remove_redundancy": {"True", "False"}}
"""What libraries put in the metadata of safetensors for themselves."""


def read_ckpt(path: str, is_chosen: Chooser, verify: bool) -> Values:
    file = Checkpoint(path, verify)
    values: dict[str, Tensor | str] = {}
    for i in range(len(file)):
        if (name := file.name(i)) in values:
            raise FileError(f"cannot read {path!r} as a checkpoint: it holds '{name}' twice")
        if not is_chosen(name):
            continue
        try:
            value = file.value(i)
        except FileError as error:
            raise FileError(f"cannot read {path!r} as a checkpoint: {error}") from None
        if isinstance(value, bytes):
            values[name] = value.decode("utf-32-le", errors="replace").rstrip("\0")
        else:
            values[name] = parameter = Parameter._sharing(name, value)
            parameter._stored()
    return values


def _with_tensor(checksum: int, name: str, array: NDArray[Any]) -> int:
    """MindSpore sums `bytes(array)`, which for an integer of rank 0 is that many zeros."""
    checksum = zlib.crc32(name.encode(), checksum)
    if array.ndim == 0 and array.dtype.kind in "iu" and 0 <= (count := int(array)) < 2**32:
        zeros = bytes(min(count, 2**20))
        for start in range(0, count, 2**20):
            checksum = zlib.crc32(zeros[: count - start], checksum)
        return checksum
    return zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)


def _stamp(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def read_safetensors(path: str, is_chosen: Chooser, verify: bool) -> Values:
    def refusal(cause: object) -> FileError:
        return FileError(f"cannot read {path!r} as safetensors: {cause}")

    dtype_named("bfloat16")  # The library asks NumPy for it by name.
    values: dict[str, Tensor | str] = {}
    try:
        before = _stamp(path)
        file: Any = safetensors.safe_open(path, "numpy")
        notes, names = dict(file.metadata() or {}), file.offset_keys()
        stated = notes.pop(_CHECKSUM) if notes.get(_CHECKSUM, "").isdecimal() else None
        if verify and stated is not None:
            checksum = 0
            for name in sorted(names):
                checksum = _with_tensor(checksum, name, file.get_tensor(name))
            if str(checksum) != stated:
                raise refusal("its checksum is wrong, so it is damaged")
        for name in names:
            # MindSpore notes a dtype that the format lacks under the tensor's name.
            packed = notes.pop(name, None) == "Int4"
            if not is_chosen(name):
                continue
            if packed:
                raise refusal(f"'{name}' is of the type Int4, which cannot be read")
            values[name] = Parameter(Tensor._of_array(file.get_tensor(name)), name)
        after = _stamp(path)
    except FileError:
        raise
    except (safetensors.SafetensorError, OSError, TypeError, AttributeError) as error:
        raise refusal(error) from None
    if after[0] == before[0] and after != before:
        raise refusal("it was changed while it was read")
    texts = {name: text for name, text in sorted(notes.items()) if text not in _WRITERS_NOTES.get(name, ())}
    return values | {name: text for name, text in texts.items() if is_chosen(name)}


def _storage_of(tensor: Tensor) -> Storage:
    parameter = tensor if isinstance(tensor, Parameter) else Parameter(tensor)
    parameter._stored()
    return parameter._shared()


def write_ckpt(path: str, values: Values, with_checksum: bool) -> None:
    # MindSpore stores a text as NumPy holds it.
    entries = [(name, x.encode("utf-32-le") if isinstance(x, str) else _storage_of(x)) for name, x in values.items()]
    with progress_bar(os.path.basename(path)) as progress:
        Checkpoint.save(path, entries, with_checksum, progress)


def write_safetensors(path: str, values: Values, with_checksum: bool) -> None:
    """Texts go into the file's metadata."""
    arrays = {
        name: np.asarray(value._values(), order="C") for name, value in values.items() if isinstance(value, Tensor)
    }
    notes = {name: value for name, value in values.items() if isinstance(value, str)}
    if _CHECKSUM in notes:
        raise UsageError(f"a text in safetensors cannot be called '{_CHECKSUM}', since the checksum is")
    if with_checksum:
        checksum = 0
        for name in sorted(arrays):
            checksum = _with_tensor(checksum, name, arrays[name])
        notes[_CHECKSUM] = str(checksum)
    target = os.path.realpath(path)
    try:
        # Nobody else can open the draft in there, whatever permissions the library gives it.
        with tempfile.TemporaryDirectory(prefix=".primir-", dir=os.path.dirname(target)) as folder:
            draft, usual = os.path.join(folder, "draft"), os.path.join(folder, "usual")
            safetensors.numpy.save_file(arrays, draft, notes or None)
            with open(draft, "rb") as file, open(usual, "x"):
                copy_access(target if os.path.exists(target) else usual, file.fileno())
                os.fsync(file.fileno())
            os.replace(draft, target)
    except (safetensors.SafetensorError, OSError) as error:
        raise FileError(f"cannot write {path!r}: {getattr(error, 'strerror', None) or error}") from None
