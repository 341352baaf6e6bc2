"""The table of operators against ONNX's own definitions, version by version.

The operands have no rank here, so that only counts, attributes and dtypes can be at fault.
"""

import pytest
from onnx import AttributeProto, TensorProto, helper
from onnx.defs import OpSchema

import primir
from tests.python.ops.formulas import dtype_name
from tests.python.ops.models import model_of
from tests.python.ops.operators import FIRST_OPSET, LAST_OPSET, OF_CONTAINERS_AND_TEXT, SCHEMAS, TABLE

DTYPES = {f"tensor({name.lower()})": number for name, number in TensorProto.DataType.items() if number}
EXAMPLES = {
    AttributeProto.INT: 1,
    AttributeProto.FLOAT: 1.0,
    AttributeProto.INTS: [1],
    AttributeProto.FLOATS: [1.0],
    AttributeProto.STRING: "LEFT",
    AttributeProto.TENSOR: helper.make_tensor("", TensorProto.FLOAT, [1], [0]),
}
ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}

# The operand's dtype is the result's too, unless an attribute says otherwise.
FLOAT_RESULT = {"RandomNormalLike", "RandomUniformLike"}
# The attribute that chooses the dtype of the result.
DTYPE_ATTRIBUTES = ("dtype", "output_datatype", "to")
# One must also keep the width, and the other gives no tensor.
CHECKED_OTHERWISE = {"BitCast", "SequenceEmpty"}

each_operator = pytest.mark.parametrize("operator", [name for name in TABLE if name not in OF_CONTAINERS_AND_TEXT])


def versions(operator):
    """Each version, at the first and at the last opset in which it is in force."""
    schemas = [schema for schema in SCHEMAS if schema.name == operator]
    ends = [schema.since_version - 1 for schema in schemas[1:]] + [LAST_OPSET]
    for schema, last in zip(schemas, ends, strict=True):
        for opset in sorted({max(schema.since_version, FIRST_OPSET), last}):
            yield schema, opset


def allowed(schema, port):
    constraints = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    return {DTYPES[name] for name in constraints.get(port.type_str, [port.type_str]) if name in DTYPES}


def example(schema, name):
    attribute = schema.attributes[name]
    if name == "activations":
        return ["Tanh"] * ACTIVATIONS[schema.name]
    if schema.name == "DequantizePacked" and attribute.required:
        return {"format": "gguf:q4_0", "shape": [32]}[name]
    if name in ("pads", "pooled_shape"):
        return [0, 0] if name == "pads" else [1, 1]
    if name == "equation":
        return "i"
    if attribute.default_value.type:
        return helper.get_attribute_value(attribute.default_value)
    return EXAMPLES[attribute.type.value]


def usual_inputs(schema):
    # Resize needs one of its optional operands.
    return max(schema.min_input, min(3, len(schema.inputs))) if schema.name == "Resize" else schema.min_input


def node(schema, name, inputs=None, outputs=None, dtypes=None, attributes=None):
    """A valid node, but for what the arguments change. Each input is named after its dtype."""
    required = {key: example(schema, key) for key, attribute in schema.attributes.items() if attribute.required}
    count = usual_inputs(schema) if inputs is None else inputs
    ports = [schema.inputs[min(i, len(schema.inputs) - 1)] for i in range(count) if schema.inputs]
    outputs = max(schema.min_output, 1) if outputs is None else outputs
    if "training_mode" in schema.attributes and outputs > 1:
        required["training_mode"] = 1
    chosen = [(dtypes or {}).get(port.type_str, min(allowed(schema, port))) for port in ports]
    if schema.name == "Einsum":
        required["equation"] = ",".join("i" * count)
    if schema.name == "Split" and "num_outputs" in schema.attributes and count < 2:
        required["num_outputs"] = outputs
    if schema.name == "BitCast" and chosen:
        required["to"] = chosen[0]
    if schema.name in FLOAT_RESULT:
        required["dtype"] = TensorProto.FLOAT
    return helper.make_node(
        schema.name,
        list(map(dtype_name, chosen)) or ["float32"] * count,
        [f"{name}:{i}" for i in range(outputs)],
        name,
        **(required | (attributes or {})),
    )


INPUTS = [helper.make_tensor_value_info(dtype_name(dtype), dtype, None) for dtype in DTYPES.values()]


def check(nodes, opset):
    """The errors by node, and the dtypes of the results. The nodes are independent, so one model holds them all."""
    outputs = [helper.make_empty_tensor_value_info(name) for each in nodes for name in each.output]
    report = primir.check(model_of(helper.make_graph(nodes, "nodes", INPUTS, outputs), opset), raise_on_error=False)
    assert report.diagnostics == report.errors
    return {error.where: error.message for error in report.errors}, {out.name: out.dtype for out in report.outputs}


@each_operator
def test_it_starts_with_the_version_in_force_at_the_first_opset(operator):
    assert TABLE[operator]["since"] == next(versions(operator))[0].since_version


@each_operator
def test_counts(operator):
    for schema, opset in versions(operator):
        inputs = range(max(schema.min_input - 1, 0), min(schema.max_input, 8) + 2)
        outputs = range(max(schema.min_output - 1, 1), min(schema.max_output, 8) + 2)
        nodes = [node(schema, f"in{count}", inputs=count) for count in inputs]
        nodes += [node(schema, f"out{count}", outputs=count) for count in outputs]
        errors, _ = check(nodes, opset)
        wrong = {f"in{count}" for count in inputs if not usual_inputs(schema) <= count <= schema.max_input}
        wrong |= {f"out{count}" for count in outputs if not schema.min_output <= count <= schema.max_output}
        assert set(errors) == wrong, (opset, errors)


@each_operator
def test_attributes(operator):
    examples = {name: example(schema, name) for schema, _ in versions(operator) for name in schema.attributes}
    for schema, opset in versions(operator):
        values = examples | {name: example(schema, name) for name in schema.attributes}
        nodes = [node(schema, name, attributes={name: value}) for name, value in values.items()]
        required = [name for name, attribute in schema.attributes.items() if attribute.required]
        nodes += [node(schema, f"without {name}", attributes={name: None}) for name in required]
        errors, _ = check(nodes, opset)
        expected = {name: f"no attribute called '{name}'" for name in examples if name not in schema.attributes}
        expected |= {f"without {name}": f"the attribute {name} is missing" for name in required}
        assert set(errors) == set(expected), (opset, errors)
        assert all(text in errors[name] for name, text in expected.items()), (opset, errors)


@each_operator
def test_dtypes(operator):
    for schema, opset in versions(operator):
        for position, port in enumerate(schema.inputs):
            if port.type_str in (earlier.type_str for earlier in schema.inputs[:position]):
                continue
            count = max(usual_inputs(schema), position + 1)
            outputs = 1 if schema.outputs[0].option == OpSchema.FormalParameterOption.Variadic else schema.max_output
            nodes = [
                node(schema, dtype_name(dtype), count, outputs, {port.type_str: dtype}) for dtype in DTYPES.values()
            ]
            errors, results = check(nodes, opset)
            valid = {dtype_name(dtype) for dtype in allowed(schema, port)}
            assert not valid & set(errors), (opset, port.name, errors)
            assert {each.name for each in nodes} - set(errors) == valid, (opset, port.name)
            for i, result in enumerate(schema.outputs):
                for dtype in valid:
                    possible = [dtype] if result.type_str == port.type_str else map(dtype_name, allowed(schema, result))
                    assert results[f"{dtype}:{i}"] in possible, (opset, result.name, dtype)


@pytest.mark.parametrize(
    "operator",
    sorted({s.name for s in SCHEMAS if s.attributes.keys() & DTYPE_ATTRIBUTES} & TABLE.keys() - CHECKED_OTHERWISE),
)
def test_dtypes_that_an_attribute_chooses(operator):
    for schema, opset in versions(operator):
        for name in schema.attributes.keys() & DTYPE_ATTRIBUTES:
            nodes = [node(schema, dtype_name(dtype), attributes={name: dtype}) for dtype in DTYPES.values()]
            errors, _ = check(nodes, opset)
            valid = set(map(dtype_name, allowed(schema, schema.outputs[0])))
            assert {each.name for each in nodes} - set(errors) == valid, opset
