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

SAMPLES = [
    Sample(f"{X}, bool flag", f"y = If{SAME}(flag)", opset=7),
    Sample(f"{X}, bool[1] flag", f"y, s = If{TWO}(flag)"),
    Sample(f"{X}, bool flag", f"y = If{LONGER}(flag)", open_axes=(0,)),
    Sample(f"{X}, bool flag, bool inner", f"y = If{NESTED}(flag)"),
    Sample(X, f"y = If{OTHER_RANK}(True)"),
    Sample(X, f"y = If{OTHER_RANK}(False)"),
    Sample(X, f"{ROWS}; one = Equal(rows, [1]); y = If{LONGER}(one)"),
    Sample(X, f"{ROWS}; long = Greater(rows, [3]); y = If{TRIMMED}(long)"),
]
