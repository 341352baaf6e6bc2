"""How a traced tensor lies in memory, which decides whether `reshape` and `contiguous` copy and whether `view` fails.

The tracer takes the result of an op to be contiguous, while PyTorch often gives it the order of its operands' axes.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from primir._tensors.tensor import Tensor
from primir._torchlike.operands import copy_of
from primir._tracing.size import any_of, proves, require
from primir._tracing.trace import current
from primir._tracing.views import strides_of


def _chain(x: Any) -> Iterable[Any]:
    yield x
    while x._view is not None:
        yield (x := x._view.parent)


def note_reordered(x: Tensor) -> Tensor:
    """For a view whose axes are not in its parent's order."""
    vars(x)["_is_reordered"] = True
    return x


def note_unknown(x: Tensor) -> None:
    vars(x).update(_is_reordered=True, _has_unknown_layout=True)


def is_marked(x: Tensor) -> bool:
    """Whether it is known to be contiguous, though it may share its memory."""
    return "_is_dense" in vars(x)


def may_be_reordered(x: Tensor) -> bool:
    return any("_is_reordered" in vars(part) for part in _chain(x)) or _is_joined(x)


def _is_joined(x: Tensor) -> bool:
    """Whether it comes from a join of tensors that need not all be contiguous."""
    if (trace := current.trace) is None:
        return False
    aliases = trace.aliases

    def is_contiguous(origin: Any) -> bool:
        if aliases.is_joined(origin) and id(origin) not in aliases.chosen and not is_marked(origin):
            return False
        return "_is_reordered" not in vars(origin) and (origin._view is None or origin._view.restride is None)

    joined = (part for part in _chain(x) if aliases.is_joined(part) and not is_marked(part))
    return not all(all(map(is_contiguous, aliases.origins(part).values())) for part in joined)


def is_unknown(x: Tensor) -> bool:
    return any("_has_unknown_layout" in vars(part) for part in _chain(x)) or _is_joined(x)


def perhaps_sharing(result: Tensor, source: Tensor, *, is_dense: bool) -> Tensor:
    """After an assignment to either, the other cannot be read."""
    assert current.trace is not None
    result = copy_of(result)
    current.trace.aliases.join(result, [source])
    vars(result).update({"_is_dense": True} if is_dense else {})
    return result


def strides(x: Tensor) -> Sequence[int] | None:
    """In elements. None where they are not known."""
    if x._node is None and x._array is not None:
        return [stride // x._array.itemsize for stride in x._array.strides]
    return None if is_unknown(x) else strides_of(x)


def memory_of(x: Tensor) -> Tensor | None:
    """A tensor with the elements in the order of the memory that `x` starts in. None where that is not known."""
    if x._owner is not None or is_unknown(x):
        return None
    *views, whole = _chain(x)
    # Only reshapes and transposes are sure to leave the start where it is.
    keeps_start = all(proves(part.size == whole.size) for part in views)
    return whole if keeps_start and strides_of(x) is not None else None


def require_viewable(x: Tensor, shape: Sequence[int]) -> None:
    """Two axes can merge only if one follows the other in memory."""
    is_plain = x._owner is None and all(part._view is None or part._view.restride is None for part in _chain(x))
    if is_plain or (steps := strides(x)) is None:
        return
    axes = [(size, step) for size, step in zip(x.shape, steps, strict=True) if not proves(size == 1)]
    for i in range(1, len(axes)):
        (outer, outer_step), (inner, inner_step) = axes[i - 1 : i + 1]
        if proves(adjacent := outer_step == inner * inner_step):
            continue
        block = math.prod(size for size, _ in axes[i:])
        stays_apart = any_of(block == math.prod(shape[k:]) for k in range(1, len(shape)))
        if stays_apart is not True:
            require(
                any_of([adjacent, stays_apart, outer <= 1, inner <= 1, *(size == 0 for size, _ in axes)]),
                f"a view of {x._type_text()} as {list(shape)} merges axes that are not contiguous\n"
                "use reshape, or call contiguous first",
            )
