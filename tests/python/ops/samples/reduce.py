from tests.python.ops.samples.sample import Sample, fixed, halves

X = "float[n,c,w] x"
KINDS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")


def reductions(kind):
    def sample(node, **options):
        values = {"x": (0.5, 1.5) if kind in ("LogSum", "Prod") else (-2, 2)}
        # The mean of nothing is undefined.
        only = "n * c * w >= 1" if kind == "Mean" else "True"
        return Sample(X, f"y = Reduce{kind}{node}", only=only, values=values, **options)

    return [
        sample("(x)"),
        sample("(x, [1])"),
        sample("<keepdims=0>(x, [-1, 0])", reference="n * c * w == 0"),
        sample("<noop_with_empty_axes=1>(x, [])", reference="n * c * w == 0"),
        sample("<axes=[0, 2]>(x)", opset=11),
        sample("<keepdims=0>(x)", opset=7, reference="n * c * w == 0"),
    ]


def extremes(op):
    return [
        Sample(X, f"y = {op}(x)", opset=7, only="n >= 1"),
        Sample("int32[4,c] x", f"y = {op}<axis=-1, keepdims=0>(x)", needs="c >= 1"),
        Sample(X, f"y = {op}<axis=1, select_last_index=1>(x)", only="c >= 1", values={"x": halves}),
    ]


def scans(op, **options):
    return [
        Sample(X, f"y = {op}(x, 1)", **options),
        Sample(X, f"y = {op}<exclusive=1>(x, int32:-1)", **options),
        Sample("int64[n,c] x, int64 axis", f"y = {op}<reverse=1>(x, axis)", values={"axis": (0, 2)}, **options),
    ]


SAMPLES = [
    *(sample for kind in KINDS for sample in reductions(kind)),
    Sample("float x", "y = ReduceSum(x)"),
    Sample("int64[n,c] x", "y = ReduceSum<keepdims=0>(x, [])"),
    Sample("bool[n,c] x", "y = ReduceMax(x, [0])", only="n >= 1"),
    Sample("float[n,1] x, int64[1] axes", "y = ReduceSum(x, axes)", values={"axes": fixed([0])}, open_axes=(0,)),
    *extremes("ArgMax"),
    *extremes("ArgMin"),
    *scans("CumSum"),
    *scans("CumProd", opset=26),
    Sample(X, "v, i = TopK(x, [3])", needs="w >= 3", reference="n * c == 0"),
    Sample("int64[n,c] x", "v, i = TopK<axis=0, largest=0, sorted=1>(x, [2])", needs="n >= 2", reference="c == 0"),
    Sample("float[2,c] x, float[k] like", "k = Shape(like); v, i = TopK(x, k)", opset=10, needs="k <= c"),
    Sample("float[2,c] x, int64[1] k", "v, i = TopK(x, k)", values={"k": (0, "c + 1")}, open_axes=(1,)),
    Sample("float[n,3] x", "v, i = TopK<k=2, axis=0>(x)", opset=7, needs="n >= 2"),
]
