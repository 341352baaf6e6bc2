"""The operators on containers and text against ONNX's own definitions, version by version."""

import pytest
from onnx import TensorProto, helper

import primir
from tests.python.ops.models import model_of
from tests.python.ops.operators import OF_CONTAINERS_AND_TEXT, TABLE
from tests.python.ops.test_schemas import DTYPES, versions

each_operator = pytest.mark.parametrize("operator", sorted(OF_CONTAINERS_AND_TEXT & TABLE.keys()))

TYPES = {name: helper.make_tensor_type_proto(dtype, None) for name, dtype in DTYPES.items()}
TYPES |= {f"seq({name})": helper.make_sequence_type_proto(each) for name, each in TYPES.items()}
TYPES |= {f"optional({name})": helper.make_optional_type_proto(each) for name, each in TYPES.items()}
EXAMPLES = {
    "axis": 0,
    "case_change_action": "LOWER",
    "delimiter": ",",
    "dtype": TensorProto.INT64,
    "locale": "en_US",
    "mode": "TF",
    "ngram_counts": [0],
    "ngram_indexes": [0],
    "pattern": "a",
    "pixel_format": "BGR",
    "pool_int64s": [7],
    "pool_strings": ["a"],
    "stopwords": ["a"],
    "type": TYPES["tensor(float)"],
    "weights": [1.0],
}


def allowed(schema, port):
    constraints = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    return list(constraints.get(port.type_str, [port.type_str]))


def usual_inputs(schema, count):
    return [allowed(schema, schema.inputs[min(i, len(schema.inputs) - 1)])[0] for i in range(count)]


def errors(schema, opset, inputs, outputs=None, **attributes):
    """Those of one node, whose inputs are named after their types."""
    given = {name: EXAMPLES.get(name, 1) for name, attribute in schema.attributes.items() if attribute.required}
    if schema.name == "TfIdfVectorizer":
        pool = "pool_strings" if inputs[:1] == ["tensor(string)"] else "pool_int64s"
        given[pool] = EXAMPLES[pool]
    if schema.name == "Optional":
        given["type"] = EXAMPLES["type"]
    results = [f"y{i}" for i in range(outputs or schema.max_output)]
    graph = helper.make_graph(
        [helper.make_node(schema.name, inputs, results, **given | attributes)],
        "node",
        [helper.make_value_info(name, TYPES[name]) for name in set(inputs)],
        [*map(helper.make_empty_tensor_value_info, results)],
    )
    report = primir.check(model_of(graph, opset), raise_on_error=False)
    assert report.diagnostics == report.errors
    return "".join(error.message for error in report.errors)


@each_operator
def test_counts(operator):
    assert TABLE[operator]["since"] == next(versions(operator))[0].since_version
    for schema, opset in versions(operator):
        for count in range(min(schema.max_input, 3) + 2):
            inputs = usual_inputs(schema, count) if schema.inputs else ["tensor(float)"] * count
            assert bool(errors(schema, opset, inputs)) != (schema.min_input <= count <= schema.max_input)
        for count in range(1, 4):
            found = errors(schema, opset, usual_inputs(schema, schema.min_input), count)
            assert bool(found) != (schema.min_output <= count <= schema.max_output)


@each_operator
def test_attributes(operator):
    for schema, opset in versions(operator):
        inputs = usual_inputs(schema, schema.min_input)
        assert "no attribute called 'other'" in errors(schema, opset, inputs, other=1)
        for name, attribute in schema.attributes.items():
            own = {"pool_int64s": ["tensor(int64)"], "pool_strings": ["tensor(string)"]}.get(name, inputs)
            assert not errors(schema, opset, own, **{name: EXAMPLES.get(name, 1)})
            assert ("is missing" in errors(schema, opset, own, **{name: None})) == attribute.required


@each_operator
def test_types(operator):
    """A container may hold any dtype at any opset, and a tensor or a sequence may stand for an optional."""
    for schema, opset in versions(operator):
        for position, port in enumerate(schema.inputs):
            valid = allowed(schema, port)
            only_tensors = all(name.startswith("tensor") for name in valid)
            for name in TYPES if only_tensors else valid:
                inputs = usual_inputs(schema, max(schema.min_input, position + 1))
                inputs[position] = name
                if operator == "SequenceInsert" and position < 2 and name.count("(") == 2 - position:
                    inputs[:2] = (f"seq({name})", name) if position else (name, name[4:-1])
                assert bool(errors(schema, opset, inputs)) != (name in valid), (opset, inputs)
