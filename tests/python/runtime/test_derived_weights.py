"""What follows from weights alone is computed once, and again when they change."""

import numpy as np

import primir
from primir import Parameter, Tensor, nn, ops
from tests.python.runtime.cases import normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same


def test_a_normalised_weight_is_packed():
    body = "l = ReduceL2(v, [0]); u = Div(v, l); w = Mul(u, g); y = MatMul(x, w)"
    v, g, feed = normal(40, 50), normal(50), {"x": normal(3, 40)}
    executable = primir.compile(with_weights("float[n,40] x", body, v=v, g=g))
    assert_same(executable.run(feed), [feed["x"] @ (v / np.linalg.norm(v, axis=0) * g)])
    assert ops_run(executable, feed) == {"MatMul": 1}


class Scaled(nn.Cell):
    def __init__(self):
        super().__init__()
        self.v = Parameter(Tensor(normal(40, 50)), "v")

    def construct(self, x):
        return x @ (ops.tanh(self.v) * 2)


def test_it_follows_a_parameter_that_changes():
    net, feed = Scaled(), {"x": normal(3, 40)}
    executable = primir.compile(net, "f32[n,40]")
    for seed in range(3):
        net.v.set_data(Tensor(v := normal(40, 50, seed=seed)))
        assert_same(executable.run(feed), [feed["x"] @ (np.tanh(v) * 2)])
    assert ops_run(executable, feed) == {"MatMul": 1}
