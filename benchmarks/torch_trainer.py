"""PyTorch's side of the training benchmarks: python -m benchmarks.torch_trainer MODEL PROBLEM.npz

It answers each line of its input. `step` makes a training step, and gives its seconds, its CPU seconds and its loss.
Any other line names a folder for `gradients.npz`, in which `sides.npz` has the signs of the ReLUs' inputs in primir.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch

from benchmarks import torch_models

OPTIMIZERS = {
    "resnet": lambda weights: torch.optim.SGD(weights, 0.01, momentum=0.9),
    "bert": lambda weights: torch.optim.AdamW(weights, 1e-5, eps=1e-6, weight_decay=0.01),
    "decoder": lambda weights: torch.optim.AdamW(weights, 1e-5, eps=1e-6, weight_decay=0.01),
}
NEARLY_ZERO = 1e-4


def relu_with_sides(sides: Iterator[np.ndarray]) -> Any:
    return lambda x: x * torch.where(x.abs() < NEARLY_ZERO, torch.from_numpy(next(sides)), x > 0)


def main(model: str, problem: str) -> None:
    weights = {name: torch.from_numpy(array) for name, array in np.load(problem).items()}
    *inputs, labels = (weights.pop(name) for name in sorted(weights) if name.startswith("arr_"))
    trained = {name: x.requires_grad_() for name, x in weights.items() if ".moving_" not in name}
    optimizer = OPTIMIZERS[model](trained.values())

    def backward() -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(getattr(torch_models, model)(weights, *inputs), labels.long())
        loss.backward()
        return loss

    for line in map(str.strip, sys.stdin):
        wall, cpu = time.perf_counter(), time.process_time()
        if line == "step":
            loss = backward()
            optimizer.step()
        else:
            with mock.patch("torch.nn.functional.relu", relu_with_sides(iter(np.load(f"{line}/sides.npz").values()))):
                loss = backward()
            np.savez(f"{line}/gradients.npz", **{name: x.grad.numpy() for name, x in trained.items()})
        print(time.perf_counter() - wall, time.process_time() - cpu, loss.item(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
