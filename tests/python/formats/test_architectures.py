"""What both of PyTorch's exporters make of architectures outside the corpus, against what ONNX Runtime observed."""

import onnx
import pytest

import primir
from benchmarks import corpus
from tests.python.formats.models import inferred_types
from tests.python.formats.scoring import inexact_values

NAMES = corpus.model_names("architectures")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return corpus.unpack(tmp_path_factory.mktemp("architectures"), "architectures")


def test_twenty_come_from_both_exporters():
    assert sum(name.replace("_script", "_dynamo") in NAMES for name in NAMES if name.endswith("_script")) >= 20


@pytest.mark.parametrize("name", NAMES)
def test_every_value_is_exact_and_the_sizes_that_ran_are_accepted(folder, name):
    path = folder / f"{name}.onnx"
    truth = corpus.load_truth(path)
    assert truth.bindings and truth.values
    assert inexact_values(inferred_types(onnx.load(path, load_external_data=False)), truth) == {}
    report = primir.check(path)
    assert report.diagnostics == ()
    for binding in truth.bindings:
        assert all(corpus.evaluate(needed.condition, binding) for needed in report.requires)
        assert primir.check(path, dims=binding).ok
