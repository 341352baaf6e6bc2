from tests.python.ops.samples.sample import Sample

X = "float[n,4,h,w] x"
LINE = "float[n,c,w] x"
CONV = f"{X}, float[6,4,3,2] weight"
TRANSPOSED = f"{X}, float[4,3,3,2] weight"
FILLED = "h * w >= 1"
SAME = ("SAME_UPPER", "SAME_LOWER")


def pools(op):
    def image(attributes, only="h >= 3 and w >= 2", **options):
        return Sample(X, f"y = {op}<kernel_shape=[3, 2]{attributes}>(x)", only=only, **options)

    return [
        image("", opset=7),
        image(", strides=[2, 3], pads=[1, 0, 2, 1]", only=FILLED),
        image(", strides=[2, 3], pads=[1, 0, 1, 1], ceil_mode=1", only=FILLED),
        image(", dilations=[2, 3]", only="h >= 5 and w >= 4"),
        image(', strides=[2, 2], auto_pad="VALID"'),
        *(image(f', strides=[2, 1], auto_pad="{mode}"', only=FILLED) for mode in SAME),
        Sample(LINE, f"y = {op}<kernel_shape=[2], strides=[2], ceil_mode=1>(x)", only="c * w >= 1"),
        Sample("float[n,2,d,h,w] x", f"y = {op}<kernel_shape=[1, 2, 2], strides=[2, 1, 2]>(x)", only="d and h > 1 < w"),
    ]


SAMPLES = [
    Sample(CONV, "y = Conv(x, weight)", opset=7, needs="h >= 3 and w >= 2"),
    Sample(
        f"{CONV}, float[6] bias",
        "y = Conv<kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 0, 1]>(x, weight, bias)",
        needs="h >= 2 and w >= 1",
    ),
    Sample(CONV, "y = Conv<dilations=[2, 3]>(x, weight)", needs="h >= 5 and w >= 4"),
    Sample(CONV, 'y = Conv<auto_pad="VALID", strides=[2, 2]>(x, weight)', needs="h >= 3 and w >= 2"),
    *(Sample(CONV, f'y = Conv<auto_pad="{mode}", strides=[2, 3]>(x, weight)', only=FILLED) for mode in SAME),
    Sample(f"{X}, float[6,2,1,1] weight", "y = Conv<group=2>(x, weight)", needs="h >= 1 and w >= 1"),
    Sample(f"{X}, float[4,1,3,3] weight", "y = Conv<group=4, pads=[1, 1, 1, 1]>(x, weight)", needs="min(h, w) >= 1"),
    Sample(f"{LINE}, float[m,c,k] weight", "y = Conv(x, weight)", needs="1 <= k <= w", only="c * m >= 1"),
    Sample("float[n,2,d,h,w] x, float[3,2,2,1,2] weight", "y = Conv(x, weight)", needs="d > 1 and h > 0 and w > 1"),
    Sample(TRANSPOSED, "y = ConvTranspose(x, weight)", opset=7, only=f"n * {FILLED}"),
    Sample(
        f"{TRANSPOSED}, float[6] bias",
        "y = ConvTranspose<group=2, kernel_shape=[3, 2], dilations=[2, 3]>(x, weight, bias)",
        only=f"n * {FILLED}",
    ),
    Sample(
        TRANSPOSED,
        "y = ConvTranspose<strides=[2, 3], pads=[1, 0, 1, 1], output_padding=[1, 2]>(x, weight)",
        only=f"n * {FILLED}",
    ),
    *(
        Sample(TRANSPOSED, f'y = ConvTranspose<auto_pad="{mode}", strides=[2, 2]>(x, weight)', only=f"n * {FILLED}")
        for mode in (*SAME, "VALID")
    ),
    Sample(
        "float[n,4,3,3] x, float[4,3,3,2] weight",
        "y = ConvTranspose<strides=[2, 2], output_shape=[6, 5]>(x, weight)",
        only="n >= 1",
    ),
    Sample(f"{LINE}, float[c,m,k] v", "y = ConvTranspose<strides=[2]>(x, v)", needs="k >= 1", only="n * c * w * m"),
    *(sample for op in ("AveragePool", "LpPool", "MaxPool") for sample in pools(op)),
    Sample(X, "y = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1>(x)", only=FILLED),
    Sample(LINE, "y = LpPool<kernel_shape=[2], p=3>(x)", only="c >= 1 and w >= 2"),
    Sample(X, "y, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x)", opset=8, only="h >= 2 and w >= 2"),
    Sample(X, "y, i = MaxPool<kernel_shape=[2, 2], storage_order=1>(x)", only="h >= 2 and w >= 2"),
    Sample("uint8[n,2,w] x", "y = MaxPool<kernel_shape=[2]>(x)", only="w >= 2"),
    *(Sample(X, f"y = Global{kind}Pool(x)", opset=21, only=FILLED) for kind in ("Average", "Lp", "Max")),
    Sample(LINE, "y = GlobalAveragePool(x)", opset=7, only="c * w >= 1"),
    Sample(LINE, "y = GlobalLpPool<p=1>(x)", opset=21, only="c * w >= 1"),
]
