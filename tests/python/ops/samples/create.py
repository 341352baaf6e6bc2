from tests.python.ops.samples.sample import Sample

X = "float[n,c] x"
LENGTH = "length = Size(x)"

SAMPLES = [
    Sample("", "y = Constant<value=float[2,2] {1, 2, 3, 4}>()", opset=7),
    Sample("", "y = Constant<value=int32[0,3] {}>()"),
    Sample("", "y = Constant<value=bool {1}>()"),
    Sample("", "y = Constant<value_int=3>()"),
    Sample("", "y = Constant<value_ints=[3, -4]>()"),
    Sample("", "y = Constant<value_float=0.5>()"),
    Sample("", "y = Constant<value_floats=[0.5, 2.0, 3.0]>()"),
    Sample("", 'y = Constant<value_string="a">()'),
    Sample("", 'y = Constant<value_strings=["a", "b"]>()'),
    Sample(X, "s = Shape(x); y = ConstantOfShape(s)", opset=9),
    Sample(X, "s = Shape(x); y = ConstantOfShape<value=int32[1] {7}>(s)"),
    Sample(X, "s = Shape(x); t = Sub(s, [2, 0]); y = ConstantOfShape<value=bool[1] {1}>(t)", needs="n >= 2"),
    Sample("", "y = ConstantOfShape([])"),
    Sample("int64[2] s", "y = ConstantOfShape(s)", values={"s": (0, 5)}, open_axes=(0, 1)),
    Sample("float[n] x", f"{LENGTH}; y = Range(0, length, 1)", opset=11),
    Sample("float[n] x", f"{LENGTH}; y = Range(2, length, 3)"),
    Sample("float[n] x", f"{LENGTH}; y = Range(length, 1, -2)"),
    Sample("float[n] x", f"{LENGTH}; y = Range(0, 10, length)", needs="n >= 1"),
    Sample("float[n] x", f"{LENGTH}; end = Cast<to=1>(length); y = Range(0.5, end, 0.75)"),
    Sample("", "y = Range(int32:10, int32:4, int32:-4)"),
    Sample("int64 end", "y = Range(-3, end, 2)", open_axes=(0,)),
    Sample(X, "y = EyeLike(x)"),
    Sample(X, "y = EyeLike<k=1, dtype=7>(x)"),
    Sample("int32[n,c] x", "y = EyeLike<k=-2>(x)", opset=9),
    Sample("int64[n,c] i", "y = OneHot(i, 5, [0.0, 1.0])", values={"i": (-7, 7)}),
    Sample("int64[n,c] i, float[2] v", "y = OneHot<axis=1>(i, [3], v)", opset=9, values={"i": (0, 3)}),
    Sample("float[n] i", "y = OneHot<axis=-2>(i, 4.5, [2.0, 3.0])", values={"i": (0, 4)}),
    Sample("int64[n] i, float[c] x", f"{LENGTH}; y = OneHot(i, length, [0, 1])", only="c >= 1"),
]
