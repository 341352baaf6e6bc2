"""Models that ONNX Runtime's quantiser has rewritten, and the packed formats."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from onnxruntime import quantization

import primir
from tests.python.ops.models import make_model
from tests.python.ops.oracles import run_reference, runtime_session

WITH_CODEBOOKS = ("gguf:iq1", "gguf:iq2", "gguf:iq3")


def images(seed, batch=2, height=9, width=8):
    return {"x": np.random.default_rng(seed).normal(size=(batch, 3, height, width)).astype(np.float32)}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = map(images, range(4))

    def get_next(self):
        return next(self.feeds, None)


def static(**options):
    return lambda source, target: quantization.quantize_static(source, target, Calibration(), **options)


def dynamic(**options):
    return lambda source, target: quantization.quantize_dynamic(source, target, **options)


QUANTISERS = {
    "dynamic": dynamic(),
    "dynamic per channel": dynamic(per_channel=True, weight_type=quantization.QuantType.QUInt8),
    "QDQ": static(),
    "QDQ per channel": static(per_channel=True),
    "QDQ int4": static(weight_type=quantization.QuantType.QInt4, activation_type=quantization.QuantType.QUInt16),
    "operators": static(
        quant_format=quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["Conv", "MatMul"],
    ),
}


@pytest.mark.parametrize("quantiser", QUANTISERS)
def test_a_quantised_model_is_exact_and_runs_like_onnx_runtime(quantiser, tmp_path):
    body = """c = Conv<strides=[2,2], pads=[1,1,1,1]>(x, kernel, bias); r = Relu(c); t = Transpose<perm=[0,2,3,1]>(r)
              m = MatMul(t, weight); y = Add(m, shift)"""
    model = make_model("float[batch,3,H,W] x", body, 21)
    random = np.random.default_rng(0)
    for name, shape in {"kernel": (8, 3, 3, 3), "bias": (8,), "weight": (8, 5), "shift": (5,)}.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name))
    onnx.save(primir.onnx.infer_shapes(model), tmp_path / "float.onnx")
    QUANTISERS[quantiser](tmp_path / "float.onnx", tmp_path / "quantised.onnx")
    quantised = onnx.load(tmp_path / "quantised.onnx")
    assert any("Quantize" in node.op_type for node in quantised.graph.node)

    executable = primir.compile(quantised, threads=1)
    assert not executable.report.diagnostics
    assert executable.report.outputs[0].shape == ("batch", "(H + 1)//2", "(W + 1)//2", 5)
    for feed in (images(7), images(8, 1, 4, 13)):
        (ours,), (theirs,) = executable.run(feed), runtime_session(quantised).run(None, feed)
        # A float that is summed in another order may fall on the other side of a tie.
        assert np.isclose(ours, theirs, rtol=1e-5, atol=1e-5).mean() > 0.97


@pytest.mark.parametrize("terms", [257, 258, 4112, 4113, 16448, 16449, 40000])
def test_long_sums_of_extreme_codes_are_exact(terms):
    body = """y = MatMulInteger(x, w, zero); t = Transpose(w); k = Unsqueeze(t, [2]); i = Unsqueeze(x, [2])
              z = ConvInteger(i, k, zero)"""
    executable = primir.compile(make_model(f"uint8[3,{terms}] x, uint8[{terms},2] w, uint8 zero", body), threads=1)
    random = np.random.default_rng(0)
    w = random.integers(253, 256, (terms, 2), np.uint8)
    for zero, low in ((0, 253), (255, 0)):
        x = random.integers(low, low + 3, (3, terms), np.uint8)
        expected = ((x.astype(np.int64) - zero) @ w).astype(np.int32)
        product, convolution = executable.run({"x": x, "w": w, "zero": np.uint8(zero)})
        np.testing.assert_array_equal(product, expected)
        np.testing.assert_array_equal(convolution[..., 0], expected)


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_each_gguf_format_is_decoded_or_refused(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    model = make_model("uint8[n] x", f'y = DequantizePacked<format="{name}", shape=[20,{2 * elements}]>(x)', 29)
    assert [requirement.condition for requirement in primir.check(model).requires] == [f"n == {40 * size}"]
    if name.startswith(WITH_CODEBOOKS):
        with pytest.raises(primir.DTypeError, match="lacks its codebook"):
            primir.compile(model)
        return
    feed = {"x": np.random.default_rng(0).integers(0, 256, 40 * size, np.uint8)}
    np.testing.assert_array_equal(primir.compile(model).run(feed)[0], run_reference(model, feed)[0])


@pytest.mark.parametrize(
    ("inputs", "body", "data", "message"),
    [
        ("uint8[1] x", "y = Pack<bits=2>(x)", np.uint8([4]), "the code 4 is not below 4"),
        ("uint8[1] x", "y = Unpack<radix=3, group_size=5>(x, 5)", np.uint8([243]), "more than 5 digits in base 3"),
        ("int64 x", "y = Unpack<bits=4>(uint8:[1], x)", np.array(3), "3 codes take 2 words"),
        ("int64[1] x", "y = TensorScatter<axis=1>([[1, 2]], [[3]], x)", np.array([2]), "do not fit a cache of 2"),
        ("int64[1] x", "y = TensorScatter<axis=1>([[1, 2]], [[3]], x)", np.array([-1]), "do not fit a cache of 2"),
        ("int64[1,1] x", "y = GroupedMatMul([[1.0]], [[[1.0]]], x)", np.array([[1]]), "out of range for 1 groups"),
    ],
)
def test_data_out_of_range_is_an_error(inputs, body, data, message):
    with pytest.raises(primir.ShapeError, match=message):
        primir.compile(make_model(inputs, body, 29)).run({"x": data})


@pytest.mark.parametrize("constant", [False, True], ids=["input", "constant"])
@pytest.mark.parametrize(
    ("node", "codes"),
    [
        ("QuantizeLinear(x, float16:1.0, int8:0)", [2, 4, 100, -6, 127]),
        ("QuantizeLinear<axis=0>(x, float16:[1.0, 1.0, 1.0, 1.0, 1000.0], int8:[0, 0, 0, 0, 0])", [2, 4, 100, -6, 127]),
        ("QuantizeLinear<precision=1>(x, float16:1.0, int8:0)", [3, 3, 101, -7, 127]),
        ("QuantizeLinear<precision=10>(x, 1.0, int8:0)", [2, 4, 100, -6, 127]),
    ],
)
def test_the_quotient_has_the_precision_of_the_scale_unless_one_is_stated(node, codes, constant):
    """In float16 the first four numbers are ties, and the last is infinite."""
    x = [2.5004, 3.4996, 100.51, -6.5009, 1e5]
    model = make_model("", f"x = Identity({x}); y = {node}") if constant else make_model("float[5] x", f"y = {node}")
    assert primir.compile(model).run({} if constant else {"x": np.float32(x)})[0].tolist() == codes
