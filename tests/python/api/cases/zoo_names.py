"""Less common names that model zoos use. MindSpore has no CPU kernel for many in-place methods, so others stand in."""

from tests.python.api.cases import case

X = "f32[n,m]"
INDEX = "i64[n,m] in 0..m"
PERMUTED = "i = ops.argsort(y, 1).astype(ms.int64)\n"
SEQUENCES = {"x": "f32[t+3,2,4]", "y": "i32[2,3] in 1..4"}
LENGTHS = "Tensor([6, 5], ms.int32), Tensor([3, 2], ms.int32)"
SPARSE = "Tensor([[0, 0], [0, 1], [0, 2], [1, 0], [1, 1]]), Tensor([1, 1, 0, 2, 3], ms.int32), Tensor([6, 4], ms.int32)"
# The first target needs three steps, and the second is empty.
IMPOSSIBLE = "Tensor([[1, 1], [2, 3]], ms.int32), Tensor([2, 3], ms.int32), Tensor([2, 0], ms.int32)"
ZEROED = f"g = lambda a: ops.ctc_loss(ops.log_softmax(a), {IMPOSSIBLE}, 0, 'none', True)[0]\n"
ZEROED += "f = lambda a: g(a).sum()\n"
ADAM_STEP = "\nops.AdamWeightDecay()(a, b, c, 0.1, 0.8, 0.9, 0.01, 0.3, x)\na + 0, b + 0, c + 0"


def in_place(call, oracle, before="", **inputs):
    return case(f"{before}z = x.copy()\nz.{call}\nz", oracle=before + oracle, **inputs)


def with_gradient(loss, **inputs):
    return case(f"ms.value_and_grad(lambda a: {loss})(x)", **inputs)


def numpy_unique(arguments):
    return f"np.unique(x.asnumpy(), return_inverse=True, return_counts=True{arguments})"


CASES = [
    *(
        in_place(f"{f}_()", f"x.{f}()", x="f32[n,m] in 0.1..3")
        for f in ("exp", "floor", "log", "sigmoid", "sign", "tanh")
    ),
    *(in_place(f"{f}_(0.7)", f"ops.{f}(x, 0.7)", x=X) for f in ("floor_divide", "remainder")),
    case("x.masked_scatter(x > 0, y), x.masked_scatter(x[0] > 0, y)", x=X, y="f32[m,n]"),
    with_gradient("(a.masked_scatter(y > 0, a * a) * y).sum()", x=X, y=X),
    in_place("masked_scatter_(x > 0, y)", "x.masked_scatter(x > 0, y)", x=X, y=X),
    in_place("scatter_(1, i, y)", "ops.scatter(x, 1, i, y)", PERMUTED, x=X, y=X),
    in_place("scatter_(1, i[:, :2], y)", "ops.scatter(x, 1, i[:, :2], y[:, :2])", PERMUTED, x=X, y=X),
    in_place("scatter_(1, i, 7)", "ops.scatter(x, 1, i, ops.ones_like(x) * 7)", x=X, i=INDEX),
    in_place("scatter_(1, i, y, reduce='multiply')", "x * ops.scatter(x, 1, i, y)", PERMUTED, x=X, y=X),
    *(
        in_place(call, "ops.tensor_scatter_elements(x, i, y, 1, 'add')", x=X, y=X, i=INDEX)
        for call in ("scatter_add_(1, i, y)", "scatter_(1, i, y, reduce='add')")
    ),
    case("x.fill_diagonal(9.0), x.fill_diagonal(9.0, True), x.T.fill_diagonal(9.0, True)", x="f32[h,2]"),
    in_place("fill_diagonal_(9.0)", "x.fill_diagonal(9.0)", x="f32[3,3,3]"),
    case("x.unfold(2, stride=2)", x="f32[n,2,h,w]"),
    case("x.diff(), ops.diff(x, axis=0, prepend=y, append=y)", x=X, y="f32[1,m]"),
    case(
        "x.unique(return_inverse=True, return_counts=True)",
        oracle=f"a, b, c = {numpy_unique('')}\na, b.reshape(x.shape), c",
        exact=False,
        x="i32[n,m]",
    ),
    case("x.unique(True, True, True, 0)", oracle=numpy_unique(", axis=0"), exact=False, x="i32[h,2] in 0..2"),
    case("ops.unique_consecutive(x, True, True), x.unique_consecutive()", exact=False, x="i64[n,h] in 0..2"),
    case("ops.unique_consecutive(x, True, True, 1)", exact=False, x="i64[2,h] in 0..2"),
    case("ops.bucketize(x, [-1.0, 0.0, 0.5]), ops.bucketize(x, [-1.0, 0.0, 0.5], right=True)", x="i32[n,m]"),
    case(
        "s = ops.sort(x)[0]\n"
        "ops.searchsorted(s, y, out_int32=True), ops.searchsorted(s, x, out_int32=True, right=True)",
        x=X,
        y=X,
    ),
    case("ops.logspace(x, x + 3, 4), ops.logspace(x, -x, 3, 2)", x="f32[]"),
    case("ops.FloatStatus()(x), ops.FloatStatus()(x / 0)", oracle="Tensor([0.0]), Tensor([1.0])", x=X),
    case("ops.NMSWithMask(0.3)(ops.concat([x, x + 2, s], 1))", x="f32[h,2] in 0..2", s="f32[h,1] in 0..1"),
    case(
        "a, b, c = w + 0, y + 0, z + 0" + ADAM_STEP,
        oracle="a, b, c = map(ms.Parameter, (w, y, z))" + ADAM_STEP,
        w="f32[3]",
        y="f32[3]",
        z="f32[3] in 0..1",
        x="f32[3]",
    ),
    case(
        "ops.ctc_loss(ops.log_softmax(x), y, i, j, reduction='none')[0]",
        x="f32[h,n,4]",
        y="i32[n,3] in 1..4",
        i="i32[n] in 5..h+1",
        j="i32[n] in 1..4",
    ),
    case("net(x, y)", net="nn.BiDense(3, 4, 2)", x="f32[n,m,3]", y="f32[n,m,4]"),
    case(
        "ms.vmap(lambda a, b: (a * b, a.sum()), (1, None), (1, 0))(x, y)",
        oracle="x * y[:, None], x.sum(0)",
        x="f32[n,3]",
        y="f32[n]",
    ),
    *(
        with_gradient(f"ops.ctc_loss(ops.log_softmax(a), y, {LENGTHS}, reduction='{how}')[0].sum()", **SEQUENCES)
        for how in ("mean", "sum", "none")
    ),
    with_gradient(f"ops.CTCLossV2()(a, y, {LENGTHS})[0].sum()", x="f32[6,2,4] in -3..0", y="i32[2,3] in 1..4"),
    # Against its documentation, MindSpore on the CPU keeps an infinite loss, and makes only its gradient 0.
    case(ZEROED + "ms.value_and_grad(f)(x)", oracle=ZEROED + "g(x)[1], ms.grad(f)(x)", x="f32[3,2,4]"),
    case(f"ops.ctc_loss(ops.log_softmax(x), {IMPOSSIBLE}, reduction='none')[0]", x="f32[3,2,4]"),
    case(f"ops.ctc_loss(ops.log_softmax(x), y, {LENGTHS})[1][0, :6]", **SEQUENCES),
    case(f"net(ops.log_softmax(x), y - 1, {LENGTHS})", net="nn.CTCLoss(3, 'none')", **SEQUENCES),
    # Past the end of a sequence, MindSpore leaves the gradient unwritten.
    case(f"loss, gradient = ops.CTCLoss()(x, {SPARSE})\nloss, gradient[:4]", x="f32[6,2,4]"),
    case(f"ms.grad(lambda a: (ops.CTCLoss()(a, {SPARSE})[0] * w).sum())(x)[:4]", x="f32[6,2,4]", w="f32[2]"),
]
