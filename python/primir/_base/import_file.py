"""Imports a Python file by its path."""

import ast
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType


def add_working_folder() -> None:
    """Puts it before the installed packages, as `python -m` does."""
    if not {"", os.getcwd()} & set(sys.path):
        sys.path.insert(0, os.getcwd())


def _root_of(file: Path) -> Path:
    """The folder above its outermost package. Relative imports make packages of folders without `__init__.py`."""
    root = file.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    nodes = ast.walk(ast.parse(file.read_bytes(), file))
    if depth := max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0):
        roots = [root, file.parents[min(depth, len(file.parents) - 1)]]
        if Path.cwd() in file.parents and "." not in str(file.parent.relative_to(Path.cwd())):
            roots.append(Path.cwd())
        return min(roots, key=lambda folder: len(folder.parts))
    return root


def _unused(name: str) -> str:
    name = name.replace(".", "_")
    while name in sys.modules:
        name += "_"
    return name


def _load(spec: importlib.machinery.ModuleSpec | None) -> ModuleType:
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(module)
    return module


def _package_name(folder: Path) -> str:
    """Its own, unless that means another module."""
    if "." not in folder.name:
        known = sys.modules.get(folder.name)
        spec = getattr(known, "__spec__", None) if known else importlib.util.find_spec(folder.name)
        if spec and str(folder) in list(spec.submodule_search_locations or ())[:1]:
            return folder.name
    name, init = _unused(f"{folder.name}_"), folder / "__init__.py"
    if init.exists():
        return _load(importlib.util.spec_from_file_location(name, init)).__name__
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    return _load(spec).__name__


def import_file(path: str) -> ModuleType:
    """As Python would run it, with its folder and the working folder on the path; or as part of its package."""
    file = Path(os.path.abspath(path))
    root = _root_of(file)
    add_working_folder()
    # The modules of a package must not hide installed ones of their names.
    sys.path.insert(len(sys.path) if (file.parent / "__init__.py").exists() else 0, str(file.parent))
    sys.path.insert(0, str(root))
    if root == file.parent:
        return _load(importlib.util.spec_from_file_location(_unused(file.stem), file))
    top, *inner = file.parent.relative_to(root).parts
    package = importlib.import_module(".".join([_package_name(root / top), *inner]))
    if file.stem == "__init__":
        return package
    if "." not in file.stem and not file.with_suffix("").joinpath("__init__.py").exists():
        return importlib.import_module(f"{package.__name__}.{file.stem}")
    return _load(importlib.util.spec_from_file_location(f"{package.__name__}.{_unused(file.name)}", file))
