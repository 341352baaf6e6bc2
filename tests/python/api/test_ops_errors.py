"""What the mathematical functions say about bad arguments."""

import re

import numpy as np
import pytest

import primir
from primir import DTypeError, ShapeError, Tensor, UsageError, ops


def t(*shape, dtype="float32"):
    return Tensor(np.ones(shape, dtype))


IMAGE = t(1, 2, 4, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.add(t(2), None), DTypeError, "a Tensor is needed, not NoneType"),
        (lambda: ops.div(t(2), 2, rounding_mode="up"), UsageError, "one of None, 'floor', 'trunc', but is 'up'"),
        (lambda: ops.clamp(t(2)), UsageError, "both are None"),
        (lambda: ops.addn([]), UsageError, "one tensor or more"),
        (lambda: ops.amax(t(2), where=t(2, dtype="bool")), UsageError, "where needs an initial value"),
        (lambda: ops.var(t(2), 1, 1), ShapeError, "axis"),
        (lambda: ops.norm(t(2, 2), 2), UsageError, "singular values are not supported"),
        (lambda: ops.bmm(t(2), t(2, 2)), ShapeError, "x must have rank 2 or more, but is float32[2]"),
        (lambda: ops.tensor_dot(t(2, 3), t(2, 3), 1), ShapeError, "axis 1 of float32[2, 3] and axis 0 of"),
        (lambda: ops.einsum("ij,jk", t(2, 3)), UsageError, "needs 2 operands, but has 1"),
        (lambda: ops.einsum("ij->k", t(2, 3)), UsageError, "each label of the result"),
        (lambda: ops.einsum("i", t(2, 3)), ShapeError, "the term 'i' must label each axis of float32[2, 3]"),
        (lambda: ops.einsum("ij,jk", t(2, 3), t(2, 3)), ShapeError, "'j' must have one size, but have 3 and 2"),
        (lambda: ops.glu(t(2, 3)), ShapeError, "3"),
        (lambda: ops.conv2d(IMAGE, t(1, 2, 3, 3), padding=1), UsageError, "padding must be 0 when pad_mode is 'valid'"),
        (lambda: ops.conv2d(IMAGE, t(1, 2, 3, 3), stride=0), UsageError, "stride must be one integer or 2, each 1"),
        (lambda: ops.conv2d(t(2, 4, 4), t(1, 2, 3, 3)), ShapeError, "must have rank 4, but is float32[2, 4, 4]"),
        (lambda: ops.Conv2D(2, 3)(IMAGE, t(1, 2, 3, 3)), ShapeError, "must have 2 filters of size [3, 3]"),
        (lambda: ops.Conv2DTranspose(2, 3)(IMAGE, t(2, 1, 3, 3), (1, 1, 7, 6)), ShapeError, "[1, 1, 7, 6]"),
        (lambda: ops.max_pool2d(IMAGE, 5), ShapeError, "the window [5, 5] must fit"),
        (lambda: ops.layer_norm(t(2, 3), (2,)), ShapeError, "normalized_shape must be [3], the last sizes of"),
        (lambda: ops.LayerNorm()(t(2, 3), t(1), t(3)), ShapeError, "the shape of gamma must be [3]"),
        (lambda: ops.interpolate(IMAGE), UsageError, "exactly one of size and scale_factor"),
        (lambda: ops.interpolate(IMAGE, (2,)), ShapeError, "one entry for each spatial axis"),
        (lambda: ops.interpolate(IMAGE, 0), ShapeError, "size must be positive"),
        (lambda: ops.interpolate(IMAGE, 2.5), DTypeError, "must be an integer, but is 2.5"),
        (lambda: ops.interpolate(IMAGE, 2, mode="linear"), ShapeError, "mode 'linear' needs rank 3"),
        (lambda: ops.interpolate(IMAGE, 2, align_corners=True), UsageError, "must be None for mode 'nearest'"),
        (lambda: ops.ResizeBilinearV2(True, True), UsageError, "cannot both be True"),
        (lambda: ops.mse_loss(t(2), t(2), "max"), UsageError, "reduction must be one of"),
        (lambda: ops.cross_entropy(t(2, 3), t(1, dtype="int32")), ShapeError, "the target must have the shape [2]"),
        (lambda: ops.cross_entropy(t(1, 3), Tensor([-1])), primir.Error, "3"),
        (lambda: ops.nll_loss(t(2, 3), t(2)), DTypeError, "must hold indices of classes"),
        (lambda: ops.dropout(t(2), 1.5), UsageError, "p must be from 0 to 1, but is 1.5"),
        (lambda: ops.Exp(ops.ones(2)), UsageError, "Exp is built without arguments"),
        (lambda: ops.ones(2).int().add_(0.5), DTypeError, "add_ must keep the dtype"),
        (lambda: ops.grid_sample(ops.ones((1, 1, 2, 2)), ops.ones((1, 2, 2, 3))), ShapeError, "the grid must be"),
        (lambda: ops.space_to_batch_nd(ops.ones((1, 3)), 2, [(0, 0)]), ShapeError, "must divide the padded input"),
        (lambda: ops.transpose(ops.ones((1, 3))), UsageError, "one permutation is needed"),
        (lambda: ops.assign(primir.Parameter(t(3)), t(2)), ShapeError, "float32[3], but is float32[2]"),
        (lambda: ops.HyperMap()(ops.add, (1, 2), (1,)), UsageError, "sequences of one length, but are [2, 1]"),
        (lambda: ops.Primitive("Mine")(t(2)), UsageError, "the primitive Mine has no implementation"),
    ],
)
def test_message(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


def test_a_symbolic_pool_that_cannot_fit_is_an_error():
    with pytest.raises(ShapeError, match="must fit"):
        primir.check(lambda x: ops.max_pool2d(x, 3), "f32[n,2,h,2]")
