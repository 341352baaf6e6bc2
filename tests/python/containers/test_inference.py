"""The types of sequences, optionals and maps: in rules, in the report and in annotated files."""

import re

import onnx
import pytest
from onnx import TensorProto, helper

import primir
from tests.python.containers.cases import CASES, MIXED, PAIRS, ROWS
from tests.python.ops.formulas import admits, describes, evaluate
from tests.python.ops.models import branches, make_model

each_case = pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))


@each_case
def test_types_are_the_specified_ones_and_true_of_real_results(case):
    report = primir.check(case.model)
    assert not report.diagnostics
    assert case.expected in (None, re.sub(r"unk\d+", "unk", "; ".join(value.type for value in report.outputs)))
    assert case.expected or not report.coverage.inexact
    for n, _, results in case.runs():
        for value, real in zip(report.outputs, results, strict=True):
            assert describes(value, real, {"n": n, "s_length": n}), (n, value)


@each_case
def test_requirements_are_what_the_specification_needs(case):
    report = primir.check(case.model)
    symbol = "s_length" if case.inputs.startswith("seq") else "n"
    for size in range(8):
        valid = evaluate(case.needs, {symbol: size})
        assert admits(report, {symbol: size, "sizes_dim0": 2}) == valid, size
        assert primir.check(case.model, dims={symbol: size}, raise_on_error=False).ok == valid, size


@each_case
def test_an_annotated_file_is_valid_and_checks_the_same(case):
    annotated = primir.onnx.infer_shapes(case.model)
    onnx.shape_inference.infer_shapes(annotated, check_type=True, strict_mode=True)
    assert all(value.type.WhichOneof("value") for value in annotated.graph.output)
    assert primir.check(annotated) == primir.check(case.model)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{MIXED}; y = SequenceAt(s, 2)", "position 2 is out of range for a sequence of length 2"),
        (f"{MIXED}; y = SequenceErase(s, -3)", "position -3 is out of range"),
        (f"{MIXED}; y = SequenceInsert(s, x, 3)", "position 3 is out of range"),
        (f"{MIXED}; y = SequenceAt(s, [0, 1])", "position must have one element"),
        (f"{MIXED}; y = SequenceInsert(s, 1)", "the sequence holds float32, but tensor is int64"),
        (f"{MIXED}; y = Relu(s)", "must be a tensor, but is sequence"),
        (f"{MIXED}; y = Concat<axis=0>(s)", "must be a tensor, but is sequence"),
        (f"{ROWS}; y = ConcatFromSequence<axis=1>(s)", "axis 1 is out of range for rank 1"),
        ("y = SequenceLength(x)", "must be a sequence of tensors, but is float32"),
        ("y = SequenceConstruct(x, 1)", "must have the same dtype"),
        ("s = SequenceEmpty(); y = SequenceErase(s)", "the sequence is empty"),
        ("s = SequenceEmpty(); y = ConcatFromSequence<axis=0>(s)", "the sequence is empty"),
        ("s = SequenceConstruct(x, [1.0]); y = ConcatFromSequence<axis=0>(s)", "one rank, but have 2 and 1"),
        ("s = SequenceConstruct(x, [[1.0]]); y = ConcatFromSequence<axis=0>(s)", "agree on axis 1, but have 3 and 1"),
        ("y = SplitToSequence(x, 0)", "must be 1 or more, but is 0"),
        ("y = SplitToSequence(x, [[1]])", "split must have rank 1"),
        ("y = SplitToSequence<axis=1>(x, [1, 1])", "add up to 2, but the axis has the size 3"),
        ("y = SplitToSequence<axis=1>(x, [4, -1])", "include a negative one"),
        ("y = Optional()", "needs an operand or the attribute type"),
        ("y = Optional<type=map(int64, float)>()", r"but is map\(int64 to float32\)"),
        ("p = Optional(x); y = Optional(p)", "cannot hold optional"),
        ("p = Optional<type=float[2]>(); y = OptionalGetElement(p)", "the optional is empty"),
        (f"y = If{branches('r1 = SequenceConstruct(x)', 'r0 = Relu(x)')}(flag)", "no common type"),
        (f"y = If{branches('r1 = SequenceEmpty<dtype=7>()', 'r0 = SequenceEmpty()')}(flag)", "no common type"),
    ],
)
def test_faults(body, message):
    with pytest.raises((primir.ShapeError, primir.DTypeError), match=message):
        primir.check(make_model("float[n,3] x, bool flag", body))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = SequenceAt(u, 0)", "unknown"),
        ("y = SequenceInsert(u, x)", "sequence(unk0 + 1 of float32[...])"),
        ("y = SplitToSequence(x, u)", "sequence(unk0 of float32[?, 3])"),
        ("s = SequenceConstruct(u, x); y = SequenceAt(s, 0)", "float32[...]"),
        ("s = SequenceConstruct(u, x); y = ConcatFromSequence<axis=0, new_axis=1>(s)", "float32[2, n, 3]"),
        ("y = OptionalGetElement(u)", "unknown"),
    ],
)
def test_an_unknown_operand_only_loses_knowledge(body, expected):
    assert primir.check(make_model("float[n,3] x", f"u = test.Hide(x); {body}")).outputs[0].type == expected


def test_a_very_long_sequence_is_summed_up():
    model = make_model("float[1000000000,3] x", f"{ROWS}; y = ConcatFromSequence<axis=0>(s)", outputs=["s", "y"])
    types = [value.type for value in primir.check(model).outputs]
    assert types == ["sequence(1000000000 of float32[3])", "float32[3000000000]"]


def test_a_name_in_a_sequence_is_one_size_only_if_a_tensor_or_the_caller_fixes_it():
    model = make_model("seq(float[h,w,c]) s, float[w] x", "y = Identity(s)")
    assert primir.check(model).inputs[0].type == "sequence(s_length of float32[?, w, ?])"
    assert primir.check(model, dims={"c": 3, "s_length": 2}).inputs[0].type == "sequence(2 of float32[?, w, 3])"


def test_json_describes_containers_under_a_key_of_their_own():
    model = make_model("map(string, float) m, optional(seq(int64[2])) o, float[n] x", "y = SequenceConstruct(x)")
    printed = primir.check(model).to_dict()
    assert all(entry["dtype"] is entry["shape"] is None for entry in (*printed["inputs"][:2], *printed["outputs"]))
    assert printed["inputs"][2] == {"name": "x", "dtype": "float32", "shape": ["n"]}
    assert printed["inputs"][0]["container"]["key"] == "string"
    assert printed["inputs"][1]["container"]["element"]["container"]["length"] == "o_length"
    item = {"dtype": "float32", "shape": ["n"]}
    assert printed["outputs"][0]["container"] == {"kind": "sequence", "length": 1, "element": item, "items": [item]}


def test_annotation_names_only_the_sizes_that_all_tensors_share():
    (output,) = primir.onnx.infer_shapes(make_model("float[n,c] x", PAIRS)).graph.output
    assert output == helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, [None, "c"])


@pytest.mark.parametrize(
    ("declared", "severity"),
    [
        (helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, ["any", 3]), None),
        (helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, [None, 4]), "warning"),
        (helper.make_tensor_sequence_value_info("s", TensorProto.INT64, None), "error"),
        (helper.make_tensor_value_info("s", TensorProto.FLOAT, None), "error"),
    ],
)
@pytest.mark.parametrize("body", [MIXED, PAIRS])
def test_declared_types_are_claims(body, declared, severity):
    model = make_model("float[n,3] x", body)
    model.graph.output[0].CopyFrom(declared)
    assert [found.severity for found in primir.check(model, raise_on_error=False).diagnostics] == [
        *filter(None, [severity])
    ]
