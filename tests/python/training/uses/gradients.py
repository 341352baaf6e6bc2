"""Gradients of integers, of containers, after assignments and through recomputed blocks."""

import functools
import itertools

import numpy as np

from tests.python.training.uses import drawn, inner


def eager(ms, function, *how):
    return ms.grad(function, *how)


def compiled(ms, function, *how):
    return ms.grad(ms.jit(function), *how)


def point(ms):
    return ms.Tensor([1.5, 2.25])


# Integers and bools. `i` is `x.int()`.

INTEGERS = """
    i i*x i*.3 i*-2.7 i*i+i i/4 3/i i/x (i*2)/3 i//2 i%3 -i i**3 i.abs() i.sqrt() i.long() i.bool() i.bool()*x
    ~i.bool() i>2 i&1 x.bool() x.astype(ms.uint8) x.floor().int() x.argmax(1) x[i%2] i[Tensor([1,1])] i.T i[0]
    i.sum(0) i.prod() i.max() i.cumsum(0) i.clamp(2,3) i.bool().any() ops.count_nonzero(i) ops.concat([i,i*2])
    ops.split(i,1)[1] ops.where(i>2,i,i*2) ops.where((i-1).bool(),x,x*2) ops.maximum(i,2) ops.matmul(i,i)
    ops.pad(i,(1,1)) ops.topk(i,1)[0] ops.topk(i,1)[1] ops.one_hot(i,5) ops.cross_entropy(x,i[0]%2) ops.div(i,3)
    ops.stop_gradient(i) ops.sign(i) Tensor(x,ms.int32) Tensor(i)
""".split()  # noqa: SIM905


def through_integers(code, ms, way=lambda gradient: gradient):
    def function(x):
        y = eval(code, {"ms": ms, "ops": ms.ops, "Tensor": ms.Tensor, "x": x, "i": x.int()}).float()
        return (y * ms.Tensor(np.arange(4, 24)[: y.size].reshape(y.shape) * 0.65, ms.float32)).sum()

    return way(ms.grad(function))(ms.Tensor([[1.5, 2.25], [4.5, 3.5]]))


def used_twice(i, x):
    k = x.int()
    return (k.float() * 0.6 + k.float() * 0.6).sum()


def cast_twice(i, x):
    return (x.int().float() * x + x.int().float() * 0.6).sum()


def as_a_result(i, x):
    return x.sum(), x.int() * i


def as_a_factor(i, x):
    return (i * x).sum()


def as_a_dividend(i, x):
    return (i / 4).sum()


def as_an_index(i, x):
    return x[i - 1].sum()


def inside_a_branch(i, x):
    k = x.int()
    if x.sum() > 0:
        return (k * i * x).sum()
    return x.sum()


def of_integers(way, function, ms):
    return way(ms, function, (0, 1))(ms.Tensor([1, 2], ms.int32), point(ms))


def cubic(x):
    return (x.int().float() * x * x * 1.3).sum()


def of_second_order(way, ms):
    first = ms.grad(cubic)

    def function(x):
        return first(x) * 1.3

    return way(ms, function)(point(ms))


def by_an_integer_weight(ms):
    weight = ms.Parameter(ms.Tensor([1, 2], ms.int32), "weight")
    return ms.grad(lambda x: (weight * x).sum(), None, [weight])(point(ms))


def by_bprop(way, ms):
    class Quantise(ms.nn.Cell):
        def construct(self, x):
            return x.int()

        def bprop(self, x, out, dout):
            return (dout.float() * 10,)

    quantise = Quantise()

    def function(x):
        return quantise(x) * x

    return way(ms, function)(point(ms))


# Containers.


def product(pair, x):
    return (pair[0] * pair[1] * x).sum()


def of_containers(way, container, ms):
    x, function = point(ms), product if way is eager else ms.jit(product)
    pair = container([x * 2, x * 3])
    gradients = [ms.grad(function, positions) for positions in (0, 1, (0, 1))]
    gradients += [ms.ops.GradOperation(get_all)(function) for get_all in (False, True)]
    return [gradient(pair, x) for gradient in gradients], ms.vjp(product, pair, x)[1](ms.Tensor(1.0))


def of_a_tuple_in_a_graph(ms):
    gradient = ms.ops.GradOperation(get_all=True)(product)

    def function(pair, x):
        return gradient(pair, x), gradient((pair[0] * x, x), x * 2)

    return ms.jit(function)((point(ms) * 2, point(ms) * 3), point(ms))


# Assignments.

ASSIGNMENTS = (
    "y = x * w; ops.assign(w, w * 2)",
    "y = x * w; ops.assign_add(w, x)",
    "y = x * w; w[0] = 7",
    "y = x * w; w.set_data(c * 2)",
    "y = x * w; w.data = c * 2",
    "y = x * w * w; ops.assign(w, c * 2); y = y + x * w * 100",
    "y = x * w[:]; ops.assign(w, w * 2)",
    "y = x * w.value(); ops.assign(w, w * 2)",
    "y = x * c[:]; c[0] = 7",
    "y = x + c; c[0] = 7",
    "z = ops.exp(x); y = z * 1; z[0] = 7",
    "y = x * 2; y[0] = y[0] * y[1]",
    "z = x * 2; z.data = x * x; y = z * z",
)


def after_an_assignment(code, ms):
    weight = ms.Parameter(point(ms), "weight")

    def function(x):
        names = {"ops": ms.ops, "x": x, "w": weight, "c": point(ms)}
        exec(code, names)
        return names["y"]

    return ms.grad(function)(point(ms))


LAYERS = ("Dense(2, 2)", "Conv2d(2, 2, 1)", "BatchNorm2d(2)", "BatchNorm2d(2).set_train()", "LayerNorm((2,))")


def after_a_layer_has_changed(code, ms):
    layer = eval(f"nn.{code}", {"nn": ms.nn})
    for weight in layer.trainable_params():
        weight.set_data(ms.Tensor(drawn(1, *weight.shape)))

    def function(x):
        y = layer(x) * ms.Tensor(drawn(3, 2, 2, 2, 2))
        for weight in layer.trainable_params():
            ms.ops.assign(weight, ms.Tensor(drawn(2, *weight.shape)))
        return y

    return ms.grad(function)(ms.Tensor(drawn(4, 2, 2, 2, 2)))


def assigned_in_a_graph(ms):
    class Net(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight = ms.Parameter(point(ms))

        def construct(self, x):
            y = x * self.weight * self.weight
            ms.ops.assign(self.weight, x * 10)
            return y

    net = Net()

    def function(x):
        return net(x)

    return ms.grad(ms.jit(function))(point(ms))


# Data.


def data_before_the_initializer(ms):
    initializer = inner(ms, "common.initializer").initializer
    kept, followed, changed = (ms.Parameter(initializer(3, 2), "weight") for _ in range(3))
    old, data = kept.data, followed.data
    kept.set_data(point(ms))
    changed.data[0] = 7
    gradient = ms.grad(lambda x: (data * followed * x).sum(), None, followed)(point(ms))
    return isinstance(old, ms.Parameter), old, kept, gradient, changed


def new_data(is_weight, values, ms):
    x, value = ms.Parameter(point(ms), "weight") if is_weight else point(ms), ms.Tensor(values)
    view = x[:]
    x.data = value
    value[0], x[1] = 9, 8
    return x, value, view


# Recomputation.


def recomputed(is_compiled, is_method, settings, ends_with_norm, ms):
    class Block(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            self.norm = ms.nn.BatchNorm1d(2, momentum=0.5)
            self.calls = ms.Parameter(ms.Tensor(0.0), requires_grad=False)

        def construct(self, x):
            ms.ops.assign_add(self.calls, 1)
            return self.norm(x) if ends_with_norm else self.norm(x) * x

    class Net(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            self.block = Block()
            if is_method:
                self.block.recompute(**settings)

        def construct(self, x):
            return (self.block(x) if is_method else ms.recompute(self.block, x, **settings)) * x

    net, x = Net().set_train(), ms.Tensor(drawn(1, 3, 2))
    gradient = ms.grad(net, 0, net.trainable_params())

    def step(x):
        return gradient(x)

    return (ms.jit(step) if is_compiled else step)(x), net.block.norm.moving_mean, net.block.calls


def recomputed_twice(ms):
    norm, outside = ms.nn.BatchNorm1d(2, momentum=0.5).set_train(), ms.Parameter(point(ms), "outside")
    norm.recompute()
    gradient = ms.grad(lambda x: norm(norm(x) * outside + 3) * x, 0, [norm.gamma, outside])
    return gradient(ms.Tensor(drawn(1, 3, 2))), norm.moving_mean


# Hooks.


def hooked(way, ms):
    def double(gradients):
        return tuple(x * 2 for x in gradients)

    def triple(gradient):
        return gradient * 3

    hook, inserted = ms.ops.HookBackward(double), ms.ops.InsertGradientOf(triple)

    def function(x):
        return hook(x * x) + inserted(x)

    def pair(x):
        a, b = hook(x * x, x)
        return a + b

    return way(ms, function)(point(ms)), ms.grad(pair)(point(ms))


# The classes of errors.

INDICES = (
    "5",
    "0, 0",
    "[5]",
    "..., ...",
    "1.5",
    "slice(0.5)",
    "[0.0]",
    "Tensor([5])",
    "Tensor(5)",
    "Tensor([True] * 3)",
    "slice(0, 1, 0)",
)


def handlers_that_catch(code, ms):
    try:
        point(ms)[eval(code, {"Tensor": ms.Tensor})].asnumpy()
    except Exception as error:
        return [isinstance(error, kind) for kind in (IndexError, ValueError, TypeError, RuntimeError)]


def _each(use, *choices):
    def name(arguments):
        return " ".join([use.__name__, *(getattr(x, "__name__", str(x)) for x in arguments)])

    return {name(arguments): functools.partial(use, *arguments) for arguments in itertools.product(*choices)}


_WAYS, _BOTH = (eager, compiled), (False, True)
_OF_INTEGERS = (used_twice, cast_twice, as_a_result, as_a_factor, as_a_dividend, as_an_index, inside_a_branch)

USES = {
    **_each(through_integers, INTEGERS),
    **_each(of_integers, _WAYS, _OF_INTEGERS),
    **_each(of_second_order, _WAYS),
    **_each(by_an_integer_weight),
    **_each(by_bprop, _WAYS),
    **_each(of_containers, _WAYS, (tuple, list)),
    **_each(of_a_tuple_in_a_graph),
    **_each(after_an_assignment, ASSIGNMENTS),
    **_each(after_a_layer_has_changed, LAYERS),
    **_each(assigned_in_a_graph),
    **_each(data_before_the_initializer),
    **_each(new_data, _BOTH, ([5.0, 6.0], [5.0, 6.0, 7.0], [5, 6])),
    **_each(recomputed, [False], _BOTH, ({}, {"use_reentrant": False, "early_stop": False}), _BOTH),
    **_each(recomputed, [True], [True], [{}], _BOTH),
    **_each(recomputed_twice),
    **_each(hooked, _WAYS),
    **_each(handlers_that_catch, INDICES),
}
