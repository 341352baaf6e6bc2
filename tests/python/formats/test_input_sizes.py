"""The sizes of inputs: named, unnamed, opaque, formulas, and what the caller gives."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import primir
from benchmarks.corpus import evaluate
from tests.python.formats.models import inferred_types, output_shapes, parse, stated_types


def concat(*sizes):
    """Joins one vector of each size. The inputs are called x0, x1, ..."""
    inputs = [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [size]) for i, size in enumerate(sizes)]
    node = helper.make_node("Concat", [value.name for value in inputs], ["y"], axis=0)
    graph = helper.make_graph([node], "main", inputs, [onnx.ValueInfoProto(name="y")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


@pytest.mark.parametrize("unnamed", [None, -1, "", "?", "-1"])
def test_unnamed_sizes_get_distinct_names_that_are_written_back(unnamed):
    types = inferred_types(concat(unnamed, unnamed))
    [first], [second], [total] = (types[name][1] for name in ("x0", "x1", "y"))
    assert evaluate(total, {first: 3, second: 40}) == 43


def test_an_invented_name_is_not_one_that_another_input_has():
    [first_choice] = inferred_types(concat(None))["x0"][1]
    types = inferred_types(concat(None, first_choice))
    assert evaluate(types["y"][1][0], {types["x0"][1][0]: 3, first_choice: 40}) == 43


@pytest.mark.parametrize("name", ["batch size", "batch-size", "2*n", "n/2", "lambda", "min", "größe", "a.b", "7"])
def test_an_opaque_name_is_one_size_and_keeps_its_spelling(name):
    assert inferred_types(concat(name))["y"][1] == [name]
    assert output_shapes(concat(name, name, 1), **{name: 4}) == [(9,)]


def test_opaque_names_that_look_alike_stay_apart():
    assert output_shapes(concat("a-b", "a b", "a_b"), **{"a-b": 1, "a b": 20, "a_b": 300}) == [(321,)]


def test_an_opaque_name_stays_apart_from_a_name_that_the_caller_binds():
    [(total,)] = output_shapes(concat("a-b", 1), "x1=f32[a_b]", a_b=300)
    assert isinstance(total, str)


def test_binding_the_identifier_of_an_opaque_name_rewrites_every_input(cli, save, tmp_path):
    assert cli("infer", save(concat("a-b", "a-b")), "--dim", "a_b=4", "-o", "out.onnx").returncode == 0
    types = stated_types(onnx.load(tmp_path / "out.onnx").graph)
    assert [types[name][1] for name in ("x0", "x1", "y")] == [[4], [4], [8]]


@pytest.mark.parametrize("formula", ["past + seq", "2*seq-past", "(past + 1)//2", "max(past, seq) % 4"])
def test_a_formula_of_other_inputs_is_read_as_one(formula):
    model = concat(formula, "past", "seq")
    binding = {"past": 5, "seq": 7}
    expected = eval(formula, {}, binding) + 12
    types = inferred_types(model)
    assert types["x0"][1] == [formula]
    assert evaluate(types["y"][1][0], binding) == expected
    assert output_shapes(model, **binding) == [(expected,)]


def test_a_formula_must_not_be_negative():
    model = concat("n", "n - 2")
    [needed] = primir.check(model).requires
    assert [bool(evaluate(needed.condition, {"n": n})) for n in (1, 2)] == [False, True]
    with pytest.raises(primir.ShapeError, match="input 'x1'"):
        primir.check(model, dims={"n": 1})


def test_types_replace_those_of_the_file_by_position_or_by_name():
    model = concat(1, 1)
    assert output_shapes(model, "f32[2]", "f32[30]") == [(32,)]
    assert output_shapes(model, "x1=f32[k + 1]", k=7) == [(9,)]
    assert primir.check(model, "i64[2, 5]", "int64[3,5]").outputs == (primir.Value("y", "int64", (5, 5)),)


def test_an_input_without_a_shape_is_unknown_until_it_is_given_one():
    model = parse("(float[] x) => (y) { y = Relu(x) }")
    assert output_shapes(model) == [None]
    assert output_shapes(model, "f32[n,3]") == [("n", 3)]


def test_a_type_of_unknown_rank_replaces_the_shape_in_the_file(cli, save, tmp_path):
    assert cli("infer", save(concat(3)), "--input", "x0=f32[...]", "-o", "out.onnx").returncode == 0
    assert stated_types(onnx.load(tmp_path / "out.onnx").graph)["x0"] == ("float32", None)


@pytest.mark.parametrize(
    ("specs", "dims", "cause"),
    [
        (["z=f32[1]"], {}, "'z'.*x0"),
        (["f32[1]", "f32[1]"], {}, "more types than inputs"),
        (["f32[1]", "x0=f32[1]"], {}, "two types"),
        (["f33[1]"], {}, "'f33'"),
        (["f32"], {}, "f32"),
        (["f32[1 +]"], {}, r"1 \+"),
        (["f32[-3]"], {}, "negative"),
        ([], {"m": 1}, "'m'.*: n"),
        ([], {"n": -1}, "-1"),
        ([], {"n": 2**63}, str(2**63)),
        ([], {"n": 1.5}, "1.5"),
    ],
)
def test_options_that_do_not_fit_the_model(specs, dims, cause):
    with pytest.raises(primir.UsageError, match=cause):
        primir.check(concat("n"), *specs, dims=dims)


@pytest.mark.parametrize("open_size", ["?", "-1", "None"])
def test_each_open_size_of_a_type_is_its_own(open_size):
    model = primir.compile(lambda x: x + 1, f"f32[{open_size},{open_size}]")
    assert model.run({"x": np.zeros((2, 5), np.float32)})[0].tolist() == [[1] * 5] * 2
