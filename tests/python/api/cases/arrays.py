"""Creating, converting, reshaping, joining, padding, picking and sorting."""

from tests.python.api.cases import case

X = {"x": "f32[n,m]"}
CUBE = {"x": "f32[n,m,k]"}

CREATION = [
    case("ops.zeros(x.shape), ops.ones((x.shape[0] + 1, 2), ms.int32), ops.zeros(3), ops.ones((0,))", **X),
    case("ops.Zeros()(x.shape, ms.float16), ops.Ones()((2,), ms.bool_)", **X),
    case("ops.zeros_like(x), ops.ones_like(x, dtype=ms.int32), ops.ZerosLike()(x), ops.OnesLike()(x)", **X),
    case("ops.full(x.shape, 2), ops.full((2,), 0.5, dtype=ms.float32), ops.full_like(x, x.shape[0])", **X),
    case("ops.fill(ms.float32, x.shape, 2), ops.Fill()(ms.int32, (2,), 3), ops.FillV2()((2,), x[0, 0])", **X),
    case("x.new_zeros((2,)), x.new_ones(x.shape), x.fill(3)", oracle="x.new_zeros((2,)), x * 0 + 1, x * 0 + 3", **X),
    case("m = x.shape[1]\nops.arange(m), ops.arange(1, m, 2), ops.arange(m, 0, -1, dtype=ms.float32)", **X),
    case("ops.arange(0, 1, 0.25), ops.arange(3.0), ops.arange(0.0, x.shape[0], 0.5), ops.range(0, 6, 2)", **X),
    case("ops.linspace(0, 1, x.shape[1]), ops.linspace(Tensor(2.0), Tensor(-1.0), x.shape[0])", **X),
    case("ops.eye(x.shape[0]), ops.eye(2, x.shape[1], ms.int32), ops.Eye()(2, 3, ms.float32)", **X),
    case("ops.one_hot(i, 3), ops.one_hot(i, i.shape[1], Tensor(2.0), Tensor(0.5), 0)", i="i64[n,m] in -1..4"),
    case("ops.OneHot(1)(i, 4, Tensor(1.0), Tensor(0.0))", i="i32[n,2] in 0..4"),
    case("ops.meshgrid(a, b), ops.meshgrid(a, b, a, indexing='ij'), ops.Meshgrid()((a, b, a))", a="f32[n]", b="f32[m]"),
    case("ops.tril(x), ops.triu(x, 1), x.tril(-1), ops.Tril(1)(x), ops.Triu()(x), ops.diag(x[0])", **X),
]

CASTING = [
    case("ops.cast(x, ms.int32), ops.Cast()(x, ms.bool_), ops.cast(2, ms.float32), ops.cast(x, ms.float32)", **X),
    case("x.astype('int32'), x.astype(np.int64), x.to(ms.int8), x.int(), x.long(), x.bool(), x.int().float()", **X),
    case("x.half(), x.type_as(x.int()), x.copy(), x.contiguous()", tolerance=1e-3, **X),
    case("ops.shape(x), ops.Shape()(x), ops.rank(x), ops.size(x), x.numel(), x.dim(), ops.TensorShape()(x)", **X),
    case("ops.scalar_to_tensor(x.shape[0]), ops.tuple_to_array(x.shape), ops.TupleToArray()((1.0, 2.0))", **X),
    case("ops.Identity()(x), ops.zeros(2, ops.DType()(x)), ops.ScalarToTensor()(2, ms.int32)", **X),
]

RESHAPING = [
    case("n, m, k = x.shape\nx.reshape(n, -1), x.view((k, m * n)), ops.reshape(x, (-1,)), x.view(-1)", **CUBE),
    case("ops.Reshape()(x, [x.shape[1], -1]), x.reshape_as(x.T), x.view_as(x.T), x.ravel()", **X),
    case("ops.flatten(x), x.flatten(), x.flatten(start_dim=1), x.flatten(0, 1), ops.Flatten()(x)", **CUBE),
    case("ops.flatten(x[0]), ops.flatten(x[0, 0]), ops.flatten(x, 'F', start_dim=0)", **X),
    case("ops.expand_dims(x, -1), x.unsqueeze(0), x.expand_dims(1), ops.ExpandDims()(x, -2)", **X),
    case("x.squeeze(1), x.squeeze(-1), ops.squeeze(x, (1,)), ops.Squeeze(1)(x)", x="f32[n,1,3]"),
    case("x.squeeze(), ops.Squeeze()(x)", x="f32[1,2,1]"),
    case("ops.transpose(x, (2, 0, 1)), ops.Transpose()(x, (0, -1, 1)), x.permute(1, 0, 2), x.T, x.mT", **CUBE),
    case("x.transpose(), x.transpose(1, 2, 0), x.transpose((0, 2, 1)), x.transpose(-1, 0), x.swapaxes(0, 1)", **CUBE),
    case("x.transpose(0, 1), x.transpose((0, 1)), x.t(), ops.swapdims(x, 0, -1)", **X),
    case("ops.moveaxis(x, 0, -1), ops.movedim(x, (0, 1), (2, 0)), ops.permute(x, (1, 2, 0))", **CUBE),
    case("ops.broadcast_to(y, (2, x.shape[0], -1)), y.expand_as(x), ops.BroadcastTo(x.shape)(y)", y="f32[1,m]", **X),
    case("y.expand(x.shape[0], -1), y.broadcast_to((3, x.shape[1]))", y="f32[1,m]", **X),
    case("ops.tile(x, (2,)), ops.Tile()(x, (x.shape[1], 1, 2)), x.tile((2, 1))", **X),
    case("x.repeat(2, 1, 3), x.repeat(2, axis=1)", oracle="x.tile((2, 1, 3)), x.repeat_interleave(2, 1)", **X),
    case("ops.repeat_elements(x, 2, 1), x.repeat_interleave(x.shape[1], 0), ops.repeat_interleave(x, 2)", **X),
    case("ops.repeat_interleave(x, [2, 0, 1], 1)", x="f32[n,3]"),
    case("ops.repeat_interleave(x, r, 1)", r="i32[m] in 1..3", exact=False, **X),
    case("ops.pixel_shuffle(x, 2), ops.pixel_shuffle(x[0], 2), ops.DepthToSpace(2)(x)", x="f32[n,8,m,2]"),
    case("ops.pixel_unshuffle(x, 2), ops.SpaceToDepth(2)(x)", x="f32[n,2,2*m,4]"),
]

JOINING = [
    case("ops.concat((x, y), -1), ops.cat([y, x, y], axis=1), ops.Concat(0)((x, x))", y="f32[n,k]", **X),
    case("ops.stack([x, -x]), ops.stack((x, x), -1), ops.Stack(1)([x]), ops.hstack((x, x)), ops.vstack((x, x))", **X),
    case("ops.split(x, 2, 1), x.split([1, 4], -1), x.split(5, axis=1), x.split(9, dim=1)", x="f32[n,5]"),
    case("ops.split(x, [1, x.shape[1] - 1], 1)", **X),
    case("ops.split(x, x.shape[1] // 2, 1), ops.Split(1, 2)(x), x.chunk(2, -1)", x="f32[n,2*m]"),
    case("ops.chunk(x, 2, 1), ops.tensor_split(x, 2, 1), ops.tensor_split(x, [1, 2], 1)", **X),
    case("x.chunk(4, 1), x.chunk(9, dim=1)", x="f32[n,5]"),
    case("ops.unstack(x, 1), ops.Unstack(-1)(x), x.unbind(1), list(x.T)", x="f32[n,2]"),
]

PADDING = [
    case("ops.pad(x, (1, 2)), ops.pad(x, [0, -1, x.shape[1], 0], value=1.5), ops.Pad(((1, 0), (0, 2)))(x)", **X),
    case("ops.pad(x, paddings=((1, 0), (0, 2)))", oracle="ops.Pad(((1, 0), (0, 2)))(x)", x="f32[n,3]"),
    *(case(f"ops.pad(x, (1, 2, 2, 0), {mode!r})", x="f32[n,1,m,3]") for mode in ("reflect", "replicate", "circular")),
    *(case(f"ops.MirrorPad({mode!r})(x, Tensor([[0, 0], [2, 1]]))", **X) for mode in ("REFLECT", "SYMMETRIC")),
    case("ops.PadV3()(x, (1, 0, 0, 2), Tensor(2.0)), ops.PadV3('constant', False)(x, (1, 0, 3, 2), Tensor(2.0))", **X),
]

PICKING = [
    case(
        "ops.gather(x, i, 1), ops.Gather()(x, i, -1), x.gather(i, 1), x.index_select(1, i[0])",
        i="i32[2,k] in 0..m",
        **X,
    ),
    case("ops.gather(x, i, 1, 1), ops.gather(x.swapaxes(1, 2), i, 2, 1)", i="i32[n,2,t] in 0..m", **CUBE),
    case("ops.gather_elements(x, 1, i), ops.GatherD()(x, -1, i), x.gather(1, i)", i="i64[n,k] in 0..m", **X),
    case("ops.gather_nd(x, i), ops.GatherNd()(x, i[:, :1])", i="i32[k,2] in 0..n", **X),
    case("x.take(i), x.take(i, 1), x.take(i, 1, 'wrap')", i="i32[k] in -2..9", **X),
    case(
        "ops.scatter_nd(i, u, (4, 3)), ops.tensor_scatter_add(x, i, u)",
        x="f32[2,3]",
        i="i32[k,1] in 0..2",
        u="f32[k,3]",
    ),
    case("ops.tensor_scatter_update(x, Tensor([[0, 1]]), Tensor([9.0]))", **X),
    case("y = x * 1\nops.ScatterUpdate()(y, Tensor([0]), -x[:1])\ny", oracle="ops.cat([-x[:1], x[1:]])", **X),
    case("y = x * 1\ny.masked_fill_(x > 0, 0)\ny, x.detach()", oracle="x.masked_fill(x > 0, 0), x", **X),
    case("x.scatter(1, i, u), ops.tensor_scatter_elements(x, i, u, 1, 'add')", i="i32[n,1] in 0..m", u="f32[n,1]", **X),
    case(
        "ops.where(b, x, 0.0), ops.select(x > 0, x, -x), ops.Select()(x > 1, x, -x), x.where(b, -x)", b="bool[m]", **X
    ),
    case("x.masked_fill(b, -9), ops.masked_fill(x, x > 0, float('-inf')), x.select(1, 2)", b="bool[m]", **X),
    case("ops.masked_select(x, b), ops.nonzero(x > 0)", b="bool[m]", exact=False, **X),
    case("(x > 0).nonzero(as_tuple=True)", oracle="(x > 0).nonzero().unbind(1)", exact=False, **X),
    case("ops.narrow(x, 1, 1, x.shape[1] - 1), ops.slice(x, (0, 1), (-1, 2)), ops.Slice()(x, (0, 0), (1, 1))", **X),
    case(
        "ops.strided_slice(x, (0, 1), x.shape, (1, 2)), ops.StridedSlice(0, 2, 0, 0, 1)(x, (0, 1), (1, 0), (1, 1))", **X
    ),
    case("ops.flip(x, (0, -1)), x.flip([1]), ops.ReverseV2([0])(x), ops.reverse(x, [1])", **X),
    case("ops.roll(x, 1), x.roll((1, -2), (0, 1))", oracle="mnp.roll(x, 1), mnp.roll(x, (1, -2), (0, 1))", **X),
    case("ops.diagonal(x), x.diagonal(1, 1, 2), ops.diagonal(x, -1, 2, 0)", **CUBE),
]

SORTING = [
    case("ops.sort(x), ops.Sort(0, True)(x), x.sort(descending=True), x.argsort(), ops.argsort(x, 0)", **X),
    case("ops.topk(x, 2), x.topk(1, 0, False), ops.TopK()(x, x.shape[1] - 1), ops.top_k(x, 1)", **X),
]

CASES = [*CREATION, *CASTING, *RESHAPING, *JOINING, *PADDING, *PICKING, *SORTING]
