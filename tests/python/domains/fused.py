"""ONNX Runtime's fused activations, products, convolutions and normalisations."""

from tests.python.domains.sample import Use

X_BIAS = "float[b,s,h] x, float[k] bias"
IMAGE = "float[n,c,h,w] x, float[4,2,3,3] weight, float[4] bias"
CONV_NEEDS = "c == 2 and h >= 3 and w >= 3"
EMBEDDING = "int32[b,s] ids, float[9,4] words, float[3,4] positions, float[4] gamma, float[4] beta"
GROUPED = "float[n,h,w,c] x, float[c] gamma, float[c] beta"
GROUP_NORM = "t = Transpose<perm=[0,3,1,2]>({}); g = GroupNormalization<num_groups=2>(t, gamma, beta)"
CHANNELS_LAST = "y = Transpose<perm=[0,2,3,1]>"
BLOCKED = "float[n,16,h,w] x"

FUSED = [
    Use("float[b,s] x", "y = ms.Gelu(x)"),
    Use("float[b,s] x", "y = ms.QuickGelu(x)"),
    Use("float[b,s] x", "y = ms.QuickGelu<alpha=0.5>(x)"),
    Use("float[b,s] x", "y = ms.FastGelu(x)"),
    Use(X_BIAS, "y = ms.FastGelu(x, bias)", needs="h == k"),
    Use(X_BIAS, "y = ms.BiasGelu(x, bias)", needs="h == k"),
    Use(
        "float[b,s,h] x, float[h] bias",
        "y = ms.BiasSplitGelu(x, bias)",
        like="t = Add(x, bias); half = Shape<start=2>(x); cut = Div(half, [2]); left = Slice(t, [0], cut, [2]);"
        "right = Slice(t, cut, half, [2]); g = Gelu(right); y = Mul(left, g)",
        needs="h % 2 == 0",
    ),
    Use(
        "float[b,s,h] x, float[h] bias, float[b,s,h] skip",
        "y = ms.BiasAdd(x, bias, skip)",
        like="y = Sum(x, bias, skip)",
    ),
    Use("float[b,h] x, float[h] bias", "y, mask = ms.BiasDropout(x, bias, x)", documented="float32[b,h]; bool[b,h]"),
    Use(
        "float[b,4,s] x, float[b,1,s] bias",
        "y = ms.BiasSoftmax<axis=2, is_inner_broadcast=1>(x, bias)",
        like="t = Add(x, bias); y = Softmax(t)",
    ),
    Use("float[b,s] x", "y = ms.ScaledSiLU<alpha=0.5>(x)"),
    Use("float[b,s] x, float scale", "y = ms.ScaledSiLU(x, scale)"),
    Use("float[b,h] x", "y = ms.SwiGLU(x)", documented="float32[b, h//2]", needs="h % 2 == 0"),
    Use("float[b,h] x, float[b,k] up", "y = ms.SwiGLU(x, up)", documented="float32[b,h]", needs="h == k"),
    Use(
        "float[b,s,k] x, float[k,n] weight, float[n] bias",
        "y = ms.GemmFastGelu(x, weight, bias)",
        like="p = MatMul(x, weight); y = ms.FastGelu(p, bias)",
    ),
    Use("float[b,k,m] x, float[n,j] z", "y = ms.FusedMatMul<transA=1, transB=1, alpha=0.5>(x, z)", needs="k == j"),
    Use("float[m,b,c,k] x, float[b,c,k,n] z", "y = ms.FusedMatMul<transBatchA=1>(x, z)"),
    Use(
        "float[k,b,c,m] x, float[n,b,c,k] z",
        "y = ms.FusedMatMul<transBatchA=1, transA=1, transBatchB=1, transB=1>(x, z)",
    ),
    Use("float[k] x, float[k,n] z", "y = ms.FusedMatMul<transA=1>(x, z)"),
    Use("float[b,m,k] x, float[n,k] z", "y = ms.TransposeMatMul<transB=1>(x, z)"),
    Use(
        "float[m,k] x, float[n,k] z",
        'y = ms.FusedMatMulActivation<transB=1, activation="Relu">(x, z)',
        like="y = Gemm<transB=1>(x, z)",
    ),
    *(
        Use(
            "float[m,k] x, float[n,k] z, float[n] c", f"y = ms.FusedGemm<transB=1, beta=2.0, activation={how}>(x, z, c)"
        )
        for how in (
            '"Relu"',
            '"Tanh"',
            '"Sigmoid"',
            '"Softplus"',
            '"Softsign"',
            '"LeakyRelu", activation_alpha=0.3',
            '"Elu", activation_alpha=0.3',
            '"ThresholdedRelu", activation_alpha=0.3',
            '"HardSigmoid", activation_alpha=0.3, activation_beta=0.1',
            '"Selu", activation_alpha=0.3, activation_gamma=2.0',
        )
    ),
    Use(IMAGE, 'y = ms.FusedConv<strides=[2,1], activation="Relu">(x, weight, bias)', needs=CONV_NEEDS),
    Use(IMAGE, 'y = ms.FusedConv<activation="Clip", activation_params=[0.0,1.5]>(x, weight)', needs=CONV_NEEDS),
    Use(
        "float[n,2,h,w] x, float[4,2,3,3] weight, float[n,4,h,w] z",
        'y = ms.FusedConv<pads=[1,1,1,1], activation="HardSigmoid", activation_params=[0.2,0.4]>(x, weight, "", z)',
    ),
    Use(
        "float[n,h,w,2] x, float[4,3,1,2] weight, float[4] bias",
        "y = ms.NhwcConv<strides=[1,2]>(x, weight, bias)",
        like="a = Transpose<perm=[0,3,1,2]>(x); k = Transpose<perm=[0,3,1,2]>(weight);"
        f"t = Conv<strides=[1,2]>(a, k, bias); {CHANNELS_LAST}(t)",
        needs="h >= 3",
    ),
    Use(
        "float[n,h,w,2] x, float[4,2,1,1] weight",
        'y = ms.NhwcFusedConv<activation="Relu">(x, weight)',
        like=f"a = Transpose<perm=[0,3,1,2]>(x); t = Conv(a, weight); {CHANNELS_LAST}(t)",
    ),
    Use("uint8[n,h,w,c] x", "y = ms.NhwcMaxPool<kernel_shape=[3,1], strides=[2,2], pads=[1,0,1,0], ceil_mode=1>(x)"),
    Use("float[b,s,h] x, float[s,h] g, float[s,h] c", "y, m, d = LayerNormalization<axis=1>(x, g, c)", opset=12),
    Use("float[b,h] x, float[h] g", "y = LayerNormalization<epsilon=0.5>(x, g)", opset=16),
    Use("double[b,s,h] x, double[s,h] g", "y, d = SimplifiedLayerNormalization<axis=-2, epsilon=0.5>(x, g)"),
    Use("float[b,h] x, float[k] g", "y = SimplifiedLayerNormalization(x, g)", needs="k == h or k == 1"),
    *(Use("float[b] x", f"y = {name}(x)", like="y = Identity(x)") for name in ("MemcpyFromHost", "MemcpyToHost")),
    Use(
        "float[b,s,h] x, float[1,t,h] skip, float[h] g, float[h] c, float[k] bias",
        "y, m, d, z = ms.SkipLayerNormalization<epsilon=0.1>(x, skip, g, c, bias)",
        needs="s == t and h == k",
    ),
    Use(
        "float[b,s,h] x, float[s,h] skip, float[h] g",
        'y, "", "", z = ms.SkipLayerNormalization(x, skip, g)',
        only="h > 2",
    ),
    Use("float[s,h] x, float[s,h] skip, float[h] g", "y = ms.SkipLayerNormalization<epsilon=0.1>(x, skip, g)"),
    Use(
        "float[b,s,h] x, float[b,s,h] skip, float[h] g, float[h] bias",
        "y, m, d, z = ms.SkipSimplifiedLayerNormalization(x, skip, g, bias)",
    ),
    Use(
        EMBEDDING,
        'y, count, z = ms.EmbedLayerNormalization(ids, "", words, positions, "", gamma, beta)',
        needs="s <= 3 or b == 0",
        values={"ids": (0, 9)},
    ),
    Use(
        EMBEDDING + ", int32[b,s] kinds, float[2,4] segments, int32[b,s] mask, int32[1,s] places",
        "y, count, z = ms.EmbedLayerNormalization(ids, kinds, words, positions, segments, gamma, beta, mask, places)",
        values={"ids": (0, 9), "kinds": (0, 2), "mask": (0, 2), "places": (0, 3)},
    ),
    Use(
        GROUPED,
        "y = ms.GroupNorm<groups=2, activation=1>(x, gamma, beta)",
        like=GROUP_NORM.format("x") + f"; p = Sigmoid(g); a = Mul(g, p); {CHANNELS_LAST}(a)",
        needs="c % 2 == 0",
    ),
    Use(
        "float[n,4,h,w] x, float[4] gamma, float[4] beta",
        "y = ms.GroupNorm<groups=2, activation=0, channels_last=0>(x, gamma, beta)",
        like="y = GroupNormalization<num_groups=2>(x, gamma, beta)",
    ),
    Use(
        GROUPED + ", float[n,c] skip, float[c] bias",
        "y, z = ms.SkipGroupNorm<groups=2, activation=0>(x, gamma, beta, skip, bias)",
        like="u = Unsqueeze(skip, [1,2]); a = Sum(x, u, bias);"
        + GROUP_NORM.format("a")
        + f"; {CHANNELS_LAST}(g); z = Identity(a)",
        needs="c % 2 == 0",
    ),
    *(
        Use(
            f"float[n,4] x, float[n,5] router, float[5,{rows},4] up, float[5,{rows}] a, "
            "float[5,4,8] down, float[5,4] c",
            f"y = ms.MoE<{attributes}>(x, router, up, a, down, c)",
        )
        for rows, attributes in (
            (8, "k=1"),
            (8, 'k=2, activation_type="gelu", normalize_routing_weights=1'),
            (8, 'k=3, activation_type="silu"'),
            (8, 'k=5, activation_type="identity"'),
            (
                16,
                'k=2, activation_type="swiglu", swiglu_fusion=1, swiglu_limit=1.0, '
                "activation_alpha=1.7, activation_beta=1.0",
            ),
        )
    ),
    Use(
        "float[n,4] x, float[n,2] router, float[2,8,4] up, float[2,4,8] down",
        'y = ms.MoE<k=2, use_sparse_mixer=1>(x, router, up, "", down)',
        refusal="use_sparse_mixer",
    ),
    Use(BLOCKED, "y = nchwc.ReorderInput(x)", documented="float32[n,16,h,w]"),
    Use("float[n,h,w,32] x", "y = nchwc.ReorderInput<channels_last=1>(x)", documented="float32[n,32,h,w]"),
    Use(BLOCKED, "y = nchwc.ReorderOutput<channels=12, channels_last=1>(x)", documented="float32[n,h,w,12]"),
    Use(BLOCKED + ", float[32,16,1,1] k", "y = nchwc.Conv<strides=[2,2]>(x, k)", like="y = Conv<strides=[2,2]>(x, k)"),
    *(
        Use(BLOCKED, f"y = nchwc.{call}(x)", like=f"y = {call}(x)")
        for name in ("MaxPool", "AveragePool")
        for call in (f"Global{name}", name + "<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>")
    ),
    Use(BLOCKED, "y = nchwc.Upsample<scales=[1,1,2,3]>(x)", like='y = Resize(x, "", [1.0,1.0,2.0,3.0])'),
]
