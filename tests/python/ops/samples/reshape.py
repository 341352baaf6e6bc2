from tests.python.ops.samples.sample import Sample, fixed

X = "float[n,c,w] x"

SAMPLES = [
    Sample(X, "y = Identity(x)"),
    Sample("int64 x", "y = Identity(x)", opset=7),
    Sample(X, "y = Reshape(x, [-1])", opset=7),
    Sample(X, "y = Reshape(x, [0, -1])", needs="n >= 1"),
    Sample("float[n,c] x", "y = Reshape(x, [-1, 4])", needs="n * c % 4 == 0"),
    Sample("float[n,6] x", "y = Reshape(x, [0, 2, 3])"),
    Sample("float[n,c] x", "y = Reshape(x, [3, 4])", needs="n * c == 12"),
    Sample("float[n] x", "y = Reshape(x, [])", needs="n == 1"),
    Sample("float[n,3] x", "y = Reshape<allowzero=1>(x, [3, 0])", needs="n == 0"),
    Sample(X, "s = Shape(x); t = Gather(s, [2, 0, 1]); y = Reshape<allowzero=1>(x, t)"),
    Sample("float[n,c] x", "s = Shape(x); t = Gather(s, [1, 0]); y = Reshape(x, t)", needs="(n == 0) == (c == 0)"),
    Sample("float[n,6] x, int64[2] s", "y = Reshape(x, s)", values={"s": fixed([-1, 2])}, open_axes=(0, 1)),
    Sample(X, "y = Flatten(x)", opset=7),
    *(Sample(X, f"y = Flatten<axis={axis}>(x)") for axis in (0, 3, -1)),
    Sample("float[1,3,1] x", "y = Squeeze(x)"),
    Sample("float[n,1,c,1] x", "y = Squeeze(x, [-1, 1])"),
    Sample(X, "y = Squeeze(x, [1])", needs="c == 1"),
    Sample("float[n,1,c] x", "y = Squeeze<axes=[1]>(x)", opset=7),
    Sample("float[2,1] x", "y = Squeeze(x)", opset=11),
    Sample(X, "y = Unsqueeze(x, [-1, 1])"),
    Sample("float x", "y = Unsqueeze(x, [0])"),
    Sample(X, "y = Unsqueeze<axes=[0, 3]>(x)", opset=7),
    Sample(X, "y = Shape(x)", opset=7),
    Sample("float x", "y = Shape(x)"),
    *(Sample(X, f"y = Shape<{part}>(x)") for part in ("start=1", "end=-1", "start=-9, end=9", "start=2, end=1")),
    Sample(X, "y = Size(x)"),
    Sample("float x", "y = Size(x)", opset=7),
]
