from tests.python.api.cases import case

X, C, POSITIVE = "f32[n,3,t]", "f32[3]", "f32[3] in 0.5..2"
ROWS, PROBABILITIES, CLASSES = "f32[m,3]", "f32[m,3] in 0.1..0.9", "i32[m] in 0..3"
STATISTICS = {"g": C, "b": C, "u": C, "v": POSITIVE}
RUNNING = "u, v = ms.Parameter(Tensor([0.0, 1.0, 2.0]), 'u'), ms.Parameter(Tensor([1.0, 2.0, 3.0]), 'v')\n"
REDUCTIONS = ("'none'", "'mean'", "'sum'")

CASES = [
    case("ops.batch_norm(x, u, v, g, b, eps=0.1), ops.BatchNorm()(x, g, b, u, v)", x="f32[n,3,t,2]", **STATISTICS),
    case("ops.batch_norm(x, u, v, None, None)", oracle="(x - u) / ops.sqrt(v + 1e-5)", x=ROWS, u=C, v=POSITIVE),
    case(RUNNING + "ops.batch_norm(x, u, v, g, b, True, 0.3), u * 1, v * 1", x="f32[n,3,t,2]", g=C, b=C),
    case(
        RUNNING + "g, b = ms.Parameter(np.float32([2, 3, 4]), 'g'), ms.Parameter(np.float32([1, 0, 1]), 'b')\n"
        "ops.BatchNorm(True)(x, g, b, u, v), u * 1, v * 1",
        x=ROWS,
    ),
    case("ops.LayerNorm()(x, g, b)", x=X, g="f32[3,t]", b="f32[3,t]"),
    case("ops.LayerNorm(-1, -1, 0.1)(x, g, b), ops.LayerNorm(1, 2)(x, g, b)", x=X, g="f32[t]", b="f32[t]"),
    case("ops.LayerNorm()(x, g, b)", x="f16[m,3]", g=C, b=C, tolerance=5e-3),
    case(
        "ops.layer_norm(x, (3,), g, b), ops.layer_norm(x, x.shape)",
        oracle="ops.LayerNorm(1, 1, 1e-5)(x, g, b)[0], (x - x.mean()) / ops.sqrt(x.var() + 1e-5)",
        x=ROWS,
        g=C,
        b=C,
    ),
    case("ops.group_norm(x, 2, g, b), ops.group_norm(x, 4)", x="f32[n,4,t]", g="f32[4]", b="f32[4]"),
    case(
        "ops.rms_norm(x, g), ops.RmsNorm()(x, g)",
        oracle="r = ops.rsqrt(ops.mean(x * x, -1, True) + 1e-6)\n(x * r * g, r) * 2",
        x=ROWS,
        g=C,
    ),
    case("ops.LRN(1, 2.0, 0.5, 0.75)(x)", x="f32[n,4,2,2]"),
    case(
        "ops.dropout(x, 0.0), ops.dropout(x, 0.5, False), ops.dropout2d(x, 0.5, False), ops.Dropout(1.0)(x)",
        x="f32[n,2,2,2]",
    ),
    *(
        case(code.replace("?", reduction), **inputs)
        for reduction in REDUCTIONS
        for code, inputs in (
            ("ops.mse_loss(x, y, ?), ops.l1_loss(x, y, ?), ops.huber_loss(x, y, ?, 0.5)", {"x": ROWS, "y": ROWS}),
            ("ops.smooth_l1_loss(x, y, 0.5, ?), ops.kl_div(x, y, ?)", {"x": ROWS, "y": PROBABILITIES}),
            ("ops.binary_cross_entropy(x, y, y, ?)", {"x": PROBABILITIES, "y": PROBABILITIES}),
            ("ops.binary_cross_entropy_with_logits(x, y, y, w, ?)", {"x": ROWS, "y": PROBABILITIES, "w": POSITIVE}),
            (
                "ops.cross_entropy(x, y, reduction=?), ops.nll_loss(x, y, w, 1, ?)",
                {"x": ROWS, "y": CLASSES, "w": POSITIVE},
            ),
            ("ops.cross_entropy(x, y, w, 1, ?, 0.2)", {"x": X, "y": "i32[n,t] in 0..3", "w": POSITIVE}),
            ("ops.cross_entropy(x, y, w, -100, ?, 0.2)", {"x": ROWS, "y": PROBABILITIES, "w": POSITIVE}),
        )
    ),
    case("ops.kl_div(x, y, 'batchmean'), ops.SmoothL1Loss()(x, y)", x=ROWS, y=PROBABILITIES),
    case("ops.binary_cross_entropy(Tensor([0.0, 1.0, 1.0]), Tensor([1.0, 0.0, 1.0]), reduction='none')"),
    case("ops.SigmoidCrossEntropyWithLogits()(x, y)", x="f32[m,3] in -200..200", y=PROBABILITIES),
    case("ops.SoftmaxCrossEntropyWithLogits()(x, y), ops.BCEWithLogitsLoss()(x, y, y, y)", x=ROWS, y=PROBABILITIES),
    case("ops.BinaryCrossEntropy()(x, y, None)", x=PROBABILITIES, y=PROBABILITIES),
    case(
        "ops.SparseSoftmaxCrossEntropyWithLogits()(x, y), ops.SparseSoftmaxCrossEntropyWithLogits(True)(x, y)",
        x=ROWS,
        y=CLASSES,
    ),
    case("ops.KLDivLoss('sum')(x, y), ops.L2Loss()(x)", x=ROWS, y=PROBABILITIES),
    case("ops.NLLLoss()(x, y, w)", x=ROWS, y=CLASSES, w=POSITIVE),
    case(RUNNING + "ops.assign(u, x)\nops.assign_add(u, x)\nops.assign_sub(v, u)\nu * 1, v * 1", x=C),
    case(RUNNING + "ops.Assign()(u, x)\nops.AssignAdd()(u, x)\nops.AssignSub()(v, u)\nu * 1, v * 1", x=C),
    case("ops.depend(x, y), ops.Depend()(y, x), ops.stop_gradient(x)", x=X, y=C),
    case("ops.HyperMap()(ops.add, (x, [y, y]), (y, [y, x])), ops.Map(reverse=True)(ops.neg, [x, y])", x=ROWS, y=C),
    case(
        "scale = ops.MultitypeFuncGraph('scale')\nscale.register('Number', 'Tensor')(lambda a, b: a * b)\n"
        "scale.register('Tensor', 'Tensor')(lambda a, b: a + b)\n"
        "ops.HyperMap()(ops.partial(scale, 2), (x, y)), ops.Partial()(scale, y)(x)",
        x=ROWS,
        y=C,
    ),
    case("ops.constexpr(lambda a: a + 1)(ops.tuple_len(x.shape)) * x", x=X),
    case("ops.WhileLoop()(lambda a: a.sum() < 40, lambda a: a * 2, x)", x=PROBABILITIES),
    case("ops.operations.Add()(x, x), ops.functional.mul(x, x), ops.composite.clip_by_value(x, 0, 1)", x=X),
]
