from tests.python.ops.samples.sample import Sample, halves, nonzero


def pair(dtype):
    return f"{dtype}[n,1,c] x, {dtype}[m,1] y"


EITHER = "n == m or n == 1 or m == 1"
COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")

SAMPLES = [
    *(Sample(pair(t), f"z = {op}(x, y)") for op in ("Add", "Sub", "Mul", "Max", "Min") for t in ("float", "int64")),
    *(Sample(pair(t), "z = Div(x, y)", values={"y": nonzero}) for t in ("float", "int64")),
    Sample("float[n] x, float[m] y", "z = Add(x, y)", opset=7, needs=EITHER),
    Sample("float[n,c] x, float y", "z = Sub(y, x)"),
    Sample("float[n] x, float[4] y", "z = Mul(x, y)", needs="n == 4 or n == 1"),
    Sample(pair("int32"), "z = Mod(x, y)", values={"y": nonzero}),
    *(Sample(pair(t), "z = Mod<fmod=1>(x, y)", values={"x": (-9, 9), "y": nonzero}) for t in ("float", "int64")),
    Sample(pair("float"), "z = Mod(x, y)", opset=28, values={"x": (-9, 9), "y": nonzero}, reference=True),
    Sample(pair("float"), "z = Pow(x, y)", values={"x": (0.5, 2)}),
    Sample("float[n,c] x, int64[c] y", "z = Pow(x, y)", values={"y": (0, 4)}),
    Sample("int64[n,c] x", "z = Pow(x, 2)"),
    *(Sample(f"{pair('float')}, float[c] w", f"z = {op}(x, y, w)") for op in ("Max", "Min", "Sum", "Mean")),
    *(Sample("float[n,c] x", f"z = {op}(x)") for op in ("Max", "Min", "Sum", "Mean")),
    Sample("float[n,c] x, float[n,c] y", "z = Sum(x, y)", opset=7),
    *(Sample(pair("bool"), f"z = {op}(x, y)") for op in ("And", "Or", "Xor", "Equal")),
    *(Sample(pair("int32"), f"z = Bitwise{op}(x, y)") for op in ("And", "Or", "Xor")),
    *(Sample(pair("uint32"), f'z = BitShift<direction="{way}">(x, y)') for way in ("LEFT", "RIGHT")),
    *(Sample(pair("float"), f"z = {op}(x, y)", values={"x": halves, "y": halves}) for op in COMPARISONS),
    *(Sample(pair("int64"), f"z = {op}(x, y)") for op in COMPARISONS),
    Sample(f"bool[c] choice, {pair('float')}", "z = Where(choice, x, y)"),
    Sample("bool[n] choice, int64[m] x", "z = Where(choice, x, -1)", needs=EITHER),
    Sample("float[n,1] x", "y = Expand(x, [2, 1, 3])"),
    Sample("float[n,c] x", "y = Expand(x, [1])", opset=8),
    Sample("float[n] x, float[k,m] like", "s = Shape(like); y = Expand(x, s)", needs=EITHER),
    Sample("float[3,1] x, int64[2] s", "y = Expand(x, s)", values={"s": lambda *_: [1, 4]}, open_axes=(1,)),
]
