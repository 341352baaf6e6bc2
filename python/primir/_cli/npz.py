"""The files of arrays that `primir run` reads and writes."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.arrays import dtype_named
from primir._base.errors import FileError, UsageError
from primir._base.report import Value
from primir._native import write_atomically

SUFFIX = ".npy"
MAX_NAME_BYTES = 0xFFFF - len(SUFFIX)


def is_foreign(dtype: np.dtype[Any]) -> bool:
    """The format has no name for dtypes from outside NumPy, such as bfloat16, and stores them as raw bytes."""
    return dtype.type.__module__ != "numpy"


def restored(array: NDArray[Any], declared: str | None) -> NDArray[Any]:
    """Raw bytes as the dtype that the model declares for them."""
    if declared is None or array.dtype.kind != "V" or array.dtype.names:
        return array
    try:
        dtype = dtype_named(declared)
    except TypeError:
        return array
    return array.view(dtype) if is_foreign(dtype) and dtype.itemsize == array.itemsize else array


def require_tensors(inputs: Iterable[Value], outputs: Iterable[Value]) -> None:
    """An archive holds arrays, and stands for an empty optional by having none."""
    for role, values in (("input", inputs), ("output", outputs)):
        for value in values:
            if value.container and (value.container.kind != "optional" or value.container.element.container):
                raise UsageError(
                    f"an .npz archive cannot hold the {role} {value.name!r}, which is {value.type}; "
                    "run the model from Python with primir.compile"
                )


def storable(array: NDArray[Any]) -> NDArray[Any]:
    """Strings get a fixed width, since objects would be pickled."""
    if array.dtype.kind == "O":
        return array.astype(str)
    return array.view(f"V{array.itemsize}") if is_foreign(array.dtype) else array


def read(path: str, inputs: Iterable[Value]) -> dict[str, NDArray[Any]]:
    declared = {value.name: (value.container.element if value.container else value).dtype for value in inputs}
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as member:
                    arrays[entry.filename.removesuffix(SUFFIX)] = np.lib.format.read_array(member)
    except zipfile.BadZipFile as error:
        raise FileError(f"cannot read {path!r}: it is no .npz archive, as numpy.savez writes, or is damaged") from error
    except OSError as error:
        raise FileError(f"cannot read {path!r}: {error.strerror or error}") from error
    except Exception as error:  # Each decompressor, and the parser of headers, has exceptions of its own.
        raise FileError(f"cannot read {path!r}: {error}") from error
    return {name: restored(array, declared.get(name)) for name, array in arrays.items()}


def write(path: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    # numpy.savez takes the names as keywords, and so cannot write an array called "file".
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, array in arrays.items():
            if "\0" in name or len(name.encode()) > MAX_NAME_BYTES:
                raise FileError(f"cannot write {path!r}: an archive cannot hold the name {name[:80]!r}")
            if array.dtype.kind == "O" and any(text.endswith("\0") for text in array.flat):
                raise FileError(f"cannot write {path!r}: an archive would drop the NUL that ends a string of {name!r}")
            with archive.open(name + SUFFIX, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, storable(array))
    write_atomically(path, data.getvalue())
