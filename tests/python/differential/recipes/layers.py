"""Products, normalisation, recurrence, attention, losses and quantisation."""

from tests.python.differential.recipes.indexing import require_within
from tests.python.differential.sizes import Value, ceil_div, equal, product, size_of
from tests.python.differential.writer import code_of, need


def mat_mul(g):
    op = g.pick("MatMul", "MatMul", "MatMul", "MatMulInteger", "QLinearMatMul")
    a = g.value(1, 4, "float" if op == "MatMul" else "uint8")
    if g.chance(0.3):
        b = g.value(1, 4, a.dtype)
        g.require(equal(a[-1], b[max(b.rank - 2, 0)]))
    else:
        inner = g.tied(a[-1])
        b = g.tensor([inner] if g.chance(0.15) else [*g.broadcastable(a[:-2]), inner, g.dim()], a.dtype)
    dims = [*g.broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if b.rank > 1 else [])]
    if op == "QLinearMatMul":
        plain = [g.tensor([]), g.tensor([], "uint8")]
        return g.node(op, [a, *plain, b, *plain, *plain], dims)
    return g.node(op, [a, b], dims, dtype="int32" if op == "MatMulInteger" else None)


def gemm(g):
    a, flip_a, flip_b, width = g.floats(2, 2), g.pick(0, 1), g.pick(0, 1), g.dim()
    b = g.tensor([g.tied(a[1 - flip_a]), width][:: -1 if flip_b else 1])
    dims = [a[flip_a], width]
    bias = g.tensor(g.broadcastable(dims)) if g.opset < 11 or g.chance(0.5) else None
    g.node("Gemm", [a, b, bias], dims, transA=flip_a, transB=flip_b)


def einsum(g):
    x = g.floats(1, 4)
    hidden = g.between(0, x.rank - 1) if g.chance(0.3) else None
    sizes = dict(zip("ijkl", x[hidden:], strict=False))
    dots = "" if hidden is None else "..."
    operands, terms = [x], [dots + "".join(sizes)]
    for new in g.rng.sample("Bam", g.between(0, 2)):
        labels = g.rng.sample(list(sizes), g.between(0, min(len(sizes), 2)))
        labels += labels[:1] * g.pick(0, 0, 0, 1)
        # Runtimes let a label of size 1 broadcast, so no size is tied loosely here.
        sizes[new] = g.dim()
        labels.append(new)
        operands.append(g.tensor([*x[: hidden or 0], *(sizes[label] for label in labels)]))
        terms.append(dots + "".join(labels))
    equation = g.pick(",", "," if dots else ", ").join(terms)
    # ONNX Runtime cannot derive the result from capitals.
    if "B" not in sizes and g.chance(0.4):
        kept = sorted(label for label in sizes if equation.count(label) == 1)
    else:
        kept = g.rng.sample(list(sizes), g.between(0, len(sizes)))
        equation += f"->{dots}{''.join(kept)}"
    g.crashes_if_empty(*(operands if operands[1:] else []))
    g.node("Einsum", operands, [*x[: hidden or 0], *(sizes[label] for label in kept)], equation=equation)


def determinant(g):
    like = g.value(1, 3)
    g.node("Det", [g.tensor([*like.dims, g.tied(like[-1])])], like[:-1])


def normalize(g):
    x = g.floats(3, 5)
    match g.between(0, 4):
        case 0:
            g.node("BatchNormalization", [x, *(g.tensor([g.tied(x[1])]) for _ in range(4))], x.dims)
        case 1:
            g.crashes_if_empty(x)
            g.node("InstanceNormalization", [x, *(g.tensor([g.tied(x[1])]) for _ in range(2))], x.dims)
        case 2:
            need(g.opset >= 21)
            g.require(equal(x[1] % (groups := g.pick(1, 2)), 0))
            g.node("GroupNormalization", [x, g.tensor([x[1]]), g.tensor([x[1]])], x.dims, num_groups=groups)
        case 3:
            need(x.rank == 4)
            g.node("LRN", [x], x.dims, size=3)
        case _:
            need(x.rank == 4)
            g.node("MeanVarianceNormalization", [x], x.dims)


def layer_norm(g):
    x = g.floats(1)
    axis = g.axis(x.rank)
    scale = g.tensor(g.broadcastable(x[axis:]))
    if g.chance(0.3):
        return g.node("RMSNormalization", [x, scale], x.dims, axis=axis)
    statistics = [*x[:axis], *[1] * len(x[axis:])]
    operands = [x, scale, g.maybe(lambda: g.tensor(scale.dims))]
    return g.node("LayerNormalization", operands, x.dims, *[statistics] * g.between(0, 2), axis=axis)


def recurrent(g):
    op, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    x, hidden, direction = g.floats(3, 3), g.between(1, 3), g.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    state = [ways, x[1], hidden]
    shapes = [[ways, gates * hidden, x[2]], [ways, gates * hidden, hidden], [ways, 2 * gates * hidden], None, state]
    shapes += [state, [ways, 3 * hidden]] * (op == "LSTM")
    weights = [
        g.tensor(g.all_tied(dims)) if dims and (i < 2 or g.chance(0.4)) else None for i, dims in enumerate(shapes)
    ]
    results = [[x[0], *state], state, state][: g.between(1, 3 if op == "LSTM" else 2)]
    g.crashes_if_empty(*[x] * (op != "RNN"))
    g.node(op, [x, *weights], *results, hidden_size=hidden, direction=direction)


def attention(g):
    need(g.has("Attention"))
    batch, length = g.value(2)[:2]
    kv_heads, width, v_width, new = g.pick(1, 2), g.pick(2, 4), g.pick(2, 3), g.pick(length, g.dim())
    heads, packed = kv_heads * g.pick(1, 2), g.chance(0.5)

    def shape(batch, heads, length, width):
        return [batch, length, heads * width] if packed else [batch, heads, length, width]

    operands = [
        g.tensor(shape(batch, heads, length, width)),
        g.tensor(shape(g.tied(batch), kv_heads, new, g.tied(width))),
        g.tensor(shape(g.tied(batch), kv_heads, g.tied(new), v_width)),
    ]
    past = g.maybe(g.dim)
    total = new if past is None else past + new
    mask = g.pick([length, total], [g.pick(1, batch), g.pick(1, heads), length, total])
    operands.append(g.maybe(lambda: g.tensor(mask, g.pick("float", "bool"))))
    results = [shape(batch, heads, length, v_width)]
    if past is not None:
        operands += [g.tensor([g.tied(batch), kv_heads, past, g.tied(size)]) for size in (width, v_width)]
        results += [[batch, kv_heads, total, size] for size in (width, v_width)]
        results += [[batch, heads, length, total]] * g.pick(0, 1)
    named = {"q_num_heads": heads, "kv_num_heads": kv_heads} if packed else {}
    g.node("Attention", operands, *results, is_causal=g.pick(0, 1), **named)


def rotary(g):
    need(g.has("RotaryEmbedding"))
    batch, length = g.value(2)[:2]
    heads, width, turned, packed = g.pick(1, 2), g.pick(4, 6), g.pick(0, 0, 2), g.chance(0.5)
    x = g.tensor([batch, length, heads * width] if packed else [batch, heads, length, width])
    half, ids = g.tied((turned or width) // 2), None
    if g.chance(0.5):
        rows = g.between(4, 9)
        ids = Value(g.emit("Expand", g.emit("Range", 0, length, 1), [batch, 1]), "int64", [batch, length])
        require_within(g, ids, 0, length - 1, size_of(rows))
        table = g.tensor([rows, half])
    else:
        table = g.tensor([batch, length, half])
    named = {"num_heads": heads if packed else None, "rotary_embedding_dim": turned}
    g.node("RotaryEmbedding", [x, table, table, ids], x.dims, **named)


def causal_convolution(g):
    x, kernel = g.floats(3, 3), g.between(1, 3)
    state = [x[0], x[1], kernel - 1]
    operands = [x, g.tensor([x[1], 1, kernel]), g.maybe(lambda: g.tensor([x[1]])), g.maybe(lambda: g.tensor(state))]
    g.node("CausalConvWithState", operands, x.dims, state)


def linear_attention(g):
    need(g.has("LinearAttention"))
    batch, length = g.value(2)[:2]
    kv_heads, width, v_width = g.pick(1, 2), g.pick(1, 2), g.pick(2, 3)
    heads, state = kv_heads * g.pick(1, 2), [batch, kv_heads, width, v_width]
    operands = [g.tensor([batch, length, size]) for size in (heads * width, kv_heads * width, kv_heads * v_width)]
    g.crashes_if_empty(operands[0])
    named = {"q_num_heads": heads, "kv_num_heads": kv_heads, "update_rule": "linear"}
    operands.append(g.maybe(lambda: g.tensor(state)))
    g.node("LinearAttention", operands, [batch, length, heads * v_width], state, **named)


def loss(g):
    op = g.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    x, reduction = g.floats(2, 4), g.pick("none", "none", "sum", "mean")
    g.require((x[1] > 0) | equal(product(x.but(1)), 0))
    operands = [x, g.tensor(x.but(1), "int64", fill=0), g.maybe(lambda: g.tensor([x[1]]))]
    results = [x.but(1) if reduction == "none" else [], x.dims][: g.pick(1, 2)]
    g.node(op, operands, *results, reduction=reduction)


def quantize(g):
    x, named = g.floats(1), {}
    scales = []
    if g.opset >= 13 and g.chance(0.7):
        axis = named["axis"] = g.axis(x.rank)
        if g.opset >= 21 and g.chance(0.5):
            named["block_size"] = g.pick(2, 4)
            scales = x.but(axis, ceil_div(x[axis], named["block_size"]))
        else:
            scales = [x[axis]]
    scale = g.tensor(scales)
    if g.opset >= 21 and g.chance(0.4):
        # NumPy has no such arrays, so the result is seen only through the next node.
        narrow = code_of(g.pick("int4", "uint4", "float8e4m3fn", "float8e5m2"))
        codes = g.emit("QuantizeLinear", x, scale, observed=False, output_dtype=narrow, **named)
        return g.node("DequantizeLinear", [codes, scale], x.dims, dtype="float", **named)
    dtype = g.pick("uint8", "int8")
    zero = g.tensor(g.all_tied(scales) if scales[1:] else scales, dtype) if dtype == "int8" or g.chance(0.5) else None
    if g.chance(0.5):
        return g.node("QuantizeLinear", [x, scale, zero], x.dims, dtype=dtype, **named)
    return g.node("DequantizeLinear", [g.cast(x, dtype), scale, zero], x.dims, dtype="float", **named)


def quantize_dynamically(g):
    x = g.floats()
    g.node("DynamicQuantizeLinear", [x], x.dims, [], [], dtype=("uint8", "float", "uint8"))


ALL = [mat_mul, mat_mul, gemm, einsum, einsum, determinant, normalize, layer_norm, recurrent, attention, attention]
ALL += [rotary, causal_convolution, linear_attention, loss, quantize, quantize_dynamically]
