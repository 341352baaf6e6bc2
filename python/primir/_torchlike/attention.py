"""Attention."""

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.tensor import Tensor
from primir._torchlike.activations import dropout
from primir._torchlike.arithmetic import add, mul
from primir._torchlike.comparison import isneginf, logical_and, logical_not
from primir._torchlike.creation import ones
from primir._torchlike.indexing import masked_fill
from primir._torchlike.operands import needs_float, needs_one_dtype, same_shape
from primir._torchlike.products import matmul
from primir._torchlike.reductions import all
from primir._torchlike.shapes import tril
from primir._torchlike.unary import softmax
from primir._tracing.control import cond
from primir._tracing.size import Symbolic, proves, require
from primir.ops import _names as ops
from primir.ops._reshaping import require_broadcast

__all__ = ["scaled_dot_product_attention"]


def _shared_by_heads(x: Tensor, heads: int) -> Tensor:
    own = x.shape[-3]
    require(heads % own == 0, f"{own} heads of keys or values do not divide the {heads} of the queries")
    return ops.repeat_elements(x, heads // own, -3)


def _step_by_step(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, p: float, causal: bool, scale: float) -> Tensor:
    scores = mul(matmul(q, ops.swapaxes(k, -1, -2)), scale)
    if mask is not None:
        require_broadcast(mask, scores.shape)
    if mask is not None and mask.dtype is not dtypes.bool_:
        scores, mask = add(scores, as_tensor(mask, q.dtype)), None
    if causal:
        earlier = tril(ones(scores.shape[-2:], dtype=dtypes.bool_))
        mask = earlier if mask is None else logical_and(mask, earlier)
    if mask is not None:
        scores = masked_fill(scores, logical_not(mask), -float("inf"))
    sees_nothing = all(isneginf(scores), -1, True)
    return matmul(dropout(masked_fill(softmax(scores, -1), sees_nothing, 0), p), v)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """A query that may see no key gives zeros."""
    needs_one_dtype(needs_float(query), key, value)
    if min(query.ndim, key.ndim, value.ndim) < 2 + enable_gqa:
        raise ShapeError(f"the query, key and value need rank {2 + enable_gqa} or more")
    if attn_mask is not None and attn_mask.dtype not in (dtypes.bool_, dtypes.float32, query.dtype):
        raise DTypeError(f"the mask must be bool, float32 or {query.dtype.name}, but is {attn_mask._type_text()}")
    shape, key_shape = query.shape, key.shape
    is_one_op = (
        len(shape) == len(key_shape) == 4
        and same_shape(key_shape[:2], value.shape[:-2])
        and proves(shape[0] == key_shape[0])
        and (enable_gqa or proves(shape[1] == key_shape[1]))
        and not (dropout_p or isinstance(scale, Symbolic) or scale == 0)
        and (attn_mask is None or (attn_mask.dtype in (dtypes.bool_, query.dtype) and attn_mask.ndim >= 2))
    )

    def attend(causal: bool) -> Tensor:
        if is_one_op:
            settings = {"is_causal": causal, "scale": scale and float(scale), "broadcast_mask": True}
            return apply("onnx.Attention", query, key, value, attn_mask, **settings)
        k, v = (_shared_by_heads(x, shape[-3]) if enable_gqa else x for x in (key, value))
        factor = (shape[-1] or 1) ** -0.5 if scale is None and type(shape[-1]) is int else scale
        return _step_by_step(query, k, v, attn_mask, dropout_p, causal, shape[-1] ** -0.5 if factor is None else factor)

    return cond(is_causal, lambda: attend(True), lambda: attend(False))
