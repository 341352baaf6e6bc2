"""ONNX Runtime's attention."""

import numpy as np

from tests.python.domains.sample import Use

PROJECTED = "float[b,s,6] x, float[6,24] weights, float[24] bias"
QKV = "float[b,s,8] q, float[b,t,8] k, float[b,t,12] v"
GROUPED = "float[1,s,32] q, float[1,s,16] k, float[1,s,16] v, int32[1] lengths, int32[1,t] mask"
CACHE = ", float[1,2,p,8] pk, float[1,2,p,8] pv"
TOTAL = "shape = Shape<start=1>(mask); total = Cast<to=6>(shape); y, nk, nv"
GQA = "ms.GroupQueryAttention<num_heads=4, kv_num_heads=2"
MASKED = "DecoderMaskedMultiHeadAttention<num_heads=2, past_present_share_buffer=1"
LENGTHS = {"lengths": lambda rng, shape, sizes: np.full(shape, sizes["t"] - 1)}
PADDING = "int32[b,s] offsets, int32[c] sums"
POSITIONS = (
    "first = Size(past); shape = Shape(x); length = Gather(shape, 1); end = Add(first, length);"
    "steps = Range(first, end, 1); places = Unsqueeze(steps, [0]);"
)
ONES = {"mask": (1, 2)}
# A sequence that is all padding has scores near -10000, of which float32 keeps too few digits to compare.
HOLES = {"mask": lambda rng, shape, sizes: rng.integers(0, 2, shape) | (np.arange(shape[-1]) == 0)}


def unpacked(name, packed, place):
    return f"{name}4 = Gather<axis=3>({packed}, {place}); {name}3 = Reshape({name}4, [0,0,-1]);"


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
        fuses="Attention",
    ),
    Use(
        PROJECTED + ", int32[c,t] mask, float[2,b,2,p,4] past",
        "y, present = ms.Attention<num_heads=2, unidirectional=1>(x, weights, bias, mask, past)",
        needs="(c == b and t == p + s) or (t == 1 and (c == 1 or c == b))",
        fuses="Attention",
        values=HOLES,
    ),
    Use(
        PROJECTED + ", int32[b,s,s] mask, float[c,1,s,t] extra",
        'y = ms.Attention<num_heads=2>(x, weights, bias, mask, "", extra)',
        needs="t == s and (c == 1 or c == b)",
        values=HOLES,
    ),
    Use(
        PROJECTED + ", float[2,b,2,p,4] past, int32 filled",
        'y, present = ms.Attention<num_heads=2, past_present_share_buffer=1>(x, weights, bias, "", past, "", filled)',
        documented="float32[b,s,8]; float32[2,b,2,p,4]",
        refusal="past_present_share_buffer",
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
        fuses="Attention",
        values=HOLES,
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
    Use(
        "float[b,s,2,3,4] q, float[24] bias",
        'y = ms.MultiHeadAttention<num_heads=2>(q, "", "", bias)',
        like="".join(unpacked(name, "q", i) for i, name in enumerate("qkv"))
        + "y = ms.MultiHeadAttention<num_heads=2>(q3, k3, v3, bias)",
    ),
    Use(
        "float[b,s,8] q, float[b,t,2,2,4] k",
        "y = ms.MultiHeadAttention<num_heads=2>(q, k)",
        like=unpacked("k", "k", 0) + unpacked("v", "k", 1) + "y = ms.MultiHeadAttention<num_heads=2>(q, k3, v3)",
    ),
    Use(QKV + ", float[28] bias", "y = ms.MultiHeadAttention<num_heads=2, unidirectional=1, scale=0.3>(q, k, v, bias)"),
    Use(
        "float[b,s,8] q, float[b,2,p,4] past",
        'y, nk, nv, qk = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(q, q, q, "", "", "", past, past)',
    ),
    Use(
        "float[b,s,8] q, float[b,2,t,4] k, float[b,2,t,4] v, float[24] bias, int32[b] mask",
        "y = ms.MultiHeadAttention<num_heads=2, mask_filter_value=-2.0>(q, k, v, bias, mask)",
        values={"mask": (0, "t")},
    ),
    Use(QKV + ", int32[b,s,t] mask", 'y = ms.MultiHeadAttention<num_heads=2>(q, k, v, "", mask)', values=HOLES),
    Use(
        "float[3,s,6] x, float[6,24] weights, int32[6] mask",
        'y = ms.Attention<num_heads=2, mask_filter_value=-3.0, scale=0.2>(x, weights, "", mask)',
        values={"mask": (0, "s")},
    ),
    Use(
        PROJECTED,
        "y = ms.Attention<num_heads=2, do_rotary=1>(x, weights, bias)",
        documented="float32[b,s,8]",
        refusal="do_rotary",
    ),
    Use(
        "uint8[b,s,6] x, uint8[6,24] weights, float[24] bias, float[24] scales, uint8[24] zeros, int32[b,s] mask",
        "y = ms.QAttention<num_heads=2, unidirectional=1>(x, weights, bias, 0.03, scales, mask, uint8:4, zeros)",
        fuses="Attention",
        values=HOLES,
    ),
    *(
        Use(
            "float[6,1,8] q, float[6,1,8] k, float[6,2,p,4] pk, float[6,2,p,4] pv, int32[1] filled, "
            "int32[2,3,p] beams, float[24] bias",
            f"y, nk, nv = ms.{call}",
            values={"filled": ("p // 2", "p"), "beams": (0, 3)},
        )
        for call in (
            'MultiHeadAttention<num_heads=2>(q, k, q, bias, "", "", pk, pv, filled, beams)',
            f'{MASKED}>(q, k, q, "", "", pk, pv, filled, int32:[3], beams, bias)',
        )
    ),
    Use(
        "float[b,1,8] q, float[b,2,5,4] past, int32[b,3] mask, float[1,2,1,3] extra",
        f"y, nk, nv, qk = ms.{MASKED}, output_qk=1, mask_filter_value=-2.0>"
        "(q, q, q, mask, extra, past, past, int32:[2])",
        values=HOLES,
    ),
    Use(
        "float[b,1,8] q, float[b,2,t,4] k, float[b,2,t,4] v",
        "y = ms.DecoderMaskedMultiHeadAttention<num_heads=2>(q, k, v)",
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
        fuses="Attention",
        values=LENGTHS,
    ),
    Use(
        GROUPED + CACHE,
        f"{TOTAL} = {GQA}, sliding_window_cache=1, local_window_size=1>(q, k, v, pk, pv, lengths, total)",
        specified=1,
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
    *(
        Use(
            f"float[{shape}] x, int64[b,s] places, float[12,{pairs}] cos, float[12,{pairs}] sin",
            f"y = ms.RotaryEmbedding<interleaved={interleaved}{attributes}>(x, places, cos, sin)",
            fuses="Rotary",
            values={"places": (0, 12)},
        )
        for interleaved in (0, 1)
        for shape, pairs, attributes in (
            ("b,s,16", 4, ""),
            ("b,3,s,8", 4, ""),
            ("b,s,16", 3, ", num_heads=2, rotary_embedding_dim=6"),
            ("b,s,16", 4, ", num_heads=2, rotary_embedding_dim=4"),
        )
    ),
    *(
        Use(
            f"float[{shape}] x, int64[3,b,s] places, float[12,7] cos, float[12,7] sin",
            f"y = ms.MRotaryEmbedding<mrope_section=[4,2,1], num_heads=2, {attributes}>(x, places, cos, sin)",
            fuses="Rotary",
            values={"places": (0, 12)},
        )
        for shape, attributes in (
            ("b,s,28", "scale=0.5"),
            ("b,2,s,14", "mrope_layout=1"),
            ("b,s,32", "mrope_layout=1, interleaved=1, rotary_embedding_dim=14"),
        )
    ),
    Use(
        "float[b,s,8] angles, float16[b,n,s,8] q, float16[b,m,s,8] k",
        "y, z = ms.GemmaRotaryEmbedding(angles, q, q, k, k)",
        documented="float16[b,n,s,8]; float16[b,m,s,8]",
    ),
    Use(
        "float[s,b,8] q, float[t,b,8] k, float[8,8] w, float[8,16] kv, float[24] bias, bool flag",
        'y = ms.DecoderAttention<num_heads=2>(q, k, w, kv, bias, "", "", "", flag, flag, flag, flag)',
        documented="float32[s,b,8]",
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
