"""Stores what the tests of `mint` expect. Run it once with each oracle, where that is installed:

python -m tests.python.mint.record torch        # the values
python -m tests.python.mint.record mindspore    # the dtypes, the shapes and the parameters
"""

import contextlib
import importlib
import json
import lzma
import sys

import numpy as np

from tests.python.mint.cases import CASES, TYPES, VALUES, build, weights


def leaves(result):
    return [x for item in result for x in leaves(item)] if isinstance(result, tuple | list) else [result]


def values_of(case, torch):
    runs = []
    for sizes in case.bindings:
        function, net = build(case, torch, torch, case.oracle)
        for path, tensor in net.eval().named_parameters() if case.net else ():
            tensor.data.copy_(torch.from_numpy(weights(path, tensor.shape)))
        for path, tensor in net.named_buffers() if case.net and "BatchNorm" in case.net else ():
            tensor.copy_(torch.from_numpy(weights(path, tensor.shape)))
        arrays = [x.detach().numpy() for x in leaves(function(*map(torch.from_numpy, case.arrays(sizes).values())))]
        runs.append([[x.dtype.name, x.shape, [float(f"{v:.7g}") for v in x.ravel().tolist()]] for x in arrays])
    return runs


def types_of(case, ms):
    """MindSpore infers a result's type before it looks for a kernel, and most have none on the CPU.

    Whether the call returns before that failure arrives is chance, so two recordings may cover different cases.
    """
    found = {}
    with contextlib.suppress(Exception):
        function, net = build(case, ms, ms.mint)
        if case.net:
            found["parameters"] = [[path, p.shape, p.requires_grad] for path, p in net.parameters_and_names()]
        results = leaves(function(*map(ms.Tensor, case.arrays(case.bindings[0]).values())))
        found["results"] = [[np.dtype(ms.dtype_to_nptype(x.dtype)).name, x.shape] for x in results]
    with contextlib.suppress(Exception):
        ms.runtime.synchronize()  # It raises what the kernels have left.
    return found


def main(oracle):
    path, describe = {"torch": (VALUES, values_of), "mindspore": (TYPES, types_of)}[oracle]
    framework = importlib.import_module(oracle)
    path.write_bytes(lzma.compress(json.dumps({case.id: describe(case, framework) for case in CASES}).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
