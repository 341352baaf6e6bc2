"""Corners of ONNX Runtime's operators, where it alone says what is right."""

import itertools

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import primir
from tests.python.formats.models import output_shapes, run


def model_of(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1]> main {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    return model


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def assert_agrees(model, dims=None, **inputs):
    """Both refuse it, or both give the same shapes."""
    try:
        expected = [result.shape for result in run(model, **inputs)]
    except (Fail, InvalidArgument):
        assert not primir.check(model, dims=dims, raise_on_error=False).ok
    else:
        assert output_shapes(model, **dims or {}) == expected


@pytest.mark.parametrize("bias", [(5,), (1, 5), (1, 1, 5)])
def test_the_bias_of_a_quantised_product_may_start_with_ones(bias):
    graph = "(float[2,3,4] x) => (y) { y = com.microsoft.DynamicQuantizeMatMul(x, w, scale, zero, bias) }"
    model = model_of(graph, w=ones(4, 5, dtype="u1"), scale=np.float32(1), zero=np.uint8(0), bias=ones(*bias))
    assert output_shapes(model) == [run(model, x=ones(2, 3, 4))[0].shape]


@pytest.mark.parametrize(("op", "operands"), [("QLinearAveragePool", "x, s, z, s, z"), ("NhwcMaxPool", "x")])
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_pools_round_up_without_padding_too(op, operands, ceil_mode):
    attributes = f'kernel_shape=[2,2], strides=[2,2], auto_pad="VALID", ceil_mode={ceil_mode}'
    graph = f"(uint8[1,5,5,5] x) => (y) {{ y = com.microsoft.{op}<{attributes}>({operands}) }}"
    assert_agrees(model_of(graph, s=np.float32(1), z=np.uint8(0)), x=ones(1, 5, 5, 5, dtype="u1"))


def test_the_present_of_attention_is_as_wide_as_its_values():
    graph = """(float[1,2,5] x) => (y, present) {
        y, present = com.microsoft.Attention<num_heads=1, qkv_hidden_sizes=[4,4,6]>(x, w, b) }"""
    assert_agrees(model_of(graph, w=ones(5, 14), b=ones(14)), x=ones(1, 2, 5))


@pytest.mark.parametrize(("b", "s", "p"), [*itertools.product([1, 2], [1, 3], [0, 4])])
def test_grouped_attention_takes_later_chunks_only_one_at_a_time(b, s, p):
    model = model_of("""(float[b,s,48] x, float[b,1,p,16] k, float[b,1,p,16] v, int32[b] lengths, int64[b,t] mask)
        => (y, k2, v2) {
        size = Shape<start=1>(mask)
        total = Cast<to=6>(size)
        y, k2, v2 = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(x, , , k, v, lengths, total) }""")
    past, lengths, mask = ones(b, 1, p, 16), np.full(b, p + s - 1, "i4"), ones(b, p + s, dtype="i8")
    sizes = {"b": b, "s": s, "p": p, "t": p + s}
    assert_agrees(model, sizes, x=ones(b, s, 48), k=past, v=past, lengths=lengths, mask=mask)


@pytest.mark.parametrize("shape", [(1, 1, 3, 3), (1, 1, 3, 2), (1, 1, 3, 4), (1, 1, 1, 3), (1, 2, 3, 3)])
def test_grouped_attention_checks_its_bias(shape):
    graph = """(float[1,3,48] x, int32[1] lengths) => (y, k, v) {
        y, k, v = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(x,,,,, lengths, total, , , , b) }"""
    assert_agrees(model_of(graph, total=np.int32(3), b=ones(*shape)), x=ones(1, 3, 48), lengths=np.int32([2]))


@pytest.mark.parametrize(("count", "dtype"), [*itertools.product([3, 6, 8, 12], ["u1", "f4"])])
def test_four_bit_products_count_their_zero_points(count, dtype):
    graph = "(float[2,48] x) => (y) { y = com.microsoft.MatMulNBits<K=48, N=4, block_size=16, bits=4>(x, w, s, z) }"
    model = model_of(graph, w=ones(4, 3, 8, dtype="u1"), s=ones(4, 3), z=ones(count, dtype=dtype))
    assert_agrees(model, x=ones(2, 48))


def test_a_fused_product_runs_with_celu():
    graph = '(float[2,3] x) => (y) { y = com.microsoft.FusedGemm<activation="Celu", activation_alpha=2.0>(x, w) }'
    model, x = model_of(graph, w=-ones(3, 4)), ones(2, 3)
    np.testing.assert_allclose(primir.compile(model).run({"x": x})[0], run(model, x=x)[0], rtol=1e-5)
