"""Running the operators that take or give maps."""

import numpy as np
import pytest

import primir
from tests.python.domains.sample import domain_model
from tests.python.ops.models import branches
from tests.python.ops.oracles import runtime_session


def run(inputs, body, **feed):
    return primir.compile(domain_model(inputs, body), threads=1).run(feed)


@pytest.mark.parametrize("cast", ["TO_FLOAT", "TO_INT64", "TO_STRING"])
@pytest.mark.parametrize("form", ["DENSE", "SPARSE"])
def test_cast_map(form, cast):
    model = domain_model("map(int64, float) x", f'y = ml.CastMap<cast_to="{cast}", map_form="{form}", max_map=6>(x)')
    feed = {"x": {4: -2.75, 1: 0.5}}
    (expected,) = runtime_session(model).run(None, feed)
    np.testing.assert_array_equal(primir.compile(model).run(feed)[0], expected, strict=True)


@pytest.mark.parametrize(
    ("key", "vocabulary", "given"),
    [
        ("string", 'string_vocabulary=["a","é","","a"]', {"": 1.5, "a": 2.0, "other": 3.0}),
        ("int64", "int64_vocabulary=[4,-5]", {-5: 0.5}),
    ],
)
def test_dict_vectorizer(key, vocabulary, given):
    model = domain_model(f"map({key}, float) x", f"y = ml.DictVectorizer<{vocabulary}>(x)")
    (expected,) = runtime_session(model).run(None, {"x": given})
    executable = primir.compile(model)
    np.testing.assert_array_equal(executable.run({"x": given})[0], expected, strict=True)
    assert not executable.run({"x": {}})[0].any()


@pytest.mark.parametrize(
    ("declared", "call", "given", "expected"),
    [
        ("int64, string", "CastMap", {4: "-2.5", 0: "17"}, [17, -2.5]),
        ("int64, string", 'CastMap<cast_to="TO_INT64", map_form="SPARSE", max_map=3>', {1: "17"}, [0, 17, 0]),
        ("int64, string", 'CastMap<cast_to="TO_STRING">', {4: "b", 0: "a"}, ["a", "b"]),
        ("string, int64", 'DictVectorizer<string_vocabulary=["a","b"]>', {"b": 2**62 + 1}, [0, 2**62 + 1]),
        ("int64, string", "DictVectorizer<int64_vocabulary=[4,5]>", {5: "five"}, ["", "five"]),
    ],
)
def test_maps_that_onnx_runtime_cannot_take_from_python(declared, call, given, expected):
    assert run(f"map({declared}) x", f"y = ml.{call}(x)", x=given)[0].tolist() == [expected]


def test_a_row_from_a_map_goes_on_to_other_operators():
    body = 'r = ml.DictVectorizer<string_vocabulary=["a","b"]>(x); y = Neg(r); c = ml.CastMap(z); w = Neg(c)'
    y, w = run("map(string, double) x, map(int64, float) z", body, x={"b": 0.1}, z={2: 1, -1: 3})
    assert (y.tolist(), w.tolist()) == ([[0, -0.1]], [[-3, -1]])


@pytest.mark.parametrize("labels", ["int64s=[7,-1,3]", 'strings=["é","b",""]'])
@pytest.mark.parametrize("shape", [(3,), (4, 3), (0, 3)])
def test_zip_map_gives_dicts_in_the_order_of_their_keys(shape, labels):
    model = domain_model(f"float{[*shape]} x", f"r = Neg(x); y = ml.ZipMap<classlabels_{labels}>(r)")
    feed = {"x": np.random.default_rng(0).random(shape, np.float32)}
    (expected,) = runtime_session(primir.onnx.infer_shapes(model)).run(None, feed)
    for debug in (False, True):
        (ours,) = primir.compile(model, debug=debug).run(feed)
        assert repr(ours) == repr(expected)


def test_maps_pass_through_identities_and_branches():
    choice = branches("r1 = ml.CastMap(x)", "c = ml.CastMap(x); r0 = Neg(c)")
    assert run("map(int64, float) x, bool b", f"y = If{choice}(b)", x={0: 2.0}, b=np.array(False))[0].tolist() == [[-2]]
    assert run("map(string, int64) x", "y = Identity(x)", x={"b": 1, "a": 2}) == [{"a": 2, "b": 1}]
    body = "m = ml.ZipMap<classlabels_int64s=[3]>(x); y = Identity(m)"
    assert run("float[n,1] x", body, x=np.ones((2, 1), "f")) == [[{3: 1.0}, {3: 1.0}]]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ([1.0], primir.UsageError, "is a map, so it must be a dict, not list"),
        ({"1": 1.0}, primir.DTypeError, r"must be map\(int64 to float32\), but it holds something other than a number"),
        ({1.5: 1.0}, primir.DTypeError, "cannot be interpreted as an integer"),
        ({2**63: 1.0}, primir.DTypeError, "too large"),
        ({1: None}, primir.DTypeError, "other than a number"),
        ({1: [1.0, 2.0]}, primir.DTypeError, "must be map"),
        ({3: 1.0}, primir.ShapeError, "the key 3 is out of range for max_map = 3"),
        ({-1: 1.0}, primir.ShapeError, "the key -1 is out of range"),
    ],
)
def test_bad_maps(given, error, message):
    with pytest.raises(error, match=message):
        run("map(int64, float) x", 'y = ml.CastMap<map_form="SPARSE", max_map=3>(x)', x=given)
