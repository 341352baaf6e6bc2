"""The opset is the last for which ONNX Runtime has these kernels."""

from tests.python.ops.samples.sample import Sample

SAMPLES = [
    Sample("", "y = RandomUniform<shape=[2, 3], low=-1.0, high=2.0, seed=1.0, dtype=11>()", opset=21),
    Sample("", "y = RandomNormal<shape=[4], mean=1.0, scale=2.0, seed=1.0, dtype=1>()", opset=21),
    Sample("float[m,n] x", "y = RandomUniformLike<low=-1.0, high=2.0, seed=1.0>(x)", opset=21),
    Sample("int64[n] x", "y = RandomUniformLike<dtype=1>(x)", opset=21),
    Sample("float[m,n] x", "y = RandomNormalLike<mean=1.0, scale=2.0, seed=1.0, dtype=11>(x)", opset=21),
    Sample("float[m,n] x", "y = Bernoulli(x)", opset=21, values={"x": (0, 1)}),
    Sample("float[n] x", "y = Bernoulli<dtype=9, seed=1.0>(x)", opset=21, values={"x": (0, 1)}),
    Sample("float[n,c] x", "y = Multinomial(x)", opset=21, needs="c >= 1 or n == 0", only="n >= 1"),
    Sample("float[n,3] x", "y = Multinomial<sample_size=5, dtype=7, seed=1.0>(x)", opset=21, only="n >= 1"),
]
