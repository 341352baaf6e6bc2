"""Shape arithmetic against ONNX Runtime, on random models. PRIMIR_CHAINS sets how many there are."""

import os
import random

import numpy as np
import pytest
from onnx import helper

import primir
from tests.python.ops.chains import INPUTS, MAX_SIZE, Chain
from tests.python.ops.departures import departs
from tests.python.ops.formulas import admits, agrees, sizes_of
from tests.python.ops.models import make_model
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

BATCH = 100
CHAINS = int(os.environ.get("PRIMIR_CHAINS", 800))
BINDINGS = 12


def runs(model, seed):
    """The bindings under which the model runs, each with the value of every node."""
    rng = random.Random(seed)
    try:
        session = runtime_session(model)
    except RUNTIME_ERRORS:
        return
    for _ in range(BINDINGS):
        a, b, c = rng.choices([0, 1, 1, 2, *range(MAX_SIZE + 1)], k=3)
        feed = {name: np.ones(shape, np.float32) for name, shape in {"x": (a, b), "v": c, "t": (a, c, 2)}.items()}
        feed["v"][: rng.randrange(c + 1)] = 0
        try:
            values = feed | dict(zip((out.name for out in model.graph.output), session.run(None, feed), strict=True))
        except RUNTIME_ERRORS:
            continue
        if not departs(model, values):
            yield {"a": a, "b": b, "c": c}, values


def is_deliberate(error, model, values):
    """Two faults are errors although a run can escape them.

    The counts of a Reshape agree only because a shared axis is empty, or the fault is in a branch that was not taken.
    """
    if error.where in values:
        return error.message.startswith("Reshape") and "but the shape" in error.message and not values[error.where].size
    for node in model.graph.node:
        if node.op_type == "If":
            avoided = helper.get_node_attr_value(node, "else_branch" if values[node.input[0]] else "then_branch")
            if any(error.where in inner.output for inner in avoided.node):
                return True
    return False


def with_fresh_symbols(report, binding, values):
    """Adds the sizes that the run gave to primir's own symbols, so that formulas over those are checked too."""
    sizes = (zip(value.shape or (), values[value.name].shape, strict=False) for value in report.outputs)
    return {size: real for pairs in sizes for size, real in pairs if str(size).isidentifier()} | binding


def compare(seed):
    """Whether each result was exact, for each run of one chain."""
    chain = Chain(seed)
    model = make_model(INPUTS, chain.body, outputs=[name for name in chain.results if name])
    symbolic = primir.check(model, raise_on_error=False)
    exact = []
    for count, (binding, values) in enumerate(runs(model, seed)):
        reports = [symbolic, primir.check(model, dims=binding, raise_on_error=False)] if count < 2 else [symbolic]
        for report in reports:
            context = f"seed {seed} with {binding}"
            if not report.ok:
                assert is_deliberate(report.errors[0], model, values), f"{context}: {report.errors[0]}\n{chain.body}"
                continue
            assert admits(report, binding), f"{context}: {report.requires}\n{chain.body}"
            sizes = with_fresh_symbols(report, binding, values)
            for value in report.outputs:
                real = values[value.name]
                assert agrees(value, real, sizes), f"{context}: {value} is {real.shape}\n{chain.body}"
        last = symbolic.outputs[-1]
        exact.append(symbolic.ok and sizes_of(last, binding) == values[last.name].shape)
    return exact


@pytest.mark.parametrize("first", range(0, CHAINS, BATCH))
def test_nothing_inferred_contradicts_a_run(first):
    exact = [each for seed in range(first, first + BATCH) for each in compare(seed)]
    # Neither chains that never run nor sizes that are left unknown should pass for agreement.
    assert len(exact) > BATCH * BINDINGS / 5
    assert sum(exact) > len(exact) * 0.7
