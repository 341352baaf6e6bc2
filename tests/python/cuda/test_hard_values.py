"""The test of hard values, and the random graphs. Each new graph means new kernels, so the stand-in takes few."""

import re

import numpy as np
import pytest

import primir
from tests.python.cuda.stand_in import IS_REAL
from tests.python.hard_values.cases import case_of
from tests.python.hard_values.judge import judge
from tests.python.hard_values.test_hard_values import QUICK
from tests.python.runtime.graphs import Graph

PARTS = 4
SHARE = 1 if IS_REAL else 5
ROUNDED_INSIDE = re.compile(r"(Attention|Gemm)-\S+ in b?float16")
"""The judge lets an operator round once. On a GPU these two also round between their steps."""


def run_on_gpu(case, skip, threads):
    return primir.compile(case.model, threads=threads, skip=skip, device="cuda").run(case.feed)


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("source", QUICK if IS_REAL else ["samples", "layers"])
def test_hard_values(source, part):
    seeds = (
        seed for seed in QUICK[source][::SHARE][part::PARTS] if not ROUNDED_INSIDE.match(case_of(source, seed)[1].title)
    )
    verdicts = {seed: judge(source, seed, run_on_gpu) for seed in seeds}
    faults = [f"{source}:{seed}  {fault}" for seed, verdict in verdicts.items() for fault in verdict.faults]
    assert not faults, "\n".join(faults)
    assert sum(verdict.counts["cases judged"] for verdict in verdicts.values()) >= 0.8 * len(verdicts)


@pytest.mark.parametrize("seed", range(100 // SHARE))
def test_a_random_graph_serves_all_bindings_from_either_memory(seed):
    graph = Graph(seed)
    executable = primir.compile(graph.model, device="cuda")
    for i, feed in [*enumerate(graph.feeds)] * 2:
        uploaded = {name: executable._upload(x) for name, x in feed.items()}
        for results in (executable.run(feed), [y.numpy() for y in executable.run(uploaded)]):
            for ours, output in zip(results, graph.outputs, strict=True):
                expected = output.arrays[i]
                assert ours.shape == expected.shape
                np.testing.assert_allclose(ours, expected, atol=5e-4 * np.abs(expected).max(initial=1))
