"""What primir declares about the operators of each domain."""

import tomllib
from pathlib import Path

from codegen import onnx_table
from codegen.declarations import read_ops

SOURCE = Path(__file__).parents[3] / "mindspore"
OPS = {op.name: op for op in read_ops(SOURCE / "core/ops/declarations")}
FILES = {
    "" if path.stem == "ai.onnx" else path.stem: tomllib.loads(path.read_text())
    for path in sorted(SOURCE.glob("formats/onnx/domains/*.toml"))
}
OPERATORS = [(domain, name) for domain, file in FILES.items() for name in file["operators"]]


def form_of(domain, name, version=1):
    """The operator's table at that version, and its op."""
    form = onnx_table.defaults(name, FILES[domain]) | FILES[domain]["operators"][name]
    for before, change in sorted(form.get("before", {}).items(), reverse=True):
        form = form | change if version < int(before) else form
    return form, OPS[form["op"]]
