"""Reads the call in `net.py:Net(yaml("a.yaml").model, depth=50)`: literals, names, files' values, and calls of them."""

import ast
import functools
from collections.abc import Callable
from typing import Any

from primir._base.errors import Error, UsageError
from primir._driver.configs import PARSERS, read_config

_COLLECTIONS = {ast.Tuple: tuple, ast.List: list, ast.Set: set}
_NODES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.keyword, ast.Constant, ast.Dict, *_COLLECTIONS)
_NODES_OF_NUMBERS = (ast.UnaryOp, ast.USub, ast.UAdd, ast.Load)


def dotted_name(node: ast.expr) -> list[str]:
    """Empty if it is none."""
    if isinstance(node, ast.Attribute):
        return [*names, node.attr] if (names := dotted_name(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def parse_call(text: str) -> tuple[list[str], ast.Call | None]:
    """The dotted name, and the call if there are brackets."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
        call = node if isinstance(node, ast.Call) else None
        names = dotted_name(call.func if call else node)
        if names and all(isinstance(part, _NODES + _NODES_OF_NUMBERS) for part in ast.walk(node)):
            return names, call
    except (SyntaxError, ValueError, RecursionError):
        pass
    raise UsageError(
        f"cannot read {text!r}: write a name, and perhaps arguments, like Net(depth=50), Net(config) or "
        'Net(yaml("net.yaml"))'
    )


class Arguments:
    def __init__(self, look_up: Callable[[list[str]], Any]) -> None:
        self._look_up = look_up

    def of(self, call: ast.Call) -> tuple[list[object], dict[str, object]]:
        keywords: dict[str, object] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value)
            if keyword.arg is None and not hasattr(value, "keys"):
                raise UsageError(f"** needs a mapping, but {ast.unparse(keyword.value)} is a {type(value).__name__}")
            keywords.update(value if keyword.arg is None else {keyword.arg: value})
        return [self._value(argument) for argument in call.args], keywords

    def _value(self, node: ast.expr) -> Any:
        try:
            return self._computed(node)
        except Error:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"cannot evaluate {ast.unparse(node)}: {type(error).__name__}: {error}") from None

    def _computed(self, node: ast.expr) -> Any:
        if names := dotted_name(node):
            return self._look_up(names)
        match node:
            case ast.Call(func):
                is_file = isinstance(func, ast.Name) and func.id in PARSERS
                function = functools.partial(read_config, ast.unparse(func)) if is_file else self._value(func)
                args, kwargs = self.of(node)
                return function(*args, **kwargs)
            case ast.Attribute(value, name):
                return getattr(self._value(value), name)
            case ast.Subscript(value, key):
                return self._value(value)[self._value(key)]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return _COLLECTIONS[type(node)](map(self._value, items))
            case ast.Dict(keys, values):
                result: dict[object, object] = {}
                for item, entry in zip(keys, values, strict=True):
                    result.update({self._value(item): self._value(entry)} if item else self._value(entry))
                return result
        return ast.literal_eval(node)
