"""ONNX Runtime's layers for language models that keep a state of fixed size."""

from tests.python.domains.sample import Use

# Short keys and decays below 0 keep the recurrence from growing.
STABLE = {"k": (-0.4, 0.4), "packed": (-0.4, 0.4), "decay": (-1, 0), "beta": (0, 1)}
HEADS = "float[b,s,2,4] q, float[b,s,2,4] k, float[b,s,4,3] v"
GATES = "float[4] rate, float[4] shift, float[b,s,4] beta"

RECURRENT = [
    Use("float[b,c,s] x, float[d,1,k] w", "y, state = ms.CausalConvWithState<ndim=1>(x, w)", needs="c == d"),
    Use(
        "float[b,4,s] x, float[4,1,3] w, float[4] bias, float[b,4,p] past",
        'y, state = ms.CausalConvWithState<activation="silu", dilation=2>(x, w, bias, past)',
        needs="p == 4",
    ),
    Use(
        "float[b,s,2,3] x, float[6,1,3] w, float[b,2,2,3] past",
        'y, state = ms.CausalConvWithState<channels_last=1>(x, w, "", past)',
    ),
    Use(
        "float[n,4] x, float[4,1,3] w, float[2,4,2] past",
        "ends = Shape<end=1>(x); all = Concat<axis=0>([0,1], ends); sums = Cast<to=6>(all);"
        'y, state = ms.VarlenCausalConvWithState(x, w, sums, "", past)',
        only="n > 1",
    ),
    *(
        Use(
            f"float[b,s,{4 * queries}] q, float[b,s,{4 * keys}] k, float[b,s,{3 * values}] v, "
            f"float[b,{values},4,3] past, float[b,s,{values * decays}] decay, float[b,s,{values}] beta",
            f'y, state = ms.LinearAttention<q_num_heads={queries}, kv_num_heads={values}, update_rule="{rule}">'
            "(q, k, v, past, decay, beta)",
            values=STABLE,
        )
        for queries, keys, values, decays, rule in (
            (2, 2, 2, 1, "gated_delta"),
            (4, 2, 2, 4, "gated"),
            (2, 2, 4, 1, "delta"),
            (4, 1, 2, 1, "gated_delta"),
            (2, 4, 4, 1, "linear"),
        )
    ),
    Use(HEADS, 'y, state, update = ms.GatedDeltaNet<update_rule="linear", scale=0.3>(q, k, v)'),
    Use(
        f"{HEADS}, {GATES}, float[b,s,4] raw, float[b,4,3,4] past",
        'y, state = ms.GatedDeltaNet<gate_activation="softplus", beta_activation="sigmoid", qk_l2_norm=1>'
        '(q, k, v, "", raw, beta, past, rate, shift)',
    ),
    Use(
        f"float[b,s,28] packed, {GATES}, float[b,s,4,4] raw, float[b,4,3,4] past, float[16] shifts",
        'y, state = ms.GatedDeltaNet<gate_activation="sigmoid">(packed, "", "", "", raw, beta, past, rate, shifts)',
        values=STABLE,
    ),
    Use(
        "float[6,2,4] k, float[6,4,3] v, float[6,4] decay, float[2,4,3,4] past",
        'y, state = ms.GatedDeltaNet<update_rule="gated">(k, k, v, "", decay, "", past)',
        values=STABLE,
    ),
    Use(
        "float[6,2,4] k, float[6,4,3] v",
        'y, state = ms.GatedDeltaNet<update_rule="linear">(k, k, v, int32:[0,1,6])',
        refusal="cu_seqlens",
    ),
    Use("float[b,s,h] a, float[k] shift", "y, z = ms.LinearAttentionGate(a, shift, shift, a)", needs="h == k"),
    Use("float[b,s,h] x, float[b,s,h] z, float[c,s,1] gate", "y = ms.GatedAdd(x, z, gate)", needs="b == c"),
    *(
        Use(
            "float[b,s,h] x, float[k] scale, float[b,s,h] gate",
            f'y = ms.GatedRMSNorm<activation="{activation}">(x, scale, gate)',
            needs="k > 0 and h % k == 0",
        )
        for activation in ("silu", "sigmoid")
    ),
]
