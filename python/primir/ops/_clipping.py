"""Limits the norm of gradients."""

import math
from typing import Any

from primir._base.dtype import float32, float64
from primir._base.errors import UnsupportedError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.control import truth
from primir._tracing.size import require
from primir._tracing.trace import current
from primir.ops._arithmetic import div, mul
from primir.ops._gathering import where
from primir.ops._joining import stack
from primir.ops._statistics import vector_norm

__all__ = ["clip_by_norm"]


def clip_by_norm(x: Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False) -> Any:
    """Scales a tensor, or all in a list alike, so that the norm of all their elements is at most `max_norm`."""
    if isinstance(x, Tensor):
        return clip_by_norm([x], max_norm, norm_type, error_if_nonfinite)[0]
    if not (norm_type == math.inf or (norm_type > 0 and norm_type % 2 == 0)):
        raise UnsupportedError(
            f"norm_type must be even or infinite: for {norm_type}, MindSpore keeps the elements' signs and gets no norm"
        )
    wide = float64 if any(item.dtype is float64 for item in x) else float32
    norm = vector_norm(stack([vector_norm(as_tensor(item, wide).reshape(-1), norm_type) for item in x]), norm_type)
    if error_if_nonfinite:
        is_finite, message = norm < math.inf, "the norm of the tensors to clip is not finite"
        if current.trace is None and not is_finite:
            raise RuntimeError(message)
        require(truth(is_finite), message)
    factor = div(max_norm, norm + 1e-6)
    # A NaN in one tensor leaves the others as they are.
    factor = where(factor < 1, factor, 1.0)
    clipped = [as_tensor(mul(item, factor), item.dtype) for item in x]
    return clipped if isinstance(x, list) else tuple(clipped)
