import numpy as np

from tests.python.ops.samples.sample import Sample, halves

X = "float[n,c] x"
DOMAINS = {
    **dict.fromkeys(["Abs", "Asinh", "Atan", "Cos", "Cosh", "Erf", "Exp", "Neg", "Sin", "Sinh", "Tanh"], (-2, 2)),
    **dict.fromkeys(["Acos", "Asin", "Atanh", "Tan"], (-0.9, 0.9)),
    **dict.fromkeys(["Log", "Reciprocal", "Sqrt"], (0.25, 4)),
    **dict.fromkeys(["Ceil", "Floor", "Round", "Sign"], halves),
    "Acosh": (1.25, 4),
}


def special(rng, shape, binding):
    return rng.choice([np.nan, np.inf, -np.inf, 0, 1.5], shape)


SAMPLES = [
    *(Sample(X, f"y = {op}(x)", values={"x": domain}) for op, domain in DOMAINS.items()),
    *(Sample("int32[n,c] x", f"y = {op}(x)") for op in ("Abs", "Neg", "Sign", "BitwiseNot")),
    Sample("float x", "y = Exp(x)", opset=7),
    Sample("double[n] x", "y = Exp(x)"),
    Sample("float16[n] x", "y = Exp(x)"),
    Sample(X, "y = Expm1(x)", opset=29, reference=True),
    Sample(X, "y = Log1p(x)", opset=29, values={"x": (-0.5, 3)}, reference=True),
    Sample("bool[n,c] x", "y = Not(x)"),
    Sample(X, "y = IsNaN(x)", values={"x": special}),
    Sample(X, "y = IsInf(x)", values={"x": special}),
    Sample(X, "y = IsInf<detect_negative=0>(x)", values={"x": special}),
    Sample(X, "y = IsInf<detect_positive=0>(x)", values={"x": special}),
    *(Sample(X, f"y = Cast<to={to}>(x)", values={"x": halves}) for to in (3, 6, 7, 9, 10, 11)),
    Sample("int64[n] x", "y = Cast<to=1>(x)", opset=7),
    Sample("int32[n] x", "y = Cast<to=2>(x)"),
    Sample("bool[n] x", "y = Cast<to=1>(x)"),
    Sample(X, "y = Cast<to=16>(x)", reference=True),
    Sample(X, "y = Cast<to=17>(x)", values={"x": (-900, 900)}, reference=True),
    Sample(X, "y = Cast<to=17, saturate=0>(x)", values={"x": (-900, 900)}, reference=True),
    Sample(X, 'y = Cast<to=24, round_mode="down">(x)', opset=24, values={"x": (0.25, 9)}, reference=True),
    Sample(f"{X}, int32[k] like", "y = CastLike(x, like)"),
    Sample(X, "like = Cast<to=17>(1.0); y = CastLike<saturate=0>(x, like)", values={"x": (-900, 900)}, reference=True),
]
