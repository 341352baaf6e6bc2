"""The operators that primir supports, with their versions as ONNX defines them."""

import tomllib
from pathlib import Path

import onnx.defs

FIRST_OPSET = 7
LAST_OPSET = onnx.defs.onnx_opset_version()
TABLE = tomllib.loads((Path(__file__).parents[3] / "mindspore/formats/onnx/operators.toml").read_text())
_DEFINED = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""]
SUPPORTED = {schema.name for schema in _DEFINED}
"""Every operator of the standard."""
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
        for schema in _DEFINED
        if (
            schema.since_version > FIRST_OPSET
            or schema.since_version == onnx.defs.get_schema(schema.name, FIRST_OPSET).since_version
        )
    ),
    key=lambda schema: (schema.name, schema.since_version),
)
"""Each version that is in force at some opset from the first on."""


def output_dtypes(model):
    """By ONNX's own inference, as NumPy's names. None if the model breaks a schema."""
    # The function that defines it has constants in float32, although its schema allows any float.
    if model.graph.node[-1].op_type == "MeanVarianceNormalization":
        values = model.graph.input
        if values[0].type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 and model.opset_import[0].version < 13:
            return None
    else:
        try:
            values = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph.output
        except onnx.shape_inference.InferenceError:
            return None
    return {onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name for value in values}
