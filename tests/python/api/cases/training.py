from tests.python.api.cases import case

X, ROWS = "f32[n,3]", "f32[m,3]"
DENSE = "nn.Dense(3, 2)"
TWO = "f = lambda a, b: (a * a * b, ops.sin(a).sum())\n"
ALL = "ms.value_and_grad(lambda a: ops.sin(net(a)).sum(), 0, net.trainable_params())(x)"
STATE = "[p * 1 for p in sorted(step.get_parameters(), key=lambda p: p.name)]"
GROUPS = "[{'params': [net.weight], 'weight_decay': 0.3}, {'params': [net.bias], 'lr': 0.05}]"
LAYERS = {
    "nn.Conv2d(4, 6, 3, 2, has_bias=True)": "f32[n,4,h,w]",
    "nn.Conv2d(4, 6, (3, 2), 1, 'pad', (1, 0, 2, 1), 2, 2)": "f32[n,4,h,w]",
    "nn.Conv2d(4, 4, 3, 2, 'valid', group=4)": "f32[n,4,h,w]",
    "nn.Conv1d(2, 3, 2, 2)": "f32[n,2,h]",
    "nn.Conv2dTranspose(4, 3, 3, 2, has_bias=True)": "f32[n,4,t,k]",
    "nn.Conv2dTranspose(4, 3, 3, 2, 'pad', 1)": "f32[n,4,t,k]",
    "nn.BatchNorm2d(3).set_train()": "f32[n,3,t,k]",
    "nn.BatchNorm1d(3).set_train()": ROWS,
    "nn.BatchNorm2d(3)": "f32[n,3,t,k]",
    "nn.LayerNorm((3,))": "f32[n,t,3]",
    "nn.GroupNorm(2, 4)": "f32[n,4,t,k]",
}
FUNCTIONS = (
    "nn.MaxPool2d(3, 2, 'same')(a)",
    "nn.MaxPool2d(2, 2)(a)",
    "nn.AvgPool2d(3, 2, 'same')(a)",
    "ops.adaptive_avg_pool2d(a, (3, 4))",
    "ops.softmax(a, 1)",
    "ops.log_softmax(a)",
    "ops.gather(a, Tensor([[0, 2], [2, 1]]), 2)",
)
LOSSES = {
    "nn.CrossEntropyLoss(label_smoothing=0.1)": "i32[m] in 0..3",
    "nn.SoftmaxCrossEntropyWithLogits(True, 'mean')": "i32[m] in 0..3",
    "nn.NLLLoss()": "i32[m] in 0..3",
    "nn.MSELoss()": ROWS,
    "nn.L1Loss()": ROWS,
    "nn.SmoothL1Loss()": ROWS,
}
OPTIMIZERS = (
    "nn.SGD(net.trainable_params())",
    "nn.SGD(net.trainable_params(), 0.1, 0.9, 0.2, 0.1, loss_scale=2.0)",
    f"nn.SGD({GROUPS}, 0.1, 0.9, nesterov=True)",
    "nn.Momentum(net.trainable_params(), [0.1, 0.05, 0.02], 0.9, 0.1, 2.0)",
    f"nn.Momentum({GROUPS}, 0.1, 0.8)",
    "nn.Adam(net.trainable_params(), 0.1, weight_decay=0.1)",
    "nn.Adam(net.trainable_params(), 0.1, use_nesterov=True)",
    "nn.Adam(net.trainable_params(), 0.1, use_amsgrad=True)",
    "nn.AdamWeightDecay(net.trainable_params(), 0.01, weight_decay=0.1)",
    f"nn.AdamWeightDecay({GROUPS}, 0.01)",
)

CASES = [
    case(TWO + "ms.grad(f)(x, y), ms.grad(f, (0, 1))(x, y), ms.grad(f, (1,), has_aux=True)(x, y)", x=X, y="f32[3]"),
    case(TWO + "ms.value_and_grad(f, (1, 0), has_aux=True)(x, y)", x=X, y=X),
    case(TWO + "ops.GradOperation()(f)(x, y), ops.GradOperation(True)(f)(x, y)", x=X, y=X),
    case(TWO + "ops.GradOperation(True, sens_param=True)(f)(x, y, (y, x.sum()))", x=X, y=X),
    case(TWO + "ms.value_and_grad(f, 1, sens_param=True)(x, y, (y, x.sum()))", x=X, y=X),
    case(
        "ms.grad(net, None, [net.weight, net.bias])(x)",
        "(lambda d: setattr(d.bias, 'requires_grad', False) or d)(nn.Dense(3, 2))",
        x=X,
    ),
    case("r, back = ms.vjp(lambda a, b: a * ops.exp(b), x, y)\nr, back(x)", x=X, y=X),
    case("ms.grad(ms.grad(ms.grad(lambda a: ops.tanh(a) * a)))(x)", x=X),
    case("ms.grad(lambda a: a * ops.stop_gradient(a))(x)", x=X),
    case("ms.get_grad(ms.grad(net, 0, net.trainable_params(), return_ids=True)(x), net.weight)", DENSE, x=X),
    case("ms.grad(net, None, net.weight)(x)", DENSE, x=X),
    case("ops.GradOperation(True, True)(net, ms.ParameterTuple(net.trainable_params()))(x)", DENSE, x=X),
    case(
        "ms.grad(lambda: ops.sin(net(x)), None, net.trainable_params())()", "nn.Embedding(4, 3)", x="i32[n,t] in 0..4"
    ),
    *(case(ALL, layer, x=x, tolerance=1e-3) for layer, x in LAYERS.items()),
    *(case(f"ms.grad(lambda a: ops.sin({code}))(x)", x="f32[n,2,h,w]") for code in FUNCTIONS),
    *(case("ms.grad(net)(x, y)", loss, x=ROWS, y=y) for loss, y in LOSSES.items()),
    # At a second size, MindSpore would divide by the count of the first.
    case("ms.grad(net)(x, y)", "nn.BCEWithLogitsLoss()", x="f32[4,3]", y="f32[4,3] in 0..1"),
    # On the CPU, MindSpore's Momentum ignores use_nesterov.
    case(
        "o = nn.Momentum([net.bias], 0.1, 0.8, use_nesterov=True)\no((x,))\no((x * x,))\nnet.bias * 1",
        DENSE,
        oracle="o = nn.SGD([net.bias], 0.1, 0.8, nesterov=True)\no((x,))\no((x * x,))\nnet.bias * 1",
        x="f32[2]",
    ),
    *(
        case(
            f"step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), {optimizer})\n"
            f"[step(x, y) * 1 for _ in range(3)], {STATE}",
            DENSE,
            x=X,
            y="f32[n,2]",
        )
        for optimizer in OPTIMIZERS
    ),
]
