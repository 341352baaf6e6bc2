"""What language models, detectors and models written for MindSpore 1 reach for."""

from tests.python.api.cases import case

X, IMAGES, VOLUMES, IDS = "f32[m,3]", "f32[n,2,h,w]", "f32[n,2,t,h,w]", "i32[n,t] in 0..4"
SAMPLINGS = [(mode, outside) for mode in ("bilinear", "nearest") for outside in ("zeros", "border", "reflection")]
HALF = {"tolerance": 1e-2}
CONVNET = (
    "nn.SequentialCell(nn.Conv2d(2, 4, 3, has_bias=True), nn.BatchNorm2d(4), nn.ReLU(), nn.GroupNorm(2, 4), "
    "nn.MaxPool2d(2, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dense(4, 3), nn.Softmax())"
)
IN_HALF = "type('Net', (nn.Cell,), dict(__module__='net', construct=lambda self, x: ({})))().to_float(ms.float16)"
ENCODER = "nn.SequentialCell(nn.Embedding(4, 6, {}), nn.LayerNorm((6,)), nn.Dense(6, 3), nn.GELU(), nn.Dropout(p=0.1))"

CASES = [
    case("ops.unique(x), ops.Unique()(x[0].astype(ms.float32))", x="i32[m,t] in 0..9", exact=False),
    case("ops.unique(x)", x="i64[h] in -2..2", exact=False),
    case("ops.unsorted_segment_sum(x, i, x.shape[0] + 1)", x=X, i="i32[m] in -1..m"),
    case("ops.UnsortedSegmentSum()(x, i, 4)", x="f32[n,t,2]", i=IDS),
    *(
        case(f"ops.unsorted_segment_{kind.lower()}(x, i, 4), ops.UnsortedSegment{kind}()(x, i, 4)", x=x, i=ids)
        for kind in ("Max", "Min", "Prod")
        for x, ids in ((X, "i32[m] in 0..3"), ("i32[h]", "i64[h] in 0..3"))
    ),
    case(
        "p = ms.Parameter(np.ones((2, 3), 'f'), 'p')\n"
        "ops.index_add(p, i, y, 1) * 1, ops.IndexAdd(1)(p, i, y) * 1, p * 1",
        i="i32[t] in 0..3",
        y="f32[2,t]",
    ),
    case(
        "a, b = x * 1, x * 2\na.index_add(0, i, y), b.index_add(i, y, 0), a, b", x=X, i="i32[t] in 0..m", y="f32[t,3]"
    ),
    case(
        "p = ms.Parameter(np.ones((4, 2), 'f'), 'p')\n"
        "ops.scatter_add(p, i, y) * 1, ops.ScatterAdd()(p, i, y) * 1, p * 1",
        i=IDS,
        y="f32[n,t,2]",
    ),
    case("ops.tensor_scatter_sub(x, i, y)", x=X, i="i32[t,1] in 0..m", y="f32[t,3]"),
    case("ops.TensorScatterElements(1, 'add')(x, i, x[:, :2])", x=X, i="i32[m,2] in 0..3"),
    case("ops.argwhere(x > 0), (x > 1).argwhere()", x=X, exact=False),
    case("ops.sequence_mask(i, 5)", i=IDS),
    case("ops.sequence_mask(i)", i="i32[h] in 1..5", exact=False),
    # On the CPU, MindSpore lacks these methods, or they leave the tensor as it was.
    case("y = x * 1\ny.add_(x, alpha=2)\ny.mul_(3)\ny.sub_(1)\ny.div_(2)\ny", oracle="(x * 9 - 1) / 2", x=X),
    case("y = x * 1\ny.clamp_(0, 1)\ny", oracle="x.clamp(0, 1)", x=X),
    case("y = x * 1\ny[0].add_(1)\ny", oracle="ops.cat([x[:1] + 1, x[1:]])", x=X),
    case("y = x * 1\ny.masked_fill_(x > 0, 5)\ny", oracle="x.masked_fill(x > 0, 5.0)", x=X),
    case("y, z = x * 1, x * 2\ny.fill_(2)\nz.copy_(x[0])\ny, z", oracle="x * 0 + 2, x * 0 + x[0]", x=X),
    case("x.diagonal(axis1=1, axis2=0), x.multiply(value=2), x.value(), x * x.ndimension() * x.nelement()", x=X),
    *(
        case(
            f"[ops.grid_sample(x, g, '{mode}', '{outside}', corners) for corners in (False, True)]",
            x=IMAGES,
            g="f32[n,m,3,2] in -2.5..2.5",
        )
        for mode, outside in SAMPLINGS
    ),
    case("ops.GridSampler2D(padding_mode='reflection', align_corners=True)(x, g)", x="f32[1,1,1,w]", g="f32[1,m,2,2]"),
    case("ops.GridSampler3D()(x, g)", x=VOLUMES, g="f32[n,2,m,2,3] in -1.2..1.2"),
    case("ops.affine_grid(a, x.shape), ops.affine_grid(a, x.shape, True)", a="f32[n,2,3]", x=IMAGES),
    case("ops.affine_grid(a, (2, 1, 2, 3, 2)), ops.affine_grid(a[:, 1:, 1:], (2, 1, 1, 2), True)", a="f32[2,3,4]"),
    case("ops.unfold(x, (2, 3), dilation=(2, 1), padding=(1, 0), stride=2)", x=IMAGES),
    case(
        "y = ops.SpaceToBatchND([2, 3], [[1, 1], [0, 3]])(x)\ny, ops.BatchToSpaceND([2, 3], [[1, 0], [0, 2]])(y)",
        x="f32[n,2,2*m,3*k]",
    ),
    case("ops.AdaptiveMaxPool2D((3, 4))(x), ops.adaptive_max_pool2d(x[0].floor(), (None, 2), True)", x=IMAGES),
    case("ops.AdaptiveAvgPool3D((1, 2, 2))(x), ops.MaxPool3D(2, 2)(x), ops.MaxPool3D(3, 2, 'same')(x)", x=VOLUMES),
    case("ops.MaxPool3D(3, 2, 'pad', 1, True)(x), ops.AvgPool3D(2, 2)(x), ops.AvgPool3D(3, 3, 'same')(x)", x=VOLUMES),
    case("ops.Dropout2D(1.0)(x)", x="f32[n,2,2,2]"),
    case("ops.EmbeddingLookup()(x, i, 1)", x="f32[2,3]", i=IDS),
    case(
        "ops.GatherV2()(x, i, 1), ops.Unpack(1)(ops.Pack(1)([x, x])), ops.DynamicShape()(x)",
        x="f32[m,4]",
        i=IDS,
        oracle="ops.Gather()(x, i, 1), (x, x), ops.TensorShape()(x)",
    ),
    case("ops.make_tuple(ops.tensor_slice(x, (1, 0), (1, 2)), x * ops.shape_mul(x.shape), ops.StopGradient()(x))", x=X),
    case("ops.MatMul().shard(((1, 1), (1, 1))).add_prim_attr('transpose_b', True)(x, x), mnp.tri(x.shape[0], 2)", x=X),
    case("nn.MatMul(transpose_x2=True)(x, x), nn.MatMul(True, True)(x[0], x), nn.MatMul(True)(x, x)", x=X),
    case("nn.Norm()(x), nn.Norm(1, True)(x), nn.Moments()(x), nn.Moments(1, True)(x), nn.ReduceLogSumExp(0)(x)", x=X),
    case("nn.ClipByNorm()(x, Tensor(1.0))", x=X),
    # Along an axis, MindSpore's kernel for the CPU divides by other numbers than the norms.
    case("nn.ClipByNorm(1)(x, Tensor(1.7))", oracle="x * 1.7 / nn.Norm(1, True)(x).clamp(min=1.7)", x=X),
    case("x + nn.Range(3)(), nn.Range(1, 8, 2)(), nn.Range(1.5, 3)()", x=X),
    case("nn.Roll(1, 1)(x)", oracle="ops.cat([x[:, 2:], x[:, :2]], 1)", x=X),
    case("net(x)", net="nn.Linear(3, 2)", x="f32[n,t,3]"),
    case(
        "net.matmul.shard(((1, 1), (1, 1)))\nnet.bias_add(net.matmul(x, net.weight), net.bias)", "nn.Dense(3, 2)", x=X
    ),
    case("net(i)", net="nn.EmbeddingLookup(3, 2)", i=IDS),
    case(
        "net(i)",
        net="nn.EmbeddingLookup(4, 3, target='DEVICE', max_norm=0.4, sparse=False)",
        oracle="y = net.embedding_table[i]\ny * 0.4 / nn.Norm(2, True)(y).clamp(min=0.4)",
        i=IDS,
    ),
    case("net(x, y)", net="nn.WithLossCell(nn.Dense(3, 2), nn.MSELoss())", x=X, y="f32[m,2]"),
    case(
        "net(x, y)",
        net="nn.WithEvalCell(nn.Dense(3, 2).to_float(ms.float16), nn.MSELoss(), True)",
        x=X,
        y="f16[m,2]",
        **HALF,
    ),
    case("net(x)", net=f"{CONVNET}.to_float(ms.float16)", x=IMAGES, **HALF),
    case("net(x), net[1].moving_mean * 1", net=f"{CONVNET}.to_float(ms.float16).set_train()", x=IMAGES, **HALF),
    *(
        case("net(x)", net=IN_HALF.format(code), x="f32[n,1,2,2]", **HALF)
        for code in (
            "x * ops.ones(2) + Tensor([1.0, 2.0]), ops.matmul(x, ops.eye(2)), ops.where(x > 0, x, ops.zeros(2))",
            "ops.concat([x, Tensor(np.zeros((1, 1, 2, 2), 'f'))])",
            "ops.Conv2D(1, 2)(x, Tensor(np.ones((1, 1, 2, 2), 'f')))",
        )
    ),
    *(case("net(i)", net=ENCODER.format(hot) + ".to_float(ms.float16)", i=IDS, **HALF) for hot in (False, True)),
]
