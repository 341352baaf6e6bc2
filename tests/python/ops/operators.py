"""The operators that primir supports, with their versions as ONNX defines them."""

import tomllib
from pathlib import Path

import onnx.defs

FIRST_OPSET = 7
LAST_OPSET = onnx.defs.onnx_opset_version()
TABLE = tomllib.loads((Path(__file__).parents[3] / "mindspore/formats/onnx/operators.toml").read_text())
SUPPORTED = {*TABLE, "Constant", "If", "Loop", "Scan", "SequenceMap"}
OF_CONTAINERS_AND_TEXT = {
    name
    for family in ("container", "text")
    for name in tomllib.loads(
        (Path(__file__).parents[3] / f"mindspore/core/ops/declarations/{family}.toml").read_text()
    )["onnx"]
} | {"SequenceMap"}
"""Their values are not all numeric tensors, so their samples and their checks of schemas are in `containers/`."""

SCHEMAS = sorted(
    (
        schema
        for schema in onnx.defs.get_all_schemas_with_history()
        if schema.domain == ""
        and schema.name in SUPPORTED
        and (
            schema.since_version > FIRST_OPSET
            or schema.since_version == onnx.defs.get_schema(schema.name, FIRST_OPSET).since_version
        )
    ),
    key=lambda schema: (schema.name, schema.since_version),
)
"""Each version that is in force at some opset from the first on."""
