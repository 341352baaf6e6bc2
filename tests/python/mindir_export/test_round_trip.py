"""What primir reads from its own MindIR is what it wrote, and MindSpore's half of the file computes the same."""

import re

import pytest

import primir
from benchmarks import corpus
from primir._driver.loading import load
from tests.python.mindir_export.exporting import export, remove_record
from tests.python.mindir_export.programs import PROGRAMS
from tests.python.mindir_export.uses import USES
from tests.python.onnx_export import exporting as to_onnx
from tests.python.onnx_export.test_corpus import exact, run
from tests.python.ops.samples import SAMPLES
from tests.python.runtime.test_corpus import assert_close
from tests.python.runtime.test_samples import RUNNABLE

# The samples that MindSpore cannot run: all of an operator, or single ones.
LACKING_OPERATORS = {
    *("BitCast", "ConvInteger", "DFT", "DequantizePacked", "Det", "LinearAttention", "LogCumSumExp", "Loop"),
    *("MaxRoiPool", "MelWeightMatrix", "NonMaxSuppression", "Pack", "QLinearConv", "RoiAlign", "STFT", "Scan"),
    *("Unique", "Unpack"),
}
LACKING_SAMPLES = {
    "a dtype": "BitShift-23-1 BitShift-23-2 Cast-23-9 Cast-23-10 Cast-23-11 Cast-24-1 CastLike-23-2",
    "a mode": "Resize-23-10 Resize-23-17 Resize-23-18 Resize-23-19 ScatterND-29-1 MaxPool-23-9",
    "an activation": "RNN-23-5 GRU-23-5 LSTM-23-5",
    "a computed axis or kernel size": "ReduceSum-23-7 CumSum-23-3 CumProd-26-3 Conv-23-8 ConvTranspose-23-7",
}
# The gradient of a convolution's weight is a convolution with a kernel as large as the image.
WEIGHT_GRADIENT = r"training: nn\.Conv.* \| ms\.value_and_grad\(lambda a: ops\.sin\(net\(a\)\)\.sum\(\), 0, net\.tr"
LACKING_CALLS = r"zoo_names: (x\.unique\(|ops\.NMSWithMask)"


def is_beyond_mindspore(use):
    kind, _, name = use.id.partition(": ")
    if kind == "onnx":
        return name.partition("-")[0] in LACKING_OPERATORS or name in " ".join(LACKING_SAMPLES.values()).split()
    return use.id == "program: growing" or bool(re.match(f"{WEIGHT_GRADIENT}|{LACKING_CALLS}", use.id))


def assert_runs(path, runs):
    for inputs, assert_right in runs:
        executable = primir.compile(path, threads=1)  # Anew, since a run may assign to the weights.
        assert_right(executable.run({value.name: x for value, x in zip(executable.report.inputs, inputs, strict=True)}))


def assert_same_report(after, before):
    assert (after.inputs, exact(after.outputs), after.requires) == (
        before.inputs,
        exact(before.outputs),
        before.requires,
    )


@pytest.mark.parametrize("use", USES, ids=lambda use: use.id)
def test_both_halves_of_a_small_model(use, tmp_path):
    path, again = tmp_path / "model.mindir", tmp_path / "again.mindir"
    model = use.build()
    warnings = export(model, path, *use.specs)
    assert_same_report(primir.check(path), primir.check(model, *use.specs))
    assert export(path, again) == warnings
    assert again.read_bytes() == path.read_bytes()
    assert_runs(path, use.runs())
    assert bool(warnings) == is_beyond_mindspore(use)
    if not warnings:
        remove_record(path)
        assert_runs(path, use.runs())


@pytest.mark.parametrize("sample", [sample for sample in SAMPLES if sample not in RUNNABLE], ids=lambda s: s.id)
def test_a_model_without_results_to_compare(sample, tmp_path):
    """These are random, or have dtypes that primir only checks."""
    export(sample.model, path := tmp_path / "model.mindir")
    assert_same_report(primir.check(path), primir.check(sample.model))


def shown(model, *specs):
    """A size that depends on data has no lasting name."""
    return re.sub(r"unk\d+", "?", load(model, specs).checked.dump())


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_graph_is_shown_as_before(program, tmp_path):
    model = program.build()
    export(model, tmp_path / "model.mindir", *program.specs)
    assert shown(tmp_path / "model.mindir") == shown(model, *program.specs)


@pytest.mark.parametrize("name", corpus.model_names())
def test_a_corpus_model_goes_to_mindir_and_back(name, corpus_folder, tmp_path):
    truth = corpus.load_truth(corpus_folder / f"{name}.onnx")
    source = corpus.materialize(corpus_folder / f"{name}.onnx", tmp_path)
    try:
        warnings = export(source, middle := tmp_path / "middle.mindir", external_weights=True)
        assert not warnings or name == "faster_rcnn"
        before = primir.check(source)
        assert_same_report(primir.check(middle), before)

        after = primir.check(back := to_onnx.export(middle, tmp_path / "back.onnx", external_weights=True))
        assert (after.inputs, exact(after.outputs)) == (before.inputs, exact(before.outputs))
        assert to_onnx.conditions(after) == to_onnx.conditions(before)
        feeds = [corpus.make_inputs(truth, truth.bindings[0])]
        assert_close(run(back, feeds)[0], run(source, feeds)[0])
    finally:
        for weights in tmp_path.glob("*.weights"):
            weights.unlink()
