"""The fused and quantised operators of com.microsoft, and ai.onnx.ml."""

from tests.python.differential.recipes.indexing import require_within
from tests.python.differential.recipes.windows import Windows
from tests.python.differential.sizes import Value, ceil_div, size_of

MS, ML = "com.microsoft.", "ai.onnx.ml."


def tokens(g, width):
    return g.tensor([*g.value(2)[:2], width])


def gelu(g):
    x, op = g.floats(1), g.pick("Gelu", "QuickGelu", "FastGelu", "BiasGelu")
    biased = op == "BiasGelu" or (op == "FastGelu" and g.chance(0.5))
    g.node(MS + op, [x, g.tensor([g.tied(x[-1])]) if biased else None], x.dims)


def skip_norm(g):
    x, op = g.floats(3, 3), g.pick("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    g.crashes_if_empty(x)
    skip = g.tensor([*g.pick([x[0]], [1], []), g.tied(x[1]), g.tied(x[2])])
    g.node(MS + op, [x, skip, *(g.tensor([g.tied(x[2])]) for _ in range(g.pick(1, 2)))], x.dims)


def embed(g):
    ids, width, rows = g.tensor(g.value(2)[:2], "int32", fill=0), g.pick(2, 4), g.between(4, 9)
    require_within(g, ids, 0, ids[1] - 1, size_of(rows))
    tables = [g.tensor([3, width]), g.tensor([rows, g.tied(width)]), None]
    operands = [ids, None, *tables, g.tensor([g.tied(width)]), g.tensor([width])]
    g.node(MS + "EmbedLayerNormalization", operands, [*ids.dims, width], [ids[0]], dtype=("float", "int32"))


def fused_product(g):
    a, flip_a, flip_b, width = g.floats(2, 4), g.pick(0, 1), g.pick(0, 1), g.dim()
    b = g.tensor([*g.broadcastable(a[:-2]), *[g.tied(a[-1 - flip_a]), width][:: -1 if flip_b else 1]])
    dims = [*g.broadcast(a[:-2], b[:-2]), a[-2 + flip_a], width]
    g.node(MS + "FusedMatMul", [a, b], dims, transA=flip_a, transB=flip_b)


def fused_convolution(g):
    x, windows = g.floats(4, 4), Windows(g, 2)
    weight = g.tensor([2, g.tied(x[1]), *windows.kernel])
    dims = [x[0], 2, *windows.convolved(g, x[2:])]
    g.node(MS + "FusedConv", [x, weight], dims, activation="Relu", **windows.attributes)


def quantised_product(g):
    width = g.between(1, 3)
    if g.chance(0.5):
        a = g.floats(2, 3)
        operands = [a, g.tensor([g.tied(a[-1]), width], "uint8"), g.tensor([])]
        return g.node(MS + "DynamicQuantizeMatMul", operands, a.but(-1, width))
    depth = g.pick(16, 20, 32)
    a, blocks = tokens(g, g.tied(depth)), ceil_div(depth, 16)
    operands = [a, g.tensor([width, blocks, 8], "uint8"), g.tensor([width, blocks])]
    return g.node(MS + "MatMulNBits", operands, a.but(-1, width), K=depth, N=width, bits=4, block_size=16)


def quantised(g):
    x, plain = g.value(1, dtype="uint8"), [g.tensor([]), g.tensor([], "uint8")]
    if g.chance(0.5):
        return g.node(MS + g.pick("QLinearSigmoid", "QLinearLeakyRelu"), [x, *plain, *plain], x.dims)
    y = g.value(dtype="uint8")
    operands = [x, *plain, y, *plain, *plain]
    return g.node(MS + g.pick("QLinearAdd", "QLinearMul"), operands, g.broadcast(x.dims, y.dims))


def attention(g):
    heads, width = g.pick(1, 2), 8
    x = tokens(g, heads * width)
    g.crashes_if_empty(x)
    match g.between(0, 2):
        case 0:
            weights = [g.tensor([g.tied(x[2]), 3 * heads * 2]), g.tensor([g.tied(3 * heads * 2)])]
            g.node(MS + "Attention", [x, *weights], x.but(2, heads * 2), num_heads=heads)
        case 1:
            keys = g.tensor([g.tied(x[0]), g.dim(), g.tied(x[2])])
            values = g.tensor([g.tied(x[0]), g.tied(keys[1]), heads * 3])
            g.crashes_if_empty(keys)
            g.node(MS + "MultiHeadAttention", [x, keys, values], x.but(2, heads * 3), num_heads=heads)
        case _:
            keys = g.tensor([g.tied(x[0]), x[1], width])
            last = g.cast(Value(g.emit("Expand", x[1] - 1, [x[0]]), "int64", [x[0]]), "int32")
            total = g.cast(Value(g.scalar(x[1]), "int64", []), "int32")
            operands, cache = [x, keys, keys, None, None, last, total], [x[0], 1, x[1], width]
            g.node(MS + "GroupQueryAttention", operands, x.dims, cache, cache, num_heads=heads, kv_num_heads=1)


def features(g):
    x = g.floats(1, 2)
    match g.between(0, 3):
        case 0:
            g.node(ML + "Binarizer", [x], x.dims, threshold=0.5)
        case 1:
            g.node(ML + "Normalizer", [x], x.dims, norm="L1")
        case 2:
            g.node(ML + "Scaler", [x], x.dims, offset=[0.5], scale=[2.0])
        case _:
            g.node(ML + "OneHotEncoder", [g.cast(x, "int64")], [*x.dims, 3], dtype="float", cats_int64s=[0, 1, 2])


def linear_model(g):
    width, targets = g.between(1, 3), g.pick(1, 3)
    x = g.tensor([g.value(1)[0], width])
    coefficients, intercepts = [0.5] * (width * targets), [0.5] * targets
    if targets == 1 or g.chance(0.5):
        named = {"coefficients": coefficients, "intercepts": intercepts, "targets": targets}
        return g.node(ML + "LinearRegressor", [x], [x[0], targets], **named)
    named = {"coefficients": coefficients, "intercepts": intercepts, "classlabels_ints": list(range(targets))}
    return g.node(ML + "LinearClassifier", [x], [x[0]], [x[0], targets], dtype=("int64", "float"), **named)


ALL = [gelu, skip_norm, embed, fused_product, fused_convolution, quantised_product, quantised, attention, features]
ALL += [linear_model]
