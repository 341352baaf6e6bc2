"""The costs of a model as text and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from primir._base.report import counted, printable
from primir._show.costs import Costs
from primir._show.layers import Layer
from primir._show.sums import Sum, maximum_text, sum_text
from primir._show.units import bytes_text, scaled

_MAX_ROWS = 60
_MAX_FORMULA_COLUMN = 48
_MAX_CELL = 100
_MAX_CELL_TERMS = _MAX_CELL // len(" + n") + 2
_MAX_NAME_COLUMN = 56
_LABEL_WIDTH = 13


def _number(sums: list[Sum]) -> int | None:
    return sums[0].get((), 0) if len(sums) == 1 and not any(sums[0]) else None


def _cell(sums: list[Sum]) -> str:
    """A long formula is cut short. The totals and the JSON have it whole."""
    if (number := _number(sums)) is not None:
        return f"{number:,}"
    return textwrap.shorten(maximum_text(sums), _MAX_CELL, placeholder=" ...")


def _levels_that_fit(costs: Costs) -> int:
    """At least as many as it takes to get past the wrappers, and then as many as fill a screen."""
    counts = Counter(depth for _, depth in costs.root.walk())
    levels, rows = 1, counts[1]
    while counts[levels + 1] and (rows < 6 or rows + counts[levels + 1] <= _MAX_ROWS):
        levels += 1
        rows += counts[levels]
    return levels


def _rows(costs: Costs, layer: Layer, depth: int, levels: int, nodes: bool) -> Iterator[tuple[str, str, str, str]]:
    for item in layer.items if nodes else layer.layers():
        if isinstance(item, Layer):
            name = item.name
        else:
            step = costs.flow.steps[item]
            name = f"{step.op} '{step.where}'" if step.where else step.op
        count, cost = costs.parameters(item), costs[item]
        is_unknown = isinstance(item, int) and not costs.is_exact(costs.flow.steps[item].flops)
        flops = "unknown" if is_unknown else _cell([cost.flops])
        yield (
            "  " * depth + printable(name),
            f"{count:,}" if count else "",
            flops,
            _cell(costs.peak_to_show(item, _MAX_CELL_TERMS)),
        )
        if isinstance(item, Layer) and depth + 1 < levels:
            yield from _rows(costs, item, depth + 1, levels, nodes)


def cost_table(costs: Costs, levels: int | None, nodes: bool) -> list[str]:
    """A row for each layer down to `levels`, and for their nodes if asked or if there are no layers."""
    nodes = nodes or not costs.root.layers()
    levels = levels or (len(costs.flow.steps) * 16 if nodes else _levels_that_fit(costs))
    rows = [("layer", "parameters", "FLOPs", "peak bytes"), *_rows(costs, costs.root, 0, levels, nodes)]
    name, count, flops, peak = (max(map(len, column)) for column in zip(*rows, strict=True))
    name = min(name, _MAX_NAME_COLUMN)
    total = costs[costs.root]
    if _number([total.flops]) is not None and _number(total.peak) is not None:
        return [f"{a:{name}}  {b:>{count}}  {c:>{flops}}  {d:>{peak}}" for a, b, c, d in rows]
    if flops <= _MAX_FORMULA_COLUMN:
        return [f"{a:{name}}  {b:>{count}}  {c:{flops}}  {d}" for a, b, c, d in rows]
    lines = [f"{'layer':{name}}  parameters"]
    for a, b, c, d in rows[1:]:
        lines += [f"{a:{name}}  {b:>{count}}  FLOPs       {c}", f"{'':{name + count + 2}}  peak bytes  {d}"]
    return lines


def omissions(costs: Costs) -> list[str]:
    """What the totals leave out, since it is unknown or depends on data."""
    notes = []
    if steps := costs.uncounted_steps:
        ops = [printable(op) for op, _ in Counter(step.op for step in steps).most_common()]
        notes.append(f"the FLOPs of {counted(len(steps), 'node')} ({', '.join(ops[:5] + ['...'] * (len(ops) > 5))})")
    if costs.unsized_values:
        notes.append(f"the memory of {counted(costs.unsized_values, 'value')}")
    if nested := sum(bool(step.inner_places) for step in costs.flow.steps):
        notes.append(f"the memory inside {counted(nested, 'node')} with branches or a loop")
    return notes


def totals(costs: Costs) -> list[str]:
    total, indent = costs[costs.root], "\n" + " " * (_LABEL_WIDTH + 2)
    flops, peak = _number([total.flops]), _number(total.peak)
    rows = [
        ("parameters", f"{costs.parameters(costs.root):,} ({bytes_text(costs.weight_bytes)})"),
        ("FLOPs", sum_text(total.flops) if flops is None else f"{flops:,} ({scaled(flops, 'FLOP')})"),
        ("peak bytes", maximum_text(total.peak, indent) if peak is None else f"{peak:,} ({bytes_text(peak)})"),
        *(("left out", note) for note in omissions(costs)),
    ]
    return [f"{label:{_LABEL_WIDTH}}{text}" for label, text in rows]


def costs_as_json(costs: Costs) -> dict[str, Any]:
    """A cost is a number or a Python expression, as a size is."""

    def formula(sums: list[Sum]) -> int | str:
        return maximum_text(sums) if (number := _number(sums)) is None else number

    def entry(item: Layer | int) -> dict[str, Any]:
        cost = costs[item]
        own = {"parameters": costs.parameters(item), "flops": formula([cost.flops]), "peak_bytes": formula(cost.peak)}
        if isinstance(item, Layer):
            return {"name": item.name, **own, "items": list(map(entry, item.items))}
        step = costs.flow.steps[item]
        return {"op": step.op, "where": step.where, **own} | ({} if costs.is_exact(step.flops) else {"flops": None})

    return {"weight_bytes": costs.weight_bytes, "left_out": omissions(costs), **entry(costs.root)}
