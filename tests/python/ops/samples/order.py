from tests.python.ops.samples.sample import Sample, halves

LENGTHS = {"lengths": (0, "t + 1")}

SAMPLES = [
    Sample("float[m,n] x", "y = LogCumSumExp(x)", opset=29, reference=True),
    Sample("float[2,m,n] x", "y = LogCumSumExp<axis=-2>(x)", opset=29, reference=True),
    Sample(
        "float[t,b] x, int64[k] lengths", "y = ReverseSequence(x, lengths)", opset=10, values=LENGTHS, needs="b == k"
    ),
    Sample(
        "int32[b,t,2] x, int64[b] lengths", "y = ReverseSequence<batch_axis=0, time_axis=1>(x, lengths)", values=LENGTHS
    ),
    Sample("float[m,n] x", "y, first, which, counts = Unique(x)", opset=11, values={"x": halves}, open_axes=(0,)),
    Sample("int64[n] x", "y, first, which = Unique<sorted=0>(x)", open_axes=(0,)),
    Sample("int64[2,n,1] x", "y = Unique<axis=-2, sorted=0>(x)", values={"x": (0, 2)}, only="n >= 1", open_axes=(1,)),
    Sample("float[n,2] x", "y = Unique<axis=0>(x)", only="n >= 1", open_axes=(0,)),
]
