"""The ways in which a file can hold a tensor. A Reshape shows which values were read."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import primir
from tests.python.formats.models import diagnostics, output_shapes, parse

TARGET = np.array([2, 3, 4], np.int64)


def reshape_to(target=None, inputs="", ir_version=8):
    nodes = "shape = Cast <to = 7> (target)  y = Reshape(x, shape)"
    model = parse(f"(float[24] x{inputs}) => (y) {{ {nodes} }}", ir_version=ir_version)
    if target is not None:
        model.graph.initializer.append(target)
    return model


def is_unknown(shapes):
    [shape] = shapes
    return len(shape) == 3 and all(isinstance(size, str) for size in shape)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_raw_and_typed_fields(dtype, raw):
    values = np.array([2, 3, 4] if dtype.startswith("u") else [2, -1, 4], dtype)
    number = helper.np_dtype_to_tensor_dtype(values.dtype)
    target = helper.make_tensor("target", number, [3], values.tobytes() if raw else values, raw=raw)
    assert output_shapes(reshape_to(target)) == [(2, 3, 4)]


@pytest.mark.parametrize(
    ("dtype", "data"),
    [
        (TensorProto.INT64, {"int64_data": [2, 12]}),
        (TensorProto.INT64, {"int32_data": [2, 3, 4]}),
        (TensorProto.INT32, {"float_data": [2, 3, 4]}),
        (TensorProto.FLOAT, {"int32_data": [2, 3, 4]}),
    ],
)
def test_values_that_do_not_match_the_type_are_refused(dtype, data):
    target = TensorProto(name="target", data_type=dtype, dims=[3], **data)
    with pytest.raises(onnx.checker.ValidationError):
        onnx.checker.check_tensor(target)
    assert diagnostics(reshape_to(target)) == [("error", "target")]


@pytest.mark.parametrize(
    ("attribute", "dtype", "shape"),
    [
        ("value_int = 1", "int64", ()),
        ("value_ints = [1, 2]", "int64", (2,)),
        ("value_float = 1.0", "float32", ()),
        ("value_floats = [1.0, 2.0]", "float32", (2,)),
        ('value_string = "a"', "string", ()),
        ('value_strings = ["a", "b"]', "string", (2,)),
        ("value = bool[1, 2] {0, 1}", "bool", (1, 2)),
    ],
)
def test_every_form_of_a_constant(attribute, dtype, shape):
    report = primir.check(parse(f"() => (y) {{ y = Constant <{attribute}> () }}"))
    assert report.outputs == (primir.Value("y", dtype, shape),)


def sparse(values, indices, dims):
    tensor = onnx.SparseTensorProto(values=numpy_helper.from_array(np.array(values, np.int64), "target"), dims=dims)
    if indices is not None:
        tensor.indices.CopyFrom(numpy_helper.from_array(np.array(indices, np.int64)))
    return tensor


@pytest.mark.parametrize("as_constant", [False, True])
@pytest.mark.parametrize(
    ("tensor", "expected"),
    [(sparse([2, 4], [0, 2], [3]), (2, 0, 4)), (sparse([5], [[1]], [2]), (0, 5)), (sparse([], None, [2]), (0, 0))],
    ids=["flat", "coordinates", "all zero"],
)
def test_sparse_tensors(tensor, expected, as_constant):
    onnx.checker.check_sparse_tensor(tensor)
    model = parse("() => (y) { y = ConstantOfShape(target) }")
    if as_constant:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["target"], sparse_value=tensor))
    else:
        model.graph.sparse_initializer.append(tensor)
    assert output_shapes(model) == [expected]


@pytest.mark.parametrize("indices", [[0, 3], [-1, 1], [0], None])
def test_sparse_indices_that_do_not_fit(indices):
    model = reshape_to()
    model.graph.sparse_initializer.append(sparse([2, 4], indices, [3]))
    assert diagnostics(model) == [("error", "target")]


def external(**entries):
    target = TensorProto(name="target", data_type=TensorProto.INT64, dims=[3], data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        target.external_data.add(key=key, value=str(value))
    return reshape_to(target)


def test_a_small_external_tensor_is_read_from_beside_the_model(save):
    save(bytes(5) + TARGET.tobytes() + bytes(3), "data")
    path = save(external(location="data", offset=5, length=24))
    assert output_shapes(path) == [(2, 3, 4)]
    assert diagnostics(path) == []


@pytest.mark.parametrize(
    "entries",
    [{"location": "absent"}, {"offset": 1}, {"offset": 2**64 - 1}, {"offset": "-8"}, {"length": 8}, {"location": ""}],
)
def test_external_data_that_cannot_be_read_is_unknown_and_the_report_says_why(save, entries):
    save(TARGET.tobytes(), "data")
    path = save(external(**{"location": "data"} | entries))
    assert is_unknown(output_shapes(path))
    assert diagnostics(path) == [("warning", "target")]


@pytest.mark.parametrize("location", ["../data", "sub/../../data", "{folder}/data"])
def test_external_data_outside_the_folder_is_not_read(save, tmp_path, location):
    save(TARGET.tobytes(), "data")
    (tmp_path / "model" / "sub").mkdir(parents=True)
    assert is_unknown(output_shapes(save(external(location=location.format(folder=tmp_path)), "model/model.onnx")))


def test_a_model_without_a_path_reads_no_files(save, tmp_path, monkeypatch):
    save(TARGET.tobytes(), "data")
    monkeypatch.chdir(tmp_path)
    assert is_unknown(output_shapes(external(location="data")))


def test_an_initializer_that_is_an_input_is_only_a_default():
    model = reshape_to(numpy_helper.from_array(TARGET, "target"), ", int64[3] target")
    report = primir.check(model)
    assert [value.name for value in report.inputs] == ["x"]
    assert is_unknown(output_shapes(model))
    [warning] = report.diagnostics
    assert warning.where == "target" and "input" in warning.message


def test_before_ir_version_4_every_initializer_is_an_input_and_a_constant():
    model = reshape_to(numpy_helper.from_array(TARGET, "target"), ", int64[3] target", ir_version=3)
    assert output_shapes(model) == [(2, 3, 4)]


def test_a_default_whose_values_do_not_matter_is_no_warning():
    model = parse("(int64[2] w, int64[n, 2] x) => (y) <int64[2] w = {1, 2}> { y = Add(x, w) }")
    assert diagnostics(model) == []
    assert output_shapes(model, "i64[5,2]") == [(5, 2)]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("float[k]", []),
        ("float[3]", [("warning", "w")]),
        ("float[1, 2]", [("warning", "w")]),
        ("int32[2]", [("error", "w")]),
    ],
)
def test_a_default_must_fit_its_input(declared, expected):
    model = parse(f"({declared} w) => (y) <float[2] w = {{1, 2}}> {{ y = Neg(w) }}")
    assert diagnostics(model) == expected
    assert diagnostics(model, "w=i8[5]") == []
