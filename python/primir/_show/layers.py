"""Groups the steps of a model into layers, by the paths in their names."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from primir._show.flow import Flow, Step

Path: TypeAlias = tuple[str, ...]

MAX_DEPTH = 16


@dataclass(eq=False)
class Layer:
    name: str
    items: "list[Layer | int]" = field(default_factory=list)
    """Layers and the positions of steps, in the order in which they begin."""

    def layers(self) -> "list[Layer]":
        return [item for item in self.items if isinstance(item, Layer)]

    def walk(self, depth: int = 0) -> "Iterator[tuple[Layer, int]]":
        yield self, depth
        for layer in self.layers():
            yield from layer.walk(depth + 1)


def _parts(name: str, separators: str) -> Path:
    return tuple(filter(None, re.split(f"[{separators}]", name)))


def _paths_of_weights(flow: Flow) -> list[Path]:
    """For nodes without paths. One with a weight takes its path."""

    def own(step: Step) -> Path | None:
        weights = (flow.values[i] for i in step.operands if flow.values[i].parameters)
        return next(filter(None, (_parts(weight.name, "./")[:-1] for weight in weights)), None)

    paths = list(map(own, flow.steps))
    # An exporter renames a weight that it transposes, but not the bias that is added next.
    for i, step in enumerate(flow.steps[:-1]):
        feeds_next = any(result in flow.steps[i + 1].operands for result in step.results[:1])
        if paths[i] is None and feeds_next and any(flow.values[operand].parameters for operand in step.operands):
            paths[i] = paths[i + 1]
    return _filled(paths)


def _filled(paths: list[Path | None]) -> list[Path]:
    """A step without a path gets what those before and after it share."""
    filled: list[Path] = []
    previous: Path = ()
    for i, path in enumerate(paths):
        if path is not None:
            filled += [tuple(os.path.commonprefix([previous, path]))] * (i - len(filled)) + [path]
            previous = path
    return filled + [()] * (len(paths) - len(filled))


def _paths(flow: Flow) -> tuple[list[Path], bool]:
    """Also says whether a path stands for one call of a layer, as in TorchScript's names, or for all of them."""
    if flow.is_traced:
        return [_parts(step.name, ".") for step in flow.steps], False
    if flow.modules:
        modules = (flow.modules.get(step.where) for step in flow.steps)
        return _filled([None if module is None else _parts(module, ".") for module in modules]), False
    paths = [_parts(step.name, "/")[:-1] for step in flow.steps]
    return (paths, True) if 16 * sum(map(bool, paths)) >= len(paths) else (_paths_of_weights(flow), False)


def _merge_chains(layer: Layer, separator: str) -> None:
    """A layer that holds nothing but one other becomes one with it, and a numbered one gets its list's name."""
    for inner in layer.layers():
        while len(inner.items) == 1 and isinstance(only := inner.items[0], Layer):
            repeats = only.name.startswith(f"{inner.name}.")
            inner.name, inner.items = only.name if repeats else inner.name + separator + only.name, only.items
        if inner.name.isdecimal() and layer.name:
            inner.name = f"{layer.name}.{inner.name}"
        _merge_chains(inner, separator)


def layers_of(flow: Flow) -> Layer:
    """The whole model. A layer that is called again later appears again, so that folding it makes no cycle."""
    root = Layer("")
    by_name: dict[tuple[Layer, str], Layer] = {}
    paths, names_calls = _paths(flow)
    for position, path in enumerate(paths):
        layer = root
        for name in path[:MAX_DEPTH]:
            inner = by_name.get((layer, name))
            if inner is None or not (names_calls or layer.items[-1] is inner):
                inner = by_name[layer, name] = Layer(name)
                layer.items.append(inner)
            layer = inner
        layer.items.append(position)
    _merge_chains(root, "." if flow.is_traced else "/")
    return root
