"""The NumPy interface."""

from tests.python.api.cases import case

X = {"x": "f32[n,m]"}

CASES = [
    case("mnp.arange(x.shape[1]), mnp.arange(1, 7, 2), mnp.arange(3.0), mnp.arange(x.shape[0], dtype=ms.float32)", **X),
    case("mnp.zeros(x.shape), mnp.ones((x.shape[0], 1), mnp.int32), mnp.full((2,), 1), mnp.full(x.shape, x[0])", **X),
    case("mnp.zeros_like(x), mnp.ones_like(x, 'int32'), mnp.full_like(x, 2), mnp.zeros(2, int)", **X),
    case("mnp.array([1, 2]), mnp.array([1.5], ndmin=2), mnp.asarray(x), mnp.array(x, mnp.int32), mnp.copy(x)", **X),
    case("mnp.linspace(0, 1, x.shape[1]), mnp.linspace(0, 1, 4, endpoint=False)", **X),
    case("mnp.eye(x.shape[1]), mnp.eye(2, 3, 1), mnp.identity(2), mnp.tril(x), mnp.triu(x, 1), mnp.diagonal(x)", **X),
    case(
        "mnp.meshgrid(a, b), mnp.meshgrid(a, b, sparse=True), mnp.meshgrid(a, b, indexing='ij')", a="f32[n]", b="f32[m]"
    ),
    case("mnp.reshape(x, (-1, 1)), mnp.ravel(x), mnp.transpose(x), mnp.swapaxes(x, 0, 1), mnp.moveaxis(x, 0, 1)", **X),
    case("mnp.squeeze(mnp.expand_dims(x, 0), 0), mnp.broadcast_to(x, (2, *x.shape)), mnp.flip(x), mnp.flip(x, 1)", **X),
    case("mnp.tile(x, 2), mnp.tile(x, (2, 1, 1)), mnp.repeat(x, 2, 1), mnp.repeat(x, 2)", **X),
    case(
        "mnp.concatenate((x, i), 1), mnp.stack([x, x], -1), mnp.hstack((x, x)), mnp.vstack((x, x))", i="i32[n,2]", **X
    ),
    case("mnp.append(x, x), mnp.split(x, 2, 1), mnp.split(x, [1, 3], axis=1), mnp.array_split(x, 3, 1)", x="f32[n,4]"),
    case("mnp.roll(x, 1), mnp.roll(x, -1, 1), mnp.roll(x, (1, 2), (0, 1)), mnp.roll(x, x.shape[0], 1)", **X),
    case("mnp.roll(x, (-1, 7), (0, 1)), mnp.roll(x, 0, 0), mnp.roll(x, 1, (0, 1))", x="f32[2,5]"),
    case("mnp.pad(x, 1), mnp.pad(x, ((0, 1), (2, 0)), constant_values=3), mnp.pad(x, (1, 0), 'edge')", **X),
    case("mnp.where(x > 0, x, 0), mnp.where(x > 0, 1, 0), mnp.where(x > 0, 1.0, 0), mnp.clip(x, -1, 1)", **X),
    case("mnp.take(x, i, 1), mnp.take_along_axis(x, i, 1)", i="i32[1,k] in 0..m", **X),
    case("mnp.abs(x), mnp.exp(x), mnp.sin(x), mnp.tanh(x), mnp.floor(x), mnp.sqrt(mnp.square(x)), mnp.around(x)", **X),
    case(
        "mnp.add(x, y), mnp.divide(x, y), mnp.power(y, x), mnp.maximum(x, 0), mnp.less(x, y)", y="f32[m] in 1..2", **X
    ),
    case("mnp.sum(x, 1), mnp.mean(x, 0, True), mnp.var(x), mnp.std(x, 1), mnp.cumsum(x, 1), mnp.norm(x)", **X),
    case("mnp.amax(x, 1), mnp.amin(x), mnp.argmax(x), mnp.argmin(x, 1)", **X),
    case("mnp.matmul(x, y), mnp.dot(x, y), mnp.outer(x, x[0]), mnp.tensordot(x, y, ([1], [1]))", y="f32[2,m,k]", **X),
    case("mnp.tensordot(x, y, 1), mnp.tensordot(x, x)", y="f32[m,k]", **X),
]
