from tests.python.ops.samples.sample import Sample

CLASSES = {"target": (0, "c"), "weight": (0.5, 2)}
FILLED = "n * c >= 1"
# The mean over no target at all is not a number.
ONE_IGNORED = {"target": lambda rng, shape, binding: [[-100, 1]] * shape[0], "weight": (0.5, 2)}

SAMPLES = [
    sample
    for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    for sample in (
        Sample("float[n,c] x, int64[n] target", f"y = {name}(x, target)", opset=13, values=CLASSES, only=FILLED),
        Sample(
            "float[n,c,3] x, int64[m,3] target, float[k] weight",
            f'y = {name}<reduction="none">(x, target, weight)',
            values=CLASSES,
            needs="n == m and c == k and (c >= 1 or n == 0)",
            only=FILLED,
        ),
        Sample(
            "float[n,c,2,2] x, int32[n,2,2] target",
            f'y = {name}<reduction="sum", ignore_index=1>(x, target)',
            values=CLASSES,
            only=FILLED,
            reference=True,
        ),
        Sample(
            "float[n,3,2] x, int64[n,2] target, float[3] weight",
            f"y = {name}<ignore_index=-100>(x, target, weight)",
            values=ONE_IGNORED,
            only="n >= 1",
        ),
    )
] + [Sample("float[n,c] x, int64[n] target", "y, p = SoftmaxCrossEntropyLoss(x, target)", values=CLASSES, only=FILLED)]
