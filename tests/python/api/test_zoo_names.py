"""What the recorded cases cannot show of the less common names."""

import numpy as np
import pytest

import primir
from primir import Tensor, ops
from primir.common.initializer import HeNormal


def test_hard_gumbel_samples_follow_the_distribution_and_have_a_gradient():
    primir.set_seed(0)
    logits = Tensor(np.log(np.tile([[0.1], [0.2], [0.7]], 20000)), primir.float32)
    samples = ops.gumbel_softmax(logits, 0.5, True, 0).asnumpy()
    assert set(samples.ravel()) == {0, 1}
    np.testing.assert_allclose(samples.mean(1), [0.1, 0.2, 0.7], atol=0.015)
    gradient = primir.grad(lambda x: ops.gumbel_softmax(x, hard=True, dim=0)[0].sum())(logits).asnumpy()
    assert gradient[0].mean() > 0.01 > -0.01 > gradient[2].mean()


def test_set_dtype_converts_in_place():
    x = Tensor([0.5, 1.5])
    assert x.set_dtype(primir.int32) is x.dtype is primir.int32 and x.tolist() == [0, 1]
    with pytest.raises(primir.TraceError, match="use astype"):
        primir.check(lambda x: x.set_dtype(primir.int32), "f32[n]")


def test_masked_scatter_needs_enough_elements():
    with pytest.raises(primir.ShapeError):
        ops.ones(3).masked_scatter(Tensor([True, True, True]), ops.ones(2))


def test_print_and_summaries_give_nothing(capsys):
    assert ops.Print()("loss", Tensor(2)) is ops.ScalarSummary()("loss", Tensor(2)) is None
    assert capsys.readouterr().out == "loss\n2\n"


def test_vmap_refuses_axes_of_different_sizes():
    with pytest.raises(primir.ShapeError, match=r"one size, but have \[2, 3\]"):
        primir.vmap(ops.add)(ops.ones(2), ops.ones(3))


def test_an_initializer_that_is_never_used_may_have_any_slope():
    """Zoos call `HeNormal(weight)` in the belief that it initialises the weight."""
    weight = ops.ones((2, 2))
    assert HeNormal(weight).negative_slope is weight
