"""Serves the modules of `mindspore` from those of primir."""

import difflib
import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from primir._base.errors import UsageError
from primir.compat import _record, _sources

_ABSENT = object()


def _own(number: int) -> object:
    """What primir has for an object of MindSpore's, under any of the names that it has there."""
    places = _record.places_of(number)
    for module, name in places:
        if name in _sources.offered(module):
            return _sources.offered(module)[name]
    return next((value for place in places if (value := _sources.unlisted(*place)) is not None), _ABSENT)


_stand_ins: dict[int, object] = {}


@functools.cache
def _subclass_numbers(number: int) -> tuple[int, ...]:
    return tuple(_record.subclasses_of(number))


def _subclasses(number: int) -> tuple[type, ...]:
    """The classes here that in MindSpore derive from that one."""
    found = (_stand_ins.get(other) or _own(other) for other in _subclass_numbers(number))
    return tuple(value for value in found if isinstance(value, type))


def _recorded(path: str, number: int) -> object:
    from primir.compat import _missing

    kind, *details = _record.thing(number)
    if kind == "constant":
        return details[0]
    if kind == "module":
        return importlib.import_module(details[0])
    if kind == "foreign":
        module = importlib.import_module(details[0])
        return getattr(module, details[1], _missing.Value(path)) if details[1] else module
    if number in _stand_ins:
        return _stand_ins[number]
    if (own := _own(number)) is not _ABSENT:
        return own
    if kind in ("function", "value"):
        return _stand_ins.setdefault(number, (_missing.Function if kind == "function" else _missing.Value)(path))
    subclasses = None if kind == "type" else functools.partial(_subclasses, number)
    return _stand_ins.setdefault(number, _missing.missing_class(path, kind == "cell", subclasses, details[1]))


class _Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _record.exports_of(self.__name__)
        if name.startswith("__"):
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return vars(self).setdefault(name, _member(self.__name__, name))

    def __setattr__(self, name: str, value: object) -> None:
        """Importing `common.tensor` must not replace the function of that name."""
        if not (isinstance(value, _Alias) and _record.modules().get(f"{self.__name__}.{name}")):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *(_record.names_in(self.__name__) or ())})


def _member(module: str, name: str) -> object:
    path = f"{module}.{name}"
    if _record.modules().get(path) is False:
        return importlib.import_module(path)
    if name in _sources.offered(module):
        return _sources.offered(module)[name]
    names = _record.names_in(module)
    if names is None:
        from primir.compat._missing import Value

        return Value(path)
    if name in names:
        return _recorded(path, names[name])
    close = difflib.get_close_matches(name, _sources.offered(module), 1, 0.8)
    raise AttributeError(
        f"module '{module}' has no attribute '{name}'" + "".join(f"; did you mean {x}?" for x in close)
    )


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_known = _is_mindspore(fullname) and fullname in _record.modules()
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True) if is_known else None

    def find_distributions(self, context: Any = None) -> Iterator[object]:
        """Libraries ask `importlib.metadata` whether MindSpore is there. A list of all packages does not show it."""
        if str(getattr(context, "name", "")).lower() == "mindspore":
            from primir.compat._distribution import Distribution

            yield Distribution()

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in ("mindspore", "mindspore.version"):
            module.__version__ = _sources.VERSION  # type: ignore[attr-defined]


_FINDER = _Finder()


def _is_mindspore(name: str) -> bool:
    return name.partition(".")[0] == "mindspore"


def install() -> None:
    """From now on, `mindspore` and its submodules are primir's.

    What only primir lacks can still be imported, subclassed, instantiated and used as a decorator. Any use that could
    change a result raises `UnsupportedError`.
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
        _stand_ins.clear()
        for name in [name for name in sys.modules if _is_mindspore(name)]:
            del sys.modules[name]
