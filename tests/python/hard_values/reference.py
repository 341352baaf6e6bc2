"""Runs a model node by node in float64, and rounds each result to its dtype. A trial also draws among the freedoms."""

import warnings

import numpy as np
from onnx import numpy_helper

from tests.python.hard_values.latitude import EXACT
from tests.python.hard_values.operands import nodes_of, opset_of
from tests.python.hard_values.operators import Operator
from tests.python.hard_values.trials import Trial


class Reference:
    def __init__(self, model):
        self.graph = model.graph
        self.operators = {tuple(node.output): Operator(node, opset_of(model)) for node in nodes_of(model.graph)}
        self.may_fuse = sum(operator.op not in EXACT for operator in self.operators.values()) > 1
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}

    def run(self, feed, rng=None):
        """Without a generator, the results are those of exact arithmetic within each node."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return self.run_graph(self.graph, self.constants | feed, Trial(rng, self.may_fuse))

    def run_graph(self, graph, scope, trial):
        for node in graph.node:
            operator = self.operators[tuple(node.output)]
            operands, a = [scope[name] if name else None for name in node.input], operator.attributes
            if node.op_type == "If":
                results = self.run_graph(a.then_branch if operands[0].item() else a.else_branch, dict(scope), trial)
            elif node.op_type == "Loop":
                results = self.loop(a.body, operands, scope, trial)
            elif node.op_type == "Scan":
                results = self.scan(a, operands, scope, trial)
            else:
                results = trial.run(operator, operands)
            scope.update((name, np.asarray(y)) for name, y in zip(node.output, results, strict=False) if name)
        return [scope[value.name] for value in graph.output]

    def call(self, body, arguments, scope, trial):
        return self.run_graph(body, scope | {v.name: x for v, x in zip(body.input, arguments, strict=True)}, trial)

    def loop(self, body, operands, scope, trial):
        """The samples' loops have a limit and a condition, and stack nothing."""
        limit, condition, *state = operands
        for trip in range(limit.item()):
            if condition.item():
                condition, *state = self.call(body, [np.array(trip), condition, *state], scope, trial)
        return state

    def scan(self, a, operands, scope, trial):
        """The samples' scans have one state, one input and one output."""

        def setting(name):
            return getattr(a, f"scan_{name}", [0])[0]

        state, items = operands[0], []
        for row in np.moveaxis(operands[1], setting("input_axes"), 0)[:: 1 - 2 * setting("input_directions")]:
            state, item = self.call(a.body, [state, row], scope, trial)
            items.append(item)
        return state, np.stack(items[:: 1 - 2 * setting("output_directions")], setting("output_axes"))
