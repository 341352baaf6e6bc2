"""The example models with a loss and a batch, and PyTorch at work on the same."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import primir
from examples.bert import Bert
from examples.decoder import Decoder
from examples.resnet import ResNet
from primir import Tensor, nn, ops


class Problem(nn.Cell):
    """The cross entropy of the logits that `pick` takes from a model's result. `batch` ends with the labels."""

    def __init__(self, name: str, net: nn.Cell, pick: Callable[[Any], Tensor], *batch: np.ndarray) -> None:
        super().__init__(auto_prefix=False)
        self.name, self.net, self.pick = name, net, pick
        self.batch = tuple(map(Tensor, batch))
        self.set_train()

    def construct(self, *batch: Tensor) -> Tensor:
        return ops.cross_entropy(self.pick(self.net(*batch[:-1])), batch[-1])


def _random() -> np.random.Generator:
    primir.set_seed(0)
    return np.random.default_rng(0)


def resnet() -> Problem:
    random = _random()
    images, labels = random.standard_normal((16, 3, 64, 64), np.float32), random.integers(0, 1000, 16, np.int32)
    return Problem("resnet", ResNet(18), lambda logits: logits, images, labels)


def bert() -> Problem:
    random = _random()
    ids, mask = random.integers(0, 30522, (8, 128), np.int32), np.arange(128) < random.integers(64, 129, (8, 1))
    return Problem("bert", Bert(layers=4), lambda result: result[1], ids, mask, random.integers(0, 768, 8, np.int32))


def decoder() -> Problem:
    random = _random()
    ids, labels = random.integers(0, 256, (4, 24), np.int32), random.integers(0, 256, 4 * 24, np.int32)
    cache = random.standard_normal((2, 2, 4, 2, 5, 16), np.float32)
    return Problem("decoder", Decoder(), lambda result: result[0].reshape(-1, 256), ids, cache, labels)


class Step(NamedTuple):
    seconds: float
    cpu_seconds: float
    loss: float


def torch_python(description: str | None) -> str:
    """From the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--torch", default="build/oracles/bin/python", help="a Python with torch")
    return str(parser.parse_args().torch)


@contextmanager
def in_torch(problem: Problem, python: str) -> Iterator[Callable[[str], Step]]:
    """A function that sends a line to `benchmarks.torch_trainer`, which starts from the problem's present weights."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "problem.npz")
        weights: dict[str, Any] = {name: x.asnumpy() for name, x in problem.net.parameters_and_names()}
        np.savez(file, *(x.asnumpy() for x in problem.batch), **weights)
        command = [python, "-m", "benchmarks.torch_trainer", problem.name, str(file)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def ask(line: str) -> Step:
                assert process.stdout is not None
                print(line, file=process.stdin, flush=True)
                if not (answer := process.stdout.readline()):
                    raise SystemExit("PyTorch has failed")
                return Step(*map(float, answer.split()))

            yield ask
