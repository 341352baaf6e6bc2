import re

from tests.python.ops.samples.sample import Sample


def einsum(equation, inputs, **more):
    names = ", ".join(declaration.split()[1] for declaration in inputs.split(", "))
    # ONNX Runtime fails for some empty operands.
    sizes = sorted(set(re.findall(r"(?<=[\[,])[a-z](?=[,\]])", inputs)))
    return Sample(
        inputs, f'y = Einsum<equation="{equation}">({names})', reference=f"0 in ({', '.join(sizes)},)", **more
    )


SAMPLES = [
    einsum("bqd,bkd->bqk", "float[b,q,d] x, float[b,k,d] z", opset=12),
    einsum("ij,jk", "float[m,k] a, float[j,n] b", needs="k == j or 1 in (k, j)"),
    einsum("...ld, ...md -> ...lm", "float[1,h,l,4] a, float[n,1,3,4] b"),
    einsum("bhwc,hkc->bhwk", "float[n,h,2,c] a, float[h,k,c] b"),
    einsum("abcd,cde->eba", "float[m,n,2,k] a, float[2,k,3] b"),
    einsum("ij,jk,kl->li", "float[m,k] a, float[k,n] b, float[n,2] c"),
    einsum("i,j->ji", "float[m] a, float[n] b"),
    einsum(",i,i", "float s, float[n] a, float[n] b"),
    einsum("iji->j", "float[m,n,k] a", needs="m == k"),
    einsum("...iii->...i", "float[n,m,m,m] a"),
    Sample("float[m,n] a", 'y = Einsum<equation="aB">(a)', reference=True),
    einsum("ij,kj->k", "int64[m,n] a, int64[k,n] b"),
    Sample("int8[m,n] a, int8[n] b", 'y = Einsum<equation="ij,j">(a, b)', reference=True),
    Sample("float[m,n] x", "y = Det(x)", opset=11, needs="m == n", only="m < 6", reference="m == 0"),
    Sample("float[p,2,3,3] x", "y = Det(x)"),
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
