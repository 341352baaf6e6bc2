"""Each case against PyTorch's recorded values and MindSpore's recorded types: run op by op, checked and compiled."""

import json
import lzma

import pytest

import primir
from primir import mint
from tests.python.api.cases import flat
from tests.python.api.test_cases import assert_results
from tests.python.mint.cases import CASES, TYPES, VALUES, build, weights
from tests.python.ops.formulas import admits, sizes_of

PYTORCH, MINDSPORE = (json.loads(lzma.decompress(path.read_bytes())) for path in (VALUES, TYPES))


def each_case(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.id)


def function_of(case):
    function, net = build(case, primir, mint)
    for path, parameter in net.parameters_and_names() if case.net else ():
        parameter.set_data(primir.Tensor(weights(path, parameter.shape)))
    return function


def inputs_of(case, sizes):
    return map(primir.Tensor, case.arrays(sizes).values())


@each_case(CASES)
def test_eager(case):
    for sizes, expected in zip(case.bindings, PYTORCH[case.id], strict=True):
        assert_results(case, flat(function_of(case)(*inputs_of(case, sizes))), expected)


@each_case(CASES)
def test_traced(case):
    report = primir.check(function_of(case), *case.specs)
    for sizes, expected in zip(case.bindings, PYTORCH[case.id], strict=True):
        assert admits(report, sizes)
        if case.exact:
            assert [list(sizes_of(output, sizes)) for output in report.outputs] == [row[1] for row in expected]
        compiled = primir.jit(function_of(case), input_signature=case.specs, capture_mode="bytecode")
        assert_results(case, flat(compiled(*inputs_of(case, sizes))), expected)


@each_case([case for case in CASES if "results" in MINDSPORE[case.id]])
def test_results_have_mindspores_types(case):
    results = flat(function_of(case)(*inputs_of(case, case.bindings[0])))
    assert [[x.dtype.name, list(x.shape)] for x in results] == MINDSPORE[case.id]["results"]


@each_case([case for case in CASES if "parameters" in MINDSPORE[case.id]])
def test_parameters_are_mindspores(case):
    parameters = build(case, primir, mint)[1].parameters_and_names()
    assert [[path, list(p.shape), p.requires_grad] for path, p in parameters] == MINDSPORE[case.id]["parameters"]
