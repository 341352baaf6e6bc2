"""MindSpore 2.10 judges every case but these. For each reason, the code of its cases and the same in PyTorch."""

from dataclasses import replace

CLASSES, TORCH_CLASSES = "Tensor(np.int32([1, 0]))", "Tensor([1, 0])"

BY_PYTORCH = {
    "MindSpore lacks the function, or a CPU kernel for it or for its gradient": {
        "ops.squared_difference(x, y)": "(x - y) ** 2",
        "ops.real_div(x, y)": "x / y",
        "ops.reduce_prod(x, 1)": "x.prod(1)",
        "ops.max_pool1d(x, 2, 1)": "F.max_pool1d(x, 2, 1)",
        "ops.conv_transpose2d(x, y, stride=2)": "F.conv_transpose2d(x, y, stride=2)",
        "ops.layer_norm(x, (3,), y, z, 0.01)": "F.layer_norm(x, (3,), y, z, 0.01)",
        "ops.rms_norm(x, y, 0.01)[0]": "F.rms_norm(x, (3,), y, 0.01)",
        "ops.einsum('ij,kj->ik', x, y)": "torch.einsum('ij,kj->ik', x, y)",
        "ops.unique_consecutive(x).square().sum()": "x[[0, 2, 3]].square().sum()",
        "ops.roll(x, 1)": "x.roll(1)",
        "ops.unflatten(x, 0, (2, 2))": "x.unflatten(0, (2, 2))",
        "ops.unique(x)[0].square().sum()": "x[[0, 1, 3]].square().sum()",
    },
    "MindSpore's gradient raises an error": {
        "mnp.flip(x)": "x.flip(0, 1)",
        "ops.strided_slice(x, (3, 0), (0, 3), (-2, 2))": "x[[3, 1], ::2]",
        "ops.mv(x, y)": "x.mv(y)",
        "ops.avg_pool1d(x, 2, 1)": "F.avg_pool1d(x, 2, 1)",
        "ops.adaptive_avg_pool1d(x, 2)": "F.adaptive_avg_pool1d(x, 2)",
        "ops.adaptive_max_pool1d(x, 2)": "F.adaptive_max_pool1d(x, 2)",
        "ops.conv1d(x, y)": "F.conv1d(x, y)",
    },
    "MindSpore's CPU kernel loses digits or overflows": {
        "ops.tanh(x)": "x.tanh()",
        "mnp.tanh(x)": "x.tanh()",
        "ops.expm1(x)": "x.expm1()",
        "ops.log1p(x)": "x.log1p()",
        "ops.logsigmoid(x)": "F.logsigmoid(x)",
        "ops.mish(x)": "F.mish(x)",
        "mnp.remainder(x, y)": "x.remainder(y)",
    },
    "MindSpore's gradient is not the slope of its own function": {
        "ops.selu(x)": "F.selu(x)",
        "ops.L2Normalize(1)(x)": "x / (x * x).sum(1, True).clamp(min=1e-4).sqrt()",
    },
    "MindSpore's gradient is NaN at a zero": {
        "mnp.sign(x)": "x.sign()",
        "ops.atan2(x, y)": "x.atan2(y)",
        "mnp.arctan2(x, y)": "x.atan2(y)",
        "ops.pow(x, y)": "x**y",
        "ops.pow(x, 0)": "x**0",
        "ops.cumprod(x, 1)": "x.cumprod(1)",
        "ops.var(x, 1)": "x.var(1, correction=0)",
        "ops.std(x, 1)": "x.std(1, correction=0)",
        "mnp.std(x, 1)": "x.std(1, correction=0)",
        "x.std(1)": "x.std(1, correction=0)",
        "ops.stack(ops.var_mean(x, 1, 1))": "torch.stack(torch.var_mean(x, 1))",
        "ops.stack(ops.std_mean(x, 1, 1))": "torch.stack(torch.std_mean(x, 1))",
        "ops.vector_norm(x, 2, 1)": "x.norm(2, 1)",
        "ops.vector_norm(x, 3, 1)": "x.norm(3, 1)",
        "ops.norm(x, 0.5, 1)": "x.norm(0.5, 1)",
        "ops.clip_by_norm([x], 1.0)[0]": "x * (1 / (x.norm() + 1e-6)).clamp(max=1)",
        "ops.norm(x)": "x.norm()",
        "mnp.norm(x)": "x.norm()",
        "ops.clip_by_global_norm((x,))[0]": "x / x.norm().clamp(min=1)",
    },
    "MindSpore multiplies an infinite logarithm by 0": {
        "ops.xlogy(x, Tensor(np.float32([0])))": "x.xlogy(Tensor([0.0]))",
        f"ops.cross_entropy(x, {CLASSES})": f"F.cross_entropy(x, {TORCH_CLASSES})",
        f"nn.CrossEntropyLoss()(x, {CLASSES})": f"F.cross_entropy(x, {TORCH_CLASSES})",
        f"ops.nll_loss(x, {CLASSES})": f"F.nll_loss(x, {TORCH_CLASSES})",
        f"nn.NLLLoss()(x, {CLASSES})": f"F.nll_loss(x, {TORCH_CLASSES})",
        f"nn.SoftmaxCrossEntropyWithLogits(True, 'none')(x, {CLASSES})": (
            f"F.cross_entropy(x, {TORCH_CLASSES}, reduction='none')"
        ),
    },
}
IN_PYTORCH = {code: other for cases in BY_PYTORCH.values() for code, other in cases.items()}


def judged(case):
    return replace(case, torch=IN_PYTORCH.get(case.code))
