"""Tells where a bright square lies, with Model.train."""

import tempfile

import numpy as np
from mindspore.dataset import GeneratorDataset, transforms, vision
from mindspore.train import CheckpointConfig, LossMonitor, Model, ModelCheckpoint, TimeMonitor

import mindspore as ms
from mindspore import nn

random = np.random.RandomState(1)


def initialize(net):
    for parameter in net.trainable_params():
        center = 1 if "gamma" in parameter.name else 0
        parameter.set_data(ms.Tensor(random.normal(center, 0.3, parameter.shape), ms.float32))


class Squares:
    def __init__(self, count):
        self.labels = random.randint(0, 4, count)
        self.images = random.randint(0, 150, (count, 8, 8, 1)).astype(np.uint8)
        for image, label in zip(self.images, self.labels, strict=True):
            top, left = label // 2 * 4, label % 2 * 4
            image[top : top + 4, left : left + 4] += 60

    def __getitem__(self, index):
        return self.images[index], self.labels[index]

    def __len__(self):
        return len(self.labels)


def pipeline(count):
    dataset = GeneratorDataset(Squares(count), ["image", "label"], shuffle=False)
    steps = [vision.Rescale(1 / 255, 0), vision.Normalize(mean=(0.35,), std=(0.2,)), vision.HWC2CHW()]
    return dataset.map(steps, "image").map(transforms.TypeCast(ms.int32), "label").batch(16)


class Network(nn.Cell):
    def __init__(self):
        super().__init__()
        self.features = nn.SequentialCell(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2, 2))
        self.flatten = nn.Flatten()
        self.head = nn.Dense(4 * 4 * 4, 4)

    def construct(self, x):
        return self.head(self.flatten(self.features(x)))


network = Network()
initialize(network)
optimizer = nn.Momentum(network.trainable_params(), learning_rate=0.02, momentum=0.9, weight_decay=0.05)
loss_fn = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
model = Model(network, loss_fn=loss_fn, optimizer=optimizer, metrics={"accuracy"})

train_dataset = pipeline(72)
with tempfile.TemporaryDirectory() as folder:
    config = CheckpointConfig(save_checkpoint_steps=train_dataset.get_dataset_size())
    checkpoints = ModelCheckpoint(prefix="squares", directory=folder, config=config)
    model.train(4, train_dataset, callbacks=[checkpoints, LossMonitor(), TimeMonitor()])
print(model.eval(pipeline(32)))
