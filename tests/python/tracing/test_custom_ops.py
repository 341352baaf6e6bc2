import numpy as np
import pytest

import primir
from primir import Tensor, ops
from primir.ops import TensorType


@ops.custom_op(x=primir.dtype.float_type)
def fold_rows(x, *, times=2):
    rows, columns = x.shape
    assert rows % times == 0
    return TensorType(x.dtype, (rows // times, columns)), TensorType(primir.int64, ())


@fold_rows.kernel
def _(x, *, times):
    return x.reshape(times, -1, x.shape[1]).sum(0), np.int64(x.size)


def model(x):
    folded, count = fold_rows(x + 1, times=3)
    return folded / count


def test_the_rule_gives_formulas_and_requirements():
    report = primir.check(model, "f32[n,m]")
    assert (report.outputs[0].type, [needed.condition for needed in report.requires]) == (
        "float32[n//3, m]",
        ["n % 3 == 0"],
    )


@pytest.mark.parametrize("run", [model, primir.jit(model, input_signature="f32[n,m]")])
def test_the_kernel_runs_eagerly_and_in_graphs(run):
    for rows in (3, 6):
        x = np.arange(rows * 2, dtype="float32").reshape(rows, 2)
        np.testing.assert_allclose(run(Tensor(x)), sum(np.split(x + 1, 3)) / x.size)


def test_declared_dtypes_are_checked():
    with pytest.raises(primir.DTypeError, match=r"fold_rows: x must be float16 or float32 .* but is int32"):
        primir.check(model, "i32[n,m]")


def test_an_op_without_a_kernel_checks_but_does_not_run():
    declared = ops.custom_op(lambda x: x)
    assert primir.check(lambda x: declared(x), "f32[n]").ok
    with pytest.raises(primir.DTypeError, match="can be checked but not run"):
        primir.compile(lambda x: declared(x), "f32[n]")


@pytest.mark.parametrize(
    ("kernel", "error", "message"),
    [
        (lambda x: x[1:], primir.ShapeError, r"the kernel gives float32\[1\], but the rule float32\[2\]"),
        (lambda x: x.astype("float64"), primir.DTypeError, r"the kernel gives float64\[2\]"),
        (lambda x: (x, x), primir.ShapeError, "the kernel gives 2 results"),
        (lambda x: {}["own"], KeyError, "own"),
    ],
)
def test_a_faulty_kernel_raises(kernel, error, message):
    op = ops.custom_op(lambda x: x)
    op.kernel(kernel)
    for run in (op, primir.jit(lambda x: op(x))):
        with pytest.raises(error, match=message):
            run(ops.ones(2))
