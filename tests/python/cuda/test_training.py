"""Compiled calls and training steps under `set_device("GPU")`, against eager ones, which run on the CPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import primir
from primir import Parameter, Tensor, nn, ops
from tests.python.runtime.cases import normal
from tests.python.training.test_layer_gradients import SAMPLES, gradient_of, sine_of


@pytest.fixture(autouse=True)
def on_gpu():
    primir.set_device("GPU")
    yield
    primir.set_device("CPU")


@pytest.mark.parametrize(("op", "shapes", "attrs"), SAMPLES, ids=str)
def test_the_gradients_of_a_layer(op, shapes, attrs):
    gradient = gradient_of(sine_of(op, attrs), len(shapes))
    operands = [Tensor(normal(*shape, seed=i)) for i, shape in enumerate(shapes)]
    for ours, expected in zip(primir.jit(gradient)(*operands), gradient(*operands), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), expected.asnumpy(), rtol=1e-3, atol=1e-4)


def convolutional():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2, 2), nn.Flatten(), nn.Dense(8 * 9, 5)]
    return nn.SequentialCell(layers), normal(6, 3, 6, 6), nn.Momentum


def transformer():
    encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
    layers = [nn.Embedding(11, 8), encoder, nn.Flatten(), nn.Dense(8 * 7, 5)]
    return nn.SequentialCell(layers), np.random.default_rng(0).integers(0, 11, (6, 7), np.int32), nn.Adam


def training(make):
    primir.set_seed(0)
    net, x, kind = make()
    optimizer = kind(net.trainable_params(), 0.01, 0.9, **({"eps": 1e-3} if kind is nn.Adam else {}))
    loss = nn.CrossEntropyLoss()
    gradient = primir.value_and_grad(lambda x, y: loss(net(x), y), None, optimizer.parameters)

    def step(x, y):
        value, gradients = gradient(x, y)
        optimizer(gradients)
        return value

    return net.set_train(), step, (Tensor(x), Tensor(np.int32([0, 1, 2, 3, 4, 0])))


@pytest.mark.parametrize("make", [convolutional, transformer])
def test_the_weights_of_a_step_stay_on_the_gpu_until_they_are_read(make, gpu):
    net, step, batch = training(make)
    expected = [step(*batch).item() for _ in range(6)]
    trained, step, batch = training(make)
    step = primir.jit(step)
    losses = [step(*batch).item() for _ in range(5)]
    copied = gpu and gpu.counting("bytes downloaded", "bytes uploaded", "launches")
    losses.append(step(*batch).item())
    if copied:
        downloaded, uploaded, launches = copied()
        # The loss, the record of faults and the batch.
        assert downloaded < 100 and uploaded <= batch[0].nbytes and launches < 5
    np.testing.assert_allclose(losses, expected, rtol=1e-3)
    for ours, theirs in zip(trained.get_parameters(), net.get_parameters(), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), theirs.asnumpy(), rtol=1e-3, atol=1e-4)


def test_a_step_that_may_be_skipped_keeps_its_weights_on_the_gpu(gpu):
    def scaled():
        primir.set_seed(0)
        net = nn.Dense(64, 64)
        optimizer, scale = nn.Momentum(net.trainable_params(), 0.1, 0.9), nn.DynamicLossScaleUpdateCell(2.0**10, 2, 2)
        return net, nn.TrainOneStepWithLossScaleCell(nn.WithLossCell(net, nn.MSELoss()), optimizer, scale)

    batches = [Tensor(normal(2, 64) * factor) for factor in (1, 1e30, 2, 1)]
    (net, eager), (trained, cell) = scaled(), scaled()
    step = primir.jit(lambda x: cell(x, x))
    for x, overflows in zip(batches, [eager(x, x)[1].item() for x in batches], strict=True):
        copied = gpu and gpu.counting("bytes downloaded", "bytes uploaded")
        assert step(x)[1].item() == overflows == (x is batches[1])
    assert not copied or sum(copied()) < net.weight.nbytes / 4
    np.testing.assert_allclose(trained.weight.asnumpy(), net.weight.asnumpy(), rtol=1e-3, atol=1e-4)


def test_a_thread_that_watches_a_weight_costs_it_no_update():
    weights = [Parameter(np.zeros(10, "f"), f"w{i}") for i in range(20)]
    step = primir.jit(lambda: [ops.assign(w, w + 1) for w in weights])
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(lambda: [step() and None for _ in range(300)])
        while not done.done():
            weights[0][0].item()
        done.result()
    assert [w[0].item() for w in weights] == [300] * 20


def test_every_way_to_read_or_write_a_weight_meets_the_gpu(tmp_path):
    weight = Parameter(np.float32([[1, 2], [3, 4]]), "weight")
    row = weight[0]
    double = primir.jit(lambda: ops.assign(weight, weight * 2).sum())
    on_cpu = primir.compile(lambda x: x @ weight, "f32[1,2]")
    double()
    assert row.asnumpy().tolist() == [2, 4]
    double()
    assert on_cpu.run({"x": np.float32([[0, 1]])})[0].tolist() == [[12, 16]]
    double()
    weight[0, 0] = 0
    assert double().item() == 2 * 8 * 9
    primir.save_checkpoint([{"name": "weight", "data": weight}], str(tmp_path / "saved.ckpt"))
    assert primir.load_checkpoint(str(tmp_path / "saved.ckpt"))["weight"].asnumpy().sum() == 144
    double()
    weight.set_data(Tensor(np.ones((2, 2), "f")))
    assert double().item() == 8
    lent = weight.asnumpy()
    lent[1] = 0
    assert double().item() == 8 and lent.tolist() == [[4, 4], [0, 0]]


def test_no_weight_changes_in_a_step_with_a_bad_index():
    table = Parameter(np.float32([1, 2, 3]))
    step = primir.jit(lambda i: ops.assign(table, table + ops.gather(table, i, 0)).sum())
    assert step(Tensor([0])).item() == 9
    with pytest.raises(primir.ShapeError, match="the index 3 is out of range"):
        step(Tensor([3]))
    assert table.asnumpy().tolist() == [2, 3, 4]
