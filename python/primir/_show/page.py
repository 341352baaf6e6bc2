"""The report as one HTML page that needs nothing else."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from importlib import metadata, resources
from pathlib import Path
from string import Template
from typing import Any

from primir._base.errors import UsageError
from primir._base.report import Report, printable
from primir._show.costs import Costs
from primir._show.fit import example_sizes
from primir._show.flow import Flow
from primir._show.formulas import Tree, tree_of
from primir._show.layers import Layer
from primir._show.sums import maximum_text, sum_text
from primir._show.tables import omissions

_SCRIPTS = ("text.js", "model.js", "view.js", "graph.js", "panels.js", "main.js")
_DAGRE_NOTICE = "/* dagre and graphlib (c) Chris Pettitt, as kept in Netron (c) Lutz Roeder. MIT licence. */\n"


def _with_long_numbers(tree: Tree) -> object:
    """JSON's numbers are too short for sizes, so they go as text."""
    return [tree[0], *map(_with_long_numbers, tree[1:])] if isinstance(tree, tuple) else str(tree)


class _PageData:
    """What the scripts read. Formulas are stored once, as text and as a tree, and referred to by position."""

    def __init__(self, costs: Costs, report: Report) -> None:
        self.costs, self.flow, self.report = costs, costs.flow, report
        self.formulas: dict[str, int] = {}
        self.places: dict[tuple[str, str] | str, int] = {}
        for position, step in enumerate(self.flow.steps):
            self.places.setdefault((step.op, step.where), position)
            for where in (step.where, *step.inner_places):
                self.places.setdefault(where, position)
        if self.flow.is_traced and not report.ok and self.flow.steps and not self.flow.steps[-1].results:
            # Tracing stops at the fault, and earlier steps may come from the same line.
            self.places[self.flow.steps[-1].where] = len(self.flow.steps) - 1

    def formula(self, text: str) -> int:
        return self.formulas.setdefault(text, len(self.formulas))

    def values(self) -> list[object]:
        return [
            [
                value.kind,
                printable(value.name),
                printable(value.dtype),
                None if value.shape is None else list(map(self.formula, value.shape)),
                None if size is None else ((value.bits or 0) + 7) // 8,
                value.last_step,
                value.parameters,
            ]
            for value, size in zip(self.flow.values, self.costs.sizes, strict=True)
        ]

    def steps(self) -> list[object]:
        rows: list[object] = []
        for position, step in enumerate(self.flow.steps):
            flops = self.formula(step.flops) if step.flops and self.costs.is_exact(step.flops) else None
            is_minor = all(self.flow.values[i].is_known or i in self.costs.from_weights for i in step.results)
            names = map(printable, (step.op, step.name, step.where))
            weights = sorted(self.costs[position].weights)
            rows.append([*names, step.operands, step.results, flops, weights, is_minor and bool(step.results)])
        return rows

    def layer(self, layer: Layer) -> dict[str, Any]:
        return {
            "name": printable(layer.name),
            "flopsText": sum_text(self.costs[layer].flops),
            "peakText": maximum_text(self.costs[layer].peak),
            "items": [self.layer(item) if isinstance(item, Layer) else item for item in layer.items],
        }

    def findings(self) -> list[dict[str, Any]]:
        faults = [
            {
                "kind": diagnostic.severity,
                "text": "\n".join(map(printable, diagnostic.message.split("\n"))),
                "step": self.places.get(diagnostic.where) if diagnostic.where else None,
            }
            for diagnostic in self.report.diagnostics
        ]
        return faults + [
            {
                "kind": "requires",
                "text": needed.condition,
                "condition": self.formula(needed.condition),
                "step": self.places.get((needed.op, needed.where), self.places.get(needed.where))
                if needed.op
                else None,
            }
            for needed in self.report.requires
        ]

    def whole(self, title: str, sizes: Mapping[str, int]) -> dict[str, Any]:
        names = [printable(output.name) for output in self.report.outputs]
        names = names if len(names) == len(self.flow.outputs) else ["output"] * len(self.flow.outputs)
        return {
            "title": title,
            "ok": self.report.ok,
            "summary": self.report.summary,
            "separator": self.costs.separator,
            "sizes": [
                [name, str(size)] for name, size in example_sizes(self.costs, self.report.requires, sizes).items()
            ],
            "weightBytes": self.costs.weight_bytes,
            "leftOut": omissions(self.costs),
            "values": self.values(),
            "steps": self.steps(),
            "outputs": list(zip(names, self.flow.outputs, strict=True)),
            "root": self.layer(self.costs.root),
            "findings": self.findings(),
            "formulas": [[text, _with_long_numbers(tree_of(text))] for text in self.formulas],
        }


def _asset(name: str) -> str:
    return resources.files("primir._show").joinpath("assets").joinpath(name).read_text(encoding="utf-8")


def _layout_library() -> str:
    try:
        module = Path(str(metadata.distribution("netron").locate_file("netron/dagre.js"))).read_text("utf-8")
    except (ImportError, OSError):
        raise UsageError("the page needs its layout library: pip install 'netron<10'") from None
    # Without its last line it is a plain script, which defines `dagre`.
    return _DAGRE_NOTICE + module.rpartition("\nexport ")[0]


def page_of(title: str, costs: Costs, report: Report, sizes: Mapping[str, int]) -> str:
    """`sizes` are what the fields start with. The page's policy lets it run its own two scripts, and load nothing."""
    title = printable(title)
    scripts = {"library": _layout_library(), "script": '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))}
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts.values())
    data = json.dumps(_PageData(costs, report).whole(title, sizes), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        scripts,
        title=html.escape(title),
        digests=" ".join(f"'sha256-{digest}'" for digest in digests),
        style=_asset("page.css"),
        data=data.replace("<", "\\u003c"),
    )


def notebook_html(report: Report, flow: Flow) -> str:
    """The page is in a frame, so that it does not meet the notebook's own styles and scripts."""
    page = page_of("Model", Costs(flow), report, {})
    style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px"
    return (
        f'<iframe title="primir report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
    )
