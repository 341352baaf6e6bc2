"""Describes the signatures of the API, of primir and of MindSpore alike. This module imports neither."""

import inspect

from tests.python.api.cases import RECORDS

RECORD = RECORDS / "signatures.json.xz"


def members(ms):
    """The public functions, classes and methods, by their dotted names."""
    spaces = {"nn": ms.nn, "ops": ms.ops, "numpy": ms.numpy, "initializer": ms.common.initializer, "Tensor": ms.Tensor}
    spaces |= {"mint": ms.mint, "mint.nn": ms.mint.nn, "mint.nn.functional": ms.mint.nn.functional}
    spaces |= {"mint.linalg": ms.mint.linalg}
    for prefix, space in spaces.items():
        for name in space.__all__ if prefix == "initializer" else dir(space):
            if not name.startswith("_") and callable(member := getattr(space, name, None)):
                yield f"{prefix}.{name}", member


def _described(parameter):
    default = parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "*args"
    if default is parameter.empty:
        return parameter.name
    if isinstance(default, float) and default.is_integer():
        default = int(default)
    if isinstance(default, list):
        default = tuple(default)
    if parameter.name == "pad_mode":
        default = default.lower()
    return f"{parameter.name}={'<object>' if ' at 0x' in repr(default) else default}"


def _signature(function, is_method):
    """The parameters as a text, without a method's first and without `**kwargs`. None if they have no names."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None
    parameters = [p for p in parameters[is_method:] if p.kind is not p.VAR_KEYWORD]
    texts = [_described(p) for p in parameters if p.kind is not p.KEYWORD_ONLY]
    keywords = [_described(p) for p in parameters if p.kind is p.KEYWORD_ONLY]
    text = ", ".join([*texts, "*", *keywords] if keywords else texts)
    return None if text == "*args" else text


def signatures(ms):
    """A class gives that of its constructor and, if it is a layer, that of `construct`."""
    found = {}
    for name, member in members(ms):
        if not inspect.isclass(member):
            is_method = name.startswith("Tensor.") and inspect.isfunction(inspect.getattr_static(ms.Tensor, name[7:]))
            found[name] = _signature(member, is_method)
            continue
        bases = ms.nn.Cell, ms.ops.Primitive
        takes_nothing = member not in bases and any(member.__init__ is base.__init__ for base in bases)
        found[name] = "" if takes_nothing else _signature(member.__init__, True)
        if issubclass(member, ms.nn.Cell):
            found[f"{name}.construct"] = _signature(member.construct, True)
    return found
