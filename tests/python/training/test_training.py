"""Gradient functions and training steps as wholes. Their values are compared with MindSpore's in api/cases."""

import re
import subprocess
import sys

import numpy as np
import pytest

import primir
from examples import digits
from primir import Parameter, Tensor, nn, ops

X = np.float32([[1, -2, 3], [0.5, 4, -1]])


def assert_close(tensor, expected):
    np.testing.assert_allclose(tensor.asnumpy(), expected, rtol=1e-5, atol=1e-6)


def test_in_graph_mode_a_gradient_that_is_built_on_each_step_is_traced_once(capsys, request):
    primir.set_context(mode=primir.GRAPH_MODE)
    request.addfinalizer(lambda: primir.set_context(mode=primir.PYNATIVE_MODE))
    weight = Parameter(np.float32([1, 2, 3]))

    def step(batch):
        def loss():
            print("traced")
            return (weight * weight * batch).sum()

        return primir.value_and_grad(loss, None, [weight])()

    for factor in (1, 2, 3):
        weight.set_data(Tensor(X[0] * factor))
        assert_close(step(Tensor(X * factor))[1][0], 2 * factor**2 * X[0] * X.sum(0))
    assert capsys.readouterr().out == "traced\n"


def test_other_captured_values_give_other_graphs():
    for power in (2, 3):
        assert_close(primir.grad(lambda x: x**power)(Tensor(X)), power * X ** (power - 1))  # noqa: B023


def test_a_parameter_that_is_also_an_argument_gets_the_whole_gradient():
    weight = Parameter(X)
    by_position, by_weight = primir.grad(lambda x: x * weight, 0, weight)(weight)
    assert_close(by_position, 2 * X)
    assert_close(by_weight, 2 * X)


def test_freezing_a_parameter_is_noticed_by_a_compiled_step():
    weight = Parameter(X)
    step = primir.jit(primir.grad(lambda: weight * weight, None, weight))
    for trained in (False, True, False):
        weight.requires_grad = trained
        assert_close(step(), 2 * X * trained)


def test_running_statistics_move_once():
    net = nn.BatchNorm1d(3, momentum=0.5).set_train()
    primir.grad(primir.grad(lambda x: ops.sin(net(x))))(Tensor(X))
    assert_close(net.moving_mean, X.mean(0) / 2)
    _, backward = primir.vjp(net, Tensor(X))
    backward(Tensor(X))
    assert_close(net.moving_mean, X.mean(0) * 0.75)


def test_dropout_has_one_mask_for_both_passes_and_follows_the_seed():
    function = primir.value_and_grad(nn.Dropout(p=0.5).set_train())
    runs = []
    for seed in (1, None, 1):
        if seed:
            primir.set_seed(seed)
        value, gradient = function(ops.ones(200))
        assert_close(gradient, value.asnumpy())
        runs.append(value.tolist())
    assert runs[0] == runs[2] != runs[1]


def test_vjp_in_a_graph_refuses_to_draw_again():
    dropout = nn.Dropout(p=0.5).set_train()
    with pytest.raises(primir.UnsupportedError, match="other random numbers"):
        primir.jit(lambda x: primir.vjp(dropout, x)[1](x))(Tensor(X))


def test_branches_and_loops():
    def function(x):
        while x.sum() < 20:
            x = x * 2 if x.max() > 5 else x * 3
        return x

    assert_close(primir.grad(function)(Tensor(X)), np.full_like(X, 6))


def test_a_whole_step_is_checked_for_every_batch_size():
    net = digits.network()
    step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), nn.Adam(net.trainable_params()))
    report = primir.check(step.set_train(), "f32[batch,1,8,8]", "i32[batch]")
    assert report.ok
    assert [output.type for output in report.outputs] == ["float32[]"]
    gradient = primir.check(primir.grad(net), "f32[batch,1,8,8]")
    assert [output.type for output in gradient.outputs] == ["float32[batch, 1, 8, 8]"]


@pytest.mark.parametrize("suffix", ["mindir", "onnx"])
def test_a_loaded_graph_has_the_gradients_of_its_model(tmp_path, suffix):
    net, x = digits.network(), ops.randn(3, 1, 8, 8)
    primir.export(net, "f32[batch,1,8,8]", file_name=tmp_path / f"net.{suffix}")
    loaded = nn.GraphCell(primir.load(tmp_path / f"net.{suffix}"))
    weight = net.trainable_params()[0]
    found = primir.grad(loaded, 0, loaded.parameters_dict()[weight.name])(x)
    for own, expected in zip(found, primir.grad(net, 0, weight)(x), strict=True):
        np.testing.assert_allclose(own.asnumpy(), expected.asnumpy(), atol=1e-4)


@pytest.mark.parametrize("suffix", ["mindir", "onnx"])
def test_gradients_can_be_exported(tmp_path, suffix):
    net = nn.SequentialCell(
        [nn.Conv2d(2, 3, 3, 2), nn.MaxPool2d(2, 1), nn.AvgPool2d(2, 1, "same"), nn.LayerNorm((4,)), nn.Softmax(1)]
    )

    def gradients(x):
        def loss(x):
            return ops.sin(ops.batch_norm(net(x), None, None, None, None, training=True))

        return primir.grad(loss, 0, net.trainable_params()[0])(x)

    primir.export(gradients, "f32[batch,2,7,10]", file_name=tmp_path / f"net.{suffix}")
    x = Tensor(np.random.default_rng(0).standard_normal((3, 2, 7, 10), np.float32))
    for own, expected in zip(nn.GraphCell(primir.load(tmp_path / f"net.{suffix}"))(x), gradients(x), strict=True):
        np.testing.assert_allclose(own.asnumpy(), expected.asnumpy(), atol=1e-3 * np.abs(expected.asnumpy()).max())


def test_updates_in_place_leave_old_values_to_their_readers():
    first, second = Parameter(X[:, :2]), Parameter(X[:, 1:])

    @primir.jit
    def step():
        old = Tensor(first)
        ops.assign(first, first.T + second)
        ops.assign(second, second * 2)
        return old @ second, old

    a, b = X[:, :2], X[:, 1:]
    for _ in range(3):
        product, old = step()
        assert_close(old, a)
        assert_close(product, a @ (2 * b))
        a, b = a.T + b, 2 * b
        assert_close(first, a)


def test_parameters_can_be_exchanged():
    first, second = Parameter(X), Parameter(-X)

    @primir.jit
    def exchange():
        old = Tensor(first)
        ops.assign(first, second)
        ops.assign(second, old)

    exchange()
    assert_close(first, -X)
    assert_close(second, X)


def test_the_learning_rate_can_change_between_steps():
    weight = Parameter(np.zeros_like(X), "weight")
    optimizer = nn.SGD([weight], 1.0)
    optimizer((Tensor(X),))
    ops.assign(optimizer.learning_rate, 0.5)
    optimizer((Tensor(X),))
    assert_close(weight, -1.5 * X)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda w: primir.grad(ops.sin, None), "nothing to differentiate by"),
        (lambda w: primir.grad(ops.sin, 1)(w), "is given 1 arguments"),
        (lambda w: primir.grad(ops.sin)(1.0), "argument 0 must be a Tensor"),
        (lambda w: primir.grad(ops.sin, has_aux=True)(w), "more than one result"),
        (lambda w: primir.grad(ops.sin, 0, [Tensor(X)]), "weights must be Parameters"),
        (lambda w: ops.GradOperation(sens_param=True)(ops.sin)(w, Tensor(X[0])), r"is float32\[3\]"),
        (lambda w: nn.SGD([]), "needs parameters"),
        (lambda w: nn.SGD([w, w]), "twice"),
        (lambda w: nn.SGD([{"params": [w], "rate": 1}]), "has the key 'rate'"),
        (lambda w: nn.Adam([w], beta1=1.0), "between 0 and 1"),
        (lambda w: nn.Adam([w])(()), "gets 0 gradients"),
        (lambda w: nn.Adam([w])((Tensor(X[0]),)), r"its gradient is float32\[3\]"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(primir.Error, match=message):
        mistake(Parameter(X, "weight"))


def test_the_digits_example(tmp_path):
    run = subprocess.run([sys.executable, digits.__file__], cwd=tmp_path, capture_output=True, text=True, check=True)
    trained, exported = map(float, re.findall(r"([\d.]+)%", run.stdout))
    assert trained == exported >= 97


@pytest.mark.parametrize("part", [lambda w: w[0], lambda w: w[1:2], lambda w: w[:, :1], lambda w: w.reshape(3, 2)])
def test_an_argument_may_be_a_view_of_the_weight_that_is_updated(part):
    start = np.arange(1, 7, dtype="f").reshape(3, 2)
    weight = Parameter(start.copy())
    primir.jit(lambda x: ops.assign(weight, weight + x).sum())(part(weight))
    assert weight.asnumpy().tolist() == (start + part(start)).tolist()
