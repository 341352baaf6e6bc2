from tests.python.api.cases.layers import layer

WEIGHT = "Tensor([0.5, 1.0, 2.0])"


def loss(net, x="f32[m,3]", y="f32[m,3] in 0..1"):
    return layer(net, x, "net(x, y)", y=y)


CASES = [
    *(loss(net) for net in ("L1Loss()", "L1Loss('none')", "MAELoss('sum')", "MSELoss()", "RMSELoss()", "HuberLoss()")),
    *(loss(net) for net in ("SmoothL1Loss()", "SmoothL1Loss(0.5, 'mean')", "HuberLoss('none', 0.5)")),
    *(loss(net) for net in ("KLDivLoss()", "KLDivLoss('batchmean')", "BCEWithLogitsLoss()", "CrossEntropyLoss()")),
    loss(f"BCEWithLogitsLoss('none', {WEIGHT}, {WEIGHT})"),
    loss("MSELoss('none')", y="i32[3]"),
    loss("BCELoss()", "f32[m,3] in 0.1..0.9"),
    loss(f"BCELoss({WEIGHT}, 'sum')", "f32[3] in 0.1..0.9", "f32[3] in 0..1"),
    loss("SoftmaxCrossEntropyWithLogits()"),
    *(
        loss(net, y="i32[m] in 0..3")
        for net in (
            *("NLLLoss()", f"NLLLoss({WEIGHT}, 1, 'none')", "CrossEntropyLoss()"),
            f"CrossEntropyLoss({WEIGHT}, 1, 'mean', 0.1)",
            *("SoftmaxCrossEntropyWithLogits(True)", "SoftmaxCrossEntropyWithLogits(True, 'mean')"),
        )
    ),
    loss("CrossEntropyLoss(reduction='none')", "f32[n,3,k,t]", "i32[n,k,t] in 0..3"),
    layer(
        "LossBase('sum')",
        "f16[n,3]",
        "net.get_loss(x), net.get_loss(x, w), net.get_loss(x, 0.5)",
        w="f32[3]",
        tolerance=1e-2,
    ),
]
