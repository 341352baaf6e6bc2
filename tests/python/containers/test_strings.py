"""Tensors of strings: inference and kernels against ONNX Runtime, or against the specification where it departs."""

import gc

import numpy as np
import pytest
from onnx import TensorProto, helper

import primir
from tests.python.ops.formulas import agrees
from tests.python.ops.models import branches, make_model
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same

WORDS = np.array([["The", "a b  c ", "Élan"], ["the", "x,,y", "a"], ["b", "a", "ÜBER z"]], object)
ROW = "r = Reshape(w, [-1])"
POOL = 'ngram_counts=[0, 2], ngram_indexes=[0, 1, 2, 3], pool_strings=["a", "b", "b", "a", "the", "a"]'
TFIDF = f"min_gram_length=1, max_gram_length=2, max_skip_count=1, {POOL}, weights=[0.5, 2.0, 3.0, 4.0]"


def run(inputs, body, **feed):
    return [y.tolist() for y in primir.compile(make_model(inputs, body)).run(feed)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t = Gather<axis=1>(w, [0]); y = StringConcat(w, t)", "string[n, 3]"),
        ('c = Constant<value_string="a">(); y = Equal(w, c)', "bool[n, 3]"),
        ('c = Constant<value_strings=["p", "", "r"]>(); d = StringConcat(c, c); y = Concat<axis=0>(d, c)', "string[6]"),
        ('c = Constant<value=string[1] {"a"}>(); e = Equal(w, c); j = StringConcat(w, w); y = Where(e, j, w)', None),
        ("t = Transpose(w); y = Tile(t, [2, 1])", "string[6, n]"),
        ("t = Slice(w, [2], [0], [1], [-1]); y = Expand(t, [2, 1, 1])", "string[2, n, 2]"),
        ("s = SplitToSequence<axis=1>(w); y = ConcatFromSequence<axis=0>(s)", "string[3*n, 1]"),
        ("y, k = StringSplit(w)", "string[n, 3, unk0]"),
        ('y, k = StringSplit<delimiter=",">(w)', "string[n, 3, unk0]"),
        ("y, k = StringSplit<maxsplit=1>(w)", "string[n, 3, unk0]"),
        ('y = RegexFullMatch<pattern="(?i)the|\\\\pL{4}">(w)', "bool[n, 3]"),
        (f'{ROW}; y = StringNormalizer<case_change_action="UPPER", locale="C.UTF-8">(r)', "string[max(3*n, 1)]"),
        (f'{ROW}; y = StringNormalizer<stopwords=["THE", "élan"], locale="C.UTF-8">(r)', "string[unk0]"),
        (f'{ROW}; y = StringNormalizer<stopwords=["the"], is_case_sensitive=1, locale="C.UTF-8">(r)', "string[unk0]"),
        *((f'y = TfIdfVectorizer<mode="{mode}", {TFIDF}>(w)', "float32[n, 4]") for mode in ("TF", "IDF", "TFIDF")),
        (f'{ROW}; y = TfIdfVectorizer<mode="TF", {TFIDF}>(r)', "float32[4]"),
        (
            f"z = Size(w); long = Greater(z, 3); y = If{branches('r1 = StringConcat(w, w)', 'r0 = Identity(w)')}(long)",
            "string[n, 3]",
        ),
    ],
    ids=range(19),
)
@pytest.mark.parametrize("debug", [False, True], ids=["folded", "debug"])
def test_types_and_results_are_those_of_onnx_runtime(body, expected, debug):
    model = make_model("string[n,3] w", body)
    executable = primir.compile(model, debug=debug)
    assert expected in (None, executable.report.outputs[0].type)
    for n in (3, 1):
        real = runtime_session(model).run(None, {"w": WORDS[:n]})
        assert all(agrees(value, array, {"n": n}) for value, array in zip(executable.report.outputs, real, strict=True))
        assert_same(executable.run({"w": WORDS[:n]}), real)


def test_strings_come_in_any_of_numpys_forms_and_outlive_the_executable():
    for given in (["ab", ""], np.array(["ab", ""]), np.array([b"ab", b""]), np.array([b"ab", ""], object)):
        (result,) = primir.compile(make_model("string[n] w", "y = StringConcat(w, w)")).run({"w": given})
        gc.collect()
        assert result.tolist() == ["abab", ""]
    (raw,) = run("string[n] w", "y = Identity(w)", w=np.array([b"\xff\0a"], object))
    assert raw[0].encode(errors="surrogateescape") == b"\xff\0a"
    assert run("string[n] w", "y = Pad(w, [1, 0])", w=np.array([], object)) == [[""]]


def test_casts_read_and_write_plain_numbers():
    texts = ["3.14", "1E8", "-inf", "+INF", "+7"]
    assert run("string[n] w", "y = Cast<to=11>(w)", w=texts) == [[3.14, 1e8, -np.inf, np.inf, 7]]
    assert run("string[n] w", "y = Cast<to=7>(w)", w=["9007199254740993", "100.5"]) == [[9007199254740993, 100]]
    assert run("string[n] w", "t = Cast<to=17>(w); y = Cast<to=8>(t)", w=["1.5", "1e9"]) == [["1.5", "448"]]
    x = np.array([0.1, np.nan, -np.inf], np.float32)
    assert run("float[n] x", "y = Cast<to=8>(x)", x=x) == [["0.1", "NaN", "-INF"]]
    assert run("int8[n] x", "y = Cast<to=8>(x)", x=np.array([65, -1], np.int8)) == [["65", "-1"]]


def test_a_weight_belongs_to_its_ngram_and_not_to_its_column():
    attributes = "min_gram_length=1, max_gram_length=1, max_skip_count=0, ngram_counts=[0], pool_int64s=[7, 8]"
    body = f'y = TfIdfVectorizer<mode="TFIDF", {attributes}, ngram_indexes=[2, 0], weights=[0.5, 3.0]>(x)'
    assert run("int64[n] x", body, x=np.array([7, 7, 8])) == [[3, 0, 1]]


@pytest.mark.parametrize(
    ("body", "words", "message"),
    [
        ("y = Cast<to=1>(w)", ["1x"], "the string '1x' is no number"),
        ('y = RegexFullMatch<pattern="(a">(w)', ["a"], "the pattern is not valid"),
        ('y = StringNormalizer<case_change_action="LOWER">(w)', [b"a\xc3"], "not valid UTF-8"),
        ('y = StringNormalizer<case_change_action="LOWER", locale="tr_TR">(w)', ["I"], "rules of its own"),
        ("y = Identity(w)", np.array(["a", 1], object), "has the dtype object"),
        ("y = Identity(w)", [1.5], r"must be string\[n\], but is float64"),
        ("t = Reshape(w, [2, -1]); y = StringNormalizer(t)", ["a", "b"], "must have one row, but has 2"),
        (f'y = TfIdfVectorizer<mode="TF", {TFIDF}>([1])', ["a"], "the pool holds strings, but x is int64"),
        (f'y = TfIdfVectorizer<mode="TF", {TFIDF.replace("[0, 2]", "[0, 9]")}>(w)', ["a"], "does not fit a pool of 6"),
        (f'y = TfIdfVectorizer<mode="TF", {TFIDF.replace("2, 3]", "-2, 3]")}>(w)', ["a"], "the negative entry -2"),
        (f'y = TfIdfVectorizer<mode="TF", {TFIDF.replace(", 4.0", "")}>(w)', ["a"], "3 weights for 4 n-grams"),
    ],
    ids=range(11),
)
def test_faults(body, words, message):
    with pytest.raises(primir.Error, match=message):
        run("string[n] w", body, w=words)


def test_a_constant_with_too_few_strings_is_checked_but_not_run():
    model = make_model("string[n] w", "y = StringConcat(w, c)")
    model.graph.initializer.append(helper.make_tensor("c", TensorProto.STRING, [1], [b"a"]))
    model.graph.initializer[0].dims[0] = 2
    assert primir.check(model).ok
    with pytest.raises(primir.ShapeError, match=r"1 string"):
        primir.compile(model)


def test_an_image_is_checked_but_not_decoded():
    model = make_model("uint8[n] file", 'y = ImageDecoder<pixel_format="Grayscale">(file)')
    assert primir.check(model).outputs[0].type == "uint8[unk0, unk1, 1]"
    with pytest.raises(primir.DTypeError, match="no image codecs"):
        primir.compile(model)
