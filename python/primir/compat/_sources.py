"""Finds what primir has for a name in one of MindSpore's modules."""

import functools
import importlib
import importlib.util
import logging
from types import ModuleType
from typing import Any

VERSION = "2.10.0"
"""That of the MindSpore whose behaviour primir follows."""

_NOT_MINDSPORES = ("primir._tracing.control", "primir.onnx", "primir.ops.custom")
"""What these define has no place in MindSpore, or another meaning there, as `ops.cond` has."""


def _hint(target: Any = None, *args: object, **kwargs: object) -> Any:
    return target if callable(target) else _hint


def _only_here(module: str) -> dict[str, object]:
    """What has no place in primir's own packages."""
    from primir import context
    from primir._driver.export import export
    from primir._jit.compiled import mutable

    logger = logging.getLogger("mindspore")
    tables: dict[str, dict[str, object]] = {
        "mindspore": {
            "export": export,
            "mutable": mutable,
            # These steer MindSpore's compiler, and change no result.
            **dict.fromkeys(("jit_class", "lazy_inline", "ms_class", "no_inline"), _hint),
        },
        "mindspore._extends": {"cell_attr_register": _hint},
        "mindspore.log": {name: getattr(logger, name) for name in ("debug", "info", "warning", "error", "critical")},
        "mindspore.parallel._utils": {
            f"_get_{key}": functools.partial(context.get_auto_parallel_context, key)
            for key in ("device_num", "global_rank", "gradients_mean", "parallel_mode")
        },
    }
    return tables.get(module, {})


@functools.cache
def _counterpart(module: str) -> ModuleType | None:
    """primir's public module of the same path, below the top."""
    package, _, name = module.rpartition(".")
    if (
        not package
        or name.startswith("_")
        or not (package == "mindspore" or hasattr(_counterpart(package), "__path__"))
    ):
        return None
    path = module.replace("mindspore", "primir", 1)
    return importlib.import_module(path) if importlib.util.find_spec(path) else None


def _is_mindspores(value: object) -> bool:
    home = str(getattr(value, "__module__", ""))
    return not isinstance(value, ModuleType) and not home.startswith(_NOT_MINDSPORES)


def _public_names(source: ModuleType) -> list[str]:
    """Without `__all__`, what a module defines; or all of a package, or of a module that only gathers names."""
    if hasattr(source, "__all__"):
        return list(source.__all__)
    public = [name for name in vars(source) if not name.startswith("_")]
    defined = [name for name in public if getattr(vars(source)[name], "__module__", "") == source.__name__]
    return defined if defined and not hasattr(source, "__path__") else public


@functools.cache
def offered(module: str) -> dict[str, object]:
    """The public names that primir has at the place of this module of MindSpore's."""
    from primir import _api
    from primir._base import dtype

    own = _counterpart(module)
    sources = [dtype, _api] if module == "mindspore" else [own] if own else []
    values = {name: getattr(source, name) for source in sources for name in _public_names(source)}
    return {name: value for name, value in values.items() if _is_mindspores(value)} | _only_here(module)


def unlisted(module: str, name: str) -> object:
    """A base class or a private name that primir has at the same place, or None."""
    own = _counterpart(module)
    value = vars(own).get(name) if own else None
    is_ours = str(getattr(value, "__module__", "")).startswith("primir.") and _is_mindspores(value)
    return value if is_ours and (name.startswith("_") or isinstance(value, type)) else None
