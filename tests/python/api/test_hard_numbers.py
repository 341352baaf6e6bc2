"""Results that a formula of other ops would round away. NumPy and Python's `math` give the expected ones."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import primir
from primir import Tensor, ops


@pytest.fixture(params=["eager", "compiled", "mindir"])
def run(request, tmp_path):
    def result(function, *arrays):
        if request.param == "eager":
            return function(*map(Tensor, arrays)).asnumpy()
        specs = [f"{x.dtype}[n]" for x in arrays]
        if request.param == "mindir":
            primir.export(function, *specs, file_name=str(tmp_path / "model"), file_format="MINDIR")
            function, specs = str(tmp_path / "model.mindir"), []
        model = primir.compile(function, *specs)
        return model.run({value.name: x for value, x in zip(model.report.inputs, arrays, strict=True)})[0]

    return result


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floor_division_floors_the_exact_quotient(run, dtype):
    x, y = dtype([1, 7, -1, 1, 6, -6, 0, -1e-30]), dtype([0.1, 0.1, -0.1, -0.1, 2, 2, 3, 1e30])
    assert_array_equal(run(lambda x, y: x // y, x, y), x // y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erfc_keeps_its_tail(run, dtype):
    x = dtype([-4, 0, 3.5, 4, 6, 9])
    assert_allclose(run(ops.erfc, x), list(map(math.erfc, x)), rtol=1e-6)


def test_the_gradient_of_atan2_far_from_and_close_to_the_origin():
    y, x = np.float32([3e30, 3e-30]), np.float32([4e30, 4e-30])
    by_y, by_x = primir.grad(ops.atan2, (0, 1))(Tensor(y), Tensor(x))
    squares = np.float64(x) ** 2 + np.float64(y) ** 2
    assert_allclose([by_y.asnumpy(), by_x.asnumpy()], [x / squares, -y / squares], rtol=1e-5)


def test_the_method_cumsum_converts_its_sums():
    """As in MindSpore 2.10."""
    assert Tensor([1.5, -2, 0.5]).cumsum(0, primir.int32).tolist() == [1, 0, 0]
