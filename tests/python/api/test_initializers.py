"""Initializers against the distributions that they are specified to have."""

import math

import numpy as np
import pytest

import primir
from primir import nn
from primir.common import initializer as init

SHAPE = (200, 50, 3, 2)
FAN_IN, FAN_OUT = 300, 1200


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def values(initializer, shape=SHAPE, dtype=primir.float32):
    return init.initializer(initializer, shape, dtype).asnumpy()


def assert_distributed(sample, cdf):
    """The Kolmogorov-Smirnov test, at a level of about 1e-5."""
    ordered = np.sort(sample.ravel().astype("float64"))
    assert np.abs(cdf(ordered) - np.linspace(0, 1, ordered.size)).max() < 2.5 / math.sqrt(ordered.size)


def uniform(bound):
    return lambda x: (x + bound) / (2 * bound)


def normal(sigma, mean=0.0, low=-math.inf, high=math.inf):
    above = np.vectorize(lambda x: math.erfc((x - mean) / sigma / math.sqrt(2)))
    return lambda x: (above(low) - above(x)) / (above(low) - above(high))


@pytest.mark.parametrize(
    ("initializer", "cdf"),
    [
        ("uniform", uniform(0.07)),
        ("Normal", normal(0.01)),
        (init.Normal(2, 5), normal(2, 5)),
        (init.TruncatedNormal(0.02), normal(0.02)),
        (init.TruncatedNormal(2, 1), normal(2, 1, -2, 2)),
        (init.TruncatedNormal(1, 0, 8, 20), normal(1, 0, 8, 20)),
        (init.TruncatedNormal(1, 0, -1.5, -0.5), normal(1, 0, -1.5, -0.5)),
        (init.TruncatedNormal(1, 0, -1e-4, 1e-4), uniform(1e-4)),
        ("xavier_uniform", uniform(math.sqrt(6 / (FAN_IN + FAN_OUT)))),
        (init.XavierNormal(3), normal(3 * math.sqrt(2 / (FAN_IN + FAN_OUT)))),
        ("HeUniform", uniform(math.sqrt(6 / FAN_IN))),
        (init.HeUniform(math.sqrt(5)), uniform(FAN_IN**-0.5)),
        (init.HeUniform(nonlinearity="sigmoid"), uniform(math.sqrt(3 / FAN_IN))),
        (init.HeNormal(mode="fan_out", nonlinearity="relu"), normal(math.sqrt(2 / FAN_OUT))),
        (init.HeNormal(nonlinearity="tanh"), normal(5 / 3 * FAN_IN**-0.5)),
        (init.VarianceScaling(2, "fan_avg", "uniform"), uniform(math.sqrt(12 / (FAN_IN + FAN_OUT)))),
        (init.VarianceScaling(2, "fan_out", "untruncated_normal"), normal(math.sqrt(2 / FAN_OUT))),
        (init.VarianceScaling(FAN_IN * 0.87962566**2), normal(1, 0, -2, 2)),
    ],
    ids=lambda value: "" if type(value).__name__ == "function" else str(value),
)
def test_distribution(initializer, cdf):
    assert_distributed(values(initializer), cdf)


@pytest.mark.parametrize(
    ("layer", "fan_in"),
    [
        (lambda: nn.Dense(20, 3000), 20),
        (lambda: nn.Conv2d(4, 3000, 3, group=2, has_bias=True), 18),
        (lambda: nn.LSTM(3, 400), 400),
    ],
)
def test_default_weights(layer, fan_in):
    for parameter in layer().get_parameters():
        assert_distributed(parameter.asnumpy(), uniform(fan_in**-0.5))


def test_constants_and_patterns():
    assert values("zeros", 2).tolist() == [0, 0]
    assert values("ones", [1], primir.int32).tolist() == [1]
    assert values(2.5, ()) == 2.5
    np.testing.assert_array_equal(values("identity", (3, 2)), np.eye(3, 2))
    assert np.argwhere(values(init.Dirac(2), (4, 3, 3))).tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]
    sparse = values(init.Sparse(0.25), (10, 30)) == 0
    assert (sparse.sum(axis=0) == 3).all()
    assert sparse.any(axis=1).all()


@pytest.mark.parametrize("shape", [(3, 2, 4), (8, 3)])
def test_orthogonal(shape):
    matrix = values(init.Orthogonal(2), shape).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


class Own(init.Initializer):
    def _initialize(self, arr):
        arr[:] = np.random.rand(*arr.shape) + 3


class Shifted(init.Normal):
    def _initialize(self, arr):
        super()._initialize(arr)
        arr += 3


class Noisy(init.One):
    def _initialize(self, arr):
        arr[:] = np.random.rand(*arr.shape) + 3


@pytest.mark.parametrize("initializer", [init.Normal(0.01, 3), Own(), Shifted(), Noisy()], ids=str)
def test_values_are_fixed_when_the_tensor_is_made(initializer):
    tensor, other = init.initializer(initializer, 5), init.initializer(initializer, 5)
    copy = primir.Tensor(tensor)
    first = tensor.asnumpy()
    np.random.seed(1)
    np.testing.assert_array_equal(copy.asnumpy(), first)
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert (first > 2).all()
    assert (first != other.asnumpy()).all()


@pytest.mark.parametrize("seed", [primir.set_seed, np.random.seed])
def test_models_are_repeatable_in_any_order_of_use(seed):
    def weights(number, order):
        seed(number)
        parameters = nn.SequentialCell(nn.Dense(2, 2), nn.Embedding(2, 2), nn.GRU(2, 2)).trainable_params()
        return [parameter.asnumpy().tolist() for parameter in parameters[::order]][::order]

    assert weights(1, 1) == weights(1, -1) != weights(2, 1)


def test_other_dtypes():
    assert_distributed(values(init.Normal(1), dtype=primir.float16), normal(1))


def test_nothing_is_allocated():
    assert nn.Embedding(2**20, 2**20, padding_idx=0).embedding_table.shape == (2**20, 2**20)
    assert nn.LSTM(2**20, 2**20).weight_hh_l0.shape == (2**22, 2**20)


@pytest.mark.parametrize("table", ["normal", primir.Tensor(np.ones((3, 2), "float32"))])
def test_padding_row(table):
    rows = nn.Embedding(3, 2, embedding_table=table, padding_idx=1).embedding_table.asnumpy()
    assert (rows == 0).tolist() == [[False] * 2, [True] * 2, [False] * 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: init.initializer("kaiming", 2), "name must be one of 'zeros', 'ones', 'he_normal'"),
        (lambda: init.initializer(init.Normal, 2), "come from an Initializer"),
        (lambda: init.initializer("zeros", (2, 0)), r"positive integers, not \(2, 0\)"),
        (lambda: init.initializer("he_normal", 2), r"HeNormal fills a tensor of rank 2 or more"),
        (lambda: init.initializer(primir.Tensor([1.0]), 2), r"must have the shape \(2,\), but have \(1,\)"),
        (lambda: init.HeNormal(nonlinearity="gelu"), "nonlinearity must be one of"),
        (lambda: init.Normal(-1), "sigma must not be negative"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(primir.Error, match=message):
        make()
