"""Optimisations that are right one by one must stay right together, and from one run to the next."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same
from tests.python.runtime.mixed_graphs import MixedGraph

TOLERANCE = 5e-4


def runnable(graph, executable):
    """Feeds of several sizes with their results. Some leave a convolution nothing, which can abort ONNX Runtime."""
    found = []
    for feed in [graph.feed() for _ in range(6)]:
        try:
            found.append((feed, executable.run(feed)))
        except primir.ShapeError:
            with pytest.raises(primir.ShapeError):
                primir.compile(graph.model, debug=True).run(feed)
    return found


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_mixed_graphs_give_the_results_of_their_nodes(first):
    compared = 0
    for seed in range(first, first + 50):
        graph = MixedGraph(seed)
        session, plain = runtime_session(graph.model), primir.compile(graph.model, skip="all")
        for feed, results in runnable(graph, primir.compile(graph.model, threads=1 + seed % 2)):
            try:
                expected = plain.run(feed)
            except primir.ShapeError:
                continue  # The node at fault is one that no result needs.
            assert_same(results, expected, TOLERANCE)
            # ONNX Runtime is no oracle for empty tensors.
            if all(array.size for array in [*feed.values(), *results]):
                assert_same(results, session.run(None, feed), TOLERANCE)
                compared += 1
    assert compared > 150


def test_threads_that_share_a_mixed_graph_get_what_one_thread_does():
    with ThreadPoolExecutor(4) as pool:
        for seed in range(200, 230):
            graph = MixedGraph(seed)
            executable = primir.compile(graph.model, threads=1)
            runs = 4 * runnable(graph, executable)
            for (_, alone), shared in zip(runs, pool.map(executable.run, [feed for feed, _ in runs]), strict=True):
                for expected, result in zip(alone, shared, strict=True):
                    np.testing.assert_array_equal(result, expected, strict=True)
