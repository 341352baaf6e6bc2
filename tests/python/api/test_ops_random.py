"""Random ops, whose values no record can hold."""

import numpy as np
import pytest

import primir
from primir import Tensor, ops

ONES = Tensor(np.ones((40, 50, 2, 2), "float32"))


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    def call(function):
        primir.set_seed(1)
        compiled = request.param == "compiled"
        return (primir.jit(function, input_signature=["f32[n,m,2,2]"]) if compiled else function)(ONES).asnumpy()

    return call


@pytest.mark.parametrize(
    ("function", "dtype", "mean", "deviation"),
    [
        (lambda x: ops.rand(*x.shape), "float32", 0.5, 12**-0.5),
        (lambda x: ops.rand_like(x, dtype=primir.float16), "float16", 0.5, 12**-0.5),
        (lambda x: ops.UniformReal()(x.shape), "float32", 0.5, 12**-0.5),
        (lambda x: ops.uniform(x.shape, Tensor(-1.0), Tensor(3.0)), "float32", 1, 4 * 12**-0.5),
        (lambda x: ops.randn_like(x), "float32", 0, 1),
        (lambda x: ops.StandardNormal()(x.shape), "float32", 0, 1),
        (lambda x: ops.normal((1,), x, 0.5), "float32", 1, 0.5),
        (lambda x: ops.randint(-1, 2, x.shape), "int64", 0, (2 / 3) ** 0.5),
        (lambda x: ops.bernoulli(x, 0.2), "float32", 0.2, 0.4),
        (lambda x: ops.dropout(x, 0.2), "float32", 1, 0.5),
        (lambda x: ops.dropout(x, 1.0), "float32", 0, 0),
        (lambda x: ops.dropout2d(x, 0.2), "float32", 1, 0.5),
        (lambda x: ops.Dropout(0.8)(x)[1], "float32", 0.8, 0.4),
    ],
)
def test_distribution(run, function, dtype, mean, deviation):
    values = run(function)
    assert (values.dtype.name, values.shape) == (dtype, ONES.shape)
    assert [values.mean(dtype="float64"), values.std(dtype="float64")] == pytest.approx([mean, deviation], abs=0.05)
    np.testing.assert_array_equal(run(function), values)


def test_channels_are_dropped_whole(run):
    assert np.ptp(run(lambda x: ops.dropout2d(x, 0.5)), axis=(2, 3)).max() == 0


def test_two_draws_differ(run):
    assert run(lambda x: ops.rand_like(x) - ops.rand_like(x)).any()


@pytest.mark.parametrize("way", [lambda function: function, primir.jit])
def test_a_primitive_with_a_seed_has_a_stream_of_its_own(way):
    def draws(seed):
        op = ops.StandardNormal(seed)
        draw = way(lambda: op((1000,)))
        return [draw().tolist() for _ in range(2)]

    first, second = draws(1)
    assert draws(1) == [first, second] != draws(2) and first != second
    assert np.std(first) == pytest.approx(1, abs=0.1)


def test_a_function_with_a_seed_does_not_depend_on_other_draws():
    def draws(others):
        primir.set_seed(1)
        ops.rand(others)
        return [ops.rand(3, seed=5).tolist(), ops.rand(3, seed=5).tolist(), ops.randint(0, 99, (9,), 5).tolist()]

    assert draws(1) == draws(2) and draws(1)[0] != draws(1)[1]
