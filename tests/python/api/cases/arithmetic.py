"""Tensor's operators and mathematical methods."""

from tests.python.api.cases import case

X = {"x": "f32[n,3]"}

CASES = [
    case("x + y", x="f32[n,3]", y="i32[3]"),
    case("x + x.shape[0] / 2", x="i32[n,3]"),
    case("x - y, x * y, x / y, x // y, x % y, y ** x", x="f32[n,3]", y="f32[3] in 0.5..2"),
    case("x - y, x * y, x / y, x // y, x % y, x ** 2", x="i32[n,3] in -7..7", y="i32[3] in 1..4"),
    case("1 + x, 1 - x, 2 * x, 3 / x, 3 // x, 5 % x, 2 ** x", x="f32[n] in 0.5..2"),
    case("1.5 + x, 7 // x, -7 % x, 2 ** x, x ** 0.5", x="i32[n] in 1..5"),
    case("x * 0.5, x + y", x="f16[n]", y="f32[n]", tolerance=1e-2),
    case("n = x.shape[0]\nn * x, n - x, x / n, x * n ** -0.5, n > x, x == n", **X),
    case("np.float32(2) * x, x + [1, 2, 3]", oracle="2 * x, x + [1, 2, 3]", **X),
    case("-x, +x, abs(x)", **X),
    case("y = x\ny += 1\ny *= 2\nx, y", **X),
    case("x < y, x <= y, x > y, x >= y, x == y, x != y, 0 < x, 0.5 >= x", x="i32[n,3]", y="i32[3]"),
    case("x == None, x != None, x == 'a'", **X),
    case("a & b, a | b, a ^ b, ~a, a * 2.0", a="bool[n,3]", b="bool[3]"),
    case("a & b, a | b, a ^ b, a & 1, ~a", a="i32[n,3] in 0..8", b="i32[3] in 0..8"),
    case("x @ y, x.matmul(y), x[0] @ y", x="f32[2,n,3]", y="f32[3,k]"),
    case("x.abs(), x.exp(), x.neg(), x.square(), x.sigmoid(), x.tanh(), x.sin(), x.cos(), x.erf()", **X),
    case("x.floor(), x.ceil(), x.round(), x.sign(), x.isnan(), x.isfinite()", **X),
    case("x.sqrt(), x.rsqrt(), x.log(), x.log1p(), x.reciprocal(), x.pow(1.5)", x="f32[n] in 0.5..2"),
    case("x.add(y), x.sub(y), x.mul(y), x.div(y), x.maximum(y), x.minimum(y)", y="f32[3] in 1..2", **X),
    case("x.add(y, alpha=2), x.sub(y, alpha=2)", oracle="x + 2 * y, x - 2 * y", y="f32[3]", **X),
    case("x.gt(0), x.ge(0), x.lt(0), x.le(0), x.ne(0), x.eq(0), x.equal(x)", x="i32[n,3]"),
    case("x.clip(-1, 1), x.clamp(min=0), x.clip(max=0.5)", **X),
    case("x.softmax(0), x.softmax(axis=-1), x.norm()", **X),
    case("x.sum(), x.sum(1), x.sum(-1, True), x.sum(axis=(0, 1), keepdims=True), x.sum(dim=0, keepdim=True)", **X),
    case("x.sum(), x.sum(1), x.prod(1), x.cumsum(1), x.mean()", x="i32[n,3] in 0..5"),
    case("x.sum(), x.sum(axis=1), x.cumsum(1), x.cumsum(0, dtype=ms.float32)", x="bool[n,3]"),
    case("x.mean(), x.mean(-1, True), x.mean(axis=(0,), keep_dims=True), x.mean(dim=1, keepdim=True)", **X),
    case("x.prod(), x.prod(1, True), x.prod(dim=0), x.cumsum(), x.cumsum(dim=1), x.cumprod(1)", **X),
    case("x.var(), x.var(1), x.var(1, 1), x.var((0, 1), keepdims=True), x.std(), x.std(axis=-1, keepdims=True)", **X),
    case("x.std(dim=1), x.std(1, ddof=1)", **X),
    case("x.var(dim=1)", oracle="x.var(1, 1)", **X),
    case("x.max(), x.max(1), x.max(dim=0, keepdim=True), x.max(axis=1), x.max(axis=-1, keepdims=True)", **X),
    case("x.min(), x.min(1), x.min(axis=(0, 1)), x.min(axis=1, return_indices=True), x.amax(1), x.amin(0)", **X),
    case("x.argmax(), x.argmax(1), x.argmax(axis=0), x.argmax(dim=-1, keepdim=True), x.argmin(1), x.argmin()", **X),
    case("x.any(), x.all(), x.any(1), x.all(axis=0, keep_dims=True), x.logical_not()", x="bool[n,3]"),
]
