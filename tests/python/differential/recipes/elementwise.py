"""Element-wise operators, reductions, and tensors made from nothing."""

from tests.python.differential.sizes import ceil_div, equal, least, most, product
from tests.python.differential.writer import code_of, need
from tests.python.ops.departures import Departure

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity
LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh
ThresholdedRelu""".split()  # noqa: SIM905
REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
DTYPES = ("float", "double", "float16", "int8", "int16", "int32", "int64", "uint8", "uint32", "uint64", "bool")


def unary(g):
    x = g.value(dtype=g.pick("float", None))
    g.node(g.pick(*UNARY), [x], x.dims)


def predicate(g):
    op, dtype = g.pick(("IsNaN", "float"), ("IsInf", "float"), ("Not", "bool"), ("BitwiseNot", "int32"))
    x = g.value(dtype=dtype)
    g.node(op, [x], x.dims, dtype="bool" if dtype == "float" else dtype)


def cast(g):
    x, dtype = g.value(), g.pick(*DTYPES)
    need(x.dtype != "string")
    match g.between(0, 3):
        case 0:
            g.node("CastLike", [x, g.tensor([], dtype)], x.dims, dtype=dtype)
        case 1:
            g.node("BitCast", [g.cast(x, "float")], x.dims, dtype="int32", to=code_of("int32"))
        case _:
            g.node("Cast", [x], x.dims, dtype=dtype, to=code_of(dtype))


def partner(g, x):
    return g.value(dtype=x.dtype) if g.chance(0.6) else g.tensor(g.broadcastable(x.dims), x.dtype)


def binary(g):
    op, dtype, attributes = g.pick(
        (g.pick("Add", "Sub", "Mul"), None, {}),
        (g.pick("Add", "Div", "Pow"), "float", {}),
        (g.pick(*COMPARISONS), None, {}),
        (g.pick("And", "Or", "Xor"), "bool", {}),
        g.pick(
            (g.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor"), "int32", {}),
            ("BitShift", "uint8", {"direction": "LEFT"}),
            ("Mod", "float", {"fmod": 1}),
        ),
    )
    x = g.value(dtype=dtype)
    operands = g.rng.sample([x, partner(g, x)], 2)
    dims = g.broadcast(operands[0].dims, operands[1].dims)
    g.node(op, operands, dims, dtype="bool" if op in COMPARISONS else None, **attributes)


def variadic(g):
    need(g.opset >= 8)
    x, op = g.floats(), g.pick("Max", "Min", "Sum", "Mean", "Where")
    operands, dims = [x, *(partner(g, x) for _ in range(2 if op == "Where" else g.between(0, 2)))], x.dims
    for other in operands[1:]:
        dims = g.broadcast(dims, other.dims)
    if op == "Where":
        operands[0] = g.cast(x, "bool")
    g.node(op, operands, dims, dtype="float")


def parametric(g):
    x = g.floats()
    match g.between(0, 3):
        case 0:
            g.node("PRelu", [x, g.tensor(g.broadcastable(x.dims))], x.dims)
        case 1:
            g.node("Clip", [x], x.dims, min=g.pick(None, 0.0), max=g.pick(None, 6.0))
        case 2:
            g.node("SwiGLU", [x, g.tensor(g.all_tied(x.dims))], x.dims)
        case _:
            shapes = [x.dims] * (g.pick(1, 2) if g.opset >= 12 else 1)
            g.node("Dropout", [x], *shapes, dtype=("float", "bool"), ratio=g.pick(None, 0.25))


def along_axis(g):
    x = g.floats(1)
    op = g.pick("Softmax", "LogSoftmax", "Hardmax", "CumSum", "CumProd", "LpNormalization")
    g.node(op, [x], x.dims, axis=g.axis(x.rank))


def reduced(x, axes, keep):
    axes = {axis % x.rank for axis in axes}
    return [1 if axis in axes else size for axis, size in enumerate(x.dims) if keep or axis not in axes]


def reduce(g):
    x, keep = g.value(dtype=g.pick("float", "float", None)), g.pick(0, 1)
    axes = g.axes(x.rank) if x.rank and g.chance(0.8) else None
    idle = g.pick(0, 0, 1)
    dims = x.dims if idle and not axes else reduced(x, axes or range(x.rank), keep)
    if axes and min(axes) < 0:
        g.departs(Departure.NEGATIVE_AXIS_OF_EMPTY, equal(product(x.dims), 0))
    g.node(f"Reduce{g.pick(*REDUCTIONS)}", [x], dims, axes=axes, keepdims=keep, noop_with_empty_axes=idle)


def arg_extreme(g):
    x, keep = g.floats(1), g.pick(0, 1)
    axis = g.axis(x.rank)
    g.require((x[axis] > 0) | equal(product(x.but(axis)), 0))
    if axis < 0:
        g.departs(Departure.NEGATIVE_AXIS_OF_EMPTY, equal(product(x.dims), 0))
    g.node(g.pick("ArgMax", "ArgMin"), [x], reduced(x, [axis], keep), dtype="int64", axis=axis, keepdims=keep)


def top_k(g):
    x = g.floats(1)
    axis = g.axis(x.rank)
    k = g.count() if g.chance(0.5) else least(x[axis], 3)
    g.require(k <= x[axis])
    dims = x.but(axis, k)
    g.node("TopK", [x], dims, dims, dtype=("float", "int64"), axis=axis, k=[k] if g.opset >= 10 else k)


def fill(g):
    dims = [g.count() for _ in range(g.between(0, 3))]
    g.node("ConstantOfShape", [dims], dims, dtype="float")


def steps(g):
    start, end, step = g.size(1), g.size(), g.pick(1, 1, 2, 3, -1, -2)
    span = end - start if step > 0 else start - end
    g.node("Range", [start, end, step], [most(ceil_div(span, abs(step)), 0)], dtype="int64")


def random(g):
    match g.between(0, 4):
        case 0:
            dims = g.ints(g.between(1, 3), 0, 4)
            g.node(g.pick("RandomNormal", "RandomUniform"), [], dims, dtype="float", shape=dims, seed=1.0)
        case 1:
            x = g.floats()
            g.node(g.pick("RandomNormalLike", "RandomUniformLike", "Bernoulli"), [x], x.dims)
        case 2:
            x, samples = g.floats(2, 2), g.between(1, 3)
            g.require((x[1] > 0) | equal(x[0], 0))
            g.node("Multinomial", [x], [x[0], samples], dtype="int32", sample_size=samples)
        case _:
            x = g.floats(2, 2)
            g.node("EyeLike", [x], x.dims, k=g.between(-1, 1))


ALL = [unary, predicate, cast, *[binary] * 3, variadic, parametric, along_axis, reduce, reduce, arg_extreme, top_k]
ALL += [fill, steps, random]
