"""Turns a seed into a model with bindings: a valid graph, one with a planted fault, or a chain of shape arithmetic."""

import random
from dataclasses import dataclass, field

import onnx

from tests.python.differential import recipes
from tests.python.differential.builder import FAULTS, Builder
from tests.python.differential.recipes.folding import look_up_blindly
from tests.python.differential.sizes import BINDINGS, counts
from tests.python.differential.writer import MAX_ELEMENTS
from tests.python.ops.chains import INPUTS, Chain, random_feed
from tests.python.ops.models import make_model
from tests.python.ops.operators import FIRST_OPSET

LAST_RUNTIME_OPSET = 28
OPSETS = (*range(FIRST_OPSET, LAST_RUNTIME_OPSET + 1), 13, 17, 18, 20, 21, 23, 24, 27)


@dataclass
class Case:
    model: onnx.ModelProto
    """Every tensor that a node of the main graph gives is an output."""
    bindings: list[dict[str, int]]
    feeds: list[dict | None]
    """None for a binding that is known to crash ONNX Runtime."""
    outcomes: list | None = None
    """For each binding its `Violation` or `Departure`, if any. A chain does not know."""
    spared: set[int] = field(default_factory=set)
    """The bindings that break a condition only in a sub-graph that they do not run."""
    fault: tuple[str, str] | None = None
    """The first result of the faulty node, and the kind of its fault."""
    ops: list[str] = field(default_factory=list)


def chain_case(seed):
    chain, rng = Chain(seed), random.Random(seed)
    model = make_model(INPUTS, chain.body, outputs=[name for name in chain.results if name])
    bindings, feeds = zip(*(random_feed(rng) for _ in range(BINDINGS)), strict=True)
    return Case(model, list(bindings), list(feeds))


def bindings_of(inputs):
    """The sizes of the symbols that occur. A size without a name gets the one that docs/checking.md states."""
    bindings = [{} for _ in range(BINDINGS)]
    for name, kind, feeds in inputs:
        for axis, size in enumerate(kind.partition("[")[2][:-1].split(",")):
            if size and not size.isdigit():
                for binding, feed in zip(bindings, feeds, strict=True):
                    binding[f"{name}_dim{axis}" if size == "?" else size] = feed.shape[axis]
    return bindings


def graph_case(rng, faulty):
    # Nothing before a planted fault may hide a size, or no checker could find it.
    g = Builder(rng, rng.choice(OPSETS), recipes.STRAIGHT if faulty else recipes.ALL)
    g.hides_sizes = not faulty and g.chance(0.35)
    sizes = [g.pick(*g.symbols), *(g.dim() for _ in range(g.between(0, 3)))]
    g.pool.append(g.input(sizes if max(counts(sizes)) <= MAX_ELEMENTS else sizes[:2]))
    g.grow(g.between(1, 3) if faulty else g.between(2, 6))
    if faulty:
        g.wanted_fault = g.pick(*FAULTS)
        g.grow(4)
        g.wanted_fault = None
        g.grow(1)
    elif g.opset >= 12 and g.chance(0.2):
        g.recipes = [look_up_blindly]
        g.grow(1)
    return Case(
        model=onnx.parser.parse_model(g.text()),
        bindings=bindings_of(g.inputs),
        feeds=[None if i in g.fatal else {name: feeds[i] for name, _, feeds in g.inputs} for i in range(BINDINGS)],
        outcomes=g.outcomes,
        spared=g.spared,
        fault=g.fault,
        ops=g.ops,
    )


def case_of(seed):
    rng = random.Random(seed)
    kind = rng.random()
    return chain_case(seed) if kind < 0.1 else graph_case(rng, faulty=kind < 0.25)
