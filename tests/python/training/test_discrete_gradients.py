"""Gradients through integers and bools in graphs. `uses/gradients.py` has the eager ones."""

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops
from tests.python.training.test_recorded import records
from tests.python.training.uses.gradients import INTEGERS, through_integers

X = [1.5, 2.25]


def traced(function):
    return primir.jit(function, capture_mode="bytecode")


@pytest.mark.parametrize("code", INTEGERS)
def test_a_trace_gives_what_mindspore_gives_eagerly(code):
    expected = records("gradients")[f"through_integers {code}"]["elements"]
    np.testing.assert_allclose(through_integers(code, primir, traced).asnumpy(), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["gradient.onnx", "gradient.mindir"])
@pytest.mark.filterwarnings("ignore")
def test_files_for_any_size(tmp_path, name):
    primir.export(primir.grad(lambda x: (x.int().float() * x).sum()), "f32[n]", file_name=tmp_path / name)
    assert primir.compile(tmp_path / name).run({"x": np.array(X, np.float32)})[0].tolist() == [2, 4]


def from_a_branch(x):
    k = x.int() if x.sum() > 0 else x.int() * 2
    return k * x


def from_a_loop(x):
    k = x.int()
    while k.sum() < 3:
        k = k * 2
    return k * x


def from_a_view(x):
    k = ops.zeros((1, 2), primir.int32)
    k.reshape(-1)[:] = x.int()
    return k * x


@pytest.mark.parametrize("function", [from_a_branch, from_a_loop, from_a_view])
def test_a_graph_refuses_what_it_cannot_follow(function):
    assert primir.grad(function)(Tensor(X)).tolist() == [2, 4]
    with pytest.raises(primir.UnsupportedError, match=r"discrete_gradients.py:\d+.*does not pass a branch") as raised:
        traced(primir.grad(function))(Tensor(X))
    assert "return k * x" in str(raised.value)


def test_indices_and_counters_may_pass_branches_and_loops():
    def function(x, trips):
        place = x.int() % 2 if x.sum() > 0 else x.int() * 0
        while trips > 0:
            x, trips = x * 2, trips - 1
        return x[place] * Tensor([1.0, 3.0])

    by_x, by_trips = primir.jit(primir.grad(function, (0, 1)))(Tensor(X), Tensor(2))
    assert (by_x.tolist(), by_trips.item(), by_trips.dtype) == ([12, 4], 0, primir.int64)


def test_a_cast_in_each_trip():
    def function(x):
        while x.sum() < 4:
            x = x.int().float() * x
        return x

    assert primir.jit(primir.grad(function))(Tensor(X)).tolist() == [2, 4]


@pytest.mark.parametrize("way", [lambda function: function, primir.jit])
def test_an_integer_weight_stays_the_variable(way):
    count = Parameter([1, 2], requires_grad=False)

    def function(x):
        ops.assign(count, x.long())
        return count * x

    assert way(primir.grad(function))(Tensor(X)).tolist() == [1, 2]


@pytest.mark.parametrize("way", [lambda function: function, primir.jit])
def test_large_integers_keep_their_digits_in_a_cell_with_bprop(way):
    class Hashed(nn.Cell):
        def construct(self, x):
            return x, x.long() + 2**62

        def bprop(self, x, out, dout):
            return (dout[0],)

    hashed = Hashed()
    (_, numbers), _ = way(primir.value_and_grad(lambda x: hashed(x), has_aux=True))(Tensor(X))
    assert numbers.tolist() == [2**62 + 1, 2**62 + 2]
