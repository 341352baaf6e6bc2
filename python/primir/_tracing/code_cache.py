"""Keeps the rewritten functions of installed libraries on disk, as Python keeps their bytecode."""

import contextlib
import functools
import hashlib
import marshal
import os
import sys
from collections.abc import Callable
from types import CodeType

_REWRITERS = ("liveness", "own_lists", "preparation", "returns", "rewrite", "transform")
_WITHOUT_REFERENCES = 2
"""Later versions of marshal's format depend on reference counts."""


@functools.cache
def _edition() -> bytes:
    """Changes with Python and with the rewriting."""
    digest = hashlib.blake2b(f"{sys.version} {sys.flags.optimize}".encode())
    for name in _REWRITERS:
        with open(os.path.join(os.path.dirname(__file__), f"{name}.py"), "rb") as file:
            digest.update(file.read())
    return digest.digest()


def _folder() -> str:
    """Empty if nothing is to be kept."""
    default = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "primir")
    return os.environ.get("PRIMIR_CACHE_DIR", default if os.path.isabs(default) else "")


def cached(code: CodeType, rewrite: Callable[[], CodeType | None]) -> CodeType | None:
    """An entry that cannot be read or written is made again."""
    if "-packages" not in code.co_filename or not (folder := _folder()):
        return rewrite()
    try:
        key = hashlib.blake2b(marshal.dumps(code, _WITHOUT_REFERENCES), digest_size=20, key=_edition())
    except (OSError, ValueError):
        return rewrite()
    path = os.path.join(folder, key.hexdigest())
    with contextlib.suppress(OSError), open(path, "rb") as file:
        checksum, data = file.read(key.digest_size), file.read()
        if checksum == _checksum(data, key.digest_size):
            return marshal.loads(data)  # type: ignore[no-any-return]
    if (new := rewrite()) is not None:
        data = marshal.dumps(new)
        with contextlib.suppress(OSError):
            os.makedirs(folder, 0o700, exist_ok=True)
            with open(path, "wb") as entry:  # The checksum tells a reader of a half-written one.
                entry.write(_checksum(data, key.digest_size) + data)
    return new


def _checksum(data: bytes, size: int) -> bytes:
    return hashlib.blake2b(data, digest_size=size).digest()
