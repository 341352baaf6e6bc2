"""Trains a small convolutional network on scikit-learn's digits, exports it, and runs the export.

python examples/digits.py [digits.mindir]
"""

import argparse
import math

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import tqdm

import primir
from primir import Tensor, nn

EPOCHS, BATCH = 12, 32


def network() -> nn.Cell:
    layers: list[nn.Cell] = []
    for channels, width in ((1, 16), (16, 32)):
        layers += [nn.Conv2d(channels, width, 3), nn.BatchNorm2d(width), nn.ReLU()]
    return nn.SequentialCell([*layers, nn.MaxPool2d(2, 2), nn.Flatten(), nn.Dropout(p=0.2), nn.Dense(32 * 4 * 4, 10)])


def train(net: nn.Cell, images: np.ndarray, labels: np.ndarray) -> None:
    batches = math.ceil(len(images) / BATCH)
    optimizer = nn.Adam(net.trainable_params(), np.linspace(5e-3, 0, EPOCHS * batches).tolist())
    step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), optimizer).set_train()
    step.set_inputs("f32[batch,1,8,8]", "i32[batch]")  # One graph serves every size of batch.
    random = np.random.default_rng(0)
    schedule = [rows for _ in range(EPOCHS) for rows in np.array_split(random.permutation(len(images)), batches)]
    with tqdm(schedule, desc="training", unit="step") as progress:
        for rows in progress:
            loss = step(Tensor(images[rows]), Tensor(labels[rows]))
            progress.set_postfix(loss=f"{loss:.4f}", refresh=False)
    net.set_train(False)


def accuracy(net: nn.Cell, images: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(net(Tensor(images)).asnumpy().argmax(1) == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="digits.mindir", help="the .mindir or .onnx file to write")
    file = parser.parse_args().file

    digits = load_digits()
    images, labels = (digits.images[:, None] / 16).astype(np.float32), digits.target.astype(np.int32)
    images, test_images, labels, test_labels = train_test_split(images, labels, test_size=0.25, random_state=0)
    primir.set_seed(0)
    net = network()
    train(net, images, labels)
    print(f"trained:  {accuracy(net, test_images, test_labels):.1%} of {len(test_labels)} held-out digits")

    primir.export(net, "f32[batch,1,8,8]", file_name=file)
    print(f"exported: {accuracy(nn.GraphCell(primir.load(file)), test_images, test_labels):.1%} from {file}")


if __name__ == "__main__":
    main()
