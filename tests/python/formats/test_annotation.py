"""`infer_shapes` states types and changes nothing else."""

import copy

import numpy as np
import onnx
import pytest

import primir
from benchmarks import corpus
from primir.onnx import infer_shapes
from tests.python.formats.models import diagnostics, inferred_types, parse, run, stated_types
from tests.python.ops.models import make_model

# Field 1000 as a varint, 1001 as bytes, 1002 and 1003 as fixed words, and 1004 as a group that holds a varint.
UNKNOWN_FIELDS = bytes.fromhex("c03e07" "ca3e026869" "d53e01020304" "d93e0102030405060708" "e33e0801e43e")  # fmt: skip


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if field.is_repeated else [value]:
                yield from messages_in(child)


def documented_model():
    """A model whose types are all stated and right, with every kind of message documented and extended."""
    model = parse("""(float[n, 3] x, bool c) => (float[n, 3] y) <float[3] w = {1, 2, 3}, float[n, 3] sum> {
        sum = Add(x, w)
        y = If <then_branch = yes () => (float[n, 3] a) <float[n, 3] t> { t = Neg(sum)  a = Elu <alpha = 2.0> (t) },
                else_branch = no () => (float[n, 3] b) { b = Abs(x) }> (c)
    }""")
    onnx.helper.set_model_props(model, {"author": "someone"})
    for i, message in enumerate(list(messages_in(model))):
        for field in ("doc_string", "denotation"):
            if hasattr(message, field):
                setattr(message, field, f"{field} {i}")
        message.MergeFromString(UNKNOWN_FIELDS)
    return model


def test_a_model_with_the_right_types_comes_back_byte_for_byte():
    model = documented_model()
    assert infer_shapes(model).SerializeToString() == model.SerializeToString()


def test_stale_sizes_are_replaced_and_all_around_them_stays():
    expected, stale = documented_model(), documented_model()
    branch = stale.graph.node[1].attribute[0].g
    for value in (*stale.graph.value_info, *stale.graph.output, *branch.value_info, *branch.output):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    assert infer_shapes(stale).SerializeToString() == expected.SerializeToString()


def test_the_given_model_is_left_as_it_is():
    model = parse("(float[?, 3] x) => (y) { a = Relu(x)  y = Neg(a) }")
    before = copy.deepcopy(model)
    assert infer_shapes(model) != before
    assert model == before


def test_the_result_passes_the_checker_and_runs_the_same():
    model = documented_model()
    del model.graph.value_info[:]
    annotated = infer_shapes(model)
    onnx.checker.check_model(annotated, full_check=True)
    inputs = {"x": np.arange(6, dtype=np.float32).reshape(2, 3), "c": np.array(True)}
    np.testing.assert_array_equal(run(annotated, **inputs), run(model, **inputs))


@pytest.mark.parametrize("name", ["bert_dynamo", "bilstm_tagger", "faster_rcnn", "llama_dynamo_kv"])
def test_a_real_model_gains_only_types_and_gains_them_once(name):
    model = onnx.ModelProto.FromString(corpus.files()[f"{name}.onnx"])
    annotated = infer_shapes(model)
    assert infer_shapes(annotated) == annotated
    assert diagnostics(annotated) == []
    for version in (model, annotated):
        for graph in [message for message in messages_in(version) if isinstance(message, onnx.GraphProto)]:
            graph.ClearField("value_info")
            for output in graph.output:
                output.ClearField("type")
    assert annotated == model


def test_a_real_model_still_passes_the_checker(corpus_folder, tmp_path):
    path = corpus.materialize(corpus_folder / "llama_dynamo_kv.onnx", tmp_path)
    annotated = infer_shapes(onnx.load(path))
    onnx.checker.check_model(annotated, full_check=True)
    assert {name for node in annotated.graph.node for name in node.output} <= stated_types(annotated.graph).keys()


@pytest.mark.parametrize("pattern", ["{}", "{} + 1"])
def test_an_invented_name_differs_from_those_in_types_that_stay(pattern):
    model = parse("(float[n] x) => (found, float[1] other) { found = NonZero(x)  other = custom.Op(x) }")
    first_choice = inferred_types(model)["found"][1][1]
    model.graph.output[1].type.tensor_type.shape.dim[0].dim_param = pattern.format(first_choice)
    annotated = infer_shapes(model)
    assert stated_types(annotated.graph)["found"][1][1] != first_choice
    assert annotated.graph.output[1] == model.graph.output[1]
    assert infer_shapes(annotated) == annotated


def test_every_dtype_keeps_its_number():
    model = parse("(float[2] x) => (x) {}")
    for dtype in onnx.helper.get_all_tensor_dtypes():
        model.graph.input[0].type.tensor_type.elem_type = dtype
        assert infer_shapes(model).graph.output[0].type == model.graph.input[0].type


def test_without_strict_mode_the_sound_part_is_annotated():
    model = parse("(float[2] x, float[3] z) => (bad, good) { bad = Add(x, z)  good = Relu(z) }")
    types = stated_types(infer_shapes(model, strict_mode=False).graph)
    assert types["good"] == ("float32", [3]) and "bad" not in types


def test_only_a_model_proto_is_taken():
    with pytest.raises(primir.UsageError, match="ModelProto"):
        infer_shapes("model.onnx")


def test_bytes_are_taken_as_onnx_takes_them():
    data = make_model("float[2] a", "y = Neg(a)").SerializeToString()
    assert primir.onnx.infer_shapes(data).graph.output == onnx.shape_inference.infer_shapes(data).graph.output


def test_a_size_without_a_formula_keeps_its_name_unless_that_says_too_much():
    model = make_model(
        "float[n] x, float[n] z", "a = NonZero(x); b = Neg(a); c = NonZero(z); d = NonZero(x)", outputs=[]
    )
    for name, label in (("b", "count"), ("c", "count"), ("d", "n")):
        model.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [1, label]))
    annotated = primir.onnx.infer_shapes(model)
    values = [*annotated.graph.output, *annotated.graph.value_info]
    labels = {value.name: value.type.tensor_type.shape.dim[1].dim_param for value in values}
    assert labels == {"a": "count", "b": "count", "c": "unk1", "d": "unk2"}
    assert primir.onnx.infer_shapes(annotated) == annotated


def test_a_sparse_weight_keeps_its_type_and_may_have_narrow_indices():
    model = make_model("float[6] x", "y = Add(x, w)")
    values, places = (onnx.numpy_helper.from_array(*x) for x in ((np.float32([1, 2]), "w"), (np.int8([1, 4]),)))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [6]))
    model.graph.value_info.append(onnx.helper.make_sparse_tensor_value_info("w", onnx.TensorProto.FLOAT, [6]))
    assert primir.onnx.infer_shapes(model).graph.value_info == model.graph.value_info
    assert primir.compile(model).run({"x": np.ones(6, "f")})[0].tolist() == [1, 2, 1, 1, 3, 1]


def test_infer_shapes_path_writes_what_infer_shapes_gives(save, tmp_path):
    model = parse("(float[n,3] x) => (y) { t = Transpose(x) y = Relu(t) }")
    path = save(model)
    primir.onnx.infer_shapes_path(path, tmp_path / "out.onnx")
    assert onnx.load(path) == model
    primir.onnx.infer_shapes_path(str(path))
    assert onnx.load(path) == onnx.load(tmp_path / "out.onnx") == primir.onnx.infer_shapes(model)
    faulty = save(parse("(float[2] a, float[3] b) => (y) { y = Add(a, b) }"), "faulty.onnx")
    with pytest.raises(primir.ShapeError):
        primir.onnx.infer_shapes_path(faulty, tmp_path / "never.onnx")
    assert not (tmp_path / "never.onnx").exists()
