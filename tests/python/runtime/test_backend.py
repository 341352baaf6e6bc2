"""ONNX's node tests, run through its backend interface."""

import numpy as np
import onnx.backend.base
import pytest
from onnx import helper

import primir
from primir.onnx import backend
from tests.python.ops.models import make_model
from tests.python.ops.node_tests import all_cases, as_array, tensors_in

KNOWN_FAILURES = {
    "the expected mask is that of NumPy's random generator": [
        f"test_training_dropout{variant}" for variant in ("", "_mask", "_default", "_default_mask")
    ],
    "the expected draws are those of NumPy's random generator": [
        f"test_bernoulli{variant}{form}" for variant in ("", "_double", "_seed") for form in ("", "_expanded")
    ],
    "the expected zeros hold the rounding errors of a float32 transform": [
        "test_dft_inverse",
        "test_dft_inverse_opset19",
    ],
    "LogSoftmax is spelt out as log(sum(exp)), which rounds the expected digits away": [
        f"test_logsoftmax_small_log_probability_float{bits}_axis_{axis}_expanded{version}"
        for bits in (32, 64)
        for axis in (0, 1, -1)
        for version in ("", "_ver18")
    ],
    "ONNX's reference divides by other counts than ONNX Runtime, with which primir agrees": [
        "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    ],
}


# By operator or domain.
NOT_RUN = {
    "ImageDecoder": "primir links no image codecs",
    "ai.onnx.preview": "it has no rules",
}


def is_run(case):
    return not any({node.op_type, node.domain} & NOT_RUN.keys() for node in case.model.graph.node)


def passes(case):
    try:
        prepared = backend.prepare(case.model)
    except primir.Error:
        return False
    for inputs, outputs in case.data_sets:
        results = prepared.run(list(map(as_array, inputs)))
        for ours, theirs in zip(tensors_in(results), tensors_in(outputs), strict=True):
            # bfloat16 has fewer digits than the default tolerance asks for, so ONNX's own runner allows this.
            rtol = max(case.rtol, 2**-6) if theirs.dtype.name == "bfloat16" else case.rtol
            if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
                return False
            if theirs.dtype.kind in "biuO" and not np.array_equal(ours, theirs):
                return False
            if theirs.dtype.kind != "O" and not np.allclose(
                ours.astype(float), theirs.astype(float), rtol, case.atol, equal_nan=True
            ):
                return False
    return True


def test_node_tests_pass_but_for_the_known_failures():
    cases = all_cases()
    failures = {case.name for case in cases if not passes(case)}
    print(f"{len(cases) - len(failures)} of {len(cases)} node tests pass")
    known = {name for names in KNOWN_FAILURES.values() for name in names}
    assert failures == known | {case.name for case in cases if not is_run(case)}
    assert len(failures) <= 0.05 * len(cases)


def test_inputs_come_as_a_list_a_dict_or_one_array_and_outputs_by_position_or_name():
    prepared = backend.prepare(make_model("float[n] x", "y = Neg(x); z = Abs(x)"))
    x = np.array([-1, 2], np.float32)
    for inputs in ([x], {"x": x}, x):
        outputs = prepared.run(inputs)
        assert (outputs[0].tolist(), outputs["z"].tolist(), outputs.y.tolist()) == ([1, -2], [1, 2], [1, -2])
    with pytest.raises(primir.UsageError, match=r"takes the inputs \['x'\], but gets 2"):
        prepared.run([x, x])


def test_one_node_runs_alone():
    node = helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert backend.run_node(node, [np.array([1, 5]), np.array(3)])[0].tolist() == [1, 3]


def test_only_the_cpu_and_known_operators_are_supported():
    model = make_model("float[n] x", "y = Neg(x)")
    assert backend.is_compatible(model)
    assert not backend.is_compatible(model, "CUDA")
    assert not backend.is_compatible(make_model("float[n] x", "y = test.Mystery(x)"))
    assert all(hasattr(backend, name) for name in vars(onnx.backend.base.Backend) if not name.startswith("_"))


def test_run_node_reads_a_dict_by_its_names():
    node = helper.make_node("Sub", ["a", "b"], ["y"])
    assert backend.run_node(node, {"b": np.float32([1]), "a": np.float32([5])})[0].tolist() == [4]
    with pytest.raises(primir.UsageError, match="takes the inputs"):
        backend.run_node(node, {"a": np.float32([1]), "c": np.float32([5])})
