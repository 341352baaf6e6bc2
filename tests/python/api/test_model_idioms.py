"""What the recorded cases cannot show: laziness, seeds, empty inputs and replaced primitives."""

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops
from primir.common.initializer import initializer


@pytest.mark.parametrize(
    "update",
    [
        lambda p: p.data.normal_(0, 0.02),
        lambda p: p.uniform_(-1, 1),
        lambda p: p.fill_(1),
        lambda p: p.zero_(),
        lambda p: p.assign_value(initializer("normal", p.shape, primir.float16)),
    ],
)
def test_initialising_in_place_allocates_nothing(update):
    weight = Parameter(initializer("ones", (1 << 24, 1 << 24)))
    assert update(weight).shape == weight.shape and weight._array is None


@pytest.mark.parametrize("made", [False, True])
def test_drawing_in_place(made):
    weight = Parameter(np.ones(10000, "float32") if made else initializer("ones", 10000))
    values = weight.normal_(3, 0.5).asnumpy()
    np.testing.assert_allclose([values.mean(), values.std()], [3, 0.5], atol=0.05)
    values = weight.uniform_(1, 2).asnumpy()
    np.testing.assert_allclose([values.min(), values.max()], [1, 2], atol=0.05)


def test_an_ops_own_seed_leaves_the_stream_alone():
    primir.set_seed(1)
    expected = ops.rand(4).tolist()
    primir.set_seed(1)
    bounds = Tensor(0, primir.int32), Tensor(9, primir.int32)
    ops.rand(4, seed=7), ops.StandardNormal(7, 7)((4,)), ops.UniformInt(7)((4,), *bounds)
    assert ops.rand(4).tolist() == expected


def test_unique_of_nothing():
    assert [result.shape for result in ops.unique(ops.zeros(0))] == [(0,), (0,)]


def test_dense_uses_a_replaced_primitive():
    dense = nn.Dense(2, 2, "ones", "ones")
    dense.bias_add = ops.Sub()
    assert dense(ops.ones((1, 1, 2))).tolist() == [[[1, 1]]]


@pytest.mark.parametrize("index", [5, -3, (0, 0), [5], (None, 5), (5, ...)])
def test_an_index_that_does_not_fit_is_an_index_error(index):
    x = Tensor([1.0, 2.0])
    with pytest.raises(IndexError):
        x[index]
    with pytest.raises(IndexError):
        x[index] = 1


def test_a_value_that_does_not_fit_is_no_index_error():
    with pytest.raises(ValueError, match="3") as raised:
        Tensor([1.0, 2.0])[:] = Tensor([1.0, 2.0, 3.0])
    assert not isinstance(raised.value, IndexError)
