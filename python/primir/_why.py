"""The text of `primir why`: where each size of a value comes from."""

from primir import _native
from primir._check import encodable
from primir._errors import UsageError
from primir._native import MindirModel, OnnxModel, TracedModel
from primir._report import MAX_COLUMN_WIDTH, printable


def why(model: OnnxModel | MindirModel | TracedModel, name: str) -> str:
    is_onnx = isinstance(model, OnnxModel)
    found = _native.explain(model if isinstance(model, OnnxModel) else model.as_graph(), encodable(name))
    if found is None:
        kinds = "value or node" if is_onnx else "input, output, layer or line"
        raise UsageError(f"the model has no {kinds} called '{name}'\n`primir show` lists them")
    type_text, has_rank, axes = found
    sources = _native.source_lines(model) if isinstance(model, OnnxModel) else {}
    subjects = (subject for reasons in axes for subject, _, _ in reasons)
    width = max((len(subject) for subject in subjects if len(subject) <= MAX_COLUMN_WIDTH), default=0)
    lines = [f"{name}  {type_text}"]
    for axis, reasons in enumerate(axes):
        for step, (subject, text, where) in enumerate(reasons):
            label = "" if step else f"axis {axis}" if has_rank else "unknown"
            source = f"  # {sources[where]}" if where in sources else ""
            lines.append(f"{label:8}{subject:{width}}  {text}{source}")
    return "\n".join(map(printable, lines))
