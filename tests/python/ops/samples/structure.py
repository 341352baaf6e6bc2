from tests.python.ops.models import branches
from tests.python.ops.samples.sample import Sample

X = "float[n,c] x"
SAME = branches("r1 = Relu(x)", "r0 = Neg(x)")
LONGER = branches("r1 = Concat<axis=0>(x, x)", "r0 = Identity(x)")
TWO = branches("a1 = Relu(x); b1 = Shape(x)", "a0 = Neg(x); b0 = Identity([1, 2])", "a b")
OTHER_RANK = branches("r1 = Transpose(x)", "r0 = Unsqueeze(x, [0])")
TRIMMED = branches("r1 = Gather(x, [0, 3])", "r0 = Identity(x)")
NESTED = branches(f"r1 = If{branches('s1 = Relu(x)', 's0 = Abs(x)', 's')}(inner)", "r0 = Neg(x)")
ROWS = "rows = Shape<end=1>(x)"
GROWS = "body = step (int64 i, bool c, s) => (bool go, next) { go = Identity(c); next = Concat<axis=0>(s, x) }"
SUMS = "num_scan_inputs=1, body = step (s, a) => (next, item) { next = Add(s, a); item = Mul(next, a) }"
TURNED = "scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1], scan_output_directions=[1]"
TYPED_SUMS = "num_scan_inputs=1, body = step (float[2] s, float[2] a) => (float[2] next) { next = Sub(a, s) }"

SAMPLES = [
    Sample(f"{X}, bool flag", f"y = If{SAME}(flag)", opset=7),
    Sample(f"{X}, bool[1] flag", f"y, s = If{TWO}(flag)"),
    Sample(f"{X}, bool flag", f"y = If{LONGER}(flag)", open_axes=(0,)),
    Sample(f"{X}, bool flag, bool inner", f"y = If{NESTED}(flag)"),
    Sample(X, f"y = If{OTHER_RANK}(True)"),
    Sample(X, f"y = If{OTHER_RANK}(False)"),
    Sample(X, f"{ROWS}; one = Equal(rows, [1]); y = If{LONGER}(one)"),
    Sample(X, f"{ROWS}; long = Greater(rows, [3]); y = If{TRIMMED}(long)"),
    Sample(X, f"y = Loop<{GROWS}>(2, True, x)"),
    Sample(X, f"{ROWS}; y = Loop<{GROWS}>(rows, True, x)"),
    Sample(f"{X}, bool flag", f"y = Loop<{GROWS}>(2, flag, x)", open_axes=(0,)),
    Sample(f"{X}, float[c] z", f"y, w = Scan<{SUMS}>(z, x)", only="n >= 1 and c >= 1"),
    Sample(f"{X}, float[n] z", f"y, w = Scan<{SUMS}, {TURNED}>(z, x)", only="n >= 1 and c >= 1"),
    Sample(
        "float[n,c,2] x, float[n,2] z",
        f'y = Scan<{TYPED_SUMS}, directions=[1]>("", z, x)',
        opset=8,
        only="n >= 1 and c >= 1",
    ),
]
