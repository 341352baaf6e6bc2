"""Gradients outside jit run the Python on each call. The literals are MindSpore 2.10's."""

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops
from primir._jit.compiled import mutable
from primir.common import _Function
from primir.common.initializer import initializer

X = [0.0, 1.0, 2.0]
both_ways = pytest.mark.parametrize("way", [lambda function: function, primir.jit], ids=["eager", "jit"])


def test_a_counter_advances():
    class WarmUp(nn.Cell):
        calls = 0

        def construct(self, x):
            self.calls += 1
            return x * min(1.0, self.calls / 4)

    gradient = primir.grad(WarmUp())
    assert [gradient(Tensor([1.0])).item() for _ in range(4)] == [0.25, 0.5, 0.75, 1.0]


def test_numpy_draws_anew():
    np.random.seed(0)
    step = primir.value_and_grad(lambda x: (x * np.random.beta(1, 1)).sum())
    assert [step(Tensor([1.0]))[1].item() for _ in range(3)] == pytest.approx([0.4491, 0.0237, 0.156], abs=1e-4)


def test_any_change_of_python_state_is_seen():
    table, options = np.zeros(10_000, np.float32), [[[i]] for i in range(3000)]
    gradient = primir.grad(lambda x: x * Tensor(table).sum() * options[-1][0][0])
    assert gradient(Tensor(1.0)).item() == 0
    table[1], options[-1][0][0] = 2, 5
    assert gradient(Tensor(1.0)).item() == 10


def test_the_step_cell_runs_its_network_on_each_call():
    class Net(nn.Dense):
        def construct(self, x):
            calls.append(x.asnumpy().sum())
            return super().construct(x).sum()

    calls, net = [], Net(3, 1)
    step = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()))
    for i in range(3):
        step(Tensor([X]) * i)
    assert calls == [0, 3, 6]


@both_ways
def test_item_passes_no_gradient(way):
    assert way(primir.grad(lambda x: (x * x).sum() / x.abs().sum().item()))(Tensor([1.0, 3.0])).tolist() == [0.5, 1.5]


def test_asnumpy_passes_no_gradient():
    assert primir.grad(lambda x: x * Tensor(x.asnumpy()))(Tensor(X)).tolist() == X


@both_ways
def test_no_grad(way):
    def function(x):
        with primir.no_grad():
            y = x * x
        return y * x + primir.no_grad()(ops.exp)(x)

    assert way(primir.grad(function))(Tensor(X)).tolist() == [0, 1, 4]


def test_dropout_gives_the_gradient_of_its_own_mask():
    value, gradient = primir.value_and_grad(ops.dropout)(ops.ones(100))
    assert value.tolist() == gradient.tolist() and 0 in value.tolist()


def test_a_later_assignment_to_a_tensor_that_the_gradient_needs_is_refused():
    """MindSpore gives 7, which is the gradient of nothing that was computed."""
    scale = Tensor(X)

    def function(x):
        y = x * scale
        scale[...] = 7
        return y

    line = function.__code__.co_firstlineno + 1
    with pytest.raises(primir.UnsupportedError, match=rf"gradients.py:{line}: .* assigned to after this line"):
        primir.grad(function)(ops.ones(3))


def test_a_weight_stays_the_variable_when_it_is_assigned_to():
    weight = Parameter(Tensor(X))

    def function(x):
        ops.assign(weight, weight * 2 + x)
        return weight * weight

    by_x, by_weight = primir.grad(function, 0, weight)(Tensor(X))
    assert (by_x.tolist(), by_weight.tolist()) == ([0, 0, 0], [0, 6, 12])


def test_gradients_do_not_share_memory():
    first, second = primir.grad(lambda x, y: (x + y).sum(), (0, 1))(Tensor(X), Tensor(X))
    first[0] = 5
    assert (first.tolist(), second.tolist()) == ([5, 1, 1], [1, 1, 1])


class Clip(nn.Cell):
    def construct(self, x, limit):
        return x, x + 1

    def bprop(self, x, limit, out, dout):
        return ops.clamp(dout[0], max=limit) + dout[1], None


@both_ways
def test_bprop(way):
    clip = Clip()
    assert way(primir.grad(lambda x: clip(x * 2, 5.0)[0] ** 2))(Tensor(X)).tolist() == [0, 8, 10]


@both_ways
@pytest.mark.parametrize("is_listed", [True, False])
def test_bprop_and_parameters(way, is_listed):
    class Scale(nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight = Parameter(Tensor(X))
            self.internal_params = [self.weight] * is_listed

        def construct(self, x):
            return x * self.weight

        def bprop(self, x, out, dout):
            return (dout * 7,), {self.weight: dout * 5}

    scale = Scale()
    by_x, by_weight = way(primir.grad(scale, 0, scale.weight))(Tensor(X))
    assert (by_x.tolist(), by_weight.tolist()) == ([7] * 3, [5 * is_listed] * 3)


class Square(_Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, dout):
        return dout * ctx.saved_tensors[0] ** 2


@both_ways
def test_a_function_with_its_own_backward_twice(way):
    assert way(primir.grad(primir.grad(Square.apply)))(Tensor(X)).tolist() == [0, 2, 4]


@pytest.mark.filterwarnings("ignore:While")
def test_own_gradients_in_branches_and_loops_and_files(tmp_path):
    def function(x):
        while x.sum() < 100:
            x = Square.apply(x) if x.sum() < 10 else x * 3
        return x

    x, gradient = np.array([1.0, 2.0], np.float32), primir.grad(function)
    expected = gradient(Tensor(x)).tolist()
    assert expected == [9, 576]
    for name in ("gradient.onnx", "gradient.mindir"):
        primir.export(gradient, "f32[n]", file_name=tmp_path / name)
        assert primir.compile(tmp_path / name).run({"x": x})[0].tolist() == expected


@both_ways
def test_a_wrong_bprop_is_named(way):
    class Wrong(nn.Identity):
        def bprop(self, x, out, dout):
            return (dout[:1],)

    with pytest.raises(primir.ShapeError, match=r"gradient of float32\[3\] must have its shape"):
        way(primir.grad(Wrong()))(Tensor(X))


@both_ways
def test_the_gradient_of_a_custom_op(way):
    @ops.custom_op
    def cube(x, *, factor=1):
        return x

    cube.kernel(lambda x, *, factor: factor * x**3)
    with pytest.raises(primir.ShapeError, match=r"test_eager_gradients.py:\d+.*cannot be differentiated"):
        way(primir.grad(lambda x: cube(x)))(Tensor(X))
    cube.gradient(lambda x, out, dout, *, factor: 3 * factor * x * x * dout)
    assert way(primir.grad(lambda x: cube(x, factor=2)))(Tensor(X)).tolist() == [0, 6, 24]


@both_ways
def test_hooks_of_tensors(way):
    weight = Parameter(Tensor(X))
    handle = weight.register_hook(lambda gradient: gradient + 1)

    def function(x):
        y = x * 2
        y.register_hook(lambda gradient: gradient * 10)
        return y * y + weight

    by_x, by_weight = way(primir.grad(function, 0, weight))(Tensor(X))
    assert (by_x.tolist(), by_weight.tolist()) == ([0, 80, 160], [2, 2, 2])
    handle.remove()
    assert primir.grad(function, None, weight)(Tensor(X)).tolist() == [1, 1, 1]


def test_backward_hooks_of_cells():
    dense, seen = nn.Dense(2, 1, "ones", "zeros"), []

    def hook(cell, of_inputs, of_outputs):
        seen.extend([of_inputs[0].tolist(), of_outputs[0].tolist()])
        return (of_inputs[0] * 3,)

    dense.register_backward_hook(hook)
    dense.register_backward_pre_hook(lambda cell, of_outputs: (of_outputs[0] * 2,))
    by_x, by_weight = primir.grad(dense, 0, dense.weight)(Tensor([[0.0, 1.0]]))
    assert (by_x.tolist(), by_weight.tolist(), seen) == ([[6, 6]], [[0, 2]], [[[2, 2]], [[2]]])


def test_vjp_keeps_its_random_numbers_and_sees_a_new_weight_as_mindspore_does():
    weight = Parameter(ops.ones(64))
    value, pull = primir.vjp(lambda x: ops.dropout(x * weight), ops.ones(64))
    assert set(value.tolist()) == {0, 2}
    assert [pull(ops.ones(64))[0].tolist() for _ in range(2)] == [value.tolist()] * 2
    weight.set_data(ops.ones(64) * 3)
    assert pull(ops.ones(64))[0].tolist() == (value * 3).tolist()


@both_ways
@pytest.mark.parametrize(("is_set", "mean"), [(True, 0.5), (False, 0.75)])
def test_set_grad_lets_a_call_serve_the_gradient_that_follows(way, is_set, mean):
    norm = nn.BatchNorm1d(3, momentum=0.5).set_train().set_grad(is_set)
    gradient = ops.GradOperation(get_by_list=True)(norm, [norm.beta])
    _, (by_beta,) = way(lambda x: (norm(x), gradient(x)))(ops.ones((2, 3)))
    assert (norm.moving_mean.tolist(), by_beta.tolist()) == ([mean] * 3, [2] * 3)


def test_a_kept_call_does_not_outlast_a_change():
    dense, x = nn.Dense(1, 1, "ones").set_grad(), ops.ones((1, 1))
    dense(x)
    ops.assign(dense.weight, Tensor([[3.0]]))
    assert primir.grad(dense)(x).item() == 3


def overwritten(x):
    y = x * 2
    y[:] = 0.5
    return y * y


def into_a_detached_tensor(x):
    y = ops.stop_gradient(x * 1)
    row = y[:2]
    y[0] = x[1] * 3
    return y * y + row.sum()


def into_a_parameter(x):
    state = Parameter(ops.zeros(3), requires_grad=False)
    ops.assign(state, x * 2)
    return state * x


def unrecorded(x):
    y = x * 2
    with primir.no_grad():
        y[0] = 1
    return y * y


@pytest.mark.parametrize(
    "way", [lambda f: f, lambda f: primir.jit(f, capture_mode="bytecode")], ids=["eager", "traced"]
)
@pytest.mark.parametrize(
    ("function", "expected"),
    [(overwritten, [0, 0, 0]), (into_a_parameter, [0, 2, 4]), (unrecorded, [4, 8, 16])],
)
def test_gradients_after_assignments(way, function, expected):
    assert way(primir.grad(function))(Tensor(X)).tolist() == expected


def test_an_assignment_gives_a_detached_tensor_a_gradient():
    assert primir.grad(into_a_detached_tensor)(Tensor(X)).tolist() == [0, 27, 0]


def test_an_argument_that_is_a_view_of_what_is_assigned_to():
    table = Tensor([X, X])

    def function(x):
        table[1] = x * 3
        return x * x + table[1]

    assert primir.grad(function)(table[0]).tolist() == [3, 5, 7]


def test_a_hook_that_comes_after_compiling():
    weight = Parameter(Tensor(X))
    gradient = primir.jit(primir.grad(lambda: weight * 1, None, weight))
    first = gradient()[0].item()
    handle = weight.register_hook(lambda x: x * 10)
    second = gradient()[0].item()
    handle.remove()
    assert (first, second, gradient()[0].item()) == (1, 10, 1)


@pytest.mark.parametrize("layer", [nn.RNN, nn.GRU, nn.LSTM])
@pytest.mark.parametrize(("steps", "bidirectional"), [(1, True), (3, False), (3, True)])
def test_recurrent_layers(layer, steps, bidirectional):
    net = layer(2, 3, bidirectional=bidirectional)
    x = np.random.default_rng(0).standard_normal((steps, 2, 2)).astype(np.float32)
    step = np.full_like(x, 1e-2)
    ahead, behind = (float(net(Tensor(x + sign * step))[0].sum()) for sign in (1, -1))
    gradient = primir.grad(lambda x: net(x)[0])(Tensor(x)).asnumpy()
    assert (gradient * step).sum() == pytest.approx((ahead - behind) / 2, abs=1e-4)


def test_backward_hooks_enclose_forward_hooks():
    dense, seen = nn.Dense(2, 2, "ones", "zeros"), []
    dense.register_forward_hook(lambda cell, inputs, output: output + inputs[0])
    dense.register_backward_hook(lambda cell, of_inputs, of_outputs: seen.append(of_inputs[0].tolist()))
    dense.register_backward_pre_hook(lambda cell, of_outputs: (of_outputs[0] * 3,))
    assert primir.grad(dense)(Tensor([[0.0, 1.0]])).tolist() == [[9, 9]]
    assert seen == [[[9, 9]]]


def as_it_runs_eagerly(function):
    return primir.jit(function, capture_mode="bytecode")


@pytest.mark.parametrize("way", [lambda function: function, as_it_runs_eagerly, primir.jit])
@pytest.mark.parametrize("made", [False, True])
@pytest.mark.parametrize("data", [lambda w: w.data, lambda w: (w * 1).data])
def test_data_passes_no_gradient(way, made, data):
    weight = Parameter([3.0, 3.0] if made else initializer(3, 2))
    assert way(primir.grad(lambda x: (data(weight) * weight * x).sum(), None, weight))(ops.ones(2)).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("way", "taken", "expected"),
    [
        (lambda function: function, lambda w: w.copy(), [3, 4]),
        (lambda function: function, lambda w: Tensor(w), [3, 4]),
        (lambda function: function, lambda w: w.value(), [6, 8]),
        (as_it_runs_eagerly, lambda w: w.copy(), [3, 4]),
        (as_it_runs_eagerly, lambda w: Tensor(w), [3, 4]),
        (primir.jit, lambda w: w.copy(), [6, 8]),
    ],
)
def test_which_copies_of_a_parameter_pass_a_gradient(way, taken, expected):
    weight = Parameter([3.0, 4.0])
    gradient = way(primir.grad(lambda x: (taken(weight) * weight * x).sum(), None, weight))
    assert gradient(ops.ones(2)).tolist() == expected


@pytest.mark.parametrize("taken", [lambda w: w.data, lambda w: Tensor(w)])
def test_a_detached_parameter_shares_its_memory_until_it_gets_new_data(taken):
    weight = Parameter([3.0, 4.0])
    view = taken(weight)
    ops.assign_add(weight, ops.ones(2))
    view[0] = 9
    assert weight.tolist() == view.tolist() == [9, 5]
    ops.assign(view, Tensor([1.0, 2.0]))
    view.asnumpy()[0] = 7
    assert weight.tolist() == [7, 2]
    weight.set_data(ops.zeros(2))
    assert view.tolist() == [7, 2]


@pytest.mark.parametrize("way", [lambda function: function, as_it_runs_eagerly, primir.jit])
def test_an_assignment_through_data_reaches_the_parameter(way):
    weight = Parameter([3.0, 4.0])

    def function(x):
        ops.assign(weight.data, x)
        return x.sum()

    way(primir.grad(function))(Tensor([1.0, 2.0]))
    assert weight.tolist() == [1, 2]


@pytest.mark.parametrize("way", [lambda function: function, as_it_runs_eagerly])
@pytest.mark.parametrize("part", [lambda w: w.data, lambda w: w[:2]])
def test_a_weight_stays_the_variable_when_a_view_of_it_is_assigned_to(way, part):
    """MindSpore refuses the slice, which holds the same elements as `data`."""
    weight = Parameter([3.0, 4.0])

    def function(x):
        ops.assign(part(weight), ops.ones(2))
        return (weight * weight * x).sum()

    assert way(primir.grad(function, None, weight))(Tensor([1.0, 2.0])).tolist() == [2, 4]


def test_one_argument_is_assigned_to_another_in_a_graph():
    def function(x, y):
        ops.assign(y, x)
        return x.sum()

    @as_it_runs_eagerly
    def step(x):
        y = x * 0
        primir.grad(function, (0, 1))(x, y)
        return y

    assert step(Tensor([1.0, 2.0])).tolist() == [1, 2]


@pytest.mark.parametrize("is_mutable", [False, True])
def test_a_tuple_that_is_passed_to_a_graph_has_a_gradient_only_if_it_is_mutable(is_mutable):
    gradient, pair = ops.GradOperation(get_all=True)(lambda pair, x: pair[0] * x), (Tensor(2.0),)
    gradients = primir.jit(lambda pair, x: gradient(pair, x))(mutable(pair) if is_mutable else pair, Tensor(3.0))
    assert gradients == (((3,), 2) if is_mutable else (2,))


def test_initialising_through_data_reaches_the_parameter_and_its_other_views():
    weight = Parameter(initializer("ones", 2))
    first, second = weight.data, Tensor(weight.data)
    first.fill_(3)
    assert Tensor(second, primir.float64).tolist() == [3, 3]
    ops.assign(second, Tensor([4.0, 5.0]))
    assert weight.tolist() == first.tolist() == [4, 5]


def test_new_data_reaches_a_compiled_graph():
    weight, constant = Parameter([1.0, 2.0]), Tensor([1.0, 1.0])
    product = primir.jit(lambda: weight * constant)
    product()
    weight.data, constant.data = weight.data - 3, Tensor([2.0, 5.0])
    assert product().tolist() == [-4, -5]


def test_data_that_cannot_be_shared_must_not_change():
    weight, average = Parameter([1.0, 2.0]), Parameter([3.0, 4.0])
    backup = weight.data
    weight.data = average.data
    assert weight.tolist() == [3, 4]
    for changed in (weight, average):
        with pytest.raises(primir.UnsupportedError, match="assign a copy"):
            ops.assign_add(changed, ops.ones(2))
    weight.data = backup
    assert [ops.assign_add(x, ops.ones(2)).tolist() for x in (weight, average)] == [[2, 3], [4, 5]]


def test_new_data_is_refused_in_a_graph():
    def function(x):
        x.data = x * 2

    with pytest.raises(primir.TraceError, match=r"eager_gradients.py:\d+.*other data"):
        primir.jit(function)(Tensor(X))
