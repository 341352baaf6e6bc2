"""Parameters, FLOPs and peak activation memory of each step, of each layer and of the model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from primir._show.flow import Flow, FlowValue
from primir._show.formulas import symbols_in
from primir._show.layers import Layer, layers_of
from primir._show.live import LiveBytes
from primir._show.sums import Sum, add, expanded, maxima, product_of


@dataclass(frozen=True)
class Cost:
    weights: frozenset[int]
    """The positions of the values that hold its parameters."""
    flops: Sum
    find_peak: Callable[[], list[Sum]]

    @property
    def peak(self) -> list[Sum]:
        """The largest of these is the most bytes that the whole model has alive while this part runs."""
        return self.find_peak()


class Costs:
    """What is unknown or depends on data is left out, and counted."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.root, self.separator = layers_of(flow)
        inputs = [value for value in flow.values if value.kind == "input"]
        self.symbols = dict.fromkeys(name for x in inputs for size in x.shape or () for name in symbols_in(size))
        self.sizes = [self._bytes(value) if value.kind in ("input", "result") else {} for value in flow.values]
        """The bytes of each value, as an activation."""
        self.unsized_values = self.sizes.count(None)
        self.uncounted_steps = [step for step in flow.steps if not self.is_exact(step.flops)]
        self.from_weights: dict[int, frozenset[int]] = {}
        """For each value that no input bears on, the weights that it is made of."""

        self._costs: dict[Layer | int, Cost] = {}
        self._count_steps()
        for layer, _ in reversed(list(self.root.walk())):
            self._costs[layer] = self._total(layer)

    def __getitem__(self, item: Layer | int) -> Cost:
        return self._costs[item]

    def peak_to_show(self, item: Layer | int, max_terms: int) -> list[Sum]:
        """The peak. That of a step has only its first terms."""
        return self[item].peak if isinstance(item, Layer) else [self._live.during(item, max_terms)]

    def is_exact(self, formula: str | None) -> bool:
        return formula is not None and all(symbol in self.symbols for symbol in symbols_in(formula))

    def parameters(self, item: Layer | int) -> int:
        return sum(self.flow.values[i].parameters for i in self[item].weights)

    @property
    def weight_bytes(self) -> int:
        weights = (self.flow.values[i] for i in self[self.root].weights)
        return sum((weight.parameters * (weight.bits or 0) + 7) // 8 for weight in weights)

    def _bytes(self, value: FlowValue) -> Sum | None:
        if value.bits is None or not all(map(self.is_exact, value.shape or ())):
            return None
        return add({}, product_of(value.shape or ()), (value.bits + 7) // 8)

    def _count_steps(self) -> None:
        change: Sum = {}
        changes: list[Sum] = []
        ending = defaultdict(list)
        for i, value in enumerate(self.flow.values):
            ending[value.last_step].append(self.sizes[i] or {})
            if value.kind == "input":
                add(change, self.sizes[i] or {})
            elif value.kind != "result":
                self.from_weights[i] = frozenset([i] if value.parameters else [])
        self._input_bytes = dict(change)
        self._live = LiveBytes(changes)
        for position, step in enumerate(self.flow.steps):
            weights = frozenset[int]().union(*(self.from_weights.get(i, ()) for i in step.operands))
            if all(i in self.from_weights for i in step.operands) and not step.inner_places:
                # A layer whose weight is first copied or transposed still has that weight.
                self.from_weights.update(dict.fromkeys(step.results, weights if len(weights) < 4 else frozenset()))
            for result in step.results:
                add(change, self.sizes[result] or {})
            flops = expanded(step.flops) if step.flops and self.is_exact(step.flops) else {}
            self._costs[position] = Cost(weights, flops, partial(self._peak_of_step, position))
            changes.append(change)
            change = {}
            for size in ending[position]:
                add(change, size, -1)

    def _peak_of_step(self, position: int) -> list[Sum]:
        return [self._live.during(position)]

    def _total(self, layer: Layer) -> Cost:
        parts = [self[item] for item in layer.items]
        flops: Sum = {}
        for part in parts:
            add(flops, part.flops)
        own = self._live.summits([item for item in layer.items if isinstance(item, int)])
        peak = maxima([*own, *(live for inner in layer.layers() for live in self[inner].peak)]) or [self._input_bytes]
        return Cost(frozenset[int]().union(*(part.weights for part in parts)), flops, lambda: peak)
