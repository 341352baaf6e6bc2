"""The tables of the other domains against the schemas of ONNX and of ONNX Runtime."""

import onnx
import pytest
from onnxruntime.capi._pybind_state import get_all_operator_schema

from codegen.dtypes import parse_dtypes
from codegen.onnx_table import listed_types
from tests.python.domains.tables import FILES, OPERATORS, form_of

ML = "ai.onnx.ml"
OF_ONNX = (ML, "ai.onnx.preview.training")
ONNX_SCHEMAS = [
    schema
    for schema in onnx.defs.get_all_schemas_with_history()
    if schema.domain in OF_ONNX and schema.name != "Gradient"
]
RUNTIME_SCHEMAS = [
    schema
    for schema in get_all_operator_schema()
    if schema.domain not in OF_ONNX and schema.since_version == 1 and (schema.domain, schema.name) in OPERATORS
]
SCHEMAS = sorted(ONNX_SCHEMAS + RUNTIME_SCHEMAS, key=lambda schema: (schema.domain, schema.name, schema.since_version))
each_schema = pytest.mark.parametrize("schema", SCHEMAS, ids=lambda s: f"{s.domain}.{s.name}-{s.since_version}")

ARITIES = {"Single": "", "Optional": "?", "Variadic": "*"}
SPELLINGS = {"float": "float32", "double": "float64"}


def test_every_operator_has_a_schema_and_all_of_ml_is_covered():
    assert {(schema.domain, schema.name) for schema in SCHEMAS} == set(OPERATORS)
    assert FILES[ML]["newest"] == onnx.defs.onnx_ml_opset_version()


@each_schema
def test_inputs_and_outputs(schema):
    form, op = form_of(schema.domain, schema.name, schema.since_version)
    if op.name == "Identity":
        assert (schema.max_input, schema.max_output) == (1, 1)
        return
    allowed = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    late = {
        dtype
        for since, text in form.get("dtypes_added", {}).items()
        if int(since) > schema.since_version
        for dtype in parse_dtypes(text)
    }
    variables = set()
    operands = op.operands[: form.get("inputs", [0, None])[1]]
    # An operator that ONNX took over later has its op, which may take more.
    adopted = op.name.startswith("onnx.") and schema.domain not in OF_ONNX
    for port, formal in zip(operands + op.results, [*schema.inputs, *schema.outputs], strict=True):
        assert port.arity == ARITIES[formal.option.name] or (port is op.results[0] and form["outputs"][0] == 0)
        name = formal.type_str if schema.domain in OF_ONNX else formal.typeStr
        types = allowed.get(name, [name])
        if port.spelling == "any":
            assert not any(text.startswith("tensor") for text in types)
            continue
        dtypes = parse_dtypes(" + ".join(SPELLINGS.get(text[7:-1], text[7:-1]) for text in types))
        assert set(port.dtypes) - late == set(dtypes) or (adopted and set(port.dtypes) & set(dtypes)), port.name
        if port.variable is not None:
            variables.add((port.variable, name))
    assert adopted or len(variables) == len(dict(variables)), "ports must share a dtype only if the schema says so"


@each_schema
def test_attributes(schema):
    form, op = form_of(schema.domain, schema.name, schema.since_version)
    theirs = {ours: name for name, ours in form.get("rename", {}).items()}
    late = [
        name
        for since, names in form.get("attrs_added", {}).items()
        if int(since) > schema.since_version
        for name in names
    ]
    attrs = {
        theirs.get(attr.name, attr.name): attr
        for attr in op.attrs
        if attr.name in form.get("only", [attr.name]) and attr.name not in [*form.get("without", ()), *late]
    }
    assert {*attrs, *form.get("unread_graphs", ())} == schema.attributes.keys()
    for name, attr in attrs.items():
        stated = schema.attributes[name]
        type_name = listed_types(form).get(attr.name, attr.type_name)
        assert stated.type.name.lower() == {"bool": "int", "dtype": "int"}.get(type_name, type_name)
        # ONNX Runtime's kernel demands the scales, though its schema does not.
        assert stated.required == (attr.default is None and not attr.optional) or name == "scales"
        default = (
            stated.default_value if schema.domain in OF_ONNX else onnx.AttributeProto.FromString(stated._default_value)
        )
        value = onnx.helper.get_attribute_value(default) if default.type else None
        ours = form.get("set", {}).get(attr.name, attr.default)
        if isinstance(value, bytes):
            assert (ours or "") == value.decode()
        elif value is not None:
            assert float({"true": 1, "false": 0, "float32": 1}.get(ours, ours)) == pytest.approx(value, abs=0, rel=1e-6)
