"""ONNX Runtime's operators on quantised tensors."""

from tests.python.domains.sample import Use

# With these scales no result lies halfway between two codes, where the order of the roundings would decide.
Q = "0.1371, uint8:3"
Y = "0.0713, uint8:35"
SIGNED = "0.0917, int8:-2"
PACKED = "float[b,s,32] x, float[32] g, uint8[5,1,16] w, float[5] c"
# ONNX Runtime rounds the hidden state of an LSTM to 8 bits at each step, and primir does not.
STATE_STEP = 1e-2
ORDERS = "order_input=1, order_weight=0, order_output=1"

QUANTIZED = [
    Use("float[n,c] x", "y = ms.QuantizeLinear(x, 0.1)"),
    Use("float[n,c] x, float[k] s, int16[k] z", "y = ms.QuantizeLinear<axis=0>(x, s, z)", needs="k == n or k == 1"),
    Use("int8[n,c] x, float[c] s", "y = ms.DequantizeLinear<axis=1>(x, s)"),
    Use("uint8[n,c] x", f"y = ms.QLinearSigmoid(x, {Q}, {Y})"),
    Use("int8[n,c] x", 'y = ms.QLinearLeakyRelu<alpha=0.2>(x, 0.1371, "", 0.0713, int8:1)'),
    Use("uint8[n,c] x", f"y = ms.QLinearSoftmax<opset=13>(x, {Q}, {Y})"),
    *(
        Use("int8[n,c,w] x", f"y = ms.QLinearSoftmax<axis=1, opset={opset}>(x, {SIGNED}, 0.00390625, int8:-128)")
        for opset in (12, 13)
    ),
    *(
        Use(
            "int8[n,h,w,c] x",
            f"y = ms.QLinearAveragePool<kernel_shape=[3,2], strides=[2,2], channels_last=1, {how}>"
            f"(x, {SIGNED}, 0.0713, int8:1)",
            only="h > 2 and w > 2",
        )
        for how in (
            "pads=[1,0,1,1], count_include_pad=1",
            "pads=[1,0,0,0], count_include_pad=1, ceil_mode=1",
            'auto_pad="VALID", ceil_mode=1',
            'auto_pad="SAME_LOWER"',
        )
    ),
    *(
        Use(
            "uint8[n,c,w] x",
            f"y = ms.QLinearReduceMean<axes=[-2], keepdims={keep}>(x, {Q}, {Y})",
            like=f"a = DequantizeLinear(x, {Q}); m = ReduceMean<keepdims={keep}>(a, [-2]); y = QuantizeLinear(m, {Y})",
        )
        for keep in (0, 1)
    ),
    *(
        Use("uint8[n,c,h,w] x", f"y = ms.{call}channels_last={last}>(x, {Q}, {Y})")
        for last in (0, 1)
        for call in (
            "QLinearGlobalAveragePool<",
            "QLinearAveragePool<kernel_shape=[3,1], strides=[2,3], pads=[1,0,1,0], ",
        )
    ),
    *(
        Use("uint8[n,c] x, uint8[k] z", f"y = ms.{name}(x, {Q}, z, {Q}, {Y})", needs="c == k or c == 1 or k == 1")
        for name in ("QLinearAdd", "QLinearMul")
    ),
    Use("bool[b,1,1] p, uint8[n,1] x, uint8[k] z", f"y = ms.QLinearWhere(p, x, {Q}, z, {Q}, {Y})"),
    Use("uint8[n,c] x, uint8[m,k] z", f"y = ms.QLinearConcat<axis=-1>({Y}, x, {Q}, z, {Y})", needs="n == m"),
    Use(
        "uint8[n,h,w,c] x, uint8[4,2,3,1] k, int32[4] bias",
        f"y = ms.QLinearConv<channels_last=1, strides=[1,2]>(x, {Q}, k, {Q}, {Y}, bias)",
        needs="c == 2 and h >= 3",
    ),
    Use("uint8[n,2,h,w] x, uint8[4,2,1,1] k", f"y = ms.QLinearConv(x, {Q}, k, {Q}, {Y})"),
    Use("uint8[m,k] x, uint8[n,j] z, int32[n] c", f"y = ms.QGemm<transB=1>(x, {Q}, z, {Q}, c, {Y})", needs="k == j"),
    Use("uint8[k,m] x, int8[k,n] z, float[n] s, int8[n] p", f"y = ms.QGemm<transA=1>(x, {Q}, z, s, p)"),
    Use(
        "uint8[b,m,k] x, int8[j,n] z, float[n] s, float[n] bias",
        'y = ms.MatMulIntegerToFloat(x, z, 0.1, s, uint8:1, "", bias)',
        needs="k == j",
    ),
    Use("float[b,m,k] x, int8[k,n] z, float[n] bias", "y = ms.DynamicQuantizeMatMul(x, z, 0.1, int8:0, bias)"),
    Use(
        "float[m,k] x, uint8[k,n] z, float[n] s, uint8[n] p, float[1,1,n] bias",
        "y = ms.DynamicQuantizeMatMul(x, z, s, p, bias)",
    ),
    Use("float[k] x, int8[b,k,n] z", "y = ms.DynamicQuantizeMatMul(x, z, [0.1])"),
    Use("uint8[b,m,k] x, uint8[k,n] z, float[m,1] s", 'y = ms.MatMulIntegerToFloat(x, z, s, 0.1, "", uint8:2)'),
    Use("uint8[m,k] x, uint8[k,n] z, int32[m,1] c", f"y = ms.QGemm<alpha=0.7>(x, {Q}, z, {Q}, c)"),
    Use("int16[m,k] x, int16[k,n] z", "y = ms.MatMulInteger16(x, z)"),
    Use(
        "uint16[m,k] x, uint16[k,n] z",
        "y = ms.MatMulInteger16(x, z)",
        like="a = Cast<to=12>(x); b = Cast<to=12>(z); y = MatMul(a, b)",
    ),
    Use(
        "float[b,s,k] x, uint8[5,1,8] z, float[5,1] scales, float[5] bias",
        'y = ms.MatMulNBits<K=3, N=5, block_size=16>(x, z, scales, "", "", bias)',
        needs="k == 3",
    ),
    Use(
        "float[m,40] x, uint8[5,2,32] z, float[10] scales",
        "y = ms.MatMulNBits<K=40, N=5, block_size=32, bits=8>(x, z, scales)",
    ),
    Use(
        PACKED,
        'y, z = ms.MatMulNBitsMlp<K=32, N=5, block_size=32, activation="silu">(x, x, g, w, c, c, w, c)',
        documented="float32[b,s,5]; float32[b,s,32]",
    ),
    Use(
        PACKED + ", uint8[3,1,16] u, float[3] d",
        'q, k, v = ms.MatMulNBitsQkv<K=32, Nq=5, Nkv=3, block_size=32>(x, "", g, w, c, c, u, d, d, u, d)',
        documented="float32[b,s,5]; float32[b,s,3]; float32[b,s,3]",
    ),
    Use(
        PACKED + ", uint8[2,1,32] down, float[2] d, uint8[5,1,32] up",
        "y = ms.MatMulNBitsQLoRA<K=32, N=5>(x, w, c, down, d, up, c)",
        documented="float32[b,s,5]",
    ),
    *(
        Use(
            f"float[m,{inner}] x, uint8[48] z, float[6] scales",
            f"y = ms.MatMulBnb4<K=32, N=3, block_size=16, quant_type=1, transB={flag}>(x, z, scales)",
            refusal="" if flag else "transB=0",
        )
        for inner, flag in ((32, 1), (3, 0))
    ),
    Use(
        "uint8[v,16] table, int64[b,s] ids, float[v,2] scales",
        "y = ms.GatherBlockQuantized<block_size=16>(table, ids, scales)",
        values={"ids": (0, "v")},
    ),
    Use(
        "int8[32,v] codes, int32[b,s] ids, float[2,v] scales",
        "table = Cast<to=22>(codes);"
        "y = ms.GatherBlockQuantized<block_size=16, gather_axis=1, quantize_axis=0>(table, ids, scales)",
        opset=21,
        values={"ids": (0, "v"), "codes": (-8, 8)},
    ),
    *(
        Use(
            f"uint8[5,{48 * bits // 8}] table, int64[b] ids, float[5,3] scales, uint8[5,{-(-3 * bits // 8)}] zeros",
            f"y = ms.GatherBlockQuantized<block_size=16, bits={bits}>(table, ids, scales, zeros)",
            values={"ids": (-7, 7), "table": (0, 256), "zeros": (0, 256)},
        )
        for bits in (2, 4, 8)
    ),
    Use(
        "int8[2,20,3] codes, int32[b] ids, float[2,2,3] scales, int8[2,2,3] shifts",
        "table = Cast<to=21>(codes); zeros = Cast<to=21>(shifts);"
        "y = ms.GatherBlockQuantized<block_size=16, gather_axis=1, quantize_axis=1>(table, ids, scales, zeros)",
        opset=21,
        values={"ids": (0, 20), "codes": (0, 16), "shifts": (0, 16)},
    ),
    Use(
        "float[v,20] floats, int32[b] ids, float[1,1] scales",
        "table = Cast<to=17>(floats); y = ms.GatherBlockQuantized<block_size=0>(table, ids, scales)",
        opset=21,
        values={"ids": (0, "v")},
    ),
    Use(
        "float[s,b,3] x, uint8[1,3,16] w, uint8[1,4,16] r, float[1,32] bias, int32[b] lengths, float[1,12] peep, "
        "float[1,16] scale, uint8[1,16] zeros",
        "y, last_h = ms.DynamicQuantizeLSTM<hidden_size=4>"
        '(x, w, r, bias, lengths, "", "", peep, scale, zeros, scale, zeros)',
        values={"lengths": (1, "s + 1"), "scale": (0.01, 0.05), "zeros": (4, 5)},
        tolerance=STATE_STEP,
    ),
    Use(
        "float[s,b,k] x, int8[2,3,16] w, int8[2,4,16] r, float[2] scale, float[2,b,4] h",
        'y, last_h, last_c = ms.DynamicQuantizeLSTM<hidden_size=4, direction="bidirectional">'
        '(x, w, r, "", "", h, h, "", scale, int8:[0,0], scale, int8:[0,0])',
        needs="k == 3",
        values={"scale": (0.01, 0.05)},
        tolerance=STATE_STEP,
    ),
    Use(
        "int32[b,s] ids, int32[b,s] kinds, int32[b,s] mask, int8[9,4] words, int8[12,4] places, "
        "int8[2,4] parts, int8[4] g",
        "y, count = ms.QEmbedLayerNormalization(ids, kinds, words, places, parts, g, g, mask,"
        "0.1, 0.2, 0.3, 0.4, 0.5, int8:1, int8:2, int8:3, int8:4, int8:5)",
        values={"ids": (0, 9), "kinds": (0, 2), "mask": (0, 2)},
    ),
    Use(
        "int32[b,s] ids, uint8[9,4] words, uint8[3,4] places, uint8[4] gamma",
        'y, count = ms.QEmbedLayerNormalization(ids, "", words, places, "", gamma, gamma, "",'
        '0.1, 0.1, "", 0.1, 0.1, uint8:1, uint8:1, "", uint8:1, uint8:1)',
        needs="s <= 3 or b == 0",
        values={"ids": (0, 9)},
    ),
    Use(
        "float[n,4] x, float[n,2] router, uint8[2,8,2] up, float[2,8] a, uint8[2,4,4] down, float[2,4] c",
        'y = ms.QMoE(x, router, up, a, "", down, c)',
        values={"up": (0, 256), "down": (0, 256), "a": (-0.2, 0.2), "c": (-0.2, 0.2)},
    ),
    *(
        Use(
            f"float[2,3,32] x, float[6,e] router, uint8[e,64,{4 * bits}] up, float[e,64{blocks}] a, float[e,64] bias, "
            f"uint8[e,32,{4 * bits}] down, float[e,32{blocks}] c, uint8[e,{zeros[0]}] p, "
            f"uint8[e,{zeros[1]}] q, float[6,e] w",
            f'y = ms.QMoE<k=2, expert_weight_bits={bits}, activation_type="swiglu", swiglu_fusion=1, {attributes}>'
            f'(x, router, up, a, bias, down, c, "", "", "", "", p, q, "", {weights})',
            only="e > 1",
            values=dict.fromkeys(["up", "down", "p", "q"], (0, 256))
            | dict.fromkeys("ac", (0, 2**-bits))
            | {"w": (0.1, 1)},
        )
        for bits, blocks, zeros, attributes, weights in (
            (4, ",2", ("64,1", "32,1"), "block_size=16, swiglu_limit=1.0", '""'),
            (2, ",2", ("64,1", "32,1"), "block_size=16, normalize_routing_weights=1", "w"),
            (8, "", (64, 32), "activation_alpha=1.7, activation_beta=1.0", "w"),
            (4, "", (32, 16), "normalize_routing_weights=1", '""'),
        )
    ),
    Use("float[b,m,32] x, uint8[k] z", "y = ms.MatMulFpQ4(x, z, [32,5])", documented="float32[b,m,5]"),
    Use(
        "float16[b,k] x, float[n,4] floats, float[n,1] scales",
        "z = Cast<to=17>(floats); y = ms.MatMulBlockQuantizedFp8Weight(x, z, scales)",
        opset=21,
        documented="float16[b,n]",
        needs="k == 4",
    ),
    Use(
        "float16[b,s,32] x, uint8[n,16] z, uint8[n,k] scales, float16[n] bias",
        'y = ms.MatMulBlockQuantizedFp4Weight(x, z, scales, 0.5, "", bias)',
        documented="float16[b,s,n]",
        needs="k == 2",
    ),
    Use(
        "float[m,k] x, float[n,j] z",
        "y = ms.GemmFloat8<transB=1, dtype=10>(x, z)",
        documented="float16[m,n]",
        needs="k == j",
    ),
    Use("float[b,s] x", "y = ms.QuantizeWithOrder<order_input=1, order_output=2>(x, 0.1)", documented="int8[b,s]"),
    Use(
        "int8[b,s] x",
        "y = ms.DequantizeWithOrder<order_input=2, order_output=1, to=10>(x, 0.1)",
        documented="float16[b,s]",
    ),
    Use(
        "int8[b,s,8] x, int8[8,24] w, float[24] c, float16[b,s] mask, int32[b,s] marks",
        f"y = ms.QOrderedLongformerAttention<num_heads=2, window=2, order_global_weight=0, {ORDERS}>"
        "(x, 0.1, w, 0.1, c, 0.1, 0.1, mask, w, 0.1, c, 0.1, marks, 0.1)",
        documented="int8[b,s,8]",
    ),
    Use("int8[b,s,8] x", "y = ms.QOrderedGelu(x, 0.1, 0.1)", documented="int8[b,s,8]"),
    Use("int8[b,s,8] x, float[8] g", "y = ms.QOrderedLayerNormalization(x, 0.1, g, g, 0.1)", documented="int8[b,s,8]"),
    Use(
        "int8[b,s,8] x, int8[8,n] z, float[n] bias",
        "y = ms.QOrderedMatMul<order_A=1, order_B=0, order_Y=1>(x, 0.1, z, 0.1, 0.1, bias)",
        documented="int8[b,s,n]",
    ),
    Use(
        "int8[b,s,6] x, int8[6,8] w, float[8] c",
        f"y = ms.QOrderedAttention<num_heads=2, {ORDERS}>"
        "(x, 0.1, 0.1, 0.1, 0.1, w, w, w, c, c, c, c, c, c, 0.1, 0.1, 0.1)",
        documented="int8[b,s,8]",
    ),
]
