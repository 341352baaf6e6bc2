"""Model on plain iterables, loss scaling, checkpoints and the progress bar. See also uses/model.py."""

import contextlib
import io
import os
import time

import numpy as np
import pytest

import primir
from primir import Tensor, amp, nn, train
from tests.python.ops.formulas import admits
from tests.python.training.uses import drawn

BATCHES = [(drawn(i, 4, 3), drawn(i + 10, 4, 2)) for i in range(3)]
WEIGHT = drawn(20, 2, 3)


def parts():
    net = nn.Dense(3, 2, Tensor(WEIGHT), has_bias=False)
    return net, nn.MSELoss(), nn.SGD(net.trainable_params(), 0.1)


def descended(batches):
    weight = WEIGHT
    for x, y in batches:
        weight = weight - 0.1 * 2 * (x @ weight.T - y).T @ x / y.size
    return weight


def assert_weight(net, expected, tolerance=1e-5):
    np.testing.assert_allclose(net.weight.asnumpy(), expected, atol=tolerance)


@pytest.fixture(params=[primir.PYNATIVE_MODE, primir.GRAPH_MODE], ids=["eager", "graph"])
def either_mode(request):
    primir.set_context(mode=request.param)
    yield
    primir.set_context(mode=primir.PYNATIVE_MODE)


class Unsized:
    def __iter__(self):
        return ({"x": Tensor(x), "y": y} for x, y in BATCHES)


@pytest.mark.parametrize("data", [BATCHES, Unsized()], ids=["list", "unsized"])
def test_any_iterable_is_data(data, capsys, either_mode):
    net, *others = parts()
    model = train.Model(net, *others, {"mse"})
    model.train(2, data, [train.LossMonitor(), train.TimeMonitor(data_time=True)])
    assert_weight(net, expected := descended(BATCHES * 2))
    steps = [line.partition(",")[0] for line in capsys.readouterr().out.splitlines() if "loss" in line]
    assert steps == [f"epoch: {epoch} step: {step}" for epoch in (1, 2) for step in (1, 2, 3)]
    error = sum(np.square(x @ expected.T - y).sum() for x, y in BATCHES) / 12
    assert model.eval(data) == {"mse": pytest.approx(error, 1e-4)}


@pytest.mark.parametrize("compiled", [False, True])
def test_an_overflow_leaves_out_the_step_and_lowers_the_scale(compiled):
    net, loss, optimizer = parts()
    step = nn.TrainOneStepWithLossScaleCell(
        nn.WithLossCell(net, loss), optimizer, nn.DynamicLossScaleUpdateCell(8, 2, 2)
    )
    call = step.compile_and_run if compiled else step
    batches = [BATCHES[0], (BATCHES[1][0] * 1e30, BATCHES[1][1]), *BATCHES[1:]]
    results = [call(Tensor(x), Tensor(y)) for x, y in batches]
    assert [(bool(overflow), float(scale)) for _, overflow, scale in results] == [(0, 8), (1, 4), (0, 4), (0, 8)]
    assert float(results[0][0]) == pytest.approx(np.square(BATCHES[0][0] @ WEIGHT.T - BATCHES[0][1]).mean())
    assert optimizer.global_step.item() == 3
    assert_weight(net, descended(BATCHES))


@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
def test_each_level_trains_float32_weights_nearly_alike(level, either_mode):
    net, *others = parts()
    manager = amp.DynamicLossScaleManager(2**10, scale_window=3)
    train.Model(net, *others, amp_level=level, loss_scale_manager=manager).train(1, BATCHES)
    assert net.weight.dtype is primir.float32
    assert 1e-6 < np.abs(net.weight.asnumpy() - descended(BATCHES)).max() < 1e-3
    assert manager.get_loss_scale() == 2**11


def test_a_scaled_step_in_parts_is_checked_for_every_batch_size():
    net, loss, optimizer = parts()
    halves = nn.GradAccumulationCell(nn.WithLossCell(net, loss), 2)
    step = nn.TrainOneStepWithLossScaleCell(halves, optimizer, Tensor(8.0))
    report = primir.check(step, "f32[batch,3]", "f32[batch,2]")
    assert [output.type for output in report.outputs] == ["float32[]", "bool[]", "float32[]"]
    assert [admits(report, {"batch": size}) for size in (4, 5)] == [True, False]


def test_a_scale_too_large_for_half_precision_comes_down():
    net, *others = parts()
    overflows = []
    note = train.LambdaCallback(
        on_train_step_end=lambda run: overflows.append(bool(run.original_args().net_outputs[1]))
    )
    train.Model(net, *others, amp_level="O2").train(12, BATCHES[:1], note)
    assert overflows[0] and not overflows[-1]
    assert_weight(net, descended(BATCHES[:1] * overflows.count(False)), 1e-3)


def test_a_checkpoint_resumes_training(tmp_path, either_mode):
    def fresh():
        net, loss, _ = parts()
        return net, train.Model(net, loss, nn.Adam(net.trainable_params(), nn.ExponentialDecayLR(0.1, 0.5, 2)))

    (whole, straight), (_, first), (resumed, second) = fresh(), fresh(), fresh()
    straight.train(2, BATCHES)
    first.train(1, BATCHES, saver := train.ModelCheckpoint(directory=tmp_path))
    primir.load_checkpoint(saver.latest_ckpt_file_name, second.train_network)
    second.train(2, BATCHES, initial_epoch=1)
    assert_weight(resumed, whole.weight.asnumpy())


def test_only_its_own_checkpoints_are_deleted(tmp_path):
    saver = train.ModelCheckpoint("net", tmp_path, train.CheckpointConfig(keep_checkpoint_max=1))
    (tmp_path / "net-9_9.ckpt").write_text("of another run")
    train.Model(*parts()).train(1, BATCHES, saver)
    assert sorted(os.listdir(tmp_path)) == ["net-1_3.ckpt", "net-9_9.ckpt"]


def test_checkpoints_by_the_clock(tmp_path, monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    tick = train.LambdaCallback(on_train_step_begin=lambda _: now.__setitem__(0, now[0] + 20))
    saver = train.ModelCheckpoint("net", tmp_path, train.CheckpointConfig(0, 30, 0, 5))
    train.Model(*parts()).train(1, BATCHES * 3, [tick, saver])
    assert sorted(os.listdir(tmp_path)) == ["net-1_2.ckpt", "net-1_9.ckpt"]


def test_an_exception_can_leave_a_checkpoint(tmp_path):
    saver = train.ModelCheckpoint("net", tmp_path, train.CheckpointConfig(100, exception_save=True))
    with pytest.raises(primir.UsageError, match="has 1 parts"):
        train.Model(*parts()).train(1, [BATCHES[0], BATCHES[1][:1]], saver)
    saved = primir.load_checkpoint(tmp_path / "net-1_2_breakpoint.ckpt")
    np.testing.assert_allclose(saved["weight"].asnumpy(), descended(BATCHES[:1]), atol=1e-5)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_shows_progress(is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    with contextlib.redirect_stderr(screen), contextlib.redirect_stdout(screen):
        train.Model(*parts()).train(2, BATCHES, train.LossMonitor())
    assert ("epoch 2/2" in screen.getvalue() and "3/3" in screen.getvalue()) == is_terminal
    lines = [line.rpartition("\r")[2] for line in screen.getvalue().split("\n")[:-1]]
    assert [line[:7] for line in lines] == ["epoch: "] * 6


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: train.Model(*parts()).train(2, iter(BATCHES)), "serves one epoch only"),
        (lambda: train.Model(*parts()).train(1, BATCHES, train.LossMonitor), "must be a Callback object"),
        (lambda: train.Model(*parts()).train(1, [(BATCHES[0][0] * np.inf, BATCHES[0][1])], train.LossMonitor()), "nan"),
        (lambda: train.Model(*parts()).eval(BATCHES), "needs metrics"),
        (lambda: train.Model(*parts(), {"bleu_score"}), "no metric called 'bleu_score'"),
        (lambda: train.Model(*parts(), amp_level="auto"), "lacks the level 'auto'"),
        (lambda: train.Model(*parts(), boost_level="O1"), "boost"),
        (lambda: train.EarlyStopping(baseline=0.5), "no baseline"),
        (lambda: train.CheckpointConfig(enc_key=b"key"), "encrypted"),
        (lambda: nn.Accuracy()(np.ones((2, 3)), np.ones((2, 1))), r"need labels of \(2,\)"),
        (lambda: nn.Recall()(np.ones((2, 3)), np.array([0, 3])), "from 0 to 2"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(primir.Error, match=message):
        mistake()


def test_training_mode_can_be_asked_for_between_predictions():
    net = nn.Dropout(p=0.5)
    model, kept = train.Model(net), []
    for _ in range(2):
        net.set_train()
        kept.append(bool((model.predict(Tensor([1.0, 1.0])) == 1).all()))
    assert kept == [True, False]  # As in MindSpore 2.10.
