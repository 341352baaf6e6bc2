"""The samples again, with less known about them or with odd attributes: no crash, no false error, nothing wrong."""

import itertools

import onnx
import pytest
from onnx import AttributeProto, helper

import primir
from tests.python.ops.formulas import admits, agrees
from tests.python.ops.models import INT64_MAX, INT64_MIN, UNKNOWN_DOMAIN, make_model
from tests.python.ops.samples import SAMPLES

EXTREMES = (0, -1, 65, 2**31, 2**62, INT64_MAX, INT64_MIN, -(0x5B << 56))


def copy_of(model):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def hidden(model, positions, keep_dtype):
    """The model with these operands of its last node passed through an op that primir does not know."""
    types = primir.onnx.infer_shapes(model).graph
    dtypes = {value.name: value.type.tensor_type.elem_type for value in (*types.input, *types.value_info)}
    dtypes |= {tensor.name: tensor.data_type for tensor in types.initializer}
    model = copy_of(model)
    model.opset_import.append(helper.make_opsetid(UNKNOWN_DOMAIN, 1))
    last = model.graph.node.pop()
    for i in positions:
        model.graph.node.append(helper.make_node("Hide", [last.input[i]], [f"hidden{i}"], domain=UNKNOWN_DOMAIN))
        model.graph.node.append(helper.make_node("Cast", [f"hidden{i}"], [f"typed{i}"], to=dtypes[last.input[i]]))
        last.input[i] = f"typed{i}" if keep_dtype else f"hidden{i}"
    model.graph.node.append(last)
    return model


@pytest.mark.parametrize("sample", [s for s in SAMPLES if s.node.input], ids=lambda sample: sample.id)
def test_an_unknown_operand_only_loses_knowledge(sample):
    given = [i for i, name in enumerate(sample.node.input) if name]
    choices = {(*given,), (*given[1:],), *((i,) for i in given)}
    runs = [(binding, sample.expected(binding)) for binding in (sample.bindings[0], sample.bindings[-1])]
    for positions, keep_dtype in itertools.product(sorted(choices), (False, True)):
        report = primir.check(hidden(sample.model, positions, keep_dtype))
        for binding, outputs in runs:
            assert admits(report, binding), positions
            for value, real in zip(report.outputs, outputs, strict=True):
                assert agrees(value, real, binding), (positions, value)
                assert value.dtype or not keep_dtype, positions


@pytest.mark.parametrize(
    ("node", "known"),
    [
        ("Slice(x, u, u, [1])", (2, None, 4)),
        ("Slice(x, [0], u, [-1])", (2, 3, None)),
        ("Tile(x, u)", (None, None, None)),
        ("Tile(u, [0, 2])", (0, None)),
        ("Concat<axis=1>(u, x)", (2, None, 4)),
        ("Reshape(u, [5, -1, 0])", (5, None, None)),
        ("Conv(x, u)", (2, None, None)),
        ("Conv(u, x)", (None, 2, None)),
        ("Pad(x, u, u, [0])", (None, 3, 4)),
        ("Gemm(u, u)", (None, None)),
        ("ReduceSum<keepdims=0>(u)", ()),
        ("Shape(u)", (None,)),
    ],
)
def test_what_an_unknown_operand_cannot_affect_stays_known(node, known):
    model = make_model("float[2,3,4] x", f"u = {UNKNOWN_DOMAIN}.Hide(x); y = {node}")
    (output,) = primir.check(model).outputs
    assert tuple(size if isinstance(size, int) else None for size in output.shape) == known


def odd_variants(model):
    """The model with one integer attribute or constant operand of its last node emptied, lengthened or extreme."""
    node = model.graph.node[-1]
    for i, attribute in enumerate(node.attribute):
        if attribute.type not in (AttributeProto.INT, AttributeProto.INTS):
            continue
        for value in odd_values(list(attribute.ints) if attribute.type == AttributeProto.INTS else None):
            variant = copy_of(model)
            odd = helper.make_attribute(attribute.name, value, attr_type=attribute.type)
            variant.graph.node[-1].attribute[i].CopyFrom(odd)
            yield variant
    for i, tensor in enumerate(model.graph.initializer):
        if tensor.data_type != onnx.TensorProto.INT64 or len(tensor.dims) > 1:
            continue
        for value in odd_values(onnx.numpy_helper.to_array(tensor).tolist() if tensor.dims else None):
            variant = copy_of(model)
            shape, elements = ([len(value)], value) if tensor.dims else ([], [value])
            variant.graph.initializer[i].CopyFrom(helper.make_tensor(tensor.name, tensor.data_type, shape, elements))
            yield variant


def odd_values(entries):
    if entries is None:
        return EXTREMES
    return [[], entries * 2, *([value] * len(entries) for value in EXTREMES), *([*entries[1:], v] for v in EXTREMES)]


@pytest.mark.parametrize("sample", [s for s in SAMPLES if any(odd_variants(s.model))], ids=lambda sample: sample.id)
def test_odd_integers_give_an_error_or_real_sizes(sample):
    for variant in odd_variants(sample.model):
        for dims in ({}, sample.bindings[0]):
            report = primir.check(variant, dims=dims, raise_on_error=False)
            assert all(error.where for error in report.errors)
            sizes = [size for value in report.outputs for size in value.shape or () if isinstance(size, int)]
            assert min(sizes, default=0) >= 0
