"""Inference and expansions against ONNX Runtime."""

import itertools
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import primir
from tests.python.domains.attention import ATTENTION
from tests.python.domains.fused import FUSED
from tests.python.domains.ml import ML
from tests.python.domains.quantized import QUANTIZED
from tests.python.domains.recurrent import RECURRENT
from tests.python.domains.tables import OPERATORS, form_of
from tests.python.domains.tensor import TENSOR
from tests.python.ops.formulas import admits, evaluate, sizes_of
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

USES = FUSED + ATTENTION + RECURRENT + QUANTIZED + TENSOR + ML
ON_MAPS = {"CastMap", "DictVectorizer", "ZipMap"}
# ONNX Runtime lacks them, so ../runtime/test_tensor_ops.py compares them with ONNX's reference.
OPTIMIZERS = {"Adagrad", "Adam", "Momentum"}
# These need graphs, strings or a shared buffer, or their sizes depend on data, so they have tests of their own.
SEARCHES = {"BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"}
APART = SEARCHES | {"DynamicTimeWarping", "SparseAttention", "Tokenizer", "Unique"}
ONLY_KERNELS = {"DynamicTimeWarping", "GatherBlockQuantized", "Inverse", "MurmurHash3"}


def each(uses):
    return pytest.mark.parametrize("use", uses, ids=[use.node.op_type for use in uses])


def operator_runs(domain, name):
    _, op = form_of(domain, name)
    return op.expand is not None or op.has_class or name in ONLY_KERNELS


def runs(use):
    return operator_runs(use.node.domain, use.node.op_type) and not use.refusal


def assert_agrees(outputs, use, binding):
    for ours, theirs in list(zip(outputs, use.expected(binding), strict=True))[: use.specified]:
        np.testing.assert_allclose(ours, theirs, rtol=use.tolerance, atol=use.tolerance, strict=True)


def test_each_operator_has_a_sample():
    sampled = {(node.domain, node.op_type) for use in USES for node in use.model.graph.node}
    assert {name for domain, name in set(OPERATORS) - sampled} == ON_MAPS | OPTIMIZERS | APART


def test_the_manual_says_which_operators_run():
    page = (Path(__file__).parents[3] / "docs/operators.md").read_text()
    rows = [line.split("|")[2:4] for line in page.split("## ")[1].splitlines() if line.startswith("| ")]
    listed = [set(re.findall(r"`(\w+)`", "".join(column))) for column in zip(*rows, strict=True)]
    running = {name: operator_runs(domain, name) for domain, name in OPERATORS if domain in ("", "com.microsoft")}
    assert listed[0] == {name for name in running if running[name]}
    assert listed[1] == {name for name in running if not running[name]}


@each(USES)
def test_types_are_those_of_the_real_outputs(use):
    report = primir.check(use.model)
    assert not report.diagnostics
    assert use.bindings
    for binding in use.bindings:
        assert admits(report, binding), binding
        for checked in (report, primir.check(use.model, dims=binding)):
            assert [(value.dtype, sizes_of(value, binding)) for value in checked.outputs] == use.expected_types(binding)


@each(USES)
def test_requirements_are_the_sizes_that_run(use):
    report = primir.check(use.model)
    varied = [symbol for symbol in use.symbols if symbol in compile(use.needs, "", "eval").co_names]
    for sizes in itertools.product(range(1, 5 if len(varied) < 5 else 4), repeat=len(varied)):
        binding = use.bindings[0] | dict(zip(varied, sizes, strict=True))
        valid = evaluate(use.needs, binding)
        assert admits(report, binding) == valid, binding
        if use.documented or use.like or not evaluate(use.only, binding):
            continue
        if valid:
            use.expected(binding)
        else:
            with pytest.raises(RUNTIME_ERRORS):
                use.expected(binding)


@each([use for use in USES if runs(use)])
def test_values_are_those_of_onnx_runtime(use):
    symbolic = primir.compile(use.model, threads=1)
    static = primir.compile(use.model, dims=use.bindings[0], threads=1)
    for executable, binding in [(static, use.bindings[0]), *((symbolic, binding) for binding in use.bindings)]:
        assert_agrees(executable.run(use.feed(binding)), use, binding)


@each([use for use in USES if runs(use) and use.node.op_type not in ONLY_KERNELS])
def test_what_runs_is_exported_as_standard_operators(use, tmp_path):
    opset = 27 if use.node.op_type in ("LinearAttention", "GatedDeltaNet") else 18
    primir.export(use.model, file_name=tmp_path / "out.onnx", opset=opset)
    exported = onnx.load(tmp_path / "out.onnx")
    onnx.checker.check_model(exported)
    binding = use.bindings[0]
    assert_agrees(runtime_session(exported).run(None, use.feed(binding)), use, binding)


@each([use for use in ATTENTION if use.fuses])
def test_attention_and_rotation_become_one_kernel(use):
    profile = primir.compile(use.model, threads=1).profile(use.feed(use.bindings[0]))
    assert use.fuses in [step.op for step in profile.steps]


@each([use for use in USES if use.refusal])
def test_what_an_expansion_does_not_cover_is_refused(use):
    with pytest.raises(primir.ModelError, match=rf"{use.node.op_type}, but not compute it with {use.refusal}"):
        primir.compile(use.model, threads=1).run(use.feed(use.bindings[0]))


@each([FUSED[-1], ATTENTION[-1], QUANTIZED[-1]])
def test_the_others_say_that_they_only_check(use, tmp_path):
    message = rf"{use.node.op_type} 'y'.*primir can check this operator, but not compute it"
    with pytest.raises(primir.ModelError, match=message):
        primir.compile(use.model, threads=1).run(use.feed(use.bindings[0]))
    with pytest.raises(primir.ModelError, match=message):
        primir.export(use.model, file_name=tmp_path / "out.onnx", opset=18)
    assert not list(tmp_path.iterdir())
    primir.export(use.model, file_name=tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx").graph.node == use.model.graph.node


def changed(model):
    """Copies with one input of unknown or of another rank, or with one absurd integer attribute."""
    for i in range(len(model.graph.input)):
        for rank in (None, 0, 1, 6):
            copy = type(model).FromString(model.SerializeToString())
            tensor = copy.graph.input[i].type.tensor_type
            tensor.ClearField("shape")
            if rank is not None:
                tensor.shape.SetInParent()
                for _ in range(rank):
                    tensor.shape.dim.add(dim_value=rank % 2)
            yield copy, rank is None
    for i, attribute in enumerate(model.graph.node[-1].attribute):
        for value in (0, -1, 2**63 - 1, -(2**63)) if attribute.type in (attribute.INT, attribute.INTS) else ():
            copy = type(model).FromString(model.SerializeToString())
            target = copy.graph.node[-1].attribute[i]
            if attribute.type == attribute.INT:
                target.i = value
            else:
                target.ints[:] = [value] * len(attribute.ints) if value else []
            yield copy, False


@each(USES)
def test_rules_survive_anything_and_are_never_wrong_about_unknown_ranks(use):
    binding = use.bindings[0]
    expected = use.expected_types(binding)
    for model, is_valid in changed(use.model):
        report = primir.check(model, raise_on_error=False)
        if not is_valid:
            continue
        assert report.ok
        for value, (dtype, shape) in zip(report.outputs, expected, strict=True):
            assert value.dtype in (None, dtype)
            sizes = sizes_of(value, binding)
            assert sizes is None or all(size in (None, real) for size, real in zip(sizes, shape, strict=True))
