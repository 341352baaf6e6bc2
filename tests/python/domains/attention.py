"""ONNX Runtime's attention."""

import numpy as np

from tests.python.domains.sample import Use

PROJECTED = "float[b,s,6] x, float[6,24] weights, float[24] bias"
QKV = "float[b,s,8] q, float[b,t,8] k, float[b,t,12] v"
GROUPED = "float[1,s,32] q, float[1,s,16] k, float[1,s,16] v, int32[1] lengths, int32[1,t] mask"
CACHE = ", float[1,2,p,8] pk, float[1,2,p,8] pv"
TOTAL = "shape = Shape<start=1>(mask); total = Cast<to=6>(shape); y, nk, nv"
GQA = "ms.GroupQueryAttention<num_heads=4, kv_num_heads=2"
LENGTHS = {"lengths": lambda rng, shape, sizes: np.full(shape, sizes["t"] - 1)}
PADDING = "int32[b,s] offsets, int32[c] sums"
POSITIONS = (
    "first = Size(past); shape = Shape(x); length = Gather(shape, 1); end = Add(first, length);"
    "steps = Range(first, end, 1); places = Unsqueeze(steps, [0]);"
)
ONES = {"mask": (1, 2)}

ATTENTION = [
    Use(PROJECTED, "y, present = ms.Attention<num_heads=2>(x, weights, bias)"),
    Use(
        "float[b,s,h] x, float[k,w] weights, float[w] bias",
        "y = ms.Attention<num_heads=1>(x, weights, bias)",
        needs="h == k and w % 3 == 0",
    ),
    Use(PROJECTED, "y = ms.Attention<num_heads=2, qkv_hidden_sizes=[10,10,4]>(x, weights, bias)"),
    Use(
        PROJECTED + ", int32[m] mask",
        "y = ms.Attention<num_heads=2>(x, weights, bias, mask)",
        needs="m == b or m == 2*b or m == 3*b + 2",
        values=ONES,
    ),
    Use(
        PROJECTED + ", int32[c,t] mask, float[2,b,2,p,4] past",
        "y, present = ms.Attention<num_heads=2, unidirectional=1>(x, weights, bias, mask, past)",
        needs="(c == b and t == p + s) or (t == 1 and (c == 1 or c == b))",
        values=ONES,
    ),
    Use(
        PROJECTED + ", int32[b,s,s] mask, float[c,1,s,t] extra",
        'y = ms.Attention<num_heads=2>(x, weights, bias, mask, "", extra)',
        needs="t == s and (c == 1 or c == b)",
        values=ONES,
    ),
    Use(
        PROJECTED + ", float[2,b,2,p,4] past, int32 filled",
        'y, present = ms.Attention<num_heads=2, past_present_share_buffer=1>(x, weights, bias, "", past, "", filled)',
        documented="float32[b,s,8]; float32[2,b,2,p,4]",
    ),
    Use(
        "float[b,1,6] x, float[6,24] weights, float[24] bias, float[2,b,2,p,4] past, int32[1] filled",
        'y, present = ms.DecoderMaskedSelfAttention<num_heads=2>(x, weights, bias, "", past, "", filled)',
        documented="float32[b,1,8]; float32[2,b,2,p,4]",
    ),
    Use(
        "uint8[b,s,6] x, int8[6,24] weights, float[24] bias, float[2,b,2,p,4] past",
        'y, present = ms.QAttention<num_heads=2>(x, weights, bias, 0.1, 0.1, "", uint8:1, int8:0, past)',
    ),
    Use(QKV, "y, nk, nv = ms.MultiHeadAttention<num_heads=2>(q, k, v)"),
    Use(
        "float[b,s,h] q, float[b,t,w] k, float[b,u,4] v",
        "y = ms.MultiHeadAttention<num_heads=2>(q, k, v)",
        needs="h == w and h % 2 == 0 and t == u",
    ),
    Use(
        "float[b,s,8] q, float[b,2,t,4] k, float[b,2,t,4] v", "y, nk, nv = ms.MultiHeadAttention<num_heads=2>(q, k, v)"
    ),
    Use(
        "float[b,s,8] q, float[b,t,8] k, float[24] bias, int32[b,u] mask, float[b,2,p,4] past",
        'y, nk, nv = ms.MultiHeadAttention<num_heads=2>(q, k, k, bias, mask, "", past, past)',
        needs="u == p + t",
        values=ONES,
    ),
    Use(
        QKV + ", float[1,n,s,t] extra",
        'y = ms.MultiHeadAttention<num_heads=2>(q, k, v, "", "", extra)',
        needs="n <= 2",
    ),
    Use(
        "float[b,1,8] q, float[b,2,p,4] past, int32[1] filled, int32[b,1,p] beams",
        'y, nk, nv = ms.MultiHeadAttention<num_heads=2>(q, q, q, "", "", "", past, past, filled, beams)',
        values={"filled": (0, "p"), "beams": (0, 1)},
    ),
    Use(
        "float[b,1,8] q, float[b,2,p,4] past, int32[1] filled",
        'y, nk, nv = ms.MultiHeadAttention<num_heads=2>(q, q, q, "", "", "", past, past, filled)',
        values={"filled": (0, "p")},
    ),
    Use("float[b,s,2,3,4] q", "y = ms.MultiHeadAttention<num_heads=2>(q)", documented="float32[b,s,8]"),
    Use(
        "float[b,s,8] q, float[b,t,2,2,4] k",
        "y = ms.MultiHeadAttention<num_heads=2>(q, k)",
        documented="float32[b,s,8]",
    ),
    Use(
        "float[b,1,8] q, float[b,2,p,4] past, int32[1] filled",
        "y, nk, nv = ms.DecoderMaskedMultiHeadAttention<num_heads=2, past_present_share_buffer=1>"
        '(q, q, q, "", "", past, past, filled)',
        documented="float32[b,1,8]; float32[b,2,p,4]; float32[b,2,p,4]",
    ),
    Use(
        GROUPED + CACHE,
        f"{TOTAL}, qk = {GQA}, qk_output=1>(q, k, v, pk, pv, lengths, total)",
        needs="t == p + s or t <= p",
        only="t >= s",
        values=LENGTHS,
    ),
    Use(
        "float[1,s,64] q, int32[1] lengths, int32[1,t] mask, float[r,4] cos",
        f'{TOTAL} = {GQA}>(q, "", "", "", "", lengths, total)',
        only="t == s",
        values=LENGTHS,
    ),
    Use(
        "float[1,t,128] q, int32[1] lengths, int32[1,t] mask, float[r,8] cos",
        f'{TOTAL} = {GQA}, do_rotary=1>(q, "", "", "", "", lengths, total, cos, cos)',
        needs="t <= r",
        values=LENGTHS,
    ),
    Use(
        GROUPED + CACHE,
        f"{TOTAL} = {GQA}, sliding_window_cache=1, local_window_size=1>(q, k, v, pk, pv, lengths, total)",
        only="t >= s",
        values=LENGTHS,
    ),
    Use(
        "float[b,s,h] x, int64[c,s] places, float[r,1] cos",
        "y = ms.RotaryEmbedding(x, places, cos, cos)",
        needs="s <= r and c == b and h % 2 == 0",
        only="s > 1",
        values={"places": (0, 1)},
    ),
    Use(
        "float[b,n,s,8] x, float[12,w] cos",
        "y = ms.RotaryEmbedding<rotary_embedding_dim=4, num_heads=3>(x, [0], cos, cos)",
        needs="w == 2 or w == 4",
    ),
    Use(
        "float[1,s,2] x, float[p] past, float[4,1] cos",
        POSITIONS + "y = ms.RotaryEmbedding(x, places, cos, cos)",
        needs="p + s <= 4",
    ),
    Use(
        "float[1,s,2] x, float[p] past, float[4,1] cos",
        "first = Shape(past); y = ms.RotaryEmbedding(x, first, cos, cos)",
        needs="p + s <= 4",
    ),
    Use(
        "int32[1,s] x, float[p] past, float[4,6] table, float[6] gamma",
        POSITIONS + "narrow = Cast<to=6>(places);"
        'y, count = ms.EmbedLayerNormalization(x, "", table, table, "", gamma, gamma, "", narrow)',
        needs="p + s <= 4",
        values={"x": (0, 4)},
    ),
    Use(
        "float[b,s,h] x, int32[b] counts",
        "y, offsets, sums, longest = ms.RemovePadding(x, counts); z = ms.RestorePadding(y, offsets)",
        documented="int32[b+1]; int32[1]; float32[b,s,h]",
    ),
    Use(
        "float[n,6] x, float[6,24] weights, float[24] bias, " + PADDING,
        "y = ms.PackedAttention<num_heads=2>(x, weights, bias, offsets, sums)",
        documented="float32[n,8]",
        needs="c == b + 1",
    ),
    *(
        Use(
            f"{inputs}, {PADDING}",
            f'y = ms.PackedMultiHeadAttention<num_heads=2>({operands}, "", offsets, sums)',
            documented="float32[n,12]",
            needs="c == b + 1",
        )
        for inputs, operands in (("float[n,8] q, float[n,12] v", "q, q, v"), ("float[n,2,3,6] q", 'q, "", ""'))
    ),
    Use(
        "float16[n,64] q, float16[c,256,2,8] cache, int32[3] sums, int32[2] past, int32[2,m] table",
        'y, nk, nv = ms.PagedAttention<num_heads=4, kv_num_heads=2>(q, "", "", cache, cache, sums, past, table)',
        documented="float16[n,32]; float16[c,256,2,8]; float16[c,256,2,8]",
    ),
    Use(
        "float[b,s,8] x, float[8,24] weights, float[24] bias, float[b,s] mask, int32[b,s] marks",
        "y = ms.LongformerAttention<num_heads=2, window=2>(x, weights, bias, mask, weights, bias, marks)",
        documented="float32[b,s,8]",
    ),
    Use(
        "float[32,n] table, float[s] x",
        "length = Size(x); y = ms.RelativePositionBias<max_distance=128>(table, length, length)",
        documented="float32[1,n,s,s]",
    ),
    Use(
        "float[b,s,8] q, float[8] c, float[1,2,s,s] places, float[4,8] weight, float[1,2,1,1] a",
        "y = ms.GatedRelativePositionBias<num_heads=2>(q, c, places, weight, c, a)",
        documented="float32[b,2,s,s]",
    ),
]
