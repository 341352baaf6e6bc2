"""Loops that append: their results share memory inside the loop, and nowhere else."""

import numpy as np
import pytest

import primir
from primir import Tensor, ops


def iterate(x, trips):
    i = trips * 0
    while i < trips:
        x, i = ops.sin(x), i + 1
    return x.sum()


@pytest.mark.parametrize("way", [lambda function: function, primir.jit], ids=["eager", "graph"])
def test_the_gradient_of_many_trips(way):
    gradient = way(primir.grad(iterate))
    for trips in (300, 0, 7):
        x = np.float64([0.5, 1, 2])
        result, expected = gradient(Tensor(x), Tensor(trips)), np.ones(3)
        for _ in range(trips):
            x, expected = np.sin(x), expected * np.cos(x)
        np.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-10)


def collect(rows, trips):
    other, i = rows, trips * 0
    while i < trips:
        item = i.reshape(1)
        rows, other, i = ops.cat([rows, item]), ops.cat([rows, -item]), i + 1
    return rows, other


def test_appending_leaves_other_results_alone():
    model = primir.compile(collect, "i64[n]", "i64[]")
    rows, other = model.run({"rows": np.int64([9]), "trips": np.array(8)})
    longer, _ = model.run({"rows": rows, "trips": np.array(2)})
    assert longer.tolist() == [9, *range(8), 0, 1]
    longer[:] = 0
    assert (rows.tolist(), other.tolist()) == ([9, *range(8)], [9, *range(7), -7])
