"""Applies a function to each slice of a batch."""

from collections.abc import Callable
from typing import Any

from primir._base.errors import ShapeError, UsageError
from primir._tensors.tensor import Tensor
from primir.ops._joining import stack, unstack

__all__ = ["vmap"]


def _each(axes: Any, values: Any, name: str) -> list[tuple[Any, Any]]:
    """Each of `values` with its axes."""
    if not isinstance(axes, tuple | list):
        return [(axes, value) for value in values]
    if len(axes) != len(values):
        raise UsageError(f"{name} has {len(axes)} entries for {len(values)} values")
    return list(zip(axes, values, strict=True))


def _slices(axes: Any, value: Any) -> list[Any] | None:
    """None for a value that is the same in each call."""
    if not isinstance(value, tuple | list):
        return None if axes is None else list(unstack(value, axes))
    parts = [_slices(*pair) for pair in _each(axes, value, "in_axes")]
    sizes = {len(part) for part in parts if part is not None}
    if len(sizes) > 1:
        raise ShapeError(f"the axes to map over must have one size, but have {sorted(sizes)}")
    if not sizes:
        return None
    rows = range(sizes.pop())
    return [type(value)(x if part is None else part[i] for x, part in zip(value, parts, strict=True)) for i in rows]


def _stacked(axes: Any, results: list[Any]) -> Any:
    if isinstance(results[0], tuple | list):
        columns = [list(column) for column in zip(*results, strict=True)]
        return type(results[0])(_stacked(*pair) for pair in _each(axes, columns, "out_axes"))
    if axes is None:
        raise UsageError("primir needs an axis for each result in out_axes, not None")
    return stack([x if isinstance(x, Tensor) else Tensor(x) for x in results], axes)


def vmap(fn: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Callable[..., Any]:
    """Calls `fn` for each slice of its arguments along `in_axes`, and stacks the results along `out_axes`.

    An argument whose axis is None goes whole to each call. The number of slices must not be symbolic.
    """

    def mapped(*args: object) -> Any:
        calls = _slices(in_axes, args)
        if not calls:
            raise UsageError("vmap needs an argument with an axis to map over, and that axis must not be empty")
        return _stacked(out_axes, [fn(*call) for call in calls])

    return mapped
