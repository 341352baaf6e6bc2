"""Each case against MindSpore's recorded results: run op by op, checked with symbolic sizes, and compiled once."""

import functools
import json
import lzma

import numpy as np
import pytest

import primir
from tests.python.api.cases import RECORDS, cases_of, families, flat
from tests.python.ops.formulas import admits, sizes_of

each_case = pytest.mark.parametrize(
    ("family", "case"),
    [pytest.param(family, case, id=f"{family}: {case.id}") for family in families() for case in cases_of(family)],
)


@functools.cache
def records(family):
    return json.loads(lzma.decompress((RECORDS / f"{family}.json.xz").read_bytes()))


def assert_results(case, results, expected):
    assert [(array.dtype.name, list(array.shape)) for array in results] == [(row[0], row[1]) for row in expected]
    for array, (_, _, values) in zip(results, expected, strict=True):
        tolerance = case.tolerance if array.dtype.kind == "f" else 0
        np.testing.assert_allclose(array.ravel().astype("float64"), values, rtol=tolerance, atol=tolerance)


@each_case
def test_eager(family, case):
    record = records(family)[case.id]
    for sizes, expected in zip(case.bindings, record["runs"], strict=True):
        function, net = case.build(primir)
        assert_results(case, flat(function(*map(primir.Tensor, case.arrays(sizes).values()))), expected)
        if case.net:
            assert [[p.name, list(p.shape), p.requires_grad] for p in net.get_parameters()] == record["parameters"]


@each_case
def test_traced(family, case):
    for sizes, expected in zip(case.bindings, records(family)[case.id]["runs"], strict=True):
        function, _ = case.build(primir)
        report = primir.check(function, *case.specs)
        assert admits(report, sizes)
        if case.exact and len(report.outputs) == len(expected):  # A plain Python number is no output of the graph.
            shapes = [list(sizes_of(output, sizes)) for output in report.outputs]
            assert shapes == [row[1] for row in expected]

        # The records are of eager mode.
        compiled = primir.jit(function, input_signature=case.specs, capture_mode="bytecode")
        assert_results(case, flat(compiled(*map(primir.Tensor, case.arrays(sizes).values()))), expected)
