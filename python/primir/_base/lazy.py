"""Imports on first use, so that checking an ONNX file never loads NumPy or the Python model API."""

import importlib
from collections.abc import Sequence
from typing import Any


def offer_lazily(package: dict[str, Any], sources: Sequence[str], submodules: Sequence[str]) -> None:
    """Gives the globals of a package its `submodules`, and the `__all__` of each of `sources`."""

    def lookup(name: str) -> object:
        if name in submodules:
            return importlib.import_module(f"{package['__name__']}.{name}")
        for source in () if name.startswith("_") else sources:
            if name in (module := importlib.import_module(source)).__all__:
                return package.setdefault(name, getattr(module, name))
        raise AttributeError(f"module '{package['__name__']}' has no attribute '{name}'", name=name)

    def names() -> list[str]:
        offered = [name for source in sources for name in importlib.import_module(source).__all__]
        return sorted({*package, *submodules, *offered})

    package.update(__getattr__=lookup, __dir__=names)
