"""ONNX Runtime's operators on quantised tensors."""

from tests.python.domains.sample import Use

Q = "0.1, uint8:3"
PACKED = "float[b,s,32] x, float[32] g, uint8[5,1,16] w, float[5] c"
ORDERS = "order_input=1, order_weight=0, order_output=1"

QUANTIZED = [
    Use("float[n,c] x", "y = ms.QuantizeLinear(x, 0.1)"),
    Use("float[n,c] x, float[k] s, int16[k] z", "y = ms.QuantizeLinear<axis=0>(x, s, z)", needs="k == n or k == 1"),
    Use("int8[n,c] x, float[c] s", "y = ms.DequantizeLinear<axis=1>(x, s)"),
    Use("uint8[n,c] x", f"y = ms.QLinearSigmoid(x, {Q}, {Q})"),
    Use("int8[n,c] x", 'y = ms.QLinearLeakyRelu<alpha=0.2>(x, 0.1, "", 0.1, int8:1)'),
    Use("uint8[n,c] x", f"y = ms.QLinearSoftmax<opset=13>(x, {Q}, {Q})"),
    *(
        Use(
            "uint8[n,c,w] x",
            f"y = ms.QLinearReduceMean<axes=[-2], keepdims={keep}>(x, {Q}, {Q})",
            like=f"y = ReduceMax<keepdims={keep}>(x, [-2])",
        )
        for keep in (0, 1)
    ),
    *(
        Use("uint8[n,c,h,w] x", f"y = ms.{call}channels_last={last}>(x, {Q}, {Q})")
        for last in (0, 1)
        for call in (
            "QLinearGlobalAveragePool<",
            "QLinearAveragePool<kernel_shape=[3,1], strides=[2,3], pads=[1,0,1,0], ",
        )
    ),
    *(
        Use("uint8[n,c] x, uint8[k] z", f"y = ms.{name}(x, {Q}, z, {Q}, {Q})", needs="c == k or c == 1 or k == 1")
        for name in ("QLinearAdd", "QLinearMul")
    ),
    Use("bool[b,1,1] p, uint8[n,1] x, uint8[k] z", f"y = ms.QLinearWhere(p, x, {Q}, z, {Q}, {Q})"),
    Use("uint8[n,c] x, uint8[m,k] z", f"y = ms.QLinearConcat<axis=-1>({Q}, x, {Q}, z, {Q})", needs="n == m"),
    Use(
        "uint8[n,h,w,c] x, uint8[4,2,3,1] k, int32[4] bias",
        f"y = ms.QLinearConv<channels_last=1, strides=[1,2]>(x, {Q}, k, {Q}, {Q}, bias)",
        needs="c == 2 and h >= 3",
    ),
    Use("uint8[n,2,h,w] x, uint8[4,2,1,1] k", f"y = ms.QLinearConv(x, {Q}, k, {Q}, {Q})"),
    Use("uint8[m,k] x, uint8[n,j] z, int32[n] c", f"y = ms.QGemm<transB=1>(x, {Q}, z, {Q}, c, {Q})", needs="k == j"),
    Use("uint8[k,m] x, int8[k,n] z, float[n] s, int8[n] p", f"y = ms.QGemm<transA=1>(x, {Q}, z, s, p)"),
    Use(
        "uint8[b,m,k] x, int8[j,n] z, float[n] s, float[n] bias",
        'y = ms.MatMulIntegerToFloat(x, z, 0.1, s, uint8:1, "", bias)',
        needs="k == j",
    ),
    Use("float[b,m,k] x, int8[k,n] z, float[n] bias", "y = ms.DynamicQuantizeMatMul(x, z, 0.1, int8:0, bias)"),
    Use("int16[m,k] x, int16[k,n] z", "y = ms.MatMulInteger16(x, z)"),
    Use("uint16[m,k] x, uint16[k,n] z", "y = ms.MatMulInteger16(x, z)", documented="uint32[m,n]"),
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
        )
        for inner, flag in ((32, 1), (3, 0))
    ),
    Use(
        "uint8[v,16] table, int64[b,s] ids, float[v,2] scales",
        "y = ms.GatherBlockQuantized<block_size=16>(table, ids, scales)",
        values={"ids": (0, "v")},
    ),
    Use(
        "float[32,v] floats, int32[b,s] ids, float[2,v] scales",
        "table = Cast<to=22>(floats);"
        "y = ms.GatherBlockQuantized<block_size=16, gather_axis=1, quantize_axis=0>(table, ids, scales)",
        opset=21,
        values={"ids": (0, "v")},
    ),
    Use(
        "float[s,b,k] x, int8[2,3,16] w, int8[2,4,16] r, float[2] scale, float[2,b,4] h",
        'y, last_h, last_c = ms.DynamicQuantizeLSTM<hidden_size=4, direction="bidirectional">'
        '(x, w, r, "", "", h, h, "", scale, int8:[0,0], scale, int8:[0,0])',
        needs="k == 3",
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
        documented="float32[n,4]",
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
