"""The operators of ai.onnx.ml that take or give maps."""

import numpy as np
import pytest

import primir
from tests.python.domains.sample import domain_model
from tests.python.ops.formulas import agrees
from tests.python.ops.oracles import runtime_session


@pytest.mark.parametrize(
    ("declared", "call", "given", "exact"),
    [
        ("int64, float", "CastMap", {1: 0.5, 4: 2.0}, False),
        ("int64, float", 'CastMap<cast_to="TO_STRING", map_form="SPARSE", max_map=5>', {1: 0.5}, True),
        ("int64, float", 'CastMap<cast_to="TO_INT64">', {1: 3.0}, False),
        ("string, float", 'DictVectorizer<string_vocabulary=["a","b","c"]>', {"b": 0.5}, True),
        ("int64, float", "DictVectorizer<int64_vocabulary=[4,5]>", {5: 0.5}, True),
    ],
)
def test_a_map_becomes_a_row(declared, call, given, exact):
    model = domain_model(f"map({declared}) x", f"y = ml.{call}(x)")
    report = primir.check(model)
    (real,) = runtime_session(model).run(None, {"x": given})
    assert not report.diagnostics
    assert (report.coverage.exact, report.coverage.inexact) == (exact, not exact)
    assert agrees(report.outputs[0], real, {})


@pytest.mark.parametrize(("labels", "key"), [("int64s=[1,2]", "int64"), ('strings=["a","b"]', "string")])
def test_zip_map_gives_a_map_for_each_example(labels, key):
    model = domain_model("float[n,c] x", f"y = ml.ZipMap<classlabels_{labels}>(x)")
    report = primir.check(model)
    assert report.outputs[0].type == f"sequence(n of map({key} to float32))"
    assert [requirement.condition for requirement in report.requires] == ["c == 2"]
    assert len(runtime_session(primir.onnx.infer_shapes(model)).run(None, {"x": np.ones((3, 2), np.float32)})[0]) == 3


@pytest.mark.parametrize(
    ("inputs", "call", "message"),
    [
        ("float[n] x", "CastMap", "x must be a map from int64 to"),
        ("map(string, float) x", "CastMap", "x must be a map from int64 to"),
        ("map(string, float) x", "DictVectorizer<int64_vocabulary=[1]>", "the keys of x must be int64"),
        ("map(string, float) x", "DictVectorizer", "no attribute lists the vocabulary"),
        ("float[n,1] x", 'ZipMap<classlabels_int64s=[1], classlabels_strings=["a"]>', "only one attribute may list"),
        ("float[n] x", "LabelEncoder<keys_int64s=[1], values_floats=[1.0]>", "x must be int64, like"),
        ("float[n] x", "LabelEncoder<keys_floats=[1.0], values_int64s=[1,2]>", "must be equally long"),
        ("double[n] x", "LabelEncoder<keys_floats=[1.0], values_int64s=[1]>", "in this version of the op"),
        ("float[n] x", "Binarizer<limit=1.0>", "no attribute called 'limit' at opset 3"),
    ],
)
def test_faults(inputs, call, message):
    with pytest.raises(primir.ModelError, match=message):
        primir.check(domain_model(inputs, f"y = ml.{call}(x)"))
