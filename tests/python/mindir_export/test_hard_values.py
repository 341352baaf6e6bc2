"""The values on which MindSpore's own kernels go wrong, against NumPy.

Each case runs in primir from MindSpore's half of the file, and in MindSpore if MINDSPORE_PYTHON names a Python with it.
"""

import contextlib
import os
from pathlib import Path

import numpy as np
import pytest

import primir
from benchmarks.mindspore_runner import MindSpore, MindSporeError
from tests.python.mindir_export.exporting import export, fields, remove_record
from tests.python.ops.models import make_model

NAN, INF = np.nan, np.inf
f16, f32, f64, i32, i64 = np.float16, np.float32, np.float64, np.int32, np.int64
X = f32([0, 1e-20, -1e-9, 1e-5, 5.5, -20, 50, 100, 3e38, INF, NAN])
ROWS = f32([[1, NAN, 3, 2], [-INF, 0.5, -INF, 1], [-INF] * 4, [2, 2, INF, 1]])
KEYS = i64([123456789 * 1000000007, -(2**53) - 3, 2**63 - 1, 7])
DIVIDENDS, DIVISORS = f32([1e30, -3e38, 300, 0, -7.5, 1]), f32([0.3, 1e-12, INF, 0, 2, -0.0])
TYPES = {"float32": "float", "float64": "double"}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# The body, its inputs x and z, its results in NumPy, and the primitive of MindSpore's that it must do without.
CASES = [
    ("y = Mish(x)", [X], lambda x: x * np.tanh(np.logaddexp(0, x)), "Mish"),
    ("y = Softplus(x)", [f64(X)], lambda x: np.logaddexp(0, x), "Softplus"),
    ("y = Elu(x)", [X], lambda x: np.where(x > 0, x, np.expm1(x)), "Expm1"),
    ("y = Log1p(x)", [X], np.log1p, "Log1p"),
    ("y = Relu(x)", [X], lambda x: np.maximum(x, 0), "ReLU"),
    ('y = Gelu<approximate="tanh">(x)', [f32([3e38, 50])], lambda x: x, "GeLU"),
    ("y = Tanh(x)", [X], np.tanh, None),
    ("y = Sign(x)", [X], np.sign, None),
    ("y = Max(x, z)", [X, X[::-1]], np.maximum, None),
    ("y = Min(x, 3.0)", [X], lambda x: np.minimum(x, 3), None),
    ("y = Div(x, z)", [f32([1, -1, NAN, 0, 3]), f32([-0.0, -0.0, 0, 0, 2])], np.divide, None),
    ("y = Div(x, 7)", [KEYS], lambda x: (x - np.fmod(x, 7)) // 7, "TruncateDiv"),
    ("y = Mod(x, 1009)", [KEYS], lambda x: x % 1009, "FloorMod"),
    ("y = Mod<fmod=1>(x, z)", [KEYS, i64([-7, 2, 1009, -2])], np.fmod, "Mod"),
    ("y = Mod<fmod=1>(x, z)", [DIVIDENDS, DIVISORS], np.fmod, "Mod"),
    (
        "y = Pow(x, z)",
        [i64([2**24 + 1, 3, -1, 2]), i64([2, 39, -3, -1])],
        lambda x, z: [x[0] ** 2, 3**39, -1, 0],
        "Pow",
    ),
    ("y = Pow(x, z)", [f32([-1, -1]), i64([2**24 + 1, 2**24])], np.power, None),
    ('y = BitShift<direction="RIGHT">(x, z)', [i32([-9, 9, 9]), i32([33, 32, 1])], lambda x, z: [-1, 0, 4], None),
    ("y = ReduceSum(x)", [KEYS[:2]], lambda x: x.sum(keepdims=True), None),
    ("y = ReduceMean(x)", [i32([2**30 + 1, 2**29 + 2])], lambda x: [(2**30 + 2**29 + 3) // 2], "ReduceMean"),
    ("y = ReduceMean(x)", [i64([-(2**60) - 1, -4])], lambda x: [-(2**59) - 2], "ReduceMean"),
    ("y = ReduceMax<keepdims=0>(x, [1])", [ROWS], lambda x: x.max(1), None),
    ("y = ArgMin<axis=1, keepdims=0>(x)", [ROWS], lambda x: x.argmin(1), None),
    ("v, y = TopK<largest=0>(x, [4])", [ROWS], lambda x: x.argsort(kind="stable"), None),
    ("y = Softmax(x)", [ROWS], softmax, "Softmax"),
    ("y = LogSoftmax(x)", [ROWS], lambda x: np.log(softmax(x)), "LogSoftmax"),
    (
        "y = MaxPool<kernel_shape=[1,2]>(x)",
        [ROWS[None, None, 1:]],
        lambda x: np.maximum(x[..., 1:], x[..., :3]),
        "MaxPool",
    ),
    ("y = LpPool<kernel_shape=[2]>(x)", [f16([[[300, 400]]])], lambda x: [[[500]]], None),
    ("y = LRN<size=1, alpha=1.0, beta=0.5>(x)", [f16([[[[300]]]])], lambda x: [[[[1]]]], None),
    ("y = LpPool<kernel_shape=[2], p=3>(x)", [f32([[[1e15, 0]]])], lambda x: x[..., :1], None),
    ("y = Expand(x, z)", [f64([[0.1], [1e300]]), i64([2, 3])], np.broadcast_to, "DynamicBroadcastTo"),
    ("y = Expand(x, z)", [np.uint8([[1], [7]]), i64([2, 3])], np.broadcast_to, "DynamicBroadcastTo"),
    ("y = Expand(x, z)", [f32([[1, 7]]), i64([0, 2])], np.broadcast_to, "DynamicBroadcastTo"),
    ("y = Pad(x, [-5, 3], 7.0)", [f32([1, 2, 3, 4])], lambda x: [7, 7], None),
    ("y = NonZero(x)", [f32([[0, 1e-20], [NAN, -0.0]])], lambda x: np.array(x.nonzero()), None),
    ('y = ScatterElements<reduction="max">(x, [0, 1], z)', [f32([NAN, 1]), f32([2, NAN])], np.maximum, None),
    (
        'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , , [3])',
        [f32([1, INF])],
        lambda x: [1, INF, INF],
        None,
    ),
]


@pytest.fixture(scope="module")
def mindspore():
    if "MINDSPORE_PYTHON" not in os.environ:
        pytest.skip("MINDSPORE_PYTHON is not set")
    with contextlib.closing(MindSpore(Path(os.environ["MINDSPORE_PYTHON"]))) as runner:
        yield runner


@pytest.fixture(params=["primir", "mindspore"])
def run_each(request):
    """Runs MindSpore's half of a file on each set of inputs."""

    def in_primir(path, feeds):
        remove_record(path)
        executable = primir.compile(path)
        names = [value.name for value in executable.report.inputs]
        return [executable.run(dict(zip(names, inputs, strict=True))) for inputs in feeds]

    return in_primir if request.param == "primir" else request.getfixturevalue("mindspore").run_each


def primitives(path):
    field_of_model, field_of_name = 12, 2
    return {
        dict(fields(value))[field_of_name].decode() for n, value in fields(path.read_bytes()) if n == field_of_model
    }


@pytest.mark.parametrize(("body", "inputs", "expected", "avoided"), CASES, ids=[case[0] for case in CASES])
def test_results(body, inputs, expected, avoided, run_each, tmp_path):
    declared = [
        f"{TYPES.get(x.dtype.name, x.dtype)}{list(x.shape)} {name}" for x, name in zip(inputs, "xz", strict=False)
    ]
    path = tmp_path / "model.mindir"
    assert export(make_model(", ".join(declared), body, 29, ["y"]), path) == []
    assert primitives(path)
    assert avoided not in primitives(path)
    ((result,),) = run_each(path, [inputs])
    with np.errstate(all="ignore"):
        wanted = np.array(expected(*(f64(x) if x.dtype.kind == "f" else x for x in inputs)), result.dtype)
    if result.dtype.kind == "f":
        np.testing.assert_allclose(result, wanted, rtol={2: 1e-3, 4: 1e-5, 8: 1e-13}[result.itemsize], strict=True)
    else:
        np.testing.assert_array_equal(result, wanted, strict=True)


@pytest.mark.parametrize(
    ("dtype", "body", "reason"),
    [
        ("double", "y = Mod<fmod=1>(x, x)", "no exact remainder"),
        ("double", "y, i = TopK(x, [1])", "sorts float64"),
        ("int64", "y = Shrink(x)", "round int64"),
    ],
)
def test_what_mindspore_would_round_is_left_for_it_to_refuse(dtype, body, reason, tmp_path):
    (warning,) = export(make_model(f"{dtype}[3] x", body), path := tmp_path / "model.mindir")
    assert reason in warning
    assert any(name.startswith("primir.") for name in primitives(path))


def test_non_zero_goes_on_after_it_has_found_nothing(mindspore, tmp_path):
    export(make_model("float[n,2] x", "y = NonZero(x)"), path := tmp_path / "model.mindir")
    results = mindspore.run_each(path, [[f32([[0, 0], [0, 0]])], [f32([[0, 1], [1, 1]])]])
    assert [y.tolist() for (y,) in results] == [[[], []], [[0, 1, 1], [1, 0, 1]]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Transpose(rows)", lambda x, keep: x[keep].T),
        ("part = Compress<axis=1>(rows, keep)\n y = Transpose(part)", lambda x, keep: x[keep][:, keep].T),
        ("y = ReduceMax<keepdims=0>(rows, [0])", lambda x, keep: x[keep].max(0, initial=-INF)),
        ("y = ReduceMin<keepdims=0>(rows, [0])", lambda x, keep: x[keep].min(0, initial=INF)),
        ("whole = Cast<to=6>(rows)\n y = ReduceMax(whole)", lambda x, keep: [[x[keep].max(initial=-(2**31))]]),
    ],
)
def test_results_at_and_after_an_empty_selection(body, expected, run_each, tmp_path):
    model = make_model("float[3,3] x, bool[3] keep", f"rows = Compress<axis=0>(x, keep)\n {body}", 23, ["y"])
    path = tmp_path / "model.mindir"
    assert export(model, path) == []
    masks = np.array([[1, 0, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], bool)
    feeds = [[np.arange(9, dtype=f32).reshape(3, 3) + 10 * i, keep] for i, keep in enumerate(masks)]
    for feed, (result,) in zip(feeds, run_each(path, feeds), strict=True):
        np.testing.assert_array_equal(result, np.array(expected(*feed), result.dtype), strict=True)


def raising(x, y):
    if x.sum() > 0:
        raise ValueError("too much")
    return x * 2


def asserting(x, y):
    assert x.shape[0] == 2 * y.shape[0]
    return x * 2


@pytest.mark.parametrize("function", [raising, asserting])
def test_mindspore_stops_where_the_model_does(function, mindspore, tmp_path):
    path = tmp_path / "model.mindir"
    assert export(function, path, "f32[n]", "f32[m]") == []
    assert mindspore.run(path, [f32([-1, -2]), f32([0])])[0].tolist() == [-2, -4]
    with pytest.raises(MindSporeError, match="should be in the range"):
        mindspore.run(path, [f32([1, 2]), f32([0, 0])])


@pytest.mark.parametrize("function", [raising, asserting])
def test_the_result_depends_on_the_check(function, tmp_path):
    export(function, path := tmp_path / "model.mindir", "f32[n]", "f32[m]")
    assert {"Gather", "Depend"} <= primitives(path)
