"""Learns to draw points on a ring, with an optimizer each for the generator and the discriminator."""

import numpy as np

import mindspore as ms
from mindspore import nn, ops

random = np.random.RandomState(3)
BATCH, LATENT = 32, 4


def initialize(net):
    for parameter in net.trainable_params():
        center = 1 if "gamma" in parameter.name else 0
        parameter.set_data(ms.Tensor(random.normal(center, 0.3, parameter.shape), ms.float32))


class Generator(nn.Cell):
    def __init__(self):
        super().__init__()
        self.model = nn.SequentialCell()
        self.model.append(nn.Dense(LATENT, 16, has_bias=False))
        self.model.append(nn.BatchNorm1d(16))
        self.model.append(nn.ReLU())
        self.model.append(nn.Dense(16, 2))
        self.model.append(nn.Tanh())

    def construct(self, code):
        return self.model(code)


class Discriminator(nn.Cell):
    def __init__(self):
        super().__init__()
        self.model = nn.SequentialCell([nn.Dense(2, 16), nn.LeakyReLU(0.2), nn.Dense(16, 1), nn.Sigmoid()])

    def construct(self, points):
        return self.model(points)


net_g, net_d = Generator(), Discriminator()
net_g.update_parameters_name("generator.")
net_d.update_parameters_name("discriminator.")
initialize(net_g)
initialize(net_d)
adversarial_loss = nn.BCELoss(reduction="mean")
optimizer_g = nn.Adam(net_g.trainable_params(), learning_rate=0.01, beta1=0.5)
optimizer_d = nn.Adam(net_d.trainable_params(), learning_rate=0.02, beta1=0.5)
optimizer_g.update_parameters_name("optim_g.")
optimizer_d.update_parameters_name("optim_d.")


def generator_forward(code):
    verdict = net_d(net_g(code))
    return adversarial_loss(verdict, ops.ones_like(verdict))


def discriminator_forward(points, code):
    real, fake = net_d(points), net_d(net_g(code))
    return adversarial_loss(real, ops.ones_like(real)) + adversarial_loss(fake, ops.zeros_like(fake))


grad_g = ms.value_and_grad(generator_forward, None, optimizer_g.parameters)
grad_d = ms.value_and_grad(discriminator_forward, None, optimizer_d.parameters)


def train_step(points, code):
    loss_d, grads_d = grad_d(points, code)
    optimizer_d(grads_d)
    loss_g, grads_g = grad_g(code)
    optimizer_g(grads_g)
    return loss_d, loss_g


net_g.set_train()
net_d.set_train()
for step in range(20):
    angles = random.uniform(0, 2 * np.pi, BATCH)
    ring = ms.Tensor(0.8 * np.stack([np.cos(angles), np.sin(angles)], 1), ms.float32)
    loss_d, loss_g = train_step(ring, ms.Tensor(random.randn(BATCH, LATENT), ms.float32))
    print(f"step {step} discriminator loss: {float(loss_d):.6f} generator loss: {float(loss_g):.6f}")
