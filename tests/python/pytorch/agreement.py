"""Compares a compiled model with what PyTorch gives."""

import numpy as np
import pytest

import primir

torch = pytest.importorskip("torch", reason="PyTorch is optional")


def types(report):
    return [value.type for value in report.outputs]


def conditions(report):
    return [needed.condition for needed in report.requires]


def assert_agrees(model, specs, *shapes):
    """For each list of shapes, the model that was compiled once gives what PyTorch gives."""
    executable = primir.compile(model, *specs)
    torch.manual_seed(0)
    for each in shapes:
        inputs = [torch.randn(shape) for shape in each]
        ours = executable.run({x.name: y.numpy().copy() for x, y in zip(executable.report.inputs, inputs, strict=True)})
        with torch.no_grad():
            theirs = torch.utils._pytree.tree_leaves(model(*inputs))
        for a, b in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(a, b.numpy(), 1e-4, 1e-5, strict=True)
    return executable.report


def assert_agrees_on_rows(model, counts=(1, 2, 3, 4, 5)):
    return assert_agrees(model, ["f32[n,4]"], *([(n, 4)] for n in counts))
