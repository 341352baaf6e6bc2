"""`primir bench`, and the inputs that it makes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

import primir
from primir._checking.files import load_onnx
from primir._checking.reports import report_of
from primir._driver.samples import accepted_feed
from tests.python.domains.sample import domain_model
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session

QUICK = ("--runs", "3", "--threads", "1")


def with_tables(model, **shapes):
    model.graph.initializer.extend(numpy_helper.from_array(np.ones(shape, "f"), name) for name, shape in shapes.items())
    return model


def feed_for(model):
    """It must be valid for ONNX Runtime too."""
    checked = load_onnx(model)
    feed = accepted_feed(checked, report_of(checked), primir.compile(model, threads=1).run)
    runtime_session(model).run(None, feed)
    return feed


@pytest.mark.parametrize(
    ("inputs", "body", "shape"),
    [
        ("float[n,3,h,w] x", "y = Relu(x)", (1, 3, 224, 224)),
        ("float[n,s] x", "y = Relu(x)", (1, 128)),
        ("float[n,s] x", "y = Reshape(x, [0, -1, 50])", (1, 100)),
        ("float[n,s] x", "y = Gather<axis=1>(x, 999)", (1, 1000)),
        ("float[2,n,8] x", "y = Relu(x)", (2, 1, 8)),
        ("string[n] x", "y = Cast<to=1>(x)", (1,)),
    ],
)
def test_sizes_are_the_usual_ones_or_the_nearest_that_are_valid(inputs, body, shape):
    assert feed_for(make_model(inputs, body))["x"].shape == shape


def test_indices_cover_their_table_and_masks_hide_nothing():
    body = "i = Cast<to=7>(ids); a = Gather(words, i); b = Gather(kinds, types); c = Gather<axis=1>(wide, ids)"
    model = make_model("int32[n,s] ids, int64[n,s] types, int64[n,s] mask", body)
    feed = feed_for(with_tables(model, words=(9, 4), kinds=(1, 4), wide=(2, 7)))
    assert [np.unique(array).tolist() for array in feed.values()] == [[*range(7)], [0], [1]]


def test_other_integers_are_tried_until_the_model_runs():
    model = make_model("float[1,4] x, int64[1,4] i, int64[1] mask", "y = GatherElements(x, i); z = Div(i, mask)")
    assert [array.max() for array in feed_for(model).values()][1:] == [0, 1]
    assert feed_for(make_model("float[6] x, int64[1] size", "y = Reshape<allowzero=1>(x, size)"))["size"].tolist() == [
        6
    ]


def test_a_map_is_empty():
    model = domain_model("map(string, float) x", 'y = ml.DictVectorizer<string_vocabulary=["a"]>(x)')
    checked = load_onnx(model)
    assert accepted_feed(checked, report_of(checked), primir.compile(model).run) == {"x": {}}


def test_json_has_both_runtimes_at_the_sizes_and_values_given(cli, save):
    model = make_model("float[n,s] x, int64[1] k", "v, i = TopK(x, k)")
    result = cli("bench", save(model), "--dim", "n=4", "--value", "k=3", "--json", *QUICK)
    found = json.loads(result.stdout)
    assert (result.returncode, result.stderr, found["same_results"], found["threads"]) == (0, "", True, 1)
    assert [(entry["name"], entry["dtype"], entry["shape"]) for entry in found["inputs"]] == [
        ("x", "float32", [4, 128])
    ]
    for figures in (found["primir"], found["onnxruntime"]):
        assert figures["runs"] == 3
        assert 0 < figures["min_ms"] <= figures["p50_ms"] <= figures["p90_ms"] <= figures["p99_ms"] <= figures["max_ms"]


def test_the_peak_holds_what_a_run_allocates(cli, save):
    model = make_model("float[1] x", "y = Expand(x, [2000000]); z = CumSum(y, 0); w = ReduceMax(z)")
    result = cli("bench", save(model), "--no-compare", "--json", *QUICK)
    found = json.loads(result.stdout)
    assert 8 <= found["primir"]["peak_mb"] < 60
    assert found["onnxruntime"] is None


def test_text_with_a_feed_and_results_that_differ(cli, save, tmp_path):
    np.savez(tmp_path / "feed.npz", x=np.full((9, 2), 3, "f"))
    result = cli(
        "bench", save(make_model("float[n,2] x", "y = RandomUniformLike(x)", 18)), "--feed", "feed.npz", *QUICK
    )
    assert result.stdout.startswith("input     x  float32[9, 2]  all 3\nthreads   1\n")
    assert re.search(r"primir +ONNX Runtime +ratio\nmedian ms( +[\d.]+){3}\n", result.stdout)
    assert "the results of the two runtimes differ" in result.stderr


def test_a_model_that_onnx_runtime_cannot_run_is_timed_alone(cli, save):
    result = cli("bench", save(make_model("double[n] x", "y = Tan(x)", 18)), *QUICK)
    assert result.returncode == 0
    assert "ONNX Runtime cannot run this" in result.stderr
    assert re.search(r"primir\nmedian ms +[\d.]+\n", result.stdout)


def test_a_python_model(cli):
    net = Path(__file__).parents[3] / "examples/lenet.py"
    found = json.loads(cli("bench", f"{net}:LeNet", "--input", "x=f32[n,1,32,32]", "--json", *QUICK).stdout)
    assert (found["inputs"][0]["shape"], found["primir"]["runs"], found["onnxruntime"]) == ([1, 1, 32, 32], 3, None)


@pytest.mark.parametrize(
    ("inputs", "body", "options", "status", "message"),
    [
        ("float[2] a, float[3] b", "y = Add(a, b)", (), 1, "failed"),
        ("float[] x", "y = Neg(x)", (), 2, "no sample of it can be made"),
        ("float[35] x, int64[2] s", "y = Reshape(x, s)", (), 1, "no valid inputs were found"),
        ("float[2] x", "y = Neg(x)", ("--threads", "0"), 2, "number of threads"),
        ("float[2] x", "y = Neg(x)", ("--seconds", "nan"), 2, "no number of seconds"),
    ],
)
def test_refusals(inputs, body, options, status, message, cli, save):
    result = cli("bench", save(make_model(inputs, body)), *options)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
