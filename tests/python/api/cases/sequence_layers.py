from tests.python.api.cases import case
from tests.python.api.cases.layers import layer

CAUSAL = "Tensor(np.triu(np.ones((3, 3), bool), 1))"
PADDED = "Tensor(np.array([[False, False, True], [False, False, False]]))"
SEQUENCE = "f32[t,n,4]"

CASES = [
    *(layer(f"{kind}(3, 2)", "f32[t,n,3]") for kind in ("RNN", "GRU", "LSTM")),
    *(layer(f"{kind}(3, 2, 2, False, True, 0.5, True)", "f32[n,t,3]") for kind in ("RNN", "GRU", "LSTM")),
    layer("RNN(3, 2, bidirectional=True, nonlinearity='relu')", "f32[t,n,3]"),
    layer("GRU(3, 2)", "f16[t,n,3]", tolerance=1e-2),
    layer("GRU(3, 2, 2, bidirectional=True)", "f32[t,m,3]", "net(x, s, z)", s="f32[4,m,2]", z="i64[m] in 1..t"),
    layer("RNN(3, 2)", "f32[t,m,3]", "net(x, s, z)", s="f32[1,m,2]", z="i32[m] in 0..2"),
    layer("LSTM(3, 2, 2)", "f32[t,n,3]", "net(x, (s, c))", s="f32[2,n,2]", c="f32[2,n,2]"),
    layer("LSTM(3, 2, batch_first=True, bidirectional=True)", "f32[m,t,3]", "net(x, None, z)", z="i32[m] in 1..t"),
    *(
        layer(net, "f32[n,3]", "net(x, s)", s="f32[n,2]")
        for net in ("RNNCell(3, 2)", "RNNCell(3, 2, False, 'relu')", "GRUCell(3, 2)", "GRUCell(3, 2, False)")
    ),
    layer("LSTMCell(3, 2)", "f32[n,3]", "net(x, (s, c))", s="f32[n,2]", c="f32[n,2]"),
    layer("MultiheadAttention(4, 2)", SEQUENCE, "net(x, x, x)"),
    layer(
        "MultiheadAttention(4, 2, 0.5, False, batch_first=True)", "f32[t,4]", "net(x, x, x, None, True, None, False)"
    ),
    layer(
        "MultiheadAttention(4, 2, batch_first=True)", "f32[n,t,4]", "net(x, y, y, need_weights=False)", y="f32[n,m,4]"
    ),
    layer("MultiheadAttention(4, 1, kdim=3, vdim=2)", SEQUENCE, "net(x, y, z)", y="f32[m,n,3]", z="f32[m,n,2]"),
    layer("MultiheadAttention(4, 2)", SEQUENCE, "net(x, x, x, p, attn_mask=a)", p="f32[n,t]", a="f32[2*n,t,t]"),
    layer("MultiheadAttention(4, 2)", SEQUENCE, "net(x, x, x, p, attn_mask=a)", p="bool[n,t]", a="f32[t,t]"),
    layer("MultiheadAttention(4, 2)", "f32[3,2,4]", f"net(x, x, x, {PADDED}, attn_mask={CAUSAL})"),
    layer("MultiheadAttention(4, 2)", "f32[t,4]", "net(x, x, x, p)", p="f32[t]"),
    layer(
        "MultiheadAttention(4, 2, add_bias_kv=True, add_zero_attn=True)",
        SEQUENCE,
        "net(x, x, x, p, attn_mask=a)",
        p="bool[n,t]",
        a="bool[t,t]",
    ),
    layer("TransformerEncoderLayer(4, 2, 6)", SEQUENCE),
    layer(
        "TransformerEncoderLayer(4, 2, 6, 0.1, 'gelu', 1e-3, True, True)", "f32[2,3,4]", f"net(x, {CAUSAL}, {PADDED})"
    ),
    layer(
        "TransformerDecoderLayer(4, 2, 6, norm_first=True)",
        SEQUENCE,
        "net(x, y, None, a)",
        y="f32[m,n,4]",
        a="f32[t,m]",
    ),
    layer("TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 6), 2, nn.LayerNorm((4,)))", SEQUENCE),
    layer("TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 6), 2)", SEQUENCE, "net(x, y)", y="f32[m,n,4]"),
    case(
        "net(x, y, tgt_mask=a, src_key_padding_mask=p, memory_key_padding_mask=p)",
        net="nn.Transformer(4, 2, 1, 2, 6, batch_first=True)",
        x="f32[n,m,4]",
        y="f32[n,t,4]",
        a="f32[t,t]",
        p="f32[n,m]",
    ),
]
