from tests.python.ops.samples.sample import Sample

X = "float[n,c,w] x"
IMAGE = "float[n,c,h,w] x"
FILLED = "n * c * w >= 1"
SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
AFFINE = f"{X}, float[c] scale, float[c] bias"


def batch_norm(node, x=X, statistics="c", **options):
    inputs = ", ".join([x, *(f"float[{statistics}] {name}" for name in ("scale", "bias", "mean", "variance"))])
    return Sample(inputs, f"{node}(x, scale, bias, mean, variance)", values={"variance": (0.5, 2)}, **options)


SAMPLES = [
    *(Sample(X, f"y = {op}{axis}(x)") for op in SOFTMAXES for axis in ("", "<axis=1>")),
    *(Sample(X, f"y = {op}{axis}(x)", opset=11) for op in SOFTMAXES for axis in ("", "<axis=-1>", "<axis=0>")),
    Sample(X, "y = LpNormalization(x)"),
    Sample(X, "y = LpNormalization<axis=1, p=1>(x)"),
    Sample(IMAGE, "y = MeanVarianceNormalization(x)", only="n * c * h * w >= 1 and n * h * w >= 2"),
    Sample(X, "y = MeanVarianceNormalization<axes=[1, 2]>(x)", opset=9, only=f"{FILLED} and c * w >= 2"),
    Sample(X, "y = MeanVarianceNormalization<axes=[2], epsilon=0.5>(x)", opset=29, only=FILLED, reference=True),
    Sample(IMAGE, "y = LRN<size=3>(x)", only="c * h * w >= 1"),
    Sample(IMAGE, "y = LRN<size=5, alpha=0.5, beta=0.5, bias=2.0>(x)", only="c * h * w >= 1"),
    batch_norm("y = BatchNormalization"),
    batch_norm("y = BatchNormalization<epsilon=0.5>", x=IMAGE, opset=9),
    batch_norm("y = BatchNormalization", x="float[n,c] x", opset=7),
    batch_norm("y = BatchNormalization", x="float[n] x", statistics="1"),
    batch_norm("y = BatchNormalization<spatial=0>", statistics="c,w", opset=7),
    batch_norm("y, m, v = BatchNormalization<training_mode=1, momentum=0.75>", only=FILLED),
    Sample(AFFINE, "y = InstanceNormalization(x, scale, bias)"),
    Sample(f"{IMAGE}, float[3] s, float[3] b", "y = InstanceNormalization<epsilon=0.5>(x, s, b)", needs="c == 3"),
    Sample(AFFINE, "y = GroupNormalization<num_groups=2>(x, scale, bias)", needs="c % 2 == 0", only=FILLED),
    Sample(
        f"{X}, float[3] scale, float[3] bias",
        "y = GroupNormalization<num_groups=3, epsilon=0.5>(x, scale, bias)",
        opset=18,
        needs="c % 3 == 0",
        only=FILLED,
        reference=True,
    ),
    Sample(f"{X}, float[w] scale", "y = LayerNormalization(x, scale)", only="w >= 1"),
    Sample(
        f"{X}, float[c,w] scale, float[c,w] bias",
        "y, mean, inverse = LayerNormalization<axis=1, epsilon=0.5>(x, scale, bias)",
        only="c * w >= 1",
    ),
    Sample("float16[n,c] x, float16[c] s", "y, mean = LayerNormalization<stash_type=1>(x, s)", only="c >= 1"),
    Sample(f"{X}, float[w] scale", "y = RMSNormalization(x, scale)", only="w >= 1"),
    Sample(f"{X}, float[c,w] scale", "y = RMSNormalization<axis=-2, epsilon=0.5>(x, scale)", only="c * w >= 1"),
]
