"""The time of an eager training step of ResNet-18 beside MindSpore's own, on 2 threads each. The two take turns.

Both run this file's `serve`, on a batch of 16 images of 64 by 64, with momentum.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import time
from typing import Any

import numpy as np

WARM_UP, ROUNDS = 2, 5
MAX_RATIO = 1
PAUSE = 0.2
"""Seconds for the other side's threads to stop spinning."""


def serve(framework: str) -> None:
    """Takes a step for each line of input, and prints its seconds, its CPU seconds and its loss."""
    ms: Any = importlib.import_module(framework)
    sys.modules["primir"] = ms  # The example is written for either.
    net = importlib.import_module("examples.resnet").ResNet(18).set_train()
    random = np.random.default_rng(0)
    for weight in net.trainable_params():
        weight.set_data(ms.Tensor(random.normal(weight.ndim == 1, 0.05, weight.shape).astype(np.float32)))
    images = ms.Tensor(random.standard_normal((16, 3, 64, 64), np.float32))
    labels = ms.Tensor(random.integers(0, 1000, 16, np.int32))
    optimizer = ms.nn.Momentum(net.trainable_params(), 0.01, 0.9)
    step = ms.value_and_grad(lambda: ms.ops.cross_entropy(net(images), labels), None, optimizer.parameters)
    for _ in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        loss, gradients = step()
        optimizer(gradients)
        optimizer.parameters[0].asnumpy()  # MindSpore's ops run in the background until their result is read.
        print("step", time.perf_counter() - wall, time.process_time() - cpu, float(loss), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mindspore", default="build/oracles/bin/python", help="a Python with MindSpore")
    pythons = {"primir": sys.executable, "mindspore": parser.parse_args().mindspore}
    code = "from benchmarks.eager_speed import serve; serve({!r})"
    workers = [
        subprocess.Popen([python, "-c", code.format(name)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for name, python in pythons.items()
    ]
    steps: list[list[list[float]]] = [[], []]
    for _ in range(WARM_UP + ROUNDS):
        for worker, taken in zip(workers, steps, strict=True):
            print(file=worker.stdin, flush=True)
            answer = next((line for line in worker.stdout or () if line.startswith("step ")), None)
            taken.append([*map(float, (answer or sys.exit("a worker has failed")).split()[1:])])
            time.sleep(PAUSE)
    for worker in workers:
        worker.communicate()
    if not abs(steps[0][0][2] - steps[1][0][2]) <= 1e-3 * steps[1][0][2]:
        sys.exit(f"the first loss is {steps[0][0][2]}, but MindSpore's is {steps[1][0][2]}")
    ours, theirs = ([statistics.median(column) for column in zip(*taken[WARM_UP:], strict=True)] for taken in steps)
    ratio = ours[0] / theirs[0]
    print(f"primir {ours[0] * 1000:.0f} ms, MindSpore {theirs[0] * 1000:.0f} ms")
    print(f"ratio {ratio:.2f}, in CPU time {ours[1] / theirs[1]:.2f}")
    if ratio > MAX_RATIO:
        sys.exit(f"a step must take at most {MAX_RATIO} times as long as MindSpore's")


if __name__ == "__main__":
    main()
