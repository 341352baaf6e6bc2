"""The values that a caller gives to small inputs."""

from collections.abc import Mapping
from typing import TypeAlias

from primir._base.errors import UsageError
from primir._base.report import encodable

Values: TypeAlias = Mapping[str, object]
_MAX_RANK = 64


def _flattened(name: str, value: object, depth: int = 0) -> tuple[list[int], list[int | float]]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        return [], [value]
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return [], [int(value)]
    if isinstance(value, list | tuple) and depth < _MAX_RANK:
        items = [_flattened(name, item, depth + 1) for item in value]
        inner = items[0][0] if items else []
        if all(shape == inner for shape, _ in items):
            return [len(items), *inner], [number for _, numbers in items for number in numbers]
    raise UsageError(f"the value of '{name}' must be a bool, a number of 64 bits, or lists of those with equal lengths")


def flattened_values(values: Values | None) -> list[tuple[str, list[int], list[int | float]]]:
    """The name, the shape and the elements of each."""
    if values is not None and not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise UsageError("the values must be a dict from the names of inputs")
    return [(encodable(name), *_flattened(encodable(name), value)) for name, value in (values or {}).items()]


def refuse_values(values: Values | None) -> None:
    if values:
        raise UsageError("only the inputs of an ONNX model can be given values by name")
