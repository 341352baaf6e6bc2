from tests.python.ops.samples.sample import Sample


def powers_of_two(rng, shape, binding):
    """Scales by which a division is exact, so that all floats agree on the codes."""
    return 2.0 ** rng.integers(-6, 0, shape)


def sample(inputs, body, opset=21, **options):
    values = dict.fromkeys(["scale", "other_scale"], powers_of_two) | options.pop("values", {})
    return Sample(inputs, body, opset, values=values, **options)


def block_bytes(rng, shape, binding):
    """Bytes that make no infinite scale."""
    return rng.integers(0, 64, shape)


BYTES = {"x": (0, 256), "w": (-60, 60), "zero": (0, 100)}
IMAGE = "uint8[n,4,h,5] x, int8[6,2,3,2] w"
WINDOW = "group=2, kernel_shape=[3,2], strides=[2,1], dilations=[1,2], pads=[1,0,0,1]"

SAMPLES = [
    sample("float[n] x, float scale", "y = QuantizeLinear(x, scale)", 10),
    sample(
        "float[n,c] x, float[k] scale, int8[k] zero",
        "y = QuantizeLinear<axis=-1>(x, scale, zero)",
        13,
        needs="k in (1, c)",
        only="c >= 1",
    ),
    sample(
        "float[n,c] x, float[n,k] scale",
        "y = QuantizeLinear<block_size=3, output_dtype=5>(x, scale)",
        needs="k == (c + 2) // 3",
        only="min(n, c) >= 1",
        reference=True,
    ),
    sample(
        "float[n] x, float scale", "y = QuantizeLinear<precision=10, saturate=0>(x, scale, int8:3)", 23, reference=True
    ),
    sample("int8[n] x, float scale", "y = DequantizeLinear(x, scale, int8:3)", 10),
    sample("int32[c,n] x, float[c] scale", "y = DequantizeLinear<axis=0>(x, scale)", 13, only="c >= 1"),
    sample(
        "uint8[c,n] x, float[k,n] scale, uint8[k,n] zero",
        "y = DequantizeLinear<axis=0, block_size=2>(x, scale, zero)",
        needs="k == (c + 1) // 2",
        only="min(n, c) >= 1",
        reference=True,
    ),
    sample("int16[n] x, float scale", "y = DequantizeLinear<output_dtype=10>(x, scale)", 23, reference=True),
    sample("float[n,3] x", "y, scale, zero = DynamicQuantizeLinear(x)", 11, only="n >= 1"),
    sample(
        "uint8[m,k] x, int8[j,n] w", "y = MatMulInteger(x, w)", 10, needs="k == j", values=BYTES, reference="k == 0"
    ),
    sample(
        "uint8[2,m,3] x, int8[3,n] w, uint8 zero, int8[n] w_zero",
        "y = MatMulInteger(x, w, zero, w_zero)",
        only="n >= 1",
        values=BYTES,
    ),
    sample("uint8[2,m,3] x, int8[3] w, uint8[2,m,1] zero", "y = MatMulInteger(x, w, zero)", reference=True),
    sample(
        "uint8[m,k] x, uint8 zero, int8[k,n] w, float[n] scale, int8[n] w_zero",
        "y = QLinearMatMul(x, 0.015625, zero, w, scale, w_zero, 0.75, uint8:100)",
        only="min(k, n) >= 1",
        values=BYTES,
    ),
    sample(
        f"{IMAGE}, uint8 zero",
        f"y = ConvInteger<{WINDOW}>(x, w, zero, int8:1)",
        10,
        needs="h >= 2",
        only="n >= 1",
        values=BYTES,
    ),
    sample("uint8[n,2,h] x, uint8[3,2,3] k", 'y = ConvInteger<auto_pad="SAME_UPPER">(x, k)', only="min(n, h) >= 1"),
    sample(
        f"{IMAGE}, uint8 zero, float[6] scale, int32[6] bias",
        f'y = QLinearConv<{WINDOW}, auto_pad="NOTSET">(x, 0.0123, zero, w, scale, int8:0, 0.7, uint8:100, bias)',
        10,
        needs="h >= 2",
        only="n >= 1",
        values=BYTES,
    ),
    sample("uint8[n,c] x", "y = Pack<bits=3>(x)", 29, values={"x": (0, 8)}, reference=True),
    sample(
        "uint8[c,n] x",
        "y = Pack<axis=0, radix=7, group_size=13, output_type=12>(x)",
        29,
        values={"x": (0, 7)},
        reference=True,
    ),
    sample("uint8[n,w] x", "y = Unpack<bits=5>(x, 7)", 29, needs="w == 5", values={"x": (0, 256)}, reference=True),
    sample(
        "uint8[c,n] codes",
        "s = Shape<end=1>(codes); count = Squeeze(s); x = Pack<axis=0, radix=3, group_size=25, output_type=12>(codes);"
        "y = Unpack<axis=0, radix=3, group_size=25>(x, count)",
        29,
        values={"codes": (0, 3)},
        reference=True,
    ),
    sample(
        "uint8[36] x",
        'y = DequantizePacked<format="gguf:q4_0", shape=[2,32], output_dtype=11>(x)',
        29,
        values={"x": block_bytes},
        reference=True,
    ),
]
