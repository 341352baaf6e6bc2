"""Judges stated types against those that were observed when a model ran."""

from benchmarks.corpus import evaluate


class Run:
    """One run of a model. A symbol that primir invents must stand for one size throughout it."""

    def __init__(self, binding):
        self.binding = binding
        self.invented = dict(binding)

    def judge_dim(self, dim, size):
        if isinstance(dim, str) and dim.isidentifier():
            self.invented.setdefault(dim, size)
        if value_of(dim, self.invented) not in (None, size):
            return "wrong"
        return "lost" if value_of(dim, self.binding) is None else "exact"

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


def value_of(dim, binding):
    try:
        return None if dim is None else evaluate(dim, binding)
    except KeyError:
        return None


def inexact_values(types, truth):
    """The names of the values that are not exact in some run, by verdict."""
    found = {}
    for i, binding in enumerate(truth.bindings):
        run = Run(binding)
        for name, (dtype, shapes) in truth.values.items():
            if (verdict := run.judge(types.get(name), dtype, shapes[i])) != "exact":
                found.setdefault(verdict, []).append(name)
    return found
