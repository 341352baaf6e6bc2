"""Rules for ONNX operators that primir does not know."""

import functools
import importlib
import inspect
import os
import sys
import traceback
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsIndex, TypeVar

from primir import _native
from primir._base.errors import DTypeError, Error, FileError, ModelError, ShapeError, UsageError
from primir._base.import_file import import_file
from primir._base.report import counted, encodable
from primir.onnx._sizes import Condition, Size, current_node, native, running, wrapped

__all__ = ["TensorInfo", "fresh", "load_plugin", "maximum", "minimum", "register", "require"]

Rule = TypeVar("Rule", bound=Callable[..., Any])

# The numbers are those of ops::Arity and ops::AttrDef::Kind.
_ONE, _OPTIONAL, _VARIADIC = range(3)
_ATTR_KINDS: dict[object, int] = {bool: 0, int: 1, float: 2, str: 3, list[int]: 4, list[float]: 5, list[str]: 6}

_rules: dict[str, Callable[..., Any]] = {}
_loaded_plugins: set[str] = set()


class TensorInfo(NamedTuple):
    """What a rule gets for each input, and gives for each output. None stands for what is unknown."""

    dtype: str | None
    """Such as `"float32"`."""
    shape: Any
    """A tuple or a list of ints and symbolic sizes. That of an input is a tuple, and never None."""
    values: tuple[Any, ...] | None = None
    """The elements of a small integer input, in row-major order. Those of an output are ignored."""


def register(domain: str, op_type: str) -> Callable[[Rule], Rule]:
    """Decorates the rule of an operator, which maps a `TensorInfo` for each input to one for each output.

    Its positional parameters are the inputs, with the default None if optional. Its keyword-only ones are the
    attributes that it needs, annotated as `bool`, `int`, `float`, `str`, or a `list` of one of the last three.
    A later rule for the same operator replaces this one.
    """
    if not (isinstance(domain, str) and isinstance(op_type, str) and op_type):
        raise UsageError("register takes a domain and an op type, such as 'com.example' and 'Fold'")

    def decorate(rule: Rule) -> Rule:
        parameters = inspect.signature(rule, eval_str=True).parameters.values()
        operands = [(x.name, _arity(x)) for x in parameters if x.kind < x.KEYWORD_ONLY]
        attrs = [(x.name, _attr_kind(x), x.default is x.empty) for x in parameters if x.kind >= x.KEYWORD_ONLY]
        _rules[_native.register_rule(domain, op_type, operands, attrs)] = rule
        return rule

    return decorate


def _arity(parameter: inspect.Parameter) -> int:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return _VARIADIC
    if parameter.default is not None and parameter.default is not parameter.empty:
        raise UsageError(f"the input {parameter.name} can default only to None; attributes come after a *")
    return _OPTIONAL if parameter.default is None else _ONE


def _attr_kind(parameter: inspect.Parameter) -> int:
    kind = type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        kind, *others = (choice for choice in typing.get_args(kind) if choice is not types.NoneType)
        kind = None if others else kind
    if parameter.kind is parameter.VAR_KEYWORD or kind not in _ATTR_KINDS:
        raise UsageError(
            f"the attribute {parameter.name} needs one of the types "
            "bool, int, float, str, list[int], list[float] and list[str]"
        )
    return _ATTR_KINDS[kind]


def require(condition: Condition | bool, message: str = "") -> None:
    """Fails if `condition` cannot hold. Otherwise it becomes a requirement of the model, unless it is provable."""
    if not isinstance(condition, Condition | bool):
        raise UsageError(f"require takes a comparison, not {condition!r}")
    if not (condition if isinstance(condition, bool) else current_node().require(condition._relations())):
        raise ShapeError(message or f"the rule's requirement at {_place(sys._getframe(1))} is not met")


def fresh(at_most: Size | int | None = None) -> Any:
    """A new size, for one that depends on data."""
    return wrapped(current_node().fresh(None if at_most is None else native(at_most)))


def minimum(*sizes: Size | int) -> Any:
    """Python's `min`, which cannot compare symbolic sizes."""
    return wrapped(functools.reduce(_native.Formula.minimum, map(native, sizes)))


def maximum(*sizes: Size | int) -> Any:
    """Python's `max`, which cannot compare symbolic sizes."""
    return wrapped(functools.reduce(_native.Formula.maximum, map(native, sizes)))


def load_plugin(source: str | os.PathLike[str]) -> None:
    """Loads rules from a .py file, a module or a shared library, once, as `--plugin` does.

    Raises:
        FileError: It cannot be found, or fails while it is loaded.
    """
    name = os.fsdecode(source)
    is_file = name.endswith((".py", ".so")) or os.sep in name or os.path.isfile(name)
    if is_file and not os.path.isfile(name):
        raise FileError(f"cannot load the plug-in '{name}': there is no such file")
    key = os.path.realpath(name) if is_file else name
    if key in _loaded_plugins:
        return
    try:
        if not is_file:
            sys.path.append(os.getcwd())
            importlib.import_module(name)
        elif name.endswith(".py"):
            import_file(name)
        else:
            _native.load_library(os.fsencode(key))
    except (Exception, SystemExit) as error:
        raise FileError(f"cannot load the plug-in '{name}': {_described(error)}") from error
    _loaded_plugins.add(key)


def _place(frame: types.FrameType, line: int | None = None) -> str:
    return f"{os.path.relpath(frame.f_code.co_filename)}:{line or frame.f_lineno}"


def _described(error: BaseException) -> str:
    """With the innermost line of the user's."""
    text = str(error) if isinstance(error, Error) else ": ".join(filter(None, [type(error).__name__, str(error)]))
    places = [
        _place(frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("primir", "importlib")
    ]
    return f"{places[-1]}: {text}" if places else text


def _info(dtype: str | None, shape: list[Any], values: list[Any] | None) -> TensorInfo:
    return TensorInfo(dtype, tuple(map(wrapped, shape)), None if values is None else tuple(map(wrapped, values)))


def _is_result(result: object) -> bool:
    return (
        isinstance(result, TensorInfo)
        and isinstance(result.dtype, str | None)
        and isinstance(result.shape, tuple | list | None)
        and all(isinstance(size, SupportsIndex) and not isinstance(size, bool) for size in result.shape or ())
    )


def _apply(name: str, node: _native.RuleNode) -> None:
    given = _rules[name](*(operand and _info(*operand) for operand in node.operands()), **node.attrs())
    results = given if type(given) in (tuple, list) else [given]
    if not all(map(_is_result, results)):
        raise ShapeError(
            f"the rule must give TensorInfo(dtype name, sizes) or a tuple of those, but gives {given!r:.200}"
        )
    if len(results) < node.result_count():
        raise ShapeError(f"it has {counted(node.result_count(), 'output')}, but the rule gives {len(results)}")
    for i, (dtype, shape, _) in enumerate(results[: node.result_count()]):
        node.set_result(i, dtype, None if shape is None else list(map(native, shape)))


def _infer(name: str, node: _native.RuleNode) -> tuple[bool, str] | None:
    """The checker calls this. Gives any fault: whether it is about a dtype, and its message."""
    token = running.set(node)
    try:
        _apply(name, node)
    except ModelError as error:
        return isinstance(error, DTypeError), encodable(str(error))
    except (Exception, SystemExit) as error:
        return False, encodable(f"the rule failed: {_described(error)}")
    finally:
        running.reset(token)
    return None
