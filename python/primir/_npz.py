"""The files of arrays that `primir run` reads and writes."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._errors import FileError
from primir._native import write_atomically


def read(path: str) -> dict[str, NDArray[Any]]:
    try:
        with np.lib.npyio.NpzFile(path) as archive:  # type: ignore[arg-type]
            return {name: archive[name] for name in archive.files}
    except zipfile.BadZipFile as error:
        raise FileError(f"cannot read {path!r}: it is no .npz archive, as numpy.savez writes, or is damaged") from error
    except OSError as error:
        raise FileError(f"cannot read {path!r}: {error.strerror or error}") from error
    except (EOFError, MemoryError, ValueError, zlib.error) as error:
        raise FileError(f"cannot read {path!r}: {error}") from error


def write(path: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    # numpy.savez takes the names as keywords, and so cannot write an array called "file".
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
    write_atomically(path, data.getvalue())
