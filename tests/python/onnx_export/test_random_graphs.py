"""Random graphs go from ONNX to ONNX. PRIMIR_GRAPHS sets how many there are."""

import numpy as np
import pytest

import primir
from tests.python.onnx_export.exporting import checked_export, conditions
from tests.python.ops.chains import INPUTS, Chain, runs
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same
from tests.python.runtime.graphs import Graph
from tests.python.runtime.test_graphs import BATCH, GRAPHS

OPSETS = (19, 21, 24)


@pytest.mark.parametrize("seed", range(GRAPHS // 2))
def test_layers_and_branches(seed, tmp_path):
    graph = Graph(seed)
    written = checked_export(graph.model, tmp_path / "model.onnx", opset=OPSETS[seed % len(OPSETS)])
    assert conditions(primir.check(written)) == conditions(primir.check(graph.model))
    session = runtime_session(written)
    for i, feed in enumerate(graph.feeds):
        for ours, output in zip(session.run(None, feed), graph.outputs, strict=True):
            expected = output.arrays[i]
            assert ours.shape == expected.shape, output.name
            np.testing.assert_allclose(ours, expected, atol=5e-4 * np.abs(expected).max(initial=1), err_msg=output.name)


@pytest.mark.parametrize("first", range(0, GRAPHS, BATCH))
def test_shape_arithmetic(first, tmp_path):
    compared = 0
    for seed in range(first, first + BATCH):
        chain = Chain(seed)
        names = [name for name in chain.results if name]
        model = make_model(INPUTS, chain.body, outputs=names)
        if not primir.check(model, raise_on_error=False).ok:
            continue
        print(seed, chain.body)
        session = runtime_session(checked_export(model, tmp_path / "model.onnx", opset=OPSETS[seed % len(OPSETS)]))
        for _, values in runs(model, seed):
            assert_same(session.run(None, {name: values[name] for name in "xvt"}), [values[name] for name in names])
            compared += 1
    assert compared > BATCH
