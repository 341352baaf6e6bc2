"""Stores one oracle's results for the cases that it judges. Run it where that is installed:

python -m tests.python.training.edges.record mindspore|torch
"""

import sys

from tests.python.training.edges import save
from tests.python.training.edges.cases import CASES


def in_mindspore(case):
    import mindspore.numpy

    return case.results(mindspore)


def in_torch(case):
    import torch

    inputs = [torch.tensor(x, requires_grad=True) for x in case.inputs]
    total, value = case.function({"torch": torch, "F": torch.nn.functional, "Tensor": torch.tensor}, case.torch)(
        *inputs
    )
    return [x.detach().numpy() for x in (value, *torch.autograd.grad(total, inputs, materialize_grads=True))]


def main(oracle):
    records, failures = {}, 0
    for case in (case for case in CASES if case.oracle == oracle):
        try:
            arrays = (in_torch if oracle == "torch" else in_mindspore)(case)
            records[case.id] = [[x.shape, [float(f"{value:.7g}") for value in x.ravel()]] for x in arrays]
        except Exception as error:
            failures += 1
            print(f"{oracle} fails on {case.code}: {' '.join(str(error).split())[:150]}")
    save(oracle, records)
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) > 0)
