"""Compares the gradients of all parameters of the ResNet, BERT and decoder examples with PyTorch's.

If rounding puts one input of a ReLU on the other side of zero, ResNet's gradients move by a hundredth, also between
PyTorch's own float32 and float64. So PyTorch takes primir's side for the inputs that are zero but for rounding.
"""

import sys
import tempfile
from unittest import mock

import numpy as np

import primir
from benchmarks.training_problems import Problem, bert, decoder, in_torch, resnet, torch_python

TOLERANCE = 1e-3
NOISE = 1e-5
"""Of the model's largest gradient. One that is zero in theory, as for the bias of attention's keys, is all rounding."""


def errors(problem: Problem, python: str) -> dict[str, float]:
    """For each parameter, the largest difference over the largest magnitude of PyTorch's gradient."""
    weights = {name: x for name, x in problem.net.parameters_and_names() if x.requires_grad}
    with in_torch(problem, python) as ask, tempfile.TemporaryDirectory() as folder:
        with mock.patch.object(primir.ops, "relu", wraps=primir.ops.relu) as relu:
            gradients = primir.grad(problem, None, list(weights.values()))(*problem.batch)
        np.savez(f"{folder}/sides.npz", *(call.args[0].asnumpy() > 0 for call in relu.call_args_list))
        ask(folder)
        expected = dict(np.load(f"{folder}/gradients.npz"))
    assert weights.keys() == expected.keys()
    floor = NOISE * max(np.abs(x).max() for x in expected.values())
    return {
        name: float(np.abs(gradient.asnumpy() - expected[name]).max() / max(np.abs(expected[name]).max(), floor))
        for name, gradient in zip(weights, gradients, strict=True)
    }


def agrees(problem: Problem, python: str) -> bool:
    found = errors(problem, python)
    worst = max(found, key=found.__getitem__)
    print(f"{problem.name:8}{len(found):4} parameters, largest error {found[worst]:.1e} in {worst}", flush=True)
    return all(error <= TOLERANCE for error in found.values())


def main() -> None:
    python = torch_python(__doc__)
    results = [agrees(problem, python) for problem in (resnet(), bert(), decoder())]
    if not all(results):
        sys.exit(f"the gradients must be within {TOLERANCE} of their largest magnitude")


if __name__ == "__main__":
    main()
