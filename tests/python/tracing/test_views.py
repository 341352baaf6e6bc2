"""Views and shared memory. NumPy runs the same programs, and MindSpore 2.10 has views in the same places."""

import copy
import pickle

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

# Each with NumPy's form, where that is written differently.
VIEWS = {
    "x.reshape(-1)": None,
    "x.view(-1, 4)": "x.reshape(-1, 4)",
    "x.flatten()": "x.ravel()",
    "ops.Reshape()(x, (4, -1))": "x.reshape(4, -1)",
    "x.T": None,
    "x.mT": None,
    "x.transpose(1, 2, 0)": None,
    "ops.moveaxis(x, 0, 2)": "np.moveaxis(x, 0, 2)",
    "x.unsqueeze(1)": "x[:, None]",
    "x[:, :1].squeeze(1)": None,
    "x.squeeze(2)": "x[...]",
    "x.narrow(2, 1, 2)": "x[..., 1:3]",
    "x.split([1, 2], 1)[1]": "x[:, 1:]",
    "ops.chunk(x, 2, -1)[1]": "x[..., 2:]",
    "ops.Split(2, 2)(x)[0]": "x[..., :2]",
    "x.unbind(1)[2]": "x[:, 2]",
    "ops.slice(x, (0, 1, 1), (1, 2, 2))": "x[:1, 1:, 1:3]",
    "x.diagonal(1, 1, 2)": "np.einsum('ijj->ij', x[..., 1:])",
    "x[1]": None,
    "x[:, ::2, None]": None,
    "x[::-1]": None,
    "x[:, 2:0:-1, ::-2]": None,
    "x[::-1, ::-1, ::-1].reshape(-1)": None,
    "x[1][1:][0]": None,
    "x[Tensor(1)]": "x[1]",
    "x[0].T[1:].T": None,
    "x[1].reshape(2, 6)": None,
    "x[:, :, ::2].reshape(-1, 2)": None,
    "x.transpose(0, 2, 1).reshape(-1, 2, 2, 3)": None,
    "Tensor(x)": "x[...]",
    "x.astype(primir.float32)": "x",
    "x.float()": "x",
    "x.contiguous()": "x",
    "ops.stop_gradient(x)": "x[...]",
    "ops.identity(x)": "x[...]",
}
COPIES = {
    "x.copy()": None,
    "ops.flatten(x)": "x.reshape(2, -1).copy()",
    "x[0].T.reshape(-1)": None,
    "x[0].T.contiguous()": "x[0].T.copy()",
    "x[0, :, :2].reshape(-1)": None,
    "x[:, [0, 1]]": None,
    "x.tile((1, 1, 1))": "x.copy()",
    "x.flip((0,))": "x[::-1].copy()",
    "copy.copy(x)": None,
}


def both_ways(take):
    def program(x):
        x = x * 1
        part = take(x)
        part[(0,) * part.ndim] = 99
        seen = x * 1
        x[1] = -x[1]
        x[0, 1:] = 7
        return seen, part * 1, x

    return program


@pytest.mark.parametrize("way", ["eager", "f32[2,3,4]", "f32[n,3,4]"])
@pytest.mark.parametrize(("ours", "theirs"), [*VIEWS.items(), *COPIES.items()])
def test_a_write_is_seen_on_both_sides(ours, theirs, way):
    program = both_ways(eval(f"lambda x: {ours}"))
    expected = both_ways(eval(f"lambda x: {theirs or ours}"))(X.copy())
    results = program(Tensor(X)) if way == "eager" else primir.compile(program, way).run({"x": X})
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize("ours", [name for name in VIEWS if "stop_gradient" not in name and "float" not in name])
def test_eager_gradients_follow_writes_through_views(ours):
    take = eval(f"lambda x: {ours}")

    def loss(x):
        y = x * x
        part = take(y)
        part[(0,) * part.ndim] = x[1, 2, 3] * 3
        y[1] = y[0] * 2
        return (y * y).sum() + part.sum()

    x, step = X.astype(np.float64) / 10, np.random.default_rng(0).standard_normal(X.shape) * 1e-6
    difference = float(loss(Tensor(x + step)) - loss(Tensor(x - step))) / 2
    assert (primir.grad(loss)(Tensor(x)).asnumpy() * step).sum() == pytest.approx(difference, rel=1e-5)


@pytest.mark.parametrize("compiled", [False, True])
def test_ops_read_a_view_that_runs_backwards(compiled):
    def program(x, y):
        return x + 1, x @ y.swapaxes(1, 2), x.cumsum(1), x.sum(2), ops.concat([x, y]), ops.softmax(x), x.astype("int32")

    x, y = X[::-1, :, ::-1], X[:, ::-1]
    shares = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    expected = x + 1, x @ y.swapaxes(1, 2), x.cumsum(1), x.sum(2), np.concatenate([x, y]), shares, x.astype("int32")
    given, captured = Tensor(X)[::-1, :, ::-1], Tensor(X)[:, ::-1]
    results = primir.jit(lambda x: program(x, captured))(given) if compiled else program(given, captured)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.asnumpy(), wanted, rtol=1e-5)


def test_views_in_branches_and_loops():
    def program(x):
        x = x * 1
        row, flat = x[0], x.reshape(-1)
        if x.sum() > 0:
            flat[1] = 50
        for i in range(len(x)):
            x[i] = x[i] + row[0, 1]
        return x, row * 1

    executable = primir.compile(program, "f32[n,3,4]")
    for x in (X, -X, X[:1]):
        for result, wanted in zip(executable.run({"x": x}), program(x.copy()), strict=True):
            np.testing.assert_array_equal(result, wanted)


def test_a_reshape_that_the_sizes_make_a_view_or_a_copy():
    def program(x, reads_whole):
        x = x * 1
        flat = x[:, :2].reshape(-1)
        flat[0] = 5
        return x if reads_whole else flat

    assert primir.compile(program, "f32[n,3]", False).run({"x": X[0, :, :3]})[0][:2].tolist() == [5, 1]
    with pytest.raises(primir.TraceError, match="on the sizes"):
        primir.check(program, "f32[n,3]", True)


def test_a_write_to_a_broadcast_view():
    def program(x):
        x.broadcast_to((2, 3))[0, 0] = 5
        return x

    assert program(ops.zeros(3)).tolist() == [5, 0, 0]
    with pytest.raises(primir.TraceError, match="broadcast view"):
        primir.check(program, "f32[3]")


def test_numpy_shares_a_tensors_memory():
    array = np.ones(3, np.float32)
    x = Tensor.from_numpy(array)
    array[0], x[1] = 7, 8
    x[2:].asnumpy()[0] = 9
    assert x.tolist() == array.tolist() == [7, 8, 9]
    assert Tensor(array).asnumpy().base is not array


def test_assigning_a_row_keeps_the_memory():
    x = ops.zeros((4, 2))
    array = x.asnumpy()
    x[1], x[Tensor([2, 3])] = 1, 2
    assert array[:, 0].tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("compiled", [False, True])
def test_numpy_shares_a_parameters_memory(compiled):
    dense = nn.Dense(2, 2, "ones", "zeros")
    run = primir.jit(dense) if compiled else dense
    x = ops.ones((1, 2))
    assert run(x).tolist() == [[2, 2]]
    dense.weight.asnumpy()[0] = 0
    assert run(x).tolist() == [[0, 2]]
    row = dense.weight.asnumpy()[1]
    row[0] = 5
    assert run(x).tolist() == [[0, 6]]
    dense.weight.T[1] = 3
    assert run(x).tolist() == [[3, 8]]
    assert row.tolist() == [5, 3]


def test_an_update_reaches_a_parameters_array_and_new_data_does_not():
    weight = Parameter(ops.ones(2))
    array = weight.asnumpy()
    ops.assign_add(weight, ops.ones(2))
    primir.jit(lambda: ops.assign_add(weight, ops.ones(2)))()
    assert array.tolist() == [3, 3]
    weight.set_data(ops.zeros(2))
    assert (array.tolist(), weight.tolist()) == ([3, 3], [0, 0])


def test_a_compiled_function_sees_changes_to_a_constant():
    array = np.ones(2, np.float32)
    shared, own = Tensor.from_numpy(array), ops.ones(2)
    part = own[1:]
    function = primir.jit(lambda x: x + shared + part)
    assert function(ops.zeros(2)).tolist() == [2, 2]
    array[0] = 5
    assert function(ops.zeros(2)).tolist() == [6, 2]
    own[1] = 0
    assert function(ops.zeros(2)).tolist() == [5, 1]


def test_numpy_shares_a_constant_under_a_trace():
    def program(x):
        mask = ops.ones(2)
        first = x * mask
        mask.asnumpy()[0] = 0
        return first + x * mask

    assert primir.compile(program, "f32[2]").run({"x": np.ones(2, np.float32)})[0].tolist() == [1, 2]


def test_copies_and_pickles_of_a_view_stand_alone():
    x = Tensor(X)
    for other in (copy.deepcopy(x.T), pickle.loads(pickle.dumps(x.T))):
        other[...] = 0
    np.testing.assert_array_equal(x, X)
