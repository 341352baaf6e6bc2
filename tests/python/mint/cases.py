"""Uses of `mint` that run on primir, MindSpore and PyTorch alike. This module imports none of them.

A case's `oracle` is what PyTorch runs, where it spells the call otherwise or MindSpore means something else.
"""

import numpy as np

from tests.python.api.cases import RECORDS, case, seeded

VALUES, TYPES = RECORDS / "mint.json.xz", RECORDS / "mint_types.json.xz"

X, POSITIVE, UNIT = "f32[n,m]", "f32[n,m] in 0.1..3", "f32[n,m] in 0.1..0.9"
INTS, HALVES = "i32[n,m] in -4..5", "f16[n,m] in 0.5..2"
LINE, IMAGE, VOLUME = "f32[n,4,w]", "f32[n,4,h,w]", "f32[n,4,t,h,w]"


def build(case, framework, mint, code=None):
    """The function of the inputs, and the cell that it calls `net`."""
    names = {"ms": framework, "mint": mint, "nn": mint.nn, "F": mint.nn.functional, "__name__": __name__}
    net = names["net"] = eval(case.net, names) if case.net else None
    *statements, result = (code or case.code).split("\n")
    exec("\n ".join([f"def function({', '.join(case.inputs)}):", *statements, f"return {result}"]), names)
    return names["function"], net


def weights(path, shape):
    if path == "num_batches_tracked":
        return np.array(2)
    return seeded(path, "float32", tuple(shape), *((0.5, 1.5) if path == "running_var" else (-0.5, 0.5)))


def each(names, code, oracle=None, **given):
    return [case(code.replace("@", x), oracle=oracle and oracle.replace("@", x), **given) for x in names.split()]


def calls(text, **inputs):
    """The calls are apart by semicolons. After `=>` comes PyTorch's form."""
    pairs = (call.partition("=>") for call in text.split(";"))
    return [case(code.strip(), oracle=oracle.strip() or None, **inputs) for code, _, oracle in pairs]


def layers(text, code="net(x)", **inputs):
    return [case(code, f"nn.{net.strip()}", **inputs) for net in text.split(";")]


ELEMENTWISE = [
    *each(
        "abs neg negative sign square exp exp2 expm1 sin cos tan atan arctan sinh cosh tanh asinh arcsinh erf erfc "
        "sigmoid floor ceil trunc fix round frac clone logical_not",
        "mint.@(x)",
        x=X,
    ),
    *each("sqrt rsqrt reciprocal log log2 log10 log1p asin arcsin acos arccos atanh arctanh", "mint.@(x)", x=UNIT),
    *each("acosh arccosh", "mint.@(x + 1)", x=POSITIVE),
    *each("isnan isinf isneginf isfinite nan_to_num", "mint.@(mint.div(x, 0.0))", x=INTS),
    *each("sqrt bitwise_not", "mint.@(mint.abs(x))", x=INTS),
    *each(
        "add sub mul div divide floor_divide remainder fmod maximum minimum atan2 arctan2 logaddexp xlogy max min",
        "mint.@(x, y)",
        x=X,
        y="f32[m] in 0.5..2",
    ),
    *each(
        "eq ne not_equal less lt less_equal le greater gt greater_equal ge logical_and logical_or logical_xor "
        "bitwise_and bitwise_or bitwise_xor isclose",
        "mint.@(x, y)",
        x="i32[n,m]",
        y="i32[m]",
    ),
    *each(
        "add sub maximum minimum pow clamp",
        "mint.@(x, y)",
        oracle="mint.@(x.float(), y)",
        x=HALVES,
        y="f32[] in 1..2",
    ),
    *each("mul div", "mint.@(x, y)", tolerance=2e-3, x=HALVES, y="f32[] in 1..2"),
    *calls("mint.where(x > 1, x, y) => mint.where(x > 1, x.float(), y)", x=HALVES, y="f32[]"),
    *calls(
        """mint.add(x, x, alpha=2); mint.sub(x, 1.5, alpha=2); mint.div(x, 3); mint.div(x, 3, rounding_mode='trunc');
        mint.div(x, 3, rounding_mode='floor'); mint.pow(x, 2); mint.pow(2.0, x); mint.clamp(x, 0.5); mint.mul(x, 0.5);
        mint.clip(x, max=1); mint.where(x > 0, 1, 0); mint.where(x > 0, 1.0, x); mint.remainder(x, 3);
        mint.abs(x > 0) => x > 0; mint.square(x > 0) => x > 0""",
        x=INTS,
    ),
    *calls(
        """mint.round(x, decimals=1); mint.lerp(x, x * x, 0.3); mint.addcmul(x, x, x, value=2); mint.softmax(x, 0);
        mint.softmax(x, -1, dtype=ms.float64); mint.nan_to_num(x / 0, 1.0, 2.0, 3.0);
        x * mint.equal(x, x + 1); x * mint.equal(x, x); x * mint.allclose(x, x + 1e-3, atol=1e-2)""",
        x=X,
    ),
]

CREATION = calls(
    """mint.zeros(x.shape); mint.ones(x.shape[1], dtype=ms.int32); mint.full(x.shape, 2); mint.full(x.shape, 2.5);
    mint.full((2,), True); mint.full((2,), x.shape[0], dtype=ms.float16); mint.zeros_like(x);
    mint.ones_like(x, dtype=ms.int64); mint.full_like(x, 3); mint.zeros_like(mint.empty(2, x.shape[0]));
    mint.ones_like(mint.empty_like(x, dtype=ms.int32)); mint.arange(x.shape[1]); mint.arange(1, x.shape[1], 0.5);
    mint.arange(x.shape[1], 0, -2, dtype=ms.int32); mint.linspace(0, 1, x.shape[1]); mint.eye(x.shape[1]);
    mint.eye(2, x.shape[1], ms.int32) => mint.eye(2, x.shape[1], dtype=ms.int32); mint.floor(mint.rand(*x.shape));
    mint.floor(mint.rand_like(x)); mint.zeros_like(mint.randn(x.shape)); mint.zeros_like(mint.randn_like(x));
    mint.randint(1, x.shape); mint.randint(3, 4, x.shape); mint.randint_like(x, 3, 4); mint.randint_like(x, 1);
    mint.sort(mint.randperm(x.shape[1]))[0]; mint.normal(x, 0.0); mint.normal(2.0, 0.0, x.shape);
    mint.bernoulli((x > 0).float()); mint.multinomial(mint.eye(x.shape[1]), 1);
    mint.multinomial(mint.eye(x.shape[1]), 2, True)""",
    x=X,
)

REDUCTIONS = [
    *each("sum prod mean amax amin argmax argmin max min median var std norm count_nonzero", "mint.@(x)", x=X),
    *each("sum prod mean amax amin argmax argmin max min median logsumexp", "mint.@(x, 1, True)", x=X),
    *each("var std var_mean std_mean", "mint.@(x, 1, correction=0, keepdim=True)", x=X),
    *each("all any", "mint.@(x, 0)", x=INTS),
    *each("sum prod cumprod", "mint.@(x, 1)", x=INTS),
    *calls(
        """mint.mean(x, 1) => x.double().mean(1).int(); mint.cumsum(x, 1) => mint.cumsum(x, 1, dtype=ms.int32);
        mint.all(x > 0, ()) => mint.all(x > 0); mint.sum(x > 0); mint.cumsum(x > 0, 0)""",
        x=INTS,
    ),
    *calls("mint.all(x) => mint.all(x.bool())", x="u8[n,m]"),
    *calls(
        """mint.sum(x, (0, 1), dtype=ms.float64); mint.norm(x, 1, 1); mint.linalg.norm(x, None, 1, True);
        mint.linalg.vector_norm(x, 3, 0); mint.cumprod(x, 1); mint.diff(x, 1, 1, x); mint.sort(x, descending=True);
        mint.cumsum(x, 1, ms.float64) => mint.cumsum(x, 1, dtype=ms.float64); mint.argsort(x, 0, True);
        mint.topk(x, 2); mint.topk(x, 1, 0, False); mint.searchsorted(mint.sort(x)[0], x, right=True);
        mint.searchsorted(x, x + 0.1, sorter=mint.argsort(x))""",
        x=X,
    ),
    *calls(
        """mint.unique(x, True, True, True); mint.unique_consecutive(x, True, True); mint.nonzero(x); mint.where(x > 0);
        mint.nonzero(x, as_tuple=True); mint.masked_select(x, x > 0); mint.bincount(mint.abs(x[0]), None, 2);
        F.one_hot(mint.abs(x).long()); mint.repeat_interleave(x, mint.abs(x[0]).long(), 1)""",
        exact=False,
        x=INTS,
    ),
]

SHAPES = [
    *calls(
        """mint.reshape(x, (-1, 1)); mint.flatten(x); mint.ravel(x); mint.squeeze(x[None], 0); mint.unsqueeze(x, -1);
        mint.squeeze(mint.ones((1, 2, 1)), ()) => mint.ones(2); mint.permute(x, (1, 0)); mint.transpose(x, 0, -1);
        mint.swapaxes(x, 0, 1); mint.t(x); mint.broadcast_to(x, (2, -1, -1)); mint.meshgrid(x[0], x[:, 0]);
        mint.meshgrid([x[0], x[:, 0]], indexing='xy'); mint.narrow(x, 1, 1, 2); mint.select(x, 1, -1);
        mint.split(x, [1, x.shape[1] - 1], 1); mint.cat([x, x * 2], -1); mint.concat((x, x)); mint.stack([x, -x], 1);
        mint.hstack([x, x]); mint.tile(x, (2,)); mint.repeat_interleave(x, 2, 1); mint.flip(x, (1,)); mint.roll(x, 1);
        mint.roll(x, (1, -2), (0, 1)); mint.tril(x); mint.triu(x, 1); mint.diag(x[0], 1); mint.diag(x)""",
        x=X,
    ),
    *calls("mint.split(x, 3, 1); mint.chunk(x, 3, 1); mint.unbind(x, 1); F.flatten(x, 1) => x.flatten(1)", x=LINE),
    case("y = mint.clone(x)\nmint.transpose(y, 0, 1)[0] = 7\nmint.split(y, [1, y.shape[1] - 1], 1)[1][0] = 8\ny", x=X),
    *calls(
        """mint.gather(x, 1, i); mint.index_select(x, 1, i[0]); mint.take(x, i); mint.scatter(x, 1, i, 2.0);
        mint.scatter(x, 1, i[:, :1], x * 2); mint.scatter_add(x, 1, i, x);
        mint.index_add(x, 1, i[0], x[:, :2], alpha=2)""",
        x=X,
        i="i64[n,2] in 0..m",
    ),
    *calls(
        """mint.matmul(x[None], y); mint.mm(x, y); mint.bmm(x[None], y[None]); mint.mv(x, y[:, 0]);
        mint.dot(x[0], y[:, 0]); mint.outer(x[0], y[0]); mint.addmm(y[0], x, y, beta=2, alpha=3);
        mint.baddbmm(y[0], x[None], y[None], beta=0.5); mint.einsum('ij,jk->ki', x, y); mint.cdist(x, mint.t(y), 1.0);
        F.linear(x, mint.t(y), y[0])""",
        x=X,
        y="f32[m,k]",
    ),
]

FUNCTIONAL = [
    *each(
        "relu relu6 hardtanh leaky_relu elu selu gelu silu mish hardsigmoid hardswish hardshrink softshrink softplus "
        "logsigmoid sigmoid tanh softmax log_softmax normalize",
        "F.@(x * 4)",
        x=X,
    ),
    *calls(
        """F.mse_loss(x, y) => F.mse_loss(x.float(), y).half();
        F.binary_cross_entropy_with_logits(y, x) => F.binary_cross_entropy_with_logits(y, x.float()).half()""",
        tolerance=2e-3,
        x=HALVES,
        y=X,
    ),
    case("y = x * 1\nF.relu_(y)\nF.silu(y, True)\ny", x=X),
    *calls(
        """F.gelu(x, approximate='tanh'); F.softmax(x); F.softmax(x, 1, ms.float64) => F.softmax(x.double(), 1);
        F.softplus(x, 2, 1); F.leaky_relu(x, 0.3); F.dropout(x, 0.5, False); F.dropout(x, 1.0); F.pad(x, (1, -1));
        F.pad(x, (1, 2, 0, 1), value=3.0); F.pad(x, (2, 1), 'reflect'); F.interpolate(x, 11, mode='linear');
        F.layer_norm(x, x.shape[-1:]); F.group_norm(x, 2); F.batch_norm(x, None, None, training=True)""",
        x=LINE,
    ),
    *calls(
        """F.interpolate(x, scale_factor=2.0); F.interpolate(x, (5, 8), None, 'bicubic', True);
        F.grid_sample(x, mint.permute(x[:, :2], (0, 2, 3, 1)), 'bilinear', 'border', True);
        F.fold(F.unfold(x, 2), x.shape[2:], 2); F.max_pool2d(x, 3, 2, 1, 1, True, True)""",
        x=IMAGE,
    ),
    *calls(
        """F.one_hot(i, 4) => F.one_hot(i.long(), 4).int();
        F.cross_entropy(x, i, None, 1, 'sum', 0.2) => F.cross_entropy(x, i.long(), None, None, 1, None, 'sum', 0.2);
        F.nll_loss(x, i, None, 2, 'none') => F.nll_loss(x, i.long(), ignore_index=2, reduction='none')""",
        x="f32[k,4]",
        i="i32[k] in 0..4",
    ),
]

LAYERS = [
    *layers(
        """ReLU(); ReLU6(); Hardtanh(-0.5, 0.7); Threshold(0.5, 3.0); ELU(0.5); SELU(); GELU('tanh'); SiLU(); Mish();
        GLU(1); Sigmoid(); LogSigmoid(); Tanh(); Softmax(1); LogSoftmax(-1); Dropout(0.5); Dropout2d(0.5); Identity(3);
        Hardshrink(0.3); Hardsigmoid(); Hardswish(); Softshrink(0.3); PReLU(); PReLU(4); Flatten(); PixelShuffle(2);
        Conv2d(4, 6, 3); Conv2d(4, 6, (3, 2), 2, 1, 2, 2, False); Conv2d(4, 2, 2, padding='same');
        Conv2d(4, 2, 3, 1, (1, 2), padding_mode='reflect'); Conv2d(4, 2, (2, 4), 1, 'same', padding_mode='replicate');
        ConvTranspose2d(4, 6, 3, 2, 1, 1, 2); BatchNorm2d(4); BatchNorm2d(4, 0.1, 0.1, False, False); GroupNorm(2, 4);
        AvgPool2d(3, 2, 1, True, False); AvgPool2d(2, divisor_override=3); MaxPool2d(2);
        MaxPool2d(3, 2, 1, 1, False, True); AdaptiveAvgPool2d((2, 3)); Upsample(None, 1.5, 'bilinear');
        Unfold(2, 1, 1, 2); ZeroPad2d((1, 2, 0, 1)); ConstantPad2d(1, 2.0); ReflectionPad2d(2); ReplicationPad2d(1)""",
        x=IMAGE,
    ),
    *layers(
        """Conv1d(4, 2, 3, 2, 1); Conv1d(4, 2, 3, 1, 2, padding_mode='circular'); BatchNorm1d(4); AvgPool1d(2);
        AdaptiveAvgPool1d(2); AdaptiveMaxPool1d(2); ZeroPad1d(1); ConstantPad1d((1, 2), 3.0); ReflectionPad1d(1);
        ReplicationPad1d((0, 2))""",
        x=LINE,
    ),
    *layers(
        """Conv3d(4, 2, 2, 2); BatchNorm3d(4); AvgPool3d(2); AdaptiveAvgPool3d(1); ZeroPad3d(1); ConstantPad3d(1, 2.0);
        ReflectionPad3d(1); ReplicationPad3d(1)""",
        x=VOLUME,
    ),
    *layers(
        "Linear(4, 3); Linear(4, 3, False); LayerNorm(4); LayerNorm([4], 0.1, bias=False); LayerNorm(4, 0.1, False)",
        x="f32[n,m,4]",
    ),
    *layers("Embedding(5, 3); Embedding(5, 3, -1)", x="i32[n,m] in 0..5"),
    *layers("ConvTranspose2d(4, 2, 3, 2, 1)", "net(x, (x.shape[2] * 2, x.shape[3] * 2 - 1))", x=IMAGE),
    *(
        case(
            "net.set_train()(x), net.running_mean * 1, net.running_var * 1, net.num_batches_tracked * 1",
            net,
            "net.train()(x), net.running_mean, net.running_var, net.num_batches_tracked",
            x=LINE,
        )
        for net in ("nn.BatchNorm1d(4, momentum=0.3)", "nn.BatchNorm1d(4, momentum=None)")
    ),
    *layers(
        """L1Loss(); MSELoss(reduction='sum'); SmoothL1Loss(beta=0.3); KLDivLoss(reduction='sum'); BCELoss();
        BCEWithLogitsLoss(pos_weight=mint.full((1,), 2.0)); CrossEntropyLoss(reduction='none')""",
        "net(x, y)",
        x=UNIT,
        y=UNIT,
    ),
    *layers(
        "NLLLoss(ignore_index=9); CrossEntropyLoss(mint.arange(1.0, 5.0), label_smoothing=0.1)",
        "net(x, y)",
        x="f32[k,4]",
        y="i64[k] in 0..4",
    ),
]

CASES = [*ELEMENTWISE, *CREATION, *REDUCTIONS, *SHAPES, *FUNCTIONAL, *LAYERS]
