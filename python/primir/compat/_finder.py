"""Serves the modules of `mindspore` from those of primir."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import logging
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from primir._base.errors import UsageError

_VERSION = "2.10.0"
"""That of the MindSpore whose behaviour primir follows."""

_PACKAGES = ("amp", "common", "context", "dataset", "experimental", "nn", "numpy", "ops", "train")
_SINGLE_DEVICE = {"parallel_mode": "stand_alone", "device_num": 1, "global_rank": 0, "pipeline_stages": 1}


def _hint(target: Any = None, *args: object, **kwargs: object) -> Any:
    return target if callable(target) else _hint


_ONLY_HERE: dict[str, object] = {
    # These steer MindSpore's compiler, and change no result.
    **dict.fromkeys(("jit_class", "lazy_inline", "ms_class", "no_inline"), _hint),
    "mutable": lambda input_data, dynamic_len=False: input_data,
    "get_auto_parallel_context": _SINGLE_DEVICE.get,
}


def _namespace(**names: object) -> ModuleType:
    module = ModuleType("mindspore")
    vars(module).update(names)
    return module


def _sources(name: str) -> list[ModuleType]:
    """Where the names of a module of MindSpore's are looked for. It spreads over many what primir has in one."""
    from primir import _api, train
    from primir._driver import export
    from primir.common import dtype

    parts = name.split(".")[1:]
    if not parts:
        return [_api, dtype, _namespace(export=export.export), train]
    if parts == ["dtype"]:
        return [dtype]
    if parts[0] not in _PACKAGES:
        return []
    modules = [importlib.import_module(f"primir.{parts[0]}")]
    for part in parts[1:]:
        inner = f"{modules[0].__name__}.{part}"
        if part.startswith("_") or not hasattr(modules[0], "__path__") or not importlib.util.find_spec(inner):
            break
        modules.insert(0, importlib.import_module(inner))
    if parts[0] == "train":
        return [*modules, _namespace(export=export.export)]
    return [*modules, _api] if parts[0] == "common" else modules


class _Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        from primir.compat._missing import missing

        sources = _sources(self.__name__)
        if name == "__all__":
            names = {x for source in sources[:1] for x in getattr(source, "__all__", dir(source)) if x[0] != "_"}
            if self.__name__ == "mindspore":
                names |= set(sources[1].__all__)
            return sorted(names)
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _ONLY_HERE:
            return _ONLY_HERE[name]
        if "mindspore.log" in (self.__name__, f"{self.__name__}.{name}"):
            logger = logging.getLogger("mindspore")
            return getattr(logger, name) if self.__name__ == "mindspore.log" else logger
        if self.__name__ == "mindspore" and name in _PACKAGES:
            return importlib.import_module(f"mindspore.{name}")
        source = next((source for source in sources if hasattr(source, name)), None)
        value = getattr(source, name) if source else missing(f"{self.__name__}.{name}", sources)
        if isinstance(value, ModuleType) and value.__name__.startswith("primir.") and name != "dtype":
            value = importlib.import_module(f"{self.__name__}.{name}")
        setattr(self, name, value)
        return value


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True) if _is_mindspore(fullname) else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "mindspore":
            module.__version__ = _VERSION  # type: ignore[attr-defined]


_FINDER = _Finder()


def _is_mindspore(name: str) -> bool:
    return name.partition(".")[0] == "mindspore"


def install() -> None:
    """From now on, `mindspore` and its submodules are primir's.

    What primir lacks can still be imported, subclassed, instantiated and used as a decorator. Computing with it raises
    `UnsupportedError`.
    """
    if _FINDER in sys.meta_path:
        return
    if "mindspore" in sys.modules:
        raise UsageError("mindspore is imported already: call primir.compat.install() before anything imports it")
    sys.meta_path.insert(0, _FINDER)


def uninstall() -> None:
    """Undoes `install`. Modules that were imported meanwhile keep what they have."""
    if _FINDER in sys.meta_path:
        sys.meta_path.remove(_FINDER)
        for name in [name for name in sys.modules if _is_mindspore(name)]:
            del sys.modules[name]
