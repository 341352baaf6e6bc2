"""Files that real MindSpore wrote. record.py makes those in files/, with the results that MindSpore computes."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import primir

FILES = Path(__file__).parent / "files"
SAMPLES = Path(__file__).parents[4] / "shared/mindir"
SAMPLE_NAMES = ["add_1.1.0", "relu_1.5.0rc1", "lstm_1.6.1", "tbnet_1.10.0", "fada_1.10.1", "lenet_2.0.0a0"]
SAMPLE_NAMES += ["lenet_2.0.0", "tbnet_2.2.12"]


def write(folder, model):
    (folder / "changed.mindir").write_bytes(model.SerializeToString())
    return folder / "changed.mindir"


@pytest.mark.parametrize("name", sorted(path.stem for path in FILES.glob("*.npz")))
def test_results_are_mindspores(name):
    executable = primir.compile(FILES / ("external_graph.mindir" if name == "external" else f"{name}.mindir"))
    report, arrays = executable.report, np.load(FILES / f"{name}.npz")
    assert not report.diagnostics
    for run in sorted({key.partition(".")[0] for key in arrays}):
        outputs = executable.run({value.name: arrays[f"{run}.input.{i}"] for i, value in enumerate(report.inputs)})
        assert len(outputs) == sum(key.startswith(f"{run}.output") for key in arrays)
        for i, output in enumerate(outputs):
            np.testing.assert_allclose(output, arrays[f"{run}.output.{i}"], rtol=1e-4, atol=1e-5, strict=True)


def test_a_loop_that_ends_by_what_it_draws_is_refused():
    with pytest.raises(primir.ShapeError, match="draws random numbers before it decides to end"):
        primir.compile(FILES / "rejection.mindir")


def test_dynamic_sizes_keep_their_formulas():
    report = primir.check(FILES / "sizes.mindir", "f32[n,2,h,w]")
    assert report.outputs[1].shape == ("n + 1", "(w + 1)//2")
    assert primir.check(FILES / "sizes.mindir", "f32[n,2,h,w]", dims={"n": 2, "w": 8}).outputs[1].shape == (3, 4)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files of ../shared/mindir are not there")
@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_inference_agrees_with_every_recorded_type(name, decode, tmp_path):
    path = SAMPLES / f"{name}.mindir"
    executable = primir.compile(path)
    report = executable.report
    assert not report.diagnostics
    assert report.coverage.unknown == report.coverage.inexact == 0
    outputs = executable.run({value.name: np.ones(value.shape, value.dtype) for value in report.inputs})
    assert [output.shape for output in outputs] == [value.shape for value in report.outputs]

    # Silence proves agreement only if each recorded type is looked at, so each is falsified in turn.
    def tensors(attribute):
        return [*attribute.tensors, *(tensor for item in attribute.values for tensor in tensors(item))]

    model, falsified = decode(path), 0
    for node in model.graph.node:
        recorded = [a for a in node.attribute if a.name == b"shape" or a.ref_attr_name.startswith(b"shape:")]
        for tensor in tensors(recorded[0]) if recorded and node.op_type != b"Constant" else ():
            tensor.dims.append(7)
            [warning] = primir.check(write(tmp_path, model)).diagnostics
            assert warning.where == (node.domain or node.output[0]).decode()
            assert "is recorded as" in warning.message
            tensor.dims.pop()
            falsified += 1
    assert falsified > 0


def test_an_unknown_op_is_a_warning(decode, tmp_path):
    model = decode(FILES / "division.mindir")
    next(op for op in model.primitives if op.op_type == b"RealDiv").op_type = b"Frobnicate"
    report = primir.check(write(tmp_path, model))
    assert report.diagnostics[0].message.startswith("Frobnicate 'Default/")
    assert [value.shape for value in report.outputs[:2]] == [None, (4,)]


def test_a_fault_names_mindspores_op_and_scope():
    with pytest.raises(primir.ShapeError, match="Conv2D 'Default/conv-Conv2d/"):
        primir.check(FILES / "sizes.mindir", "f32[1,3,8,8]")


def test_a_dangling_reference(decode, tmp_path):
    model = decode(FILES / "division.mindir")
    model.graph.node[0].input[0] = b"nowhere"
    with pytest.raises(ValueError, match="'nowhere', which is not defined"):
        primir.check(write(tmp_path, model))


def test_recursion_that_is_no_loop(decode, tmp_path):
    model = decode(FILES / "loop_over_batch.mindir")
    names = {b"REF::" + graph.name for graph in model.functions}
    body = next(graph for graph in model.functions if graph.node and graph.node[-1].op_type in names)
    body.node.add(op_type=b"Neg", input=[body.output[0].name], output=[b"negated"])
    body.output[0].name = b"negated"
    with pytest.raises(ValueError, match="recursion that is no loop"):
        primir.check(write(tmp_path, model))


def test_a_truncated_file(tmp_path):
    whole = (FILES / "loop.mindir").read_bytes()
    for length in (len(whole) // 10, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut.mindir").write_bytes(whole[:length])
        with pytest.raises(primir.FileError, match=r"truncated|damaged"):
            primir.check(tmp_path / "cut.mindir")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ((FILES / "encrypted.mindir").read_bytes(), "it is encrypted"),
        (onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [])).SerializeToString(), "it is an ONNX model"),
        (b"\x0a\x16\x0a\x01w\x12\x11\x08\x01\x12\x07Float32\x1a\x04\0\0\0\0", "it is a checkpoint"),
        (b"", "it is empty"),
    ],
    ids=["encrypted", "onnx", "checkpoint", "empty"],
)
def test_another_kind_of_file(contents, cause, tmp_path):
    (tmp_path / "other.mindir").write_bytes(contents)
    with pytest.raises(primir.FileError, match=cause):
        primir.check(tmp_path / "other.mindir")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: setattr(model, "mind_ir_version", 4), "version 4 of the format"),
        (lambda model: model.graph.parameter[0].dims.append(2), r"which takes \d+ bytes, but it has"),
        (lambda model: setattr(model.graph.parameter[0].external_data, "location", b"../data"), "outside the model's"),
        (lambda model: setattr(model.graph.parameter[0].external_data, "offset", 2**40), "is too short"),
    ],
    ids=["newer", "length", "path", "offset"],
)
def test_a_bad_version_or_weight(change, cause, decode, tmp_path):
    model = decode(FILES / "external_graph.mindir")
    shutil.copytree(FILES / "external_variables", tmp_path / "external_variables")
    change(model)
    with pytest.raises(primir.FileError, match=cause):
        primir.compile(write(tmp_path, model))


def test_checking_needs_no_weights(tmp_path):
    assert primir.check(shutil.copy(FILES / "external_graph.mindir", tmp_path)).outputs[0].shape == (2, 5)
