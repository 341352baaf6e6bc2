from tests.python.ops.samples.sample import Sample

SAMPLES = [
    Sample("float[m,k] a, float[k,n] b", "y = MatMul(a, b)", opset=7),
    Sample("float[m,k] a, float[j,n] b", "y = MatMul(a, b)", needs="k == j"),
    Sample("int64[m,k] a, int64[k,n] b", "y = MatMul(a, b)"),
    Sample("float[k] a, float[k] b", "y = MatMul(a, b)"),
    Sample("float[k] a, float[p,k,n] b", "y = MatMul(a, b)", reference="p * k * n == 0"),
    Sample("float[p,m,k] a, float[k] b", "y = MatMul(a, b)", reference="p * m * k == 0"),
    Sample("float[p,1,m,k] a, float[q,k,n] b", "y = MatMul(a, b)", reference="p * q == 0"),
    Sample("float[p,2,3] a, float[q,3,4] b", "y = MatMul(a, b)", needs="p == q or 1 in (p, q)", reference="p * q == 0"),
    Sample("float[m,k] a, float[k,n] b", "y = Gemm(a, b)"),
    Sample("float[m,k] a, float[n,k] b, float[n] c", "y = Gemm<transB=1>(a, b, c)"),
    Sample("float[k,m] a, float[k,n] b, float[m,1] c", "y = Gemm<transA=1, alpha=0.5, beta=2.0>(a, b, c)"),
    Sample("float[k,m] a, float[n,k] b, float c", "y = Gemm<transA=1, transB=1>(a, b, c)"),
    Sample("float[m,k] a, float[k,n] b, float[m,n] c", "y = Gemm(a, b, c)", opset=7),
    Sample("float[k] a, float[n,k] b, float[n] c", "y = Gemm<transA=1, transB=1>(a, b, c)", opset=29, reference=True),
    Sample("float[p,k,m] a, float[k,n] b, float[m,1] c", "y = Gemm<transA=1>(a, b, c)", opset=29, reference=True),
]
