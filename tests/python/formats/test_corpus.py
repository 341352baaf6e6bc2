"""Real architectures, against what ONNX Runtime observed."""

import json
import re

import onnx
import onnxruntime
import pytest

import primir
from benchmarks import corpus
from tests.python.formats.models import inferred_types
from tests.python.formats.scoring import inexact_values
from tests.python.requirements.conditions import suggested

LIMITS = json.loads(corpus.files()["limits.json"])


def limits():
    for name, sides in LIMITS.items():
        for side, bindings in sides.items():
            for i, binding in enumerate(bindings):
                yield pytest.param(name, binding, side == "accepts", id=f"{name}-{side}{i}")


def meets(report, binding):
    return all(corpus.evaluate(needed.condition, binding) for needed in report.requires)


def test_the_corpus_is_whole():
    assert len(corpus.model_names()) == 27


@pytest.mark.parametrize("name", corpus.model_names())
def test_every_value_is_exact(corpus_folder, name):
    path = corpus_folder / f"{name}.onnx"
    types = inferred_types(onnx.load(path, load_external_data=False))
    inexact = inexact_values(types, corpus.load_truth(path))
    if name == "faster_rcnn":
        del inexact["lost"]  # The number of boxes depends on the image.
    assert inexact == {}
    assert [dim for _, dims in types.values() for dim in dims or [] if len(str(dim)) > 80] == []


@pytest.mark.parametrize("name", corpus.model_names())
def test_sizes_that_ran_are_accepted(corpus_folder, name):
    path = corpus_folder / f"{name}.onnx"
    truth = corpus.load_truth(path)
    report = primir.check(path)
    assert report.diagnostics == ()
    assert len(report.requires) <= 6
    assert (report.coverage.inexact > 0, report.coverage.unknown) == (name == "faster_rcnn", 0)
    for i, binding in enumerate(truth.bindings):
        assert meets(report, binding)
        for output in primir.check(path, dims=binding).outputs:
            dtype, shapes = truth.values[output.name]
            assert output.dtype == dtype
            assert name == "faster_rcnn" or list(output.shape) == shapes[i]


@pytest.mark.parametrize(("name", "binding", "runs"), list(limits()))
def test_bound_sizes_meet_the_limits(corpus_folder, name, binding, runs):
    report = primir.check(corpus_folder / f"{name}.onnx", dims=binding, raise_on_error=False)
    assert report.ok == runs
    if not runs:
        assert LIMITS[name]["accepts"][0] in [binding | way for way in suggested(report)]


@pytest.mark.parametrize(("name", "binding", "runs"), list(limits()))
def test_requirements_state_the_limits(corpus_folder, name, binding, runs):
    assert meets(primir.check(corpus_folder / f"{name}.onnx"), binding) == runs


@pytest.mark.parametrize(
    ("name", "condition"),
    [
        ("bert_base", "seq <= 512"),
        ("inception_v3", "height >= 75"),
        ("wav2vec2", "samples >= 400"),
        ("gpt2_kv", "past + seq <= 1024"),
        ("whisper_dynamo", "target <= 448"),
    ],
)
def test_limits_are_printed_as_a_person_would_write_them(cli, corpus_folder, name, condition):
    result = cli("check", corpus_folder / f"{name}.onnx")
    assert result.returncode == 0
    assert f"\nrequires  {condition} " in result.stdout
    assert result.stdout.endswith(" nodes, every shape exact\n")


def test_the_backbone_of_faster_rcnn_is_exact_in_the_two_resized_sizes(corpus_folder):
    path = corpus_folder / "faster_rcnn.onnx"
    model, truth = onnx.load(path, load_external_data=False), corpus.load_truth(path)
    types = inferred_types(model)
    resized = next(node.output[0] for node in model.graph.node if node.op_type == "Resize")
    symbols = types[resized][1][2:]
    backbone = [name for node in model.graph.node if "/backbone/" in node.name for name in node.output]
    backbone = [name for name in backbone if name in truth.values]  # Constants were not observed.
    assert len(backbone) > 150
    assert all(re.fullmatch(r"unk\d+", symbol) for symbol in symbols)
    for i, observed in enumerate(truth.values[resized][1]):
        sizes = dict(zip(symbols, observed[2:], strict=True))
        for name in backbone:
            assert [corpus.evaluate(dim, sizes) for dim in types[name][1]] == truth.values[name][1][i], name


def test_too_long_a_sequence_fails_at_the_expand(cli, corpus_folder):
    path = corpus_folder / "bert_base.onnx"
    result = cli("check", path, "--dim", "seq=513", "--json")
    first = json.loads(result.stdout)["diagnostics"][0]
    ops = {node.name: node.op_type for node in onnx.load(path, load_external_data=False).graph.node}
    assert (result.returncode, first["severity"], ops[first["where"]]) == (1, "error", "Expand")
    assert "513" in first["message"] and "512" in first["message"]


def test_seeded_weights_and_inputs_reproduce_the_truth(corpus_folder, tmp_path):
    path = corpus_folder / "llama_dynamo_kv.onnx"
    truth = corpus.load_truth(path)
    session = onnxruntime.InferenceSession(corpus.materialize(path, tmp_path))
    results = session.run(None, corpus.make_inputs(truth, truth.bindings[0]))
    expected = [truth.values[output.name][1][0] for output in session.get_outputs()]
    assert [list(result.shape) for result in results] == expected
