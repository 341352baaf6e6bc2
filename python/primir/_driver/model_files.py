"""Finds the model that a text like `net.py:Net(depth=50)` or `package.module:Net` names."""

import ast
import difflib
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from primir._base.errors import FileError, UsageError
from primir._base.import_file import import_file
from primir._tensors.frontend import MINDSPORE
from primir._tracing import faults
from primir._tracing.frames import definition_prefix
from primir.nn.cell import Cell


def _import(source: str) -> ModuleType:
    if source.endswith(".py") and not os.path.isfile(source):
        raise FileError(f"cannot read '{source}': there is no such file")
    try:
        if source.endswith(".py"):
            return import_file(source)
        sys.path.append(os.getcwd())
        return importlib.import_module(source)
    except SystemExit as error:
        raise FileError(
            f"cannot import '{source}': {faults.describe(error, MINDSPORE).message}\n"
            "put what a script does under: if __name__ == '__main__':"
        ) from None
    except Exception as error:
        raise FileError(f"cannot import '{source}': {faults.describe(error, MINDSPORE).message}") from None


def _parse_call(text: str) -> tuple[list[str], list[object] | None, dict[str, object]]:
    """The dotted name, and the arguments if there are brackets."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
        call = node if isinstance(node, ast.Call) else None
        names = ast.unparse(call.func if call else node).split(".")
        if not all(name.isidentifier() for name in names) or (call and not all(k.arg for k in call.keywords)):
            raise ValueError
        if call is None:
            return names, None, {}
        keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        return names, [ast.literal_eval(argument) for argument in call.args], keywords
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise UsageError(
            f"cannot read {text!r}: write a name, and perhaps literal arguments, like Net(depth=50)"
        ) from None


def _models_in(module: ModuleType) -> str:
    def is_model(value: object) -> bool:
        defined_here = getattr(value, "__module__", None) == module.__name__
        return isinstance(value, Cell) or (isinstance(value, type) and issubclass(value, Cell) and defined_here)

    return ", ".join([name for name, value in vars(module).items() if is_model(value)][:20]) or "none"


def _member(module: ModuleType, source: str, names: list[str]) -> Any:
    found: Any = module
    for name in names:
        if not hasattr(found, name):
            close = difflib.get_close_matches(name, dir(found), 1)
            hint = f"did you mean {close[0]}?" if close else f"its cells are: {_models_in(module)}"
            raise UsageError(f"'{source}' has nothing called {'.'.join(names)}; {hint}")
        found = getattr(found, name)
    return found


def builder_of(text: str) -> Callable[[], Callable[..., Any]]:
    """Imports the module, and gives what builds the model. A fault in that is the model's."""
    source, separator, call = text.partition(".py:") if ".py:" in text else text.partition(":")
    source += separator.removesuffix(":")
    if not call.strip():
        raise UsageError(f"name the model, as in {source}:Net; its cells are: {_models_in(_import(source))}")
    names, args, kwargs = _parse_call(call)
    found = _member(_import(source), source, names)
    if not callable(found):
        raise UsageError(f"{'.'.join(names)} is a {type(found).__name__}, not a Cell, a Cell class or a function")
    if isinstance(found, Cell):
        if args is not None:
            raise UsageError(f"{'.'.join(names)} is a cell that is already built, and takes no arguments here")
        return lambda: found
    try:
        inspect.signature(found).bind(*args or (), **kwargs)
    except TypeError as error:
        if args is None and not isinstance(found, type):
            return lambda: found  # It takes tensors, and so is the model itself.
        place = definition_prefix(inspect.getattr_static(found, "__init__") if isinstance(found, type) else found)
        raise UsageError(
            f"{place}cannot build {names[-1]}{inspect.signature(found)}: {error}\n"
            f"give it literal arguments, as in '{source}:{names[-1]}(depth=50)'"
        ) from None
    return functools.partial(_built, found, args or [], kwargs)


def _built(make: Callable[..., Any], args: list[object], kwargs: dict[str, object]) -> Any:
    model = make(*args, **kwargs)
    if not callable(model):
        raise UsageError(f"{make.__name__} must return a Cell, but returns {type(model).__name__}")
    return model
