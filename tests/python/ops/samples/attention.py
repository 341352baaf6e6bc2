from tests.python.ops.samples.sample import Sample

HEADS = "float[b,4,q,8] query, float[b,2,k,8] key, float[b,2,k,3] value"
PACKED = "float[b,q,32] query, float[b,k,16] key, float[b,k,6] value"
PAST = "float[b,2,p,8] past_key, float[b,2,p,3] past_value"
COUNTS = "q_num_heads=4, kv_num_heads=2"
NO = '""'


def attention(inputs, attributes="", more="", results="y", **options):
    body = f"{results} = Attention{attributes and f'<{attributes}>'}(query, key, value{more})"
    return Sample(inputs, body, **{"only": "min(b, q, k) >= 1"} | options)


def rotary(inputs, attributes="", **options):
    operands = ", ".join(part.split()[-1] for part in inputs.split(", "))
    body = f"y = RotaryEmbedding{attributes and f'<{attributes}>'}({operands})"
    return Sample(inputs, body, values={"positions": (0, 12)}, **{"only": "min(b, s) >= 1"} | options)


def linear_attention(widths, attributes, more="", results="y, state", **options):
    """`widths` has the size of the last axis of each operand but the state."""
    inputs = [f"float[b,t,{width}] {name}" for name, width in widths.items()]
    inputs += ["float[b,2,3,4] past"] * ("past" in more)
    body = f"{results} = LinearAttention<{attributes}>(query, key, value{more})"
    values = {"key": (-0.5, 0.5), "decay": (-1, 0), "beta": (0, 1)}
    return Sample(", ".join(inputs), body, values=values, reference=True, **{"opset": 27} | options)


SHARED_STATE = {"query": 12, "key": 6, "value": 8}
SHARED_KEYS = {"query": 6, "key": 6, "value": 12}
LINEAR_ATTENTION = [
    linear_attention(SHARED_STATE, f'{COUNTS}, update_rule="linear", scale=0.5, chunk_size=2'),
    linear_attention(SHARED_STATE | {"decay": 6}, f'{COUNTS}, update_rule="gated"', ", past, decay"),
    linear_attention(SHARED_STATE | {"beta": 1}, f'{COUNTS}, update_rule="delta"', f", past, {NO}, beta"),
    linear_attention(
        SHARED_KEYS | {"decay": 4, "beta": 4},
        "q_num_heads=2, kv_num_heads=2, v_num_heads=4",
        f", {NO}, decay, beta",
        "y, state, states",
        opset=29,
    ),
]

SAMPLES = [
    attention(HEADS),
    attention(PACKED, f"{COUNTS}, scale=0.25, is_causal=1"),
    attention(f"{HEADS}, float[q,k] mask", "softcap=2.0, qk_matmul_output_mode=2", ", mask", f"y, {NO}, {NO}, scores"),
    attention(f"{HEADS}, bool[b,1,q,k] mask", "softmax_precision=11", ", mask", reference=True),
    attention(
        f"{PACKED}, {PAST}",
        f"{COUNTS}, is_causal=1, qk_matmul_output_mode=3",
        f", {NO}, past_key, past_value",
        "y, keys, values, scores",
        reference=True,
    ),
    attention(f"{HEADS}, float[q,m] mask", "", ", mask", opset=24, needs="m <= k or m == 1", reference=True),
    attention(
        f"{HEADS}, int64[b] counts",
        "is_causal=1",
        f", {NO}, {NO}, {NO}, counts",
        opset=24,
        values={"counts": (0, "k + 1")},
        reference=True,
    ),
    attention(HEADS, "left_window_size=1, right_window_size=2", opset=25, reference=True),
    attention(
        "float[2,h,3,4] query, float[2,g,5,4] key, float[2,g,5,4] value", needs="g >= 1 and h % g == 0", only="h >= 1"
    ),
    rotary("float[b,2,s,8] x, float[12,4] cos, float[12,4] sin, int64[b,s] positions"),
    rotary("float[b,s,16] x, float[b,s,2] cos, float[b,s,2] sin", "num_heads=2, rotary_embedding_dim=4"),
    rotary(
        "float[b,2,s,d] x, float[b,s,r] cos, float[b,s,r] sin",
        "interleaved=1",
        needs="d == 2 * r",
        only="min(b, s, r) >= 1",
    ),
    Sample("float[b,2,n,3] x, float[b,2,s,3] u", "y = TensorScatter(x, u)", opset=24, needs="s <= n", reference=True),
    Sample("int32[2,n] x, int32[2,2] u", "y = TensorScatter<axis=1>(x, u, [0, 3])", opset=24, needs="n >= 5"),
    Sample(
        "float[b,n,3] x, float[b,s,3] u, int64[b] starts",
        'y = TensorScatter<mode="circular">(x, u, starts)',
        opset=24,
        needs="s <= n",
        values={"starts": (0, 20)},
        reference=True,
    ),
    *LINEAR_ATTENTION,
    Sample(
        "float[b,c,n] x, float[c,1,k] w",
        "y, state = CausalConvWithState(x, w)",
        opset=27,
        needs="k >= 1",
        only="min(b, c) >= 1",
        reference=True,
    ),
    Sample(
        "float[b,3,n] x, float[3,1,3] w, float[3] bias, float[b,3,h] past",
        'y, state = CausalConvWithState<activation="silu", dilation=2>(x, w, bias, past)',
        opset=29,
        needs="h == 4",
        only="b >= 1",
        reference=True,
    ),
    Sample("float[n,3] a, float[m,3] b", "y = GeGLU(a, b)", opset=29, needs="n == m", only="n >= 1", reference=True),
    Sample("float[n] a, float[n] b", 'y = GeGLU<approximate="tanh">(a, b)', opset=29, reference=True),
    Sample("float[n,3] a, float[n,3] b", "y = SwiGLU<alpha=0.5>(a, b)", opset=28, reference=True),
    Sample(
        "float[m,k] x, float[3,j,n] w, int64[m,s] groups",
        "y = GroupedMatMul(x, w, groups)",
        opset=29,
        needs="k == j",
        values={"groups": (0, 3)},
        reference=True,
    ),
    Sample(
        "float[2,k] x, float[g,n,k] w, float[g,n] bias",
        "y = GroupedMatMul<transB=1>(x, w, int32:[[0, 2], [1, 1]], bias)",
        opset=29,
        needs="g >= 3",
        reference=True,
    ),
]
