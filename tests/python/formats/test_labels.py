"""Habits of exporters: labels that the graph does not enforce, slices to the end, and pools that do not fit."""

import numpy as np
import pytest

import primir
from tests.python.formats.models import diagnostics, output_shapes, parse, run


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def decoder(label):
    model = parse("""(float[batch,seq] x, float[batch,past] cache, float[batch,total] mask) => (y) {
        keys = Concat<axis=1>(cache, x)
        y = Add(keys, mask) }""")
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = label
    return model


def step(seq, past, total, mask_rows=2):
    return {"x": numbers(2, seq), "cache": numbers(2, past), "mask": numbers(mask_rows, total)}


def test_a_run_takes_whatever_the_graph_does():
    model = decoder("past + 1")
    executable = primir.compile(model)
    for inputs in (
        step(4, 0, 4),
        step(1, 4, 5),
        step(3, 5, 8),
        step(3, 5, 8, mask_rows=1),
        step(2, 2, 1),
        step(1, 1, 2),
    ):
        np.testing.assert_array_equal(executable.run(inputs)[0], run(model, **inputs)[0], strict=True)
        with pytest.raises(primir.ShapeError, match="Add 'y' requires"):
            executable.run(step(4, 3, 9))


def test_an_export_does_not_turn_a_label_into_a_requirement(tmp_path):
    model, inputs = decoder("past + 1"), step(3, 5, 8)
    primir.export(model, file_name=tmp_path / "out.onnx")
    np.testing.assert_array_equal(primir.compile(tmp_path / "out.onnx").run(inputs)[0], run(model, **inputs)[0])


def test_sizes_are_computed_from_the_tensors_and_not_from_their_labels():
    model = parse("(float[n] a, float[n] b) => (y) { both = Concat<axis=0>(a, b) y = Shape(both) }")
    executable = primir.compile(model)
    assert [executable.run({"a": numbers(2), "b": numbers(n)})[0].item() for n in (2, 5, 2)] == [4, 7, 4]


def test_numbers_and_the_callers_types_are_no_hints():
    model = parse("(float[n,2] a, float[n,2] b) => (y) { y = Concat<axis=0>(a, b) }")
    with pytest.raises(primir.ShapeError, match=r"'b' must be float32\[n, 2\]"):
        primir.compile(model, "f32[n,2]", "f32[n,2]").run({"a": numbers(1, 2), "b": numbers(3, 2)})
    with pytest.raises(primir.ShapeError, match="'b' must be"):
        primir.compile(model).run({"a": numbers(1, 2), "b": numbers(3, 4)})


def test_the_labels_of_a_traced_model_are_facts(tmp_path):
    def model(a, b):
        return a + b if a.shape[0] == b.shape[0] else a

    primir.export(model, "f32[n]", "f32[n]", file_name=tmp_path / "traced.onnx")
    with pytest.raises(primir.ShapeError, match="'b' must be"):
        primir.compile(tmp_path / "traced.onnx").run({"a": numbers(3), "b": numbers(1)})


def test_a_check_says_when_a_label_is_narrower_than_the_graph():
    (warning,) = primir.check(decoder("past + 1")).diagnostics
    assert warning.where == "mask" and "past + 1" in warning.message and "narrower" in warning.message
    assert diagnostics(decoder("past + seq")) == diagnostics(decoder("total")) == []


@pytest.mark.parametrize("values", [None, {"cached": True}])
def test_a_check_says_when_a_shared_name_is_narrower_than_a_branch(values):
    graph = """(float[b,seq] x, float[b,{mask}] mask, float[b,past] cache, bool cached) => (y) {{
        y = If(cached) <then_branch = later () => (p) {{ k = Concat<axis=1>(cache, x)  p = Concat<axis=0>(k, mask) }},
                        else_branch = first () => (q) {{ q = Concat<axis=0>(x, mask) }}> }}"""
    (warning,) = primir.check(parse(graph.format(mask="seq")), values=values).diagnostics
    assert warning.where == "mask" and "label seq of axis 1 is narrower" in warning.message
    assert not primir.check(parse(graph.format(mask="total")), values=values).diagnostics
    assert not primir.check(parse(graph.format(mask="seq")), values={"cached": False}).diagnostics


def test_a_shared_name_is_not_blamed_for_a_least_size():
    model = parse("""(float[n] mask, float[1,1,n] x) => (y, z) <float[1,1,5] w = {1, 2, 3, 4, 5}> {
        y = Conv(x, w)  z = Neg(mask) }""")
    assert diagnostics(model) == []


@pytest.mark.parametrize(("end", "limit"), [(2**31 - 1, 2**31 - 1), (10**9, 10**9), (10**12, 2**31 - 1)])
def test_a_slice_to_a_far_end_keeps_the_size_as_an_assumption(end, limit):
    model = parse(f"(float[n,8] x) => (y) <int64[2] a = {{0, 0}}, int64[2] b = {{{end}, 4}}> {{ y = Slice(x, a, b) }}")
    report = primir.check(model)
    assert report.outputs[0].shape == ("n", 4)
    assert [assumed.condition for assumed in report.assumes] == [f"n <= {limit}"]


def test_a_backward_slice_to_a_far_end_keeps_the_size():
    constants = "int64[1] a = {-1}, int64[1] b = {-2147483648}, int64[1] axes = {0}"
    assert output_shapes(parse(f"(float[n] x) => (y) <{constants}> {{ y = Slice(x, a, b, axes, a) }}")) == [("n",)]


def test_an_axis_beyond_the_far_end_is_still_cut():
    model = parse("(float[n,m] x) => (y) <int64[1] a = {0}, int64[1] b = {1000000000}> { y = Slice(x, a, b) }")
    assert primir.compile(model).run({"x": np.zeros((10**9 + 5, 0), np.float32)})[0].shape == (10**9, 0)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_a_pool_wider_than_its_input_is_never_a_silent_nan(op):
    model = parse(f"""(float[1,1,H,4] x) => (y) {{
        pooled = {op}<kernel_shape=[2,2], strides=[2,2]>(x)
        y = GlobalAveragePool(pooled) }}""")
    assert np.isfinite(run(model, x=numbers(1, 1, 1, 4))[0])
    assert diagnostics(model, H=1) == [("warning", "pooled")]
    assert diagnostics(model, H=2) == diagnostics(model) == []
    executable = primir.compile(model)
    with pytest.raises(primir.ShapeError, match="'pooled': on axis 2 the window is wider"):
        executable.run({"x": numbers(1, 1, 1, 4)})
    x = numbers(1, 1, 3, 4)
    np.testing.assert_allclose(executable.run({"x": x})[0], run(model, x=x)[0], rtol=1e-6)


@pytest.mark.parametrize("size", [4, 5])
def test_a_pool_that_onnx_runtime_rounds_up_draws_a_warning(size):
    attributes = 'kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1'
    model = parse(f"(float[1,1,{size}] x) => (y) {{ y = MaxPool<{attributes}>(x) }}")
    departs = output_shapes(model) != [run(model, x=numbers(1, 1, size))[0].shape]
    assert diagnostics(model) == [("warning", "y")] * departs
