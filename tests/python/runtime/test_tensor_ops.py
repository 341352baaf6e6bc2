"""What the samples of the transforms, samplers and optimizers do not reach."""

import numpy as np
import onnx
import pytest
from onnx import helper

import primir
from primir._runtime import evaluate
from tests.python.onnx_export.exporting import checked_export
from tests.python.ops.models import make_model
from tests.python.ops.oracles import run_reference, runtime_session
from tests.python.runtime.compare import assert_same

TRAINING = "ai.onnx.preview.training"


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


@pytest.mark.parametrize("length", [400, 1024, 30011])
def test_long_transforms_keep_their_precision(length):
    x = normal(length, 2)
    (y,) = evaluate("onnx.DFT", [x], {})
    np.testing.assert_allclose(y @ [1, 1j], np.fft.fft(x @ [1, 1j]), atol=1e-10)


def test_a_signal_without_its_last_axis_is_real():
    model = make_model("float[b,n] x", 'y = STFT(x, 3, "", 8)', opset=17)
    feed = {"x": normal(2, 30).astype("f")}
    expected = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(feed["x"], 8, axis=1)[:, ::3])
    np.testing.assert_allclose(primir.compile(model).run(feed)[0] @ [1, 1j], expected, atol=1e-5)


def test_running_sums_of_exponentials_with_extreme_values():
    x = np.array([[-np.inf, -np.inf, 1000, 1000, np.inf, np.inf], [0, np.inf, np.nan, 1, np.inf, 2]])
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(evaluate("onnx.LogCumSumExp", [x], {"axis": 1})[0], np.logaddexp.accumulate(x, 1))


def test_nans_are_one_value_that_sorts_last():
    x = np.array([np.nan, 2, -0.0, np.nan, 0, -np.inf], np.float16)
    results = primir.compile(make_model("float16[n] x", "y, a, b, c = Unique(x)")).run({"x": x})
    assert_same(results, np.unique(x, return_index=True, return_inverse=True, return_counts=True))


def test_strings_are_distinct_by_their_text():
    x = np.array(["b", "", "ab", "b"], object)
    y, first = primir.compile(make_model("string[n] x", "y, first = Unique(x)")).run({"x": x})
    assert (y.tolist(), first.tolist()) == (["", "ab", "b"], [1, 2, 0])


def test_a_size_from_data_is_checked_by_the_rule_of_the_composite():
    executable = primir.compile(make_model("float[1,8,1] x, float[4] window, int64 n", "y = STFT(x, 2, window, n)"))
    with pytest.raises(ValueError, match="frame_length is 5, but window has 4 entries"):
        executable.run({"x": np.ones((1, 8, 1), "f"), "window": np.ones(4, "f"), "n": np.array(5)})


def test_a_singular_matrix_has_a_gradient():
    (gradient,) = evaluate("onnx.det_bp", [np.array([[1.0, 2], [2, 4]]), np.array(1.0)], {})
    np.testing.assert_allclose(gradient, [[4, -2], [-2, 1]])


def test_an_infinite_pixel_does_not_reach_the_padding():
    model = make_model("float[1,1,2,2] x, float[1,1,2,2] grid", "y = GridSample(x, grid)", opset=20)
    feed = {"x": np.full((1, 1, 2, 2), np.inf, "f"), "grid": np.array([[[[5, 5], [-1e6, 0]]]], "f")}
    assert_same(primir.compile(model).run(feed), runtime_session(model).run(None, feed))


@pytest.mark.parametrize(
    ("inputs", "node", "data", "message"),
    [
        ("float[1,1,2,2] x, float[1,5] d", "MaxRoiPool<pooled_shape=[1, 1]>(x, d)", [[1, 0, 0, 1, 1]], "in image 1"),
        ("float[1,1,2] x, int64[1,1,2] d", "MaxUnpool<kernel_shape=[2]>(x, d)", [[[0, 3]]], "3 is out of range"),
        ("float[2,3] x, int64[2] d", "NegativeLogLikelihoodLoss(x, d)", [0, 3], "3 is out of range"),
        ("float[2,1] x, int64[1] d", "ReverseSequence(x, d)", [3], "2 is out of range"),
        ("float[1] x, float d", "MelWeightMatrix(4, 16, 8000, 0.0, d)", 1e6, "the frequencies must rise"),
    ],
)
def test_data_that_points_outside_is_refused(inputs, node, data, message):
    executable = primir.compile(make_model(inputs, f"y = {node}"))
    x, d = executable.report.inputs
    with pytest.raises(ValueError, match=message):
        executable.run({"x": np.zeros(x.shape, x.dtype), "d": np.array(data, d.dtype)})


def optimizer(node, tensors, results):
    """A model that updates two weights, of the shapes `[n, 3]` and `[2]`."""
    inputs = [f"float[{'2' if i % 2 else 'n,3'}] t{i}" for i in range(tensors)]
    names = ", ".join(f"t{i}" for i in range(tensors))
    outputs = ", ".join(f"y{i}" for i in range(results))
    model = make_model(", ".join(["float r", "int64 t", *inputs]), f"{outputs} = {TRAINING}.{node}(r, t, {names})")
    model.opset_import.append(helper.make_opsetid(TRAINING, 1))
    return model


@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize(
    ("node", "states"),
    [
        ("Adagrad<decay_factor=0.1, epsilon=0.01, norm_coefficient=0.2>", 1),
        ("Adam<alpha=0.8, beta=0.7, epsilon=0.01, norm_coefficient=0.2, norm_coefficient_post=0.1>", 2),
        ('Momentum<alpha=0.8, beta=0.7, mode="standard", norm_coefficient=0.2>', 1),
        ('Momentum<alpha=0.8, beta=0.7, mode="nesterov", norm_coefficient=0.2>', 1),
    ],
)
def test_optimizers_agree_with_the_reference(node, states, step, tmp_path):
    model = optimizer(node, 2 * (states + 2), 2 * (states + 1))
    assert [output.shape for output in primir.check(model).outputs] == [("n", 3), (2,)] * (states + 1)
    random = np.random.default_rng(0)
    feed = {f"t{i}": random.uniform(0.1, 1, (2,) if i % 2 else (4, 3)).astype("f") for i in range(2 * (states + 2))}
    feed |= {"r": np.array(0.1, "f"), "t": np.array(step)}
    expected = [y.astype("f") for y in run_reference(model, feed)]
    assert_same(primir.compile(model).run(feed), expected)
    checked_export(model, path := tmp_path / "model.onnx")
    assert_same(runtime_session(onnx.load(path)).run(None, feed), expected)


@pytest.mark.parametrize(
    ("tensors", "results", "message"), [(5, 4, "each weight needs"), (6, 3, "must have 4 results")]
)
def test_an_optimizer_counts_its_tensors(tensors, results, message):
    with pytest.raises(primir.ShapeError, match=message):
        primir.check(optimizer("Adagrad", tensors, results))
