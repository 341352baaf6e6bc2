"""An export keeps the digits of float64, strings, the model's checks, and the constants that other tools must read."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import primir
from primir import ops
from tests.python.mindir_export.programs import VOCABULARY, WORDS
from tests.python.onnx_export.exporting import checked_export, export
from tests.python.ops.models import make_model
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

SIZES = np.array([0, 1e-200, 1e-9, 0.1, 1 - 1e-12, 1, 1 + 1e-12, 2.5, 30, 710, 2**24 + 1, 1e200, np.inf])
X = np.concatenate([SIZES, -SIZES, [np.nan]])
FUNCTIONS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Celu<alpha=2.0>": lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2)),
    "Cosh": np.cosh,
    "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "HardSigmoid<alpha=0.25>": lambda x: np.clip(x / 4 + 0.5, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "LeakyRelu<alpha=0.5>": lambda x: np.where(x > 0, x, x / 2),
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "Selu<alpha=2.0, gamma=3.0>": lambda x: 3 * np.where(x > 0, x, 2 * np.expm1(x)),
    "Shrink<bias=0.25>": lambda x: np.where(abs(x) > 0.5, x - np.sign(x) / 4, 0),
    "Sinh": np.sinh,
    "Softplus": lambda x: np.logaddexp(0, x),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Tan": np.tan,
    "ThresholdedRelu": lambda x: np.where(x > 1, x, 0),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_of_float64_keep_their_digits_in_onnx_runtime(function, path):
    written = checked_export(make_model("double[n] x", f"y = {function}(x)", 29), path)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[function](X)
    np.testing.assert_allclose(runtime_session(written).run(None, {"x": X})[0], expected, rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Conv(x, float64:[[[-1.0, 1.0]]])", [1, 2]),
        ("y = AveragePool<kernel_shape=[2]>(x)", [1.7e9 + 0.5, 1.7e9 + 2]),
        ("y = Resize(x, , [1.0, 1.0, 1.0])", [1.7e9, 1.7e9 + 1, 1.7e9 + 3]),
        ("y = Hardmax(x)", [0, 0, 1]),
        ("y = LayerNormalization<epsilon=0.0>(x, float64:[1.0, 1.0, 1.0])", np.array([-4, -1, 5]) / np.sqrt(14)),
    ],
)
def test_layers_of_float64_are_not_narrowed(body, expected, path):
    written = checked_export(make_model("double[1,1,3] x", body), path)
    (y,) = primir.compile(written).run({"x": 1.7e9 + np.array([[[0.0, 1.0, 3.0]]])})
    np.testing.assert_allclose(y.ravel(), expected, rtol=0, atol=1e-6)


def test_a_cubic_resize_of_int16_does_not_wrap_around(path):
    written = checked_export(make_model("int16[1,4] x", 'y = Resize<mode="cubic">(x, , [1.0, 2.0])'), path)
    (y,) = primir.compile(written).run({"x": np.int16([[-32768, -32768, 32767, 32767]])})
    assert y[0, [1, 2, 5, 6]].tolist() == [-32768, -32768, 32767, 32767]


@pytest.mark.parametrize("external_weights", [False, True])
def test_strings_are_written(external_weights, path):
    written = checked_export(VOCABULARY.build(), path, opset=19, external_weights=external_weights)
    assert {t.name: list(t.string_data) for t in written.graph.initializer}["words"] == [w.encode() for w in WORDS]
    results = runtime_session(written).run(None, {"x": np.array([["cat"], ["žluťoučký"]], object)})
    assert [y.argmax(1).tolist() for y in results[:1]] + [results[1].tolist()] == [[0, 2], [[True], [False]]]


def test_lists_of_sizes_stay_inside_the_model(path):
    weight = np.ones(256, "f")
    export(lambda x: ops.chunk(x * primir.Tensor(weight), 128)[3], path, "f32[256]", external_weights=True)
    written = onnx.load(path, load_external_data=False)
    inside = [t for t in written.graph.initializer if t.data_location != TensorProto.EXTERNAL]
    assert [numpy_helper.to_array(t).tolist() for t in inside] == [[2] * 128]
    assert len(written.graph.initializer) == 2
    onnx.shape_inference.infer_shapes(written, strict_mode=True, data_prop=True)


def raising(x):
    if x.sum() > 0:
        raise ValueError("too much")
    return x * 2


def asserting_in_a_branch(x):
    if x.sum() > 0:
        assert x.shape[0] > 2
        return x
    return x * 2


def asserting_in_a_loop(x):
    while x.abs().sum() < 4:
        assert x.sum() < 0
        x = x * 2
    return x


@pytest.mark.parametrize("function", [raising, asserting_in_a_branch, asserting_in_a_loop])
def test_a_check_that_depends_on_data_still_ends_the_run(function, path):
    written = checked_export(function, path, "x=f32[n]")
    session, executable = runtime_session(written), primir.compile(written)
    good, bad = {"x": np.float32([-1, -2])}, {"x": np.float32([1, 2])}
    assert session.run(None, good)[0].tolist() == executable.run(good)[0].tolist() == [-2, -4]
    with pytest.raises(RUNTIME_ERRORS, match="out of data bounds"):
        session.run(None, bad)
    with pytest.raises(primir.Error, match="Gather"):
        executable.run(bad)
