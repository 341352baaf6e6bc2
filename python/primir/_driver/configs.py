"""The values of YAML and JSON files, in the form that models take them."""

import json
from collections.abc import Callable
from typing import Any

from primir._base.errors import FileError


class Config(dict[Any, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the config has no '{name}'; it has: {', '.join(map(str, list(self)[:30]))}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value


def _converted(value: Any) -> Any:
    if isinstance(value, dict):
        return Config({key: _converted(item) for key, item in value.items()})
    return [_converted(item) for item in value] if isinstance(value, list) else value


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _first_yaml_document(data: bytes) -> object:
    """Model zoos keep help texts in the further ones."""
    import yaml

    try:
        return next(yaml.safe_load_all(data), {})
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


PARSERS: dict[str, Callable[[bytes], object]] = {"yaml": _first_yaml_document, "json": json.loads}


def read_config(kind: str, /, *paths: object, **changes: object) -> Any:
    """Each later file overrides the values of those before it, and `changes` override them all."""
    values: object = {}
    for path in paths:
        try:
            with open(str(path), "rb") as file:
                values = _merged(values, PARSERS[kind](file.read()))
        except (OSError, ValueError, RecursionError) as error:
            raise FileError(f"cannot read '{path}': {getattr(error, 'strerror', None) or error}") from None
    return _converted(_merged(values, changes) if changes else values)
