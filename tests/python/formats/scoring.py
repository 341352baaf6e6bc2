"""Judges stated types against those that were observed when a model ran."""

from benchmarks.corpus import evaluate
from tests.python.formats.models import dims_of, stated_types


class Run:
    """One run of a model. A symbol that primir invents must stand for one size throughout it."""

    def __init__(self, binding, evaluate=evaluate):
        self.binding = binding
        self.evaluate = evaluate
        self.invented = dict(binding)

    def value_of(self, dim, binding):
        try:
            return None if dim is None else self.evaluate(dim, binding)
        except KeyError:
            return None

    def judge_dim(self, dim, size):
        if isinstance(dim, str) and dim.isidentifier():
            self.invented.setdefault(dim, size)
        if self.value_of(dim, self.invented) not in (None, size):
            return "wrong"
        return "lost" if self.value_of(dim, self.binding) is None else "exact"

    def judge(self, stated, dtype, shape, data_dependent_axes=()):
        """From best to worst: "exact", "lost" (a size is unknown), "unranked", "untyped" or "wrong"."""
        if stated is None:
            return "untyped"
        stated_dtype, dims = stated
        if stated_dtype != dtype or (dims is not None and len(dims) != len(shape)):
            return "wrong"
        if dims is None:
            return "unranked"
        verdicts = [self.judge_dim(dim, size) for dim, size in zip(dims, shape, strict=True)]
        if "wrong" in verdicts:
            return "wrong"
        lost = {axis for axis, verdict in enumerate(verdicts) if verdict == "lost"}
        return "lost" if lost.difference(data_dependent_axes) else "exact"


def inexact_values(types, truth, evaluate=evaluate):
    """The names of the values that are not exact in some run, by verdict."""
    found = {}
    for i, binding in enumerate(truth.bindings):
        run = Run(binding, evaluate)
        for name, (dtype, shapes) in truth.values.items():
            if (verdict := run.judge(types.get(name), dtype, shapes[i])) != "exact":
                found.setdefault(verdict, []).append(name)
    return found


def case_verdicts(graph, case, evaluate=evaluate):
    """Those on the outputs of an annotated graph, in each run of a pitfall case."""
    types = stated_types(graph)
    for observed in case["runs"]:
        binding = dict(observed["bind"])
        for value in graph.input:
            if shape := observed.get("inputs", {}).get(value.name):
                binding |= {dim: size for dim, size in zip(dims_of(value), shape, strict=True) if isinstance(dim, str)}
        run = Run(binding, evaluate)
        for name, seen in observed["outputs"].items():
            verdict = run.judge(
                types.get(name), seen["dtype"], seen["shape"], case.get("data_dependent", {}).get(name, ())
            )
            rank_varies = len({len(other["outputs"][name]["shape"]) for other in case["runs"]}) > 1
            yield "exact" if verdict == "unranked" and rank_varies else verdict
