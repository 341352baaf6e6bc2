import numpy as np

from tests.python.training.edges import case
from tests.python.training.edges.oracles import judged

INF = np.inf
KINKS = [-6, -3, -1, -0.5, 0, 0.5, 1, 3, 6]
TAILS = [-100, -30, -9, 9, 30, 100]
UNIT, POSITIVE = [-1, -0.5, 0, 0.5, 1], [0, 1e-3, 1, 100]
LEFT, RIGHT = [0, 0, 1, 1, -2, 2, -3], [0, 2, 0, 1, -2, -1, 2]
DIVISORS = [1, 2, 0.1, 1, -2, -0.5, 2]
TIES = [[0, 0, -1], [2, 5, 5], [3, 3, 3], [0, 0, 0]]
GRID = [[1, -2, 0], [0, 3, 3]]
MASKED = [[-INF, 0, 1], [100, -100, 100]]
IMAGE = np.reshape([0, 0, 1, 1, 0, 0, 1, 2, 3, 3, -1, -1, 2, 3, -1, -1], (1, 1, 4, 4))
CHANNELS = np.reshape([1, 1, 1, 1, 0, 0, 0, 0, 1, -2, 3, 0, 2, 2, 0, 5], (1, 4, 2, 2))
LOGITS, TARGETS = [0, 0, 0, 1, -1, 60, -60, 0.5], [0, 1, 0.5, 1, 0, 0, 1, 0]
CLASSES, ROWS = "Tensor(np.int32([1, 0]))", "Tensor(np.int32([[1], [1], [0]]))"
PICKS = "Tensor(np.int32([[1, 1, 0], [0, 2, 2]]))"
IDS = "Tensor(np.int32([0, 1, 0, 0]))"
STEPS, LABELLING = (
    np.reshape(TIES, (4, 1, 3)),
    "Tensor(np.int32([[1, 1]])), Tensor(np.int32([4])), Tensor(np.int32([2]))",
)


def each(names, call, *inputs, **options):
    """`call` has `{}` where each of `names` goes."""
    return [case(call.format(name), *inputs, **options) for name in names.split()]


UNARY = [
    *each("abs neg sign square exp exp2 expm1 erf erfc sin cos tan atan sinh cosh tanh asinh", "ops.{}(x)", KINKS),
    *each("ceil floor round trunc frac", "ops.{}(x)", KINKS),
    *each("absolute negative sign square exp expm1 sin cos tan arctan sinh cosh tanh", "mnp.{}(x)", KINKS),
    *each("ceil floor around trunc", "mnp.{}(x)", KINKS),
    *each("ops.asin ops.arcsin ops.acos ops.atanh mnp.arcsin mnp.arccos", "{}(x)", UNIT),
    *each("sqrt rsqrt reciprocal log log2 log10 log1p", "ops.{}(x)", POSITIVE),
    *each("sqrt reciprocal log log2 log10 log1p", "mnp.{}(x)", POSITIVE),
    *each("atan asinh tanh erf", "ops.{}(x)", TAILS),
    *each("expm1 log1p sinh asinh atanh", "ops.{}(x)", [-1e-10, 1e-6], floor=0),
    case("ops.acosh(x)", [1, 1.5, 1e10]),
    case("ops.erfc(x)", [3.5, 4, 6, 9], floor=0),
    case("ops.nan_to_num(x, 1.0, 2.0, 3.0)", [np.nan, INF, -INF, 0, 1]),
    case("ops.logit(x)", [0, 0.25, 0.5, 1]),
    case("ops.logit(x, 0.25)", [0, 0.25, 0.5, 0.75, 1]),
]

ACTIVATION_NAMES = (
    "relu relu6 leaky_relu elu celu selu gelu fast_gelu sigmoid logsigmoid silu mish hardsigmoid hardswish"
)
ACTIVATION_NAMES += " hardtanh softplus softsign softshrink hardshrink tanhshrink"
ACTIVATIONS = [
    *each(ACTIVATION_NAMES, "ops.{}(x)", KINKS),
    *each(ACTIVATION_NAMES, "ops.{}(x)", TAILS),
    case("ops.gelu(x, 'tanh')", KINKS + TAILS),
    case("ops.celu(x, 2.0)", KINKS),
    case("ops.softplus(x, 2, 1)", KINKS + TAILS),
    case("ops.threshold(x, 0.5, 9)", KINKS),
    case("ops.prelu(x, y)", GRID, [0.1, 0, -1]),
    case("ops.glu(x)", [[0, 1, 0, 100], [2, -1, -100, 0]]),
    *each("softmax softmin log_softmax", "ops.{}(x)", TIES, floor=1e-5),
    case("ops.softmax(x)", MASKED),
    case("ops.log_softmax(x)[:, 1:]", MASKED),
]

ARITHMETIC = [
    *each("add sub subtract mul maximum minimum squared_difference atan2 hypot logaddexp", "ops.{}(x, y)", LEFT, RIGHT),
    *each("add subtract multiply maximum minimum arctan2", "mnp.{}(x, y)", LEFT, RIGHT),
    *each("div true_divide tensor_div truncate_div floor_div floor_divide", "ops.{}(x, y)", LEFT, DIVISORS),
    *each("ops.remainder ops.floor_mod mnp.remainder mnp.divide mnp.floor_divide", "{}(x, y)", LEFT, DIVISORS),
    case("ops.fmod(x, y)", LEFT, [1, 2, 0.25, 1, -2, -0.5, 2]),
    case("ops.real_div(x, y)", LEFT, DIVISORS),
    case("x // y", [1, 7, -1, 1e-30], [0.1, 0.1, -0.1, -1e-3]),
    case("ops.DivNoNan()(x, y)", LEFT, RIGHT),
    case("ops.logaddexp(x, y)", [-INF, 0, 200, -200], [0, -INF, 200, 200]),
    case("ops.hypot(x, y)", [3e30, 3e-30], [4e30, 4e-30]),
    *each("ops.pow mnp.power", "{}(x, y)", [0, 0, 0, 1, 2, 2], [1, 2, 3, 0, 0, -1]),
    case("ops.pow(x, y)", [0, 0, -2], [0, 0.5, 2]),
    *each("0 1 2 3", "ops.pow(x, {})", KINKS),
    case("ops.xlogy(x, y)", [0, 0, 1, 2], [1, 2, 1, 3]),
    case("ops.xlogy(x, Tensor(np.float32([0])))", [0]),
    case("ops.addn([x, y, x])", LEFT, RIGHT),
    *each("addcmul addcdiv", "ops.{}(x, y, z, Tensor(np.float32([2])))", LEFT, RIGHT, DIVISORS),
    case("ops.lerp(x, y, z)", LEFT, RIGHT, [0, 1, 0.5, 0, 1, 2, -1]),
    *each("ops.clamp ops.clip_by_value mnp.clip Tensor.clamp", "{}(x, -1.0, 0.5)", KINKS),
    *each("min max", "ops.clamp(x, {}=0.0)", KINKS),
    *each("clamp clip_by_value", "ops.{}(x, y, z)", [0, 1, 2, -1, 0.5, 1], [0, 0, 0, 0, 0, 1], [1] * 6),
    case("ops.clamp(x, y, z)", KINKS, -1, 3),
    *each("ops.where ops.select mnp.where", "{}(x > 0, x, y)", LEFT, RIGHT),
]

REDUCTIONS = [
    *each("sum mean prod amax amin logsumexp cumsum cumprod var std", "ops.{}(x, 1)", TIES),
    *each("sum mean prod max min", "ops.reduce_{}(x, 1)", TIES),
    *each("sum mean amax amin cumsum var std", "mnp.{}(x, 1)", TIES),
    *each("ops.max(x,1)[0] ops.min(x,0,True)[0] ops.max(x)[0] ops.min(x)[0] ops.amax(x)", "{}", TIES),
    *each("x.max() x.min() x.max(1)[0] x.max(axis=1) x.min(axis=0) x.std(1) x.std() x.max((0,1))", "{}", TIES),
    *each("ArgMaxWithValue ArgMinWithValue", "ops.{}(1)(x)[1]", TIES),
    case("ops.amax(x, 1, initial=3.0)", TIES),
    case("ops.max(x, 1, initial=3.0)[0]", TIES),
    case("ops.stack(ops.aminmax(x, axis=1))", TIES),
    *each("var_mean std_mean", "ops.stack(ops.{}(x, 1, 1))", TIES),
    case("ops.logsumexp(x, 1)", MASKED),
    *each("1 2 3 0.5 inf -inf", "ops.norm(x, {}, 1)", TIES),
    *each("1 2 3 inf", "ops.vector_norm(x, {}, 1)", TIES),
    *each("ops.norm mnp.norm", "{}(x)", [0, 0]),
    *each("1 inf 'fro'", "ops.norm(x, {})", [[1, -1], [0, 2]]),
    case("ops.norm(x, 1)", [[1, -2], [1, 0]]),
    case("ops.LpNorm([1], 2)(x)", TIES),
    case("ops.L2Normalize(1)(x)", TIES),
    *each("1.0 2.0 3.0 inf", "ops.cdist(x, y, {})", [[0, 0], [1, 2]], [[0, 0], [1, 2], [2, 3]]),
    case("ops.cosine_similarity(x, y)", [[0, 0], [1, 2], [1, 0]], [[1, 2], [1, 2], [0, 1]]),
    *(case("ops.clip_by_global_norm((x,), 5.0)[0]", x) for x in ([3, 4], [6, 8])),
    case("ops.clip_by_global_norm((x,))[0]", [0, 0]),
    *each("ops.sort(x) ops.sort(x,0,True) ops.topk(x,2) ops.top_k(x,1)", "{}[0]", TIES),
    *(case("ops.clip_by_norm([x], 5.0)[0]", x) for x in ([3, 4], [6, 8])),
    case("ops.clip_by_norm([x], 1.0)[0]", [0, 0]),
    case("ops.unique_consecutive(x).square().sum()", [2, 2, 1, 0, 0]),
    case("ops.diff(x)", TIES),
    case("ops.unique(x)[0].square().sum()", [2, 1, 2, 0]),
    *each("sum max min", f"ops.unsorted_segment_{{}}(x, {IDS}, 2)", TIES),
]

LOSSES = [
    *each("mse_loss l1_loss huber_loss smooth_l1_loss", "ops.{}(x, y, reduction='none')", LEFT, RIGHT),
    *each("L1Loss MAELoss MSELoss RMSELoss SmoothL1Loss HuberLoss", "nn.{}()(x, y)", LEFT, RIGHT),
    case("nn.RMSELoss()(x, y)", [1, 2], [1, 2]),
    *each("ops.binary_cross_entropy nn.BCELoss()", "{}(x, y)", [0.1, 0.9, 0.5, 0.25], [0, 1, 0.5, 1]),
    case("ops.binary_cross_entropy(x, Tensor(np.float32([0, 1, 1, 0, 1])), reduction='none')", [0, 1, 0, 1, 1e-20]),
    *each("ops.binary_cross_entropy_with_logits nn.BCEWithLogitsLoss()", "{}(x, y)", LOGITS, TARGETS),
    case("ops.SigmoidCrossEntropyWithLogits()(x, y)", LOGITS, TARGETS),
    *each("ops.kl_div nn.KLDivLoss()", "{}(x, y)", [-1, -2, 0], [0, 0.5, 1]),
    case("ops.kl_div(x, Tensor(np.float32([0, 0.5, 1])), 'sum')", [-INF, -2, 0]),
    *each("ops.cross_entropy nn.CrossEntropyLoss() ops.nll_loss nn.NLLLoss()", f"{{}}(x, {CLASSES})", MASKED),
    *each("'mean' 'none'", f"nn.SoftmaxCrossEntropyWithLogits(True, {{}})(x, {CLASSES})", MASKED),
    case(f"ops.SparseSoftmaxCrossEntropyWithLogits()(x, {CLASSES})", MASKED),
    case("nn.SoftmaxCrossEntropyWithLogits()(x, Tensor(np.float32([[0, 1, 0], [0.5, 0, 0.5]])))", MASKED),
    case("ops.SoftmaxCrossEntropyWithLogits()(x, Tensor(np.float32([[0, 1, 0], [0.5, 0, 0.5]])))[0]", MASKED),
    *each(
        "nn.SoftmaxCrossEntropyWithLogits()(x,y) ops.SoftmaxCrossEntropyWithLogits()(x,y)[0]",
        "{}",
        GRID,
        [[0, 1, 0], [0.5, 0, 0.5]],
    ),
    case(f"ops.ctc_loss(ops.log_softmax(x), {LABELLING})[0]", STEPS, floor=1e-5),
    case(f"nn.CTCLoss()(ops.log_softmax(x), {LABELLING})", STEPS, floor=1e-5),
    case("ops.cross_entropy(x, y)", GRID, [[0, 1, 0], [0.5, 0, 0.5]]),
    case(f"ops.cross_entropy(x, {CLASSES}, ignore_index=0, label_smoothing=0.1)", GRID),
    case(f"ops.cross_entropy(x, {CLASSES}, Tensor(np.float32([0, 2, 1])))", GRID),
]

LAYERS = [
    *each("max_pool2d avg_pool2d", "ops.{}(x, 2, 1)", IMAGE),
    *each("max_pool1d avg_pool1d", "ops.{}(x, 2, 1)", IMAGE[0]),
    *each("max_pool3d avg_pool3d", "ops.{}(x, 2, 1)", CHANNELS[None]),
    *each("adaptive_avg_pool2d adaptive_max_pool2d", "ops.{}(x, (3, 2))", IMAGE),
    *each("adaptive_avg_pool1d adaptive_max_pool1d", "ops.{}(x, 2)", IMAGE[0]),
    case("ops.adaptive_avg_pool3d(x, (3, 1, 2))", CHANNELS[None]),
    case("nn.MaxPool2d(3, 2, 'same')(x)", IMAGE),
    case("ops.conv1d(x, y)", IMAGE[0], np.ones((1, 4, 2))),
    case("ops.conv2d(x, y, pad_mode='same')", IMAGE, [[GRID]]),
    case("ops.conv3d(x, y)", CHANNELS[None], np.ones((1, 1, 2, 1, 2))),
    case("ops.conv_transpose2d(x, y, stride=2)", IMAGE, [[GRID]]),
    case("ops.layer_norm(x, (3,), y, z, 0.01)", TIES, [1, 0, 2], [0, 1, 0]),
    case("ops.group_norm(x, 4, y, z, 0.01)", CHANNELS, [1, 2, 0, 1], [0, 1, 0, 0]),
    case("ops.rms_norm(x, y, 0.01)[0]", TIES, [1, 0, 2]),
    case("ops.batch_norm(x, ops.zeros(4), ops.ones(4), y, z, True, 0.1, 0.01)", CHANNELS, [1, 2, 0, 1], [0, 1, 0, 0]),
    *each("'nearest' 'bilinear' 'area'", "ops.interpolate(x, (3, 6), mode={})", IMAGE),
    # MindSpore takes the coefficients from a table.
    case("ops.interpolate(x, (3, 6), mode='bicubic')", IMAGE, floor=2e-3),
    *each(
        "'zeros' 'border' 'reflection'",
        "ops.grid_sample(x, y, 'bilinear', {}, True)",
        IMAGE,
        [[[[-1, -1], [1, 1], [0, 0], [1.5, 0.2]]]],
    ),
    case("ops.affine_grid(x, (1, 1, 2, 3))", [GRID]),
    case("ops.unfold(x, 2, padding=1)", IMAGE),
    *each("'constant' 'reflect' 'replicate' 'circular'", "ops.pad(x, (1, 2, 0, 1), {})", IMAGE),
    case("ops.pixel_shuffle(x, 2)", CHANNELS),
    case("ops.pixel_unshuffle(x, 2)", IMAGE),
    case("ops.space_to_batch_nd(x, [2, 2], [[0, 0], [1, 1]])", IMAGE),
    case("ops.batch_to_space_nd(x.reshape(4, 1, 2, 2), [2, 2], [[0, 0], [1, 0]])", IMAGE),
]

PRODUCTS = [
    *each("ops.matmul ops.mm ops.dot mnp.matmul mnp.dot", "{}(x, y.T)", GRID, TIES),
    *each("ops.inner ops.dense", "{}(x, y)", GRID, TIES),
    *each("ops.tensor_dot mnp.tensordot", "{}(x, y.T, 1)", GRID, TIES),
    *each("ops.outer mnp.outer", "{}(x, y)", LEFT, UNIT),
    *each("mv bias_add", "ops.{}(x, y)", GRID, [0, 1, 1]),
    case("ops.bidense(x, x, y)", GRID, [TIES[:3]]),
    case("ops.bmm(x[None], y.T[None])", GRID, TIES),
    case("ops.addmm(z, x, y.T, beta=2, alpha=3)", GRID, TIES, POSITIVE),
    case("ops.baddbmm(z, x[None], y.T[None], 2, 3)", GRID, TIES, POSITIVE),
    case("ops.einsum('ij,kj->ik', x, y)", GRID, TIES),
]

MOVES = [
    *each("ops.ravel ops.flatten ops.t ops.tril ops.triu ops.deepcopy ops.identity ops.diagonal", "{}(x)", GRID),
    *each("ravel transpose tril triu diagonal copy array asarray flip", "mnp.{}(x)", GRID),
    *each("ops.expand_dims ops.unsqueeze mnp.expand_dims mnp.roll ops.roll", "{}(x, 1)", GRID),
    *each("ops.moveaxis ops.swapaxes ops.swapdims mnp.moveaxis mnp.swapaxes", "{}(x, 0, 1)", GRID),
    *each("ops.permute ops.transpose ops.flip ops.reverse", "{}(x, (1, 0))", GRID),
    *each("ops.reshape ops.tile mnp.reshape mnp.tile", "{}(x, (3, 2))", GRID),
    *each("ops mnp", "{}.broadcast_to(x, (2, 2, 3))", GRID),
    *each("ops mnp", "{}.squeeze(x[None])", GRID),
    *each("ops mnp", "{}.meshgrid(x, y)[1]", LEFT, UNIT),
    *each("ops.concat ops.stack ops.hstack ops.vstack", "{}((x, y, x))", LEFT, RIGHT),
    *each("concatenate stack hstack vstack", "mnp.{}((x, y, x))", LEFT, RIGHT),
    *each("ops.chunk ops.split ops.tensor_split mnp.split mnp.array_split", "{}(x, 2)[1]", TIES),
    *each("unbind unstack", "ops.{}(x, 1)[1]", GRID),
    *each("ops.repeat_elements ops.repeat_interleave mnp.repeat", "{}(x, 2, 1)", GRID),
    *each("slice tensor_slice", "ops.{}(x, (1, 0), (2, 2))", TIES),
    *each("gather_d gather_elements", f"ops.{{}}(x, 1, {PICKS})", GRID),
    *each("ops.gather mnp.take mnp.take_along_axis", f"{{}}(x, {PICKS}, 1)", GRID),
    *each("add sub", f"ops.tensor_scatter_{{}}(x, {ROWS}, y)", GRID, TIES[:3]),
    case("ops.tensor_scatter_update(x, Tensor(np.int32([[1], [0]])), y)", TIES, GRID),
    case(f"ops.tensor_scatter_elements(x, {PICKS}, y, 1, 'add')", GRID, GRID),
    case("ops.scatter(x, 1, Tensor(np.int32([[2], [0]])), y)", GRID, [[1], [2]]),
    case(f"ops.scatter_nd({ROWS}, x, (3, 3))", TIES[:3]),
    case(f"ops.gather_nd(x, {ROWS})", GRID),
    case(f"ops.index_select(x, 1, {IDS})", GRID),
    case("ops.masked_fill(x, x > 0, y)", GRID, 2),
    case("ops.masked_select(x, x >= 0).exp().sum()", GRID),
    case("ops.strided_slice(x, (3, 0), (0, 3), (-2, 2))", TIES),
    case("ops.narrow(x, 1, 1, 2)", GRID),
    case("ops.unflatten(x, 0, (2, 2))", TIES),
    case("ops.diag(x)", UNIT),
    case("ops.cast(x, ms.float64).float()", UNIT),
    case("ops.depend(x, y)", UNIT, UNIT),
    case("ops.stop_gradient(x) * x", UNIT),
    case("mnp.append(x, y)", GRID, UNIT),
    case("mnp.pad(x, ((1, 0), (0, 2)))", GRID),
]

CASES = list(map(judged, [*UNARY, *ACTIVATIONS, *ARITHMETIC, *REDUCTIONS, *LOSSES, *LAYERS, *PRODUCTS, *MOVES]))
