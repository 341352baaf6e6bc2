from tests.python.api.cases import case

X, Y = "f32[n,m,3]", "f32[n,m,3] in 0.5..2"
AXES = ("", ", 1", ", -1, True", ", (0, 2)")
PRIMITIVES = ("Sum", "Mean", "Prod", "Max", "Min")


def einsum(equation, **inputs):
    arrays = ", ".join(f"{name}.asnumpy()" for name in inputs)
    oracle = f"Tensor(np.asarray(np.einsum('{equation}', {arrays})))"
    return case(f"ops.einsum('{equation}', {', '.join(inputs)})", oracle=oracle, **inputs)


CASES = [
    *(case(f"ops.{f}(x{axes})", x=X) for f in ("sum", "mean", "prod", "amax", "amin") for axes in AXES),
    *(case(f"ops.{f}(x{axes})", x="bool[n,m,2]") for f in ("all", "any", "sum") for axes in AXES),
    *(case(f"ops.{f}(x{axes})", x=X) for f in ("max", "min", "argmax", "argmin") for axes in AXES[:3]),
    *(case(f"ops.Reduce{p}()(x), ops.Reduce{p}(True)(x, [0, -1])", x=X) for p in PRIMITIVES),
    *(
        case(f"{f}(x, 1)", x=f"{dtype}[n,m] in {0 if dtype == 'u8' else -5}..6", tolerance=2e-3)
        for f in ("ops.sum", "ops.mean", "ops.prod", "ops.amax", "ops.cumsum", "ops.ReduceSum()", "ops.argmax")
        for dtype in ("i8", "u8", "i32", "i64", "f16", "f64")
    ),
    case("ops.count_nonzero(x), ops.count_nonzero(x, 1, True, ms.int64)", x="i32[n,m]"),
    case("ops.reduce_sum(x, 1), ops.reduce_mean(x), ops.reduce_max(x, 0), ops.reduce_min(x, (0, 1))", x=X),
    case("ops.ReduceAll()(x, 0), ops.ReduceAny(True)(x)", x="bool[n,2]"),
    case("ops.ReduceSum(skip_mode=True)(x, ())", oracle="x", x=X),  # Its CPU kernel repeats the sum of all.
    case("ops.sum(x, 1, dtype=ms.float64)", x=X),
    case("ops.sum(x, 1), ops.prod(x, 1)", oracle="x.asnumpy().sum(1), x.asnumpy().prod(1)", x="f32[n,0]"),
    case("ops.ReduceProd()(x, 1), ops.cumprod(x, 1), ops.ArgMaxWithValue(1)(x)", x="i32[n,m]"),
    case("ops.sum(x), ops.mean(x), ops.amax(x)", x="f32[]"),
    case("ops.argmax(x, None, True)", x=X),
    case("ops.argmin(x, None, True)", x=X),
    case("ops.max(x, None, True)", x=X),
    case("ops.amax(x, 1, initial=1.0), ops.amin(x, 1, initial=0.5, where=b)", x=X, b="bool[n,m,3]"),
    case("ops.aminmax(x), ops.aminmax(x, axis=-1, keepdims=True)", x=X),
    case("ops.Argmax()(x), ops.Argmin(0)(x), ops.Argmax(1, ms.int64)(x)", x=X),
    case("ops.ArgMaxWithValue()(x), ops.ArgMinWithValue(-1, True)(x)", x=X),
    case("ops.logsumexp(x, 1), ops.logsumexp(x, (0, -1), True)", x="f32[n,m,3] in 100..200"),
    case("ops.cumsum(x, -2), ops.cumprod(x, 1), ops.cumsum(b, 0, ms.float32)", x=X, b="bool[m]"),
    case("ops.CumSum(True, True)(x, 1), ops.CumProd(True)(x, -1), ops.CumSum(reverse=True)(x, 0)", x=X),
    *(
        case(f"ops.{f}(x), ops.{f}(x, 1, 1), ops.{f}(x, (0, -1), 0, True)", x=X)
        for f in ("var", "std", "var_mean", "std_mean")
    ),
    case("ops.norm(x), ops.norm(x, dim=1), ops.norm(x, 2, -1, True), ops.norm(x, 'fro', (0, 1))", x=X),
    *(case(f"ops.norm(x, {order}, 1)", x=X) for order in ("0", "1", "3", "-1", "np.inf", "-np.inf")),
    *(case(f"ops.norm(x, {order})", x="f32[m,3]") for order in ("1", "-1", "np.inf", "-np.inf")),
    case("ops.vector_norm(x), ops.vector_norm(x, 1, (0, 1), True)", x=X),
    case("ops.LpNorm([1], 2, True)(x), ops.LpNorm(-1, 1)(x), ops.LpNorm(1, epsilon=2.0)(x)", x=X),
    case("ops.L2Normalize()(x), ops.L2Normalize(-1, 4.0)(x)", x=X),
    case(
        "ops.cosine_similarity(x, y), ops.cosine_similarity(x, y, -1), ops.cdist(x, y), ops.cdist(x, y, 1.0)", x=X, y=Y
    ),
    case("ops.clip_by_global_norm((x, y)), ops.clip_by_global_norm([x, y], 100.0)", x=X, y="f32[k]"),
    case("ops.matmul(x, y), ops.matmul(x, v), ops.matmul(v, y), ops.matmul(v, v)", x=X, y="f32[3,k]", v="f32[3]"),
    case("ops.matmul(x, y)", x="i32[n,m]", y="i32[m,2]"),
    case(
        "ops.mm(x, y), ops.MatMul(True, True)(y, x), ops.addmm(b, x, y, beta=2, alpha=3)",
        x="f32[n,m]",
        y="f32[m,k]",
        b="f32[k]",
    ),
    case("ops.inner(x, y), ops.ReduceStd(1)(x), ops.ReduceStd(keep_dims=True)(x)", x=X, y="f32[k,3]"),
    case("ops.mv(x, v), ops.outer(v, v)", x="f32[n,m]", v="f32[m]"),
    case("ops.bmm(x, y), ops.baddbmm(b, x, y, 2, 3)", x=X, y="f32[n,3,k]", b="f32[k]"),
    case("ops.BatchMatMul(transpose_b=True)(x, y), ops.BatchMatMul(True)(x, y)", x=X, y=Y),
    case("ops.BatchMatMul()(x, y)", x="f32[n,2,m,3]", y="f32[n,2,3,k]"),
    *(
        case("ops.dense(x, w, b), ops.Dense()(x, w, None)", x=x, w="f32[4,3]", b="f32[4]")
        for x in (X, "f32[n,3]", "f32[3]")
    ),
    case("ops.bias_add(x, b), ops.BiasAdd()(x, b)", x=X, b="f32[m]"),
    case("ops.BiasAdd('NHWC')(x, b)", oracle="x + b", x="f32[n,m,2,3]", b="f32[3]"),
    case(
        "ops.tensor_dot(x, y, ((0, 2), (2, 0))), ops.tensor_dot(x, y, 1), ops.dot(x, z)",
        x=X,
        y="f32[3,k,n]",
        z="f32[k,3,2]",
    ),
    einsum("bqd,bkd->bqk", x=X, y="f32[n,k,3]"),
    einsum("bhwc, hkc -> bhwk", x="f32[n,m,2,3]", y="f32[m,k,3]"),
    einsum("...d,ed", x=X, y="f32[k,3]"),
    einsum("...i,...i->...", x=X, y="f32[1,3]"),
    einsum("i,j->ji", x="f32[n]", y="f32[m]"),
    einsum("ij,jk,kl->li", x="f32[n,m]", y="f32[m,k]", z="f32[k,2]"),
    einsum("ij,jk", x="f32[n,1]", y="f32[3,k]"),
    einsum("iji->j", x="f32[m,n,m]"),
    einsum("ii", x="f32[m,m]"),
    einsum("abc->ca", x=X),
    case("ops.Einsum('ij->ji')((x,))", oracle="x.T", x="f32[n,3]"),
]
