"""Finds the model that a text like `net.py:Net(depth=50)` or `package.module:Net` names."""

import contextlib
import difflib
import functools
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from primir._base.errors import FileError, UsageError
from primir._base.import_file import add_working_folder, import_file
from primir._driver.frameworks import is_layer_class
from primir._driver.model_calls import Arguments, parse_call
from primir._tensors.frontend import MINDSPORE
from primir._tracing import faults
from primir._tracing.frames import definition_prefix


def _import(source: str) -> ModuleType:
    if source.endswith(".py") and not os.path.isfile(source):
        raise FileError(f"cannot read '{source}': there is no such file")
    try:
        if source.endswith(".py"):
            return import_file(source)
        add_working_folder()
        return importlib.import_module(source)
    except SystemExit as error:
        raise FileError(
            f"cannot import '{source}': {faults.describe(error, MINDSPORE).message}\n"
            "put what a script does under: if __name__ == '__main__':, or give the file its own options with --args"
        ) from None
    except Exception as error:
        raise FileError(f"cannot import '{source}': {faults.describe(error, MINDSPORE).message}") from None


def _models_in(module: ModuleType) -> str:
    def is_model(value: object) -> bool:
        defined_here = getattr(value, "__module__", None) == module.__name__
        return is_layer_class(type(value)) or (isinstance(value, type) and is_layer_class(value) and defined_here)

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


def _argument(module: ModuleType, source: str, names: list[str]) -> Any:
    """A name of the model's module, or else one with its own module before it, like `src.config.cfg`."""
    if len(names) > 1 and not hasattr(module, names[0]) and importlib.util.find_spec(names[0]):
        source, *names = names
        module = _import(source)
        while len(names) > 1 and hasattr(module, "__path__") and importlib.util.find_spec(f"{source}.{names[0]}"):
            source += f".{names.pop(0)}"
            module = _import(source)
    return _member(module, source, names)


def _split(text: str) -> tuple[str, str]:
    source, separator, call = text.partition(".py:") if ".py:" in text else text.partition(":")
    return source + separator.removesuffix(":"), call


@contextlib.contextmanager
def own_command_line(text: str, arguments: Sequence[str]) -> Iterator[None]:
    """Meanwhile, `sys.argv` is what the model's file would see if Python ran it with these arguments."""
    saved, sys.argv = sys.argv, [_split(text)[0], *arguments]
    try:
        yield
    finally:
        sys.argv = saved


def builder_of(text: str) -> Callable[[], Callable[..., Any]]:
    """Imports the module, and gives what builds the model. A fault in that is the model's."""
    source, written = _split(text)
    if not written.strip():
        raise UsageError(f"name the model, as in {source}:Net; its cells are: {_models_in(_import(source))}")
    names, call = parse_call(written)
    module = _import(source)
    found = _member(module, source, names)
    if not callable(found):
        raise UsageError(f"{'.'.join(names)} is a {type(found).__name__}, not a Cell, a Cell class or a function")
    if is_layer_class(type(found)):
        if call is not None:
            raise UsageError(f"{'.'.join(names)} is a cell that is already built, and takes no arguments here")
        return lambda: found
    args, kwargs = Arguments(functools.partial(_argument, module, source)).of(call) if call else ([], {})
    try:
        inspect.signature(found).bind(*args, **kwargs)
    except TypeError as error:
        if call is None and not isinstance(found, type):
            return lambda: found  # It takes tensors, and so is the model itself.
        place = definition_prefix(inspect.getattr_static(found, "__init__") if isinstance(found, type) else found)
        raise UsageError(
            f"{place}cannot build {names[-1]}{inspect.signature(found)}: {error}\n"
            f"give it arguments, as in '{source}:{names[-1]}(depth=50)' or '{source}:{names[-1]}(yaml(\"net.yaml\"))'"
        ) from None
    return functools.partial(_built, found, args, kwargs)


def _built(make: Callable[..., Any], args: list[object], kwargs: dict[str, object]) -> Any:
    model = make(*args, **kwargs)
    if not callable(model):
        raise UsageError(f"{getattr(make, '__name__', make)} must return a Cell, but returns {type(model).__name__}")
    return model
