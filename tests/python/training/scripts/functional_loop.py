"""Fits a function in a loop of its own, with weight decay, a schedule, and gradients added up over two batches."""

import numpy as np
from mindspore.dataset import NumpySlicesDataset
from mindspore.nn.learning_rate_schedule import LearningRateSchedule

import mindspore as ms
from mindspore import nn, ops

random = np.random.RandomState(2)


def initialize(net):
    for parameter in net.trainable_params():
        center = 1 if "gamma" in parameter.name else 0
        parameter.set_data(ms.Tensor(random.normal(center, 0.3, parameter.shape), ms.float32))


class WarmCosine(LearningRateSchedule):
    def __init__(self, peak, warmup_steps, decay_steps):
        super().__init__()
        self.warmup = nn.WarmUpLR(peak, warmup_steps)
        self.decay = nn.CosineDecayLR(peak / 10, peak, decay_steps)

    def construct(self, global_step):
        return ops.minimum(self.warmup(global_step + 1), self.decay(global_step))


@ms.jit_class
class Accumulator:
    def __init__(self, optimizer, every):
        self.optimizer = optimizer
        self.every = every
        self.sums = optimizer.parameters.clone(prefix="sum", init="zeros")
        self.zeros = optimizer.parameters.clone(prefix="zero", init="zeros")
        self.count = ms.Parameter(ms.Tensor(1, ms.int32), "count")
        self.map = ops.HyperMap()

    def __call__(self, grads):
        self.map(ops.partial(ops.assign_add), self.sums, grads)
        if self.count % self.every == 0:
            self.optimizer(self.sums)
            self.map(ops.partial(ops.assign), self.sums, self.zeros)
        ops.assign_add(self.count, ms.Tensor(1, ms.int32))
        return True


inputs = random.uniform(-2, 2, (80, 5)).astype(np.float32)
targets = np.sin(inputs[:, :1]) + inputs[:, 1:2] * inputs[:, 2:3]
dataset = NumpySlicesDataset({"x": inputs, "y": targets}, shuffle=False).batch(16)

model = nn.SequentialCell(nn.Dense(5, 16), nn.LayerNorm((16,)), nn.Tanh(), nn.Dense(16, 1))
initialize(model)
loss_fn = nn.MSELoss()
optimizer = nn.AdamWeightDecay(model.trainable_params(), learning_rate=WarmCosine(0.03, 3, 10), weight_decay=0.5)
accumulator = Accumulator(optimizer, 2)


def forward_fn(data, label):
    prediction = model(data)
    return loss_fn(prediction, label) / 2, prediction


grad_fn = ms.value_and_grad(forward_fn, None, optimizer.parameters, has_aux=True)


@ms.jit
def train_step(data, label):
    (loss, _), grads = grad_fn(data, label)
    accumulator(grads)
    return loss


model.set_train()
for epoch in range(4):
    for batch, (data, label) in enumerate(dataset.create_tuple_iterator(num_epochs=1)):
        loss = train_step(data, label)
        print(f"epoch {epoch} [{batch + 1}/{dataset.get_dataset_size()}] loss: {loss.asnumpy():.6f}")
