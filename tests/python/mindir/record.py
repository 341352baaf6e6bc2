"""Have real MindSpore export our little models into files/, each with the results that it computes for them.

Run `python tests/python/mindir/record.py [NAME ...]` with a Python that has MindSpore 2.10.
"""

# mypy: ignore-errors
# ruff: noqa: SIM108

import sys
from pathlib import Path

import numpy as np
from mindspore.train import serialization

import mindspore as ms
from mindspore import Parameter, Tensor, nn, ops

FILES = Path(__file__).parent / "files"
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


class Branch(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(3, 3)

    def construct(self, x, y):
        z = x * y
        if x.sum() > 0:
            z = self.dense(z) if y.sum() > 0 else z - y
        else:
            z = z + 1
        return z * 2, x


class Loop(nn.Cell):
    def __init__(self):
        super().__init__()
        self.step = Parameter(floats(3), name="step")

    def construct(self, x, n):
        i = Tensor(0, ms.int32)
        y = x * 2
        while i < n:
            x = ops.tanh(x + self.step) + y
            i = i + 1
        return x - y, i


class NestedLoops(nn.Cell):
    def construct(self, x, n):
        i = Tensor(0, ms.int32)
        while i < n:
            j = Tensor(0, ms.int32)
            while j < i:
                x = x + 1 if j % 2 == 0 else x * 0.5
                j = j + 1
            i = i + 1
        while x.sum() < 20:
            x = x + 3
        return x


class Rejection(nn.Cell):
    def construct(self, x, n):
        i = Tensor(0, ms.int32)
        while i < n:
            drawn = ops.UniformReal()((2, 3))
            if drawn.sum() > 4:
                return drawn
            i = i + 1
        return x


class EarlyExit(nn.Cell):
    def construct(self, x, n):
        i = Tensor(0, ms.int32)
        while i < n:
            i = i + 1
            if i == 2:
                continue
            x = x + 1
            if x.sum() > 10:
                break
            if x.sum() < -20:
                return -x
        return x * 2


class LoopOverBatch(nn.Cell):
    def construct(self, x):
        total = x[0] * 0
        for i in range(x.shape[0]):
            total = total * 0.5 + x[i]
        return total


class Counter(nn.Cell):
    def __init__(self):
        super().__init__()
        self.total = Parameter(floats(3), name="total")

    def construct(self, x):
        before = self.total * 1.5
        ops.assign_add(self.total, x)
        if x.sum() > 0:
            ops.assign(self.total, self.total * 0.5)
        return before, self.total + 1


class CountingLoop(nn.Cell):
    def __init__(self):
        super().__init__()
        self.total = Parameter(floats(3), name="total")

    def construct(self, x, n):
        while n > 0:
            ops.assign(self.total, self.total * 0.5 + x)
            n -= 1
        return self.total * 1.0


class Statistics(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(2, momentum=0.7).set_train()

    def construct(self, x):
        y = self.norm(x)
        return y, self.norm.moving_mean * 2, self.norm.moving_variance * 2


class Sizes(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3, stride=2)

    def construct(self, x):
        y = self.conv(x)
        n, c, h, w = y.shape
        rows = y.reshape(n, c // 2, 2 * h * w).transpose(0, 2, 1)
        return rows / h, ops.ones((n + 1, w), ms.float32), y[:, :, : h - 1].flatten(start_dim=1), ops.arange(w)


class BranchOnSize(nn.Cell):
    def construct(self, x):
        if x.shape[0] > 2:
            return x[:2] * 2
        return x


class Recurrent(nn.Cell):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(8, 2, batch_first=True)

    def construct(self, x):
        y, (h, c) = self.lstm(x)
        return self.gru(y)[0], h, c


class Attention(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, activation="gelu", batch_first=True)

    def construct(self, ids):
        return self.layer(self.embedding(ids))


class Division(nn.Cell):
    def construct(self, x, y):
        return ops.RealDiv()(x, y), ops.Div()(x, y), x // y, x % y, ops.Mod()(x, y), x / y


class Resampling(nn.Cell):
    """At these sizes, from widths of 14, 26 and 2, rounding to float32 decides which element is the nearest."""

    def construct(self, x):
        results = ()
        for width in (11, 22, 23, 46, 83):
            results += (
                ops.ResizeNearestNeighbor((3, width))(x),
                ops.ResizeNearestNeighbor((3, width), True)(x),
                ops.ResizeNearestNeighborV2()(x, (3, width)),
                ops.ResizeNearestNeighborV2(True)(x, (3, width)),
                ops.ResizeNearestNeighborV2(False, True)(x, (3, width)),
                ops.UpsampleNearest3D()(x.expand_dims(2), (1, 3, width), None)[:, :, 0],
            )
        doubled = ops.ResizeNearestNeighborV2(False, True)(x, (2 * x.shape[2], 2 * x.shape[3]))
        stretched = ops.ResizeNearestNeighborV2()(x, (x.shape[2], 41 * x.shape[3]))
        return ops.cat(results, 3), doubled, stretched, ops.interpolate(x[0], 1, mode="linear")


def image(height, width):
    return np.arange(height * width, dtype=np.float32).reshape(1, 1, height, width)


def ints(*values):
    return np.array(values, np.int32)


def training(layers, loss, optimizer):
    net = nn.SequentialCell(layers)
    return nn.TrainOneStepCell(nn.WithLossCell(net, loss), optimizer(net.trainable_params())).set_train()


def training_convolutions():
    first = [nn.Conv2d(1, 4, 3, has_bias=True), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2, 2)]
    second = [nn.Conv2d(4, 4, 3, 2, "pad", 1), nn.AvgPool2d(2, 1), nn.Flatten(), nn.Dense(4, 3)]
    return training(first + second, nn.SoftmaxCrossEntropyWithLogits(True, "mean"), lambda p: nn.Momentum(p, 0.2, 0.9))


def training_tokens():
    first = [nn.Embedding(5, 4), nn.LayerNorm((4,)), nn.GELU(), nn.Dense(4, 4), nn.Tanh()]
    return training([*first, nn.Softmax(), nn.Sigmoid(), nn.LogSoftmax()], nn.MSELoss(), lambda p: nn.Adam(p, 0.1))


def training_sgd():
    return training([nn.Dense(4, 3)], nn.CrossEntropyLoss(), lambda p: nn.SGD(p, 0.3, 0.9, 0.2, 0.1))


def training_decay():
    return training([nn.Dense(4, 3)], nn.L1Loss(), lambda p: nn.AdamWeightDecay(p, 0.05, weight_decay=0.5))


ONES = np.ones((2, 3), np.float32)
TRIPS = [(floats(2, 3), np.int32(n)) for n in (3, 0, 1, 6)]
# The model, the inputs of each run, and the axes of the first input that may have any size.
MODELS = {
    "branch": (Branch, [(floats(2, 3) + a, floats(2, 3) + b) for a in (1, -1) for b in (1, -1)], ()),
    "loop": (Loop, TRIPS, ()),
    "nested_loops": (NestedLoops, TRIPS, ()),
    "early_exit": (EarlyExit, [*TRIPS, (ONES * -9, np.int32(4))], ()),
    "rejection": (Rejection, TRIPS, ()),
    "loop_over_batch": (LoopOverBatch, [(floats(n, 3),) for n in (4, 1)], (0,)),
    "counter": (Counter, [(floats(3) + shift,) for shift in (1, -1, 1)], ()),
    "counting_loop": (CountingLoop, [(floats(3), np.int32(n)) for n in (2, 0, 3)], ()),
    "statistics": (Statistics, [(floats(3, 2, 2, 2),) for _ in range(3)], ()),
    "sizes": (Sizes, [(floats(2, 2, 5, 8),), (floats(1, 2, 7, 3),)], (0, 2, 3)),
    "branch_on_size": (BranchOnSize, [(floats(n, 3),) for n in (4, 1)], (0,)),
    "recurrent": (Recurrent, [(floats(2, 3, 3),)], ()),
    "attention": (Attention, [(RANDOM.integers(0, 10, shape, np.int32),) for shape in ((2, 5), (1, 3))], (0, 1)),
    "division": (Division, [(ints(7, -7, 7, -7), ints(2, 2, -2, -2))], ()),
    "resampling": (Resampling, [(image(2, 14),)], ()),
    "resampling_any_size": (Resampling, [(image(*size),) for size in ((2, 14), (5, 26), (1, 2))], (2, 3)),
    "external": (lambda: nn.Dense(3, 5), [(floats(2, 3),)], ()),
    "encrypted": (nn.ReLU, [(floats(2, 3),)], ()),
    # Each loss depends on the updates of the runs before it.
    "training_convolutions": (training_convolutions, [(floats(3, 1, 8, 8), ints(2, 0, 1))] * 4, ()),
    "training_tokens": (training_tokens, [(ints([1, 4, 1], [0, 2, 3]), floats(2, 3, 4))] * 4, ()),
    "training_sgd": (training_sgd, [(floats(3, 4), ints(2, 0, 1))] * 4, ()),
    "training_decay": (training_decay, [(floats(3, 4), floats(3, 3))] * 4, ()),
}


def record(name):
    make, runs, dynamic_axes = MODELS[name]
    ms.set_seed(0)
    net = make()
    examples = [Tensor(x) for x in runs[0]]
    if dynamic_axes:
        shape = [None if axis in dynamic_axes else size for axis, size in enumerate(examples[0].shape)]
        examples[0] = Tensor(shape=shape, dtype=examples[0].dtype)
    # The size in KB from which MindSpore puts weights in other files.
    serialization.TOTAL_SAVE = 0 if name == "external" else 2**20
    options = {"enc_key": b"0123456789abcdef", "enc_mode": "AES-GCM"} if name == "encrypted" else {}
    ms.export(net, *examples, file_name=str(FILES / name), file_format="MINDIR", **options)
    if name in ("encrypted", "rejection"):
        return
    arrays = {}
    for run, inputs in enumerate(runs):
        outputs = net(*map(Tensor, inputs))
        arrays |= {f"{run}.input.{i}": x for i, x in enumerate(inputs)}
        for i, y in enumerate(outputs if isinstance(outputs, tuple) else (outputs,)):
            arrays[f"{run}.output.{i}"] = y.asnumpy().copy()
    np.savez_compressed(FILES / f"{name}.npz", **arrays)


if __name__ == "__main__":
    ms.set_context(mode=ms.GRAPH_MODE)
    for name in sys.argv[1:] or MODELS:
        record(name)
