"""ONNX Runtime's operators whose sizes depend on data, or that take graphs or strings."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import primir
from tests.python.domains.sample import domain_model
from tests.python.ops.formulas import admits, sizes_of
from tests.python.ops.oracles import runtime_session

RNG = np.random.default_rng(0)
WORDS = np.array([["a bc", "", "déf ghij k"], ["abcd", "abcde", "x y"]], object)
VOCABULARY = 7


def assert_types_fit(model, feed, **binding):
    """Gives the real outputs."""
    report = primir.check(model)
    assert not report.diagnostics
    assert admits(report, binding)
    outputs = runtime_session(model).run(None, feed)
    for value, array in zip(report.outputs, outputs, strict=True):
        assert value.dtype == {"object": "string"}.get(array.dtype.name, array.dtype.name)
        assert all(size in (None, real) for size, real in zip(sizes_of(value, binding), array.shape, strict=True))
    return outputs


@pytest.mark.parametrize(
    ("inputs", "body", "feed"),
    [
        ("float[6] x", "y, places, counts = ms.Unique(x)", {"x": np.float32([2, 1, 1, 3, 2, 1])}),
        ("float[5,9] x", "y = ms.DynamicTimeWarping(x)", {"x": RNG.uniform(-1, 1, (5, 9)).astype("f4")}),
        ("float[1,8,6] x", "y = ms.DynamicTimeWarping(x)", {"x": RNG.integers(0, 2, (1, 8, 6)).astype("f4")}),
        ("float[1,1] x", "y = ms.DynamicTimeWarping(x)", {"x": np.float32([[1]])}),
        ("float[1] x", "y = ms.Range([0.25], x)", {"x": np.float32([3.3])}),
        ("float[1] x", "y = ms.Range([0.0], [2.0], x)", {"x": np.float32([0.3])}),
        ("int32[1] x", "y = ms.Range(int32:[0], x)", {"x": np.int32([3])}),
        ("int32 axis", "y = ms.ExpandDims([[1,2,3]], axis)", {"axis": np.array(2, "i4")}),
        ("int64[1,4] pads", "y = ms.Pad([[1.0,2.0]], pads)", {"pads": np.int64([[1, -1, 0, 2]])}),
        (
            "int64[2] pads",
            "y = ms.ConvTransposeWithDynamicPads([[[1.0,2.0,3.0]]], [[[1.0,5.0]]], pads)",
            {"pads": np.int64([1, 0])},
        ),
        (
            "int32[2] size",
            "y = ms.CropAndResize([[[[1.0,2.0],[3.0,5.0]]]], [[0.0,0.0,1.0,1.0]], int32:[0], size)",
            {"size": np.int32([3, 2])},
        ),
        ("string[2,3] x", "y = ms.MurmurHash3<seed=3>(x)", {"x": WORDS}),
        ("float16[2,2] x", "y = ms.Inverse(x)", {"x": np.float16([[0, 2], [4, 1]])}),
    ],
)
def test_values_are_those_of_onnx_runtime(inputs, body, feed):
    model = domain_model(inputs, body)
    for ours, theirs in zip(primir.compile(model, threads=1).run(feed), assert_types_fit(model, feed), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


@pytest.mark.parametrize("position", [-1, 4])
def test_a_position_outside_the_tables_is_an_error(position):
    model = domain_model(
        "float[1,1,2] x, int64[1,1] place, float[4,1] cos", "y = ms.RotaryEmbedding(x, place, cos, cos)"
    )
    feed = {"x": np.ones((1, 1, 2), "f4"), "place": np.int64([[position]]), "cos": np.ones((4, 1), "f4")}
    with pytest.raises(primir.ModelError, match=r"RotaryEmbedding.*out of range"):
        primir.compile(model, threads=1).run(feed)


@pytest.mark.parametrize(("shape", "words"), [("n,c", WORDS), ("c", WORDS[0]), ("2,0", WORDS[:, :0])])
def test_tokens_lie_along_one_more_axis(shape, words):
    body = 'y = ms.Tokenizer<mark=1, mincharnum=1, pad_value="#", separators=[" "]>(x)'
    assert_types_fit(domain_model(f"string[{shape}] x", body), {"x": words}, n=2, c=3)


def decoder():
    """A GPT of one layer, whose logits come from a table that lies in the outer graph."""
    return onnx.parser.parse_graph(f"""decoder (
        int32[b,s] input_ids, int32[b,s] position_ids, int32[b,t] attention_mask, float[2,b,1,p,2] past_0
    ) => (float[b,s,{VOCABULARY}] logits, float[2,b,1,t,2] present_0) {{
        logits = Gather(table, input_ids)
        first = Constant<value_ints=[2]>()
        one = Constant<value_ints=[1]>()
        batch = Shape<end=1>(input_ids)
        length = Shape<start=1>(attention_mask)
        shape = Concat<axis=0>(first, batch, one, length, first)
        present_0 = ConstantOfShape(shape)
    }}""")


def search(call, outputs="y", inputs="int32[b,s] ids"):
    model = domain_model(inputs, f"{outputs} = ms.{call}")
    model.graph.node[0].attribute.extend(
        helper.make_attribute(*pair) for pair in {"decoder": decoder(), "eos_token_id": 0, "pad_token_id": 0}.items()
    )
    logits = np.random.default_rng(0).uniform(0, 1, VOCABULARY**2)
    model.graph.initializer.append(helper.make_tensor("table", TensorProto.FLOAT, [VOCABULARY] * 2, logits))
    return model


@pytest.mark.parametrize(
    ("call", "outputs", "types"),
    [
        ("GreedySearch(ids, int32:[6], int32:[1], [1.0])", "y", ["int32[b, 6]"]),
        ("Sampling<top_p=0.9, min_tokens_to_keep=1>(ids, int32:[6], int32:[1], [1.0])", "y", ["int32[b, 6]"]),
        (
            f"BeamSearch<vocab_size={VOCABULARY}>(ids, int32:[6], int32:[1], int32:[3], int32:[2], [1.0], [1.0])",
            "y, best, scores",
            ["int32[b, 2, 6]", "float32[b, 2]", f"float32[6 - s, b, 3, {VOCABULARY}]"],
        ),
    ],
)
def test_a_search_gives_sequences_of_its_greatest_length(call, outputs, types):
    model, feed = search(call, outputs), {"ids": np.int32([[1, 2], [3, 4], [5, 6], [1, 1]])}
    assert_types_fit(model, feed, b=4, s=2)
    report = primir.check(model)
    assert [value.type for value in report.outputs] == types
    assert [admits(report, {"b": 1, "s": s}) for s in (5, 6)] == [True, False]
    with pytest.raises(Exception, match="max_length"):
        runtime_session(model).run(None, {"ids": np.ones((1, 6), "i4")})
    with pytest.raises(primir.ModelError, match="can check this operator, but not compute it"):
        primir.compile(model).run(feed)


def test_simplifying_keeps_what_the_graphs_of_a_search_use():
    model, feed = search("GreedySearch(ids, int32:[6], int32:[1], [1.0])"), {"ids": np.int32([[1, 2]])}
    simpler = primir.onnx.simplify(model)
    np.testing.assert_array_equal(runtime_session(simpler).run(None, feed), runtime_session(model).run(None, feed))


def test_whisper_searches_from_features():
    """The shapes are those of the schema's text."""
    call = 'WhisperBeamSearch(features, longest, "", int32:[3], int32:[2], [1.0])'
    report = primir.check(search(call, "y, best, scores, cross, silence", "float[b,80,f] features, int32[1] longest"))
    assert [sizes_of(value, {"b": 5, "f": 9}) for value in report.outputs] == [
        (5, 2, None),
        (5, 2),
        (None, 5, 3, None),
        (5, 2, None, None, None),
        (5,),
    ]
