"""Inference against what each sample really computes."""

import bisect
import itertools

import pytest

import primir
from tests.python.ops.formulas import admits, dtype_of, evaluate, sizes_of
from tests.python.ops.operators import OF_CONTAINERS_AND_TEXT, SCHEMAS, SUPPORTED, TABLE
from tests.python.ops.samples import SAMPLES

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.id)

# They choose an inner precision, or cannot be written in the text syntax.
NOT_SAMPLED = {"stash_type", "sparse_value", "CastLike.round_mode"}


def closed(sizes, sample):
    return tuple("open" if axis in sample.open_axes else size for axis, size in enumerate(sizes))


@each_sample
def test_types_are_those_of_the_real_outputs(sample):
    report = primir.check(sample.model)
    assert not report.diagnostics
    for binding in sample.bindings:
        assert admits(report, binding), binding
        bound = primir.check(sample.model, dims=binding)
        assert not bound.diagnostics
        assert not bound.requires
        for symbolic, concrete, real in zip(report.outputs, bound.outputs, sample.expected(binding), strict=True):
            for value, sizes in ((symbolic, sizes_of(symbolic, binding)), (concrete, sizes_of(concrete, {}))):
                assert value.dtype == dtype_of(real)
                assert closed(sizes, sample) == closed(real.shape, sample), (value, binding)
                assert all(sizes[axis] in (None, real.shape[axis]) for axis in sample.open_axes), (value, binding)


@pytest.mark.parametrize("sample", [s for s in SAMPLES if s.needs != "True"], ids=lambda sample: sample.id)
def test_requirements_are_what_the_specification_needs(sample):
    report = primir.check(sample.model)
    varied = [symbol for symbol in sample.symbols if symbol in compile(sample.needs, "", "eval").co_names]
    for sizes in itertools.product(range(7), repeat=len(varied)):
        binding = sample.bindings[0] | dict(zip(varied, sizes, strict=True))
        valid = evaluate(sample.needs, binding)
        assert admits(report, binding) == valid, binding
        assert primir.check(sample.model, dims=binding, raise_on_error=False).ok == valid, binding


@pytest.mark.parametrize("operator", sorted(SUPPORTED - OF_CONTAINERS_AND_TEXT))
def test_each_form_and_attribute_has_a_sample(operator):
    samples = [sample for sample in SAMPLES if sample.node.op_type == operator]
    changes = sorted(map(int, TABLE.get(operator, {}).get("before", {})))
    assert {bisect.bisect(changes, sample.opset) for sample in samples} == set(range(len(changes) + 1))

    defined = {name for schema in SCHEMAS if schema.name == operator for name in schema.attributes}
    used = {attribute.name for sample in samples for attribute in sample.node.attribute}
    assert not {name for name in defined - used if NOT_SAMPLED.isdisjoint({name, f"{operator}.{name}"})}
