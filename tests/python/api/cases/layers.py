from tests.python.api.cases import case

IMAGE = "f32[n,4,h,w]"
ACTIVATIONS = [
    *("ReLU()", "ReLU6()", "SeLU()", "SiLU()", "Sigmoid()", "LogSigmoid()", "HSigmoid()", "HSwish()", "Tanh()"),
    *("Tanhshrink()", "Softsign()", "Mish()", "FastGelu()", "LeakyReLU()", "LeakyReLU(0.1)", "ELU()", "CELU(2.0)"),
    *("SoftShrink()", "HShrink(1.5)", "Softmax()", "Softmax(0)", "Softmin(-2)", "LogSoftmax()", "LogSoftmax(1)"),
    *("GLU(1)", "Softmax2d()", "GELU()", "GELU(approximate=False)", "Hardtanh()", "Hardtanh(-2.0, 0.5)"),
    *("Threshold(0.5, 9.0)", "PReLU()", "PReLU(4)", "PReLU(4, [0.1, 0.2, 0.3, 0.4])", "Identity()"),
    *("get_activation('hswish')", "get_activation('leakyrelu')", "get_activation('fast_gelu')"),
]
# MindSpore has no CPU kernel for nn.Unfold. Its ops.unfold puts the channel before the position in the window.
PATCHES = "ops.unfold({}).reshape(n, c, 6, rows, -1).transpose(0, 2, 1, 3, 4).reshape(n, 6 * c, rows, -1)"
VALID_PATCHES = "n, c, h, w = x.shape\nrows = h // 2\n" + PATCHES.format("x, (2, 3), (1, 2), 0, (2, 1)")
SAME_PATCHES = "n, c, h, w = x.shape\nrows = (h + 1) // 2\n" + PATCHES.format(
    "ops.pad(x, (0, 0, h % 2, 1)), (3, 2), 1, 0, (2, 3)"
)


def layer(net, x=IMAGE, code="net(x)", **options):
    return case(code, net=f"nn.{net}", x=x, **options)


def trained(net, x, statistics="net"):
    """Two steps, the moving statistics after them, and their use."""
    lines = ["net.set_train()", "a, b = net(x), net(x * 2 + 1)", "net.set_train(False)"]
    return layer(
        net, x, "\n".join([*lines, f"a, b, {statistics}.moving_mean * 1, {statistics}.moving_variance * 1, net(x)"])
    )


CASES = [
    *(layer(net, "f32[n,4,3] in -7..7") for net in ACTIVATIONS),
    *(layer("Dense(3, 4)", x) for x in ("f32[3]", "f32[n,3]", "f32[n,t,3]", "f32[n,2,t,3]")),
    layer("Dense(3, 4, has_bias=False, activation='gelu')", "f32[n,t,3]"),
    layer("Dense(3, 4, 'ones', 'zeros', activation=ops.ReLU())", "f32[n,t,3]"),
    layer("Dense(3, 4, activation=nn.Softmax(axis=0))", "f32[n,t,3]"),
    layer("Dense(3, 4, dtype=ms.float16)", "f16[n,3]", tolerance=1e-2),
    layer("Dense(3, 4).to_float(ms.float16)", "f32[n,3]", tolerance=1e-2),
    *(layer(net) for net in ("Dropout(p=0.5)", "Dropout(0.2)", "Dropout(p=0.0).set_train()", "Dropout2d(0.3)")),
    *(layer(net) for net in ("Flatten()", "Flatten(0, -2)", "Flatten(2)", "Unflatten(1, (2, 2))")),
    layer("Flatten()", "i32[n,3]"),
    layer("Unflatten(-1, [3, -1])", "f32[n,6]"),
    layer("OneHot(depth=4)", "i32[n,t] in 0..4"),
    layer("OneHot(0, 3, 2.0, -1.0, ms.float16)", "i64[n] in 0..3"),
    layer("Embedding(5, 3)", "i32[n,t] in 0..5"),
    layer("Embedding(5, 3, dtype=ms.float16, padding_idx=0)", "i64[] in 0..5"),
    layer("Embedding(5, 3, use_one_hot=True)", "i32[n,t] in 0..5"),
    layer("Tril()", "f32[n,t,m]", "net(x), net(x, -1)"),
    layer("Triu()", "i32[t,m]", "net(x), net(x, 1)"),
    layer("Conv2dBnAct(4, 1, 3, 2, has_bn=True, activation='leakyrelu', alpha=0.5)"),
    layer("DenseBnAct(3, 2, has_bn=True, activation='prelu')", "f32[n,3]"),
    layer("DenseBnAct(3, 2)", "f32[n,3]"),
    # Normalisation.
    layer("BatchNorm2d(4)"),
    layer("BatchNorm2d(4, eps=0.1, affine=False)"),
    layer("BatchNorm2d(4)", "f16[n,4,2,2]", tolerance=1e-2),
    layer("BatchNorm2d(4, use_batch_statistics=True)", "f32[n,4,3,2]"),
    layer("BatchNorm2d(4, use_batch_statistics=False).set_train()", "f32[n,4,3,2]"),
    layer("BatchNorm1d(4)", "f32[n,4]"),
    layer("BatchNorm1d(4)", "f32[n,4,t]"),
    layer("BatchNorm3d(2)", "f32[n,2,k,t,2]"),
    trained("BatchNorm2d(3)", "f32[n,3,k,t]"),
    trained("BatchNorm2d(3, eps=0.01, momentum=0.3)", "f32[n,3,k,t]"),
    trained("BatchNorm1d(3)", "f32[m,3]"),
    trained("BatchNorm3d(2)", "f32[n,2,k,t,2]", "net.bn2d"),
    *(
        layer(f"InstanceNorm{rank}d(2)", x, oracle="ops.group_norm(x, 2, net.gamma, net.beta, 1e-5)")
        for rank, x in enumerate(["f32[n,2,t]", "f32[n,2,k,t]", "f32[n,2,k,t,2]"], 1)
    ),
    layer("LayerNorm((4,))", "f32[n,t,4]"),
    layer("LayerNorm([4], epsilon=0.1)", "f16[n,4]", tolerance=1e-2),
    layer("LayerNorm((3, 4), 1, 1)", "f32[n,3,4]"),
    layer("LayerNorm((4,), begin_norm_axis=1)", "f32[n,3,4]"),
    layer("LayerNorm((4,))", "f32[n,4]", "net.layer_norm(x, net.gamma, net.beta)[0]"),
    layer("LayerNorm((3, 4), -1, 1)", "f32[n,3,4]"),
    layer("GroupNorm(2, 4)"),
    layer("GroupNorm(1, 4, 0.1, False)", "f32[n,4,t]"),
    layer("GroupNorm(2, 6)", "f32[n,6]", tolerance=1e-3),
    # Padding and images.
    *(
        layer(f"Pad(((0, 0), (0, 0), (1, 2), (2, 0)), '{mode}')", "f32[n,1,h,w]")
        for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    ),
    *(
        layer(net, "f32[n,1,h,w]")
        for net in (
            *("ConstantPad1d(1, 2.5)", "ConstantPad2d(1, 0)", "ConstantPad2d((1, -2, 0, 3), 1.5)", "ZeroPad2d((0, 1))"),
            *("ConstantPad3d(1, 3)", "ReflectionPad2d((1, 2, 0, 1))", "ReplicationPad2d(2)", "Upsample((4, 5))"),
            "Upsample(scale_factor=2.0, recompute_scale_factor=True)",
            "Upsample((4, 5), mode='bilinear', align_corners=True)",
            *("CentralCrop(0.5)", "CentralCrop(1.0)"),
        )
    ),
    layer("CentralCrop(0.4)", "f32[1,h,w]", exact=False),
    layer("ReflectionPad1d((2, 1))", "f32[n,2,w]"),
    layer("ReplicationPad1d(2)", "f32[n,2,w]"),
    layer("ReflectionPad3d(1)", "f32[1,1,k,t,2]"),
    layer("ReplicationPad3d(1)", "f32[1,1,k,t,2]"),
    layer("ChannelShuffle(2)", "f32[n,2*m,t,2]"),
    layer("LRN(1, 2.0, 0.5, 0.75)", "f32[n,4,t,2]"),
    case(
        "resize = nn.ResizeBilinear()\nresize(x, (3, 4), align_corners=True), resize(x, scale_factor=2)",
        oracle="ops.ResizeBilinearV2(True)(x, (3, 4)), ops.ResizeBilinearV2()(x, (x.shape[2] * 2, x.shape[3] * 2))",
        x="f32[n,1,k,t]",
    ),
    layer("PixelShuffle(2)", "f32[n,8,k,t]"),
    layer("PixelUnshuffle(2)", "f32[n,2,2*k,2*t]"),
    layer("Unfold([1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1])", "f32[n,2,h,w]", oracle=VALID_PATCHES),
    layer("Unfold([1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 1, 1], 'same')", "f32[n,2,h,w]", oracle=SAME_PATCHES),
    # Containers.
    layer("SequentialCell(nn.Conv2d(4, 2, 1), nn.ReLU(), nn.SequentialCell([nn.BatchNorm2d(2)]))"),
    layer("SequentialCell([])"),
    layer("CellList([nn.Dense(3, 3), nn.ReLU(), nn.Dense(3, 2)])", "f32[n,3]", "for f in net: x = f(x)\nx, len(net)"),
    layer("CellDict({'a': nn.Dense(3, 3), 'b': nn.Dense(3, 2)})", "f32[n,3]", "net['b'](net['a'](x))"),
]
