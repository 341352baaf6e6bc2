"""The quick form of the test, and tests of its reference and its judge. docs/architecture.md describes it."""

import collections

import numpy as np
import onnxruntime
import pytest

import primir
from tests.python.hard_values.__main__ import LIMITS, under_limit
from tests.python.hard_values.cases import ONNX_NAMES, Case, case_of, sample_at, sample_variants, seeds_of
from tests.python.hard_values.judge import agrees, doubt_about_reference, judge, judge_case, run_primir
from tests.python.hard_values.latitude import SET_ASIDE
from tests.python.hard_values.layers import LAYERS
from tests.python.ops.models import make_model

PARTS = 4
QUICK = {
    # The kinds of values repeat after 11 cases, so every other case has them all.
    "samples": seeds_of("samples", 0)[::2],
    "layers": range(3 * len(LAYERS)),
    "graphs": range(40),
    "recipes": range(300),
}


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("source", QUICK)
def test_hard_values(source, part):
    seeds, counts, faults = QUICK[source][part::PARTS], collections.Counter(), []
    for seed in seeds:
        verdict = judge(source, seed)
        counts.update(verdict.counts)
        faults += [f"--case {source}:{seed}  {fault}" for fault in verdict.faults]
    assert not faults, "\n".join(faults)
    assert counts["cases judged"] + sum(counts[f"set aside: {reason}"] for reason in SET_ASIDE) == len(seeds)
    assert counts["cases judged"] >= 0.85 * len(seeds)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("skip", [[], ["all"]])
def test_nan_is_quantised_as_in_onnx_runtime(dtype, skip):
    model = make_model("float[40] x", f"y = QuantizeLinear(x, float32:0.5, {dtype}:3)")
    feed = {"x": np.full(40, np.nan, np.float32)}
    [expected] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    np.testing.assert_array_equal(primir.compile(model, skip=skip).run(feed)[0], expected)


def test_layers_with_fewer_threads_than_asked_for():
    cases = [f"--case=layers:{seed}" for seed in range(len(LAYERS))]
    assert under_limit(LIMITS[1], cases, seconds=300) is None


def test_the_reference_agrees_with_the_oracles_on_ordinary_values():
    for sample in {id(sample): sample for sample, _, _ in sample_variants()}.values():
        assert agrees(sample_at(sample, sample.bindings[0]), sample.expected(sample.bindings[0])), sample.id
    for seed, layer in enumerate(LAYERS):
        # ONNX Runtime does not divide in bfloat16.
        expected = "no second opinion" if "precision=16" in layer.body else None
        assert doubt_about_reference(case_of("layers", seed)[0]) == expected, layer.body


def test_a_case_is_the_same_each_time():
    for source in QUICK:
        first, second = (case_of(source, 5)[1] for _ in range(2))
        assert first.model == second.model
        assert [x.tobytes() for x in first.feed.values()] == [x.tobytes() for x in second.feed.values()]


def faults_of(node, x, wrong=None, only_optimised=False):
    """What the judge says when `wrong(x, y)` takes the place of the result `y`."""

    def run(case, skip, threads):
        [y] = run_primir(case, skip, threads)
        with np.errstate(all="ignore"):
            return [y if wrong is None or (skip and only_optimised) else np.asarray(wrong(x, y)).astype(y.dtype)]

    name = ONNX_NAMES.get(x.dtype.name, x.dtype.name)
    case = Case(node, make_model(f"{name}{list(x.shape)} x", f"y = {node}"), {"x": x})
    return judge_case(case, [(["all"], 1), ([], 1)], run).faults


NOISE = np.random.default_rng(0).standard_normal((4, 64), np.float32)
OUTLIER = np.where(np.arange(256).reshape(4, 64) == 0, np.float32(1e9), NOISE)
SPECIAL = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1])


def one_pass_norm(x, y):
    mean = x.mean(1, keepdims=True)
    return (x - mean) / np.sqrt((x * x).mean(1, keepdims=True) - mean * mean + 1e-5)


PLANTED = {
    "the sign of zero": ("Neg(x)", SPECIAL, lambda x, y: 0 - x),
    "an infinity made finite": ("ReduceMax(x)", np.float32([-np.inf] * 3), lambda x, y: [np.finfo(x.dtype).min]),
    "NaN lost": ("Exp(x)", SPECIAL, lambda x, y: np.where(np.isnan(y), 0, y)),
    "NaN spread": ("Tanh(x)", SPECIAL, lambda x, y: y + 0 * x.sum()),
    "the neighbours of an outlier": ("ReduceSum(x, [0])", OUTLIER, lambda x, y: y + 1e-12 * x.max()),
    "whole sums rounded": ("ReduceSum(x, [1])", np.sign(NOISE), lambda x, y: np.nextafter(y, np.float32(99))),
    "a long sum drifts": ("CumSum(x, 0)", np.full(9999, 0.7, np.float32), lambda x, y: np.cumsum(x)),
    "a variance cancels": ("LayerNormalization(x, [1.0])", NOISE + 300, one_pass_norm),
    "a mean wraps around": ("ReduceMean(x)", np.full(8, 2**61), lambda x, y: [x.sum() // 8]),
    "the last bit of an integer": ("Add(x, 1)", np.full(3, 2**61), lambda x, y: y - 1),
    "halves overflow inside": ("ReduceL2(x)", np.float16([300, 400]), lambda x, y: [np.sqrt((x * x).sum())]),
    "float64 narrowed": ("Sin(x)", NOISE.astype(float), lambda x, y: y.astype(np.float32)),
    "another shape": ("Relu(x)", NOISE, lambda x, y: y[:1]),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_judge_finds_a_planted_fault(name):
    node, x, wrong = PLANTED[name]
    assert faults_of(node, x) == []
    assert [fault.partition(":")[0] for fault in faults_of(node, x, wrong)] == ["wrong value"] * 2


def test_what_is_open_may_be_anything_but_must_not_change_by_optimising():
    node, x = "Cast<to=6>(x)", np.float32([1e20, np.nan])
    assert faults_of(node, x, lambda x, y: y ^ 1) == []
    [fault] = faults_of(node, x, lambda x, y: y ^ 1, only_optimised=True)
    assert fault.startswith("changed by optimising")
