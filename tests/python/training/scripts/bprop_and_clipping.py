"""Trains through a rounding whose gradient is written by hand, with a scaled loss and clipped gradients."""

import numpy as np

import mindspore as ms
from mindspore import amp, nn, ops

random = np.random.RandomState(5)


def initialize(net):
    for parameter in net.trainable_params():
        center = 1 if "gamma" in parameter.name else 0
        parameter.set_data(ms.Tensor(random.normal(center, 0.3, parameter.shape), ms.float32))


class Quantize(nn.Cell):
    """Rounds to quarters from -1 to 1. The gradient passes straight through, within that range."""

    def construct(self, x):
        return ops.round(ops.clip_by_value(x, -1.0, 1.0) * 4) / 4

    def bprop(self, x, out, dout):
        return (dout * (ops.abs(x) <= 1).astype(dout.dtype),)


class Network(nn.Cell):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Dense(4, 12)
        self.quantize = Quantize()
        self.output = nn.Dense(12, 2)

    def construct(self, x):
        return self.output(self.quantize(self.hidden(x)))


net = Network()
initialize(net)
loss_fn = nn.MSELoss()
weights = [x for x in net.trainable_params() if "bias" not in x.name]
biases = [x for x in net.trainable_params() if "bias" in x.name]
groups = [{"params": weights, "weight_decay": 0.01}, {"params": biases}, {"order_params": net.trainable_params()}]
optimizer = nn.SGD(groups, learning_rate=nn.piecewise_constant_lr([12, 20], [0.2, 0.05]), momentum=0.8)
scaler = amp.DynamicLossScaler(scale_value=2**8, scale_factor=2, scale_window=5)


def forward_fn(x, y):
    return scaler.scale(loss_fn(net(x), y))


grad_fn = ms.value_and_grad(forward_fn, None, optimizer.parameters)


def train_step(x, y):
    loss, grads = grad_fn(x, y)
    loss, grads = scaler.unscale(loss), scaler.unscale(grads)
    is_finite = amp.all_finite(grads)
    if is_finite:
        optimizer(ops.clip_by_global_norm(grads, clip_norm=0.8))
    scaler.adjust(is_finite)
    return loss


mixing = random.randn(4, 2)
for step in range(20):
    x = random.randn(16, 4)
    loss = train_step(ms.Tensor(x, ms.float32), ms.Tensor(x @ mixing, ms.float32))
    print(f"step {step} loss: {loss.item():.6f}")
