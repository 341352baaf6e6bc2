"""The functions with PyTorch's semantics give what PyTorch gave. `benchmarks/torch_functions.py` records that."""

import json
import lzma
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import primir
from primir import Tensor
from primir._base.dtype import pytype_to_dtype
from primir._torchlike import functional, functions
from primir._tracing import trees

RECORD = json.loads(lzma.decompress((Path(__file__).parents[2] / "data/torch_functions.json.xz").read_bytes()))

WINDOWS = "avg_pool1d avg_pool2d conv1d conv2d conv3d conv_transpose1d conv_transpose2d max_pool2d"
PARTLY_REFUSED = {
    **{f"nn.functional.{name}": "integers" for name in WINDOWS.split()},
    "arange": "integers between fractions",
    "gather": "an empty index of another dtype",
    "linspace": "integers",
    "nn.functional.adaptive_max_pool1d": "the indices",
    "nn.functional.batch_norm": "an empty vector",
    "norm": "the nuclear norm",
    "scatter_reduce": "the mean",
    "tensordot": "broadcasting",
    "unique_consecutive": "rows",
}
"""With the form that is not supported."""
NEEDING_NUMBERS = {"split", "tensor_split", "unbind"}
"""The rank or the number of their results depends on sizes or on data."""


def value_of(stored):
    if isinstance(stored, list):
        return [value_of(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if "shape" not in stored:
        return pytype_to_dtype(stored["dtype"])
    return Tensor(np.array(stored["elements"], stored["dtype"]).reshape(stored["shape"]))


def eagerly(function, args, kwargs):
    return [np.asarray(x) for x in trees.leaves(function(*args, **kwargs))]


def with_symbolic_sizes(function, args, kwargs):
    tensors, symbols = [x for x in trees.leaves((args, kwargs)) if isinstance(x, Tensor)], count()

    def model(*inputs):
        remaining = iter(inputs)
        given, named = trees.mapped(lambda x: next(remaining) if isinstance(x, Tensor) else x, (args, kwargs))
        return [Tensor(x) for x in trees.leaves(function(*given, **named))]

    specs = [f"{x.dtype.name}[{','.join(f'n{next(symbols)}' for _ in x.shape)}]" for x in tensors]
    executable = primir.compile(model, *specs, threads=1)
    return executable.run({value.name: x.asnumpy() for value, x in zip(executable.report.inputs, tensors, strict=True)})


def compare(name, run, cases):
    """Gives how many were refused."""
    function = getattr(functional if name.startswith("nn.") else functions, name.rpartition(".")[2])
    refused = 0
    for args, kwargs, expected in cases:
        try:
            results = run(function, value_of(args), {key: value_of(x) for key, x in kwargs.items()})
        except primir.Error:
            refused += 1
            continue
        for ours, theirs in zip(results, map(np.asarray, value_of(expected)), strict=True):
            tolerance = 2e-2 if theirs.dtype == np.float16 else 1e-3
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance)
    return refused


@pytest.mark.parametrize("name", RECORD)
def test_eager_results(name):
    assert (compare(name, eagerly, RECORD[name]) > 0) == (name in PARTLY_REFUSED)


@pytest.mark.parametrize("name", sorted(RECORD.keys() - PARTLY_REFUSED.keys()))
def test_compiled_results(name):
    assert (compare(name, with_symbolic_sizes, RECORD[name][::3]) > 0) == (name in NEEDING_NUMBERS)


@pytest.mark.parametrize(
    "call",
    [
        lambda: functions.matmul(functions.ones(2, 2, dtype=primir.float16), functions.ones(2, 2)),
        lambda: functions.arange(3, 1),
        lambda: functions.amax(functions.ones(0, 2), 0),
        lambda: functions.mean(functions.arange(3)),
        lambda: functions.sub(functions.tensor([True]), 1),
        lambda: functions.bmm(functions.ones(1, 2, 2), functions.ones(3, 2, 2)),
        lambda: functional.max_pool2d(functions.ones(1, 1, 4, 4), 3, padding=2),
        lambda: functional.batch_norm(functions.ones(1, 2), None, None, training=True),
    ],
)
def test_what_pytorch_rejects(call):
    with pytest.raises(primir.Error):
        call()
