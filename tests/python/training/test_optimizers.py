"""What MindSpore cannot show on a CPU: formulas that it documents, half precision, traces and mistakes."""

import copy
import pickle

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops
from primir.experimental import optim
from tests.python.training.uses import drawn, optimizers, schedules

START = drawn(0, 2, 16)
GRADIENTS = [drawn(step, 2, 16) for step in range(1, 5)]


def trained(build, start=START, gradients=GRADIENTS):
    weight = Parameter(start, "weight")
    optimizer = build([weight])
    for gradient in gradients:
        optimizer((Tensor(gradient),))
    return weight.asnumpy()


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_weight_decay_spares_norms_unless_there_are_groups():
    for grouped, expected in ((False, 1), (True, 0.95)):
        norm = nn.BatchNorm2d(1)
        given = [{"params": norm.trainable_params()}] if grouped else norm.trainable_params()
        nn.Momentum(given, 0.1, 0.9, weight_decay=0.5)((Tensor([0.0]), Tensor([0.0])))
        assert_close(norm.gamma.asnumpy(), [expected])


def test_lamb_follows_its_paper():
    x, mean, square = START.astype(float), 0, 0
    for step, g in enumerate(GRADIENTS, 1):
        mean, square = 0.9 * mean + 0.1 * g, 0.99 * square + 0.01 * g * g
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-2) + 0.3 * x
        x = x - 0.1 * np.linalg.norm(x) / np.linalg.norm(direction) * direction
    assert_close(trained(lambda p: nn.Lamb(p, 0.1, 0.9, 0.99, 1e-2, 0.3)), x)
    # A parameter of zeros has no norm to go by, and must still move.
    assert_close(trained(lambda p: nn.Lamb(p, 0.1), np.float32([0, 0]), [np.float32([3, -2])]), [-0.1, 0.1])


def test_ftrl_shrinks_both_signs_alike():
    x, total, linear = START.astype(float), 0.1, 0
    for g in GRADIENTS:
        linear = linear + g - (np.sqrt(total + g * g) - np.sqrt(total)) / 0.5 * x
        total = total + g * g
        x = np.where(abs(linear) > 0.4, (np.sign(linear) * 0.4 - linear) / (np.sqrt(total) / 0.5 + 0.2), 0)
    assert {-1, 0, 1} == set(np.sign(x).flat)
    assert_close(trained(lambda p: nn.FTRL(p, 0.1, 0.5, l1=0.4, l2=0.1)), x)


def test_adagrad_can_keep_its_sums():
    assert_close(trained(lambda p: nn.Adagrad(p, 4.0, 0.1, False)), START - 0.05 * sum(GRADIENTS))


@pytest.mark.parametrize(
    ("shape", "axes"), [((2, 16), (1,)), ((2, 32, 3, 2), (1, 2, 3)), ((2, 3, 3, 3), None), ((16,), None)]
)
def test_centralization_follows_the_decay_where_16_divides_the_second_size(shape, axes):
    x, g = drawn(1, *shape), drawn(2, *shape)
    whole = g + 0.5 * x
    found = trained(lambda p: nn.SGD([{"params": p, "grad_centralization": True}], 1.0, weight_decay=0.5), x, [g])
    assert_close(found, x - whole + (whole.mean(axes, keepdims=True) if axes else 0))


@pytest.mark.parametrize("kind", [nn.Adam, nn.AdamWeightDecay, nn.AdaMax, nn.Adadelta, optim.AdamW, optim.RMSprop])
def test_small_gradients_survive_half_precision(kind):
    start, gradient = np.float16([0.01, 0.01]), np.float16([0, 1e-4])
    found = trained(kind, start, [gradient])
    assert found.dtype == np.float16
    np.testing.assert_allclose(found, trained(kind, np.float32(start), [np.float32(gradient)]), rtol=2e-3)


@pytest.mark.parametrize("code", optimizers.OPTIMIZERS)
def test_a_scalar_parameter_is_like_a_vector_of_one(code):
    results = []
    for shape in ((), (1,)):
        given = [Parameter(np.full(shape, 0.5, "float32"), name) for name in "abc"]
        optimizer = eval(code, {"nn": nn, "optim": optim, "p": given})
        optimizer(tuple(ops.full(shape, 0.25) for _ in given))
        results.append([x.item() for x in given])
    assert_close(*results)


def test_a_list_of_rates_that_runs_out_is_an_error():
    with pytest.raises(primir.ShapeError, match="its list has only 3"):
        trained(lambda p: nn.SGD(p, [0.1, 0.2, 0.3]))


def test_a_compiled_step_notices_changed_groups():
    weight = Parameter(START, "weight")
    optimizer = optim.SGD([weight], 0.1)
    step = primir.jit(lambda g: optimizer((g,)))
    step(Tensor(GRADIENTS[0]))
    with pytest.raises(primir.UsageError, match="assign a float"):
        optimizer.param_groups[0]["lr"] = Tensor(0.2)
    optimizer.param_groups[0]["lr"] = 0.2
    optimizer.param_groups[0]["maximize"] = True
    step(Tensor(GRADIENTS[1]))
    assert_close(weight.asnumpy(), START - 0.1 * GRADIENTS[0] + 0.2 * GRADIENTS[1])


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_optimizer_has_groups_of_its_own(copied):
    original = optim.SGD([Parameter(START, "weight")], 0.1)
    twin = copied(original)
    twin.param_groups[0]["lr"] = 0.5
    twin((Tensor(START),))
    assert_close(twin.parameters[0].asnumpy(), START / 2)
    assert_close(original.param_groups[0]["lr"].item(), 0.1)


@pytest.mark.parametrize("code", schedules.SCHEDULERS[:-1])
def test_a_scheduler_steps_under_jit_as_outside_or_refuses(code):
    def rates(wrap):
        optimizer = optim.SGD([{"params": [Parameter(START, name)]} for name in "ab"], 0.1)
        scheduler = eval(code, {**vars(optim.lr_scheduler), "o": optimizer})
        step = wrap(lambda: scheduler.step())
        return [(step(), float(optimizer.lrs[1]))[1] for _ in range(7)]

    # These decide in Python, and the lambda with an `if` has no source to be rewritten from.
    if code.startswith(("Sequential", "Multiplicative", "CosineAnnealingWarmRestarts(o, 2, 2")):
        with pytest.raises(primir.TraceError):
            rates(primir.jit)
    else:
        assert_close(rates(primir.jit), rates(lambda step: step))


def test_clipping_is_compiled_and_keeps_half_precision():
    (clipped,) = primir.jit(lambda x: ops.clip_by_norm((x,), 5.0, error_if_nonfinite=True))(
        Tensor(np.float16([600, 800]))
    )
    assert clipped.dtype is primir.float16
    assert clipped.tolist() == [3, 4]
    with pytest.raises(RuntimeError, match="not finite"):
        ops.clip_by_norm(Tensor([np.nan]), 1.0, error_if_nonfinite=True)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: nn.SGD([{"params": p, "order_params": p}]), "a dict of its own"),
        (lambda p: nn.FTRL([{"params": p, "lr": 0.1}]), "one learning rate"),
        (lambda p: nn.CosineDecayLR(0.2, 0.1, 5), "min_lr must be below max_lr"),
        (lambda p: nn.piecewise_constant_lr([5, 2], [0.1, 0.2]), "must rise"),
        (lambda p: ops.clip_by_norm(p, 1.0, 1), "must be even or infinite"),
        (lambda p: optim.Adam(p, amsgrad=True), "ignores amsgrad"),
        (lambda p: optim.Adam(p, betas=(0.9, 1.0)), "below 1"),
        (lambda p: optim.SGD(p, 0.1).add_param_group({}), "all its groups at once"),
        (lambda p: optim.lr_scheduler.StepLR(nn.SGD(p), 1), "experimental.optim"),
        (lambda p: optim.lr_scheduler.StepLR(optim.SGD(p, 0.1), 1, last_epoch=3), "initial_lr"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(primir.Error, match=message):
        mistake([Parameter(START, "weight")])


def test_a_learning_rate_is_replaced_only_before_the_first_step():
    weight = Parameter([0.0], "weight")
    optimizer = nn.SGD([weight], 0.1)
    optimizer.learning_rate = Parameter(1.0, "rate")
    optimizer((Tensor([1.0]),))
    assert weight.item() == -1
    with pytest.raises(primir.UnsupportedError, match="after its first step"):
        optimizer.learning_rate = Parameter(2.0, "rate")
