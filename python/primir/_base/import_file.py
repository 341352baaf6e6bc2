"""Imports a Python file by its path."""

import importlib
import importlib.util
import os
import sys
from types import ModuleType


def import_file(path: str) -> ModuleType:
    """As Python would run it, with its folder on the path; or as part of the package that it lies in."""
    folder, file = os.path.split(os.path.abspath(path))
    parts = [file.removesuffix(".py")]
    sys.path.append(folder)
    while os.path.exists(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    sys.path.insert(0, folder)
    name = ".".join(parts)
    if len(parts) > 1 and parts[-1].isidentifier():
        module = importlib.import_module(name)
        if module.__file__ and os.path.samefile(module.__file__, path):
            return module
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
