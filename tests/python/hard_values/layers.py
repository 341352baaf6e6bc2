"""Models that are large enough for the fused and the threaded kernels, and long enough for sums to drift."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    """`inputs` and `body` are as for `make_model`, and `weights` is like `w:3,4 b:4`."""

    inputs: str
    body: str
    weights: str = ""
    dtypes: tuple[str, ...] = ("float32",)


FLOATS = ("float32", "float32", "float64", "float16", "bfloat16")
NUMBERS = (*FLOATS, "int32", "int64", "uint64")
IMAGE = "float[2,32,13,14] x"
PLANES = "float[1,8,96,96] x"
ROWS = "float[70,768] x"
SAME = "pads=[1,1,1,1]"
CHANNELS = "g:32 b:32 mean:32 variance:32"
# A convolution puts the channels last, and one with a single tap adds little rounding of its own.
LAST = "c = Conv<group=8>(x, w)"
ERF = "u = Div(x, 1.4142135); e = Erf(u); s = Add(e, 1.0); h = Mul(x, 0.5); y = Mul(h, s)"
CUBIC = """c = Pow(x, 3.0); k = Mul(c, 0.044715); a = Add(x, k); u = Mul(a, 0.7978845608); t = Tanh(u)
    s = Add(1.0, t); h = Mul(x, 0.5); y = Mul(h, s)"""
ROOT = "q = Pow(d, 2.0); v = ReduceMean(q, [-1]); e = Add(v, 0.00001); r = Sqrt(e); o = Div(d, r); y = Mul(o, g)"
HEADS = "float[2,4,50,16] q, float[2,4,33,16] k, float[2,4,33,8] v"
SCORES = "t = Transpose<perm=[0,1,3,2]>(k); s = MatMul(q, t); d = Div(s, 4.0)"
MIX = "p = Softmax(z); y = MatMul(p, v)"
ACTIVATIONS = ("Relu", "Sigmoid", "Tanh", "Gelu", "HardSwish", "LeakyRelu", "Erf", "Exp", "Softplus", "HardSigmoid")
REDUCTIONS = ("Sum", "Mean", "L1", "L2", "SumSquare", "Max", "Min")

CONVOLUTIONS = [
    Layer(IMAGE, f"y = Conv<{SAME}>(x, w)", "w:32,32,3,3", FLOATS),
    Layer("float[1,48,9,20] x", "y = Conv(x, w, b)", "w:40,48,3,3 b:40"),
    Layer(IMAGE, f"c = Conv<{SAME}>(x, w); y = Sign(c)", "w:32,32,3,3"),
    Layer(
        IMAGE,
        f"c = Conv<{SAME}>(x, w); n = BatchNormalization(c, g, b, mean, variance); a = Add(n, x); y = Relu(a)",
        f"w:32,32,3,3 {CHANNELS}",
    ),
    Layer(IMAGE, "c = Conv(x, w, b); y = Clip(c, 0.0, 6.0)", "w:32,32,1,1 b:32"),
    Layer(IMAGE, f"c = Conv<{SAME}, strides=[2,2]>(x, w); y = HardSwish(c)", "w:24,32,3,3"),
    Layer(IMAGE, f"y = Conv<{SAME}, group=32>(x, w, b)", "w:32,1,3,3 b:32"),
    Layer(IMAGE, f"y = Conv<{SAME}, group=4>(x, w)", "w:32,8,3,3"),
    Layer(IMAGE, "y = ConvTranspose<strides=[2,2]>(x, w)", "w:32,8,3,3"),
]
PRODUCTS = [
    Layer("float[37,300] x", "y = MatMul(x, w)", "w:300,70", NUMBERS),
    Layer("float[3,40,64] x, float[3,64,50] z", "y = MatMul(x, z)", dtypes=FLOATS),
    Layer("float[1,1600] x", "y = Gemm<transB=1, alpha=0.5>(x, w, b)", "w:130,1600 b:130", FLOATS),
    Layer("float[37,64] x", "p = MatMul(x, w); a = Add(p, b); r = Add(a, x); y = Relu(r)", "w:64,64 b:64"),
    Layer("float[37,300] x", "q = MatMul(x, w); k = MatMul(x, u)", "w:300,130 u:300,64"),
    *(Layer("float[37,20] x", f"p = MatMul(x, w); y = {op}(p)", "w:20,70") for op in ACTIVATIONS[:6]),
    Layer(HEADS, f"{SCORES}; z = Identity(d); {MIX}"),
    Layer(f"float[2,1,1,33] mask, {HEADS}", f"{SCORES}; z = Add(d, mask); {MIX}"),
    Layer(f"{HEADS}, bool[50,33] keep", f"{SCORES}; z = Where(keep, d, -1e30); {MIX}"),
    Layer(HEADS, "y = Attention(q, k, v)", dtypes=FLOATS),
]
NORMS = [
    Layer(ROWS, "y = LayerNormalization(x, g, b)", "g:768 b:768", FLOATS),
    Layer(ROWS, "y = RMSNormalization(x, g)", "g:768", FLOATS),
    Layer(ROWS, f"m = ReduceMean(x, [-1]); d = Sub(x, m); {ROOT}", "g:768"),
    Layer(ROWS, f"d = Identity(x); {ROOT}", "g:768"),
    *(Layer(ROWS, f"y = {op}<axis={axis}>(x)", dtypes=FLOATS) for op in ("Softmax", "LogSoftmax") for axis in (0, 1)),
    Layer(ROWS, "y = LpNormalization(x)", dtypes=FLOATS),
    *(
        Layer(PLANES, f"{start}; {node}", "w:8,1,1,1 g:8 b:8 mean:8 variance:8", dtypes)
        for start, dtypes in (("c = Identity(x)", FLOATS), (LAST, ("float32",)))
        for node in (
            "y = InstanceNormalization(c, g, b)",
            "y = GroupNormalization<num_groups=2>(c, g, b)",
            "y = BatchNormalization(c, g, b, mean, variance)",
            "y, m, v = BatchNormalization<training_mode=1>(c, g, b, mean, variance)",
            "y = GlobalAveragePool(c)",
            "y = GlobalMaxPool(c)",
            f"y = MaxPool<kernel_shape=[3,3], strides=[2,2], {SAME}>(c)",
            f"y = AveragePool<kernel_shape=[3,3], {SAME}>(c)",
        )
    ),
]
SUMS = [
    *(
        Layer(f"float[{shape}] x", f"y = Reduce{kind}(x, [{axis}])", dtypes=NUMBERS)
        for kind in REDUCTIONS
        for shape, axis in (("3,30000", 1), ("30000,3", 0))
    ),
    Layer("float[30000,3] x", "y = ReduceLogSumExp(x, [0])", dtypes=NUMBERS),
    Layer("float[1,2,150,150] x", "y = AveragePool<kernel_shape=[150,2]>(x)", dtypes=FLOATS),
    Layer("float[2,30000] x", "y = CumSum(x, 1)", dtypes=NUMBERS),
]
ELEMENTWISE = [
    *(Layer(ROWS, f"y = {op}(x)") for op in ACTIVATIONS),
    Layer(ROWS, ERF),
    Layer(ROWS, CUBIC),
    Layer(ROWS, "s = Sigmoid(x); y = Mul(x, s)"),
    Layer(ROWS, "a = Add(x, 3.0); c = Clip(a, 0.0, 6.0); p = Mul(x, c); y = Div(p, 6.0)"),
    Layer(f"{ROWS}, float[768] z", "a = Mul(x, z); b = Neg(a); c = Less(b, z); d = Where(c, a, x); y = Sub(d, z)"),
    Layer(
        "float[8,70,64] x, float[70,64] c, float[70,64] s",
        """a, b = Split<axis=2, num_outputs=2>(x); o = Neg(b); t = Concat<axis=-1>(o, a)
        p = Mul(x, c); q = Mul(t, s); y = Add(p, q)""",
    ),
]
# Few numbers lie so close to a tie that the precision of the quotient shows.
QUANTIZERS = [
    Layer(ROWS, f"y = QuantizeLinear{attributes}(x, {scale}:0.03, int8:3)", dtypes=("float32", "float16", "bfloat16"))
    for attributes, scale in (
        ("", "float32"),
        ("", "float16"),
        ("<precision=16>", "float32"),
        ("<precision=1>", "float16"),
    )
]
# What looks like a no-op or a repeated node, and is none for -0, an infinity or NaN.
LOOKALIKES = [
    Layer("float[40] x", body, dtypes=FLOATS)
    for body in (
        "a = Add(x, 0.0); b = Add(x, -0.0); c = Sub(x, 0.0); d = Sub(0.0, x)",
        "a = Mul(x, 0.0); b = Mul(x, -0.0); c = Mul(x, 1.0); d = Sub(x, x); e = Div(x, x); f = Equal(x, x)",
        "a = LeakyRelu<alpha=0.0>(x); b = LeakyRelu<alpha=-0.0>(x); c = Div(1.0, a); d = Div(1.0, b)",
        "h = Cast<to=10>(x); y = CastLike(h, x)",
        "n = Neg(0.0); a = Div(x, n); p = Mul(-1.0, 0.0); b = Div(x, p); i = Div(1.0, 0.0); c = Mul(x, i)",
    )
]

LAYERS = [*CONVOLUTIONS, *PRODUCTS, *NORMS, *SUMS, *ELEMENTWISE, *QUANTIZERS, *LOOKALIKES]
