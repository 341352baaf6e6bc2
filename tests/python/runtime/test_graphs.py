"""Whole random graphs against ONNX Runtime. PRIMIR_GRAPHS sets how many there are."""

import os
import random

import numpy as np
import onnx
import pytest

import primir
from tests.python.ops.chains import INPUTS, Chain, runs
from tests.python.ops.models import make_model
from tests.python.runtime.compare import assert_same
from tests.python.runtime.graphs import Graph

GRAPHS = int(os.environ.get("PRIMIR_GRAPHS", 100))
BATCH = 50


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_one_executable_serves_all_bindings_and_changes_nothing_else(seed):
    graph = Graph(seed)
    print(onnx.printer.to_text(graph.model)[-4000:], graph.bindings)
    executable = primir.compile(graph.model, threads=1 + seed % 3, debug=seed % 7 == 0)
    order = random.Random(seed).sample([*range(len(graph.feeds))] * 2, 2 * len(graph.feeds))
    feeds = [{name: array.copy() for name, array in graph.feeds[i].items()} for i in order]
    # Nothing is compared until all have run, so that a later run's writes to earlier results show.
    results = [executable.run(feed) for feed in feeds]
    for i, feed, arrays in zip(order, feeds, results, strict=True):
        assert all(np.array_equal(feed[name], array) for name, array in graph.feeds[i].items())
        for position, (ours, output) in enumerate(zip(arrays, graph.outputs, strict=True)):
            expected = output.arrays[i]
            assert ours.shape == expected.shape, output.name
            np.testing.assert_allclose(ours, expected, atol=5e-4 * np.abs(expected).max(initial=1), err_msg=output.name)
            assert not any(np.may_share_memory(ours, other) for other in (*feed.values(), *arrays[:position]))


@pytest.mark.parametrize("debug", [False, True], ids=["folded", "debug"])
@pytest.mark.parametrize("first", range(0, GRAPHS, BATCH))
def test_shape_arithmetic(first, debug):
    compared = 0
    for seed in range(first, first + BATCH):
        chain = Chain(seed)
        names = [name for name in chain.results if name]
        model = make_model(INPUTS, chain.body, outputs=names)
        # Whether it is right to refuse a chain is for the tests of inference to say.
        if not primir.check(model, raise_on_error=False).ok:
            continue
        executable = primir.compile(model, debug=debug)
        for binding, values in runs(model, seed):
            try:
                assert_same(executable.run({name: values[name] for name in "xvt"}), [values[name] for name in names])
            except (AssertionError, primir.Error) as error:
                error.add_note(f"seed {seed} with {binding}\n{chain.body}")
                raise
            compared += 1
    assert compared > BATCH
