"""Keeps the Python models that one process checks from seeing each other's modules and settings."""

import contextlib
import os
import sys
from collections.abc import Iterator

from primir.context import own_settings


@contextlib.contextmanager
def own_imports() -> Iterator[None]:
    """Afterwards, forgets the folders added to the path and what came from them: two models may each have a `utils`."""
    path, modules = list(sys.path), set(sys.modules)
    try:
        with own_settings():
            yield
    finally:
        added = {os.path.abspath(folder) for folder in sys.path if folder not in path} | {os.getcwd()}
        new = {name: sys.modules[name] for name in set(sys.modules) - modules}
        own = {name for name, module in new.items() if "." not in name and _folders_of(module) & added}
        sys.path[:] = path  # The folders of a package without `__init__.py` follow the path, so it goes last.
        for name in new:
            if name.partition(".")[0] in own:
                del sys.modules[name]


def _folders_of(module: object) -> set[str]:
    """Those on the path in which a top-level module or package was found."""
    attributes = getattr(module, "__dict__", {})
    places = attributes.get("__path__") or [attributes.get("__file__") or ""]
    return {os.path.dirname(place) for place in places}
