"""Tells a PyTorch model from a MindSpore one, without importing torch."""

import functools
import inspect
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from primir._tracing import trees
from primir._tracing.snapshot import contents, names_in
from primir.nn.cell import Cell


def _packages(value: object) -> set[str]:
    """Those of a module, of a function, or of a class and its bases."""
    if isinstance(value, ModuleType):
        names = ["" if value.__name__ == "primir" else value.__name__]  # Any caller may have imported that.
    elif inspect.isroutine(value):
        names = [getattr(value, "__module__", None) or ""]
    else:
        names = [kind.__module__ for kind in (value if isinstance(value, type) else type(value)).__mro__]
    public = (name for name in names if not name.startswith("primir._"))
    return {"primir" if name.startswith("mindspore") else name.partition(".")[0] for name in public}


def _clues(model: Any, specs: object) -> Iterable[Iterable[object]]:
    """The surest first."""
    yield [model, getattr(model, "__self__", None)]
    yield trees.leaves(specs)
    if isinstance(model, functools.partial):
        yield from _clues(model.func, (model.args, model.keywords))
    elif inspect.isfunction(function := inspect.unwrap(getattr(model, "__func__", model))):
        used = [function.__globals__.get(name) for name in names_in(function.__code__, "LOAD_GLOBAL")]
        yield [*used, *(x for cell in function.__closure__ or () for x in contents(cell))]
        yield function.__annotations__.values()
        yield list(function.__globals__.values())


def is_layer_class(kind: type) -> bool:
    return issubclass(kind, Cell) or ("torch" in sys.modules and issubclass(kind, sys.modules["torch"].nn.Module))


def is_torch(model: object, specs: object = ()) -> bool:
    if "torch" not in sys.modules:
        return False
    for values in _clues(model, specs):
        if found := {"torch", "primir"} & set().union(*map(_packages, values)):
            return found == {"torch"}
    return False
