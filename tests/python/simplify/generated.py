"""Simplifies generated graphs, and runs both forms in ONNX Runtime.

python -m tests.python.simplify.generated [GRAPHS [FIRST_SEED]]
"""

import random
import sys

import numpy as np
import onnx

import primir
from primir.onnx import simplify
from tests.python.differential.judge import REFUSALS, Verdict, observe
from tests.python.differential.workers import judge_seeds
from tests.python.ops.departures import departure_in
from tests.python.ops.oracles import runtime_session

RANDOM_OPS = ("Random", "Bernoulli", "Multinomial", "Dropout")
QUANTISED_PRODUCTS = ("MatMulInteger", "QuantizeMatMul", "QLinearMatMul", "QGemm")
"""ONNX Runtime leaves their results uninitialised if the inner size is 0."""


def differs(want, got):
    if want.dtype != got.dtype or want.shape != got.shape:
        return True
    if want.dtype.kind != "f":
        return not np.array_equal(want, got)
    tolerance = 1e-4 if want.dtype.itemsize > 2 else 1e-2
    return not np.allclose(want, got, rtol=tolerance, atol=tolerance, equal_nan=True)


def passes_checker(model):
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    return True


def with_some_outputs(model, arrays):
    """An output must stay, so a graph that gives every value leaves little to simplify."""
    rng = random.Random(model.SerializeToString())
    used = {name for node in model.graph.node for name in node.input}
    kept = [i for i, value in enumerate(model.graph.output) if rng.random() < (0.15 if value.name in used else 0.9)]
    kept = kept or [len(arrays) - 1]
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.output[:]
    for i in kept:
        dtype = onnx.helper.np_dtype_to_tensor_dtype(arrays[i].dtype)
        copy.graph.output.append(
            onnx.helper.make_tensor_value_info(model.graph.output[i].name, dtype, [None] * arrays[i].ndim)
        )
    return copy, kept


def as_function(model):
    """The same nodes as the body of a function, which the main graph calls."""
    graph, helper = model.graph, onnx.helper
    inputs, outputs = ([value.name for value in values] for values in (graph.input, graph.output))
    constants = [helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer if t.name not in inputs]
    function = helper.make_function("own", "F", inputs, outputs, [*constants, *graph.node], model.opset_import)
    defaults = [tensor for tensor in graph.initializer if tensor.name in inputs]
    call = helper.make_node("F", inputs, outputs, domain="own")
    return helper.make_model(
        helper.make_graph([call], "main", graph.input, graph.output, defaults),
        functions=[function, *model.functions],
        opset_imports=[*model.opset_import, helper.make_opsetid("own", 1)],
        ir_version=max(model.ir_version, 8),
    )


def is_valid(case, i, arrays):
    """ONNX Runtime also runs some inputs that the specification forbids."""
    if case.outcomes is not None:
        return case.outcomes[i] is None
    names = [value.name for value in case.model.graph.output]
    return not departure_in(case.model, case.feeds[i] | dict(zip(names, arrays, strict=True)))


def gives_other_results(session, feed, wanted):
    try:
        return any(map(differs, wanted, session.run(None, feed)))
    except REFUSALS:
        return True


def judge(case, runs):
    verdict = Verdict()
    runs = {i: arrays for i, arrays in enumerate(runs or []) if arrays}
    forbidden = {i: runs.pop(i) for i, arrays in list(runs.items()) if not is_valid(case, i, arrays)}
    if case.fault or not runs or len({tuple(array.ndim for array in arrays) for arrays in runs.values()}) > 1:
        return verdict
    model, kept = with_some_outputs(case.model, next(iter(runs.values())))
    in_function = len(case.model.graph.node) % 4 == 0
    model = as_function(model) if in_function else model
    try:
        before = runtime_session(model)
    except REFUSALS:
        return verdict
    try:
        result = simplify(model, compare=False)
    except primir.ModelError as error:
        if primir.check(model, raise_on_error=False).ok:
            verdict.faults.append(f"refused: {error}")
        return verdict
    old, new = (len((each.functions[0] if in_function else each.graph).node) for each in (model, result))
    verdict.counts.update({"simplified": 1, "as a function": in_function, "nodes before": old, "nodes after": new})
    if simplify(result, compare=False) != result:
        verdict.faults.append("a second run changes it")
    if passes_checker(model) and not passes_checker(result):
        verdict.faults.append("onnx.checker refuses it")
    text = onnx.printer.to_text(result)
    try:
        after = runtime_session(result)
        for i, arrays in runs.items():
            has_empty = any(array.size == 0 for array in (*arrays, *case.feeds[i].values()))
            if any(op in text for op in RANDOM_OPS + QUANTISED_PRODUCTS * has_empty):
                continue
            verdict.counts.update({"runs": 1, "runs with a size of 0": 0 in case.bindings[i].values()})
            for position, got in zip(kept, after.run(None, case.feeds[i]), strict=True):
                # A result that differs between two runs of the original is not defined.
                want = arrays[position]
                if differs(want, got) and not differs(want, before.run(None, case.feeds[i])[kept.index(position)]):
                    verdict.faults.append(f"{case.model.graph.output[position].name} differs for {case.bindings[i]}")
    except REFUSALS as error:
        verdict.faults.append(f"fails: {error}")
        return verdict
    for i, arrays in forbidden.items():
        if not any(op in text for op in RANDOM_OPS + QUANTISED_PRODUCTS):
            changed = gives_other_results(after, case.feeds[i], [arrays[position] for position in kept])
            verdict.counts.update({"forbidden runs": 1, "forbidden runs that changed": changed})
    return verdict


def judge_range(seeds):
    return judge_seeds(seeds, steps=(observe, judge))


if __name__ == "__main__":
    from tests.python.simplify import generated  # The workers cannot import `__main__`.

    graphs, first = map(int, [*sys.argv[1:], *["20000", "0"][len(sys.argv) - 1 :]])
    tally = generated.judge_range(range(first, first + graphs))
    for seed, faults in tally.faults.items():
        print(seed, faults[0])
    print(dict(tally.counts))
    sys.exit(bool(tally.faults))
